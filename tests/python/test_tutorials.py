"""The tutorials end with the results that they promise."""

import h5py
import healpy
import numpy as np
import pytest
from astropy import units
from astropy.coordinates import AltAz, EarthLocation, SkyCoord
from astropy.io import fits
from astropy.time import Time
from astropy.wcs import WCS
from scipy.special import j1

from manual import run_examples


def test_the_readmes_commands_run_and_their_subtraction_leaves_noise(fringekit):
    run_examples(fringekit, "README.md")
    field, residual = (fits.getdata(fringekit.folder / name) for name in ["field.fits", "noise.fits"])
    # The example has 40 dishes with an SEFD of 450 Jy, 64 MHz and four hours.
    thermal_jy = 450 / np.sqrt(2 * 40 * 39 * 64e6 * 4 * 3600)
    assert field.max() > 0.5
    assert 0.8 * thermal_jy < residual.std() < 1.2 * thermal_jy
    assert np.abs(residual).max() < 6 * thermal_jy


def test_getting_started_finds_the_bright_source_and_its_gain_errors_raise_the_residual(fringekit):
    run_examples(fringekit, "docs/getting-started.md")
    first, errors = (fits.getdata(fringekit.folder / f"{name}.fits")[0, 0] for name in ["first", "errors"])
    assert first[128, 128] == pytest.approx(1, rel=0.02)
    # The sky has no source in this corner.
    assert errors[:64, :64].std() > 5 * first[:64, :64].std()


def test_the_tutorial_ends_with_the_true_fluxes_and_a_residual_of_noise(fringekit):
    run_examples(fringekit, "docs/tutorial-imaging.md")
    clean, residual, dirty, subtracted = (
        fits.getdata(fringekit.folder / f"{name}.fits")[0, 0] for name in ["clean", "residual", "dirty", "subtracted"]
    )
    wcs = WCS(fits.getheader(fringekit.folder / "clean.fits")).celestial
    for place in ["10h01m00s -44d50m00s", "09h57m30s -45d20m00s", "10h03m10s -45d33m00s"]:
        x, y = np.rint(wcs.world_to_pixel(SkyCoord(place))).astype(int)
        # The logarithm of a Gaussian is a parabola, whose top lies between the pixels.
        logs = np.log(clean[y - 1 : y + 2, x - 1 : x + 2])
        rises = [(low - high) ** 2 / (8 * (2 * top - low - high)) for low, top, high in (logs[1], logs[:, 1])]
        assert np.exp(logs[1, 1] + sum(rises)) == pytest.approx(0.01, rel=0.02)
    assert dirty[y, x] < 0.0025
    assert np.isnan(clean[0, 0])
    assert np.abs(residual).max() < 5 * residual.std() < dirty.std()
    assert np.abs(subtracted - residual).max() < 0.1 * residual.std()


def test_the_drift_scan_peaks_at_the_galactic_centre_with_the_flux_in_its_beam(fringekit):
    run_examples(fringekit, "docs/tutorial-drift-scan.md")
    assert (fringekit.folder / "drift.png").exists()
    with h5py.File(fringekit.folder / "drift.uvh5") as file:
        header = file["Header"]
        rows = np.flatnonzero(header["ant_2_array"][()] == 0)
        xx_jy = file["Data/visdata"][:, 0, 0][rows].real
        peak = rows[xx_jy.argmax()]
        assert header["lst_array"][peak] * 12 / np.pi == pytest.approx(17.7, abs=0.3)
        here = AltAz(obstime=Time(header["time_array"][peak], format="jd"), location=EarthLocation(21.43, -30.72, 1050))
    kelvin = healpy.read_map(fringekit.folder / "galaxy.fits") * (100 / 150) ** -2.55 * units.K
    centres = SkyCoord(*healpy.pix2ang(64, np.arange(kelvin.size), lonlat=True), unit="deg", frame="galactic")
    altitude = centres.transform_to(here).alt.rad
    x = np.pi * 14 * 1e8 / 299792458 * np.cos(altitude)
    jy_per_sr = kelvin.to_value("Jy/sr", units.brightness_temperature(100 * units.MHz))
    in_beam_jy = np.sum(jy_per_sr * (2 * j1(x) / x) ** 2 * (altitude > 0)) * healpy.nside2pixarea(64)
    assert xx_jy.max() == pytest.approx(in_beam_jy, rel=1e-4)


def test_subtracting_the_calibrated_patch_leaves_the_target_and_noise(fringekit):
    run_examples(fringekit, "docs/tutorial-subtraction.md")
    after, residual, uncalibrated = (
        fits.getdata(fringekit.folder / f"{name}.fits")[0, 0] for name in ["after", "peeled", "uncalibrated"]
    )
    # The example has 24 stations with an SEFD of 3000 Jy, 12 MHz and two hours.
    thermal_jy = 3000 / np.sqrt(2 * 24 * 23 * 12e6 * 2 * 3600)
    assert after[256, 256] == pytest.approx(2, rel=0.1)
    assert 0.8 * thermal_jy < residual.std() < 1.2 * thermal_jy
    assert uncalibrated.std() > 1000 * thermal_jy
