"""Writes two HEALPix skies and the visibilities that pyuvsim 1.4.2 gives for them, into the working directory.

It needs pyuvsim, mpi4py, astropy-healpix and healpy. test_maps.py reads the results.
"""

import astropy.units as u
import healpy
import numpy as np
import pyuvsim
from astropy.coordinates import EarthLocation
from astropy.time import Time
from astropy.utils import iers
from pyradiosky import SkyModel
from pyuvdata import AiryBeam, Telescope, UVData, utils

iers.conf.auto_download = False
iers.conf.auto_max_age = None

SITE = EarthLocation.from_geodetic(21.43, -30.72, 1050.0)
EAST_NORTH_UP = np.array([[0, 0, 0], [14.6, 0, 0], [7.3, 12.6, 0.1], [-29.2, 25.3, -0.2]])
FREQUENCY_HZ = np.array([1.0e8, 1.1e8, 1.2e8])
TIMES = Time("2019-03-01T20:05:00") + [0, 600] * u.s
BEAM = AiryBeam(diameter=4.0)
NSIDE = 4


def simulate(sky, name):
    centre = np.array([part.to_value("m") for part in SITE.geocentric])
    telescope = Telescope.new(
        name="hexagon",
        instrument="hexagon",
        location=SITE,
        antenna_positions=dict(enumerate(utils.ECEF_from_ENU(EAST_NORTH_UP, center_loc=SITE) - centre)),
        feeds=["x", "y"],
        x_orientation="east",
        mount_type="fixed",
        update_from_known=False,
    )
    empty = UVData.new(
        freq_array=FREQUENCY_HZ, polarization_array=np.array([-5, -6, -7, -8]), times=TIMES.jd, telescope=telescope
    )
    data = pyuvsim.uvsim.run_uvdata_uvsim(
        empty,
        pyuvsim.BeamList([BEAM]),
        beam_dict=dict.fromkeys(telescope.antenna_names, 0),
        catalog=pyuvsim.simsetup.SkyModelData(sky),
        quiet=True,
    )
    np.savez(
        name,
        antennas=np.column_stack([data.ant_1_array, data.ant_2_array]),
        time_jd=data.time_array,
        xx=data.data_array[..., 0],
        east_north_up_m=EAST_NORTH_UP,
    )


def sky_model(kelvin, **keys):
    stokes = np.zeros((4, *kelvin.shape))
    stokes[0] = kelvin
    return SkyModel(nside=NSIDE, hpx_inds=np.arange(kelvin.shape[1]), stokes=stokes * u.K, **keys)


random = np.random.default_rng(1)
pixels = 12 * NSIDE**2

# The channels lie on planes, because between them pyuvsim interpolates temperatures and fringekit fluxes.
plane_hz = np.array([9.0e7, *FREQUENCY_HZ, 1.5e8])
cube = random.uniform(50, 500, pixels) * (plane_hz[:, None] / 1e8) ** random.uniform(-2.8, -2.2, pixels)
sky = sky_model(
    cube,
    frame="icrs",
    hpx_order="ring",
    spectral_type="subband",
    freq_array=plane_hz * u.Hz,
    freq_edge_array=[plane_hz - 1e6, plane_hz + 1e6] * u.Hz,
)
sky.write_skyh5("cube.skyh5", clobber=True)
healpy.write_map(
    "cube.fits", cube, coord="C", column_names=[f"{hz / 1e6:g}MHz" for hz in plane_hz], column_units="K", overwrite=True
)
simulate(sky, "cube.npz")

plane = random.uniform(50, 500, (1, pixels))
sky = sky_model(
    plane,
    frame="galactic",
    hpx_order="nested",
    spectral_type="spectral_index",
    reference_frequency=np.full(pixels, 1.5e8) * u.Hz,
    spectral_index=np.full(pixels, -2.55),
)
sky.write_skyh5("galactic.skyh5", clobber=True)
healpy.write_map("galactic.fits", plane[0], nest=True, coord="G", column_units="K", overwrite=True)
sky.at_frequencies(FREQUENCY_HZ * u.Hz)
# pyuvsim takes a Galactic map only as points.
sky.healpix_to_point()
simulate(sky, "galactic.npz")
