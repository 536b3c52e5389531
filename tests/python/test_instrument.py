"""OSKAR's files, real arrays, and tables of gains and noise, through the program."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from casacore.tables import table
from PIL import Image

import direct_sum
from program import CENTRE, FIRST_HZ, Source, offset, read_strictly, scattered

OBSERVATIONS = Path(__file__).parents[1] / "reference/data/observations"
SKY = [Source(offset(0.3, -0.2), (2, 0.3, -0.4, 0.5), -0.7)]
OWN_SITE = dict(longitude_deg=None, latitude_deg=None, height_m=None)

TILES_AS_TOML = """
telescope.layout = "{folder}/telescope"
sky.files = ["{folder}/sky.txt"]
run.precision = "double"

[observation]
conventions = "oskar"
ra_deg = 120.831
dec_deg = -15.246
start = 2022-02-08T14:21:36Z
integration_s = 1440
times = 5
first_frequency_hz = 113e6
channel_width_hz = 12.5e6
channels = 3
smearing = false
higher_antenna_first = true
min_uv_m = 350
max_uv_m = 1100

[beam]
type = "aperture_array"
normalise_at_centre = false
divide_by_elements = true
normalise_element = true
dipole_length_m = 1.1
taper = "cosine"
cosine_power = 1.5
"""


def expect_oskars_set(path, folder):
    with table(str(path), ack=False) as got, h5py.File(folder / "expected.h5") as file:
        expected = {name: values[()] for name, values in file["out"].items()}
        assert np.array_equal(got.getcol("ANTENNA1"), expected["antenna1"])
        assert np.array_equal(got.getcol("ANTENNA2"), expected["antenna2"])
        assert np.allclose(got.getcol("TIME"), expected["time"], rtol=0, atol=1e-5)
        assert np.allclose(got.getcol("UVW"), expected["uvw"], rtol=0, atol=1e-5)
        assert np.linalg.norm(got.getcol("DATA") - expected["vis"]) < 1e-6 * np.linalg.norm(expected["vis"])


@pytest.mark.parametrize("name", ["aperture_scalar", "aperture_tiles", "isotropic_polarised"])
def test_oskars_settings_give_its_measurement_set_and_a_valid_uvh5(fringekit, name):
    result = fringekit.run("simulate", OBSERVATIONS / name / "settings.ini")
    assert "OSKAR's astrometry" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("fringekit: took ")
    expect_oskars_set(fringekit.folder / "out.ms", OBSERVATIONS / name)
    fringekit.run("simulate", OBSERVATIONS / name / "settings.ini", "--output", "out.uvh5")
    # OSKAR takes UT1 for UTC.
    with pytest.warns(UserWarning, match="lst_array is not self-consistent"):
        assert read_strictly(fringekit.folder / "out.uvh5").Ntimes > 1


def test_toml_says_what_oskars_settings_do(fringekit):
    folder = OBSERVATIONS / "aperture_tiles"
    (fringekit.folder / "run.toml").write_text(TILES_AS_TOML.format(folder=folder))
    fringekit.run("simulate", "run.toml", "--output", "out.ms")
    expect_oskars_set(fringekit.folder / "out.ms", folder)


# lofar.tm is flat, so its far stations are in the air.
@pytest.mark.filterwarnings("ignore:itrs position vector magnitudes")
def test_every_real_array_runs(fringekit, public_data):
    hera = dict(longitude_deg=21.4283, latitude_deg=-30.7215, height_m=1051.7)
    mwa = dict(longitude_deg=116.6708, latitude_deg=-26.7033, height_m=377.8)
    paths = sorted((public_data / "arrays").iterdir())
    assert paths
    for path in paths:
        site = OWN_SITE if path.suffix != ".csv" else mwa if "mwa" in path.name else hera
        facts = json.loads(fringekit.run("info", "--json", path).stdout)
        # A field that never sets there.
        centre = SkyCoord(150, np.copysign(75, (site | facts)["latitude_deg"]), unit="deg")
        sky = [Source(offset(0.3, -0.2, centre), (2, 0.3, -0.4, 0.5))]
        fringekit.configure(
            sky, centre=centre, telescope=site | dict(layout=str(path)), observation=dict(times=1, channels=1)
        )
        data = read_strictly(fringekit.simulate("--precision", "double"))
        assert data.Nants_data == facts["antennas"], path
        assert np.abs(data.data_array - direct_sum.predict(data, sky, centre, FIRST_HZ)).max() < 1e-6, path
        if path.is_dir():
            stations = ["--set", "beam.type=aperture_array", "--output", "stations.uvh5", "--overwrite"]
            result = fringekit.run("simulate", "run.toml", *stations)
            assert ("at a height of 38 km" in result.stderr) == (path.name == "lofar.tm")
            assert np.abs(read_strictly(fringekit.folder / "stations.uvh5").data_array).max() > 0, path


def test_a_gain_table_multiplies_each_baseline(fringekit):
    gains = np.random.default_rng(3).normal(1, 0.3, (2, 5, 2, 4, 2)) @ [1, 1j]
    with h5py.File(fringekit.folder / "gains.h5", "w") as file:
        file["gain_xpol"], file["gain_ypol"], file["freq (Hz)"] = *gains, [0.99e9, 1.04e9]
    fringekit.configure(SKY, scattered(4, 300), gains=dict(file="gains.h5"))
    data = read_strictly(fringekit.simulate())
    by_channel = gains[:, :, [0, 1, 1]]
    time = np.unique(data.time_array, return_inverse=True)[1]
    expected = direct_sum.predict(data, SKY, CENTRE, FIRST_HZ)
    for k, name in enumerate(data.get_pols()):
        first, second = ("ne".index(feed) for feed in name)
        # UVH5 holds the conjugate of g1 V g2*.
        expected[..., k] *= by_channel[first, time, :, data.ant_1_array].conj()
        expected[..., k] *= by_channel[second, time, :, data.ant_2_array]
    assert np.allclose(data.data_array, expected, rtol=0, atol=1e-4)
    assert json.loads(fringekit.run("info", "--json", "gains.h5").stdout)["feeds"] == 2
    fringekit.configure(SKY, scattered(5, 300), gains=dict(file="gains.h5"))
    assert "expected (times, frequencies, 5 antennas)" in fringekit.run("simulate", "run.toml", status=2).stderr


def test_noise_follows_an_sefd_table(fringekit):
    (fringekit.folder / "sefd.csv").write_text("frequency_mhz, ant000, *\n1000, 100, 400\n1002, 900, 400\n")
    observation = dict(times=2000, integration_s=0.5, channel_width_hz=1e6)
    fringekit.configure([], scattered(3, 100), observation=observation, noise=dict(file="sefd.csv"))
    data = read_strictly(fringekit.simulate())
    assert data.get_data(0, 1).real.std((0, 2)) == pytest.approx(np.sqrt([0.04, 0.2, 0.36]), rel=0.03)
    assert data.get_data(1, 2).imag.std() == pytest.approx(0.4, rel=0.02)


def marks(fringekit, path):
    """The right and up of the coloured pixels within a picture's axes, from their middle."""
    fringekit.run("info", path, "--png", "picture.png", "--overwrite")
    with Image.open(fringekit.folder / "picture.png") as picture:
        pixels = np.asarray(picture, int)[100:900, 130:930]
    down, right = np.nonzero(np.ptp(pixels, axis=2) > 40)
    return right - 399.5, 399.5 - down


def test_pictures_show_east_and_north_where_they_belong(fringekit):
    corner = [[0, 0, 0], [100, 0, 0], [100, 100, 0]]
    fringekit.configure([Source(offset(east / 100, north / 100)) for east, north, _ in corner], np.array(corner))
    right, up = marks(fringekit, "array.txt")
    assert set(zip(np.sign(right), np.sign(up), strict=True)) == {(-1, -1), (1, -1), (1, 1)}
    right, up = marks(fringekit, "sky.txt")
    assert set(zip(np.sign(right), np.sign(up), strict=True)) == {(1, -1), (-1, -1), (-1, 1)}
    path = fringekit.simulate()
    uv = read_strictly(path).uvw_array[:, :2]
    drawn = np.column_stack(marks(fringekit, path))
    expected = np.concatenate([uv, -uv]) * 400 / (1.06 * np.abs(uv).max())
    distances = np.linalg.norm(drawn[:, None] - expected, axis=2)
    assert distances.min(0).max() < 1
    assert distances.min(1).max() < 6
