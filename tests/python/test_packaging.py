"""What can be checked by reading the source: the Spack recipe against CMake, and the kernels' labels."""

import ast
import re
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
RECIPE = ast.parse((ROOT / "spack/spack_repo/fringekit/packages/fringekit/package.py").read_text())
TOP_LEVEL = (ROOT / "CMakeLists.txt").read_text()
INHERITED_VARIANTS = {"cuda", "cuda_arch"}

# CMake's name for each dependency, where Spack's is not just its lower case. None needs no package.
SPACK_NAMES = {
    "CUDAToolkit": "cuda",
    "GTest": "googletest",
    "KokkosKernels": "kokkos-kernels",
    "PNG": "libpng",
    "PkgConfig": "pkgconfig",
    "Threads": None,
    "fftw3": "fftw",
    "lzf": "liblzf",
    "nlohmann_json": "nlohmann-json",
    "yaml-0.1": "libyaml",
}
NOT_FOUND_BY_CMAKE = {"c", "cxx", "cmake", "python", "py-matplotlib"}


def calls(name):
    """Each call's positional arguments, and its keywords, as text."""

    def text(node):
        return ast.unparse(node).removeprefix("f'").strip("'")

    for node in ast.walk(RECIPE):
        if isinstance(node, ast.Call) and ast.unparse(node.func).removeprefix("self.") == name:
            yield [text(argument) for argument in node.args], {word.arg: text(word.value) for word in node.keywords}


def variants():
    return {arguments[0] for arguments, _ in calls("variant")}


def dependencies():
    return [(arguments[0], keywords.get("when")) for arguments, keywords in calls("depends_on")]


def test_the_recipe_sets_every_option_and_no_other():
    defined = {arguments[0] for name in ("define", "define_from_variant") for arguments, _ in calls(name)}
    assert {name for name in defined if name.startswith("FRINGEKIT_")} == set(re.findall(r"option\((\w+)", TOP_LEVEL))


def test_every_variant_reaches_cmake_or_kokkos():
    assert {arguments[1] for arguments, _ in calls("define_from_variant")} == variants() - {"openmp"}
    assert ("kokkos+openmp", "+openmp") in dependencies()


def test_the_versions_are_those_of_cmake():
    newest, _ = next(calls("version"))
    assert newest == re.findall(r"project\(fringekit VERSION (\S+)", TOP_LEVEL)
    (least_cmake,) = re.findall(r"cmake_minimum_required\(VERSION ([\d.]+)", TOP_LEVEL)
    assert (f"cmake@{least_cmake}:", None) in dependencies()


def test_the_recipe_depends_on_what_cmake_looks_for():
    files = [ROOT / "cmake/Dependencies.cmake"]
    files += [path for folder in ("src", "tests", "perf") for path in (ROOT / folder).rglob("CMakeLists.txt")]
    finds = r"(?:find_package\(|fringekit_find_plain_library\(|IMPORTED_TARGET )([\w.-]+)"
    found = {name for path in files for name in re.findall(finds, path.read_text())} - {"fringekit"}
    needed = {SPACK_NAMES.get(name, name.lower()) for name in found} - {None}
    assert {re.match(r"[\w-]+", spec)[0] for spec, _ in dependencies()} - NOT_FOUND_BY_CMAKE == needed


def test_kokkos_kernels_gets_a_blas_and_the_architecture():
    for condition, spec in [("~cuda", "kokkos-kernels+blas"), ("+cuda", "kokkos-kernels+cuda+cublas")]:
        blocks = [node for node in ast.walk(RECIPE) if isinstance(node, ast.With)]
        (block,) = [node for node in blocks if ast.unparse(node.items[0]) == f"when('{condition}')"]
        assert f"depends_on('{spec}')" in ast.unparse(block)
    for package in ("kokkos", "kokkos-kernels"):
        assert (package + " cuda_arch={arch}", "+cuda cuda_arch={arch}") in dependencies()


@pytest.mark.parametrize("machine", ["cpu", "gpu"])
def test_an_environment_names_the_repository_and_real_variants(machine):
    folder = ROOT / "spack/environments" / machine
    environment = yaml.safe_load((folder / "spack.yaml").read_text())["spack"]
    repository = Path(environment["repos"]["fringekit"].replace("$env", str(folder)))
    assert yaml.safe_load((repository / "repo.yaml").read_text())["repo"]["namespace"] == repository.name
    (spec,) = environment["specs"]
    name, *settings = spec.split("^")[0].split()
    assert name == "fringekit"
    assert {setting.lstrip("+~").split("=")[0] for setting in settings} <= variants() | INHERITED_VARIANTS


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
