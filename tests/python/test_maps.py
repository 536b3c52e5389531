"""FITS images and HEALPix maps as skies, against astropy, healpy, SciPy and pyuvsim."""

import json
import shutil
from pathlib import Path

import astropy.units as u
import h5py
import healpy
import numpy as np
import pytest
from astropy.coordinates import FK4, FK5, SkyCoord
from astropy.cosmology import Planck18
from astropy.io import fits
from astropy.wcs import WCS
from scipy.interpolate import CubicSpline

import direct_sum
import sets
from program import CENTRE, Source, scattered
from test_model_images import plane, write_model
from test_predict import error, samples

pytestmark = pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")

PYUVSIM = Path(__file__).parent / "data/pyuvsim"
OSKAR = Path(__file__).parents[1] / "reference/data/observations"
CHANNEL_HZ = np.array([1.0e9, 1.02e9, 1.04e9, 1.06e9])
# astropy ties Galactic coordinates to FK5, which is 0.03 arcseconds from ERFA's and 3e-5 rad on these baselines.
OTHER_FRAME = 1e-4


@pytest.fixture
def path(fringekit):
    """Baselines of a few metres, at CHANNEL_HZ."""
    fringekit.configure([Source(CENTRE)], scattered(4, 5), observation=dict(times=2, channels=4))
    return sets.simulate(fringekit, "--precision", "double")


def predicted(fringekit, path, *arguments):
    fringekit.run("predict", path, "--precision", "double", "--ignore-horizon", "--sky", *arguments)
    return samples(path, "MODEL_DATA")


def refusal(fringekit, path, *arguments):
    return fringekit.run("predict", path, "--sky", *arguments, status=2).stderr


def summed(path, positions, i, q=0, u=0, v=0):
    """The direct sum of points whose fluxes broadcast to (channel, point)."""
    uvw = sets.column(path, "UVW")[:, None, :] * CHANNEL_HZ[:, None] / direct_sum.LIGHT_M_S
    fringes = np.exp(2j * np.pi * uvw @ direct_sum.cosines(positions.icrs, CENTRE))
    return np.stack([(fringes * flux).sum(axis=-1) for flux in (i + q, u + 1j * v, u - 1j * v, i - q)], axis=-1)


def jy_per_kelvin(hz, area_sr=1):
    return (1 * u.K).to_value(u.Jy / u.sr, u.brightness_temperature(hz * u.Hz)) * area_sr


def turned_to_icrs(positions, q, u_iau):
    """Follows each source's plane of polarisation from its own frame to ICRS, by a small step along it."""
    step = positions.directional_offset_by(np.arctan2(u_iau, q) / 2 * u.rad, 1 * u.arcsec)
    linear = np.hypot(q, u_iau) * np.exp(2j * positions.icrs.position_angle(step.icrs).rad)
    return linear.real, linear.imag


def info(fringekit, name):
    return json.loads(fringekit.run("info", name, "--json").stdout)


def random(*shape):
    return np.random.default_rng(1).uniform(-0.3, 1, shape)


def write_healpix(fringekit, values, name="map.fits", keys=(), **options):
    options = dict(coord="C", column_units="Jy/pixel", dtype=float, extra_header=dict(keys).items()) | options
    healpy.write_map(fringekit.folder / name, values, overwrite=True, **options)
    return name


def healpix_centres(nside, frame="icrs", nest=False):
    return SkyCoord(*healpy.pix2ang(nside, np.arange(12 * nside**2), nest=nest, lonlat=True), unit="deg", frame=frame)


def pixel_centres(fringekit, frame="icrs", name="model.fits"):
    header = fits.getheader(fringekit.folder / name)
    y, x = np.indices((header["NAXIS2"], header["NAXIS1"])).reshape(2, -1)
    return SkyCoord(*WCS(header).celestial.wcs_pix2world(x, y, 0), unit="deg", frame=frame)


def projection(code, step_deg=1.0, axes=("RA--", "DEC-")):
    return dict(CTYPE1=f"{axes[0]}-{code}", CTYPE2=f"{axes[1]}-{code}", CDELT1=-step_deg, CDELT2=step_deg)


def spectral_axis(first_hz, step_hz=1e6):
    return dict(CTYPE3="FREQ", CRVAL3=first_hz, CDELT3=step_hz, CRPIX3=1)


@pytest.mark.parametrize("name", ["cube.skyh5", "cube.fits", "galactic.skyh5", "galactic.fits"])
def test_a_drift_scan_over_a_healpix_sky_is_pyuvsims(fringekit, name):
    expected = np.load((PYUVSIM / name).with_suffix(".npz"))
    spectrum = dict(map_frequency_hz=1.5e8, map_temperature_index=-2.55) if name == "galactic.fits" else {}
    grid = dict(times=2, first_frequency_hz=1e8, channel_width_hz=1e7, channels=3)
    fringekit.configure(
        [],
        expected["east_north_up_m"],
        telescope=dict(longitude_deg=21.43, latitude_deg=-30.72, height_m=1050.0),
        sky=dict(files=[str(PYUVSIM / name)], **spectrum),
        observation=dict(mode="drift", ra_deg=None, dec_deg=None, autocorrelations=True, **grid),
        beam=dict(type="airy", diameter_m=4.0),
    )
    with h5py.File(fringekit.simulate("--precision", "double")) as file:
        header = file["Header"]
        assert np.column_stack([header["ant_1_array"], header["ant_2_array"]]).tolist() == expected["antennas"].tolist()
        assert header["time_array"][()] == pytest.approx(expected["time_jd"], abs=1e-9)
        # pyuvsim's XX is half of Stokes I.
        assert error(file["Data/visdata"][..., 0], 2 * expected["xx"]) < 1e-5


@pytest.mark.parametrize(("nest", "partial"), [(False, False), (True, False), (False, True), (True, True)])
def test_a_healpix_map_is_where_healpy_puts_it(fringekit, path, nest, partial):
    # A whole map of this size has rows of 1024 values.
    kelvin = random(12 * 16**2).astype(np.float32)
    kelvin[5:900:3], kelvin[1500], kelvin[2000:2100] = healpy.UNSEEN, np.nan, 0
    name = write_healpix(fringekit, kelvin, nest=nest, partial=partial, coord="G", column_units="mK", dtype=np.float32)
    got = predicted(fringekit, path, name, "--map-frequency", "408MHz", "--map-temperature-index", -2.7)
    seen = np.where(kelvin > -1, kelvin, 0) / 1000 * (CHANNEL_HZ[:, None] / 408e6) ** -2.7
    jy = seen * jy_per_kelvin(CHANNEL_HZ[:, None], healpy.nside2pixarea(16))
    assert error(got, summed(path, healpix_centres(16, "galactic", nest), jy)) < OTHER_FRAME


@pytest.mark.parametrize(("convention", "sign"), [("IAU", 1), ("COSMO", -1), (None, -1)])
def test_galactic_q_and_u_are_turned_to_equatorial_north(fringekit, path, convention, sign):
    i, q, stored_u = random(3, 48)
    name = write_healpix(fringekit, [i, q, stored_u], coord="G", keys=dict(POLCCONV=convention) if convention else {})
    positions = healpix_centres(2, "galactic")
    expected = summed(path, positions, i, *turned_to_icrs(positions, q, sign * stored_u))
    assert error(predicted(fringekit, path, name), expected) < OTHER_FRAME


def test_the_columns_of_a_healpix_map_are_frequencies(fringekit, path):
    mhz, jy = np.array([1100, 950, 1010, 1200, 1030]), random(5, 12)
    order = mhz.argsort()
    expected = summed(path, healpix_centres(1), CubicSpline(mhz[order] * 1e6, jy[order])(CHANNEL_HZ))
    write_healpix(fringekit, jy, column_names=[f"I_{each / 1000}GHz" for each in mhz])
    assert error(predicted(fringekit, path, "map.fits"), expected) < 1e-6
    write_healpix(fringekit, jy)
    assert "--map-frequency" in refusal(fringekit, path, "map.fits")
    listed = ",".join(f"{each}MHz" for each in mhz)
    assert error(predicted(fringekit, path, "map.fits", "--map-frequency", listed), expected) < 1e-6
    fringekit.run("simulate", "run.toml", "--output", "listed.ms", "--set", "sky.files=map.fits", "--set",
                  f"sky.map_frequency_hz={(mhz * 1e6).tolist()}", "--set", "sky.horizon_clip=false")  # fmt: skip
    assert error(samples(fringekit.folder / "listed.ms", "DATA"), expected) < 1e-4
    files = [write_healpix(fringekit, jy[k], f"{k}.fits", keys=dict(FREQ=f"{mhz[k]} MHz")) for k in range(5)]
    assert error(predicted(fringekit, path, *" --sky ".join(files).split()), expected) < 1e-6


@pytest.mark.parametrize(
    ("keys", "frame"),
    [
        (projection("SIN") | dict(CROTA2=30.0), "icrs"),
        (projection("TAN"), "icrs"),
        (projection("NCP"), "icrs"),
        (projection("ZEA", 3.0) | dict(RADESYS="FK5", EQUINOX=2020.0), FK5(equinox="J2020")),
        (projection("SIN") | dict(EQUINOX=1950.0), FK4()),
        (projection("CAR", 2.0, ("GLON", "GLAT")) | dict(CRVAL2=0.0), "galactic"),
    ],
)
def test_an_image_of_four_stokes_parameters_is_where_astropy_puts_it(fringekit, path, keys, frame):
    pixels = random(4, 1, 40, 32)
    pixels[:, :, 3, 4:9], pixels[0, 0, 20, 20] = 0, np.nan
    stokes = dict(CTYPE4="STOKES", CRVAL4=1, CDELT4=1, CRPIX4=1)
    name = write_model(fringekit, pixels=pixels, **keys, **spectral_axis(9e8), **stokes)
    i, q, u, v = np.nan_to_num(pixels).reshape(4, -1)
    positions = pixel_centres(fringekit, frame)
    fluxes = np.array([i, *turned_to_icrs(positions, q, u), v])[:, None] * (CHANNEL_HZ[:, None] / 9e8) ** -0.8
    got = predicted(fringekit, path, name, "--map-spectral-index", -0.8)
    assert error(got, summed(path, positions, *fluxes)) < (1e-6 if frame == "icrs" else OTHER_FRAME)


def test_a_compressed_image_of_integers_has_blanks(fringekit):
    pixels = np.array([[3, -99], [0, 4]], np.int16)
    header = fits.getheader(fringekit.folder / write_model(fringekit, pixels=pixels, BLANK=-99))
    fits.CompImageHDU(pixels, header).writeto(fringekit.folder / "packed.fits")
    for name in ("model.fits", "packed.fits"):
        assert info(fringekit, name).items() >= dict(map="image", pixels=4, sources=2, total_flux_jy=7).items()


def test_units_are_astropys(fringekit):
    step, beam = 10 * u.arcsec, dict(BMAJ=50 / 3600, BMIN=30 / 3600)
    beam_area = np.pi / (4 * np.log(2)) * 50 * 30 * u.arcsec**2
    equivalent = u.brightness_temperature(1e11 * u.Hz) + u.beam_angular_area(beam_area)
    thermodynamic = u.thermodynamic_temperature(1e11 * u.Hz, Planck18.Tcmb0)
    for spellings, brightness in [
        (["Jy/pixel", "JY/PIXEL", "Jy", "Jy pix-1"], u.Jy / step**2),
        (["Jy/beam", "JY/BEAM", "beam-1 Jy"], u.Jy / beam_area),
        (["mJy/beam"], u.mJy / beam_area),
        (["Jy/sr", "Jy sr-1"], 1 * u.Jy / u.sr),
        (["MJy/sr", "MJY/SR", "MJy.sr**-1"], 1 * u.MJy / u.sr),
        (["mJy/arcsec^2"], 1 * u.mJy / u.arcsec**2),
        (["K", "Kelvin", "K_RJ"], (1 * u.K).to(u.Jy / u.sr, equivalent)),
        (["uK_CMB"], (1 * u.uK).to(u.Jy / u.sr, thermodynamic)),
    ]:
        for spelling in spellings:
            write_model(fringekit, BUNIT=spelling, **beam, **spectral_axis(1e11))
            total_jy = info(fringekit, "model.fits")["total_flux_jy"]
            assert total_jy == pytest.approx((brightness * step**2).to_value(u.Jy), rel=2e-6), spelling


def test_each_pixel_has_its_own_solid_angle(fringekit, path):
    write_model(fringekit, pixels=np.ones((40, 32)), BUNIT="Jy/sr", **projection("SIN", 0.5), LONPOLE=180.0)
    positions = pixel_centres(fringekit)
    area_sr = np.radians(0.5) ** 2 / np.cos(positions.separation(CENTRE).rad)
    assert error(predicted(fringekit, path, "model.fits"), summed(path, positions, area_sr)) < 1e-4

    # Rows centred on the poles have half of their height on the sphere.
    for rows in (36, 37):
        keys = projection("CAR", 5.0) | dict(CRVAL2=0.0, CRPIX1=36.5, CRPIX2=(rows + 1) / 2)
        write_model(fringekit, pixels=np.ones((rows, 72)), BUNIT="Jy/sr", **keys)
        assert info(fringekit, "model.fits")["total_flux_jy"] == pytest.approx(4 * np.pi, rel=1e-9)

    hemisphere = np.ones((240, 240))
    keys = projection("SIN", 0.5) | dict(CRPIX1=120.5, CRPIX2=120.5, BUNIT="Jy/sr")
    write_model(fringekit, pixels=hemisphere, **keys)
    assert "pixel (1, 1) is not on the sphere" in refusal(fringekit, path, "model.fits")
    hemisphere.flat[np.isnan(pixel_centres(fringekit).ra)] = np.nan
    write_model(fringekit, pixels=hemisphere, **keys)
    # The pixels whose centres are past the edge hold a strip of the horizon, which is less than half a diagonal wide.
    strip = np.sqrt(1 - (1 - np.radians(0.5) / np.sqrt(2)) ** 2)
    assert 1 - strip < info(fringekit, "model.fits")["total_flux_jy"] / (2 * np.pi) < 1


def test_a_restored_cube_is_divided_by_each_planes_beam(fringekit, path):
    write_model(fringekit, pixels=np.ones((4, 3, 2)), BUNIT="Jy/beam", BMAJ=1.0, BMIN=1.0, **spectral_axis(1e9, 2e7))
    major = np.array([60.0, 50, 45, 40])
    columns = [fits.Column(name, "E", "arcsec", array=size) for name, size in [("BMAJ", major), ("BMIN", major / 2)]]
    columns += [fits.Column("CHAN", "J", array=range(4)), fits.Column("POL", "J", array=[0] * 4)]
    with fits.open(fringekit.folder / "model.fits", mode="append") as file:
        file.append(fits.BinTableHDU.from_columns(columns, name="BEAMS"))
    jy = 10**2 / (np.pi / (4 * np.log(2)) * major * major / 2)
    assert error(predicted(fringekit, path, "model.fits"), summed(path, pixel_centres(fringekit), jy[:, None])) < 1e-6

    history = "AIPS   CLEAN BMAJ=  2.0000E-02 BMIN=  1.0000E-02 BPA=   0.00"
    write_model(fringekit, BUNIT="JY/BEAM", HISTORY=history)
    assert info(fringekit, "model.fits")["total_flux_jy"] == pytest.approx(100 / (np.pi / np.log(16) * 72 * 36))
    write_model(fringekit, "field-model.fits", BUNIT="JY/BEAM", BMAJ=0.02, BMIN=0.01, ORIGIN="WSClean")
    assert info(fringekit, "field-model.fits")["total_flux_jy"] == 1


def test_a_cube_is_a_spline_within_its_planes_or_takes_the_nearest(fringekit, path):
    jy = random(5, 6, 4)
    write_model(fringekit, pixels=jy, **projection("SIN"), **spectral_axis(1.09e9, -2.7e7))
    positions, plane_hz = pixel_centres(fringekit), 1.09e9 - 2.7e7 * np.arange(5)
    spectra = jy.reshape(5, -1)
    expected = summed(path, positions, CubicSpline(plane_hz[::-1], spectra[::-1])(CHANNEL_HZ))
    assert error(predicted(fringekit, path, "model.fits"), expected) < 1e-6
    twice = write_model(fringekit, "twice.fits", 2 * jy, **projection("SIN"), **spectral_axis(1.09e9, -2.7e7))
    assert error(predicted(fringekit, path, "model.fits", "--sky", twice), 3 * expected) < 1e-6

    write_model(fringekit, pixels=jy[:3], **projection("SIN"), **spectral_axis(1.09e9, -2.7e7))
    assert "--map-interpolation to nearest" in refusal(fringekit, path, "model.fits")
    nearest = np.abs(CHANNEL_HZ[:, None] - plane_hz[:3]).argmin(axis=1)
    got = predicted(fringekit, path, "model.fits", "--map-interpolation", "nearest")
    assert error(got, summed(path, positions, spectra[nearest])) < 1e-6

    jy[2] = np.nan
    write_model(fringekit, pixels=jy, **spectral_axis(1.09e9, -2.7e7))
    assert "Stokes I at 1036 MHz is wholly blank" in refusal(fringekit, path, "model.fits")


def test_the_files_of_a_cube_are_joined_and_never_added(fringekit, path):
    files = [plane(fringekit, f"{mhz}.fits", mhz, 40, pixels=np.full((2, 2), mhz)) for mhz in (1000.0, 1040.0, 1080.0)]
    skies = " --sky ".join(files).split()
    expected = summed(path, pixel_centres(fringekit, name=files[0]), CHANNEL_HZ[:, None] / 1e6)
    assert error(predicted(fringekit, path, *skies), expected) < 1e-6
    assert "leave out sky.map_spectral_index" in refusal(fringekit, path, *skies, "--map-spectral-index", -0.7)
    whole_band = plane(fringekit, "MFS.fits", 1040, 120, pixels=np.ones((2, 2)))
    assert "as WSClean's MFS image" in refusal(fringekit, path, *skies, "--sky", whole_band)


def test_what_a_header_leaves_open_is_refused_with_the_setting_that_gives_it(fringekit, path):
    name = write_healpix(fringekit, np.ones(12), coord=None, column_units=None)
    assert info(fringekit, name) == dict(kind="sky", map="healpix", pixels=12, planes=1, stokes="I",
                                         frequency_hz=None, needs="sky.map_coordinates")  # fmt: skip
    flags = ["--map-spectral-index", -0.7]
    for key, flag, value in [
        ("sky.map_coordinates", "--map-coordinates", "equatorial"),
        ("sky.map_unit", "--map-unit", "K"),
        ("sky.map_frequency_hz", "--map-frequency", "1GHz"),
        ("sky.map_temperature_index", "--map-temperature-index", -2),
    ]:
        assert f"Set {key} or {flag}" in refusal(fringekit, path, name, *flags)
        flags += [flag, value]
    expected = summed(path, healpix_centres(1), jy_per_kelvin(1e9, np.pi / 3))
    assert error(predicted(fringekit, path, name, *flags), expected) < 1e-6

    write_healpix(fringekit, np.ones(12), coord="G", column_units="mK", keys=dict(FREQ=4.08e8))
    for flag, value in [("--map-coordinates", "equatorial"), ("--map-unit", "K"), ("--map-frequency", "1GHz")]:
        assert f"{flag} contradicts" in refusal(fringekit, path, name, flag, value)


def test_maps_that_would_be_misread_are_refused(fringekit, path):
    for keys, message in [
        (dict(COORDSYS="E"), "ecliptic"),
        (dict(ORDERING="NUNIQ"), "expected RING or NESTED"),
        (dict(NSIDE=2), "column 1 has 12 values"),
        (dict(NSIDE=3, ORDERING="NESTED"), "a power of 2"),
        (dict(INDXSCHM="EXPLICIT"), "lists pixel 1 twice"),
        (dict(TUNIT1="MJY/BEAM"), "has the unit 'MJY/BEAM'"),
        (dict(TUNIT1="Jy/beam"), "no BMAJ and BMIN"),
    ]:
        name = write_healpix(fringekit, np.ones(12))
        with fits.open(fringekit.folder / name, mode="update") as file:
            file[1].header.update(keys)
        assert message in refusal(fringekit, path, name), keys
    write_healpix(fringekit, np.ones(12 * 16**2))
    whole = (fringekit.folder / name).read_bytes()
    (fringekit.folder / name).write_bytes(whole[: len(whole) // 2])
    assert "column 1 cannot be read" in refusal(fringekit, path, name)

    for keys, message in [
        (projection("TAN", axes=("ELON", "ELAT")), "expected equatorial or Galactic"),
        (dict(RADESYS="GAPPT"), "RADESYS is 'GAPPT'"),
        (dict(CTYPE1="X", CTYPE2="Y"), "two axes on the sky"),
        (dict(CRVAL1=None), "has no CRVAL1"),
        (dict(BUNIT="K") | spectral_axis(150.0), "give the map's frequency in Hz"),
    ]:
        assert message in refusal(fringekit, path, write_model(fringekit, **keys), "--map-temperature-index", 0), keys


def test_a_model_through_an_instrument_is_the_sum_of_its_pixels(fringekit):
    fringekit.configure(
        [Source(CENTRE)],
        scattered(5, 1500),
        observation=dict(times=2, channels=4, smearing=True, integration_s=60.0),
        beam=dict(type="gaussian", fwhm_deg=0.1, reference_frequency_hz=1e9),
    )
    path = sets.simulate(fringekit)

    def model(*flags):
        fringekit.run("predict", path, "--precision", "double", *flags)
        return samples(path, "MODEL_DATA")

    # The channel at 1020 MHz is as near to one plane as to the other, and Q has frequencies of its own.
    pixels = np.zeros((2, 40, 32))
    pixels[0, 30, 5], pixels[1, 30, 5], pixels[1, 2, 20] = 1, 2, -0.5
    files = [
        write_model(fringekit, "i.fits", pixels, CROTA2=40.0, **spectral_axis(1.04e9, -4e7)),
        write_model(fringekit, "q.fits", pixels[1] / 4, CROTA2=40.0, CTYPE3="STOKES", CRVAL3=2, CRPIX3=1, CDELT3=1),
    ]
    degridded = model("--model", *files)
    (fringekit.folder / "none.toml").write_text('beam.type = "none"\n')
    assert error(model("--model", *files, "--beam", "none.toml"), degridded) < 1e-6

    positions = pixel_centres(fringekit, name="i.fits")[[30 * 32 + 5, 2 * 32 + 20]]
    rows = [
        f"{place.ra.rad}, {place.dec.rad}, [{low}, {high}], [{low / 4}, {low / 4}], [1e9, 1.04e9]"
        for place, (high, low) in zip(positions, pixels[:, [30, 2], [5, 20]].T, strict=True)
    ]
    (fringekit.folder / "points.txt").write_text("\n".join(["Format = Ra, Dec, I, Q, ReferenceFrequency", *rows]))
    for flags in (["--smearing"], ["--beam", "run.toml"]):
        got = model("--model", *files, *flags)
        assert error(got, model("--sky", "points.txt", *flags)) < 1e-6
        assert error(got, degridded) > 0.01

    other_band = plane(fringekit, "low.fits", 150, 1)
    assert "--nearest-plane" in fringekit.run("predict", path, "--model", other_band, "--smearing", status=2).stderr


@pytest.mark.parametrize(("folder", "name"), [("fits_sky", "image.fits"), ("healpix_sky", "map.fits")])
def test_oskars_settings_read_the_maps_given_to_predict(fringekit, folder, name):
    settings = OSKAR / folder / "settings.ini"
    fringekit.run("simulate", settings, "--output", "vis.ms")
    path = fringekit.folder / "vis.ms"
    skies = ["--sky", OSKAR / folder / "sky.txt", "--sky", OSKAR / folder / name]
    fringekit.run("predict", path, *skies, "--beam", settings)
    assert error(samples(path, "MODEL_DATA"), samples(path, "DATA")) < 1e-5
    fringekit.run("predict", path, *skies[:2], "--beam", settings)
    assert error(samples(path, "MODEL_DATA"), samples(path, "DATA")) > 0.1


def test_oskars_units_and_limits(fringekit):
    shutil.copytree(OSKAR / "fits_sky", fringekit.folder / "run")

    def total_jy(*settings, status=0, **keys):
        write_model(fringekit, "run/image.fits", np.array([[[100.0, 3], [1, -5]]]), **keys)
        assignments = ["interferometer/correlation_type=Auto", "observation/start_frequency_hz=2e8"]
        assignments += ["sky/oskar_sky_model/file=", "sky/advanced/apply_horizon_clip=false"]
        assignments += [f"sky/fits_image/{setting}" for setting in settings]
        flags = [word for each in assignments for word in ("--set", each)]
        result = fringekit.run("simulate", "run/settings.ini", "--output", "a.ms", "--overwrite", *flags, status=status)
        return result.stderr if status else sets.column(fringekit.folder / "a.ms", "DATA")[0, 0, 0].real

    assert total_jy() == pytest.approx(103)
    assert total_jy("min_peak_fraction=0") == pytest.approx(104)
    assert total_jy("min_peak_fraction=0", "min_abs_val=-10") == pytest.approx(99)
    assert total_jy("filter/flux_max=50") == pytest.approx(3)
    assert total_jy(BUNIT=None, BMAJ=0.01, BMIN=0.01) == pytest.approx(103 * 100 / (np.pi / np.log(16) * 36**2))
    in_kelvin = 0.103 * jy_per_kelvin(1e8, np.radians(10 / 3600) ** 2) * 2**-0.78
    assert total_jy("default_map_units=mK", "override_map_units=true", **spectral_axis(1e8)) == pytest.approx(in_kelvin)
    assert "override_map_units" in total_jy(BUNIT=None, status=2)
    assert "would take for right ascension" in total_jy(status=2, **projection("SIN", axes=("GLON", "GLAT")))
