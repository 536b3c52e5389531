import contextlib
import hashlib
import json
import resource
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from astropy.coordinates import SkyCoord

import direct_sum
import launcher
import sets
from program import CENTRE, FIRST_HZ, MIB, Source, offset, read_strictly

FIELD = [
    Source(offset(0.1, -0.05), (2, 0.5, -0.4, 0.3)),
    Source(offset(-0.12, 0.13), (1, 0, 0.1, 0), -1, (40, 10, 30)),
    Source(offset(0.7, 0.9), (-0.5, 0, 0, 0), 0.7),
]
SPECTRUM_BYTES = 128  # Of the memory limit, for each channel of each sampled spectrum that is tabulated at once.
SMEARED = dict(smearing=True, integration_s=20.0, channel_width_hz=1e6)


def error(got, expected):
    got, expected = (np.concatenate([np.ravel(row) for row in rows]) for rows in (got, expected))
    return np.abs(got - expected).max() / np.abs(expected).max()


def samples(path, name):
    if path.suffix == ".ms":
        return sets.column(path, name)
    with h5py.File(path) as file:
        return file["Data"]["visdata" if name == "DATA" else name][()]


def provenance(path):
    if path.suffix == ".ms":
        with sets.table(path) as main:
            return main.getcolkeyword("MODEL_DATA", "FRINGEKIT_PROVENANCE")
    with h5py.File(path) as file:
        return file["Data/MODEL_DATA"].attrs["fringekit_provenance"]


@pytest.mark.parametrize(("precision", "limit"), [("single", 1e-5), ("double", 2e-7)])
def test_every_field_and_window_is_the_direct_sum_and_nothing_else_changes(fringekit, precision, limit):
    fringekit.configure(FIELD)
    path = sets.mixed_set(sets.simulate(fringekit))
    before = sets.contents(path)
    fringekit.run("predict", path, "--sky", "sky.txt", "--field", "all", "--precision", precision)
    assert error(sets.cells(path, "MODEL_DATA"), sets.predict(path, FIELD, FIRST_HZ)) < limit
    assert sets.contents(path, but=["MODEL_DATA"]) == before
    assert not list(path.glob("*journal*")) + list(path.glob("fringekit*"))
    info = json.loads(fringekit.run("info", path, "--json").stdout)
    assert (info["fields"], info["windows"], info["channels"], info["rows"]) == (2, 3, 11 + 1 + 5, 330)


@pytest.mark.parametrize("name", ["vis.ms", "vis.uvh5"])
def test_a_column_is_written_added_to_and_subtracted_from(fringekit, name):
    fringekit.configure(FIELD, observation=dict(autocorrelations=True))
    path = sets.simulate(fringekit, name=name)
    data = samples(path, "DATA")
    for mode, times in [("add", 1), ("add", 2), ("subtract", 1), ("add", 2), ("write", 1)]:
        fringekit.run("predict", path, "--sky", "sky.txt", "--mode", mode)
        assert error(samples(path, "MODEL_DATA"), times * data) < 1e-5
    checksum = hashlib.sha256((fringekit.folder / "sky.txt").read_bytes()).hexdigest()
    assert "--mode write" in provenance(path)
    assert checksum in provenance(path)
    fringekit.run("predict", path, "--sky", "sky.txt", "--mode", "subtract", "--column", "data")
    assert np.abs(read_strictly(path).data_array).max() < 1e-5 * np.abs(data).max()


def test_a_file_that_pyuvdata_wrote_with_two_fields_and_x_east(fringekit):
    fringekit.configure(FIELD)
    data = read_strictly(fringekit.simulate())
    other = offset(0.3, 0.2)
    data.phase(ra=other.ra.rad, dec=other.dec.rad, cat_name="other", select_mask=np.arange(data.Nblts) % 7 < 3)
    data.telescope.feed_angle[:] = np.pi / 2, 0
    data.write_uvh5(fringekit.folder / "peer.uvh5")
    fringekit.run("predict", "peer.uvh5", "--sky", "sky.txt", "--column", "DATA", "--field", "all", "--overwrite")
    got = read_strictly(fringekit.folder / "peer.uvh5")
    for field, centre in enumerate([CENTRE, other]):
        rows = got.phase_center_id_array == field
        expected = direct_sum.predict(got, FIELD, centre, FIRST_HZ)[rows][..., ::-1]
        assert error(got.data_array[rows], expected) < 1e-5


CASES = {
    "smeared": dict(observation=SMEARED),
    "circular": dict(observation={}, telescope=dict(feeds="circular"), beam=dict(type="airy", diameter_m=13.5)),
    "gaussian": dict(
        observation=SMEARED, beam=dict(type="gaussian", fwhm_deg=1.0, reference_frequency_hz=1e9, feed_angle_deg=30.0)
    ),
    "cube": dict(observation={}, beam=dict(type="cube", file="cube.h5")),
    "station": dict(observation=SMEARED, beam=dict(type="aperture_array", station="station")),
    "drift": dict(observation=SMEARED | dict(mode="drift", ra_deg=None, dec_deg=None)),
}


def write_beams(folder):
    random = np.random.default_rng(11)
    with h5py.File(folder / "cube.h5", "w") as file:
        file["beam"] = np.exp(1j * random.uniform(-1, 1, (9, 9, 2, 4))) * [1, 0.1, 0.2, 0.8]
        file["beam_lm_extents"] = [[-0.03, 0.03], [-0.03, 0.03]]
        file["beam_freq_map"] = [0.9e9, 1.1e9]
    (folder / "station").mkdir()
    np.savetxt(folder / "station/layout.txt", random.uniform(-2, 2, (5, 2)))


@pytest.mark.parametrize("case", CASES)
def test_the_simulators_options_give_its_visibilities(fringekit, case):
    tables = CASES[case]
    write_beams(fringekit.folder)
    setting = Source(SkyCoord(63, -5, unit="deg"), (3, 0, 0, 0))
    fringekit.configure([*FIELD, setting, Source(SkyCoord(330, 45, unit="deg"))], **tables)
    path = sets.simulate(fringekit, "--precision", "double", name="vis.uvh5" if case == "drift" else "vis.ms")
    flags = ["--smearing"] * ("smearing" in tables["observation"]) + ["--beam", "run.toml"] * ("beam" in tables)
    result = fringekit.run("predict", path, "--sky", "sky.txt", *flags)
    assert "below the horizon" in result.stderr
    assert ("outside the beam cube, as some can be: 2 of 5" in result.stderr) == (case == "cube")
    assert error(samples(path, "MODEL_DATA"), samples(path, "DATA")) < 1e-5


def test_a_tabulated_field_whose_x_feed_is_east(fringekit, public_data):
    beam = dict(type="beamfits", file=str(public_data / "beams/NF_HERA_Dipole_small.fits"))
    fringekit.configure(FIELD, observation=dict(first_frequency_hz=1e8, channel_width_hz=5e5), beam=beam)
    data = read_strictly(fringekit.simulate("--precision", "double"))
    data.telescope.feed_angle[:] = np.pi / 2, 0
    data.write_uvh5(fringekit.folder / "peer.uvh5")
    for path in [fringekit.folder / "vis.uvh5", fringekit.folder / "peer.uvh5"]:
        fringekit.run("predict", path, "--sky", "sky.txt", "--beam", "run.toml")
        assert error(samples(path, "MODEL_DATA"), samples(path, "DATA")) < 1e-5


def test_a_stations_east_dipole_is_the_x_of_a_file_with_x_east_and_y_north(fringekit):
    write_beams(fringekit.folder)
    fringekit.configure(FIELD, beam=CASES["station"]["beam"])
    data = read_strictly(fringekit.simulate())
    data.telescope.feed_angle[:] = np.pi / 2, 0
    data.write_uvh5(fringekit.folder / "peer.uvh5")
    fringekit.run("predict", "peer.uvh5", "--sky", "sky.txt", "--beam", "run.toml")
    # The simulated y dipole points south.
    signs = np.where(data.polarization_array < -6, -1, 1)
    assert error(samples(fringekit.folder / "peer.uvh5", "MODEL_DATA"), signs * data.data_array) < 1e-5


def test_sampled_spectra_in_little_memory(fringekit):
    fringekit.configure(FIELD, observation=dict(channels=600, channel_width_hz=1e5, times=1))
    random = np.random.default_rng(4)
    rows = [f"{ra} {dec} 1 0.3 0.2 0.1 1e9 -0.7 {rm}" for ra, dec, rm in random.normal([150, -45, 0], 1, (400, 3))]
    (fringekit.folder / "sky.txt").write_text("\n".join(rows))
    path = sets.simulate(fringekit)
    little = fringekit.least_memory("predict", path, "--sky", "sky.txt") + 2 * MIB
    assert little < len(rows) * 600 * SPECTRUM_BYTES, "the spectra must be tabulated in pieces"
    for limit in ["1GiB", little]:
        fringekit.run("predict", path, "--sky", "sky.txt", "--max-memory", limit)
        assert error(samples(path, "MODEL_DATA"), samples(path, "DATA")) < 1e-5


def many_sources(count):
    return [Source(offset(*place)) for place in np.random.default_rng(5).uniform(-1, 1, (count, 2))]


def journal_head(path, column):
    """Bytes that change with each block of an unfinished run; None if there is no such run."""
    if path.is_dir():
        with contextlib.suppress(FileNotFoundError), (path / f"{column}.journal").open("rb") as file:
            return file.read(168)
        return None
    whole = path.read_bytes()
    start = whole.rfind(b"fringekit place")
    return whole[start : start + 208] if start >= 0 else None


def wait_for_blocks(process, path, column):
    """Returns when a run has stored some rows, or has ended."""
    seen, deadline = {journal_head(path, column), None}, time.monotonic() + 300
    wanted = len(seen) + 3
    while process.poll() is None and len(seen) < wanted:
        assert time.monotonic() < deadline
        seen.add(journal_head(path, column))
        time.sleep(0.0005)


def kill_part_way(fringekit, arguments, path, delay_s):
    """Waits for new blocks of DATA, and a little longer. The run may have ended by then."""
    with subprocess.Popen([fringekit.path, *arguments], cwd=fringekit.folder, stderr=subprocess.DEVNULL) as process:
        wait_for_blocks(process, path, "DATA")
        time.sleep(delay_s)
        process.kill()


@pytest.mark.parametrize("name", ["vis.ms", "vis.uvh5"])
def test_a_killed_subtraction_is_marked_and_resumed_once(fringekit, interrupter, name):
    fringekit.configure(
        many_sources(600), observation=dict(times=300, integration_s=8.0, channels=64, channel_width_hz=1e6)
    )
    path = sets.simulate(fringekit, name=name)
    whole = fringekit.folder / f"whole{path.suffix}"
    (shutil.copytree if path.is_dir() else shutil.copy)(path, whole)
    flags = ["--sky", "sky.txt", "--column", "DATA", "--mode", "subtract"]
    # This makes some 60 blocks.
    flags += ["--max-memory", str(fringekit.least_memory("predict", whole, *flags) + 4 * MIB)]
    counting = {"LD_PRELOAD": str(interrupter)}
    with launcher.start_alone(fringekit, "predict", whole, *flags, environment=counting, stdout=subprocess.PIPE) as run:
        calls, said = run.communicate()
    assert run.returncode == 0, said

    early = counting | {"KILL_AT": str(int(calls) // 10)}
    launcher.finish(launcher.start_alone(fringekit, "predict", name, *flags, environment=early), -signal.SIGKILL)
    assert json.loads(fringekit.run("info", path, "--json").stdout)["unfinished_columns"] == ["DATA"]
    image = ["image", path, "--size", 64, "--scale", "5arcsec", "--output", "sky.fits"]
    for refused in [image, ["predict", path, *flags], ["predict", path, *flags, "--overwrite"]]:
        assert "--resume" in fringekit.run(*refused, status=2).stderr
    assert "another model" in fringekit.run("predict", path, *flags, "--smearing", "--resume", status=2).stderr

    for delay_s in np.random.default_rng(6).uniform(0, 0.02, 5):
        kill_part_way(fringekit, ["predict", name, *flags, "--resume"], path, delay_s)
    for _ in range(2):
        fringekit.run("predict", path, *flags, "--resume")
        np.testing.assert_array_equal(samples(path, "DATA"), samples(whole, "DATA"))
    assert journal_head(path, "DATA") is None


@pytest.mark.parametrize("name", ["vis.ms", "vis.uvh5"])
def test_a_disk_that_fills_leaves_the_file_whole(fringekit, name):
    fringekit.configure(FIELD, observation=dict(times=50, channels=32, channel_width_hz=1e6))
    path = sets.simulate(fringekit, name=name)
    data = samples(path, "DATA")
    result = subprocess.run(
        [fringekit.path, "predict", path, "--sky", fringekit.folder / "sky.txt"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert read_strictly(path).data_array.shape == data.shape
    np.testing.assert_array_equal(samples(path, "DATA"), data)
    fringekit.run("predict", path, "--sky", "sky.txt", "--resume")
    assert error(samples(path, "MODEL_DATA"), data) < 1e-5


def test_faults_are_found_before_the_first_write(fringekit):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit)
    (fringekit.folder / "noise.toml").write_text("noise.sefd_jy = 400\n")
    (fringekit.folder / "bright.txt").write_text("150 -45 1e39\n")
    before = sets.contents(path)
    for flags, cause in [
        ([], "either --sky or --model"),
        (["--sky", "bright.txt"], "cannot hold"),
        (["--sky", "sky.txt", "--column", "FLAG"], "does not hold visibilities"),
        (["--sky", "sky.txt", "--column", "../up"], "letters, digits"),
        (["--sky", "sky.txt", "--mode", "minus"], "write, add or subtract"),
        (["--sky", "sky.txt", "--max-memory", "1kB"], "MiB or more"),
        (["--sky", "sky.txt", "--beam", "noise.toml"], "no [beam]"),
        (["--model", "sky.txt"], "not FITS"),
    ]:
        assert cause in fringekit.run("predict", path, *flags, status=2).stderr
    assert sets.contents(path) == before
    with sets.table(path, writable=True) as main:
        main.putcell("ANTENNA2", 329, 12)
    assert "row 329" in fringekit.run("predict", path, "--sky", "sky.txt", status=2).stderr
    with sets.table(path) as main:
        assert "MODEL_DATA" not in main.colnames()


def test_the_lofar_list_in_its_own_set(fringekit, public_data):
    path = sets.unpack(public_data, sets.LOFAR, fringekit.folder)
    sky = public_data / "sky/tNDPPP-generic-skymodel.txt"
    sources = []
    for line in sky.read_text().splitlines():
        head, bracket, rest = line.partition("[")
        if not bracket or line.startswith("#"):
            continue
        ra, dec, flux = head.split(",")[3:6]
        terms, _, shape = rest.partition("]")
        position = SkyCoord(ra, dec.replace(".", ":", 2), unit=("hour", "deg"))
        ellipse = tuple(map(float, shape.split(",")[2:5]))
        sources.append(Source(position, (float(flux), 0, 0, 0), json.loads(f"[{terms}]"), ellipse))
    assert len(sources) == 13
    before = sets.contents(path)
    fringekit.run("predict", path, "--sky", sky)
    assert error(sets.cells(path, "MODEL_DATA"), sets.predict(path, sources, 6e7)) < 1e-5
    assert sets.contents(path, but=["MODEL_DATA"]) == before


def test_a_polarised_list_in_the_vla_set(fringekit, public_data):
    path = sets.unpack(public_data, sets.VLA, fringekit.folder)
    centre = SkyCoord(*sets.column(path / "FIELD", "PHASE_DIR")[0, 0], unit="rad")
    sources = [
        Source(offset(0.01, -0.02, centre), (2, 0.5, -0.4, 0.3), -0.7),
        Source(offset(-0.3, 0.005, centre), (1, 0, 0.1, 0), -0.2, (2, 0.5, 30)),
    ]
    fringekit.configure(sources)
    before = sets.contents(path)
    fringekit.run("predict", path, "--sky", "sky.txt")
    assert error(sets.cells(path, "MODEL_DATA"), sets.predict(path, sources, FIRST_HZ)) < 1e-5
    assert sets.contents(path, but=["MODEL_DATA"]) == before
