"""The package as a whole: its build, its types and its docstrings."""

import inspect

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
