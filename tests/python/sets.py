"""Makes, reads and images Measurement Sets with python-casacore, pyuvdata and WSClean."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tarfile
import warnings

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS, FITSFixedWarning
from casacore import tables

import direct_sum
from program import Image

VLA = "day2_TDEM0003_10s_norx_1src_1spw.ms.tar.gz"
LOFAR = "tNDPPP-generic.MS.tgz"
TILED = dict(TYPE="TiledShapeStMan", NAME="Added", SPEC=dict(DEFAULTTILESHAPE=np.array([4, 8, 16], np.int32)))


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


def mixed_set(path):
    """The rows of a simulated set, out of order and some reversed, dealt out to two fields and three windows."""
    mixed = path.with_name("mixed.ms")
    windows = [
        (np.linspace(1.2e9, 1e9, 11), [12, 9, 10, 11]),
        (np.array([0.9e9]), [5, 8]),
        (np.array([1.3e9, 1.31e9, 1.4e9, 1.41e9, 1.7e9]), [1]),
    ]
    random = np.random.default_rng(7)
    description = tables.maketabdesc([tables.makearrcoldesc("DATA", 0j, ndim=2, valuetype="complex")])
    tables.default_ms(str(mixed), description).close()
    for name in ["ANTENNA", "FEED", "OBSERVATION", "FIELD", "FIELD"]:
        with table(path / name) as source, table(mixed / name, writable=True) as target:
            source.copyrows(target)
    with table(mixed / "FIELD", writable=True) as fields:
        fields.putcell("PHASE_DIR", 1, fields.getcell("PHASE_DIR", 0) + [0.004, -0.002])
    for number, (hz, codes) in enumerate(windows):
        append(mixed / "SPECTRAL_WINDOW", CHAN_FREQ=hz, CHAN_WIDTH=np.full_like(hz, 1e6), NUM_CHAN=len(hz))
        append(mixed / "POLARIZATION", CORR_TYPE=np.array(codes, np.int32), NUM_CORR=len(codes))
        append(mixed / "DATA_DESCRIPTION", SPECTRAL_WINDOW_ID=number, POLARIZATION_ID=number)
    with table(path) as source, table(mixed, writable=True) as target:
        order = random.permutation(source.nrows())
        target.addrows(len(order))
        for name in ["TIME", "INTERVAL", "UVW"]:
            target.putcol(name, source.getcol(name)[order])
        pairs = np.array([source.getcol("ANTENNA1"), source.getcol("ANTENNA2")])[:, order]
        pairs[:, ::2] = pairs[::-1, ::2]
        target.putcol("ANTENNA1", pairs[0])
        target.putcol("ANTENNA2", pairs[1])
        target.putcol("FIELD_ID", np.arange(len(order)) // 50 % 2)
        for row in range(len(order)):
            window = row % 3 if row < 200 else int(random.integers(3))
            shape = len(windows[window][0]), len(windows[window][1])
            target.putcell("DATA_DESC_ID", row, window)
            target.putcell("DATA", row, random.normal(size=shape).astype(np.complex64))
            target.putcell("FLAG", row, np.zeros(shape, bool))
            target.putcell("WEIGHT", row, np.ones(shape[1], np.float32))
    return mixed


def append(path, **values):
    with table(path, writable=True) as target:
        target.addrows()
        for name, value in values.items():
            target.putcell(name, target.nrows() - 1, value)


def predict(path, sources, reference_hz):
    """Term by term from the stored UVW, as a list of rows."""
    uvw_m, fields, descriptions = (column(path, name) for name in ["UVW", "FIELD_ID", "DATA_DESC_ID"])
    rows = [None] * len(uvw_m)
    for field, description in set(zip(fields, descriptions, strict=True)):
        chosen = np.flatnonzero((fields == field) & (descriptions == description))
        centre = SkyCoord(*cells(path / "FIELD", "PHASE_DIR")[field][0], unit="rad")
        hz = cells(path / "SPECTRAL_WINDOW", "CHAN_FREQ")[
            column(path / "DATA_DESCRIPTION", "SPECTRAL_WINDOW_ID")[description]
        ]
        codes = cells(path / "POLARIZATION", "CORR_TYPE")[
            column(path / "DATA_DESCRIPTION", "POLARIZATION_ID")[description]
        ]
        uvw = uvw_m[chosen, None, :] * hz[:, None] / direct_sum.LIGHT_M_S
        total = 0
        for source in sources:
            i, q, u, v = source.stokes
            by_code = [None, i, q, u, v, i + v, q + 1j * u, q - 1j * u, i - v, i + q, u + 1j * v, u - 1j * v, i - q]
            term = direct_sum.fringe(source, uvw, centre, hz / reference_hz)
            total = total + term[..., None] * [by_code[code] for code in codes]
        for row, value in zip(chosen, total, strict=True):
            rows[row] = value
    return rows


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


def dp3(folder, *keys):
    if not importlib.util.find_spec("dp3"):
        pytest.skip("dp3 is not installed")
    command = [sys.executable, "-c", "import dp3; dp3.entrypoint()", "numthreads=1", *keys]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def read_image(path):
    with fits.open(path, memmap=False) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", FITSFixedWarning)
        return Image(file[0].data[0, 0], file[0].header, WCS(file[0].header))
