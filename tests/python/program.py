"""Writes the program's inputs, runs it, and reads its outputs with pyuvdata and astropy."""

import functools
import json
import re
import subprocess
from dataclasses import dataclass

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.time import Time
from astropy.utils import iers
from astropy.wcs import WCS
from pyuvdata import UVData

START = Time("2019-03-01T20:00:00")
CENTRE = SkyCoord(150, -45, unit="deg")
FIRST_HZ = 1e9
KIB, MIB = 2**10, 2**20


@dataclass
class Source:
    position: SkyCoord
    stokes: tuple = (1, 0, 0, 0)
    spectral_index: float = 0
    shape: tuple = ()  # The axes in arcseconds and the position angle in degrees.

    def row(self):
        position = f"{self.position.ra.rad!s}rad", f"{self.position.dec.rad!s}rad"
        fields = *position, *self.stokes, f"[{self.spectral_index}]", "true", FIRST_HZ, *self.shape
        return ", ".join(map(str, fields))


def offset(east_deg, north_deg, centre=CENTRE):
    return centre.spherical_offsets_by(east_deg * u.deg, north_deg * u.deg)


def scattered(antennas, radius_m):
    """East, north and up of an array that follows the curve of the Earth."""
    east, north = np.random.default_rng(1).uniform(-radius_m, radius_m, (2, antennas))
    return np.column_stack([east, north, -(east**2 + north**2) / (2 * 6.371e6)])


def read_strictly(path):
    return UVData.from_file(
        str(path), check_extra=True, run_check_acceptability=True, strict_uvw_antpos_check=True, fix_autos=False
    )


@dataclass
class Image:
    pixels: np.ndarray
    header: fits.Header
    wcs: WCS

    def peak(self):
        y, x = np.unravel_index(self.pixels.argmax(), self.pixels.shape)
        return x, y


@functools.cache
def version_text(path):
    return subprocess.check_output([path, "--version"], text=True)


class Program:
    def __init__(self, path, folder):
        self.path = path
        self.folder = folder

    @property
    def on_gpu(self):
        return not re.search(r"back end (Serial|OpenMP|Threads)\b", version_text(self.path))

    @property
    def has_mpi(self):
        return "no MPI" not in version_text(self.path)

    def run(self, *arguments, status=0):
        """A status of None stands for any."""
        command = [self.path, *map(str, arguments)]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=600)
        assert status in (None, result.returncode), result.stderr
        return result

    def least_memory(self, *command):
        """The --max-memory, in bytes, that the command asks for when it is refused for having too little.

        A GPU needs more than a CPU, so a test that wants small blocks adds the room for its rows to this. It is exact
        for simulate. Predict and image round it up to whole MiB, which leaves up to 1 MiB of room already.
        """
        refusal = self.run(*command, "--max-memory", 1, status=2).stderr
        needed = re.search(r" needs? (\d+) (B|MiB)", refusal)
        assert needed, refusal
        return int(needed[1]) * (MIB if needed[2] == "MiB" else 1)

    def configure(self, sources, layout=None, centre=CENTRE, **changes):
        """Writes run.toml and its files. Each of `changes` is a table whose keys are added or replaced."""
        np.savetxt(self.folder / "array.txt", scattered(12, 1500) if layout is None else layout, fmt="%.4f")
        # Without makesourcedb's Name and Type, Q, U and V follow the spectrum as the direct sum has them.
        columns = "Ra, Dec, I, Q, U, V, SpectralIndex, LogarithmicSI, ReferenceFrequency"
        lines = [f"Format = {columns}, MajorAxis, MinorAxis, Orientation", *(source.row() for source in sources)]
        (self.folder / "sky.txt").write_text("\n".join(lines) + "\n")
        polar_x, polar_y = iers.earth_orientation_table.get().pm_xy(START)
        tables = {
            "telescope": dict(layout="array.txt", longitude_deg=21.0, latitude_deg=-31.0, height_m=1000.0),
            "sky": dict(files=["sky.txt"]),
            "observation": dict(
                ra_deg=centre.ra.deg,
                dec_deg=centre.dec.deg,
                integration_s=600.0,
                times=5,
                first_frequency_hz=FIRST_HZ,
                channel_width_hz=2e7,
                channels=3,
                smearing=False,
                ut1_minus_utc_s=float(START.delta_ut1_utc),
                polar_x_arcsec=polar_x.to_value("arcsec"),
                polar_y_arcsec=polar_y.to_value("arcsec"),
            ),
        }
        lines = [f"observation.start = {START.isot}Z"]
        for table in tables | changes:
            keys = tables.get(table, {}) | changes.get(table, {})
            lines += [f"{table}.{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None]
        (self.folder / "run.toml").write_text("\n".join(lines) + "\n")

    def simulate(self, *flags):
        self.run("simulate", "run.toml", "--output", "vis.uvh5", "--overwrite", *flags)
        return self.folder / "vis.uvh5"

    def image(self, path, *flags, size=256, scale="5arcsec"):
        self.run("image", path, "--size", size, "--scale", scale, "--output", "sky.fits", "--overwrite", *flags)
        with fits.open(self.folder / "sky.fits", memmap=False) as file:
            file.verify("exception")
            return Image(file[0].data[0, 0], file[0].header, WCS(file[0].header))
