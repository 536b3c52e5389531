"""Vendors' code stays behind its seams, and a build takes the Kokkos and the Kokkos Kernels that it should."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
VENDORS = re.compile(
    r"KOKKOS_(ENABLE_(CUDA|HIP|SYCL)|ARCH_)|Kokkos::(Cuda|HIP|SYCL|LaunchBounds)|__(CUDA|HIP|SYCL|AVX|ARM|FMA)"
    r"|\b(cuda|hip|cufft|hipfft)[A-Z]|\b(sycl|oneapi)::|\bfftwf?_|\basm\b|__builtin_amdgcn"
    r"|\b__(device|global|shared|forceinline|shfl|sync|ldg|sinf|cosf|float_as|uint_as)"
)


def test_vendors_code_is_in_the_seams_that_the_manual_names():
    table = (ROOT / "docs/architecture.md").read_text().split("## Vendor-specific code")[1].split("\n## ")[0]
    seams = set(re.findall(r"`((?:src|include)/\S+pp)`", table))
    sources = [path for folder in ["src", "include"] for path in (ROOT / folder).rglob("*pp")]
    assert {str(path.relative_to(ROOT)) for path in sources if VENDORS.search(path.read_text())} == seams


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("installed", "gpu", "chosen", "advised"),
    [
        (["SERIAL", "OPENMP;SERIAL"], False, "OPENMP;SERIAL", None),
        (["OPENMP;CUDA", "THREADS"], False, "THREADS", "set Kokkos_ROOT="),
        (["OPENMP", "SERIAL;CUDA"], True, "SERIAL;CUDA", None),
        (["OPENMP"], True, "OPENMP", "cuda_arch=80"),
        (["SERIAL", "OPENMP;HIP", "SERIAL;OPENMPTARGET"], False, None, "set Kokkos_ROOT="),
    ],
)
def test_the_scripts_choose_the_kokkos_that_uses_most_of_the_machine(tmp_path, installed, gpu, chosen, advised):
    prefixes = {devices: tmp_path / f"prefix {k}" for k, devices in enumerate(installed)}
    for devices, prefix in prefixes.items():
        write(prefix / "lib64/cmake/Kokkos/KokkosConfigCommon.cmake", f"set(Kokkos_DEVICES {devices})\n")
        write(prefix / "lib64/cmake/Kokkos/KokkosConfigVersion.cmake", 'set(PACKAGE_VERSION "4.7.1")\n')
    answers = '[ "$1" = --list-gpus ] && echo "GPU 0: A100" || echo 8.0' if gpu else "exit 9"
    write(tmp_path / "tools/nvidia-smi", f"#!/bin/sh\n{answers}\n").chmod(0o755)
    script = 'source scripts/configure.sh; build_kokkos() { :; }; choose_kokkos; echo "$Kokkos_ROOT|${advice:-}"'
    variables = dict(PATH=f"{tmp_path}/tools:/usr/bin:/bin", CMAKE_PREFIX_PATH=":".join(map(str, prefixes.values())))
    said = subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], cwd=ROOT, env=variables, text=True)
    root, advice = said.strip().split("|")
    assert Path(root) == (prefixes[chosen] if chosen else ROOT / "build/kokkos")
    assert advised in advice if advised else not advice


@pytest.mark.parametrize(
    ("prefix", "built_on", "taken"),
    [("ours", "moved", True), ("apart", "ours", True), ("apart", "theirs", False), ("theirs", "theirs", False)],
)
def test_kokkos_kernels_is_taken_only_if_it_was_built_on_our_kokkos(tmp_path, prefix, built_on, taken):
    for name in ["ours", "theirs"]:
        write(tmp_path / name / "lib/cmake/Kokkos/KokkosConfig.cmake", "")
    write(
        tmp_path / prefix / "lib/cmake/KokkosKernels/KokkosKernelsConfig.cmake",
        "include(CMakeFindDependencyMacro)\n"
        f"find_dependency(Kokkos HINTS {tmp_path / built_on}/lib/cmake/Kokkos)\n"
        "add_library(Kokkos::kokkoskernels INTERFACE IMPORTED)\n",
    )
    write(
        tmp_path / "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(user NONE)\nfind_package(Kokkos REQUIRED)\n"
        f'include("{ROOT}/cmake/KokkosKernels.cmake")\n'
        "if(TARGET Kokkos::kokkoskernels)\nmessage(STATUS taken)\nendif()\n",
    )
    roots = [f"-DKokkos_ROOT={tmp_path}/ours", f"-DKokkosKernels_ROOT={tmp_path / prefix}"]
    said = subprocess.check_output(["cmake", "-S", tmp_path, "-B", tmp_path / "build", *roots], text=True)
    assert ("-- taken" in said) == taken
