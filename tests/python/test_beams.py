"""Beams from files, against the packages that define those files."""

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import AltAz, SkyCoord
from astropy.io import fits
from astropy.time import Time
from astropy.wcs import WCS
from katbeam.jimbeam import KNOWN_MODELS, JimBeam
from PIL import Image
from pyuvdata import ShortDipoleBeam, UVBeam

import direct_sum
from program import CENTRE, Source, offset, read_strictly, scattered

# Its frame then stays along east and north.
UNTURNED = dict(mount="equatorial")
DRIFT = dict(mode="drift", ra_deg=None, dec_deg=None)


def autocorrelations(fringekit, *flags):
    """As (time, channel, feed, feed), with the IAU's sign of the phase."""
    data = read_strictly(
        fringekit.simulate("--precision", "double", "--set", "observation.autocorrelations=true", *flags)
    )
    feeds = "rl" if -1 in data.polarization_array else "xy"
    products = [[data.get_data(0, 0, first + second) for second in feeds] for first in feeds]
    return np.moveaxis(products, (0, 1), (2, 3)).conj()


@pytest.mark.parametrize(
    ("model", "first_mhz", "step_mhz"), [("MKAT-AA-L-JIM-2020", 880, 137), ("MKAT-AA-UHF-JIM-2020", 544, 90)]
)
def test_the_cosine_taper_is_katbeams(fringekit, model, first_mhz, step_mhz):
    (fringekit.folder / "beam.csv").write_text(KNOWN_MODELS[model])
    band = dict(first_frequency_hz=first_mhz * 1e6, channel_width_hz=step_mhz * 1e6, channels=7)
    for source in Source(offset(0.4, -0.3)), Source(offset(-1.1, 1.7)):
        beam = dict(type="cosine_taper", file="beam.csv")
        fringekit.configure([source], telescope=UNTURNED, observation=band, beam=beam)
        got = autocorrelations(fringekit)
        x, y = np.degrees(direct_sum.cosines(source.position, CENTRE)[:2])
        for feed, pattern in enumerate([JimBeam(model).HH, JimBeam(model).VV]):
            expected = [pattern(x, y, first_mhz + step_mhz * channel) ** 2 for channel in range(7)]
            assert np.allclose(got[..., feed, feed], expected, rtol=0, atol=1e-4)


def ramp(element, east, north, hz):
    """Linear in amplitude and constant in phase, so that interpolation is exact."""
    amplitude = (1 + (10 - 3 * element) * east + (element - 6) * north) * (hz / 1e9) * (0.1 if element in (1, 2) else 1)
    return amplitude * np.exp(0.3j * (element + 1))


def write_cubes(folder, names, axes, signs=(1, 1), listed=False):
    """`axes` are the types of the first three FITS axes, of which the last letter tells the role."""
    grids = dict(
        l=np.linspace(-1, 1.5, 6), m=np.linspace(-2, 2, 5), f=np.array([1.1e9, 1.01e9 if listed else 1e9, 0.9e9])
    )
    roles = [dict(X="l", L="l", Y="m", M="m", Q="f")[axis[-1]] for axis in axes]
    header = fits.Header()
    for k, (axis, role) in enumerate(zip(axes, roles, strict=True), 1):
        step = grids[role][1] - grids[role][0]
        unit = "Hz" if role == "f" else "DEG"
        for key, value in dict(CTYPE=axis, CRPIX=2, CRVAL=grids[role][1], CDELT=step, CUNIT=unit).items():
            header[f"{key}{k}"] = value
    header.update({f"GFREQ{k}": hz for k, hz in enumerate(grids["f"], 1) if listed})
    mesh = dict(zip(roles[::-1], np.meshgrid(*(grids[role] for role in roles[::-1]), indexing="ij"), strict=True))
    for element, name in names.items():
        values = ramp(element, signs[0] * np.radians(mesh["l"]), signs[1] * np.radians(mesh["m"]), mesh["f"])
        for part, array in dict(re=values.real, im=values.imag).items():
            fits.writeto(folder / f"beam_{name}_{part}.fits", array, header, overwrite=True)


LINEAR = {0: "xx", 1: "xy", 2: "yx", 3: "yy"}
CUBE = dict(type="cube", file="beam_$(corr)_$(reim).fits")


@pytest.mark.parametrize(
    ("names", "axes", "options", "keys"),
    [
        (LINEAR, ["X", "Y", "FREQ"], {}, {}),
        (LINEAR, ["FREQ", "M", "L"], dict(listed=True), {}),
        (LINEAR, ["-L", "M", "FREQ"], dict(signs=(-1, 1)), {}),
        (LINEAR, ["X", "Y", "FREQ"], dict(signs=(1, -1)), dict(l_axis=1, m_axis="-Y")),
        ({0: "RR", 3: "LL"}, ["PX", "PY", "FREQ"], {}, dict(file="beam_$(CORR)_$(reim).fits")),
    ],
)
def test_fits_cubes_are_read_along_the_axes_that_they_name(fringekit, names, axes, options, keys):
    write_cubes(fringekit.folder, names, axes, **options)
    source = Source(offset(0.6, -0.9))
    telescope = UNTURNED | dict(feeds="linear" if names == LINEAR else "circular")
    fringekit.configure([source], telescope=telescope, beam=CUBE | keys)
    east, north, _ = direct_sum.cosines(source.position, CENTRE)
    hz = 1e9 + 2e7 * np.arange(3)
    jones = np.reshape([ramp(k, east, north, hz) * (k in names) for k in range(4)], (2, 2, 3))
    assert np.allclose(autocorrelations(fringekit), np.einsum("ikf,jkf->fij", jones, jones.conj()), rtol=0, atol=5e-4)
    assert '"correlations": ' + str(len(names)) in fringekit.run("info", "--json", (CUBE | keys)["file"]).stdout


def test_a_faulty_set_of_cubes_is_named(fringekit):
    def refusal(*assignments):
        return fringekit.run("simulate", "run.toml", *(f"--set={each}" for each in assignments), status=2).stderr

    fringekit.configure([Source(CENTRE)], beam=CUBE)
    write_cubes(fringekit.folder, LINEAR, ["X", "Y", "FREQ"])
    assert "those of linear feeds, but the telescope's feeds are circular" in refusal("telescope.feeds=circular")
    assert "expected one for l of type u" in refusal("beam.l_axis=U")
    assert "name both l_axis and m_axis" in refusal("beam.l_axis=Y")
    assert "expected a pattern" in refusal("beam.file=beam_xx_re.fits")
    last = fringekit.folder / "beam_yy_im.fits"
    values, header = fits.getdata(last, header=True, memmap=False)
    fits.writeto(last, values * [1, 1, np.nan, 1, 1, 1], header, overwrite=True)
    assert "beam_yy_im.fits: pixel (3, 1, 1) is not finite" in refusal()
    fits.setval(last, "CDELT1", value=0.4)
    assert "beam_yy_im.fits: its axes differ" in refusal()
    (fringekit.folder / "beam_yx_re.fits").unlink()
    assert "beam_yx_re.fits: cannot be read" in refusal()


def through_pyuvdata(beam, source, data):
    """The visibilities of one source in a drift scan, from pyuvdata's linear interpolation and astropy's horizon."""
    frame = AltAz(obstime=Time(data.time_array, format="jd"), location=data.telescope.location)

    def east_north_up(position):
        north, east, up = position.transform_to(frame).cartesian.xyz.value
        return np.stack([east, north, up], -1)

    toward = east_north_up(source.position)
    azimuth, zenith_angle = np.arctan2(toward[:, 1], toward[:, 0]) % (2 * np.pi), np.arccos(toward[:, 2])
    where = dict(az_array=azimuth, za_array=zenith_angle, freq_array=data.freq_array)
    field, _ = beam.interp(**where, freq_interp_kind="linear", spline_opts=dict(kx=1, ky=1), return_basis_vector=False)

    along_azimuth = np.stack([-np.sin(azimuth), np.cos(azimuth), 0 * azimuth], -1)
    sky_north = np.subtract(*(east_north_up(offset(0, step, source.position)) for step in (1e-3, -1e-3)))
    sky_north /= np.linalg.norm(sky_north, axis=-1, keepdims=True)
    local, sky = [along_azimuth, np.cross(along_azimuth, toward)], [sky_north, np.cross(sky_north, toward)]
    jones = np.einsum("vpfr,vrk,srk->rfps", field, local, sky)
    i, q, u_, v = source.stokes
    products = jones @ [[i + q, u_ - 1j * v], [u_ + 1j * v, i - q]] @ jones.conj().swapaxes(2, 3)
    phase = np.exp(2j * np.pi * np.einsum("rfk,rk->rf", direct_sum.wavelengths(data), toward))
    feeds = {-5: (0, 0), -6: (1, 1), -7: (0, 1), -8: (1, 0)}
    return np.stack([products[:, :, *feeds[code]] * phase for code in data.polarization_array], -1)


def check_beamfits(fringekit, path, beam):
    band = dict(first_frequency_hz=100e6, channel_width_hz=0.4e6, channels=3, times=6, integration_s=1200.0)
    # The second passes the seam of the azimuths, due east.
    for position in SkyCoord(135 * u.deg, -38 * u.deg), SkyCoord(150 * u.deg, -29.3 * u.deg):
        source = Source(position, (2, 0.3, -0.4, 0.5))
        fringekit.configure(
            [source], scattered(4, 15), observation=DRIFT | band, beam=dict(type="beamfits", file=str(path))
        )
        for precision in "single", "double":
            data = read_strictly(fringekit.simulate("--precision", precision))
            expected = through_pyuvdata(beam, source, data)
            assert np.abs(data.data_array - expected).max() < 1e-5 * np.abs(expected).max()
    assert data.telescope.get_x_orientation_from_feeds() == beam.get_x_orientation_from_feeds()


@pytest.mark.parametrize("x_orientation", ["east", "north"])
def test_a_beamfits_file_is_interpolated_as_pyuvdata_does(fringekit, x_orientation):
    grid = dict(axis1_array=np.radians(np.arange(0, 360, 10.0)), axis2_array=np.radians(np.arange(0, 91, 5.0)))
    beam = ShortDipoleBeam(x_orientation=x_orientation).to_uvbeam(np.array([99e6, 101e6]), **grid)
    beam.data_array = beam.data_array + np.random.default_rng(2).normal(0, 0.05, (*beam.data_array.shape, 2)) @ [1, 1j]
    beam.write_beamfits(fringekit.folder / "beam.fits")
    check_beamfits(fringekit, "beam.fits", beam)
    beam.efield_to_power()
    beam.write_beamfits(fringekit.folder / "beam.fits", clobber=True)
    assert "a power beam has no phase" in fringekit.run("info", "beam.fits", status=2).stderr


def test_heras_beam_is_interpolated_as_pyuvdata_does(fringekit, public_data):
    path = public_data / "beams/NF_HERA_Dipole_small.fits"
    with pytest.warns(UserWarning, match="no information about the orientation"):
        beam = UVBeam.from_file(path, mount_type="fixed")
    check_beamfits(fringekit, path, beam)


def test_the_beam_that_is_drawn_is_the_one_that_is_simulated(fringekit):
    write_cubes(fringekit.folder, LINEAR, ["X", "Y", "FREQ"])
    fringekit.configure([], beam=CUBE)
    fringekit.run("beam", "run.toml", "--size", 32, "--scale", "2arcmin", "--time", 3, "--channel", 2)
    with fits.open(fringekit.folder / "run-beam.fits", memmap=False) as file:
        file.verify("exception")
        power, jones = file[0].data[0, 0], file["JONES"].data @ [1, 1j]
        position = WCS(file[0].header).celestial.pixel_to_world(5, 25)
    fringekit.configure([Source(position)], beam=CUBE)
    products = autocorrelations(fringekit)[3, 2]
    assert np.allclose(jones[25, 5] @ jones[25, 5].conj().T, products, rtol=0, atol=1e-9)
    assert power[25, 5] == pytest.approx(np.trace(products).real / 2, rel=1e-9)
    with Image.open(fringekit.folder / "run-beam.png") as picture:
        assert picture.format == "PNG"
    assert "use --overwrite" in fringekit.run("beam", "run.toml", status=2).stderr
    assert "from 0 to 4" in fringekit.run("beam", "run.toml", "--time", 5, status=2).stderr
