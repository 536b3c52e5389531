"""Numerical elements, steering and the MWA's tile. OSKAR's own cases are among the reference observations."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.io import fits
from casacore.tables import table
from scipy.special import sph_harm_y

import rays
import sets
import simulated
from program import CENTRE, Source, offset, scattered
from test_predict_instrument import model_error

OBSERVATIONS = Path(__file__).parents[1] / "reference/data/observations"
BAND = dict(first_frequency_hz=140e6, channel_width_hz=1e6, channels=20, times=2, autocorrelations=True)
SOURCE = Source(offset(9, -7))
LAYOUT = scattered(3, 200)
ELEMENTS = np.random.default_rng(2).uniform(-3, 3, (5, 3)) * [1, 1, 0.1]
WAVES = "element_pattern_spherical_wave"
UNSCALED = dict(type="aperture_array", station="station", normalise_at_centre=False)


def through_beams(fringekit, beam, jones_of, sources=(SOURCE,), precision="double", **changes):
    """The samples of an unpolarised source, and what `jones_of(path, column)` makes of those without a beam."""
    fringekit.configure(sources, LAYOUT, observation=BAND)
    plain = rays.matrices(fringekit)
    fringekit.configure(sources, LAYOUT, observation=BAND, beam=beam, **changes)
    got = rays.matrices(fringekit, precision=precision)
    first, second = (jones_of(fringekit.folder / "vis.ms", f"ANTENNA{k}") for k in (1, 2))
    return got, rays.sandwich(first, plain, second)


def array_phasors(path, column, target):
    """(row, channel, element)."""
    away = rays.local_directions(path, SOURCE.position, column) - target
    return np.exp(2j * np.pi * (away @ ELEMENTS.T)[:, None] * rays.frequencies(path)[:, None] / 299792458)


def write_station(fringekit):
    (fringekit.folder / "station").mkdir()
    np.savetxt(fringekit.folder / "station/layout.txt", ELEMENTS)


def write_waves(folder, name, degree, seed):
    """Returns the coefficients as (kind, degree - 1, degree + order)."""
    parts = np.random.default_rng(seed).normal(size=(2, 2, degree, 2 * degree + 1))
    parts *= np.arange(2 * degree + 1) < 2 * np.arange(1, degree + 1)[:, None] + 1
    for kind, of_kind in zip(["te", "tm"], parts, strict=True):
        for part, values in zip(["re", "im"], of_kind, strict=True):
            np.savetxt(folder / f"{WAVES}_{name.format(f'{kind}_{part}')}.txt", values)
    return parts[:, 0] + 1j * parts[:, 1]


def far_field(coefficients, theta, phi):
    """(direction, component), from SciPy's spherical harmonics."""
    field = np.zeros((len(theta), 2), complex)
    for degree, (te, tm) in enumerate(coefficients.swapaxes(0, 1), 1):
        orders = np.arange(-degree, degree + 1)
        value, gradient = sph_harm_y(degree, np.abs(orders), theta[:, None], 0, diff_n=1)
        factor = np.exp(1j * orders * phi[:, None]) / np.sqrt(degree * (degree + 1))
        slope, twist = factor * gradient[..., 0], factor * 1j * orders * value / np.sin(theta[:, None])
        te, tm = te[: len(orders)], tm[: len(orders)]
        field += np.column_stack([slope @ tm - twist @ te, twist @ tm + slope @ te])
    return field


@pytest.mark.parametrize("precision", ["single", "double"])
def test_each_element_may_have_waves_of_its_own_up_to_a_high_degree(fringekit, precision):
    write_station(fringekit)
    folder = fringekit.folder / "station"
    types, angles_deg = [0, 1, 1, 0, 1], np.array([0, 10, 10, 35, -20])
    np.savetxt(folder / "element_types.txt", types, "%d")
    np.savetxt(folder / "feed_angle.txt", angles_deg)
    waves = {
        (feed, kind, mhz): write_waves(folder, f"{feed}_{{}}_{kind}_{mhz}", [45, 4][kind], [kind, mhz, ord(feed)])
        for feed in "xy"
        for kind in (0, 1)
        for mhz in (140, 155)
    }

    def jones_of(path, column):
        east, north, up = rays.local_directions(path, SOURCE.position, column).T
        phasors = array_phasors(path, column, rays.local_directions(path, CENTRE, column))
        jones = 0
        for k, (kind, angle) in enumerate(zip(types, np.radians(angles_deg), strict=True)):
            low, high = (
                np.stack(
                    [
                        far_field(waves[feed, kind, mhz], np.arccos(up), np.arctan2(north, east) - angle)
                        for feed in "xy"
                    ],
                    1,
                )
                for mhz in (140, 155)
            )
            is_low = (rays.frequencies(path) < 147.5e6)[:, None, None]
            jones += phasors[..., k, None, None] * np.where(is_low, low[:, None], high[:, None])
        return jones

    got, expected = through_beams(
        fringekit, UNSCALED, jones_of, precision=precision, telescope=dict(shared_horizon=False)
    )
    # Each station's own axes of theta and phi are turned a little against the others', which this leaves out.
    autos = np.equal(*(sets.column(fringekit.folder / "vis.ms", f"ANTENNA{k}") for k in (1, 2)))
    assert rays.worst(got[autos], expected[autos]) < 1e-5
    assert rays.worst(got, expected) < 1e-3


def test_a_normalised_element_has_unit_power_at_the_zenith(fringekit):
    (fringekit.folder / "station").mkdir()
    (fringekit.folder / "station/layout.txt").write_text("0 0\n")
    write_waves(fringekit.folder / "station", "{}_0_150", 5, 1)
    fringekit.configure(
        [SOURCE],
        LAYOUT - LAYOUT[0],
        observation=BAND | dict(mode="drift"),
        beam=UNSCALED | dict(normalise_element=True),
    )
    fringekit.run("beam", "run.toml", "--output", "beam.fits", "--size", 3)
    assert fits.getdata(fringekit.folder / "beam.fits").squeeze()[..., 1, 1].ravel()[0] == pytest.approx(1, abs=1e-5)


def test_a_pointing_file_steers_stations_under_the_standard_conventions(fringekit):
    write_station(fringekit)
    elsewhere = offset(5, -4)
    rows = f"* AZEL 170 72\n1 RADEC {elsewhere.ra.deg} {elsewhere.dec.deg}\n"
    (fringekit.folder / "pointing.txt").write_text(rows)

    def jones_of(path, column):
        azimuth, elevation = np.radians([170, 72])
        fixed = np.cos(elevation) * np.array([np.sin(azimuth), np.cos(azimuth), np.tan(elevation)])
        tracks = sets.column(path, column)[:, None] == 1
        target = np.where(tracks, rays.local_directions(path, elsewhere, column), fixed)
        return array_phasors(path, column, target).sum(-1)[..., None, None] * np.eye(2)

    beam = UNSCALED | dict(element="isotropic")
    got, expected = through_beams(fringekit, beam, jones_of, telescope=dict(pointing_file="pointing.txt"))
    assert rays.worst(np.trace(got, 0, 2, 3), np.trace(expected, 0, 2, 3)) < 1e-5


@pytest.mark.parametrize("precision", ["single", "double"])
def test_the_mwas_tile_is_hyperbeams(fringekit, precision):
    delays = [3, 5, 7, 9, 2, 4, 6, 8, 1, 3, 32, 7, 0, 2, 4, 6]
    dead = [([], []), ([2], [2]), ([0, 13], [7])]
    beam = dict(type="mwa_tile", delays=delays)
    for k in (1, 2):
        keys = dict(type="mwa_tile", antennas=f"ant00{k}", dead_dipoles_x=dead[k][0], dead_dipoles_y=dead[k][1])
        beam |= {f"tile{k}.{key}": value for key, value in keys.items()}
    peer = pytest.importorskip("mwa_hyperbeam").AnalyticBeam()

    def feed_row(east, north, up, hz, antenna, feed):
        gains = [float(k not in dead[antenna][feed] and delays[k] != 32) for k in range(16)]
        # hyperbeam's analytic beam counts the rows from the south, unlike the metafits files.
        flipped = [np.reshape(values, (4, 4))[::-1].ravel().tolist() for values in (delays, gains)]
        jones = peer.calc_jones(np.arctan2(east, north), np.arccos(up), hz, *flipped, np.radians(-31), True)
        # Its y dipole points north, and ours south.
        return np.reshape(jones, (2, 2))[feed] * (1, -1)[feed]

    def jones_of(path, column):
        rows = zip(rays.local_directions(path, SOURCE.position, column), sets.column(path, column), strict=True)
        return np.array(
            [
                [[feed_row(*seen, hz, antenna, feed) for feed in (0, 1)] for hz in rays.frequencies(path)]
                for seen, antenna in rows
            ]
        )

    got, expected = through_beams(fringekit, beam, jones_of, precision=precision)
    assert rays.worst(np.diagonal(got, 0, 2, 3), np.diagonal(expected, 0, 2, 3)) < 1e-5
    assert rays.worst(got, expected) < 1e-3


@pytest.mark.parametrize("name", ["pointing_file", "element_types", "spherical_wave"])
def test_blocks_change_no_bit_and_predict_gives_the_same(fringekit, name):
    shutil.copytree(OBSERVATIONS / name, fringekit.folder, dirs_exist_ok=True)
    command = ["simulate", "settings.ini", "--output", "vis.ms", "--overwrite", "--set", "observation/num_channels=19"]
    path = fringekit.folder / "vis.ms"
    fringekit.run(*command)
    whole = simulated.bits(path)
    fringekit.run(*command, "--max-memory", fringekit.least_memory(*command))
    assert simulated.bits(path) == whole
    fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "settings.ini")
    assert model_error(path) < 1e-5


def test_a_sky_that_is_drawn_through_spherical_waves_is_the_summed_one(fringekit):
    write_station(fringekit)
    for mhz in (140, 155):
        write_waves(fringekit.folder / "station", f"{{}}_0_{mhz}", 3, mhz)
    sources = [Source(offset(*place), (1, 0.2, 0, 0.1)) for place in np.random.default_rng(1).uniform(-9, 9, (30, 2))]
    fringekit.configure(sources, LAYOUT, observation=BAND, beam=UNSCALED, telescope=dict(shared_horizon=True))
    assert "30 drawn" in fringekit.run("simulate", "run.toml", "--dry-run", "--method", "drawn").stdout
    drawn = rays.matrices(fringekit, "--method", "drawn", precision="single")
    assert rays.worst(drawn, rays.matrices(fringekit, "--method", "direct")) < 1e-5


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            f"telescope/{WAVES}_x_te_re_0_125.txt",
            "1 2 3\n1 2 3 4\n",
            "line 2: has 4 values; expected the 5 of degree 2",
        ),
        (f"telescope/{WAVES}_x_te_re_0_125.txt", "1 2 3 4 5\n", "column 4 (coefficient): is not 0"),
        (f"telescope/{WAVES}_te_re_0_125.txt", "1 2 3\n", "expected files for x and y, or for both feeds together"),
        (f"telescope/{WAVES}_x_te_re_0_200.txt", "1 2 3\n", "only one feed at 200 MHz"),
        (f"telescope/{WAVES}_feko_x_te_re_0_125.txt", "1 2 3\n", "FEKO's or Galileo's convention"),
        (f"telescope/{WAVES}_x_te_re_0_125.txt", "1 2 3\n", "another number of degrees"),
        ("pointing.txt", "# station frame ra_rad dec_rad\n", "names other angles"),
        ("pointing.txt", "99 AZEL 0 90\n", "line 1, column 1 (station): is '99'"),
        ("pointing.txt", "0 AZEL 0 100\n", "expected degrees from -90 to 90"),
        ("pointing.txt", "0 HADEC 0 10\n", "RADEC or AZEL"),
        ("pointing.txt", "0 1 AZEL 0 90\n", "names a tile that antenna"),
    ],
)
def test_a_faulty_file_is_named(fringekit, name, text, message):
    shutil.copytree(OBSERVATIONS / "spherical_wave", fringekit.folder, dirs_exist_ok=True)
    (fringekit.folder / "pointing.txt").write_text("Pointings\r\n\r\n*; azel; 0; 90\r\n")
    command = ["simulate", "settings.ini", "--dry-run", "--set", "observation/pointing_file=pointing.txt"]
    assert "element patterns; a pointing file" in fringekit.run(*command).stdout
    (fringekit.folder / name).write_text(text)
    assert message in fringekit.run(*command, status=2).stderr


def test_a_pattern_that_lacks_one_of_its_files_is_refused(fringekit):
    write_station(fringekit)
    write_waves(fringekit.folder / "station", "{}_0_150", 2, 1)
    fringekit.configure([SOURCE], LAYOUT, observation=BAND, beam=UNSCALED)
    fringekit.run("simulate", "run.toml", "--dry-run")
    (fringekit.folder / f"station/{WAVES}_tm_im_0_150.txt").unlink()
    assert "has 3 of its 4 files" in fringekit.run("simulate", "run.toml", "--dry-run", status=2).stderr


def test_dead_dipoles_stay_with_their_feed_in_a_file_whose_x_is_east(fringekit):
    beam = dict(type="mwa_tile", delays=[0] * 16, dead_dipoles_x=list(range(8)))
    fringekit.configure([SOURCE], LAYOUT, observation=BAND, beam=beam)
    path = fringekit.simulate()
    with h5py.File(path, "r+") as file:
        file["Header/feed_angle"][...] = [np.pi / 2, 0]
        simulated_hands = file["Data/visdata"][..., file["Header/polarization_array"][()] >= -6]
    fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "run.toml", "--column", "DATA", "--overwrite")
    with h5py.File(path) as file:
        assert (
            rays.worst(file["Data/visdata"][..., file["Header/polarization_array"][()] >= -6], simulated_hands) < 1e-5
        )


def test_an_image_is_divided_by_a_beam_that_the_sky_moves_through(fringekit):
    (fringekit.folder / "station").mkdir()
    np.savetxt(fringekit.folder / "station/layout.txt", np.random.default_rng(1).uniform(-18, 18, (30, 2)))
    (fringekit.folder / "pointing.txt").write_text("* AZEL 163 75\n")
    band = BAND | dict(channels=1, times=20, integration_s=30.0, autocorrelations=False)
    fringekit.configure(
        [Source(CENTRE)],
        observation=band,
        beam=UNSCALED | dict(element="isotropic"),
        telescope=dict(pointing_file="pointing.txt"),
    )
    image = fringekit.image(
        fringekit.simulate(), "--beam", "run.toml", "--beam-cutoff", 1e-3, size=64, scale="30arcsec"
    )
    assert image.pixels[32, 32] == pytest.approx(1, abs=3e-3)


def test_a_station_that_points_below_its_horizon_is_flagged_and_one_that_cannot_be_normalised_is_refused(fringekit):
    shutil.copytree(OBSERVATIONS / "gaussian_beam", fringekit.folder, dirs_exist_ok=True)
    command = ["simulate", "settings.ini", "--output", "vis.ms", "--set", "observation/pointing_file=pointing.txt"]
    command += ["--set", "telescope/allow_station_beam_duplication=false"]
    (fringekit.folder / "pointing.txt").write_text("1 AZEL 0 3\n")
    assert "points so far from the phase centre" in fringekit.run(*command, status=2).stderr
    (fringekit.folder / "pointing.txt").write_text("1 AZEL 0 -3\n")
    assert "or the pointing is below the horizon" in fringekit.run(*command).stderr
    first, second, flags = (sets.column(fringekit.folder / "vis.ms", name) for name in ["ANTENNA1", "ANTENNA2", "FLAG"])
    assert np.array_equal(flags.all((1, 2)), (first == 1) | (second == 1))


@pytest.mark.parametrize("name", ["gaussian_beam", "element_types"])
def test_oskars_settings_give_its_data_again_in_a_file_with_its_feed_angles(fringekit, name):
    folder = OBSERVATIONS / name
    fringekit.run("simulate", folder / "settings.ini", "--output", "vis.ms")
    with table(str(fringekit.folder / "vis.ms/FEED"), readonly=False, ack=False) as feeds:
        feeds.putcol("RECEPTOR_ANGLE", np.tile([np.pi / 2, 0], (feeds.nrows(), 1)))
    fringekit.run("predict", "vis.ms", "--sky", folder / "sky.txt", "--beam", folder / "settings.ini")
    assert model_error(fringekit.folder / "vis.ms") < 1e-5
