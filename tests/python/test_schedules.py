"""Several scans, fields and windows in one observation."""

import re
import signal

import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy.coordinates import AltAz, EarthLocation, HADec
from astropy.time import Time

import launcher
import sets
import simulated
from program import CENTRE, START, Source, offset, read_strictly, scattered
from simulated import ENDINGS

SITE = EarthLocation.from_geodetic(21.0, -31.0, 1000.0)
ANTENNAS, BASELINES = 6, 15
# Neither the fields nor the windows are in alphabetical order.
FIELDS = {"target": CENTRE, "J1003.5-44": offset(0.6, 0.5)}
WINDOWS = {"wide": (1.0e9, 2e7, 3), "line": (1.42e9, -1e5, 7), "high": (1.6e9, 1e7, 3)}
SCANS = """
[[scan]]
field = ["J1003.5-44", "target"]
duration_s = [16, 24]
gap_s = [5.5, 11]
intent = ["CALIBRATE_PHASE#ON_SOURCE", "OBSERVE_TARGET#ON_SOURCE"]
repeat = 2

[[scan]]
field = "target"
duration_s = 8
start = 2019-03-01T22:00:00Z
"""
# The field, the start in seconds and the number of integrations that those tables ask for.
EXPECTED = [(1, 0, 2), (0, 21.5, 3), (1, 56.5, 2), (0, 78, 3), (0, 7200, 1)]
SOURCES = [Source(offset(0.02, -0.03), (1, 0.2, -0.1, 0.05), -0.7), Source(FIELDS["J1003.5-44"], (3, 0, 0, 0))]
BEAM = dict(type="gaussian", fwhm_deg=1.0, reference_frequency_hz=1e9)
ERRORS = dict(
    gains=dict(amplitude_rms=0.1, phase_rms_deg=20.0, interval_s=30.0),
    pointing=dict(constant_rms_arcsec=60.0, jitter_rms_arcsec=30.0),
)
WINDOW_KEYS = "first_frequency_hz", "channel_width_hz", "channels"


def configure(fringekit, scans=SCANS, windows=WINDOWS, sources=SOURCES, antennas=ANTENNAS, observation=(), **tables):
    replaced = dict.fromkeys(["ra_deg", "dec_deg", "times", *WINDOW_KEYS])
    keys = replaced | dict(integration_s=8.0, smearing=True) | dict(observation)
    fringekit.configure(sources, scattered(antennas, 1500), observation=keys, beam=BEAM, **tables)
    text = "".join(f'[field."{name}"]\nra_deg = {at.ra.deg}\ndec_deg = {at.dec.deg}\n' for name, at in FIELDS.items())
    for name, window in windows.items():
        text += f"[window.{name}]\n" + "".join(f"{k} = {v}\n" for k, v in zip(WINDOW_KEYS, window, strict=True))
    with (fringekit.folder / "run.toml").open("a") as file:
        file.write(text + scans)


def segments(path, column="DATA"):
    """Maps each scan and window to its values, with the signs of a Measurement Set."""
    if path.suffix == ".ms":
        scans, windows = sets.column(path, "SCAN_NUMBER"), sets.column(path, "DATA_DESC_ID")
        _, firsts, counts = np.unique(np.stack([scans, windows]), axis=1, return_index=True, return_counts=True)
        with sets.table(path) as main:
            runs = zip(firsts.tolist(), counts.tolist(), strict=True)
            return {(scans[row], windows[row]): main.getcol(column, row, rows) for row, rows in runs}
    with h5py.File(path) as file:
        scans, windows = file["Header/scan_number_array"][()], file["Header/flex_spw_id_array"][()]
        values = file["Data"][dict(DATA="visdata", FLAG="flags", WEIGHT="nsamples").get(column, column)][()]
    values = values.conj() if np.iscomplexobj(values) else values
    return {(s, w): values[scans == s][:, windows == w] for s in np.unique(scans) for w in np.unique(windows)}


def bits(path):
    found = [values.tobytes() for name in ["DATA", "FLAG", "WEIGHT"] for values in segments(path, name).values()]
    if path.suffix == ".uvh5":
        with h5py.File(path) as file:
            return [*found, *simulated.bits(path), file["Header/phase_center_id_array"][()].tobytes()]
    return found + [sets.column(path, name).tobytes() for name in [*simulated.ROW_COLUMNS, "FIELD_ID", "FLAG_ROW"]]


def listed_scans(fringekit, *flags):
    listing = fringekit.run("simulate", "run.toml", "--dry-run", *flags).stdout
    rows = re.findall(r"^ +\d+  (.*?) +(\d{4}-\S+) +\S+ +(\d+)", listing, re.MULTILINE)
    return [(field, Time(start), int(times)) for field, start, times in rows]


def test_each_scan_has_the_bits_of_a_run_of_its_own(fringekit):
    configure(fringekit, noise=dict(sefd_jy=400.0))
    in_set, in_uvh5 = segments(sets.simulate(fringekit)), segments(fringekit.simulate())
    assert len(in_set) == len(EXPECTED) * len(WINDOWS)
    columns = {name: segments(fringekit.folder / "vis.ms", name) for name in ["UVW", "WEIGHT", "ANTENNA2"]}
    for scan, (field, start_s, times) in enumerate(EXPECTED, 1):
        # To save time, each scan is run in only some of the windows.
        for window, channels in list(enumerate(WINDOWS.values()))[scan % 3 :: 2]:
            keys = dict(zip(WINDOW_KEYS, channels, strict=True), integration_s=8.0, times=times, smearing=True)
            centre = list(FIELDS.values())[field]
            fringekit.configure(
                SOURCES, scattered(ANTENNAS, 1500), centre, observation=keys, beam=BEAM, noise=dict(sefd_jy=400.0)
            )
            start = f"observation.start={(START + start_s * u.s).isot}"
            alone = sets.simulate(fringekit, "--set", start, name="alone.ms")
            assert (in_set[scan, window] == sets.column(alone, "DATA")).all()
            assert (in_uvh5[scan, window] == in_set[scan, window]).all()
            for name, own in columns.items():
                assert np.allclose(own[scan, window], sets.column(alone, name), rtol=1e-9, atol=0)


def test_the_files_state_the_schedule(fringekit):
    configure(fringekit)
    path = sets.simulate(fringekit)
    assert sets.column(path / "FIELD", "NAME") == list(FIELDS)
    directions = [[at.ra.rad, at.dec.rad] for at in FIELDS.values()]
    assert np.allclose(sets.column(path / "FIELD", "PHASE_DIR")[:, 0], directions, rtol=0, atol=1e-14)
    assert sets.column(path / "SPECTRAL_WINDOW", "NAME") == list(WINDOWS)
    frequencies = [first + width * np.arange(count) for first, width, count in WINDOWS.values()]
    assert [list(each) for each in sets.cells(path / "SPECTRAL_WINDOW", "CHAN_FREQ")] == list(map(list, frequencies))
    intents = sets.column(path / "STATE", "OBS_MODE")
    times, fields, states = (segments(path, name) for name in ["TIME", "FIELD_ID", "STATE_ID"])
    for scan, window in times:
        field, start_s, count = EXPECTED[scan - 1]
        middles_s = START.mjd * 86400 + start_s + 8 * (np.arange(count) + 0.5)
        assert np.allclose(times[scan, window], middles_s.repeat(BASELINES), rtol=0, atol=1e-5)
        assert set(fields[scan, window]) == {field}
        assert {intents[k].split("_")[0] for k in states[scan, window]} == {["OBSERVE", "CALIBRATE"][field]}

    data = read_strictly(fringekit.simulate())
    assert [entry["cat_name"] for entry in data.phase_center_catalog.values()] == list(FIELDS)
    assert list(data.phase_center_id_array[::BASELINES]) == [field for field, _, n in EXPECTED for _ in range(n)]
    assert list(data.freq_array) == list(np.concatenate(frequencies))
    assert list(data.flex_spw_id_array) == [0] * 3 + [1] * 7 + [2] * 3
    listed = [(list(FIELDS).index(name), round((at - START).sec, 3), n) for name, at, n in listed_scans(fringekit)]
    assert listed == EXPECTED

    # The history is a configuration that gives the same run.
    (fringekit.folder / "run.toml").write_text(data.history.split("from:\n")[1].split("SHA-256")[0])
    assert bits(sets.simulate(fringekit, name="again.ms")) == bits(path)


@pytest.mark.parametrize("ending", ENDINGS)
def test_predict_image_and_info_work_on_a_schedule(fringekit, ending):
    start = dict(start_hour_angle_h=-4.0, min_elevation_deg=20.0)
    configure(fringekit, SCANS.replace("03-01T22", "03-02T22"), observation=start, **ERRORS)
    path = sets.simulate(fringekit, name=f"vis.{ending}")
    fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "run.toml", "--field", "all")
    model = segments(path, "MODEL_DATA")
    for key, values in segments(path).items():
        assert np.abs(model[key] - values).max() < 2e-5
    assert all(name in fringekit.run("info", path).stdout for name in FIELDS)
    fringekit.run("beam", "run.toml", "--size", 8, "--time", 10, "--channel", 12)

    configure(fringekit, sources=SOURCES[1:])
    image = fringekit.image(sets.simulate(fringekit, name=path.name), "--field", "J1003.5-44", size=64)
    assert image.peak() == (32, 32)
    assert image.pixels.max() == pytest.approx(3, rel=1e-4)


@pytest.mark.parametrize("seed", [None, 7])
def test_noise_is_independent_and_follows_each_window(fringekit, seed):
    scans = '[[scan]]\nfield = "target"\nduration_s = 160\nrepeat = 3\n'
    windows = dict(a=(1e9, 1e6, 8), b=(1.1e9, 1e6, 8), c=(1.2e9, 4e6, 8))
    configure(fringekit, scans, windows, [Source(CENTRE, (0, 0, 0, 0))], noise=dict(sefd_jy=400.0, seed=seed))
    path = sets.simulate(fringekit)
    sigmas = segments(path, "SIGMA")
    assert np.allclose([sigmas[1, window] for window in range(3)], np.reshape([0.1, 0.1, 0.05], (3, 1, 1)))
    noise = np.array(
        [(values / sigmas[key][:, None]).view(np.float32).ravel() for key, values in segments(path).items()]
    )
    assert np.abs(np.cov(noise) - np.eye(9)).max() < 5 * np.sqrt(2 / noise.shape[1])
    assert np.allclose([segments(fringekit.simulate(), "WEIGHT")[1, k] for k in (0, 2)], [[[[0.25]]], [[[1]]]])


def test_spectra_of_weights_and_flags_fit_windows_of_several_shapes(fringekit):
    (fringekit.folder / "sefd.txt").write_text("9e8 400\n1.7e9 800\n")
    configure(fringekit, SCANS.replace("03-01T22", "03-02T10"), noise=dict(file="sefd.txt"))
    assert "at 1 of 11 times" in fringekit.run("simulate", "run.toml", "--output", "vis.ms").stderr
    path = fringekit.folder / "vis.ms"
    for (_, window), sigmas in segments(path, "SIGMA_SPECTRUM").items():
        first, width, count = list(WINDOWS.values())[window]
        sefd = np.interp(first + width * np.arange(count), [9e8, 1.7e9], [400, 800])
        assert np.allclose(sigmas, sefd[:, None] / np.sqrt(2 * abs(width) * 8))
    for flags in [segments(path, "FLAG"), segments(path, "FLAG_ROW"), segments(fringekit.simulate(), "FLAG")]:
        assert all((values == (scan == 5)).all() for (scan, _), values in flags.items())


def test_hour_angles_and_elevations_are_astropys(fringekit):
    scans = """
    [[scan]]
    field = ["target", "J1003.5-44"]
    duration_s = 60000
    [[scan]]
    field = "target"
    duration_s = 600
    start_hour_angle_h = 1.5
    """
    configure(fringekit, scans, observation=dict(integration_s=60.0, start_hour_angle_h=-9.0))
    asked = listed_scans(fringekit)
    assert 0 <= (asked[0][1] - START).jd < 1
    for (name, start, _), hours in [(asked[0], -9), (asked[2], 1.5)]:
        place = FIELDS[name].transform_to(HADec(obstime=start, location=SITE))
        assert place.ha.hour * 3600 == pytest.approx(hours * 3600, abs=0.1)

    def middles(name, start, count):
        return (start - START).sec + 60 * (np.arange(count) + 0.5)

    def is_high(name, start, count):
        frame = AltAz(obstime=START + middles(name, start, count) * u.s, location=SITE)
        return FIELDS[name].transform_to(frame).alt.deg >= 30

    kept = listed_scans(fringekit, "--set", "observation.min_elevation_deg=30")
    expected = np.concatenate([middles(*scan)[is_high(*scan)] for scan in asked])
    assert 0 < len(expected) < 1500
    assert np.concatenate([middles(*scan) for scan in kept]) == pytest.approx(expected, abs=2e-3)


def test_one_scan_can_start_by_hour_angle_and_be_split_by_elevation(fringekit):
    fringekit.configure(SOURCES, observation=dict(start_hour_angle_h=0.0, times=144))
    assert read_strictly(fringekit.simulate()).Ntimes == 144
    (_, start, before), (_, _, after) = listed_scans(fringekit, "--set", "observation.min_elevation_deg=20")
    assert CENTRE.transform_to(HADec(obstime=start, location=SITE)).ha.hour == pytest.approx(0, abs=3e-5)
    assert abs(before - after) <= 1


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_bits_outlast_ranks_small_blocks_and_kills(fringekit, interrupter, ending):
    windows = dict(a=(1e9, 1e6, 40), b=(1.2e9, 1e6, 9), c=(1.4e9, 1e6, 40))
    scans = '[[scan]]\nfield = ["target", "J1003.5-44"]\nduration_s = 48\ngap_s = 3\nrepeat = 3\n'
    sources = [Source(offset(*place)) for place in np.random.default_rng(5).uniform(-1, 1, (60, 2))]
    configure(fringekit, scans, windows, sources, 20, dict(max_uv_m=2000.0), noise=dict(sefd_jy=400.0), **ERRORS)
    whole, output = sets.simulate(fringekit, name=f"whole.{ending}"), fringekit.folder / f"vis.{ending}"
    command = "simulate", "run.toml", "--output", output.name, "--resume", "--max-memory"
    least = simulated.least_memory(fringekit)
    for memory, stop in [(least + 300_000, signal.SIGKILL), (least + 900_000, signal.SIGTERM)]:
        has_more = simulated.has_blocks(output, simulated.blocks_in_journal(output) + 20)
        with launcher.held(fringekit, interrupter, [*command, memory], has_more) as process:
            process.send_signal(stop)
        launcher.finish(process, status=None)
        assert not output.exists()
    (said,) = launcher.run(fringekit, 3 if fringekit.has_mpi else 1, *command, "1GiB")
    assert "keeping" in said
    assert bits(output) == bits(whole)
    assert "nothing was left to compute" in fringekit.run(*command, "1GiB").stderr


def test_a_bad_schedule_is_refused_with_its_cause(fringekit):
    configure(fringekit)
    for assignment, words in [
        ("scan.2.field=targte", "names 'targte', which has no [field.NAME] table; did you mean 'target'?"),
        ("scan.1.duration_s=60", "whole number of integrations of 8 s, such as 64 s"),
        ("scan.1.gap_s=[1, 2, 3]", "scan.1.gap_s has 3 values"),
        ("scan.1.gap_s=-1", "scan.1.gap_s is -1"),
        ("scan.1.repeat=500000", "past the limit of 1000000 integrations"),
        ("scan.2.start=2019-03-01T20:01:00", "before the scan before it ends, at 2019-03-01T20:01:42"),
        ("scan.3.field=target", "scan.3.duration_s is missing"),
        ("scan.7.duration_s=8", "scan.7 is not scan.3"),
        ("scan.gap_s=1", "belongs in a table [[scan]]"),
        ("field.target.dec=1", "did you mean 'field.dec_deg'?"),
        ("window.line.first_frequency_hz=1420", "not in MHz"),
        ("observation.times=3", "does not go with [[scan]] tables"),
        ("observation.ra_deg=3", "does not go with [field.NAME] tables"),
        ("observation.channels=3", "does not go with [window.NAME] tables"),
        ("observation.min_elevation_deg=85", "no field is as high as 85 degrees"),
        ("observation.start_hour_angle_h=30", "hours from -12 to 12"),
        ("observation.mode=drift", "cannot be observed in a drift scan"),
        ("sky.max_radius_deg=3", "several fields"),
    ]:
        assert words in fringekit.run("simulate", "run.toml", "--set", assignment, status=2).stderr
    assert "--parts" in fringekit.run("simulate", "run.toml", "--parts", 2, status=2).stderr
    configure(fringekit, scans="")
    assert "need [[scan]] tables" in fringekit.run("simulate", "run.toml", status=2).stderr
    assert not list(fringekit.folder.glob("run.uvh5*"))
