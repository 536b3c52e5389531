"""Conversions to and from pyuvdata and astropy, against what those make of the program's files."""

import dataclasses

import numpy as np
import pytest

import fringekit as fk
from observations import CENTRE_DEG, GRID, GRID_FLAGS, SOURCES, assert_close, configuration, write_configuration

pytest.importorskip("pyuvdata")

import astropy.units as u  # noqa: E402
from astropy.coordinates import SkyCoord  # noqa: E402
from astropy.io import fits  # noqa: E402
from astropy.time import Time  # noqa: E402
from astropy.wcs import WCS  # noqa: E402

from program import read_strictly  # noqa: E402

# Those of the tests' date, with which pyuvdata checks the baselines.
EARTH = dict(ut1_minus_utc_s=-0.0872, polar_x_arcsec=0.0326, polar_y_arcsec=0.3437)
DRIFT = dict(mode="drift", ra_deg=None, dec_deg=None)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "changes",
    [
        dict(observation=EARTH),
        dict(observation=EARTH | DRIFT),
        dict(observation=EARTH, telescope=dict(feeds="circular"), noise=dict(sefd_jy=400.0, seed=1)),
    ],
)
def test_uvdata_is_what_pyuvdata_reads_from_the_programs_file(fringekit, changes):
    data = fk.simulate(write_configuration(**changes))
    expected, uvdata = read_strictly(fringekit.simulate()), data.to_uvdata()
    np.testing.assert_array_equal(uvdata.uvw_array, -data.uvw_m)
    np.testing.assert_array_equal(uvdata.data_array[..., 0], data.vis[..., 0].conj())
    assert uvdata == expected

    back = fk.Visibilities.from_uvdata(expected)
    assert back.correlations == data.correlations
    np.testing.assert_array_equal(back.vis, data.vis)
    np.testing.assert_allclose(back.uvw_m, data.uvw_m, rtol=0, atol=1e-9)
    again = back.to_uvdata()
    for name in ("lst_array", "phase_center_app_ra", "phase_center_app_dec", "phase_center_frame_pa"):
        np.testing.assert_allclose(getattr(again, name), getattr(expected, name), rtol=0, atol=1e-8)


def test_antennas_in_the_other_order_leave_the_samples_as_they_are():
    data = fk.simulate(configuration(observation=EARTH))
    uvdata = dataclasses.replace(data, antenna1=data.antenna2, antenna2=data.antenna1).to_uvdata()
    np.testing.assert_array_equal(fk.Visibilities.from_uvdata(uvdata).vis, data.vis)


def test_data_that_pyuvdata_has_rephased_show_the_source_at_the_centre():
    uvdata = fk.simulate(configuration(observation=EARTH)).to_uvdata()
    uvdata.phase(ra=np.radians(SOURCES[0][0]), dec=np.radians(SOURCES[0][1]), cat_name="source")
    result = fk.image(fk.Visibilities.from_uvdata(uvdata), **GRID)
    assert np.unravel_index(result.image.argmax(), result.image.shape) == (64, 64)
    assert result.image.max() == pytest.approx(SOURCES[0][2], rel=0.05)


@pytest.mark.parametrize("flags", [[], ["--cube"]])
def test_an_hdu_is_the_programs(fringekit, flags):
    write_configuration()
    fringekit.run("image", fringekit.simulate(), *GRID_FLAGS, *flags, "--output=image.fits", "--psf=psf.fits")
    result = fk.image("vis.uvh5", **GRID, cube=bool(flags), psf=True)
    for name in ("image", "psf"):
        hdu, (pixels, header) = result.to_hdu(name), fits.getdata(f"{name}.fits", header=True, memmap=False)
        hdu.verify("exception")
        assert_close(hdu.data, pixels, 1e-5)
        for key in set(header) - {"", "COMMENT", "HISTORY", "CASAMBM", "EXTEND"}:
            is_fitted = key in ("BMAJ", "BMIN", "BPA")
            assert hdu.header[key] == (pytest.approx(header[key], rel=1e-3) if is_fitted else header[key]), key
    with pytest.raises(ValueError, match="name is 'model'"):
        result.to_hdu("model")


def test_an_hdus_coordinates_find_the_source():
    hdu = fk.image(fk.simulate(configuration()), size=256, scale="3arcsec").to_hdu()
    *_, y, x = np.unravel_index(hdu.data.argmax(), hdu.data.shape)
    assert (
        WCS(hdu.header).celestial.pixel_to_world(x, y).separation(SkyCoord(*SOURCES[0][:2], unit="deg")) < 3 * u.arcsec
    )


def test_quantities_mean_what_numbers_and_text_do():
    data = fk.simulate(configuration())
    keys = dict(ra_deg=10 * u.hourangle, integration_s=10 * u.min, first_frequency_hz=1 * u.GHz)
    same = fk.simulate(configuration(observation=keys | dict(start=Time("2019-03-01T20:00:37", scale="tai"))))
    assert_close(same.vis, data.vis, 1e-6)

    centre = SkyCoord(*CENTRE_DEG, unit="deg")
    same = dataclasses.replace(
        data, uvw_m=data.uvw_m / 1e3 * u.km, frequency_hz=data.frequency_hz / 1e6 * u.MHz, phase_centre_rad=centre
    )
    typed = dict(taper="30arcsec", band="1.01GHz:2GHz", phase_centre="150.02deg,-45.01deg", end="2019-03-01T21:00:00")
    quantities = dict(
        scale=u.arcmin / 6,
        taper=0.5 * u.arcmin,
        band=[1010, 2000] * u.MHz,
        phase_centre=SkyCoord(150.02, -45.01, unit="deg").galactic,
        end=Time("2019-03-01T21:00:00"),
    )
    assert_close(fk.image(same, size=128, **quantities).image, fk.image(data, **GRID, **typed).image, 1e-5)
    with pytest.raises(ValueError, match="scale: expected a quantity that converts to rad"):
        fk.image(data, scale=3 * u.Hz)
    with pytest.raises(ValueError, match="observation.times: expected plain numbers"):
        fk.simulate(configuration(observation=dict(times=3 * u.s)))


def test_visibilities_take_quantities_and_times():
    data = fk.simulate(configuration())
    expected = fk.image(data, **GRID).image
    in_mjy = data.vis * 1e3 * u.mJy
    assert_close(fk.image(dataclasses.replace(data, vis=in_mjy), **GRID).image, expected, 1e-5)
    result = fk.image(dataclasses.replace(data, vis=in_mjy, unit="mJy"), **GRID)
    assert result.to_hdu().header["BUNIT"] == "mJy/beam"
    assert_close(result.image, 1e3 * expected, 1e-5)
    with pytest.raises(ValueError, match="vis: expected a quantity that converts to K"):
        fk.image(dataclasses.replace(data, vis=in_mjy, unit="K"), **GRID)

    telescope = data.telescope | {"centre_itrf_m": np.array(data.telescope["centre_itrf_m"]) / 1e3 * u.km}
    time = Time(*data.time_jd.T, format="jd").tai
    dataclasses.replace(data, time_jd=time, weight=data.weight * 5e-7 / u.mJy**2, telescope=telescope).write("a.ms")
    back = fk.read("a.ms")
    np.testing.assert_allclose(back.time_jd, data.time_jd, rtol=0, atol=1e-10)
    np.testing.assert_allclose(back.weight, 0.5, rtol=1e-6)
    assert back.telescope["centre_itrf_m"] == pytest.approx(data.telescope["centre_itrf_m"])

    cleaned = fk.image(data, **GRID, clean=True, threshold=500 * u.mJy / u.beam)
    assert cleaned.cleaning[0].threshold_jy == pytest.approx(0.5)
    with pytest.raises(ValueError, match="uv_range: expected plain numbers of wavelengths"):
        fk.image(data, **GRID, uv_range=(10 * u.m, 900 * u.m))


def made_by_pyuvdata(frame="icrs", epoch=2000.0):
    """Its sidereal times hold a UT1 that it does not state. The first source is alone in it, away from the centre."""
    uvdata = fk.simulate(configuration(observation=EARTH)).to_uvdata()
    uvdata.dut1, uvdata.extra_keywords = None, {}
    uvdata.set_lsts_from_time_array()
    to_source(uvdata).data_array[:] = 1
    uvdata.phase(ra=np.radians(149.9), dec=np.radians(-45.1), phase_frame=frame, epoch=epoch, cat_name="off")
    return uvdata


def to_source(uvdata):
    uvdata.phase(ra=np.radians(SOURCES[0][0]), dec=np.radians(SOURCES[0][1]), cat_name="source")
    return uvdata


@pytest.mark.parametrize("frame", [("icrs", 2000.0), ("fk5", 2010.0)])
def test_a_round_trip_keeps_the_sidereal_times(frame):
    uvdata = made_by_pyuvdata(*frame)
    uvdata.write_uvh5("theirs.uvh5")
    for data in (fk.Visibilities.from_uvdata(uvdata), fk.read("theirs.uvh5")):
        back = data.to_uvdata()
        np.testing.assert_array_equal(back.lst_array, uvdata.lst_array)
        assert_close(to_source(back).data_array, np.ones(back.data_array.shape), 1e-5)


@pytest.mark.parametrize("labels", [("uncalib", None), ("Jy", "sum")])
def test_a_round_trip_keeps_the_labels(labels):
    uvdata = made_by_pyuvdata()
    uvdata.vis_units, uvdata.pol_convention = labels
    uvdata.telescope.instrument, uvdata.extra_keywords = "receiver", {"obsid": 5}
    back = fk.Visibilities.from_uvdata(uvdata).to_uvdata()
    back.check()
    np.testing.assert_array_equal(back.data_array, uvdata.data_array)
    assert (back.vis_units, back.pol_convention) == labels
    assert (back.telescope.instrument, back.extra_keywords["obsid"], back.dut1) == ("receiver", 5, None)


def test_the_field_that_is_converted_is_named():
    uvdata = made_by_pyuvdata()
    uvdata.phase(ra=2.6, dec=-0.78, cat_name="later", select_mask=uvdata.time_array > uvdata.time_array.mean())
    with pytest.warns(fk.FringekitWarning, match="using field .*`field` chooses"):
        fk.Visibilities.from_uvdata(uvdata)
