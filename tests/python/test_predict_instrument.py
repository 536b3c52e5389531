"""`predict --beam`: where the beams point, how the feeds turn, and the rest of a configuration."""

import re

import h5py
import numpy as np
import pytest
from astropy.coordinates import AltAz, EarthLocation, SkyCoord
from astropy.io import fits
from astropy.time import Time
from casacore import tables

import sets
from program import CENTRE, START, Source, offset, read_strictly, scattered
from test_predict import FIELD, SMEARED, error, samples, write_beams

GAUSSIAN = dict(type="gaussian", fwhm_deg=1.0, reference_frequency_hz=1e9)
ISOTROPIC = dict(type="isotropic")
CUBE = dict(type="cube", file="cube.h5")
STATION = dict(type="aperture_array", station="station")
DRIFT = dict(mode="drift", ra_deg=None, dec_deg=None)
OSKAR = dict(conventions="oskar", ut1_minus_utc_s=None, polar_x_arcsec=None, polar_y_arcsec=None)
RANDOM = dict(
    gains=dict(amplitude_rms=0.1, phase_rms_deg=20.0, interval_s=1000.0),
    pointing=dict(constant_rms_arcsec=200.0, jitter_rms_arcsec=100.0),
)
NO_SITE = dict(longitude_deg=None, latitude_deg=None, height_m=None)


def predict(fringekit, path, *flags, beam="run.toml", status=0):
    return fringekit.run("predict", path, "--sky", "sky.txt", *["--beam", beam] * bool(beam), *flags, status=status)


def model_error(path):
    return error(samples(path, "MODEL_DATA"), samples(path, "DATA"))


def put(path, **columns):
    with sets.table(path, writable=True) as table:
        for name, values in columns.items():
            table.putcol(name, values)


def write_beam(fringekit, keys):
    lines = [f"beam.{key} = {value!r}\n" for key, value in keys.items()]
    (fringekit.folder / "beam.toml").write_text("".join(lines))
    return "beam.toml"


CONFIGURATIONS = {
    "random errors": dict(beam=GAUSSIAN, **RANDOM),
    "random errors of a cube": dict(beam=CUBE, telescope=dict(feeds="circular"), **RANDOM),
    "a gain table": dict(gains=dict(file="gains.h5"), observation=dict(higher_antenna_first=True)),
    "smearing by default": dict(observation=SMEARED | dict(smearing=None)),
    "smearing widths": dict(beam=GAUSSIAN, observation=SMEARED | dict(smearing_width_hz=3e6, smearing_time_s=5.0)),
    "filters": dict(sky=dict(min_flux_jy=0.0, max_flux_jy=1.5), observation=dict(min_uv_wavelengths=4000.0)),
    "scalar": dict(beam=STATION, observation=dict(scalar=True), gains=dict(phase_rms_deg=20.0)),
    "a shared horizon": dict(beam=STATION, telescope=dict(shared_horizon=True)),
    "OSKAR's conventions": dict(beam=GAUSSIAN, observation=SMEARED | OSKAR),
    "OSKAR's drift": dict(beam=STATION, observation=DRIFT | OSKAR),
    "a field that sets": dict(observation=dict(integration_s=12000.0)),
    "position errors": dict(beam=GAUSSIAN, telescope=NO_SITE | dict(layout="array.tm")),
}


@pytest.mark.parametrize("case", CONFIGURATIONS)
def test_the_configuration_that_made_the_data_gives_them_again(fringekit, case):
    folder, random = fringekit.folder, np.random.default_rng(3)
    write_beams(folder)
    with h5py.File(folder / "gains.h5", "w") as file:
        for name in ["gain_xpol", "gain_ypol"]:
            file[name] = np.exp(1j * random.normal(size=(5, 3, 12)))
        file["freq (Hz)"] = [1e9, 1.02e9, 1.04e9]
    (folder / "array.tm").mkdir()
    (folder / "array.tm/position.txt").write_text("21 -31\n")
    np.savetxt(folder / "array.tm/layout.txt", np.hstack([scattered(12, 1500), random.normal(size=(12, 3))]))
    fringekit.configure(FIELD, **CONFIGURATIONS[case])
    path = sets.simulate(fringekit, "--precision", "double", name="vis.uvh5" if "drift" in case else "vis.ms")
    predict(fringekit, path)
    assert model_error(path) < 1e-5


def test_oskars_settings_give_oskars_data_again(fringekit, pytestconfig):
    folder = pytestconfig.rootpath / "tests/reference/data/observations/aperture_dipoles"
    fringekit.run("simulate", folder / "settings.ini", "--output", "vis.ms")
    fringekit.run("predict", "vis.ms", "--sky", folder / "sky.txt", "--beam", folder / "settings.ini")
    assert model_error(fringekit.folder / "vis.ms") < 1e-5


@pytest.mark.filterwarnings("ignore")
def test_a_part_of_the_array_and_of_the_times_keeps_its_errors(fringekit):
    fringekit.configure(FIELD, beam=GAUSSIAN, **RANDOM)
    data = read_strictly(fringekit.simulate("--precision", "double"))
    data.select(antenna_nums=[2, 5, 7, 11], times=np.unique(data.time_array)[2:], keep_all_metadata=False)
    data.write_uvh5(path := fringekit.folder / "part.uvh5")
    predict(fringekit, path)
    assert model_error(path) < 1e-5


def test_what_cannot_apply_to_the_rows_is_refused_by_its_key(fringekit):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit)
    for changes, key in [
        (dict(observation=dict(integration_s=300.0), gains=RANDOM["gains"]), "gains.interval_s"),
        (dict(observation=dict(times=4), beam=GAUSSIAN, pointing=RANDOM["pointing"]), "pointing.jitter_rms_arcsec"),
        (dict(pointing=dict(constant_rms_arcsec=1.0)), "[pointing]"),
        (dict(telescope=dict(feeds="circular")), "telescope.feeds"),
    ]:
        fringekit.configure(FIELD, **changes)
        assert key in predict(fringekit, path, status=2).stderr
    with sets.table(path) as main:
        assert "MODEL_DATA" not in main.colnames()


def test_the_smearing_option_replaces_the_configurations_widths(fringekit):
    fringekit.configure(FIELD, observation=SMEARED)
    path = sets.simulate(fringekit, "--precision", "double")
    widths = "--set", "observation.smearing_width_hz=0", "--set", "observation.smearing_time_s=0"
    predict(fringekit, path, *widths)
    assert model_error(path) > 1e-3
    predict(fringekit, path, *widths, "--smearing")
    assert model_error(path) < 1e-5


def test_set_overrides_the_configuration_as_it_does_for_simulate(fringekit):
    fringekit.configure(FIELD, beam=GAUSSIAN, **RANDOM)
    changes = "--set", "gains.seed=4", "--set", "beam.fwhm_deg=0.5"
    path = sets.simulate(fringekit, *changes)
    predict(fringekit, path)
    assert model_error(path) > 0.1
    predict(fringekit, path, *changes, "--resume")
    assert model_error(path) < 1e-5
    assert "--set needs --beam" in predict(fringekit, path, *changes, beam=None, status=2).stderr
    assert "gains.sed" in predict(fringekit, path, "--set", "gains.sed=4", status=2).stderr

    with_set = fringekit.image(path, "--beam", "run.toml", *changes, size=64, scale="20arcsec").pixels
    narrow = write_beam(fringekit, GAUSSIAN | dict(fwhm_deg=0.5))
    np.testing.assert_allclose(
        with_set, fringekit.image(path, "--beam", narrow, size=64, scale="20arcsec").pixels, atol=1e-5
    )


def test_a_beam_offset_runs_west_and_north_as_in_casa(fringekit):
    fringekit.configure([Source(offset(-0.4, 0.3))], telescope=dict(mount="equatorial"))
    path = sets.simulate(fringekit)
    put(path / "FEED", BEAM_OFFSET=np.tile(np.radians([0.4, 0.3]), (12, 2, 1)))
    predict(fringekit, path, beam=write_beam(fringekit, GAUSSIAN))
    assert model_error(path) < 1e-4


def seen_from(position_m, time_s, source):
    """Its parallactic angle, elevation, azimuth and X-Y angle, from astropy's horizon."""
    place = EarthLocation.from_geocentric(*position_m, unit="m")
    horizon = AltAz(obstime=Time(time_s / 86400, format="mjd"), location=place)
    here, north = (each.transform_to(horizon) for each in [source, offset(0, 0.01, source)])
    zenith, west = (SkyCoord(az=az, alt=alt, unit="deg", frame=horizon) for az, alt in [(0, 90), (270, 0)])
    # Azimuth runs the other way round from right ascension.
    to_zenith, to_west = (here.position_angle(north).rad - here.position_angle(each).rad for each in [zenith, west])
    return to_zenith, here.alt.rad, here.az.rad, to_west


def test_each_mount_turns_its_feeds_as_casacore_defines(fringekit):
    mounts = {
        "ALT-AZ": (1, 0, 0, 0),
        "ALT-AZ+NASMYTH-R": (1, 1, 0, 0),
        "ALT-AZ+NASMYTH-L": (1, -1, 0, 0),
        "ALT-AZ+BWG-R": (1, 1, -1, 0),
        "ALT-AZ+BWG-L": (1, -1, 1, 0),
        "X-Y": (0, 0, 0, 1),
    }
    fringekit.configure([Source(CENTRE)], scattered(6, 10), telescope=dict(feeds="circular"), observation=dict(times=1))
    path = sets.simulate(fringekit)
    put(path / "ANTENNA", MOUNT=list(mounts))
    predict(fringekit, path, beam=write_beam(fringekit, ISOTROPIC))
    terms = seen_from(sets.column(path / "ANTENNA", "POSITION")[0], sets.column(path, "TIME")[0], CENTRE)
    angles = np.array(list(mounts.values())) @ terms
    expected = np.exp(-1j * (angles[sets.column(path, "ANTENNA1")] - angles[sets.column(path, "ANTENNA2")]))
    assert error(samples(path, "MODEL_DATA")[:, 0, 0], expected) < 1e-4


def test_an_unknown_mount_is_refused_only_where_it_matters(fringekit):
    fringekit.configure([Source(offset(0.2, 0.1))], beam=GAUSSIAN)
    path = sets.simulate(fringekit)
    put(path / "ANTENNA", MOUNT=["BIZARRE"] * 12)
    predict(fringekit, path)
    assert model_error(path) < 1e-5
    fringekit.configure(FIELD, beam=GAUSSIAN)
    assert "telescope.mount" in predict(fringekit, path, status=2).stderr
    predict(fringekit, path, beam=None)
    fringekit.configure(FIELD, beam=GAUSSIAN, telescope=dict(mount="alt_azimuth"))
    predict(fringekit, path)


def write_layout(fringekit, mounts, prefix="dish"):
    """Mounts of None leave the column out."""
    rows = [f"{prefix}{k} {east} {north} {up}" for k, (east, north, up) in enumerate(scattered(12, 1500))]
    lines = ["name east north up", *rows]
    if mounts:
        lines = [f"{line} {mount}" for line, mount in zip(lines, ["mount", *mounts], strict=True)]
    (fringekit.folder / "array.txt").write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("scalar", [False, True])
def test_the_layout_names_the_mounts_that_uvh5_cannot(fringekit, scalar):
    mounts = ["ALT-AZ", "ALT-AZ+BWG-R", "EQUATORIAL", "ALT-AZ+BWG-L"] * 3
    fringekit.configure(FIELD, beam=GAUSSIAN, observation=dict(scalar=scalar), pointing=RANDOM["pointing"])
    write_layout(fringekit, mounts)
    path = fringekit.simulate("--precision", "double")
    assert list(read_strictly(path).telescope.mount_type) == ["alt-az", "other", "equatorial", "other"] * 3
    # The antennas are matched by name and then by order, and the mounts that the file knows stay.
    for prefix in ["dish", "renamed"]:
        write_layout(fringekit, [mount.replace("EQUATORIAL", "FIXED") for mount in mounts], prefix)
        predict(fringekit, path)
        assert model_error(path) < 1e-5
    write_layout(fringekit, None)
    assert "'dish11' has a mount that is not known" in predict(fringekit, path, status=2).stderr


@pytest.mark.parametrize("sources", [3, 3000])
def test_the_least_memory_that_is_named_is_accepted_and_changes_no_bit(fringekit, sources):
    places = np.random.default_rng(2).uniform(-1, 1, (sources, 2))
    observation = dict(times=2, channels=1000 if sources == 3 else 3, channel_width_hz=1e5)
    fringekit.configure([], beam=GAUSSIAN, observation=observation, pointing=RANDOM["pointing"])
    rows = [f"{CENTRE.ra.deg + east} {CENTRE.dec.deg + north} 1 0.2 0.1 0" for east, north in places]
    (fringekit.folder / "sky.txt").write_text("\n".join(rows) + "\n")
    path = sets.simulate(fringekit)
    predict(fringekit, path, "--column", "UNLIMITED")
    least = int(re.search(r"needs (\d+) MiB", predict(fringekit, path, "--max-memory", "1KiB", status=2).stderr)[1])
    if sources == 3:
        assert least == 1
    else:
        assert f"needs {least} MiB" in predict(fringekit, path, "--max-memory", f"{least - 1}MiB", status=2).stderr
    predict(fringekit, path, "--max-memory", f"{least}MiB")
    assert model_error(path) < 1e-5
    np.testing.assert_array_equal(samples(path, "MODEL_DATA"), samples(path, "UNLIMITED"))


def test_the_least_memory_counts_the_tables_that_grow_with_the_limit(fringekit):
    observation = dict(times=1, channels=2000, channel_width_hz=1e4)
    fringekit.configure(FIELD, scattered(6, 1500), observation=observation)
    rows = [f"{CENTRE.ra.deg} {CENTRE.dec.deg + k / 1000} 1 0.3 0.2 0.1 1e9 -0.7 1" for k in range(300)]
    (fringekit.folder / "sky.txt").write_text("\n".join(rows) + "\n")
    path = sets.simulate(fringekit)
    refusal = predict(fringekit, path, "--max-memory", "1KiB", beam=None, status=2).stderr
    least = int(re.search(r"needs (\d+) MiB", refusal)[1])
    predict(fringekit, path, "--max-memory", f"{least - 1}MiB", beam=None, status=2)
    predict(fringekit, path, "--max-memory", f"{least}MiB", beam=None)
    assert model_error(path) < 1e-5


@pytest.mark.parametrize("beam", [None, ISOTROPIC], ids=["no beam", "beam"])
def test_antennas_on_several_continents_have_their_own_horizons(fringekit, beam):
    places = EarthLocation.from_geodetic([21, 27, -20, 60], [-31, -26, -10, -20])
    low = SkyCoord(215, -30, unit="deg")
    fringekit.configure([Source(low)], np.array([axis.value for axis in places.geocentric]).T, telescope=NO_SITE)
    path = sets.simulate(fringekit)
    predict(fringekit, path, beam=beam and write_beam(fringekit, beam))
    times = Time(sets.column(path, "TIME") / 86400, format="mjd")
    up = [
        low.transform_to(AltAz(obstime=times, location=places[sets.column(path, name)])).alt.deg > 0
        for name in ["ANTENNA1", "ANTENNA2"]
    ]
    assert 0 < np.mean(up[0] & up[1]) < 1
    power = np.linalg.norm(samples(path, "MODEL_DATA")[:, 0], axis=-1) / np.sqrt(2)
    np.testing.assert_allclose(power, up[0] & up[1], atol=1e-5)


def test_a_simulated_field_that_sets_keeps_its_horizon(fringekit):
    fringekit.configure([*FIELD, Source(SkyCoord(63, -5, unit="deg"))], observation=dict(integration_s=12000.0))
    path = sets.simulate(fringekit, "--precision", "double")
    predict(fringekit, path, beam=None)
    assert not samples(path, "DATA")[:, 0, 0].all()
    assert model_error(path) < 1e-5


def test_a_horizon_that_cannot_be_trusted_is_not_guessed_at(fringekit):
    fringekit.configure([Source(CENTRE)], observation=dict(integration_s=12000.0), sky=dict(horizon_clip=False))
    path = sets.simulate(fringekit)
    others = ["another program"] * len(sets.column(path / "HISTORY", "MESSAGE"))
    put(path / "HISTORY", MESSAGE=others, APPLICATION=others)
    predict(fringekit, path, beam=None)
    np.testing.assert_allclose(samples(path, "MODEL_DATA")[..., 0], 1, atol=1e-5)
    fringekit.configure([Source(CENTRE), Source(SkyCoord(63, -5, unit="deg"))])
    assert "--ignore-horizon" in predict(fringekit, path, beam=None, status=2).stderr


@pytest.mark.filterwarnings("ignore")
def test_dishes_that_cannot_move_stay_at_the_zenith_when_their_data_are_phased(fringekit):
    site = EarthLocation.from_geodetic(21, -31, 1000)
    zenith = SkyCoord(az=0, alt=90, unit="deg", frame=AltAz(obstime=START, location=site)).icrs
    observation = DRIFT | dict(integration_s=60.0)
    fringekit.configure([Source(offset(0.5, 0.2, zenith))], scattered(5, 20), beam=GAUSSIAN, observation=observation)
    data = read_strictly(fringekit.simulate("--precision", "double"))
    data.phase(ra=zenith.ra.rad, dec=zenith.dec.rad, cat_name="field")
    data.telescope.mount_type, data.history = ["fixed"] * 5, "Written by a correlator."
    data.extra_keywords = {}
    data.write_uvh5(path := fringekit.folder / "phased.uvh5")
    predict(fringekit, path, beam=write_beam(fringekit, GAUSSIAN))
    assert model_error(path) < 5e-3


@pytest.mark.parametrize("feeds", ["linear", "circular"])
def test_a_model_is_turned_to_the_frame_of_the_values_that_it_is_subtracted_from(fringekit, feeds):
    beam = write_beam(fringekit, ISOTROPIC)
    for made_with, predicted_with in [(dict(beam=ISOTROPIC | dict(feed_angle_deg=30.0)), None), ({}, beam)]:
        fringekit.configure(FIELD, telescope=dict(feeds=feeds), **made_with)
        path = sets.simulate(fringekit, "--precision", "double")
        flags = ["--mode", "subtract", "--from", "DATA", "--column", "CORRECTED_DATA"]
        assert "warning" not in predict(fringekit, path, *flags, beam=predicted_with).stderr
        assert np.abs(samples(path, "CORRECTED_DATA")).max() < 3e-5


def test_a_model_in_the_feeds_of_dipoles_is_not_subtracted_from_values_on_the_skys_axes(fringekit):
    write_beams(fringekit.folder)
    fringekit.configure(FIELD)
    flags = ["--mode", "subtract", "--from", "DATA", "--column", "CORRECTED_DATA"]
    said = predict(fringekit, sets.simulate(fringekit), *flags, beam=write_beam(fringekit, STATION), status=2).stderr
    assert "--polarisation-frame" in said


SUBTRACT = ["--mode", "subtract", "--from", "DATA", "--column", "LEFT"]
POLARISED = [Source(CENTRE, (1, 0.3, -0.2, 0.1))]


def stokes_at_centre(fringekit, path, *flags):
    fringekit.image(path, "--stokes", "IQUV", *flags, size=32)
    return fits.getdata(fringekit.folder / "sky.fits")[..., 16, 16].ravel()


@pytest.mark.parametrize("name", ["vis.ms", "vis.uvh5"])
def test_a_model_through_dipoles_gives_the_image_of_the_data(fringekit, name):
    write_beams(fringekit.folder)
    fringekit.configure(POLARISED, scattered(4, 500), beam=STATION)
    path = sets.simulate(fringekit, name=name)
    predict(fringekit, path)
    data, model = (stokes_at_centre(fringekit, path, "--column", column) for column in ["DATA", "MODEL_DATA"])
    assert error(model, data) < 1e-4


def test_the_dipole_that_points_east_stays_x_in_another_programs_set(fringekit):
    write_beams(fringekit.folder)
    fringekit.configure(POLARISED, scattered(4, 500), beam=STATION)
    path = sets.simulate(fringekit)
    # With y north in place of south, the cross hands change sign.
    put(path, DATA=sets.column(path, "DATA") * [1, -1, -1, 1])
    put(path / "FEED", RECEPTOR_ANGLE=np.tile([np.pi / 2, 0], (4, 1)))
    with sets.table(path, writable=True) as main:
        main.removekeyword("FRINGEKIT_POLARISATION_FRAME")
        main.removecolkeyword("DATA", "FRINGEKIT_POLARISATION_FRAME")
    predict(fringekit, path)
    assert model_error(path) < 1e-5
    predict(fringekit, path, *SUBTRACT)
    assert np.abs(samples(path, "LEFT")).max() < 1e-5 * np.abs(samples(path, "DATA")).max()


def test_a_scalar_simulation_is_not_turned_by_its_mounts(fringekit):
    places = EarthLocation.from_geodetic([21, 27, 40], [-31, -26, -10])
    layout = np.array([axis.value for axis in places.geocentric]).T
    fringekit.configure([Source(CENTRE)], layout, telescope=NO_SITE, beam=GAUSSIAN, observation=dict(scalar=True))
    path = sets.simulate(fringekit)
    assert fringekit.image(path, size=32, scale="0.001arcsec").pixels.max() == pytest.approx(1, abs=1e-4)
    with sets.table(path, writable=True) as main:
        # As the first release labelled it.
        main.putcolkeyword("DATA", "FRINGEKIT_POLARISATION_FRAME", "feeds")
    predict(fringekit, path, *SUBTRACT)
    assert np.abs(samples(path, "LEFT")).max() < 1e-5


def test_stokes_parameters_through_a_beam_are_on_the_skys_axes(fringekit):
    fringekit.configure(POLARISED, scattered(4, 500))
    path = sets.simulate(fringekit)
    put(path / "POLARIZATION", CORR_TYPE=np.array([[1, 2, 3, 4]]))
    predict(fringekit, path, beam=write_beam(fringekit, GAUSSIAN))
    assert np.abs(samples(path, "MODEL_DATA") - POLARISED[0].stokes).max() < 1e-5


def test_a_gain_table_must_cover_a_lone_channel(fringekit):
    fringekit.configure(POLARISED, scattered(4, 500), observation=dict(channels=1))
    path = sets.simulate(fringekit)
    fringekit.configure(POLARISED, scattered(4, 500), gains=dict(file="gains.h5"))
    for hz, status in [([1.4e9, 1.41e9], 2), ([0.99e9, 1.01e9], 0)]:
        with h5py.File(fringekit.folder / "gains.h5", "w") as file:
            file["gain_xpol"], file["freq (Hz)"] = np.ones((1, 2, 4), complex), hz
        assert ("gains.file" in predict(fringekit, path, status=status).stderr) == (status == 2)


def test_windows_whose_feeds_differ_are_not_given_one_instrument(fringekit):
    fringekit.configure(POLARISED)
    path = sets.mixed_set(sets.simulate(fringekit))
    with sets.table(path / "FEED", writable=True) as feeds:
        feeds.copyrows(feeds, nrow=1)
        feeds.putcell("SPECTRAL_WINDOW_ID", 12, 1)
        feeds.putcell("RECEPTOR_ANGLE", 12, np.array([0.5, 0.5]))
    beam = write_beam(fringekit, GAUSSIAN)
    assert "--window" in predict(fringekit, path, "--field", "all", beam=beam, status=2).stderr
    predict(fringekit, path, "--field", "all", "--window", 1, beam=beam)


def test_a_copy_of_data_whose_ends_are_zero_keeps_its_frame(fringekit):
    fringekit.configure(POLARISED, scattered(4, 500), beam=ISOTROPIC)
    path = sets.simulate(fringekit)
    data = sets.column(path, "DATA")
    data[[0, -1]] = 0
    with sets.table(path, writable=True) as main:
        main.addcols(tables.makearrcoldesc("CORRECTED_DATA", 0j, shape=data.shape[1:], valuetype="complex"))
    put(path, DATA=data, CORRECTED_DATA=data)
    stokes = stokes_at_centre(fringekit, path)
    assert stokes / stokes[0] == pytest.approx(POLARISED[0].stokes, abs=1e-4)
