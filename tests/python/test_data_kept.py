"""What predict may replace, which rows it changes, and what --resume does, against sums worked out by hand."""

import os
import re
import shutil
import stat
import subprocess
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from casacore import tables

import sets
from program import CENTRE, KIB, Source, scattered
from test_interrupted import by_h5py
from test_predict import samples

FORMATS = ["vis.ms", "vis.uvh5"]
FLUX = {"a": 1, "b": 2, "c": 4}  # Of a point at the phase centre, so that every XX tells which were subtracted.
SUBTRACT = ["--column", "DATA", "--mode", "subtract"]
FROM_DATA = ["--from", "DATA", "--mode", "subtract"]


class Observation:
    """Ten Jy at the phase centre."""

    def __init__(self, fringekit, interrupter, name):
        self.fringekit, self.interrupter = fringekit, interrupter
        observation = dict(times=4, channels=64, channel_width_hz=1e5)
        fringekit.configure([Source(CENTRE, (10, 0, 0, 0))], scattered(12, 100), observation=observation)
        for sky, flux in FLUX.items():
            (fringekit.folder / f"{sky}.txt").write_text(f"{CENTRE.ra.deg} {CENTRE.dec.deg} {flux}\n")
        self.path = sets.simulate(fringekit, name=name)
        # A row takes 13 KiB, so this limit cuts the 264 rows into four blocks or more.
        self.small_memory = "--max-memory", str(fringekit.least_memory("predict", name, "--sky", "a.txt") + 200 * KIB)

    def predict(self, sky, *flags, status=0):
        return self.fringekit.run("predict", self.path, "--sky", f"{sky}.txt", *flags, status=status).stderr

    def refusal(self, sky, *flags):
        return self.predict(sky, *flags, status=2)

    def stop(self, sky, *flags, share=0.6):
        """Kills a run when it has made this share of its writing calls."""
        copy = self.path.with_stem("copy")
        (shutil.copytree if self.path.is_dir() else shutil.copy)(self.path, copy)

        def run(path, **setting):
            command = [self.fringekit.path, "predict", path, "--sky", f"{sky}.txt", *self.small_memory, *flags]
            environment = os.environ | {"LD_PRELOAD": str(self.interrupter)} | setting
            return subprocess.run(command, cwd=self.path.parent, env=environment, capture_output=True, text=True)

        whole = run(copy)
        assert whole.returncode == 0, whole.stderr
        shutil.rmtree(copy) if copy.is_dir() else copy.unlink()
        assert run(self.path, KILL_AT=str(int(int(whole.stdout) * share))).returncode == -9

    def system_calls(self, sky, *flags):
        """The lines that strace gives for a run's writes and syncs of files, in small blocks."""
        if not shutil.which("strace"):
            pytest.skip("strace is not installed")
        trace = ["strace", "-fy", "-s", "20", "-o", "trace", "-e", "trace=pwrite64,write,fsync,fdatasync"]
        command = [*trace, self.fringekit.path, "predict", self.path, "--sky", f"{sky}.txt", *self.small_memory, *flags]
        subprocess.run(command, cwd=self.fringekit.folder, check=True)
        calls = (self.fringekit.folder / "trace").read_text().splitlines()
        # A GPU's driver writes to descriptors of its own at any moment.
        return [call for call in calls if f"<{self.fringekit.folder}" in call]

    def fluxes(self, column="DATA"):
        """The different values of XX, in the order of the rows."""
        return list(dict.fromkeys(samples(self.path, column)[..., 0].real.ravel().round(3).tolist()))

    def put(self, column, flux):
        """As another program would."""
        values = np.broadcast_to(np.array([flux, 0, 0, flux], "c8"), samples(self.path, "DATA").shape)
        self.put_values(column, values.copy())

    def put_values(self, column, values):
        if self.path.is_dir():
            with sets.table(self.path, writable=True) as main:
                if column not in main.colnames():
                    main.addcols(tables.makearrcoldesc(column, 0j, ndim=2, valuetype="complex"))
                main.putcol(column, values)
            return
        with h5py.File(self.path, "r+") as file:
            file["Data"].require_dataset("visdata" if column == "DATA" else column, values.shape, "c8")[...] = values

    def split_in_two_fields(self):
        """The second half of the rows becomes the field `target`, about the same centre."""
        with sets.table(self.path / "FIELD", writable=True) as fields:
            fields.copyrows(fields, nrow=1)
            fields.putcol("NAME", ["calibrator", "target"])
        with sets.table(self.path, writable=True) as main:
            main.putcol("FIELD_ID", np.arange(main.nrows()) * 2 // main.nrows())


@pytest.fixture
def observe(fringekit, interrupter):
    return lambda name: Observation(fringekit, interrupter, name)


@pytest.mark.parametrize("name", FORMATS)
def test_only_a_model_is_replaced_without_overwrite(observe, name):
    vis = observe(name)
    for column in ["CORRECTED_DATA", "MODEL_SUBTRACTED", "MODEL_DATA"]:
        vis.put(column, 9)
    for column in ["data", "visdata", "corrected_data", "MODEL_SUBTRACTED"]:
        assert "--overwrite" in vis.refusal("a", "--column", column)
    assert vis.fluxes() + vis.fluxes("CORRECTED_DATA") == [10, 9]
    vis.predict("a")
    for sky, mode in [("a", "write"), ("b", "add"), ("c", "write")]:
        vis.predict(sky, "--column", "MINE", "--mode", mode)
    assert vis.fluxes("MODEL_DATA") + vis.fluxes("MINE") == [1, 4]
    vis.put("MINE", 8)
    assert "--overwrite" in vis.refusal("a", "--column", "MINE")
    vis.predict("b", "--column", "MODEL_DATA", *FROM_DATA)
    assert "--overwrite" in vis.refusal("a")
    vis.predict("a", "--column", "DATA", "--overwrite")
    assert "--overwrite" in vis.refusal("b", "--column", "DATA")
    assert vis.fluxes("MODEL_DATA") + vis.fluxes() == [8, 1]


@pytest.mark.parametrize("name", FORMATS)
def test_a_model_is_never_subtracted_from_nothing(observe, name):
    vis = observe(name)
    for mode in ["subtract", "add"]:
        assert "--from DATA" in vis.refusal("a", "--column", "CORRECTED_DATA", "--mode", mode)
    vis.put("ZEROS", 0)
    assert "only zeros" in vis.refusal("a", "--column", "ZEROS", "--mode", "subtract")
    vis.predict("a", *FROM_DATA)
    vis.put("CORRECTED_DATA", 0)
    assert "only zeros" in vis.refusal("b", "--column", "CORRECTED_DATA", "--mode", "subtract")
    if vis.path.is_dir():
        with sets.table(vis.path, writable=True) as main:
            main.addcols(tables.makearrcoldesc("SOME", 0j, ndim=2, valuetype="complex"), sets.TILED)
            main.putcell("SOME", 0, main.getcell("DATA", 0))
    else:
        with h5py.File(vis.path, "r+") as file:
            file.create_dataset("Data/SOME", (264, 64, 4), "c8", chunks=(100, 64, 4), compression="gzip")[:200] = 1
    for flag in ["--column", "--from"]:
        assert "values" in vis.refusal("a", flag, "SOME", "--mode", "subtract")
    assert "--mode subtract" in vis.refusal("a", "--from", "DATA")


@pytest.mark.parametrize("storage", ["ms", "lzf", "integers"])
def test_from_makes_the_residual_in_one_command_and_is_resumed(observe, storage):
    vis = observe(FORMATS[storage != "ms"])
    if storage != "ms":
        with h5py.File(vis.path, "r+") as file:
            values = file["Data"].pop("visdata")[()]
            pairs = np.rec.fromarrays([values.real.round(), values.imag.round()], [("r", "i4"), ("i", "i4")])
            file.create_dataset("Data/visdata", data=values if storage == "lzf" else pairs, compression="lzf")
        assert "--from DATA" in vis.refusal("a", *SUBTRACT)
    vis.predict("a", *FROM_DATA)
    assert "--overwrite" in vis.refusal("b", *FROM_DATA)
    assert vis.fluxes("CORRECTED_DATA") == [9]
    vis.stop("b", *FROM_DATA, "--overwrite")
    assert "the last" in vis.predict("b", *FROM_DATA, "--resume")
    assert "no rows left" in vis.predict("b", *FROM_DATA, "--resume", "--overwrite")
    assert vis.fluxes("CORRECTED_DATA") == [8]


def test_fields_are_chosen_and_the_others_keep_their_values(observe):
    vis = observe("vis.ms")
    vis.split_in_two_fields()
    assert "0 (calibrator), 1 (target), or all" in vis.refusal("a")
    vis.predict("a", "--column", "MINE", "--field", "Target", "--radius", "1deg", "--min-flux", "+0.5")
    assert vis.fluxes("MINE") == [0, 1]
    assert "only zeros" in vis.refusal("b", "--column", "MINE", "--field", 0, "--mode", "subtract")
    vis.predict("b", "--column", "MINE", "--field", 0)
    assert vis.fluxes("MINE") == [2, 1]
    vis.predict("a", *FROM_DATA, "--field", 1)
    assert vis.fluxes("CORRECTED_DATA") == [10, 9]
    vis.predict("b", *FROM_DATA, "--field", 0)
    assert vis.fluxes("CORRECTED_DATA") == [8, 9]
    vis.predict("c", *SUBTRACT, "--field", 0)
    assert "--field" in vis.refusal("c", *SUBTRACT, "--field", "all", "--resume")
    vis.stop("c", *SUBTRACT, "--field", "1")
    assert "unfinished in field 1" in vis.refusal("a", "--column", "DATA", "--field", 0, "--overwrite")
    for field in [0, 1]:
        vis.predict("c", *SUBTRACT, "--field", field, "--resume")
    assert vis.fluxes() == [6]


def test_a_window_is_chosen(observe):
    vis = observe("vis.ms")
    vis.path = sets.mixed_set(vis.path)
    before = sets.cells(vis.path, "DATA")
    vis.predict("a", *SUBTRACT, "--field", "all", "--window", 1)
    changed = [not np.array_equal(*cells) for cells in zip(before, sets.cells(vis.path, "DATA"), strict=True)]
    assert changed == list(sets.column(vis.path, "DATA_DESC_ID") == 1)
    assert "0, 1, 2" in vis.refusal("a", "--field", 0, "--window", 3)


SCRIPTS = {
    "peeling": ("DATA", [("a", SUBTRACT), ("b", SUBTRACT), ("c", SUBTRACT)], 3),
    "adding back": ("DATA", [("a", SUBTRACT), ("a", ["--column", "DATA", "--mode", "add"]), ("b", SUBTRACT)], 8),
    "summing": ("MODEL_DATA", [("a", []), ("b", ["--mode", "add"])], 3),
    "models in turn": ("MODEL_DATA", [("a", []), ("b", [])], 2),
    "residual": ("CORRECTED_DATA", [("a", FROM_DATA), ("b", ["--column", "CORRECTED_DATA", "--mode", "subtract"])], 7),
}


@pytest.mark.parametrize(("script", "name"), [*zip(SCRIPTS, FORMATS * 3, strict=False), ("peeling", "vis.uvh5")])
def test_a_script_is_stopped_in_its_last_step_and_submitted_twice_more(observe, script, name):
    vis = observe(name)
    column, steps, expected = SCRIPTS[script]
    for sky, flags in steps[:-1]:
        vis.predict(sky, *flags, "--resume")
    vis.stop(steps[-1][0], *steps[-1][1], "--resume")
    for _ in range(2):
        for sky, flags in steps:
            vis.predict(sky, *flags, "--resume")
        assert vis.fluxes(column) == [expected]


@pytest.mark.parametrize("name", FORMATS)
def test_resume_notices_what_another_program_did(observe, name):
    vis = observe(name)
    data = samples(vis.path, "DATA")
    vis.predict("a", *SUBTRACT)
    vis.stop("b", *SUBTRACT)
    assert vis.fluxes() == [7, 9]
    vis.put_values("DATA", data)
    for sky in "ab":
        vis.predict(sky, *SUBTRACT, "--resume")
    assert vis.fluxes() == [7]

    vis.put("DATA", 20)
    assert "without --resume" in vis.refusal("a", *SUBTRACT, "--resume")
    vis.stop("a", *SUBTRACT)
    vis.put("DATA", 30)
    assert "changed by another program" in vis.refusal("a", *SUBTRACT, "--resume")
    vis.predict("a", *SUBTRACT, "--overwrite")
    assert vis.fluxes() == [29]

    vis.predict("a")
    vis.put("MODEL_DATA", 5)
    vis.predict("a", "--resume")
    assert vis.fluxes("MODEL_DATA") == [1]


def test_resume_does_not_subtract_the_same_model_in_another_guise(observe):
    vis = observe("vis.ms")
    vis.predict("a", *SUBTRACT, "--resume")
    (vis.path.parent / "noted.txt").write_text("# The bright one.\n" + (vis.path.parent / "a.txt").read_text())
    for sky, flags in [("a", ["--precision", "double"]), ("noted", ["--ignore-horizon"])]:
        assert "leave out --resume" in vis.refusal(sky, *SUBTRACT, *flags, "--resume")
    assert "DATA has had this model" in vis.refusal("a", *FROM_DATA, "--resume")
    with sets.table(vis.path) as main:
        vis.path = vis.path.with_stem("fewer")
        main.selectrows(range(132)).copy(str(vis.path), deep=True).close()
    assert "other rows or coordinates" in vis.refusal("a", *SUBTRACT, "--resume")
    vis.predict("b", *SUBTRACT, "--resume")
    assert vis.fluxes() == [7]


@pytest.mark.parametrize("name", FORMATS)
def test_resume_knows_what_from_subtracted_and_keeps_what_came_after(observe, name):
    vis = observe(name)
    in_place = ["--column", "CORRECTED_DATA", "--mode", "subtract"]
    for sky, flags in [("a", FROM_DATA), ("a", in_place), ("b", in_place), ("a", FROM_DATA)]:
        vis.predict(sky, *flags, "--resume")
    assert vis.fluxes("CORRECTED_DATA") == [7]
    vis.put("DATA", 20)
    assert "DATA, which has changed" in vis.refusal("a", *FROM_DATA, "--resume")


def test_a_name_that_the_format_reserves_is_refused(observe):
    vis = observe("vis.ms")
    for column in ["SIGMA_SPECTRUM", "float_data"]:
        assert "another meaning" in vis.refusal("a", "--column", column)


@pytest.mark.parametrize("name", FORMATS)
def test_rows_that_a_power_cut_lost_are_written_again_but_a_rewritten_column_is_kept(observe, name):
    vis = observe(name)
    vis.stop("a", *FROM_DATA, share=0.7)
    values = samples(vis.path, "CORRECTED_DATA")
    written = np.count_nonzero(values[:, 0, 0])
    vis.put("CORRECTED_DATA", 5)
    assert "changed by another program" in vis.refusal("a", *FROM_DATA, "--resume")
    lost = written // 2
    values[lost] = 0
    vis.put_values("CORRECTED_DATA", values)
    rows = int(re.search(r"the last (\d+) rows", vis.predict("a", *FROM_DATA, "--resume"))[1])
    assert len(values) - rows <= lost
    assert vis.fluxes("CORRECTED_DATA") == [9]


def test_a_stopped_uvh5_file_is_resumed_wherever_it_goes_and_gives_its_journal_up(observe):
    vis = observe("vis.uvh5")
    before = set(vis.path.parent.iterdir()), vis.path.stat().st_size
    vis.stop("a", *SUBTRACT)
    assert set(vis.path.parent.iterdir()) == before[0]
    vis.path = vis.path.rename(vis.path.with_stem("moved"))
    with h5py.File(vis.path, "r+") as file:
        file["Data/visdata"].attrs["looked_at"] = 1
    assert "the last" in vis.predict("a", *SUBTRACT, "--resume")
    assert vis.fluxes() == [9]
    size = vis.path.stat().st_size
    vis.predict("b", *SUBTRACT)
    assert vis.path.stat().st_size < size + 20_000


@pytest.mark.parametrize("attributes", [0, 7])
def test_a_copy_takes_the_place_and_permissions_of_a_file_that_has_no_safe_order(observe, attributes):
    vis = observe("vis.uvh5")
    real = by_h5py(vis.path, members=5, attributes=attributes, libver="v110")
    real.chmod(0o640)
    vis.path.unlink()
    vis.path.hardlink_to(real)
    before = real.read_bytes()
    assert "hard links" in vis.refusal("a")
    assert real.read_bytes() == before
    vis.path.unlink()
    vis.path.symlink_to(real)
    vis.predict("a")
    assert (vis.path.is_symlink(), stat.S_IMODE(real.stat().st_mode), vis.fluxes("MODEL_DATA")) == (True, 0o640, [1])


def test_another_name_for_the_data_is_not_written(observe):
    vis = observe("vis.uvh5")
    with h5py.File(vis.path, "r+") as file:
        file["Data/MODEL_DATA"] = file["Data/visdata"]
    assert "another name for the values of DATA" in vis.refusal("a")


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_the_files_of_a_set_keep_and_share_its_permissions(observe, mode):
    vis = observe("vis.ms")
    for file in vis.path.glob("table.*"):
        file.chmod(mode)
    vis.predict("a")
    vis.stop("a", *SUBTRACT)
    assert (vis.path / "DATA.journal").exists()
    assert {stat.S_IMODE(file.stat().st_mode) for file in vis.path.iterdir() if file.is_file()} == {mode}
    assert bool((vis.path / "fringekit.shadow").stat().st_mode & stat.S_IROTH) == (mode == 0o664)


@pytest.mark.parametrize("holder", ["", "SOURCE"])
def test_a_model_replaces_the_virtual_one_of_its_own_field(observe, holder):
    vis = observe("vis.ms")
    vis.split_in_two_fields()
    if not (vis.path / holder).exists():
        tables.default_ms_subtable("SOURCE", str(vis.path / holder)).close()
    with sets.table(vis.path / holder, writable=True) as keywords:
        keywords.putkeywords({"definedmodel_field_0": "model_0_1", "definedmodel_field_1": "model_0_1", "model_0_1": 0})
    assert "delmod" in vis.refusal("a", "--field", 1, "--mode", "add")
    for field, left in [(1, ["definedmodel_field_0", "model_0_1"]), (0, [])]:
        vis.predict("a", "--field", field)
        with sets.table(vis.path / holder) as keywords:
            assert sorted(name for name in keywords.keywordnames() if "model" in name) == left


@pytest.mark.parametrize("name", FORMATS)
def test_each_column_records_its_frame(observe, name):
    def frame(column):
        if name == "vis.ms":
            with sets.table(vis.path) as main:
                return main.getcolkeyword(column, "FRINGEKIT_POLARISATION_FRAME")
        with h5py.File(vis.path) as file:
            return file["Data"][column].attrs["polframe"]

    vis = observe(name)
    (vis.path.parent / "beam.toml").write_text('[beam]\ntype = "isotropic"\n')
    vis.predict("a")
    vis.predict("a", "--column", "TURNED", "--beam", "beam.toml")
    vis.predict("b", "--from", "TURNED", "--mode", "add")
    assert [frame(column) for column in ["MODEL_DATA", "TURNED", "CORRECTED_DATA"]] == ["sky", "feeds", "feeds"]


def journal_titles(calls):
    return [k for k, call in enumerate(calls) if "fringekit journal" in call and ", 64, " in call]


@pytest.mark.parametrize("name", FORMATS)
def test_replaced_values_wait_for_the_disk_at_the_start_and_the_end(observe, name):
    vis = observe(name)
    calls = vis.system_calls("a", "--column", "DATA", "--overwrite")
    first, second, *_, last = journal_titles(calls)
    assert not any("sync(" in call for call in calls[second:last])
    assert ("sync(" in calls[first + 1], "sync(" in calls[last + 1]) == (True, True)
    assert vis.fluxes() == [1]


@pytest.mark.parametrize("name", FORMATS)
def test_a_new_model_does_not_wait_for_the_disk_and_is_mended_after_a_power_cut(observe, name):
    vis = observe(name)
    calls = vis.system_calls("a")
    syncs = [call for call in calls[journal_titles(calls)[0] :] if "sync(" in call]
    assert not [call for call in syncs if re.search(r"_TSM|journal|uvh5", call)]
    values = samples(vis.path, "MODEL_DATA")
    values[-1] = 0
    vis.put_values("MODEL_DATA", values)
    vis.predict("a", "--resume")
    assert vis.fluxes("MODEL_DATA") == [1]


@pytest.mark.parametrize("name", FORMATS)
def test_a_journal_is_on_the_disk_before_its_rows_change(observe, name):
    vis = observe(name)
    calls = vis.system_calls("a", *SUBTRACT)
    titles = journal_titles(calls)
    assert len(titles) > 2
    for k in titles[1:]:
        # The slot's two writes come after the sync of the rows before, and its own sync comes next.
        assert ("sync(" in calls[k - 3], "sync(" in calls[k + 1]) == (True, True)
    assert vis.fluxes() == [9]


@pytest.mark.parametrize("name", FORMATS)
def test_what_the_first_release_left_is_finished_and_not_repeated(observe, name):
    """Two fields held 10 Jy. That release subtracted `b` from OLD, and was killed as it subtracted `a` from DATA."""
    vis = observe(name)
    with tarfile.open(Path(__file__).with_name("data") / "predict-1.tar.gz") as archive:
        archive.extractall(vis.path.parent / "first", filter="data")
    vis.path = vis.path.parent / "first" / name
    for sky in "ab":
        shutil.copy(vis.path.with_name(f"{sky}.txt"), vis.fringekit.folder)
    assert sorted(vis.fluxes()) == [9, 10]
    assert "the last" in vis.predict("a", *SUBTRACT, "--resume")
    assert vis.fluxes() == [9]
    assert not [*vis.path.parent.glob(f"{name}.*"), *vis.path.parent.glob(f"{name}/*.journal*")]
    old = ["--column", "OLD", "--mode", "subtract", "--resume"]
    assert "earlier fringekit" in vis.refusal("a", *old, "--field", "all")
    assert "no rows left" in vis.predict("b", *old)
    for sky in "aba":
        vis.predict(sky, *old, "--field", "all")
    assert vis.fluxes("OLD") == [7]
