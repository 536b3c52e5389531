"""Layouts and HDF5 tables as users write them, against astropy and against the same table in its plain form."""

import json
import shutil
from pathlib import Path

import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy.coordinates import EarthLocation, SkyCoord
from pyuvdata.utils import ENU_from_ECEF

from program import CENTRE, Source, offset, read_strictly, scattered

OWN_SITE = dict(longitude_deg=None, latitude_deg=None, height_m=None)
SHORT = dict(times=2, channels=3)
# Near five stations of the VLBA, from Hawaii to the Caribbean.
LONGITUDE_DEG = [-108.119, -71.987, -155.456, -64.584, -119.683]
LATITUDE_DEG = [34.301, 42.934, 19.801, 17.757, 48.131]
HEIGHT_M = [2365.0, 296.0, 3763.0, 16.0, 250.0]


@pytest.mark.parametrize("form", ["geodetic", "itrf_km", "east_north_up", "earth_centred"])
def test_an_array_across_continents_stands_where_astropy_puts_it(fringekit, form):
    places = EarthLocation.from_geodetic(LONGITUDE_DEG, LATITUDE_DEG, HEIGHT_M)
    itrf_m = np.column_stack([axis.to_value(u.m) for axis in places.geocentric])
    site = dict(longitude_deg=LONGITUDE_DEG[0], latitude_deg=LATITUDE_DEG[0], height_m=HEIGHT_M[0])
    heading, rows, keys = dict(
        geodetic=("lat height lon", np.column_stack([LATITUDE_DEG, HEIGHT_M, LONGITUDE_DEG]), OWN_SITE),
        itrf_km=("z_km y_km x_km", itrf_m[:, ::-1] / 1e3, OWN_SITE),
        east_north_up=("E N U", ENU_from_ECEF(itrf_m, center_loc=places[0]), site),
        earth_centred=("x y z", itrf_m - itrf_m[0], site | dict(offset_axes="earth_centred")),
    )[form]
    centre = SkyCoord(150, 85, unit="deg")
    fringekit.configure([Source(centre)], centre=centre, observation=SHORT, telescope=keys)
    np.savetxt(fringekit.folder / "array.txt", rows, header=heading)
    with h5py.File(fringekit.simulate()) as file:
        header = file["Header"]
        middle = EarthLocation.from_geodetic(*(header[name][()] for name in ("longitude", "latitude", "altitude")))
        positions_m = header["antenna_positions"][()] + [axis.to_value(u.m) for axis in middle.geocentric]
    assert np.abs(positions_m - itrf_m).max() < 1e-3
    assert 0 < middle.height.to_value(u.m) < 3000
    if keys == OWN_SITE:
        facts = json.loads(fringekit.run("info", "--json", "array.txt").stdout)
        assert facts["longitude_deg"] == pytest.approx(middle.lon.deg)


def test_the_telescope_and_the_field_are_named(fringekit):
    names = dict(telescope=dict(name="Karoo Test Array"), observation=SHORT | dict(field_name="J1000-45"))
    fringekit.configure([Source(CENTRE)], scattered(3, 100), **names)
    data = read_strictly(fringekit.simulate())
    assert data.telescope.name == "Karoo Test Array"
    assert [entry["cat_name"] for entry in data.phase_center_catalog.values()] == ["J1000-45"]


def test_hdf5_tables_follow_a_stated_unit_and_refuse_an_unstated_one(fringekit):
    tables = dict(gains=dict(file="gains.h5"), beam=dict(type="cube", file="beam.h5"), observation=SHORT)
    fringekit.configure([Source(offset(0.5, 0.3))], scattered(3, 100), **tables)
    axis, hz = np.linspace(-0.04, 0.04, 9), np.array([1e9, 1.02e9, 1.04e9])

    def write(gain_axis="freq (Hz)", gain_hz=1, second="gain_ypol", cube_hz=1, cube_rad=1, units=()):
        with h5py.File(fringekit.folder / "gains.h5", "w") as file:
            file["gain_xpol"] = np.ones((1, 3, 3), complex) * [[1], [2], [3]]
            file[second], file[gain_axis] = 2 * file["gain_xpol"][()], hz / gain_hz
        with h5py.File(fringekit.folder / "beam.h5", "w") as file:
            file["beam"] = 1 + (10 * axis[:, None, None] + 5 * axis[:, None]) * hz / 1e9
            file["beam_lm_extents"], file["beam_freq_map"] = np.tile(axis[[0, -1]], (2, 1)) / cube_rad, hz / cube_hz
            for name, unit in zip(("beam_lm_extents", "beam_freq_map"), units, strict=False):
                file[name].attrs["units"] = unit

    write()
    plain = read_strictly(fringekit.simulate()).data_array
    write(gain_axis="freq (MHz)", gain_hz=1e6, cube_hz=1e9, cube_rad=np.pi / 180, units=("deg", "GHz"))
    assert np.allclose(read_strictly(fringekit.simulate()).data_array, plain, rtol=1e-6, atol=0)
    for slip, message in [
        (dict(gain_hz=1e6), "as if it were in MHz or GHz"),
        (dict(second="gain_Ypol"), "has 'gain_Ypol' but no gain_ypol"),
        (dict(cube_hz=1e6), "not in MHz or GHz"),
        (dict(cube_rad=np.pi / 180), "holds direction cosines"),
    ]:
        write(**slip)
        assert message in fringekit.run("simulate", "run.toml", "--dry-run", status=2).stderr


def test_oskars_settings_take_the_first_times_of_a_longer_gain_table(fringekit):
    shutil.copytree(Path(__file__).parents[1] / "reference/data/observations/named_columns", fringekit.folder / "run")

    def simulate(name):
        fringekit.run("simulate", "run/settings.ini", "--output", name)
        with h5py.File(fringekit.folder / name) as file:
            times = np.unique(file["Header/time_array"], return_inverse=True)[1]
            return file["Data/visdata"][()], times, file["Header/Nants_telescope"][()]

    plain, times, antennas = simulate("plain.uvh5")
    with h5py.File(fringekit.folder / "run/telescope/gain_model.h5", "w") as file:
        file["gain_xpol"] = np.arange(1, 9)[:, None, None] * np.ones((1, antennas), complex)
    assert np.allclose(simulate("gains.uvh5")[0], plain * (1 + times[:, None, None]) ** 2, rtol=1e-9)
