import importlib.util
import re
import shlex
import subprocess
import sys
from pathlib import Path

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

ROOT = Path(__file__).parents[2]


def run_commands_of(fringekit, page):
    (fringekit.folder / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / page).read_text().replace("\\\n", " ")
    steps = r"^fringekit (?=simulate |image |predict |info )(.*)$|^```python\n([^`]*)"
    for command, script in re.findall(steps, text, re.MULTILINE):
        if command:
            fringekit.run(*shlex.split(command))
        else:
            subprocess.run([sys.executable, "-c", script], cwd=fringekit.folder, check=True)


def test_the_readmes_commands_run_and_their_subtraction_leaves_noise(fringekit):
    run_commands_of(fringekit, "README.md")
    field, residual = (fits.getdata(fringekit.folder / name) for name in ["field.fits", "residual.fits"])
    # The example has 40 dishes with an SEFD of 450 Jy, 64 MHz and four hours.
    thermal_jy = 450 / np.sqrt(2 * 40 * 39 * 64e6 * 4 * 3600)
    assert field.max() > 0.5
    assert 0.8 * thermal_jy < residual.std() < 1.2 * thermal_jy
    assert np.abs(residual).max() < 6 * thermal_jy


def test_the_tutorial_ends_with_the_true_fluxes_and_a_residual_of_noise(fringekit):
    run_commands_of(fringekit, "docs/tutorial-imaging.md")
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
    run_commands_of(fringekit, "docs/tutorial-drift-scan.md")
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


@pytest.mark.skipif(not importlib.util.find_spec("dp3"), reason="dp3 is not installed")
def test_subtracting_the_calibrated_patch_leaves_the_target_and_noise(fringekit):
    run_commands_of(fringekit, "docs/solutions.md")
    after, residual, uncalibrated = (
        fits.getdata(fringekit.folder / f"{name}.fits")[0, 0] for name in ["after", "residual", "uncalibrated"]
    )
    # The example has 24 stations with an SEFD of 3000 Jy, 12 MHz and two hours.
    thermal_jy = 3000 / np.sqrt(2 * 24 * 23 * 12e6 * 2 * 3600)
    assert after[256, 256] == pytest.approx(2, rel=0.1)
    assert 0.8 * thermal_jy < residual.std() < 1.2 * thermal_jy
    assert uncalibrated.std() > 1000 * thermal_jy
