"""A small observation for the tests of the jobs. It needs nothing but NumPy."""

import json
from pathlib import Path

import numpy as np

SPEED_OF_LIGHT = 299792458.0
EXAMPLES = Path(__file__).parents[3] / "examples"
CENTRE_DEG = 150.0, -45.0
GRID = dict(size=128, scale="10arcsec")
GRID_FLAGS = "--size", "128", "--scale", "10arcsec"

# Right ascension and declination in degrees, and Stokes I, Q, U and V.
SOURCES = [(150.05, -44.97, 2.0, 0.3, -0.2, 0.1), (149.92, -45.06, 1.0, 0.0, 0.0, 0.0)]


def configuration(**changes):
    """Writes a layout and a sky in the current folder. Each of `changes` adds to a table, or is a list of scans."""
    east, north = np.random.default_rng(1).uniform(-1200, 1200, (2, 10))
    np.savetxt("array.txt", np.column_stack([east, north, np.zeros(10)]), fmt="%.4f")
    rows = [f"{ra}deg, {dec}deg, {', '.join(map(str, stokes))}" for ra, dec, *stokes in SOURCES]
    Path("sky.txt").write_text("\n".join(["Format = Ra, Dec, I, Q, U, V", *rows, ""]))
    tables = {
        "telescope": dict(layout="array.txt", longitude_deg=21.0, latitude_deg=-31.0, height_m=1000.0),
        "sky": dict(files=["sky.txt"]),
        "observation": dict(
            ra_deg=CENTRE_DEG[0],
            dec_deg=CENTRE_DEG[1],
            start="2019-03-01T20:00:00Z",
            integration_s=600.0,
            times=12,
            first_frequency_hz=1e9,
            channel_width_hz=2e7,
            channels=3,
            smearing=False,
        ),
    }
    return tables | {name: tables[name] | keys if name in tables else keys for name, keys in changes.items()}


def write_configuration(**changes):
    tables = configuration(**changes)
    keys = [(f"{table}.{key}", value) for table in tables for key, value in tables[table].items()]
    Path("run.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys if value is not None))
    return "run.toml"


def stokes_i_by_direct_sum(uvw_m, frequency_hz):
    """As (row, channel)."""
    ra, dec, flux = np.array(SOURCES)[:, :3].T
    east, dec, dec0 = np.radians(ra - CENTRE_DEG[0]), np.radians(dec), np.radians(CENTRE_DEG[1])
    lm = np.cos(dec) * np.sin(east), np.sin(dec) * np.cos(dec0) - np.cos(dec) * np.sin(dec0) * np.cos(east)
    path_m = uvw_m @ np.array([*lm, np.sqrt(1 - lm[0] ** 2 - lm[1] ** 2) - 1])
    return np.exp(2j * np.pi * path_m[:, None, :] * frequency_hz[:, None] / SPEED_OF_LIGHT) @ flux


def assert_close(actual, expected, tolerance):
    """Within a part of the largest value."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.nanmax(np.abs(expected)))
