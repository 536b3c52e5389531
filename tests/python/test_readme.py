import re
import shlex
from pathlib import Path

import numpy as np
from astropy.io import fits

ROOT = Path(__file__).parents[2]


def test_the_readmes_commands_run_and_their_subtraction_leaves_noise(fringekit):
    (fringekit.folder / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / "README.md").read_text().replace("\\\n", " ")
    for command in re.findall(r"^fringekit (?=simulate |image |predict )(.*)$", text, re.MULTILINE):
        fringekit.run(*shlex.split(command))
    field, residual = (fits.getdata(fringekit.folder / name) for name in ["field.fits", "residual.fits"])
    # The example has 40 dishes with an SEFD of 450 Jy, 64 MHz and four hours.
    thermal_jy = 450 / np.sqrt(2 * 40 * 39 * 64e6 * 4 * 3600)
    assert field.max() > 0.5
    assert 0.8 * thermal_jy < residual.std() < 1.2 * thermal_jy
    assert np.abs(residual).max() < 6 * thermal_jy
