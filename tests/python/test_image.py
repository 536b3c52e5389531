import re
import warnings
from pathlib import Path

import astropy.units as u
import ducc0
import h5py
import numpy as np
import PIL.Image
import pytest
from astropy.coordinates import AltAz, EarthLocation, SkyCoord
from astropy.io import fits
from astropy.time import Time
from astropy.utils import iers
from astropy.wcs import WCS
from casacore import images
from pyuvdata import UVData
from scipy.optimize import curve_fit

import direct_sum
import sets
from program import CENTRE, START, Source, offset, read_strictly, scattered

FIELD = [Source(offset(0.1, -0.05), (2, 0.5, 0, 0.3)), Source(offset(-0.12, 0.13), (1, 0, 0, 0), -1, (40, 10, 30))]


def error_against_direct_sum(image, data, centre=CENTRE):
    """At the peak and at random pixels, relative to the peak."""
    x, y = np.column_stack([image.peak(), np.random.default_rng(2).integers(len(image.pixels), size=(2, 200))])
    expected = direct_sum.dirty(data, image.wcs.celestial.pixel_to_world(x, y), centre)
    return np.abs(image.pixels[y, x] - expected).max() / expected[0]


def ducc_image(data, vis, weight, size, pixel_rad):
    """Normalised, as (y, x), from (row, channel) arrays in UVH5's convention."""
    options = dict(npix_x=size, npix_y=size, pixsize_x=pixel_rad, pixsize_y=pixel_rad, epsilon=1e-12)
    options |= dict(do_wgridding=True, divide_by_n=False, flip_v=True)
    vis, weight = np.where(weight > 0, vis, 0).astype(complex), np.ascontiguousarray(weight, float)
    dirty = ducc0.wgridder.vis2dirty(uvw=data.uvw_array, freq=data.freq_array, vis=vis, wgt=weight, **options)
    return dirty.T / weight.sum()


def correlation(data, name):
    return data.data_array[..., data.get_pols().index(name)]


def imaging_weights(data, field_rad, robustness):
    """Briggs's, or uniform ones for a robustness of None."""
    uv = direct_sum.wavelengths(data)[..., :2]
    cells = np.floor(np.where(uv[..., 1:] < 0, -uv, uv) * field_rad)
    _, cell, count = np.unique(cells.reshape(-1, 2), axis=0, return_inverse=True, return_counts=True)
    density = count[cell].reshape(uv.shape[:2])
    if robustness is None:
        return 1 / density
    return 1 / (1 + density * (5 * 10.0**-robustness) ** 2 * count.sum() / (count**2).sum())


def l2_error(got, expected):
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def read_fits(path):
    with warnings.catch_warnings(action="error"), fits.open(path, memmap=False) as file:
        file.verify("exception")
        return file[0].data, file[0].header, WCS(file[0].header), file["BEAMS"].data if "BEAMS" in file else None


@pytest.mark.parametrize(("ra_deg", "dec_deg"), [(150, -45), (359.99, -80), (130, 10), (150, -90)])
def test_the_wcs_puts_a_source_in_the_brightest_pixel(fringekit, ra_deg, dec_deg):
    centre = SkyCoord(ra_deg, dec_deg, unit="deg")
    position = offset(61 * 5 / 3600, -40 * 5 / 3600, centre)
    fringekit.configure([Source(position, (2, 0.5, 0, 0))], centre=centre)
    image = fringekit.image(fringekit.simulate())
    assert image.peak() == (128 - 61, 128 - 40)
    assert np.allclose(image.wcs.celestial.world_to_pixel(position), image.peak(), rtol=0, atol=0.01)
    assert image.pixels.max() == pytest.approx(2, rel=1e-4)


@pytest.mark.parametrize(("precision", "bits"), [("single", -32), ("double", -64)])
def test_the_image_is_the_direct_sum(fringekit, precision, bits):
    fringekit.configure(FIELD, observation=dict(autocorrelations=True))
    path = fringekit.simulate()
    image = fringekit.image(path, "--precision", precision, "--png", "sky.png")
    assert error_against_direct_sum(image, read_strictly(path)) < 1e-4
    assert (image.header["BITPIX"], image.header["BUNIT"]) == (bits, "Jy/beam")
    assert image.header["MJD-OBS"] == pytest.approx(START.mjd, abs=1e-8)
    assert image.wcs.spectral.pixel_to_world_values(0) == pytest.approx(1.02e9)
    with PIL.Image.open(fringekit.folder / "sky.png") as picture:
        assert len(picture.getcolors(1 << 24)) > 200


def test_a_file_that_pyuvdata_wrote_with_windows_weights_flags_and_rows_in_any_order(fringekit):
    fringekit.configure(FIELD)
    data = read_strictly(fringekit.simulate())
    random = np.random.default_rng(3)
    data.conjugate_bls(np.flatnonzero(data.ant_1_array % 2))
    data.reorder_blts(order=random.permutation(data.Nblts))
    data.select(blt_inds=np.arange(data.Nblts - 20))
    data.reorder_pols(order=np.array([2, 1, 3, 0]))
    data.nsample_array[:] = random.uniform(0.1, 3, (data.Nblts, data.Nfreqs, 1))
    data.flag_array[:] = random.random((data.Nblts, data.Nfreqs, 1)) < 0.3
    data.data_array[data.flag_array] = np.nan
    data.Nspws, data.spw_array, data.flex_spw_id_array = 2, np.array([0, 1]), np.array([0, 0, 1])
    data.write_uvh5(fringekit.folder / "peer.uvh5", data_compression="lzf", nsample_compression="gzip")
    assert error_against_direct_sum(fringekit.image("peer.uvh5"), data) < 1e-4


@pytest.mark.parametrize(
    ("flags", "robustness", "tolerance"),
    [
        ((), 20, 1e-4),
        (("--weight", "uniform", "--tolerance", "1e-5"), None, 1e-5),
        (("--weight", "Briggs", "--robust", "-0.5", "--precision", "double", "--tolerance", "1e-10"), -0.5, 1e-10),
        (("--robust", "0", "--w-projection"), 0, 0.05),
    ],
)
def test_a_wide_image_and_its_psf_are_those_of_ducc0(fringekit, flags, robustness, tolerance):
    sources = [Source(offset(4, -3), (2, 0.5, 0, 0)), Source(offset(-5, 5.5))]
    fringekit.configure(sources, layout=scattered(20, 30))
    data = read_strictly(fringekit.simulate("--precision", "double"))
    image = fringekit.image("vis.uvh5", "--psf", "psf.fits", *flags, scale="3arcmin")
    pixel_rad = np.radians(3 / 60)
    weight = imaging_weights(data, 256 * pixel_rad, robustness)
    stokes_i = (correlation(data, "nn") + correlation(data, "ee")) / 2
    assert l2_error(image.pixels, ducc_image(data, stokes_i, weight, 256, pixel_rad)) < tolerance
    psf = read_fits(fringekit.folder / "psf.fits")[0][0, 0]
    assert l2_error(psf, ducc_image(data, np.ones(weight.shape), weight, 256, pixel_rad)) < tolerance


def test_the_beam_in_both_headers_fits_the_main_lobe(fringekit):
    fringekit.configure(FIELD, layout=scattered(30, 1500) @ np.array([[1, 0.5, 0], [0, 0.5, 0], [0, 0, 1]]))
    image = fringekit.image(fringekit.simulate(), "--psf", "psf.fits", "--weight", "uniform", scale="2arcsec")
    psf, header, wcs, _ = read_fits(fringekit.folder / "psf.fits")
    beam = [header[key] for key in ("BMAJ", "BMIN", "BPA")]
    assert beam == [image.header[key] for key in ("BMAJ", "BMIN", "BPA")]

    def gaussian(polar, major, minor, angle):
        radius, turn = polar[0], np.radians(polar[1] - angle)
        return 16 ** -((radius * np.cos(turn) / major) ** 2 + (radius * np.sin(turn) / minor) ** 2)

    y, x = np.nonzero(psf[0, 0] > 0.35)
    lobe = wcs.celestial.pixel_to_world(x, y)
    polar = CENTRE.separation(lobe).deg, CENTRE.position_angle(lobe).deg
    fitted, _ = curve_fit(gaussian, polar, psf[0, 0, y, x], (0.01, 0.003, -45))
    assert beam[0] > 1.5 * beam[1]
    assert beam == pytest.approx(fitted, rel=0.01)


def test_a_taper_and_a_uv_range_shape_the_weights(fringekit):
    fringekit.configure(FIELD)
    data = read_strictly(fringekit.simulate())
    image = fringekit.image("vis.uvh5", "--taper", "20arcsec", "--uv-range", "2000:8k")
    length = np.linalg.norm(direct_sum.wavelengths(data)[..., :2], axis=-1)
    weight = np.exp(-((np.pi * np.radians(20 / 3600) * length) ** 2) / np.log(16)) * (abs(length - 5000) < 3000)
    stokes_i = (correlation(data, "nn") + correlation(data, "ee")) / 2
    assert l2_error(image.pixels, ducc_image(data, stokes_i, weight, 256, np.radians(5 / 3600))) < 1e-4


@pytest.mark.parametrize("x_orientation", ["north", "east"])
def test_a_cube_holds_each_stokes_parameter_at_each_frequency(fringekit, x_orientation):
    stokes = np.array([2, 0.5, -0.3, 0.1])
    position = offset(30 * 5 / 3600, 20 * 5 / 3600)
    fringekit.configure([Source(position, tuple(stokes), -1)], observation=dict(channel_width_hz=-1e8))
    data = read_strictly(fringekit.simulate())
    if x_orientation == "east":
        data.telescope.set_feeds_from_x_orientation("east", feeds=["x", "y"])
        data.polarization_array = np.array([{-5: -6, -6: -5, -7: -8, -8: -7}[code] for code in data.polarization_array])
        data.write_uvh5(fringekit.folder / "vis.uvh5", clobber=True)
    flags = "--size", 128, "--scale", "5arcsec", "--stokes", "IQUV", "--cube", "--png", "cube.png"
    assert (
        "parallactic rotation is not removed"
        in fringekit.run("image", "vis.uvh5", "--output", "cube.fits", *flags).stderr
    )
    cube, header, wcs, beams = read_fits(fringekit.folder / "cube.fits")
    frequency_hz = wcs.spectral.pixel_to_world_values(np.arange(3))
    assert frequency_hz == pytest.approx([8e8, 9e8, 1e9])
    assert list(wcs.sub(["stokes"]).pixel_to_world(np.arange(4)).symbol) == list("IQUV")
    assert cube[:, :, 64 + 20, 64 - 30] == pytest.approx(np.outer(stokes, 1e9 / frequency_hz), abs=2e-4)
    assert list(zip(beams["POL"], beams["CHAN"], strict=True)) == list(np.ndindex(4, 3))
    assert beams["BMAJ"][:3] * frequency_hz == pytest.approx(3600 * header["BMAJ"] * 8e8, rel=0.03)


def test_the_rotation_of_simulated_dishes_is_removed(fringekit):
    beam = dict(type="gaussian", fwhm_deg=2.0, reference_frequency_hz=1e9)
    fringekit.configure([Source(CENTRE, (2, 0.5, -0.3, 0.1))], beam=beam)
    flags = "--size", 64, "--scale", "5arcsec", "--stokes", "IQUV", "--output", "sky.fits", "--overwrite"
    assert "are removed" in fringekit.run("image", fringekit.simulate(), *flags).stderr
    assert fits.getdata(fringekit.folder / "sky.fits")[:, 0, 32, 32] == pytest.approx([2, 0.5, -0.3, 0.1], abs=2e-4)
    assert "not removed" in fringekit.run("image", "vis.uvh5", *flags, "--polarisation-frame", "sky").stderr
    assert abs(fits.getdata(fringekit.folder / "sky.fits")[1, 0, 32, 32] - 0.5) > 0.1


def test_a_simulated_drift_scan_is_imaged_about_the_zenith(fringekit):
    overhead = AltAz(obstime=START + 1500 * u.s, location=EarthLocation.from_geodetic(21, -31, 1000))
    zenith = SkyCoord(SkyCoord(0, 90, unit="deg", frame=overhead).icrs.frame)
    source = Source(offset(20 / 60, -9 / 60, zenith), (2, 0.5, -0.3, 0.1))
    fringekit.configure([source], layout=scattered(12, 100), observation=dict(mode="drift", ra_deg=None, dec_deg=None))
    image = fringekit.image(fringekit.simulate(), "--stokes", "IQUV", size=64, scale="1arcmin")
    assert image.wcs.celestial.pixel_to_world(32, 32).separation(zenith).arcsec < 0.01
    assert fits.getdata(fringekit.folder / "sky.fits")[:, 0, 32 - 9, 32 - 20] == pytest.approx(source.stokes, abs=2e-4)


@pytest.mark.filterwarnings("ignore")
def test_a_field_a_window_and_a_column_are_chosen_from_a_measurement_set(fringekit):
    fringekit.configure([Source(CENTRE, (2, 0, 0, 0), -1)], observation=dict(channels=4, channel_width_hz=1e8))
    data = read_strictly(fringekit.simulate())
    data.Nspws, data.spw_array, data.flex_spw_id_array = 2, np.array([0, 1]), np.array([0, 0, 1, 1])
    other = offset(0, 10 * 5 / 3600)
    data.phase(
        ra=other.ra.rad, dec=other.dec.rad, cat_name="North", select_mask=data.time_array > data.time_array.mean()
    )
    data.write_ms(str(fringekit.folder / "two.ms"), corrected_data=3 * data.data_array)
    flux = 2e9 / data.freq_array

    def peak(*flags):
        image = fringekit.image("two.ms", *flags, size=64)
        return *image.peak(), image.pixels.max()

    assert peak() == pytest.approx((32, 32, 3 * flux.mean()), rel=1e-4)
    assert peak("--column", "DATA", "--window", 1) == pytest.approx((32, 32, flux[2:].mean()), rel=1e-4)
    assert peak("--field", "north", "--band", "1.1GHz:1200MHz") == pytest.approx(
        (32, 22, 3 * flux[1:3].mean()), rel=1e-4
    )
    command = "image", "two.ms", "--size", 64, "--cube", "--output", "cube.fits"
    said = fringekit.run(*command).stderr
    assert "column CORRECTED_DATA" in said
    assert "1 (North)" in said
    assert fits.getdata(fringekit.folder / "cube.fits")[0, :, 32, 32] == pytest.approx(3 * flux, rel=1e-4)


def test_the_header_names_the_frame_and_the_hand_of_the_data(fringekit):
    fringekit.configure(FIELD, observation=dict(scalar=True))
    path = sets.simulate(fringekit)
    with sets.table(path / "SPECTRAL_WINDOW", writable=True) as windows:
        windows.putcell("MEAS_FREQ_REF", 0, 1)
    fringekit.image(path, "--cube", size=32)
    coordinates = images.image(str(fringekit.folder / "sky.fits")).coordinates()
    assert coordinates.get_coordinate("spectral").get_frame() == "LSRK"
    assert coordinates.get_coordinate("stokes").get_stokes() == ["XX"]


def test_casacore_reads_a_cube_and_its_beams_without_complaint(fringekit, capfd):
    fringekit.configure(FIELD)
    header = fringekit.image(fringekit.simulate(), "--stokes", "IV", "--cube", size=64, scale="6arcsec").header
    cube = images.image(str(fringekit.folder / "sky.fits"))
    assert cube.coordinates().get_coordinate("stokes").get_stokes() == ["I", "V"]
    assert cube.imageinfo()["perplanebeams"]["*0"]["major"]["value"] == pytest.approx(3600 * header["BMAJ"])
    assert not re.search("WARN|SEVERE|FITS card", "".join(capfd.readouterr()))


def test_the_proposed_size_and_scale_can_be_typed_back(fringekit):
    fringekit.configure([Source(offset(0.2, 0.1))], layout=scattered(12, 200))
    said = fringekit.run("image", fringekit.simulate(), "--output", "proposed.fits").stderr
    assert "off the uv grid" not in said
    size, scale = re.search(r"--size (\d+) --scale (\S+)", said).groups()
    image = fringekit.image("vis.uvh5", size=size, scale=scale)
    assert l2_error(image.pixels, fits.getdata(fringekit.folder / "proposed.fits")[0, 0]) < 1e-5
    assert 2.5 < image.header["BMIN"] / image.header["CDELT2"] < 8
    assert image.wcs.celestial.pixel_to_world(*image.peak()).separation(offset(0.2, 0.1)).deg < image.header["CDELT2"]


def phase_drift_scan(data, centre):
    """By astropy alone, since pyuvdata's v axis is 2 arcseconds from its north."""
    frame = AltAz(obstime=Time(data.time_array, format="jd"), location=data.telescope.location)
    w, north, south = (
        centre.directional_offset_by(0, step * u.arcsec).transform_to(frame).cartesian.xyz.value[[1, 0, 2]].T
        for step in (0, 1, -1)
    )
    v = (north - south) / np.linalg.norm(north - south, axis=1, keepdims=True)
    data.uvw_array = np.einsum("rk,ark->ra", data.uvw_array, [np.cross(v, w), v, w], order="C")
    data.data_array = data.data_array * np.exp(-2j * np.pi * direct_sum.wavelengths(data)[..., 2:])


def no_polar_motion(table, jd1, jd2=0.0, return_status=False):
    zeros = np.zeros(np.shape(jd1))
    return (zeros * u.arcsec, zeros * u.arcsec, zeros.astype(int))[: 3 if return_status else 2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["zen.2458098*", "zen.2458432*", "gleam_triangle*", "simulated_bda*", "ata.*"])
def test_real_files_give_the_image_of_astropys_phasing_and_ducc0(fringekit, public_data, name, monkeypatch):
    # The files hold no polar motion, which astropy would look up.
    monkeypatch.setattr(iers.IERS, "pm_xy", no_polar_motion)
    path = next((public_data / "vis").glob(name))
    said = fringekit.run("image", path, "--size", 64, "--output", "sky.fits", "--precision", "double").stderr
    pixels, header, wcs, _ = read_fits(fringekit.folder / "sky.fits")
    data = UVData.from_file(path)
    drifts = next(iter(data.phase_center_catalog.values()))["cat_type"] == "unprojected"
    assert ("phased to the zenith" in said) == drifts
    if drifts:
        centre = wcs.celestial.pixel_to_world(32, 32)
        middle = Time((data.time_array.min() + data.time_array.max()) / 2, format="jd")
        assert centre.transform_to(AltAz(obstime=middle, location=data.telescope.location)).alt.deg > 89.99
        phase_drift_scan(data, centre)
    hands = [k for k, code in enumerate(data.polarization_array) if code in (-5, -6, 1)]
    weight = data.nsample_array[..., hands].min(axis=-1)
    assert ("weighted equally" in said) == (weight.max() <= 0)
    weight = np.where(weight.max() > 0, weight, 1) * ~data.flag_array[..., hands].any(axis=-1)
    weight *= (data.ant_1_array != data.ant_2_array)[:, None]
    scale = 2 if data.pol_convention == "sum" or "pyuvsim" in data.history else 1
    expected = ducc_image(
        data, scale * data.data_array[..., hands].mean(axis=-1), weight, 64, np.radians(header["CDELT2"])
    )
    assert l2_error(pixels[0, 0], expected) < 1e-4


def test_the_example_peaks_on_its_quasar(fringekit):
    example = Path(__file__).parents[2] / "examples/observation/observation.toml"
    fringekit.run("simulate", example, "--output", "field.uvh5", "--set", "observation.times=12")
    image = fringekit.image("field.uvh5", size=512, scale="6arcsec")
    assert image.wcs.celestial.pixel_to_world(*image.peak()).separation(offset(-13 / 60, 12 / 60)).arcsec < 6


@pytest.mark.parametrize("swap_xy", [False, True])
def test_dipoles_at_the_zenith_give_back_the_signs_of_every_stokes_parameter(fringekit, swap_xy):
    stokes = (2, 0.5, -0.3, 0.1)
    zenith = SkyCoord(120, -31, unit="deg")
    (fringekit.folder / "station.txt").write_text("0 0\n1 0\n0 1\n")
    beam = dict(type="aperture_array", station="station.txt", swap_xy=swap_xy)
    fringekit.configure(
        [Source(zenith, stokes)], centre=zenith, observation=dict(times=1, integration_s=1.0), beam=beam
    )
    fringekit.run(
        "image", fringekit.simulate(), "--size", 64, "--scale", "5arcsec", "--stokes", "IQUV", "--output", "s.fits"
    )
    assert read_fits(fringekit.folder / "s.fits")[0][:, 0, 32, 32] == pytest.approx(stokes, abs=0.01)


def test_the_last_channel_of_a_file_with_more_than_two_to_the_31_values(fringekit):
    fringekit.configure(FIELD, observation=dict(channels=1, times=130, integration_s=20.0))
    path = fringekit.simulate()
    expected = fringekit.image(path, size=64).pixels
    channels = 1 << 16
    with h5py.File(path, "r+") as file:
        # Chunks that are never written take no room.
        for name in "Data/visdata", "Data/flags", "Data/nsamples":
            values = file.pop(name)[:]
            shape = len(values), channels, 4
            file.create_dataset(name, shape, values.dtype, chunks=(len(values), 1, 4))[:, -1:] = values
        assert file["Data/visdata"].size > 1 << 31
        header = file["Header"]
        wide = dict(freq_array=1e9 + 1e3 * np.arange(1 - channels, 1), channel_width=np.full(channels, 1e3))
        for name, values in (wide | dict(flex_spw_id_array=header["flex_spw_id_array"][:].repeat(channels))).items():
            del header[name]
            header[name] = values
        header["Nfreqs"][()] = channels
    assert fringekit.image(path, "--band", "999.9995MHz:1001MHz", size=64).pixels == pytest.approx(expected, abs=1e-5)
