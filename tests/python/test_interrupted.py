"""Kills predict at its writing system calls, or fills the disk there: at all with --every-call, and else at a few."""

import json
import os
import re
import shutil
import signal
import subprocess
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from casacore import tables

import sets
from program import Source, offset, read_strictly


def with_model_column(path, manager, **description):
    with sets.table(path, writable=True) as main:
        column = tables.makearrcoldesc("MODEL_DATA", 0j, ndim=2, valuetype="complex", **description)
        main.addcols(column, manager)
        main.putcell("MODEL_DATA", 0, main.getcell("DATA", 0))
        if description:
            main.putcol("MODEL_DATA", main.getcol("DATA"))
    return path


def by_pyuvdata(path, **options):
    read_strictly(path).write_uvh5(path.with_name("peer.uvh5"), **options)
    return path.with_name("peer.uvh5")


def by_h5py(path, members=0, attributes=0, **options):
    """A group's index is split at its ninth member. In the newer layout, so is the list of an object's attributes."""
    with h5py.File(path) as source, h5py.File(path.with_name("peer.uvh5"), "w", **options) as target:
        source.copy("Header", target)
        for name, dataset in source["Data"].items():
            target[f"Data/{name}"] = dataset[()]
        target["Data/visdata"].attrs.update({f"note_{number}": "text" for number in range(attributes)})
        for number in range(members):
            target[f"Data/a_member_with_a_long_name_{number}"] = number
    return path.with_name("peer.uvh5")


MADE = {
    "tiled.ms": lambda path: path,
    "mixed.ms": sets.mixed_set,
    "empty_cells.ms": lambda path: with_model_column(sets.mixed_set(path), {}),
    "empty_tiles.ms": lambda path: with_model_column(path, sets.TILED),
    "direct.ms": lambda path: with_model_column(path, {}, shape=[32, 4], options=5),
    "plain.uvh5": lambda path: path,
    "chunked.uvh5": by_pyuvdata,
    "compressed.uvh5": lambda path: by_pyuvdata(path, data_compression="gzip"),
    "crowded.uvh5": lambda path: by_h5py(path, members=5, userblock_size=512),
    "checksummed.uvh5": lambda path: by_h5py(path, libver="v110"),
    "dense.uvh5": lambda path: by_h5py(path, members=5, attributes=7, libver="v110"),
    "paged.uvh5": lambda path: by_h5py(path, fs_strategy="page", fs_persist=True, track_order=True),
}
NEW = ["tiled.ms", "mixed.ms", "plain.uvh5", "compressed.uvh5", "crowded.uvh5", "checksummed.uvh5", "dense.uvh5"]
CASES = [
    *((name, "MODEL_DATA", "write" if number % 2 else "add") for number, name in enumerate(NEW)),
    *((name, "MODEL_DATA", "add") for name in ["empty_cells.ms", "empty_tiles.ms", "direct.ms"]),
    *((name, "DATA", "subtract") for name in ["tiled.ms", "mixed.ms", "chunked.uvh5", "checksummed.uvh5"]),
    *((name, "DATA", "write") for name in ["tiled.ms", "plain.uvh5"]),
    *((name, "DATA", "subtract") for name in ["dense.uvh5", "paged.uvh5"]),
    *((name, "CORRECTED_DATA", "subtract") for name in ["mixed.ms", "compressed.uvh5"]),
]
PUBLIC_CASES = [
    (name, column, mode)
    for name in [sets.VLA, sets.LOFAR, "tDish.MS.tgz", "tOSKAR.in_MS.tgz", "zen.2458098.45361.HH_downselected.uvh5"]
    for column, mode in [("MODEL_DATA", "write"), ("DATA", "add")]
]


def cell_bytes(main, name):
    if main.isvarcol(name):
        return [cell.tobytes() for cell in main.getvarcol(name).values() if cell is not False]
    return [np.asarray(main.getcol(name)).tobytes()]


def read_set(path, target):
    with tables.table(str(path), lockoptions="user", ack=False) as main:
        main.lock(write=False)
        found = {"": repr([main.getkeywords(), main.info()])}
        for name in main.colnames():
            found[name] = cell_bytes(main, name)
            found[name, "description"] = repr(main.getcoldesc(name))
        mark = main.getcolkeywords(target).get("FRINGEKIT_PREDICTION", "") if target in found else ""
    found.pop((target, "description"), None)
    return found.pop(target, []), mark, found


def read_uvh5(path, target):
    target = "Data/" + ("visdata" if target == "DATA" else target)
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        found = {name: file[name][()] for name in names if name != target and isinstance(file[name], h5py.Dataset)}
        found = {name: value.tobytes() if hasattr(value, "tobytes") else repr(value) for name, value in found.items()}
        found["attributes"] = repr({name: text for name, text in file["Data/visdata"].attrs.items() if "note" in name})
        if target not in file:
            return [], "", found
        return [file[target][()].tobytes()], file[target].attrs.get("fringekit_prediction", b"").decode(), found


def read(path, column):
    """The column's bytes, its mark, and all else, as another program finds them."""
    return (read_set if path.is_dir() else read_uvh5)(path, column)


def interrupt(fringekit, interrupter, original, column, mode, variable, every_call, spare_mib=0):
    folder = fringekit.folder / "work"
    path = folder / original.name
    command = [
        "predict",
        path,
        "--column",
        column,
        "--mode",
        mode,
        "--sky",
        "sky.txt",
        "--ignore-horizon",
        *(
            ["--field", "1" if original.name == "mixed.ms" else "0", "--from", "DATA"]
            if column == "CORRECTED_DATA"
            else ["--field", "all"]
        ),
        *["--overwrite"] * (mode == "write" and column == "DATA"),
        "--max-memory",
    ]

    def run_on_a_copy(*more, **setting):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (shutil.copytree if original.is_dir() else shutil.copyfile)(original, path)
        environment = os.environ | {"LD_PRELOAD": str(interrupter)} | setting
        return subprocess.run(
            [fringekit.path, *command, *more], cwd=fringekit.folder, env=environment, capture_output=True, text=True
        )

    def files():
        return {file: file.stat().st_size if path.is_dir() and "TSM" in file.name else 0 for file in folder.rglob("*")}

    least_mib = int(re.search(r"needs (\d+) MiB", run_on_a_copy("1kB").stderr)[1])
    command.append(f"{least_mib + spare_mib}MiB")
    unbroken = run_on_a_copy()
    assert unbroken.returncode == 0, unbroken.stderr
    calls = range(int(unbroken.stdout))
    (whole, finished, others), all_files = read(path, column), files()
    assert finished.startswith("finished")
    assert len(calls) > 10
    run_on_a_copy(KILL_AT="0")
    before, _, others_before = read(path, column)
    assert others == others_before

    def check_as_it_was_left():
        values, mark, others_now = read(path, column)
        assert others_now == others
        if mark:
            unfinished = json.loads(fringekit.run("info", path, "--json").stdout).get("unfinished_columns")
            assert (unfinished, mark.split()[0]) == ([column], "unfinished") or values == whole
        else:
            # Empty cells may have been given zeros.
            assert b"".join(values).rstrip(b"\0") == b"".join(before).rstrip(b"\0")

    seed = zlib.crc32(f"{original.name} {column} {mode} {variable}".encode())
    for call in calls if every_call else np.random.default_rng(seed).choice(calls, 2, replace=False):
        print(f"{variable}={call} of {len(calls)}")
        result = run_on_a_copy(**{variable: str(call)})
        if variable == "KILL_AT":
            assert result.returncode == -signal.SIGKILL
        elif result.returncode != 0:
            faults = [line for line in result.stderr.splitlines() if "warning" not in line]
            assert (result.returncode in (1, 2), len(faults)) == (True, 1), result.stderr
        check_as_it_was_left()
        fringekit.run(*command, "--resume")
        assert read(path, column) == (whole, finished, others)
        assert files() == all_files


@pytest.mark.parametrize(
    ("name", "column", "mode", "variable"),
    [(*case, "KILL_AT") for case in CASES] + [(*CASES[number], "FULL_AT") for number in (0, 2, 6, 7, 10, 11, 12)],
)
def test_a_simulated_file(fringekit, interrupter, request, name, column, mode, variable):
    sources = [Source(offset(0.1, -0.05), (2, 0.5, -0.4, 0.3))]
    fringekit.configure(sources, observation=dict(times=3, channels=32), noise=dict(sefd_jy=1e5, seed=1))
    original = MADE[name](sets.simulate(fringekit, name="vis" + Path(name).suffix))
    interrupt(fringekit, interrupter, original, column, mode, variable, request.config.getoption("--every-call"))


def test_tiles_that_a_killed_run_left_do_not_reach_the_rows_that_are_not_chosen(fringekit):
    fringekit.configure([Source(offset(0, 0))], observation=dict(times=3, channels=32))
    path = sets.mixed_set(sets.simulate(fringekit, name="vis.ms"))
    finished = shutil.copytree(path, fringekit.folder / "finished.ms")
    flags = "--sky", "sky.txt", "--ignore-horizon", "--field", 1
    fringekit.run("predict", finished, *flags)
    orphans = [file for file in finished.glob("*_TSM*") if not (path / file.name).exists()]
    assert orphans
    for file in orphans:
        (path / file.name).write_bytes(b"\1" * file.stat().st_size)
    fringekit.run("predict", path, *flags)
    assert read(path, "MODEL_DATA")[0] == read(finished, "MODEL_DATA")[0]
    with sets.table(path) as main:
        assert not any(main.getcell("MODEL_DATA", row).any() for row in np.flatnonzero(main.getcol("FIELD_ID") == 0))


@pytest.mark.parametrize(("name", "column", "mode"), PUBLIC_CASES)
def test_a_real_file(fringekit, interrupter, public_data, request, name, column, mode):
    if not request.config.getoption("--every-call") and name != sets.LOFAR:
        pytest.skip("only with --every-call")
    fringekit.configure([Source(offset(0, 0))])
    original = sets.unpack(public_data, name, fringekit.folder) if name.endswith("gz") else public_data / "vis" / name
    interrupt(fringekit, interrupter, original, column, mode, "KILL_AT", request.config.getoption("--every-call"), 8)
