"""`image` with a range of times, about another centre, and divided by the primary beam."""

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits

import direct_sum
import sets
from program import CENTRE, START, Source, offset, read_strictly, scattered


def test_a_range_of_times_is_the_image_of_those_rows(fringekit):
    fringekit.configure([Source(offset(0.05, -0.03))], noise=dict(sefd_jy=1e5, seed=1))
    path = fringekit.simulate()
    start, end = (START + seconds * u.s for seconds in (900, 2400))
    image = fringekit.image(path, "--start", start.isot, "--end", end.mjd, size=64)
    data = read_strictly(path)
    data.select(times=np.unique(data.time_array)[1:4])
    places = image.wcs.celestial.pixel_to_world(np.arange(64), np.arange(64))
    assert np.abs(image.pixels.diagonal() - direct_sum.dirty(data, places, CENTRE)).max() < 1e-4
    assert image.header["MJD-OBS"] == pytest.approx((START + 600 * u.s).mjd, abs=1e-8)
    refusal = fringekit.run("image", path, "--start", "2020-01-01", "--output", "a.fits", status=2).stderr
    assert "the data's run from 2019-03-01T20:05:00.000 to 2019-03-01T20:45:00.000" in refusal


@pytest.mark.parametrize("centre", ["152.5deg,-43.25deg", "10h10m00s -43d15m00s", "10:10:00, -43.15.00"])
def test_another_centre_gives_the_direct_sum_there(fringekit, centre):
    fringekit.configure([Source(SkyCoord(152.52, -43.26, unit="deg"))])
    path = fringekit.simulate()
    image = fringekit.image(path, "--phase-centre", centre, size=64)
    assert (image.header["CRVAL1"], image.header["CRVAL2"]) == pytest.approx((152.5, -43.25), abs=1e-9)
    places = image.wcs.celestial.pixel_to_world(*np.indices((64, 64))[::-1].reshape(2, -1))
    assert np.abs(image.pixels.ravel() - direct_sum.dirty(read_strictly(path), places, CENTRE)).max() < 1e-4
    assert image.pixels.max() > 0.9


BEAMS = {
    "gaussian": dict(beam=dict(type="gaussian", fwhm_deg=1.0, reference_frequency_hz=1e9)),
    "mixed": {
        "beam": dict(type="airy", diameter_m=15.0),
        "beam.large": dict(antennas=["*[147]"], type="airy", diameter_m=25.0),
    },
}


@pytest.mark.parametrize("flags", [[], ["--robust", -1], ["--cube"], ["--phase-centre", "150.3deg,-44.9deg"]], ids=str)
@pytest.mark.parametrize("beam", BEAMS)
def test_the_beam_is_divided_out_with_the_images_own_weights(fringekit, beam, flags):
    observation = dict(channels=5, channel_width_hz=8e7, times=6, integration_s=3000.0)
    sized = dict(size=300, scale="30arcsec")
    fringekit.configure([Source(CENTRE)], scattered(12, 80), observation=observation)
    place = fringekit.image(fringekit.simulate(), *flags, **sized).wcs.celestial.pixel_to_world(131, 181)
    fringekit.configure([Source(place, (2, 0.4, 0, 0))], scattered(12, 80), observation=observation, **BEAMS[beam])
    path = sets.simulate(fringekit)
    with sets.table(path, writable=True) as main:
        flagged = main.getcol("FLAG")
        flagged[::2, 1:4] = True
        main.putcol("FLAG", flagged)
    apparent = fringekit.image(path, *flags, **sized).pixels
    fringekit.image(path, "--beam", "run.toml", "--beam-image", "beam.fits", *flags, **sized)
    corrected, power = (fits.getdata(fringekit.folder / name)[0] for name in ["sky.fits", "beam.fits"])
    assert apparent[181, 131] < 1.7
    assert corrected[:, 181, 131] == pytest.approx(2, rel=3e-4)
    assert np.array_equal(np.isnan(corrected), power < 0.1)
    assert np.isnan(corrected).any()


def test_an_airy_beam_needs_no_diameter_for_a_gap_in_the_antennas(fringekit):
    fringekit.configure([Source(CENTRE)], scattered(6, 80))
    path = sets.simulate(fringekit)
    with sets.table(path / "ANTENNA", writable=True) as antennas:
        antennas.addrows(1)
        antennas.putcell("POSITION", 6, np.zeros(3))
        antennas.putcol("DISH_DIAMETER", np.array([25.0] * 6 + [0]))
    sized = dict(size=64, scale="30arcsec")
    beams = []
    for keys in ["diameter_m = 25.0", ""]:
        (fringekit.folder / "beam.toml").write_text(f'[beam]\ntype = "airy"\n{keys}\n')
        fringekit.image(path, "--beam", "beam.toml", "--beam-image", "beam.fits", **sized)
        beams.append(fits.getdata(fringekit.folder / "beam.fits", memmap=False))
    assert np.array_equal(*beams)
    with sets.table(path / "ANTENNA", writable=True) as antennas:
        antennas.putcell("DISH_DIAMETER", 2, 0.0)
    assert "diameter_m" in fringekit.run("image", path, "--beam", "beam.toml", "--output", "x.fits", status=2).stderr


@pytest.mark.parametrize(("times", "integration_s"), [(4, 150.0), (120, 5.0), (300, 48.0)])
def test_the_beam_of_a_drift_scan_is_followed_across_the_sky(fringekit, times, integration_s):
    observation = dict(mode="drift", ra_deg=None, dec_deg=None, times=times, integration_s=integration_s, channels=2)
    changes = dict(observation=observation, beam=dict(type="airy", diameter_m=14.0))
    fringekit.configure([Source(CENTRE)], scattered(6, 80), **changes)
    place = fringekit.image(fringekit.simulate(), size=16, scale="1arcmin").wcs.celestial.pixel_to_world(5, 12)
    fringekit.configure([Source(place)], scattered(6, 80), **changes)
    image = fringekit.image(fringekit.simulate(), "--beam", "run.toml", "--beam-cutoff", 1e-3, size=16, scale="1arcmin")
    assert image.pixels[12, 5] == pytest.approx(1, rel=2e-3)
