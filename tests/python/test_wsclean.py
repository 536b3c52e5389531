"""The program beside WSClean, on a simulated Measurement Set and on real ones."""

import numpy as np
import pytest
from astropy.io import fits

import sets
from program import CENTRE, FIRST_HZ, Source, offset

POLARISED = Source(offset(61 * 5 / 3600, -40 * 5 / 3600), (2, 0.5, -0.4, 0.3))
FIELD = [POLARISED, Source(offset(-0.05, 0.03), (1, 0, 0, 0), -1, (40, 10, 30))]

# Pixels, in arcseconds, that sample every baseline.
SCALES = {"simulated": 5, sets.VLA: 0.6, sets.LOFAR: 3}


@pytest.fixture(params=SCALES)
def observed(request, fringekit):
    """A Measurement Set, and its size of pixel."""
    if request.param != "simulated":
        return sets.unpack(request.getfixturevalue("public_data"), request.param, fringekit.folder), SCALES[
            request.param
        ]
    fringekit.configure(FIELD, observation=dict(channels=4))
    path = sets.simulate(fringekit)
    with sets.table(path, writable=True) as main:
        random = np.random.default_rng(8)
        data = main.getcol("DATA")
        flags = np.repeat(random.random((*data.shape[:2], 1)) < 0.2, 4, axis=2)
        main.putcol("FLAG", flags)
        main.putcol("DATA", np.where(flags, np.nan, data))
        main.putcol("WEIGHT", np.repeat(random.uniform(0.5, 2, (len(data), 1)), 4, axis=1))
    return path, SCALES[request.param]


@pytest.mark.parametrize("weight", [["natural"], ["briggs", 0]], ids=["natural", "briggs"])
def test_the_dirty_image_and_psf_are_wscleans(fringekit, observed, weight):
    path, scale = observed
    robust = ["--robust", weight[1]] if weight[1:] else []
    fringekit.image(path, "--weight", weight[0], *robust, "--psf", "psf.fits", size=128, scale=f"{scale}arcsec")
    sets.wsclean(path, "-size", 128, 128, "-scale", f"{scale}asec", "-weight", *weight, "-make-psf")
    for ours, theirs in [("sky.fits", "wsclean-dirty.fits"), ("psf.fits", "wsclean-psf.fits")]:
        expected = fits.getdata(path.parent / theirs)
        assert np.abs(fits.getdata(fringekit.folder / ours) - expected).max() < 1e-3 * np.abs(expected).max()


def test_every_stokes_parameter_is_wscleans(fringekit, observed):
    path, scale = observed
    with sets.table(path, writable=True) as main:
        # WSClean weighs each parameter by its own two correlations.
        flags = main.getcol("FLAG")
        main.putcol("FLAG", np.broadcast_to(flags.any(axis=2, keepdims=True), flags.shape).copy())
        for name in {"WEIGHT", "WEIGHT_SPECTRUM"} & set(main.colnames()):
            if main.iscelldefined(name, 0):
                weights = main.getcol(name)
                main.putcol(name, np.broadcast_to(weights.min(axis=-1, keepdims=True), weights.shape).copy())
    fringekit.image(path, "--stokes", "IQUV", size=64, scale=f"{scale}arcsec")
    sets.wsclean(path, "-size", 64, 64, "-scale", f"{scale}asec", "-weight", "natural", "-pol", "iquv")
    for ours, stokes in zip(fits.getdata(fringekit.folder / "sky.fits"), "IQUV", strict=True):
        expected = fits.getdata(path.parent / f"wsclean-{stokes}-dirty.fits")[0]
        assert np.linalg.norm(ours - expected) < 2e-4 * np.linalg.norm(expected), stokes


def test_a_cleaned_model_gives_wscleans_model_data(fringekit, observed):
    path, scale = observed
    channels = ["-channels-out", 2, "-join-channels", "-wgridder-accuracy", 1e-6]
    sets.wsclean(path, "-size", 128, 96, "-scale", f"{scale}asec", "-niter", 30, "-mgain", 0.9, *channels)
    planes = sorted(path.parent.glob("wsclean-000?-model.fits"))
    fringekit.run("predict", path, "--model", *planes, "--column", "OURS")
    ours, theirs = (sets.column(path, name)[..., [0, -1]] for name in ["OURS", "MODEL_DATA"])
    # WSClean leaves auto-correlations alone.
    rows = sets.column(path, "ANTENNA1") != sets.column(path, "ANTENNA2")
    assert np.abs(ours - theirs)[rows].max() < 1e-4 * np.abs(theirs).max()


def test_wsclean_finds_the_source_and_its_polarisation(fringekit):
    for feeds in ["linear", "circular"]:
        fringekit.configure([POLARISED], telescope=dict(feeds=feeds))
        sets.wsclean(
            sets.simulate(fringekit), "-size", 256, 256, "-scale", "5asec", "-pol", "iquv", "-weight", "natural"
        )
        images = [sets.read_image(fringekit.folder / f"wsclean-{stokes}-dirty.fits") for stokes in "IQUV"]
        x, y = images[0].peak()
        assert images[0].wcs.celestial.pixel_to_world(x, y).separation(POLARISED.position).arcsec < 0.05
        assert [image.pixels[y, x] for image in images] == pytest.approx(POLARISED.stokes, abs=1e-3)


@pytest.mark.parametrize("feeds", ["linear", "circular"])
@pytest.mark.parametrize("name", ["vis.ms", "vis.uvh5"])
def test_a_polarised_source_comes_back(fringekit, name, feeds):
    fringekit.configure([POLARISED], telescope=dict(feeds=feeds))
    x, y = fringekit.image(sets.simulate(fringekit, name=name), "--stokes", "IQUV").peak()
    assert fits.getdata(fringekit.folder / "sky.fits")[:, 0, y, x] == pytest.approx(POLARISED.stokes, abs=1e-3)


def model_cube(centre, **changes):
    """A few polarised pixels in two planes, on a grid of odd size whose reference pixel is not its middle."""
    header = fits.Header(dict(BUNIT="JY/PIXEL"))
    axes = [("RA---SIN", centre.ra.deg, 20, -0.002), ("DEC--SIN", centre.dec.deg, 31.5, 0.003)]
    for number, axis in enumerate([*axes, ("FREQ", 1e9, 1, 3.5e8), ("STOKES", 1, 1, 1)], 1):
        header.update(zip([f"{key}{number}" for key in ["CTYPE", "CRVAL", "CRPIX", "CDELT"]], axis, strict=True))
    header.update(changes)
    pixels = np.zeros((4, 2, 45, 64))
    pixels[:, :, [0, 17, 44], [63, 20, 3]] = np.random.default_rng(9).normal(size=(4, 2, 3))
    return fits.PrimaryHDU(pixels, header)


@pytest.mark.parametrize(("precision", "limit"), [("single", 2e-5), ("double", 2e-7)])
def test_a_cube_about_another_centre_is_the_direct_sum(fringekit, precision, limit):
    fringekit.configure(FIELD)
    path = sets.mixed_set(sets.simulate(fringekit))
    cube = model_cube(offset(0.1, 0.2))
    cube.writeto(fringekit.folder / "cube.fits")
    fringekit.run("predict", path, "--model", "cube.fits", "--field", "all", "--precision", precision)

    sky = sets.read_image(fringekit.folder / "cube.fits").wcs.celestial
    by_plane = []
    for plane in np.moveaxis(cube.data, 1, 0):
        sources = [Source(sky.pixel_to_world(x, y), plane[:, y, x]) for y, x in np.argwhere(plane[0])]
        by_plane.append(sets.predict(path, sources, FIRST_HZ))
    windows = sets.cells(path / "SPECTRAL_WINDOW", "CHAN_FREQ")
    upper = [windows[window][:, None] > 1.175e9 for window in sets.column(path, "DATA_DESC_ID")]
    expected = np.concatenate([np.where(*row).ravel() for row in zip(upper, by_plane[1], by_plane[0], strict=True)])
    got = np.concatenate([row.ravel() for row in sets.cells(path, "MODEL_DATA")])
    assert np.linalg.norm(got - expected) < limit * np.linalg.norm(expected)


def test_a_model_that_would_be_misread_is_refused(fringekit):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit)
    for changes, cause in [
        (dict(CTYPE1="GLON-SIN", CTYPE2="GLAT-SIN"), "Galactic"),
        (dict(CTYPE1="RA---TAN", CTYPE2="DEC--TAN"), "expected RA---SIN"),
        (dict(EQUINOX=1950.0), "1950"),
        (dict(CRVAL4=-5), "STOKES"),
        (dict(BUNIT="K"), "BUNIT"),
        (dict(CDELT1=-3.0), "horizon"),
    ]:
        model_cube(CENTRE, **changes).writeto(fringekit.folder / "cube.fits", overwrite=True)
        assert cause in fringekit.run("predict", path, "--model", "cube.fits", status=2).stderr
    cube = model_cube(CENTRE)
    cube.data[3, 1, 4, 5] = np.nan
    cube.writeto(fringekit.folder / "cube.fits", overwrite=True)
    assert "(6, 5, 2, 4) is not finite" in fringekit.run("predict", path, "--model", "cube.fits", status=2).stderr
    with sets.table(path) as main:
        assert "MODEL_DATA" not in main.colnames()
