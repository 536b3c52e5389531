"""Screens under the standard conventions. OSKAR's own are among the reference observations."""

import shutil
from pathlib import Path

import numpy as np
import ppigrf
import pytest
from astropy.coordinates import EarthLocation
from astropy.io import fits
from casacore.tables import table

import launcher
import rays
import sets
import simulated
from program import CENTRE, START, Source, offset, scattered
from test_predict_instrument import model_error

OBSERVATIONS = Path(__file__).parents[1] / "reference/data/observations"
BAND = dict(first_frequency_hz=150e6, channel_width_hz=5e6, autocorrelations=True)
SOURCE = Source(offset(2, -3), (2, 0.3, -0.4, 0.5))
TURBULENCE = dict(diffractive_scale_km=5.0, mean_tecu=10.0, wind_east_m_per_s=30.0, wind_north_m_per_s=-10.0)
PHASE_OF_TEC = -8.44797245e9


def content(east_m, north_m, time_s):
    """Linear along each axis, so that a table of it is exact."""
    return 8 + 2e-6 * east_m - 1e-6 * north_m + 1e-11 * east_m * north_m + 1e-4 * time_s * (1 + 3e-6 * east_m)


def write_screen(fringekit, columns=41, rows=50, planes=4, **header):
    time, north, east = np.meshgrid(range(planes), range(rows), range(columns), indexing="ij")
    values = content(2e4 * (east - columns // 2), 2e4 * (north - rows // 2), 1000 * time)
    cards = dict(CDELT1=20.0, CUNIT1="km", CDELT3=1000.0) | header
    fits.writeto(fringekit.folder / "screen.fits", values, fits.Header(cards), overwrite=True)


def traced_jones(path, position, column, height_m):
    """The ionosphere's matrix for each row and channel."""
    origin, ray = rays.antenna_positions(path, column), rays.directions(path, position)
    above = np.array(EarthLocation.from_geodetic(21, -31, 1000 + height_m).value.tolist())
    radius = np.linalg.norm(above)
    along = np.sum(origin * ray, 1)
    point = origin + (np.sqrt(along**2 + radius**2 - np.sum(origin**2, 1)) - along)[:, None] * ray
    east, north, up = rays.tangent_axes(np.radians(21), np.arcsin(above[2] / radius)) @ point.T
    bearing, arc = np.arctan2(east, north), radius * np.arccos(up / radius)
    vertical = content(arc * np.sin(bearing), arc * np.cos(bearing), (rays.row_times(path) - START).sec)
    tec = vertical * radius / np.sum(point * ray, 1)

    longitude, latitude = np.arctan2(point[:, 1], point[:, 0]), np.arcsin(point[:, 2] / radius)
    outwards, south, eastwards = ppigrf.igrf_gc(
        radius / 1e3, 90 - np.degrees(latitude), np.degrees(longitude), START.datetime
    )
    axes = np.array([rays.tangent_axes(*place) for place in zip(longitude, latitude, strict=True)])
    field_t = 1e-9 * np.einsum("ir,rij,rj->r", np.vstack([eastwards, -south, outwards]), axes, -ray)
    hz = rays.frequencies(path)
    turn = 2631.19 * (field_t * tec)[:, None] * (299792458 / hz) ** 2
    rotation = np.moveaxis([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]], (0, 1), (2, 3))
    return np.exp(1j * PHASE_OF_TEC * tec[:, None] / hz)[..., None, None] * rotation


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_cube_gives_what_tracing_each_ray_does(fringekit, precision):
    fringekit.configure([SOURCE], scattered(5, 30e3), observation=BAND)
    clear = rays.matrices(fringekit)
    write_screen(fringekit)
    fringekit.configure(
        [SOURCE], scattered(5, 30e3), observation=BAND, ionosphere=dict(file="screen.fits", height_km=350)
    )
    got = rays.matrices(fringekit, precision=precision)
    first, second = (traced_jones(fringekit.folder / "vis.ms", SOURCE.position, f"ANTENNA{k}", 350e3) for k in (1, 2))
    assert rays.worst(got, clear) > 0.5
    # ppigrf counts its years by the calendar, which moves the field by a part in a million.
    assert rays.worst(got, rays.sandwich(first, clear, second)) < 3e-5


def phases(fringekit, layout, source=None, **changes):
    """That turbulence adds to each row at 150 MHz, for a field near the zenith."""
    band = dict(first_frequency_hz=150e6, channels=1, times=40, integration_s=1.0) | changes.pop("observation", {})
    fringekit.configure(
        [source or Source(CENTRE)], layout, observation=band, telescope=dict(latitude_deg=-45.0, longitude_deg=51.0)
    )
    clear = rays.matrices(fringekit)
    flags = [f"--set=ionosphere.{key}={value}" for key, value in (dict(faraday_rotation="false") | changes).items()]
    return np.angle(rays.matrices(fringekit, *flags) / np.where(clear == 0, 1, clear))[:, 0, 0, 0]


def test_turbulence_has_kolmogorovs_variance_at_each_distance(fringekit):
    distances = np.array([100, 1000, 4000])
    layout = [[0, 0, 0], *([r * np.sin(k), r * np.cos(k), 0] for k in range(4) for r in distances)]
    # The wind brings another part of the screen at each time.
    variances = [
        phases(fringekit, layout, diffractive_scale_km=10, wind_east_m_per_s=1e4, seed=seed) ** 2 for seed in range(12)
    ]
    from_first = np.reshape(variances, (12, 40, -1))[..., :12].reshape(-1, 3).mean(0)
    assert np.allclose(from_first / (distances / 1e4) ** (5 / 3), 1, atol=0.2)


def test_the_wind_carries_the_screen_from_one_antenna_to_the_next(fringekit):
    layout = [[0, 0, 0], [500, 0, 0], [1000, 0, 0]]
    brief = dict(times=2, integration_s=0.1)
    (_, _, earlier_west_pair), (_, _, _) = rows = phases(
        fringekit, layout, observation=brief, diffractive_scale_km=2, wind_east_m_per_s=5000, seed=1
    ).reshape(2, 3)[:, ::-1]
    # The shell is 4.7 % larger than the Earth, but parallel rays cross it as far apart as their antennas.
    assert abs(earlier_west_pair) > 0.03
    assert rows[1, 0] == pytest.approx(earlier_west_pair, abs=3e-3)


def test_an_isoplanatic_screen_is_the_centres_for_every_source(fringekit):
    keys = dict(diffractive_scale_km=5, observation=dict(times=2))
    layout = scattered(4, 1000)
    centre = phases(fringekit, layout, **keys)
    assert np.allclose(phases(fringekit, layout, Source(offset(2, 1)), isoplanatic="true", **keys), centre, atol=1e-5)
    assert not np.allclose(phases(fringekit, layout, Source(offset(2, 1)), **keys), centre, atol=0.01)


def configure_busy(fringekit, ionosphere):
    write_screen(fringekit)
    sources = [Source(offset(*place), SOURCE.stokes) for place in np.random.default_rng(1).uniform(-3, 3, (30, 2))]
    band = BAND | dict(channels=20, channel_width_hz=1e6, smearing=True)
    fringekit.configure(sources, observation=band, beam=dict(type="airy", diameter_m=13.0), ionosphere=ionosphere)


@pytest.mark.parametrize("ionosphere", [TURBULENCE, dict(file="screen.fits"), dict(file="screen.fits", interval_s=0)])
def test_blocks_and_ranks_change_no_bit_and_predict_gives_the_same(fringekit, ionosphere):
    configure_busy(fringekit, ionosphere)
    write_screen(fringekit, planes=5)
    path = fringekit.folder / "vis.ms"
    rays.matrices(fringekit, precision="single")
    whole = simulated.bits(path)
    rays.matrices(fringekit, "--max-memory", simulated.least_memory(fringekit), precision="single")
    assert simulated.bits(path) == whole
    if fringekit.has_mpi:
        launcher.run(fringekit, 2, "simulate", "run.toml", "--output", "vis.ms", "--overwrite")
        assert simulated.bits(path) == whole
    fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "run.toml")
    assert model_error(path) < 1e-5


@pytest.mark.parametrize(
    ("screen", "message"),
    [
        (dict(columns=11), "passes outside the TEC screen, which is 220 by 1000 km"),
        (dict(planes=3), "3 planes, 1000 s apart from 2019-03-01T20:00:00.000, do not cover"),
        (dict(CUNIT1="deg"), "a CUNIT1 of m or km"),
        (dict(CDELT2=10.0, CUNIT2="km"), "expected square pixels"),
        (dict(CRPIX1=1), "has its origin at pixel 1 of axis 1"),
        (dict(BUNIT="rad"), "expected TECU"),
    ],
)
def test_a_screen_that_cannot_serve_is_refused_before_anything_is_written(fringekit, screen, message):
    configure_busy(fringekit, dict(file="screen.fits"))
    rays.matrices(fringekit)
    write_screen(fringekit, **screen)
    assert message in fringekit.run("simulate", "run.toml", "--output", "other.ms", status=2).stderr
    assert not list(fringekit.folder.glob("other*"))
    assert message in fringekit.run("predict", "vis.ms", "--sky", "sky.txt", "--beam", "run.toml", status=2).stderr
    with pytest.raises(RuntimeError, match="MODEL_DATA"):
        sets.column(fringekit.folder / "vis.ms", "MODEL_DATA")


def test_a_blank_pixel_is_refused_even_by_a_dry_run(fringekit):
    configure_busy(fringekit, dict(file="screen.fits"))
    with fits.open(fringekit.folder / "screen.fits", "update") as file:
        file[0].data[2, 7, 4] = np.nan
    assert "pixel (5, 8, 3) is not finite" in fringekit.run("simulate", "run.toml", "--dry-run", status=2).stderr


def test_oskars_edges_are_announced_and_predict_follows_its_ties(fringekit):
    shutil.copytree(OBSERVATIONS / "tec_screen", fringekit.folder, dirs_exist_ok=True)
    assert "warning" not in fringekit.run("simulate", "settings.ini", "--dry-run").stderr
    group = "external_tec_screen/screen_"
    settings = (fringekit.folder / "settings.ini").read_text()
    changes = f"[telescope]\n{group}pixel_size_m=300\n{group}time_interval_sec=900\n"
    (fringekit.folder / "settings.ini").write_text(settings.replace("[telescope]\n", changes))
    said = fringekit.run("simulate", "settings.ini", "--output", "vis.uvh5").stderr
    assert all(words in said for words in ["rays pass outside", "outlasts the TEC screen", "half way between"])
    assert (
        "rays pass outside" in fringekit.run("predict", "vis.uvh5", "--sky", "sky.txt", "--beam", "settings.ini").stderr
    )
    assert model_error(fringekit.folder / "vis.uvh5") < 1e-5


def test_the_screen_stays_where_it_is_for_a_file_that_states_no_centre(fringekit):
    configure_busy(fringekit, TURBULENCE)
    rays.matrices(fringekit)
    path = fringekit.folder / "vis.ms"
    with table(str(path / "OBSERVATION"), readonly=False, ack=False) as observation:
        observation.removecols(list({"ARRAY_CENTER", "TELESCOPE_LOCATION"} & set(observation.colnames())))
    fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "run.toml")
    assert model_error(path) < 1e-5
