"""Makes, reads and images Measurement Sets with python-casacore, pyuvdata and WSClean."""

import os
import shutil
import subprocess
import tarfile
import warnings

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS, FITSFixedWarning
from casacore import tables

from program import Image

VLA = "day2_TDEM0003_10s_norx_1src_1spw.ms.tar.gz"
LOFAR = "tNDPPP-generic.MS.tgz"


def unpack(public_data, archive, folder):
    with tarfile.open(public_data / "vis" / archive) as file:
        file.extractall(folder / "unpacked", filter="data")
    return next(path for path in (folder / "unpacked").iterdir() if path.is_dir())


def table(path, writable=False):
    return tables.table(str(path), readonly=not writable, ack=False)


def column(path, name):
    with table(path) as main:
        return main.getcol(name)


def cells(path, name):
    """A list of rows, for a column whose shape may vary. A cell without a value is None."""
    with table(path) as main:
        return [main.getcell(name, row) if main.iscelldefined(name, row) else None for row in range(main.nrows())]


def contents(path, but=()):
    """Every column, and the bytes of every subtable."""
    with table(path) as main:
        names = [name for name in main.colnames() if name not in but]
        found = {"keywords": repr(main.getkeywords())} | {name: repr(main.getcoldesc(name)) for name in names}
    found |= {
        (name, row): np.asarray(cell).tobytes() if cell is not None else None
        for name in names
        for row, cell in enumerate(cells(path, name))
    }
    return found | {file: file.read_bytes() for file in path.glob("*/table.*") if file.name != "table.lock"}


def simulate(fringekit, *flags, name="vis.ms"):
    fringekit.run("simulate", "run.toml", "--output", name, "--overwrite", *flags)
    return fringekit.folder / name


def wsclean(path, *flags):
    """Runs it beside the set, so that its images are wsclean-*.fits there."""
    if not shutil.which("wsclean"):
        pytest.skip("wsclean is not installed")
    command = [
        "wsclean",
        "-j",
        "1",
        "-quiet",
        "-use-wgridder",
        "-no-small-inversion",
        "-padding",
        "1.0",
        *map(str, flags),
        path,
    ]
    result = subprocess.run(
        command, cwd=path.parent, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def read_image(path):
    with fits.open(path, memmap=False) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", FITSFixedWarning)
        return Image(file[0].data[0, 0], file[0].header, WCS(file[0].header))
