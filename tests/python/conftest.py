import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

# Most tests of the Python package run without astropy.
with contextlib.suppress(ModuleNotFoundError):
    from astropy.utils import data, iers

    # The tables that come with astropy cover the tests' dates.
    iers.conf.auto_download = False
    iers.conf.auto_max_age = None
    data.conf.allow_internet = False


def pytest_addoption(parser):
    built = Path(__file__).parents[2] / "build/default/bin/fringekit"
    parser.addoption("--program", type=Path, default=built, help="the fringekit program to test")
    parser.addoption("--every-call", action="store_true", help="interrupt a run at every write, not at a few")


def pytest_configure(config):
    """Lets the tests, and the interpreters that they start, import the package that was built with the program."""
    config.option.program = config.option.program.resolve()  # Some tests change folder.
    packages = str(config.option.program.parents[1] / "python")
    sys.path.insert(0, packages)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [packages, os.environ.get("PYTHONPATH")]))


@pytest.fixture
def fringekit(request, tmp_path):
    pytest.importorskip("pyuvdata")
    from program import Program

    return Program(request.config.getoption("--program").resolve(), tmp_path)


@pytest.fixture
def public_data():
    if not os.environ.get("FRINGEKIT_PUBLIC_DATA"):
        pytest.skip("FRINGEKIT_PUBLIC_DATA is not set")
    return Path(os.environ["FRINGEKIT_PUBLIC_DATA"]).resolve()


@pytest.fixture(scope="session")
def interrupter(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "interrupt.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("interrupt.c")], check=True)
    return library
