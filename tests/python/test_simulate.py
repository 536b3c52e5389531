import h5py
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from pyuvdata.utils import phasing

import direct_sum
from program import CENTRE, FIRST_HZ, START, Source, offset, read_strictly, scattered

SKY = [
    Source(offset(0.3, -0.2), (2, 0.3, -0.4, 0.5), -0.7),
    Source(offset(-4, 3), (-0.5, 0, 0.1, -0.2), 0.3),
    Source(offset(0.1, 0.4), (3, 0.2, 0, 0), -1, (40, 10, 30)),
]
ARRAYS = {"8 km": (12, 4e3), "150 km": (12, 75e3), "300 antennas": (300, 1e3), "one baseline": (2, 100)}


def error(got, expected):
    return np.abs(got - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize("array", ARRAYS)
@pytest.mark.parametrize(
    ("precision", "dtype", "tolerance"), [("single", np.complex64, 1e-5), ("double", np.complex128, 1e-8)]
)
def test_visibilities_are_the_direct_sum_over_the_stored_uvw(fringekit, array, precision, dtype, tolerance):
    antennas, radius_m = ARRAYS[array]
    fringekit.configure(SKY, scattered(antennas, radius_m), observation=dict(autocorrelations=True, times=2))
    path = fringekit.simulate("--precision", precision)
    data = read_strictly(path)
    assert data.Nbls == antennas * (antennas + 1) // 2
    assert error(data.data_array, direct_sum.predict(data, SKY, CENTRE, FIRST_HZ)) < tolerance
    with h5py.File(path) as file:
        assert file["Data/visdata"].dtype == dtype

    rebuilt = data.copy(metadata_only=True)
    with pytest.warns(UserWarning, match="Recalculating uvw_array"):
        rebuilt.set_uvws_from_antenna_positions(update_vis=False)
    assert np.abs(rebuilt.uvw_array - data.uvw_array).max() < 1e-6


def test_the_header_describes_the_observation(fringekit):
    layout = scattered(5, 500)
    fringekit.configure(SKY, layout)
    data = read_strictly(fringekit.simulate())
    assert np.allclose(data.telescope.get_enu_antpos(), layout, rtol=0, atol=1e-3)
    assert np.allclose((np.unique(data.time_array) - START.jd) * 86400, np.arange(300, 3000, 600), rtol=0, atol=1e-4)
    assert list(data.freq_array) == [1e9, 1.02e9, 1.04e9]
    assert (data.vis_units, data.pol_convention) == ("Jy", "avg")
    assert data.telescope.get_x_orientation_from_feeds() == "north"
    assert data.Nbls == 10
    assert (data.nsample_array == 1).all()
    assert not data.flag_array.any()


def test_descending_channels(fringekit):
    fringekit.configure(SKY, observation=dict(channel_width_hz=-2e7))
    data = read_strictly(fringekit.simulate())
    assert list(data.freq_array) == [1e9, 0.98e9, 0.96e9]
    assert list(data.channel_width) == [2e7] * 3
    assert error(data.data_array, direct_sum.predict(data, SKY, CENTRE, FIRST_HZ)) < 1e-5


@pytest.mark.parametrize("dec_deg", [-85, -45, 20])
def test_pyuvdata_finds_the_same_apparent_centre(fringekit, dec_deg):
    centre = SkyCoord(150, dec_deg, unit="deg")
    fringekit.configure([Source(centre)], centre=centre)
    data = read_strictly(fringekit.simulate())
    where = dict(time_array=data.time_array, telescope_loc=data.telescope.location)
    ra, dec = phasing.calc_app_coords(lon_coord=centre.ra.rad, lat_coord=centre.dec.rad, **where)
    assert np.abs(ra - data.phase_center_app_ra).max() * np.cos(centre.dec.rad) < 5e-7
    assert np.abs(dec - data.phase_center_app_dec).max() < 5e-7


def test_pyuvdata_phasing_to_a_source_leaves_its_brightness(fringekit):
    source = SKY[0]
    fringekit.configure([source], scattered(8, 200), observation=dict(channels=1))
    data = read_strictly(fringekit.simulate())
    data.phase(ra=source.position.ra.rad, dec=source.position.dec.rad, cat_name="source")
    # Differential aberration, which pyuvdata applies, turns these baselines by up to 4 mrad.
    for name, expected in dict(xx=2.3, yy=1.7, xy=-0.4 - 0.5j, yx=-0.4 + 0.5j).items():
        assert np.allclose(data.get_data(name), expected, rtol=1e-2, atol=0)


def test_a_gaussian_beam_and_its_cube_halve_a_source_at_the_half_width(fringekit):
    axis = np.linspace(-0.02, 0.02, 201)
    voltage = 0.5 ** ((axis[:, None] ** 2 + axis**2) / np.radians(0.5) ** 2 / 2)
    with h5py.File(fringekit.folder / "beam.h5", "w") as file:
        file.create_dataset("beam", data=np.dstack([voltage, voltage]).astype(np.complex64), compression="lzf")
        file["beam_lm_extents"] = [[-0.02, 0.02]] * 2
        file["beam_freq_map"] = [0.9e9, 1.1e9]
    for beam in dict(type="gaussian", fwhm_deg=1.0, reference_frequency_hz=FIRST_HZ), dict(type="cube", file="beam.h5"):
        fringekit.configure([Source(offset(0.3, 0.4))], observation=dict(channels=1), beam=beam)
        assert np.allclose(np.abs(read_strictly(fringekit.simulate()).get_data("xx")), 0.5, rtol=1e-3)


def test_noise_has_the_stated_size_and_does_not_depend_on_the_blocks(fringekit):
    observation = dict(channels=96, channel_width_hz=1e6, integration_s=8.0, autocorrelations=True)
    fringekit.configure([Source(CENTRE)], scattered(64, 500), observation=observation, noise=dict(sefd_jy=400, seed=7))
    whole = read_strictly(fringekit.simulate())
    noise = whole.data_array[whole.ant_1_array != whole.ant_2_array] - np.isin(whole.polarization_array, [-5, -6])
    assert [noise.real.std(), noise.imag.std()] == pytest.approx([0.1, 0.1], rel=3e-3)
    assert np.array_equal(read_strictly(fringekit.simulate("--max-memory", "32MiB")).data_array, whole.data_array)


@pytest.mark.parametrize("layout", ["meerkat", "skamid197"])
def test_real_arrays_pass_the_strict_checks(fringekit, public_data, layout):
    path = public_data / "arrays" / f"{layout}.itrf.txt"
    telescope = dict(layout=str(path), longitude_deg=None, latitude_deg=None, height_m=None)
    fringekit.configure(SKY, telescope=telescope, observation=dict(times=2))
    data = read_strictly(fringekit.simulate())
    assert error(data.data_array, direct_sum.predict(data, SKY, CENTRE, FIRST_HZ)) < 1e-5


def test_a_malformed_sky_leaves_the_earlier_output_alone(fringekit):
    fringekit.configure(SKY)
    earlier = fringekit.simulate().read_bytes()
    files = set(fringekit.folder.iterdir())
    with open(fringekit.folder / "sky.txt", "a") as sky:
        sky.write("bad, POINT, 10:00:00, -45.00.00, bright\n")
    result = fringekit.run("simulate", "run.toml", "--output", "vis.uvh5", "--overwrite", status=2)
    assert "sky.txt, line 5" in result.stderr
    assert (fringekit.folder / "vis.uvh5").read_bytes() == earlier
    assert set(fringekit.folder.iterdir()) == files


@pytest.mark.parametrize(("output", "size"), [("a.UVH5", "64 KiB"), ("a.ms", "32 KiB")])
def test_a_dry_run_gives_the_size_and_precision_that_are_stored(fringekit, output, size):
    fringekit.configure(SKY, scattered(2, 100), observation=dict(autocorrelations=False, times=64, channels=16))
    plan = fringekit.run("simulate", "run.toml", "--dry-run", "--precision", "double", "--output", output).stdout
    assert f"{size} of visibilities in {'single' if output == 'a.ms' else 'double'} precision" in plan
