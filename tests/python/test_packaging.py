"""What can be checked without Spack: its recipes against CMake, and the kernels' labels."""

import contextlib
import re
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import yaml

ROOT = Path(__file__).parents[2]
TOP_LEVEL = (ROOT / "CMakeLists.txt").read_text()
CUDA, ROCM, SYCL = "+cuda cuda_arch=90", "+rocm amdgpu_target=gfx90a", "+sycl"

# CMake's name for each dependency, where Spack's is not just its lower case. None needs no package.
SPACK_NAMES = {
    "CUDAToolkit": "cuda",
    "GTest": "googletest",
    "KokkosKernels": "kokkos-kernels",
    "MKL": "intel-oneapi-mkl",
    "PkgConfig": "pkgconfig",
    "Threads": None,
    "fftw3": "fftw",
    "lzf": "liblzf",
    "nanobind": "py-nanobind",
    "nlohmann_json": "nlohmann-json",
    "yaml-0.1": "libyaml",
}
NOT_FOUND_BY_CMAKE = {"c", "cxx", "cmake", "py-matplotlib", "py-numpy", "rocblas"}


def settings(spec):
    """The variants that a spec names, and their values."""
    switches = {name: sign == "+" for sign, name in re.findall(r"([+~])(\w+)", spec)}
    return switches | dict(re.findall(r"(\w+)=(\S+)", spec))


def package_name(spec):
    return re.match(r"[\w-]+", spec)[0]


class Recipe:
    """Runs a recipe on stand-ins for Spack's modules, and keeps each directive with its conditions."""

    def __init__(self, name):
        self.directives = []
        contexts = []

        @contextlib.contextmanager
        def default_args(**keywords):
            contexts.append(keywords)
            yield
            contexts.pop()

        def directive(kind):
            def record(first, **keywords):
                layers = [*contexts, keywords]
                when = " ".join(layer["when"] for layer in layers if "when" in layer)
                self.directives.append(SimpleNamespace(**keywords | {"kind": kind, "first": first, "when": when}))

            return record

        kinds = ("conflicts", "depends_on", "extends", "license", "requires", "variant", "version")
        spack = SimpleNamespace(
            **{kind: directive(kind) for kind in kinds},
            default_args=default_args,
            when=lambda condition: default_args(when=condition),
            run_after=lambda *_, **__: lambda method: method,
            InstallError=RuntimeError,
        )
        builtin = SimpleNamespace(
            CMakePackage=type("CMakePackage", (), {}),
            CudaPackage=type("CudaPackage", (), {"cuda_arch_values": ("80", "90")}),
            ROCmPackage=type("ROCmPackage", (), {"amdgpu_targets": ("gfx90a", "gfx942")}),
            Liblzf=object,
        )
        path = ROOT / "spack/spack_repo/fringekit/packages" / name / "package.py"
        modules = dict.fromkeys(re.findall(r"from (spack_repo\S+)", path.read_text()), builtin)
        names = {"__file__": str(path)}
        with mock.patch.dict(sys.modules, modules | {"spack.package": spack}):
            exec(path.read_text(), names)
        self.package_class = names[name.capitalize()]

    def all(self, kind):
        return [directive for directive in self.directives if directive.kind == kind]


class Build:
    """A recipe with every variant decided: by the spec, or else by the last default that applies."""

    def __init__(self, recipe, spec=""):
        self.recipe = recipe
        self.variants = {"cuda": False, "rocm": False} | settings(spec)
        for variant in recipe.all("variant"):
            if self.satisfies(variant.when) and variant.first not in settings(spec):
                self.variants[variant.first] = variant.default

    def satisfies(self, spec):
        return settings(spec).items() <= self.variants.items()

    def asks_of(self, package):
        """The variants that this build asks of a dependency, or None if it has no such dependency."""
        specs = [
            dependency.first
            for dependency in self.recipe.all("depends_on")
            if package_name(dependency.first) == package and self.satisfies(dependency.when)
        ]
        asked = {item for spec in specs for item in settings(spec).items()}
        assert len(dict(asked)) == len(asked), f"{specs} contradict each other"
        return dict(asked) if specs else None

    def package(self):
        def dependency(_, name):
            # ROCmPackage brings hip.
            assert name == "hip" or self.asks_of(name) is not None, f"{name} is not a dependency"
            return getattr(mock.Mock(), name)

        package = type("Package", (self.recipe.package_class,), {"__getitem__": dependency})()
        package.spec = mock.Mock(satisfies=self.satisfies, __getitem__=dependency)
        package.define = lambda name, value: (name, value)
        package.define_from_variant = lambda name, variant: (name, self.variants.get(variant, False))
        return package

    def cmake_options(self):
        return dict(self.package().cmake_args())


RECIPE = Recipe("fringekit")
VARIANTS = {variant.first for variant in RECIPE.all("variant")}


def test_the_recipe_sets_every_option_and_no_other():
    options = Build(RECIPE).cmake_options()
    assert {name for name in options if name.startswith("FRINGEKIT_")} == set(re.findall(r"option\((\w+)", TOP_LEVEL))
    assert not options["FRINGEKIT_NATIVE"]
    assert not options["FRINGEKIT_BUNDLE_KOKKOS"]


@pytest.mark.parametrize("variant", sorted(VARIANTS - {"openmp"}))
def test_a_variant_reaches_cmake(variant):
    def switches(spec):
        return {name for name, value in Build(RECIPE, spec).cmake_options().items() if value}

    assert switches(f"+{variant}") != switches(f"~{variant}")


def test_the_versions_are_those_of_cmake():
    assert [RECIPE.all("version")[0].first] == re.findall(r"project\(fringekit VERSION (\S+)", TOP_LEVEL)
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == RECIPE.all("version")[0].first
    (least_cmake,) = re.findall(r"cmake_minimum_required\(VERSION ([\d.]+)", TOP_LEVEL)
    assert (f"cmake@{least_cmake}:", "") in [(entry.first, entry.when) for entry in RECIPE.all("depends_on")]


def test_the_recipe_depends_on_what_cmake_looks_for():
    files = [ROOT / "cmake/Dependencies.cmake", ROOT / "cmake/KokkosKernels.cmake"]
    files += [path for folder in ("src", "python", "tests", "perf") for path in (ROOT / folder).rglob("CMakeLists.txt")]
    finds = r"(?:find_package\(|fringekit_find_plain_library\(|IMPORTED_TARGET |set\(\w+_fft_package )([\w.-]+)"
    found = {name for path in files for name in re.findall(finds, path.read_text())} - {"fringekit"}
    needed = {SPACK_NAMES.get(name, name.lower()) for name in found} - {None}
    assert {package_name(entry.first) for entry in RECIPE.all("depends_on")} - NOT_FOUND_BY_CMAKE == needed


@pytest.mark.parametrize(
    ("spec", "kokkos"),
    [
        ("", "+openmp ~cuda ~rocm ~sycl"),
        ("~openmp", "~openmp ~cuda ~rocm ~sycl"),
        (CUDA, "~openmp +cuda ~rocm ~sycl cuda_arch=90 +wrapper"),
        (CUDA + " +openmp", "+openmp +cuda"),
        (ROCM, "~openmp ~cuda +rocm ~sycl amdgpu_target=gfx90a"),
        (SYCL, "~openmp ~cuda ~rocm +sycl"),
    ],
)
def test_kokkos_gets_the_back_end(spec, kokkos):
    assert Build(RECIPE, spec).asks_of("kokkos").items() >= settings(kokkos).items()


@pytest.mark.parametrize(
    ("spec", "kernels"), [("", "+blas +openmp"), (CUDA, "+cuda +cublas cuda_arch=90"), (ROCM, "+rocblas")]
)
def test_kokkos_kernels_gets_a_vendors_blas(spec, kernels):
    assert Build(RECIPE, spec).asks_of("kokkos-kernels") == settings(kernels)


@pytest.mark.parametrize("spec", ["~kokkos_kernels", CUDA + " ~kokkos_kernels", ROCM + " ~kokkos_kernels", SYCL])
def test_a_build_can_do_without_kokkos_kernels(spec):
    build = Build(RECIPE, spec)
    assert build.asks_of("kokkos-kernels") is None
    assert build.asks_of("rocblas") is None
    assert build.cmake_options()["CMAKE_DISABLE_FIND_PACKAGE_KokkosKernels"]


def test_a_kokkos_kernels_that_cmake_passed_over_stops_the_build(tmp_path):
    package = Build(RECIPE).package()
    package.build_directory = tmp_path
    (tmp_path / "CMakeCache.txt").write_text("KokkosKernels_DIR:PATH=/opt/lib/cmake/KokkosKernels\n")
    package.check_kokkos_kernels()
    (tmp_path / "CMakeCache.txt").write_text("KokkosKernels_DIR:PATH=KokkosKernels_DIR-NOTFOUND\n")
    with pytest.raises(RuntimeError, match="~kokkos_kernels"):
        package.check_kokkos_kernels()


@pytest.mark.parametrize(("spec", "fft"), [("", "fftw"), (CUDA, "cuda"), (ROCM, "hipfft"), (SYCL, "intel-oneapi-mkl")])
def test_each_execution_space_has_its_fft(spec, fft):
    def ffts(build):
        return {name for name in ("fftw", "cuda", "hipfft", "intel-oneapi-mkl") if build.asks_of(name) is not None}

    assert ffts(Build(RECIPE, spec)) == {fft, "fftw"}
    assert ffts(Build(RECIPE, spec + " +default_space_only")) == {fft}


def test_rocm_takes_hipcc_and_passes_on_the_target():
    build = Build(RECIPE, ROCM)
    assert build.asks_of("hipfft")["amdgpu_target"] == build.asks_of("rocblas")["amdgpu_target"] == "gfx90a"
    assert "hipcc" in repr(build.cmake_options()["CMAKE_CXX_COMPILER"])
    assert "CMAKE_CXX_COMPILER" not in Build(RECIPE, CUDA).cmake_options()


def test_sycl_takes_icpx_for_kokkos_too():
    (required,) = [entry.first for entry in RECIPE.all("requires") if entry.when == SYCL]
    assert required.startswith("%cxx=intel-oneapi-compilers")
    # Spack keeps the compiler of the first alone.
    specs = [entry.first for entry in RECIPE.all("depends_on") if entry.when == SYCL]
    assert next(spec for spec in specs if package_name(spec) == "kokkos").endswith("%cxx=intel-oneapi-compilers")


def test_liblzf_is_position_independent():
    assert Build(RECIPE).asks_of("liblzf") == {"pic": True}
    liblzf = Build(Recipe("liblzf")).package()
    liblzf.compiler = SimpleNamespace(cc_pic_flag="-fPIC")
    assert liblzf.flag_handler("cflags", ["-g"]) == (["-g", "-fPIC"], None, None)


@pytest.mark.parametrize(("machine", "backend"), [("cpu", "+openmp"), ("gpu", CUDA), ("amd", ROCM)])
def test_an_environment_names_the_repository_and_real_variants(machine, backend):
    folder = ROOT / "spack/environments" / machine
    environment = yaml.safe_load((folder / "spack.yaml").read_text())["spack"]
    repository = Path(environment["repos"]["fringekit"].replace("$env", str(folder)))
    assert yaml.safe_load((repository / "repo.yaml").read_text())["repo"]["namespace"] == repository.name
    (spec,) = environment["specs"]
    root = spec.split("^")[0]
    assert package_name(root) == "fringekit"
    assert settings(root).keys() <= VARIANTS | settings(backend).keys()
    assert Build(RECIPE, root).satisfies(backend)


def test_every_launch_has_a_label():
    """tests/embedding watches the library's launches as they run. This also covers the pipeline's, and rare paths."""
    launch = r"\b(?:parallel_(?:for|reduce|scan)|launch_teams|launch_early)\(\s*([^,]+),"
    within_a_kernel = r"Kokkos::(?:TeamThread|TeamVector|ThreadVector)Range\("
    launches = 0
    for path in [*ROOT.glob("src/**/*.?pp"), *ROOT.glob("include/**/*.hpp")]:
        source = path.read_text()
        named_ranges = re.findall(rf"(\w+) = {within_a_kernel}", source)
        for first in re.findall(launch, source):
            launches += 1
            assert first in named_ranges or re.search(rf'"fringekit::|\blabel$|{within_a_kernel}', first), path
    assert launches > 50
