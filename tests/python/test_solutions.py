"""An H5parm corrupts a model as it does in DP3, whether predict or simulate applies it."""

import shlex
import shutil

import h5py
import numpy as np
import pytest

import launcher
import sets
from program import CENTRE, Source, read_strictly, scattered

SKY = """FORMAT = Name, Type, Patch, Ra, Dec, I, Q, U, V, MajorAxis, MinorAxis, Orientation
, , A, 10:00:00, -45.00.00
, , B, 10:01:00, -45.00.00
, , C, 10:00:00, -45.10.00
a1, POINT, A, 10:00:10, -45.01.00, 1, 0.3, -0.2, 0.1
c1, POINT, C, 09:59:40, -45.11.00, 0.7, -0.1, 0.2, 0
b1, GAUSSIAN, B, 10:01:00, -45.02.00, 0.8, 0, 0.1, 0.2, 20, 10, 30
a2, POINT, A, 10:00:20, -44.58.00, 0.5, 0, 0, 0
"""
ANTENNAS = 6
MJD_S = 58543 * 86400 + 20 * 3600 + 600 * (np.arange(5) + 0.5)
HZ = 1e9 + 2e7 * np.arange(3)
SPREADS = dict(amplitude=0.2, phase=1, tec=0.2, clock=1e-9, rotation=0.5, rotationmeasure=5, error=1)
DIAGONAL, FULL = ["XX", "YY"], ["XX", "XY", "YX", "YY"]
DIRECTIONS = ["[B]", "[C,A]", "[Absent]"]


class Case:
    """A small simulated set, with the means to corrupt its sky in either program."""

    def __init__(self, fringekit):
        self.fringekit, self.folder = fringekit, fringekit.folder
        self.random = np.random.default_rng(18)
        self.configure()
        self.path = sets.simulate(fringekit)
        self.names = sets.column(self.path / "ANTENNA", "NAME")

    def configure(self, **changes):
        self.fringekit.configure([Source(CENTRE)], scattered(ANTENNAS, 1500), **changes)
        (self.folder / "sky.txt").write_text(SKY)

    def add(self, name, axes="time,freq,ant,pol", solset="sol000", **entries):
        """Adds a table of random values to g.h5. Its grid is not the set's, and its antennas are in another order."""
        usual = dict(time=MJD_S[0] + [100, 1000, 2100], freq=[0.995e9, 1.035e9], pol=DIAGONAL, dir=DIRECTIONS)
        entries = usual | dict(ant=["spare", *self.names[::-1]]) | entries
        title = name.rstrip("0123456789")
        with h5py.File(self.folder / "g.h5", "a") as file:
            table = file.create_group(f"{solset}/{name}")
            table.attrs["TITLE"] = np.bytes_(title)
            for axis in axes.split(","):
                table[axis] = np.array(entries[axis], float if axis in ("time", "freq") else "S32")
            shape = [len(entries[axis]) for axis in axes.split(",")]
            table["val"] = self.random.normal(title == "amplitude", SPREADS.get(title, 1), shape)
            table["weight"] = np.ones(shape, np.float16)
            for dataset in ["val", "weight"]:
                table[dataset].attrs["AXES"] = np.bytes_(axes)

    def change(self, dataset, index, value):
        with h5py.File(self.folder / "g.h5", "a") as file:
            file[f"sol000/{dataset}"][index] = value

    def dp3(self, tables, *keys, step="predict"):
        """Returns DP3's values and flags."""
        steps = [f"s{k}" for k in range(len(tables))]
        applied = [f"p.applycal.{step}.correction={table}" for step, table in zip(steps, tables, strict=True)]
        if step == "h5parmpredict":
            applied.append(f"p.applycal.correction={tables[0]}")
        sets.dp3(
            self.folder,
            *f"msin=vis.ms msout=dp3.ms msout.overwrite=true steps=[p] p.type={step} p.sourcedb=sky.txt".split(),
            *["p.applycal.parmdb=g.h5", f"p.applycal.steps=[{','.join(steps)}]", *applied, *keys],
        )
        return sets.column(self.folder / "dp3.ms", "DATA"), sets.column(self.folder / "dp3.ms", "FLAG")

    def run(self, *flags, status=0, path="vis.ms"):
        return self.fringekit.run("predict", path, "--sky", "sky.txt", *flags, status=status).stderr

    def predict(self, *flags, path="vis.ms"):
        self.run("--gains", "g.h5", *flags, path=path)
        return sets.column(self.folder / path, "MODEL_DATA")

    def simulate(self, *flags, name="corrupted.ms"):
        return sets.simulate(self.fringekit, "--set", "gains.file=g.h5", *flags, name=name)

    def refusal(self, *flags):
        said = self.run("--gains", "g.h5", *flags, "--column", "NEVER", status=2)
        with sets.table(self.path) as main:
            assert "NEVER" not in main.colnames()
        return said


@pytest.fixture
def case(fringekit):
    return Case(fringekit)


def assert_close(values, expected, tolerance=1e-5):
    assert np.abs(values - expected).max() < tolerance * np.abs(expected).max()


def test_every_kind_of_table_agrees_with_dp3(case):
    case.add("amplitude000")
    case.add("phase000", "ant,pol,time,freq", time=MJD_S)
    case.add("tec000", "time,ant,dir,freq", dir=["[Elsewhere]"], freq=[2e8])
    case.add("clock000", "ant,pol")
    case.add("rotation000", "time,ant,freq")
    case.add("rotationmeasure000", "time,ant")
    case.add("error000", "time,ant")
    expected, _ = case.dp3(["rotation000", "rotationmeasure000", "amplitude000", "phase000", "tec000", "clock000"])
    assert np.abs(expected - sets.column(case.path, "DATA")).max() > 1
    assert_close(case.predict(), expected)
    assert_close(case.predict("--precision", "double"), expected)
    assert_close(sets.column(case.simulate(), "DATA"), expected)


def test_full_jones_matrices_and_named_tables_act_in_dp3s_order(case):
    case.add("amplitude000", pol=FULL)
    case.add("phase000", pol=FULL, time=MJD_S)
    case.add("phase001")
    case.add("phase000", solset="sol001")
    expected, _ = case.dp3(["fulljones", "phase001"], "p.applycal.solset=sol000")
    assert "--solset" in case.refusal()
    assert "--soltab" in case.refusal("--solset", "sol000")
    assert_close(case.predict("--solset", "sol000", "--soltab", "phase000,amplitude000,phase001"), expected)
    other_order = case.predict("--solset", "sol000", "--soltab", "phase001", "--soltab", "amplitude000,phase000")
    assert np.abs(other_order - expected).max() > 0.1
    case.configure(gains=dict(solset="sol000", soltabs=["amplitude000", "phase000", "phase001"]))
    assert_close(sets.column(case.simulate(), "DATA"), expected)


def test_each_patch_takes_its_direction(case):
    case.add("phase000", "time,freq,ant,dir,pol")
    case.add("amplitude000", "dir,time,ant")
    case.add("clock000", "time,ant")
    tables = ["phase000", "amplitude000", "clock000"]
    expected, _ = case.dp3(tables, "p.directions=[[B],[C,A]]", step="h5parmpredict")
    assert_close(case.predict(), expected)
    assert_close(case.predict("--method", "drawn"), expected, 3e-5)
    assert_close(sets.column(case.simulate(), "DATA"), expected)

    of_c, _ = case.dp3(tables, "p.sources=[C]", "p.applycal.direction=[C,A]")
    assert_close(case.predict("--patch", "C"), of_c)
    assert_close(case.predict("--patch", "[A,B]") + of_c, expected)
    assert_close(sets.column(case.simulate("--set", "sky.patches=C"), "DATA"), of_c)


def test_samples_halfway_between_solutions_take_those_of_dp3(case):
    case.add("phase000", time=np.append(MJD_S - 300, MJD_S[-1] + 300), freq=np.append(HZ - 1e7, HZ[-1] + 1e7))
    expected, _ = case.dp3(["phase000"])
    # DP3 gives the later solution to the first row of each batch of times that it reads.
    later = sets.column(case.path, "TIME") > MJD_S[0] + 1
    # DP3 treats its first channel so too.
    assert_close(case.predict()[later, 1:], expected[later, 1:])
    assert_close(sets.column(case.simulate(), "DATA")[later, 1:], expected[later, 1:])


def test_flagged_solutions(case):
    case.add("phase000")
    case.change("phase000/weight", (0, 1, 2, 0), 0)
    case.change("phase000/val", (2, 0, 4, 1), np.nan)
    expected, flags = case.dp3(["phase000"])
    assert 0 < flags.mean() < 0.5
    simulated = case.simulate()
    assert_close(sets.column(simulated, "DATA"), expected)
    assert np.array_equal(sets.column(simulated, "FLAG"), flags)
    assert_close(case.predict(path=simulated), expected)

    assert "--flagged-gains" in case.refusal()
    assert_close(case.predict("--flagged-gains", "unit"), expected)
    assert_close(case.predict("--flagged-gains", "zero"), np.where(flags, 0, expected))
    assert np.array_equal(np.isnan(case.predict("--flagged-gains", "nan")), flags)
    case.add("amplitude000", "ant")
    case.change("amplitude000/val", slice(None), 1e20)
    assert not case.predict("--flagged-gains", "zero").any()


def test_dp3_removes_the_gains_that_simulate_wrote(case):
    case.configure(gains=dict(amplitude_rms=0.2, phase_rms_deg=60, interval_s=1200))
    command = shlex.split("simulate run.toml --output drawn.ms --write-gains g.h5")
    case.fringekit.run(*command)
    drawn, plain = sets.column(case.folder / "drawn.ms", "DATA"), sets.column(case.path, "DATA")
    assert np.abs(drawn - plain).max() > 1
    keys = "msin=drawn.ms msout=. msout.datacolumn=DP3 steps=[applycal] applycal.parmdb=g.h5 applycal.steps=[a,p]"
    sets.dp3(case.folder, *keys.split(), "applycal.a.correction=amplitude000", "applycal.p.correction=phase000")
    assert_close(sets.column(case.folder / "drawn.ms", "DP3"), plain)
    assert_close(case.predict(), drawn)
    # The file takes the place of the configuration's gains.
    assert_close(case.predict("--beam", "run.toml"), drawn)
    with h5py.File(case.folder / "g.h5") as file:
        positions = file["sol000/antenna"]["position"]
        assert positions == pytest.approx(sets.column(case.path / "ANTENNA", "POSITION"), abs=0.5)
        assert file["sol000/source"]["dir"][0] == pytest.approx([CENTRE.ra.rad, CENTRE.dec.rad])

    case.fringekit.run(*command, "--resume")
    other = shlex.split("simulate run.toml --output other.ms --write-gains g.h5 --set gains.seed=1 --resume")
    assert "--overwrite" in case.fringekit.run(*other, status=2).stderr
    assert not (case.folder / "other.ms").exists()


def test_the_written_gains_follow_a_schedule_and_a_gain_table(case):
    with h5py.File(case.folder / "table.h5", "w") as file:
        file["gain_xpol"] = case.random.normal(size=(1, 4, ANTENNAS)) + 1j
        file["freq (Hz)"] = [0.9e9, 0.95e9, 1e9, 1.05e9]
    whole = dict.fromkeys(["ra_deg", "dec_deg", "times", "first_frequency_hz", "channel_width_hz", "channels"])
    tables = {
        "field.one": dict(ra_deg=150.0, dec_deg=-45.0),
        "window.high": dict(first_frequency_hz=1.04e9, channel_width_hz=-3e7, channels=3),
        "window.low": dict(first_frequency_hz=0.9e9, channel_width_hz=4e7, channels=2),
    }
    case.configure(observation=whole, gains=dict(file="table.h5", phase_rms_deg=60, interval_s=1000), **tables)
    with open(case.folder / "run.toml", "a") as file:
        file.write('[[scan]]\nfield = "one"\nduration_s = 1200\ngap_s = 700\nrepeat = 2\n')
    path = sets.simulate(case.fringekit, "--write-gains", "g.h5", name="drawn.ms")
    case.run("--gains", "g.h5", path=path)
    drawn = np.concatenate(sets.cells(path, "DATA"))
    assert_close(np.concatenate(sets.cells(path, "MODEL_DATA")), drawn)
    again = case.simulate("--set", "gains.phase_rms_deg=0")
    assert_close(np.concatenate(sets.cells(again, "DATA")), drawn)


@pytest.mark.parametrize(
    "changes",
    [
        dict(beam=dict(type="gaussian", fwhm_deg=0.5, reference_frequency_hz=1e9), gains=dict(phase_rms_deg=30)),
        dict(telescope=dict(feeds="circular"), observation=dict(higher_antenna_first=True, autocorrelations=True)),
        dict(observation=dict(scalar=True)),
    ],
)
def test_predict_through_the_configuration_gives_the_simulation(case, changes):
    case.add("amplitude000", "time,ant,dir,pol", pol=FULL)
    case.add("phase000", "time,freq,ant,dir,pol", pol=FULL)
    case.configure(**changes | dict(gains=changes.get("gains", {}) | dict(file="g.h5")))
    path = case.fringekit.simulate("--precision", "double")
    read_strictly(path)
    case.run("--beam", "run.toml", "--precision", "double", path=path)
    with h5py.File(path) as file:
        assert_close(file["Data/MODEL_DATA"][()], file["Data/visdata"][()], 1e-6)


def test_the_solutions_x_is_the_files_own(case):
    case.add("amplitude000", "ant,pol")
    case.change("amplitude000/val", ..., [2, 3])
    uvh5 = case.fringekit.simulate()
    with h5py.File(uvh5, "a") as file:
        file["Header/feed_angle"][...] = [np.pi / 2, 0]
    with sets.table(case.path / "FEED", writable=True) as feeds:
        feeds.putcol("RECEPTOR_ANGLE", np.tile([np.pi / 2, 0], (ANTENNAS, 1)))
    for frame in ["sky", "feeds"]:
        for path in [case.path, uvh5]:
            case.run("--polarisation-frame", frame, "--column", "PLAIN", path=path)
            case.run("--polarisation-frame", frame, "--gains", "g.h5", path=path)
        assert_close(sets.column(case.path, "MODEL_DATA"), sets.column(case.path, "PLAIN") * [4, 6, 6, 9])
        with h5py.File(uvh5) as file:
            factors = [{-5: 4, -6: 9}.get(code, 6) for code in file["Header/polarization_array"]]
            assert_close(file["Data/MODEL_DATA"][()], file["Data/PLAIN"][()] * factors)


def test_rows_in_any_order_with_any_correlations(case):
    """The set has several fields and windows, and the table's axes are in an order that DP3 refuses."""
    case.add("amplitude000", "pol,freq,ant,time", freq=[1.8e9, 0.85e9], pol=["I"])
    path = sets.mixed_set(case.path)
    case.run("--field", "all", "--column", "PLAIN", path=path)
    case.run("--field", "all", "--gains", "g.h5", path=path)
    with h5py.File(case.folder / "g.h5") as file:
        values, hz, times = (file["sol000/amplitude000"][name][()] for name in ["val", "freq", "time"])
    windows = sets.cells(path / "SPECTRAL_WINDOW", "CHAN_FREQ")
    names = ["ANTENNA1", "ANTENNA2", "TIME", "DATA_DESC_ID", "PLAIN", "MODEL_DATA"]
    for first, second, time, window, plain, model in zip(*(sets.cells(path, name) for name in names), strict=True):
        gains = values[0, np.abs(windows[window][:, None] - hz).argmin(axis=1), :, np.abs(times - time).argmin()]
        assert model == pytest.approx(plain * (gains[:, -1 - first] * gains[:, -1 - second])[:, None], abs=1e-5)


def test_images_and_drawn_skies_take_one_direction(case):
    case.add("phase000")
    expected = case.predict("--method", "direct")
    assert "drawn to" in case.run("--gains", "g.h5", "--method", "drawn")
    assert_close(sets.column(case.path, "MODEL_DATA"), expected, 3e-5)
    assert_close(sets.column(case.simulate("--method", "drawn"), "DATA"), expected, 3e-5)

    case.fringekit.run(*shlex.split("image vis.ms --size 64 --scale 5arcsec --output i.fits --clean --model m.fits"))
    case.fringekit.run(*shlex.split("predict vis.ms --model m.fits --gains g.h5"))
    case.configure(gains=dict(file="g.h5"), sky=dict(patches=["A"]))
    case.fringekit.run(*shlex.split("predict vis.ms --model m.fits --beam run.toml --column POINTS"))
    case.fringekit.run(*shlex.split("predict vis.ms --model m.fits --column PLAIN"))
    degridded, points, plain = (sets.column(case.path, name) for name in ["MODEL_DATA", "POINTS", "PLAIN"])
    assert_close(degridded, points, 1e-4)
    assert_close(degridded[..., 0], (plain * expected / sets.column(case.path, "DATA"))[..., 0], 1e-4)


def test_the_bits_do_not_depend_on_blocks_or_ranks(case):
    case.configure(observation=dict(times=40, integration_s=60.0, channels=150, channel_width_hz=3e5))
    case.add("phase000", "time,freq,ant,dir,pol")
    case.change("phase000/weight", (1, 1, 2, 0), 0)
    path = case.simulate()
    simulate = shlex.split("simulate run.toml --set gains.file=g.h5 --output cut.ms --overwrite")
    least = case.fringekit.least_memory(*simulate)
    launcher.run(case.fringekit, 2, *simulate, "--max-memory", least + 30_000)
    for name in ["DATA", "FLAG"]:
        assert np.array_equal(sets.column(case.folder / "cut.ms", name), sets.column(path, name))

    whole = case.predict(path=path)
    predict = shlex.split("predict corrupted.ms --sky sky.txt --gains g.h5 --column CUT")
    launcher.run(case.fringekit, 2, *predict, "--max-memory", case.fringekit.least_memory(*predict))
    assert np.array_equal(sets.column(path, "CUT"), whole)


def test_a_column_remembers_patches_and_solutions(case):
    case.add("phase000", "time,ant,dir")
    path = case.simulate()

    def subtract(*flags, status=0):
        return case.run("--mode", "subtract", "--column", "DATA", "--resume", *flags, path=path, status=status)

    for _ in range(2):
        subtract("--gains", "g.h5", "--patch", "B")
        subtract("--gains", "g.h5", "--patch", "A,C")
        assert np.abs(sets.column(path, "DATA")).max() < 1e-5
    shutil.copy(case.folder / "g.h5", case.folder / "same.h5")
    assert "already" in subtract("--gains", "same.h5", "--patch", "B")
    case.change("phase000/val", 0, 1)
    for flags in [["--gains", "g.h5", "--patch", "B"], ["--patch", "B"], ["--patch", "C"], ["--gains", "same.h5"]]:
        assert "--resume" in subtract(*flags, status=2)
    assert np.abs(sets.column(path, "DATA")).max() < 1e-5


def test_each_patch_is_remembered_by_itself_and_a_peeling_script_can_be_repeated(case):
    case.add("phase000", "time,ant,dir")
    path = case.simulate()

    def join(mode, patches, *flags, status=0):
        command = ["--mode", mode, "--column", "DATA", "--resume", "--patch", patches, *flags]
        return case.run(*command, path=path, status=status)

    join("subtract", "A,B,C")
    join("add", "B")
    assert "--resume" in join("subtract", "B,C", status=2)
    script = [("subtract", "B", "--gains", "g.h5"), ("add", "B", "--gains", "g.h5"), ("subtract", "B")]
    for step in script:
        join(*step)
    peeled = sets.column(path, "DATA")
    for step in script:
        assert "already" in join(*step)
        assert np.array_equal(sets.column(path, "DATA"), peeled)
    with open(case.folder / "sky.txt", "a") as sky:
        sky.write("# A comment changes no source.\n")
    assert "--resume" in join("subtract", "A,B", status=2)


@pytest.mark.parametrize(
    ("axis", "entries"),
    [
        ("time", MJD_S[0] + np.array([-20, -10, 0, 7200, 7210, 7220])),
        ("time", MJD_S[0] + np.array([-20, -10, 0, 1200, 2400, 2410, 2420])),
        ("freq", 1e9 + 1e6 * np.array([-2, -1, 0, 40, 41])),
    ],
)
def test_a_hole_in_an_axis_is_refused_unless_the_nearest_solutions_are_asked_for(case, axis, entries):
    case.add("phase000", **{axis: entries})
    said = case.refusal()
    assert "phase000 has no solutions between" in said
    assert "--nearest-gains" in said
    command = shlex.split("simulate run.toml --set gains.file=g.h5 --dry-run")
    assert "has no solutions between" in case.fringekit.run(*command, status=2).stderr
    assert_close(case.predict("--nearest-gains"), case.dp3(["phase000"])[0])


def test_a_hole_in_which_no_sample_lies_does_not_matter(case):
    case.add("phase000", time=np.add.outer(MJD_S, [-10, 0, 10]).ravel(), freq=np.add.outer(HZ, [-1e5, 0, 1e5]).ravel())
    assert_close(case.predict(), case.dp3(["phase000"])[0])


def test_solutions_that_do_not_fit_are_refused(case):
    def refusal(name="phase000", *flags, axes="time,freq,ant,dir,pol", **entries):
        (case.folder / "g.h5").unlink(missing_ok=True)
        case.add(name, axes, **entries)
        return case.refusal(*flags)

    assert "no direction for the patch 'C'" in refusal(dir=["[A]", "[B]"])
    assert "patch 'A' in two directions" in refusal(dir=["[A,B]", "[C,A]"])
    assert "no source of the sky is in the patch 'D'" in refusal("phase000", "--patch", "A,D")
    assert "has no table 'tec000'" in refusal("phase000", "--soltab", "tec000")
    assert "TITLE 'bandpass'" in refusal("bandpass000")
    assert "table of their amplitudes" in refusal(pol=FULL)
    assert "in that order" in refusal(pol=["YY", "XX"])
    assert "circular feeds" in refusal(pol=["RR", "LL"])
    assert "later than the last" in refusal(time=MJD_S[::-1])
    assert "expected time, freq" in refusal(axes="ant,beam", beam=["0", "1"])
    assert "matched by name" in refusal(ant=["other"])
    assert "--nearest-gains" in refusal(freq=HZ / 1e6)
    assert "--nearest-gains" in refusal(time=MJD_S - 86400)
    assert np.isfinite(case.predict("--nearest-gains")).all()
    command = shlex.split("simulate run.toml --set gains.file=g.h5 --dry-run")
    assert "gains.nearest" in case.fringekit.run(*command, status=2).stderr

    assert f"no antenna '{case.names[0]}'" in refusal(ant=case.names[1:])
    is_zero = (case.predict("--flagged-gains", "zero") == 0).all(axis=(1, 2))
    assert np.array_equal(is_zero, sets.column(case.path, "ANTENNA1") == 0)
    h5py.File(case.folder / "g.h5", "w").close()
    assert "is not an H5parm" in case.refusal()
