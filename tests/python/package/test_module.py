"""The package as a whole: its build, its types and its docstrings."""

import ast
import inspect
from pathlib import Path

import pytest

import fringekit as fk


def test_the_package_is_the_programs_build(fringekit):
    build = fk.build_info()
    expected = f"fringekit {fk.__version__}\nKokkos {build.kokkos_version}, back end {build.backend}"
    assert fringekit.run("--version").stdout.startswith(expected)


@pytest.mark.parametrize("name", fk.__all__)
def test_a_docstring_names_every_argument(name):
    public = getattr(fk, name)
    assert public.__doc__
    if inspect.isfunction(public):
        assert [argument for argument in inspect.signature(public).parameters if argument not in public.__doc__] == []


def test_the_stub_has_the_names_of_the_compiled_module():
    stub = ast.parse(Path(fk.__file__).with_name("_core.pyi").read_text())
    declared = {node.name for node in stub.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    compiled = {name for name, value in vars(fk._core).items() if callable(value)}
    assert {name for name in declared if not name.startswith("_")} == compiled
