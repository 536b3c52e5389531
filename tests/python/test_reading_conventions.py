"""Visibilities mean what the program that wrote them means by them. pyuvdata, astropy and casacore are the judges."""

import json
import tarfile
from pathlib import Path

import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy import constants
from astropy.coordinates import FK5, AltAz, SkyCoord
from astropy.io import fits
from astropy.time import Time
from casacore import measures, tables
from pyuvdata import UVData
from pyuvdata.telescopes import KNOWN_TELESCOPES

import sets
from program import CENTRE, Source, offset, scattered

pytestmark = pytest.mark.filterwarnings("ignore")

IQUV = (1, 0.3, 0.2, 0.1)
IMAGE = "--size", 32, "--scale", "10arcsec", "--output", "stokes.fits", "--overwrite"
FEED_ITEMS = "feed_array", "feed_angle", "Nfeeds"


def simulate(fringekit, name, position=CENTRE, observation=None, **tables):
    """A polarised source, in a file that does not show that fringekit wrote it."""
    observation = dict(times=3, channels=2) | (observation or {})
    fringekit.configure([Source(position, IQUV)], scattered(5, 1500), observation=observation, **tables)
    path = sets.simulate(fringekit, name=name)
    if path.suffix == ".uvh5":
        with h5py.File(path, "r+") as file:
            del file["Header/extra_keywords/polframe"]
            file["Data/visdata"].attrs.clear()
        return path
    with sets.table(path, writable=True) as main:
        for keyword in [name for name in main.keywordnames() if name.startswith("FRINGEKIT")]:
            main.removekeyword(keyword)
        for keyword in [name for name in main.colkeywordnames("DATA") if name.startswith("FRINGEKIT")]:
            main.removecolkeyword("DATA", keyword)
    return path


def change(path, samples=None, **header):
    """Passes a UVH5 file's samples through a function, and replaces items of its header. None removes one."""
    with h5py.File(path, "r+") as file:
        if samples:
            file["Data/visdata"][...] = samples(file["Data/visdata"][()])
        for name, value in header.items():
            file["Header"].pop(name, None)
            if value is not None:
                file["Header"][name] = np.bytes_(value) if isinstance(value, str) else value


def exchanged(samples):
    return samples[..., ::-1]


def stokes(fringekit, path, *flags):
    fringekit.run("image", path, *IMAGE, "--stokes", "IQUV", *flags)
    return pytest.approx(fits.getdata(fringekit.folder / "stokes.fits")[:, 0, 16, 16], abs=1e-3)


def samples_of(path, name):
    if path.suffix == ".ms":
        return sets.column(path, name)
    with h5py.File(path) as file:
        return file["Data"]["visdata" if name == "DATA" else name][()]


def model_error(fringekit, path, *flags):
    """Of a prediction of the sky against the stored DATA, as a share of the largest."""
    fringekit.run("predict", path, "--sky", "sky.txt", *flags)
    data = samples_of(path, "DATA")
    return np.abs(samples_of(path, "MODEL_DATA") - data).max() / np.abs(data).max()


def info(fringekit, path):
    return json.loads(fringekit.run("info", path, "--json").stdout)


@pytest.mark.parametrize("name", ["vis.ms", "vis.uvh5"])
def test_each_column_of_the_first_release_has_its_own_frame(fringekit, name):
    """DATA and TURNED were made with turning feeds, and MODEL_DATA without."""
    with tarfile.open(Path(__file__).parent / "data/frames-1/vis.tar.gz") as archive:
        archive.extractall(fringekit.folder, filter="data")
    for column in ["DATA", "MODEL_DATA", "TURNED"]:
        assert stokes(fringekit, name, "--column", column) == IQUV, column
    if name.endswith(".ms"):
        with sets.table(fringekit.folder / name, writable=True) as main:
            for copy, source in [("CORRECTED_DATA", "DATA"), ("OTHERS_MODEL", "MODEL_DATA")]:
                main.addcols(tables.makearrcoldesc(copy, 0j, shape=[1, 4], valuetype="complex"))
                main.putcol(copy, main.getcol(source))
        for column in ["CORRECTED_DATA", "OTHERS_MODEL"]:
            assert stokes(fringekit, name, "--column", column) == IQUV, column


def test_a_set_with_x_east_has_xx_as_i_plus_q_unless_it_is_on_the_feeds(fringekit):
    path = simulate(fringekit, "vis.ms")
    with sets.table(path / "FEED", writable=True) as feeds:
        feeds.putcol("RECEPTOR_ANGLE", np.tile([np.pi / 2, 0], (feeds.nrows(), 1)))
    assert stokes(fringekit, path) == IQUV
    assert model_error(fringekit, path) < 1e-5
    simulate(fringekit, "turned.ms", beam=dict(type="isotropic"))
    with sets.table(path, writable=True) as main:
        main.putcol("DATA", exchanged(sets.column(fringekit.folder / "turned.ms", "DATA")))
    assert stokes(fringekit, path, "--polarisation-frame", "feeds") == IQUV
    assert model_error(fringekit, path, "--beam", "run.toml") < 1e-4
    assert stokes(fringekit, path, "--column", "MODEL_DATA") == IQUV


def test_feeds_that_are_not_square_cannot_be_turned(fringekit):
    path = simulate(fringekit, "vis.uvh5", beam=dict(type="isotropic"))
    change(path, feed_angle=np.tile([0, 1.0], (5, 1)))
    assert "right angles" in fringekit.run("image", path, *IMAGE, "--polarisation-frame", "feeds", status=2).stderr
    assert "right angles" in fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "run.toml", status=2).stderr


@pytest.mark.parametrize("flip", [True, False])
@pytest.mark.parametrize("keyword", ["kept", "dropped"])
def test_pyuvdatas_sets_in_either_order_of_antennas(fringekit, flip, keyword):
    path = fringekit.folder / "vis.ms"
    UVData.from_file(simulate(fringekit, "vis.uvh5")).write_ms(str(path), flip_conj=flip)
    if keyword == "dropped":
        with sets.table(path, writable=True) as main:
            main.removekeyword("pyuvdata_flip_conj")
    assert stokes(fringekit, path) == IQUV
    assert model_error(fringekit, path) < 1e-5


@pytest.mark.parametrize("telescope", KNOWN_TELESCOPES)
def test_a_file_without_feeds_takes_those_of_pyuvdatas_telescope(fringekit, telescope):
    path = simulate(fringekit, "vis.uvh5")
    x_east = "feed_angle" in KNOWN_TELESCOPES[telescope]
    change(path, exchanged if x_east else None, telescope_name=telescope, **dict.fromkeys(FEED_ITEMS))
    assert stokes(fringekit, path) == IQUV


@pytest.mark.parametrize("told_by", ["angles", "keyword", "name"])
def test_x_is_east_in_pyuvdatas_sets(fringekit, told_by):
    source, path = simulate(fringekit, "vis.uvh5"), fringekit.folder / "vis.ms"
    change(source, exchanged, feed_angle=np.tile([np.pi / 2, 0], (5, 1)))
    data = UVData.from_file(source)
    if told_by != "angles":
        data.telescope.feed_array = data.telescope.feed_angle = data.telescope.Nfeeds = None
    data.telescope.name = "MWA" if told_by == "name" else "other"
    data.write_ms(str(path))
    if told_by == "keyword":
        with sets.table(path, writable=True) as main:
            main.putkeyword("pyuvdata_xorient", "east")
    assert stokes(fringekit, path) == IQUV
    assert model_error(fringekit, path) < 1e-5


def test_stokes_i_is_a_sum_where_the_history_or_the_flag_says_so(fringekit):
    path = simulate(fringekit, "vis.uvh5")
    assert "--pol-convention" in fringekit.run("image", path, *IMAGE, "--pol-convention", "sum", status=2).stderr
    change(path, lambda samples: samples / 2, pol_convention=None)
    assert stokes(fringekit, path, "--pol-convention", "sum") == IQUV
    assert model_error(fringekit, path, "--pol-convention", "SUM") < 1e-5
    change(path, history="Simulated with pyuvsim version: 1.4.2.")
    UVData.from_file(path).write_ms(str(path.with_suffix(".ms")))
    for each in [path, path.with_suffix(".ms")]:
        assert stokes(fringekit, each) == IQUV
        assert model_error(fringekit, each) < 1e-5


def test_temperatures_are_converted_and_uncalibrated_numbers_are_not_subtracted_from(fringekit):
    path = simulate(fringekit, "vis.uvh5")
    hz = UVData.from_file(path).freq_array * u.Hz
    kelvin_sr = (u.Jy * constants.c**2 / (2 * constants.k_B * hz**2)).to_value("K")
    change(path, lambda samples: samples * kelvin_sr[:, None], vis_units="K str")
    assert stokes(fringekit, path) == IQUV
    assert model_error(fringekit, path) < 1e-5
    change(path, vis_units="uncalib")
    subtract = "predict", path, "--sky", "sky.txt", "--column", "DATA", "--mode", "subtract"
    assert "--assume-jy" in fringekit.run(*subtract, status=2).stderr
    fringekit.run(*subtract, "--assume-jy")


def drift_scan(fringekit):
    """As pyuvdata writes one, without UT1 - UTC. A second's rotation turns its phases by 1 radian."""
    path = simulate(
        fringekit,
        "vis.uvh5",
        SkyCoord(121, -30, unit="deg"),
        dict(mode="drift", ra_deg=None, dec_deg=None, ut1_minus_utc_s=0.6, integration_s=451.0),
    )
    change(path, dut1=None)
    return path


def test_a_drift_scan_follows_its_sidereal_times(fringekit):
    path = drift_scan(fringekit)
    assert model_error(fringekit, path) < 1e-5
    assert model_error(fringekit, path, "--sidereal-time", "utc") > 0.1


@pytest.mark.parametrize("fault", ["absent", "zeros", "wrong"])
def test_sidereal_times_that_cannot_be_followed(fringekit, fault):
    path = drift_scan(fringekit)
    with h5py.File(path) as file:
        right = file["Header/lst_array"][()]
    change(path, dut1=0.6, lst_array={"absent": None, "zeros": 0 * right, "wrong": right + 0.01}[fault])
    flags = ("--sidereal-time", "utc") if fault == "wrong" else ()
    if flags:
        assert info(fringekit, path)["rows"] == 30
        assert "--sidereal-time" in fringekit.run("predict", path, "--sky", "sky.txt", status=2).stderr
    # The times step by 40 microseconds.
    assert model_error(fringekit, path, *flags) < 1e-4


def test_a_file_that_pyuvsim_wrote_is_known_by_its_history(fringekit, public_data):
    path = public_data / "vis/gleam_triangle_spectral_index.uvh5"
    summed, averaged = (fringekit.image(path, *flags, size=32).pixels for flags in [(), ("--pol-convention", "avg")])
    np.testing.assert_allclose(summed, 2 * averaged, rtol=1e-5)


@pytest.mark.parametrize(("frame", "epoch"), [("fk4", 1950), ("fk5", 1975), ("galactic", None)])
def test_a_uvh5_centre_in_another_frame(fringekit, frame, epoch):
    path = simulate(fringekit, "vis.uvh5", offset(0.05, 0.03))
    data = UVData.from_file(path)
    centre = CENTRE.transform_to(FK5(equinox="J1975") if frame == "fk5" else frame).spherical
    data.phase(lon=centre.lon.rad, lat=centre.lat.rad, epoch=epoch, phase_frame=frame, cat_name="other")
    data.write_uvh5(path, clobber=True)
    assert model_error(fringekit, path) < 0.005


@pytest.mark.parametrize("axes", ["B1950", "J2000"])
def test_a_set_with_a_b1950_centre(fringekit, axes):
    path = simulate(fringekit, "vis.ms", offset(0.5, 0.3))
    convert = measures.measures()

    def in_b1950(position):
        found = convert.measure(convert.direction("J2000", f"{position.ra.rad}rad", f"{position.dec.rad}rad"), "B1950")
        return SkyCoord(found["m0"]["value"], found["m1"]["value"], unit="rad")

    centre = in_b1950(CENTRE)
    with sets.table(path / "FIELD", writable=True) as fields:
        fields.putcell("PHASE_DIR", 0, np.array([[centre.ra.rad, centre.dec.rad]]))
        fields.putcolkeyword("PHASE_DIR", "MEASINFO", dict(type="direction", Ref="B1950"))
    if axes == "B1950":
        turn = np.exp(1j * centre.position_angle(in_b1950(offset(0, 0.001))).rad)
        with sets.table(path, writable=True) as main:
            uvw = main.getcol("UVW")
            turned = (uvw[:, 1] + 1j * uvw[:, 0]) * turn
            main.putcol("UVW", np.column_stack([turned.imag, turned.real, uvw[:, 2]]))
    assert model_error(fringekit, path) < 2e-3


def test_times_in_tai_frequencies_in_mhz_and_the_spectral_frame(fringekit):
    path = simulate(fringekit, "vis.ms", beam=dict(type="isotropic"))
    with sets.table(path, writable=True) as main:
        main.putcol("TIME", main.getcol("TIME") + 37)
        main.putcolkeyword("TIME", "MEASINFO", dict(type="epoch", Ref="TAI"))
    with sets.table(path / "SPECTRAL_WINDOW", writable=True) as windows:
        windows.putcol("CHAN_FREQ", windows.getcol("CHAN_FREQ") / 1e6)
        windows.putcolkeyword("CHAN_FREQ", "QuantumUnits", ["MHz"])
        windows.putcell("MEAS_FREQ_REF", 0, 3)
    assert model_error(fringekit, path, "--beam", "run.toml") < 1e-4
    facts = info(fringekit, path)
    assert (facts["spectral_frame"], facts["first_time_utc"]) == ("BARYCENT", "2019-03-01T20:05:00.000")


def point(path, directions):
    """Fills POINTING with one row for each antenna, which holds throughout."""
    with sets.table(path / "POINTING", writable=True) as pointings:
        pointings.removerows(range(pointings.nrows()))
    time = sets.column(path, "TIME").mean()
    for antenna, direction in enumerate(directions):
        row = np.array([[direction.ra.rad, direction.dec.rad]])
        sets.append(path / "POINTING", ANTENNA_ID=antenna, TIME=time, INTERVAL=1e4, DIRECTION=row)


@pytest.mark.parametrize("told_by", ["DELAY_DIR", "REFERENCE_DIR", "POINTING", "FEED1"])
def test_the_beam_points_where_the_file_says(fringekit, told_by):
    path = simulate(fringekit, "vis.ms", beam=dict(type="gaussian", fwhm_deg=1.0, reference_frequency_hz=1e9))
    aim = offset(0, 0.5)
    if told_by == "POINTING":
        point(path, [aim] * 5)
    elif told_by == "FEED1":
        with sets.table(path / "FEED", writable=True) as feeds:
            feeds.copyrows(feeds)
            feeds.putcol("FEED_ID", np.repeat([0, 1], 5))
            feeds.putcol("BEAM_OFFSET", np.tile(np.radians([0.3, 0.4]), (5, 2, 1)), 5, 5)
        with sets.table(path, writable=True) as main:
            for name in ["FEED1", "FEED2"]:
                main.putcol(name, np.ones(main.nrows(), np.int32))
    else:
        with sets.table(path / "FIELD", writable=True) as fields:
            fields.putcell(told_by, 0, np.array([[aim.ra.rad, aim.dec.rad]]))
    fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "run.toml")
    model = sets.column(path, "MODEL_DATA")[:, 0]
    np.testing.assert_allclose((model[:, 0] + model[:, 3]) / 2, 0.5, atol=1e-3)


def test_antennas_that_point_apart_refuse_only_a_beam(fringekit):
    path = simulate(fringekit, "vis.ms", beam=dict(type="gaussian", fwhm_deg=1.0, reference_frequency_hz=1e9))
    point(path, [CENTRE] * 4 + [offset(0.5, 0)])
    assert "POINTING" in fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "run.toml", status=2).stderr
    fringekit.run("predict", path, "--sky", "sky.txt")


def test_fixed_dishes_look_at_the_zenith_although_their_data_were_phased(fringekit):
    beam = dict(type="gaussian", fwhm_deg=40.0, reference_frequency_hz=1e9)
    path = simulate(fringekit, "vis.uvh5", beam=beam)
    change(path, mount_type=np.array([b"fixed"] * 5))
    data = UVData.from_file(path)
    seen = CENTRE.transform_to(AltAz(obstime=Time(data.time_array, format="jd"), location=data.telescope.location))
    fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "run.toml")
    model = samples_of(path, "MODEL_DATA")[:, 0]
    power = 0.5 ** ((seen.zen.deg / 20) ** 2)
    np.testing.assert_allclose((model[:, 0] + model[:, 3]).real / 2, power, rtol=1e-3)
