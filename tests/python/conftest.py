import os
import subprocess
from pathlib import Path

import pytest
from astropy.utils import data, iers

from program import Program

# The tables that come with astropy cover the tests' dates.
iers.conf.auto_download = False
iers.conf.auto_max_age = None
data.conf.allow_internet = False


def pytest_addoption(parser):
    built = Path(__file__).parents[2] / "build/default/bin/fringekit"
    parser.addoption("--program", type=Path, default=built, help="the fringekit program to test")
    parser.addoption("--every-call", action="store_true", help="interrupt a run at every write, not at a few")


@pytest.fixture
def fringekit(request, tmp_path):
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
