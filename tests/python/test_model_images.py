"""`predict --model`: pixels and planes are where astropy's WCS puts them, and what is not a model is refused."""

import numpy as np
import pytest
from astropy.coordinates import AltAz, EarthLocation, SkyCoord
from astropy.io import fits
from astropy.wcs import WCS

import sets
from program import CENTRE, FIRST_HZ, START, Source, offset, scattered
from test_predict import error, samples

pytestmark = pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")

STEP, COS, SIN = 10 / 3600, np.cos(0.5), np.sin(0.5)
UPRIGHT = dict(CDELT1=-STEP, CDELT2=STEP)
TURN = {(1, 1): COS, (1, 2): -SIN, (2, 1): SIN, (2, 2): COS}


def write_model(fringekit, name="model.fits", pixels=None, centre=CENTRE, **keys):
    """One pixel of 1 Jy, unless others are given. A key of None is left out."""
    if pixels is None:
        pixels = np.zeros((40, 32))
        pixels[30, 5] = 1
    header = dict(CTYPE1="RA---SIN", CRVAL1=centre.ra.deg, CRPIX1=17, CTYPE2="DEC--SIN", CRVAL2=centre.dec.deg)
    header |= dict(CRPIX2=21, BUNIT="Jy/pixel") | UPRIGHT | keys
    cards = [(key, value) for key, value in header.items() if value is not None]
    fits.PrimaryHDU(pixels, fits.Header(cards)).writeto(fringekit.folder / name, overwrite=True)
    return name


def plane(fringekit, name, mhz, width_mhz, **keys):
    return write_model(fringekit, name, CTYPE3="FREQ", CRVAL3=mhz * 1e6, CDELT3=width_mhz * 1e6, CRPIX3=1, **keys)


def bright_pixel(fringekit):
    ra, dec = (
        WCS(fits.getheader(fringekit.folder / "model.fits")).sub(["longitude", "latitude"]).wcs_pix2world(5, 30, 0)
    )
    return Source(SkyCoord(ra, dec, unit="deg"))


@pytest.fixture
def path(fringekit):
    """Channels at 1000, 1020, 1040 and 1060 MHz."""
    fringekit.configure([Source(CENTRE)], scattered(5, 1500), observation=dict(times=2, channels=4))
    return sets.simulate(fringekit)


def test_a_pixel_is_where_wcslib_puts_it(fringekit, path):
    for keys in [
        dict(PC1_1=-STEP, PC2_2=STEP, CDELT1=1.0, CDELT2=1.0),
        dict(CD1_1=-STEP, CD2_2=STEP, CDELT1=-2 * STEP, CDELT2=2 * STEP),
        {f"CD{i}_{j}": STEP * value for (i, j), value in TURN.items()} | dict(CDELT1=None, CDELT2=None),
        *(
            {form.format(*at): value for at, value in TURN.items()}
            for form in ["PC{}_{}", "PC{:02}_{:02}", "PC{:03}{:03}"]
        ),
        dict(CROTA2=130.0, CDELT1=2 * STEP),
        dict(CDELT2=-STEP),
        dict(LONPOLE=150.0),
        dict(CUNIT1="arcsec", CRVAL1=150 * 3600.0, CDELT1=-10.0, CUNIT2="DEGREE"),
        dict(RADECSYS="FK5", EPOCH=2000.0, PV2_1=0.0, PV2_2=0.0),
        dict(CTYPE1="RA---TAN", CTYPE2="DEC--TAN", CDELT1=-1e-4, CDELT2=1e-4),
    ]:
        fringekit.run("predict", path, "--model", write_model(fringekit, **keys))
        assert error(samples(path, "MODEL_DATA"), sets.predict(path, [bright_pixel(fringekit)], FIRST_HZ)) < 5e-5, keys


def test_the_axes_come_in_any_order(fringekit, path):
    pixels = np.zeros((32, 2, 40, 2))
    pixels[5, :, 30, :] = [[1, 2], [0.1, 0.2]]
    axes = [
        ("FREQ", 1.01e9, 1, 4e7),
        ("DEC--SIN", -45.0, 21, STEP),
        ("STOKES", 1, 1, 1),
        ("RA---SIN", 150.0, 17, -STEP),
    ]
    names = ["CTYPE", "CRVAL", "CRPIX", "CDELT"]
    keys = {f"{name}{k}": value for k, axis in enumerate(axes, 1) for name, value in zip(names, axis, strict=True)}
    fringekit.run("predict", path, "--model", write_model(fringekit, "cube.fits", pixels, **keys))
    write_model(fringekit)
    source = Source(bright_pixel(fringekit).position, (1, 0.1, 0, 0))
    expected = np.array(sets.predict(path, [source], FIRST_HZ)) * np.array([1, 1, 2, 2])[:, None]
    assert error(samples(path, "MODEL_DATA"), expected) < 5e-5


def test_a_spectral_axis_in_any_terms_gives_each_channel_its_plane(fringekit, path):
    pixels = np.zeros((2, 40, 32))
    pixels[:, 20, 16] = 1, 2
    light = 299792458.0
    for keys in [
        dict(CTYPE3="FREQ", CUNIT3="mhz", CRVAL3=1010.0, CDELT3=40.0),
        dict(CTYPE3="FREQ-LSR", CRVAL3=1.01e9, CDELT3=4e7, CD1_1=-STEP, CD2_2=STEP),
        dict(CTYPE3="VRAD", CUNIT3="km/s", RESTFRQ=1.01e9, CRVAL3=0.0, CDELT3=-light * 0.04 / 1.01e3),
        dict(CTYPE3="VELO-LSR", VELREF=257, RESTFREQ=1.01e9, CRVAL3=0.0, CDELT3=-light * 0.04 / 1.01),
        dict(CTYPE3="WAVE", CUNIT3="cm", CRVAL3=light / 1.01e7, CDELT3=light / 1.05e7 - light / 1.01e7),
    ]:
        fringekit.run("predict", path, "--model", write_model(fringekit, pixels=pixels, CRPIX3=1, **keys))
        assert samples(path, "MODEL_DATA")[0, :, 0] == pytest.approx([1, 1, 2, 2], abs=1e-4), keys


def test_a_grid_that_cannot_be_predicted_is_refused_by_name(fringekit, path):
    for keys, cause in [
        (dict(CTYPE1="RA---NCP", CTYPE2="DEC--NCP"), "NCP"),
        (dict(PV2_2=0.5), "PV"),
        (dict(PC1_2=0.1), "PC"),
        (dict(CTYPE1="RA---CAR", CTYPE2="DEC--CAR"), "CAR"),
        (dict(RADESYS="FK4"), "FK4"),
        (dict(RADESYS="FK5", EQUINOX=1975.0), "1975"),
        (dict(EQUINOX="B1950"), "1950"),
        (dict(CDELT1="-0.001"), "CDELT1 is not a number"),
        (dict(CRVAL2=None), "has no CRVAL2"),
        (dict(CUNIT1="furlong"), "CUNIT1"),
        (dict(CTYPE3="FREQ", CRVAL3=1e9, PC3_1=0.1), "PC3_1"),
    ]:
        assert cause in fringekit.run("predict", path, "--model", write_model(fringekit, **keys), status=2).stderr


def test_what_is_not_a_model_of_these_data_is_refused(fringekit, path):
    dense = np.random.default_rng(1).normal(size=(40, 32))
    restored = np.exp(-np.sum(np.mgrid[-20:20, -16:16] ** 2, axis=0)).astype("f4")
    wsclean = dict(BUNIT="JY/BEAM", BMAJ=0.01, ORIGIN="WSClean")
    channels = [plane(fringekit, f"c{k}.fits", 1000 + 20 * k, 20) for k in range(4)]
    far = write_model(fringekit, "far.fits", centre=offset(0, 20))
    lines = np.zeros((4000, 2, 2))
    spectral = dict(CTYPE3="FREQ", CRVAL3=0.99e9, CDELT3=2e4, CRPIX3=1, SPECSYS="LSRK")
    for models, cause in [
        ([write_model(fringekit, "restored.fits", BUNIT="JY/BEAM", BMAJ=0.01)], "Jy/beam"),
        ([write_model(fringekit, "cube.fits", BUNIT="Jy beam-1", CASAMBM=True)], "Jy/beam"),
        ([write_model(fringekit, "dirty.fits", dense, BUNIT="Jy/beam")], "Jy/beam"),
        ([write_model(fringekit, "a-model-image.fits", restored, **wsclean)], "Jy/beam"),
        ([write_model(fringekit, "psf.fits", dense, BUNIT=None, BMAJ=0.01)], "restoring beam"),
        ([write_model(fringekit, "field.model.tt1.fits")], "Taylor term 1"),
        ([write_model(fringekit, "xx.fits", CTYPE3="STOKES", CRVAL3=-5, CRPIX3=1)], "XX"),
        ([*channels, plane(fringekit, "MFS.fits", 1030, 80)], "MFS"),
        ([channels[0], plane(fringekit, "copy.fits", 1000, 20)], "give one of them"),
        ([channels[0], write_model(fringekit)], "has no frequency"),
        (channels[:2], "--nearest-plane"),
        (channels[:3], "--nearest-plane"),
        ([channels[0], *channels[2:]], "--nearest-plane"),
        ([plane(fringekit, "one-0000-Q-model.fits", 1010, 40)], "--nearest-plane"),
        ([plane(fringekit, f"ends-000{k}-model.fits", 1000 + 10 * k, 10) for k in (0, 6)], "--nearest-plane"),
        ([plane(fringekit, "low.fits", 150, 40)], "--nearest-plane"),
        ([write_model(fringekit, "line.fits", lines, **spectral)], "LSRK"),
        ([far], "--distant-model"),
        ([write_model(fringekit, "set.fits", centre=SkyCoord(150, 75, unit="deg")), "--distant-model"], "horizon"),
    ]:
        assert cause in fringekit.run("predict", path, "--model", *models, status=2).stderr
    with sets.table(path) as main:
        assert "MODEL_DATA" not in main.colnames()

    for models in [
        channels,
        [write_model(fringekit, "sparse.fits", BUNIT="JY/BEAM", BMAJ=0.0)],
        [write_model(fringekit, "renamed.fits", **wsclean)],
        ["low.fits", "--nearest-plane"],
        [plane(fringekit, "whole-0000-model.fits", 1030, 80)],
        [plane(fringekit, "part-model.fits", 1010, 40)],
        [far, "--distant-model"],
        ["set.fits", "--distant-model", "--ignore-horizon"],
    ]:
        fringekit.run("predict", path, "--model", *models)
        assert np.abs(samples(path, "MODEL_DATA")[..., 0]) == pytest.approx(1, abs=1e-4)


def test_a_drift_scan_from_an_image_is_that_of_its_pixels(fringekit):
    site = EarthLocation.from_geodetic(21, -31, 1000)
    zenith = SkyCoord(az=0, alt=90, unit="deg", frame=AltAz(obstime=START, location=site)).icrs
    write_model(fringekit, centre=offset(1, 2, zenith), CROTA2=20.0)
    drift = dict(mode="drift", ra_deg=None, dec_deg=None)
    fringekit.configure([bright_pixel(fringekit)], scattered(6, 7000), observation=drift)
    path = fringekit.simulate("--precision", "double")
    fringekit.run("predict", path, "--sky", "sky.txt", "--precision", "double")
    assert error(samples(path, "MODEL_DATA"), samples(path, "DATA")) < 1e-5
    fringekit.run("predict", path, "--model", "model.fits", "--precision", "double")
    assert error(samples(path, "MODEL_DATA"), samples(path, "DATA")) < 2e-5


def test_a_polarised_image_is_turned_to_the_feeds_of_the_data(fringekit):
    pixels = np.zeros((4, 40, 32))
    pixels[:, 20, 16] = stokes = 1, 0.3, -0.2, 0.1
    fringekit.configure([Source(CENTRE, stokes)], beam=dict(type="isotropic"))
    path = sets.simulate(fringekit)
    write_model(fringekit, pixels=pixels, CTYPE3="STOKES", CRVAL3=1, CRPIX3=1, CDELT3=1)
    fringekit.run("predict", path, "--model", "model.fits", "--mode", "subtract", "--from", "DATA", "--column", "LEFT")
    assert np.abs(samples(path, "LEFT")).max() < 5e-5


def test_a_beam_cubes_axes_are_read_in_any_spelling(fringekit):
    def simulated(status=0, **keys):
        header = dict(CTYPE1="L", CRPIX1=3, CTYPE2="M", CRPIX2=3, CTYPE3="FREQ", CRVAL3=1e9, CRPIX3=1) | keys
        for part in ["re", "im"]:
            fits.PrimaryHDU(values, fits.Header(header)).writeto(fringekit.folder / f"{part}.fits", overwrite=True)
        result = fringekit.run("simulate", "run.toml", "--output", "vis.uvh5", "--overwrite", status=status)
        return result.stderr if status else samples(fringekit.folder / "vis.uvh5", "DATA")

    values = np.random.default_rng(2).uniform(0.5, 1, (1, 5, 5))
    fringekit.configure([Source(offset(0.3, 0.4))], scattered(3, 100), beam=dict(type="cube", file="$(reim).fits"))
    plain = simulated(CDELT1=-0.5, CDELT2=0.5)
    assert error(simulated(PC1_1=-0.5, PC002002=0.5), plain) < 1e-6
    assert error(simulated(CD1_1=-0.5, CD2_2=0.5, CDELT1=1.0, CDELT2=1.0), plain) < 1e-6
    assert "PC1_2" in simulated(status=2, CDELT1=-0.5, CDELT2=0.5, PC1_2=0.1)
    assert "CROTA2" in simulated(status=2, CDELT1=-0.5, CDELT2=0.5, CROTA2=10.0)
