from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from astropy.coordinates import SkyCoord

import direct_sum
from program import CENTRE, START, Source, offset, read_strictly

FIELD = [Source(offset(0.1, -0.05), (2, 0.5, 0, 0.3)), Source(offset(-0.12, 0.13), (1, 0, 0, 0), -1, (40, 10, 30))]


def error_against_direct_sum(image, data, centre=CENTRE):
    """At the peak and at random pixels, relative to the peak."""
    x, y = np.column_stack([image.peak(), np.random.default_rng(2).integers(len(image.pixels), size=(2, 200))])
    expected = direct_sum.dirty(data, image.wcs.celestial.pixel_to_world(x, y), centre)
    return np.abs(image.pixels[y, x] - expected).max() / expected[0]


@pytest.mark.parametrize(("ra_deg", "dec_deg"), [(150, -45), (359.99, -80), (130, 10), (150, -90)])
def test_the_wcs_puts_a_source_in_the_brightest_pixel(fringekit, ra_deg, dec_deg):
    centre = SkyCoord(ra_deg, dec_deg, unit="deg")
    position = offset(61 * 5 / 3600, -40 * 5 / 3600, centre)
    fringekit.configure([Source(position, (2, 0.5, 0, 0))], centre=centre)
    image = fringekit.image(fringekit.simulate())
    assert image.peak() == (128 - 61, 128 - 40)
    assert np.allclose(image.wcs.celestial.world_to_pixel(position), image.peak(), rtol=0, atol=0.01)
    assert image.pixels.max() == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(("precision", "bits"), [("single", -32), ("double", -64)])
def test_the_image_is_the_direct_sum(fringekit, precision, bits):
    fringekit.configure(FIELD, observation=dict(autocorrelations=True))
    path = fringekit.simulate()
    image = fringekit.image(path, "--precision", precision, "--png", "sky.png")
    assert error_against_direct_sum(image, read_strictly(path)) < 0.01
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
    assert error_against_direct_sum(fringekit.image("peer.uvh5"), data) < 0.01


def test_the_example_peaks_on_its_quasar(fringekit):
    example = Path(__file__).parents[2] / "examples/observation/observation.toml"
    fringekit.run("simulate", example, "--output", "field.uvh5", "--set", "observation.times=12")
    image = fringekit.image("field.uvh5", size=512, scale="6arcsec")
    assert image.wcs.celestial.pixel_to_world(*image.peak()).separation(offset(-13 / 60, 12 / 60)).arcsec < 6
