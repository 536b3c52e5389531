"""`predict --model` keeps its tolerance, as a part of the largest visibility, where an image's fringes cancel."""

from pathlib import Path

import numpy as np
import pytest
from astropy.coordinates import AltAz, EarthLocation, SkyCoord

import direct_sum
import sets
from program import CENTRE, FIRST_HZ, START, Program, Source, offset
from test_model_images import write_model
from test_predict import error, samples
from test_ranks_predict import predicted

pytestmark = pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")

HEIGHT, WIDTH, STEP_DEG = 130, 141, 30 / 3600
Y, X = np.mgrid[:HEIGHT, :WIDTH] - np.array([HEIGHT // 2, WIDTH // 2])[:, None, None]
NOISE = np.random.default_rng(3).normal(size=X.shape)
POINT = 1.0 * ((X == 20) & (Y == -31))
RING = np.array([[np.cos(k * np.pi / 3), np.sin(k * np.pi / 3), 0] for k in range(6)])
REFINED = "fringes nearly cancel"


def gaussian(sigma: float, x: float = 0, y: float = 0) -> np.ndarray:
    return np.exp(-((X - x) ** 2 + (Y - y) ** 2) / (2 * sigma**2))


def observe(fringekit: Program, radius_m: float = 300, **observation: object) -> Path:
    """A ring of six antennas. At 300 m, its shortest baseline has about 15 fringes across the image."""
    fringekit.configure([Source(CENTRE)], radius_m * RING, observation=observation)
    return sets.simulate(fringekit)


def write(fringekit: Program, pixels: np.ndarray, centre: SkyCoord = CENTRE, **keys: object) -> list[str]:
    grid = dict(CRPIX1=WIDTH // 2 + 1, CRPIX2=HEIGHT // 2 + 1, CDELT1=-STEP_DEG, CDELT2=STEP_DEG)
    return ["--model", write_model(fringekit, pixels=pixels, centre=centre, **grid, **keys)]


def axes_at(ra: float, dec: float) -> np.ndarray:
    """East, north and outwards."""
    ra, dec = np.longdouble([ra, dec])
    east, out = [-np.sin(ra), np.cos(ra), 0], [np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)]
    return np.array([east, np.cross(out, east), out])


def summed(path: Path, cube: np.ndarray, plane_hz: list[float], centre: SkyCoord = CENTRE) -> list[np.ndarray]:
    """The rows of a cube of (Stokes, plane, y, x), pixel by pixel. The phases need more digits than a double has."""
    east, north = np.radians(STEP_DEG) * np.longdouble([-X.ravel(), Y.ravel()])
    positions = axes_at(centre.ra.rad, centre.dec.rad).T @ [east, north, np.sqrt(1 - east**2 - north**2)]
    fields = [axes_at(*cell[0]) @ positions - [[0], [0], [1]] for cell in sets.cells(path / "FIELD", "PHASE_DIR")]
    windows, codes = sets.cells(path / "SPECTRAL_WINDOW", "CHAN_FREQ"), sets.cells(path / "POLARIZATION", "CORR_TYPE")
    rows = []
    for uvw_m, field, window in zip(
        *(sets.column(path, name) for name in ["UVW", "FIELD_ID", "DATA_DESC_ID"]), strict=True
    ):
        hz = windows[window]
        turns = np.outer(hz / direct_sum.LIGHT_M_S, uvw_m @ fields[field])
        fringes = np.exp(2j * np.pi * (turns - np.rint(turns.astype(float))).astype(float))
        planes = cube[:, np.abs(hz[:, None] - plane_hz).argmin(axis=1)].reshape(len(cube), len(hz), -1)
        i, q, u, v = [*np.einsum("scp,cp->sc", planes, fringes), 0 * hz, 0 * hz, 0 * hz][:4]
        by_code = [None, i, q, u, v, i + v, q + 1j * u, q - 1j * u, i - v, i + q, u + 1j * v, u - 1j * v, i - q]
        rows.append(np.transpose([by_code[code] for code in codes[window]]))
    return rows


@pytest.mark.parametrize(
    ("pixels", "radius_m"),
    [
        (gaussian(9), 300),
        (gaussian(10) + 1e-5 * NOISE, 300),
        (gaussian(7, 15, -10) - gaussian(8, -12, 6), 300),
        # Its visibilities pass the root of the sum of the squares, but those of slightly shorter baselines are huge.
        (gaussian(27), 60),
    ],
    ids=["gaussian", "noisy", "no_total_flux", "barely_resolved"],
)
def test_a_smooth_image_keeps_the_tolerance_by_default(fringekit: Program, pixels: np.ndarray, radius_m: float) -> None:
    path, pixels = observe(fringekit, radius_m, times=3), pixels.astype("f4")
    said = fringekit.run("predict", path, *write(fringekit, pixels)).stderr
    assert error(sets.cells(path, "MODEL_DATA"), summed(path, pixels[None, None], [FIRST_HZ])) < 1e-5
    assert REFINED in said


def test_a_polarised_cube_keeps_it_in_each_window_with_the_same_bits_on_any_ranks(fringekit: Program) -> None:
    path, centre, plane_hz = sets.mixed_set(observe(fringekit, times=10)), offset(0.1, 0.2), [0.9e9, 1.22e9, 1.54e9]
    cube = np.array([[gaussian(10 - s, 3 * s, k) / (1 + s) + 1e-4 * NOISE for k in range(3)] for s in range(4)])
    # This hides the smooth planes from any check of all the windows together.
    cube[0, 0] += 100 * POINT
    axes = dict(CTYPE3="FREQ", CRVAL3=0.9e9, CDELT3=0.32e9, CRPIX3=1, CTYPE4="STOKES", CRVAL4=1, CDELT4=1, CRPIX4=1)
    model = write(fringekit, cube, centre, **axes)
    alone = predicted(fringekit, 1, path, *model)[0]
    got, expected = sets.cells(path, "MODEL_DATA"), summed(path, cube, plane_hz, centre)
    for window in range(3):
        rows = np.flatnonzero(sets.column(path, "DATA_DESC_ID") == window)
        assert error([got[row] for row in rows], [expected[row] for row in rows]) < 1e-5
    least = fringekit.least_memory("predict", path, "--field", "all", *model)
    np.testing.assert_array_equal(predicted(fringekit, 3, path, *model, "--max-memory", least)[0], alone)


def test_a_bright_plane_that_the_file_does_not_hold_hides_nothing(fringekit: Program) -> None:
    path = observe(fringekit, times=2)
    with sets.table(path / "POLARIZATION", writable=True) as table:
        table.putcell("CORR_TYPE", 0, np.array([9, 12, 1, 2], np.int32))
    cube = np.array([gaussian(9), 0 * POINT, 0 * POINT, 100 * POINT], "f4")
    fringekit.run("predict", path, *write(fringekit, cube, CTYPE3="STOKES", CRVAL3=1, CDELT3=1, CRPIX3=1))
    assert error(sets.cells(path, "MODEL_DATA"), summed(path, cube[:, None], [FIRST_HZ])) < 1e-5


def test_a_drift_scan_with_gains_is_refined_too(fringekit: Program) -> None:
    site = EarthLocation.from_geodetic(21, -31, 1000)
    zenith = SkyCoord(az=0, alt=90, unit="deg", frame=AltAz(obstime=START, location=site)).icrs
    drift = dict(mode="drift", ra_deg=None, dec_deg=None, times=2)
    fringekit.configure([Source(zenith)], 300 * RING, observation=drift, gains=dict(phase_rms_deg=20.0))
    path = fringekit.simulate("--write-gains", "gains.h5")
    command = ["predict", path, *write(fringekit, gaussian(9) + 1e-5 * NOISE, zenith), "--gains", "gains.h5"]
    fringekit.run(*command, "--precision", "double", "--tolerance", 1e-12)
    finest = samples(path, "MODEL_DATA")
    assert REFINED in fringekit.run(*command).stderr
    assert error(samples(path, "MODEL_DATA"), finest) < 1e-5


def test_ordinary_models_need_nothing_more(fringekit: Program) -> None:
    path = observe(fringekit, times=3)
    components = np.where(NOISE > 2.5, np.abs(NOISE[::-1]), 0)
    for pixels in [POINT, components, NOISE, gaussian(9) + 30 * POINT]:
        assert REFINED not in fringekit.run("predict", path, *write(fringekit, pixels)).stderr
        assert error(sets.cells(path, "MODEL_DATA"), summed(path, pixels[None, None], [FIRST_HZ])) < 1e-5


def test_autocorrelations_do_not_hide_that_the_other_rows_cancel(fringekit):
    path, pixels = observe(fringekit, autocorrelations=True), gaussian(9).astype("f4")
    assert REFINED in fringekit.run("predict", path, *write(fringekit, pixels)).stderr
    crossed = np.not_equal(sets.cells(path, "ANTENNA1"), sets.cells(path, "ANTENNA2"))
    expected = np.array(summed(path, pixels[None, None], [FIRST_HZ]))
    assert error(np.array(sets.cells(path, "MODEL_DATA"))[crossed], expected[crossed]) < 1e-5
