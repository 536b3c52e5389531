"""Simulates and images an observation with the installed Python package, into the FITS file that is named second."""

import sys
from pathlib import Path

import fringekit as fk

if not Path(fk.__file__).is_relative_to(sys.prefix):
    sys.exit(f"fringekit comes from {fk.__file__}, and not from this environment")
fk.image(fk.simulate(sys.argv[1]), size=256, scale="12arcsec", output=sys.argv[2])
