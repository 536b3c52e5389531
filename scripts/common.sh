# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the project's root.

fail() {
  echo "error: $*" >&2
  exit 1
}

# Made absolute while the caller's folder is still the current one.
for name in Kokkos_ROOT KokkosKernels_ROOT FRINGEKIT_PUBLIC_DATA FRINGEKIT_REFERENCE_DIR; do
  [[ -n ${!name:-} ]] || continue
  [[ -d ${!name} ]] || fail "$name is '${!name}', which is not a folder"
  export "$name=$(realpath "${!name}")"
done
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# shellcheck disable=SC2034 # The scripts that source this use it.
build=build/default
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

install_packages() {
  if [[ -n ${FRINGEKIT_NO_INSTALL:-} ]] || ! command -v apt-get >/dev/null; then
    echo "Leaving the system packages as they are. If this step fails, check for these, as Debian 12 names them: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_build_packages() {
  local packages=(
    g++ cmake ninja-build pkgconf libfftw3-dev liberfa-dev libhdf5-dev liblzf-dev libcfitsio-dev libcairo2-dev
    libfmt-dev libyaml-dev libtomlplusplus-dev libcli11-dev nlohmann-json3-dev wcslib-dev
    casacore-dev libssl-dev libopenmpi-dev openmpi-bin
    libgtest-dev libgmock-dev libbenchmark-dev
  )
  install_packages "${packages[@]}"
}

# Sets `python` to an interpreter whose pip may install.
find_python() {
  python=${FRINGEKIT_PYTHON:-$PWD/build/venv/bin/python}
  [[ -z ${FRINGEKIT_PYTHON:-} ]] || return 0
  install_packages python3-venv ca-certificates
  "$python" -m pip --version &>/dev/null || python3 -m venv --clear build/venv
}

# Sets `python` to an interpreter that has the packages of the given requirements file.
prepare_python() {
  find_python
  [[ -n ${FRINGEKIT_PYTHON:-} ]] || "$python" -m pip install --quiet --disable-pip-version-check --requirement "$1"
}
