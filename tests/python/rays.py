"""The geometry of a simulated Measurement Set, worked out with astropy."""

import astropy.units as u
import numpy as np
from astropy.coordinates import AltAz, EarthLocation
from astropy.time import Time

import sets

SITE = EarthLocation.from_geodetic(21, -31, 1000)


def tangent_axes(longitude, latitude):
    """East, north and up as rows."""
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    up = np.array([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])
    return np.array([east, np.cross(up, east), up])


def row_times(path):
    seconds = sets.column(path, "TIME")
    return Time(seconds // 86400, seconds % 86400 / 86400, format="mjd")


def directions(path, position):
    """Towards `position` in each row, along ITRF's axes."""
    seen = position.transform_to(AltAz(obstime=row_times(path), location=SITE))
    north, east, up = seen.cartesian.xyz.value
    return np.column_stack([east, north, up]) @ tangent_axes(SITE.lon.rad, SITE.lat.rad)


def antenna_positions(path, column):
    return sets.column(path / "ANTENNA", "POSITION")[sets.column(path, column)]


def local_directions(path, position, column):
    """East, north and up at each row's antenna."""
    places = EarthLocation(*antenna_positions(path, column).T * u.m)
    axes = np.array([tangent_axes(*place) for place in zip(places.lon.rad, places.lat.rad, strict=True)])
    return np.einsum("rij,rj->ri", axes, directions(path, position))


def frequencies(path):
    return sets.column(path / "SPECTRAL_WINDOW", "CHAN_FREQ")[0]


def matrices(fringekit, *flags, precision="double"):
    """Simulates run.toml, and gives its samples as (row, channel, 2, 2)."""
    fringekit.run("simulate", "run.toml", "--output", "vis.ms", "--overwrite", "--precision", precision, *flags)
    data = sets.column(fringekit.folder / "vis.ms", "DATA")
    return data.reshape(*data.shape[:2], 2, 2)


def sandwich(left, middle, right):
    return left @ middle @ np.conj(np.swapaxes(right, -1, -2))


def worst(got, expected):
    return np.abs(got - expected).max() / np.abs(expected).max()
