"""What `simulate` writes beside the samples is what other programs, and the formats' definitions, expect."""

import json

import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy.coordinates import AltAz, EarthLocation
from astropy.time import Time
from casacore import tables
from casacore.quanta import quantity

import sets
import simulated
from program import CENTRE, Source, offset, read_strictly, scattered
from simulated import ENDINGS

SETTING = ["--set", "observation.start=2019-03-02T04:20:00Z", "--set", "observation.times=24"]


def in_small_blocks(fringekit, name, *flags):
    """Cuts the band too."""
    memory = simulated.least_memory(fringekit, "--output", name, "--overwrite", *flags)
    return sets.simulate(fringekit, "--max-memory", memory, *flags, name=name)


def flags_of(path):
    return sets.column(path, "FLAG") if path.suffix == ".ms" else read_strictly(path).flag_array


def test_every_id_names_a_row_and_every_row_is_of_one_scan(fringekit):
    fringekit.configure(
        [Source(CENTRE)], observation=dict(field_name="Deep 2", times=6, smearing=True, smearing_time_s=0.0)
    )
    path = sets.simulate(fringekit, "--set", "telescope.name='Karoo'", "--parts", 2).with_name("vis.part2of2.ms")
    assert set(sets.column(path, "SCAN_NUMBER")) == {1}
    assert set(sets.column(path, "EXPOSURE")) == {600}
    subtables = dict(DATA_DESC="DATA_DESCRIPTION")
    for name in ["STATE", "PROCESSOR", "OBSERVATION", "FIELD", "DATA_DESC"]:
        assert set(sets.column(path, f"{name}_ID")) == {0}
        with sets.table(path / subtables.get(name, name)) as rows:
            assert rows.nrows() == 1
    assert sets.column(path / "FIELD", "SOURCE_ID") == sets.column(path / "SOURCE", "SOURCE_ID")
    np.testing.assert_allclose(sets.column(path / "SOURCE", "DIRECTION"), [[CENTRE.ra.rad, CENTRE.dec.rad]])
    assert sets.column(path / "FIELD", "NAME") == sets.column(path / "SOURCE", "NAME") == ["Deep 2"]
    assert sets.column(path / "OBSERVATION", "TELESCOPE_NAME") == ["Karoo"]
    with sets.table(path) as main:
        assert main.getcolkeyword("DATA", "FRINGEKIT_POLARISATION_FRAME") == "sky"


def test_the_observation_table_stores_just_the_columns_that_casas_concat_expects(fringekit):
    fringekit.configure([Source(CENTRE)])
    standard = [name for name in tables.required_ms_desc("OBSERVATION") if not name.startswith("_")]
    with sets.table(sets.simulate(fringekit) / "OBSERVATION") as observations:
        managers = observations.getdminfo().values()
        stored = [name for each in managers if each["TYPE"].endswith("StMan") for name in each["COLUMNS"]]
        assert sorted(stored) == sorted(standard)
        centre = EarthLocation.from_geodetic(21, -31, 1000).geocentric
        np.testing.assert_allclose(observations.getcell("TELESCOPE_LOCATION", 0), u.Quantity(centre).value, atol=1e-6)


@pytest.mark.parametrize("sloping", [False, True])
def test_weights_are_the_inverse_variances_of_the_noise(fringekit, sloping):
    low = np.array([4000.0, 400, 400, 900])
    high = low * (np.array([2, 1, 3, 1]) if sloping else 1)
    np.savetxt(fringekit.folder / "sefd.txt", [[1e9, *low], [1.04e9, *high]])
    observation = dict(times=12, integration_s=1.0)
    fringekit.configure([], scattered(4, 100), sky=dict(files=[]), observation=observation, noise=dict(file="sefd.txt"))
    path = in_small_blocks(fringekit, "vis.ms")
    sefd = np.linspace(low, high, 3).T
    weight = 2 * 2e7 / (sefd[sets.column(path, "ANTENNA1")] * sefd[sets.column(path, "ANTENNA2")])
    weight = np.repeat(weight[..., None], 4, axis=-1)
    np.testing.assert_allclose(sets.column(path, "WEIGHT"), weight.mean(axis=1), rtol=1e-6)
    np.testing.assert_allclose(sets.column(path, "SIGMA"), weight.mean(axis=1) ** -0.5, rtol=1e-6)
    with sets.table(path) as main:
        assert ("WEIGHT_SPECTRUM" in main.colnames()) == sloping
    if sloping:
        np.testing.assert_allclose(sets.column(path, "WEIGHT_SPECTRUM"), weight, rtol=1e-6)
        np.testing.assert_allclose(sets.column(path, "SIGMA_SPECTRUM"), weight**-0.5, rtol=1e-6)
    assert np.mean(weight * np.abs(sets.column(path, "DATA")) ** 2 / 2) == pytest.approx(1, abs=0.12)
    nsamples = read_strictly(in_small_blocks(fringekit, "vis.uvh5")).nsample_array
    np.testing.assert_allclose(nsamples, weight / weight.max(), rtol=1e-6)


def test_even_noise_and_no_flags_take_no_room_in_uvh5(fringekit):
    fringekit.configure([Source(CENTRE)], noise=dict(sefd_jy=400.0))
    with h5py.File(fringekit.simulate()) as file:
        assert [file["Data"][name].id.get_storage_size() for name in ["flags", "nsamples"]] == [0, 0]
        assert np.all(file["Data/nsamples"][()] == 1)
        assert file["Data/visdata"].attrs["polframe"] == b"sky"


@pytest.mark.parametrize("ending", ENDINGS)
def test_rows_are_flagged_while_the_field_is_below_either_antennas_horizon(fringekit, ending):
    sites = EarthLocation.from_geodetic([21, 30, -20, -60] * u.deg, [-31, -20, -35, -33] * u.deg, 500 * u.m)
    rows = [f"A{k} {site.x.value} {site.y.value} {site.z.value}\n" for k, site in enumerate(sites)]
    no_site = dict(longitude_deg=None, latitude_deg=None, height_m=None)
    fringekit.configure([Source(CENTRE, (2, 0, 0, 0))], telescope=no_site, observation=dict(channels=2))
    (fringekit.folder / "array.txt").write_text("name x y z\n" + "".join(rows))
    path = in_small_blocks(fringekit, f"vis.{ending}", *SETTING)
    times = Time("2019-03-02T04:25:00") + np.arange(24)[:, None] * 600 * u.s
    down = CENTRE.transform_to(AltAz(obstime=times, location=sites)).alt < 0
    first, second = np.triu_indices(4, 1)
    expected = (down[:, first] | down[:, second]).ravel()
    assert 0 < expected[-6:].sum() < 6
    assert np.all(flags_of(path) == expected[:, None, None])
    if ending == "ms":
        np.testing.assert_array_equal(sets.column(path, "FLAG_ROW"), expected)
        np.testing.assert_allclose(sets.column(path, "DATA")[:, 0, 0], 2 * ~expected, atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "flagged"),
    [
        ([], True),
        (["sky.horizon_clip=false"], False),
        (["sky.horizon_clip=false", "observation.conventions='oskar'"], True),
    ],
)
def test_a_row_is_flagged_just_when_the_horizon_has_emptied_it(fringekit, changes, flagged):
    fringekit.configure([Source(CENTRE)], scattered(3, 100))
    path = sets.simulate(fringekit, *SETTING, *(f"--set={change}" for change in changes))
    assert flags_of(path).any() == flagged
    np.testing.assert_array_equal(flags_of(path)[..., 0], sets.column(path, "DATA")[..., 0] == 0)


def test_samples_outside_the_baseline_filter_are_flagged(fringekit):
    fringekit.configure([Source(CENTRE)], observation=dict(max_uv_wavelengths=5000.0))
    path = in_small_blocks(fringekit, "vis.ms")
    flags = flags_of(path)
    np.testing.assert_array_equal(flags[..., 0], sets.column(path, "DATA")[..., 0] == 0)
    np.testing.assert_array_equal(sets.column(path, "FLAG_ROW"), flags.all(axis=(1, 2)))
    assert np.any(flags[:, 0] != flags[:, -1])


def test_the_layouts_antenna_numbers_are_kept(fringekit):
    numbers = [12, 0, 300, 11]
    fringekit.configure([Source(CENTRE)])
    rows = [f"HH{n}\t{n}\t0\t{14.6 * k}\t{3.0 * k * k}\t0\n" for k, n in enumerate(numbers)]
    (fringekit.folder / "array.txt").write_text("Name\tNumber\tBeamID\tE\tN\tU\n" + "".join(rows))
    data = read_strictly(fringekit.simulate())
    assert data.telescope.antenna_numbers.tolist() == numbers
    assert data.ant_2_array[:3].tolist() == numbers[1:]
    assert sets.column(sets.simulate(fringekit) / "ANTENNA", "NUMBER").tolist() == numbers


def test_times_about_a_leap_second_are_casacores_and_are_read_back(fringekit):
    fringekit.configure([Source(offset(0.5, 0.5))], observation=dict(integration_s=60.0, times=4))
    path = sets.simulate(fringekit, "--set", "observation.start=2016-12-31T23:58:00Z")
    clock = ["2016/12/31/23:58:30", "2016/12/31/23:59:30", "2017/01/01/00:00:29", "2017/01/01/00:01:29"]
    expected = [quantity(text).get_value("s") for text in clock]
    np.testing.assert_allclose(np.unique(sets.column(path, "TIME")), expected, rtol=0, atol=1e-5)
    facts = json.loads(fringekit.run("info", path, "--json").stdout)
    assert [facts["first_time_utc"], facts["last_time_utc"]] == ["2016-12-31T23:58:30.000", "2017-01-01T00:01:29.000"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--set", "observation.mode='drift'"], "drift scan"),
        (["--set", "observation.start=2016-12-31T23:55:00.5Z"], "leap second"),
        (["--set", "observation.channels=1000000", "--set", "observation.times=100000", "--parts", 4], "its disk"),
        (["--parts", 2], "already exists"),
    ],
)
def test_a_dry_run_refuses_what_the_run_would(fringekit, flags, words):
    fringekit.configure([Source(CENTRE)], observation=dict(ra_deg=None, dec_deg=None) if "drift" in words else {})
    (fringekit.folder / "vis.part2of2.ms").mkdir()
    (fringekit.folder / "vis.part2of2.ms/table.dat").touch()
    before = sorted(fringekit.folder.iterdir())
    for dry in [["--dry-run"], []]:
        assert words in fringekit.run("simulate", "run.toml", "--output", "vis.ms", *flags, *dry, status=2).stderr
        assert sorted(fringekit.folder.iterdir()) == before
