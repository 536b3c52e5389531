"""How many threads a CPU build takes, and that their number changes no sample."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import launcher
import simulated
from program import Source, offset, scattered

CORES = sorted(os.sched_getaffinity(0))


@pytest.fixture(autouse=True)
def nothing_set(fringekit, monkeypatch):
    for name in ["OMP_NUM_THREADS", "KOKKOS_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "OMP_WAIT_POLICY"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delitem(launcher.ENVIRONMENT, "OMP_NUM_THREADS")
    if "back end OpenMP" not in fringekit.run("--version").stdout:
        pytest.skip("the program does not run on OpenMP")


def threads_in(text):
    return int(re.search(r"OpenMP \((\d+) threads?\)", text)[1])


def on_cores(cores):
    return lambda: os.sched_setaffinity(0, cores)


def threads(fringekit, cores=CORES, **variables):
    command = [fringekit.path, "--version"]
    return threads_in(
        subprocess.check_output(command, env=os.environ | variables, preexec_fn=on_cores(cores), text=True)
    )


@pytest.fixture
def two_cores():
    quota = Path("/sys/fs/cgroup/cpu.max")
    allowed, period = quota.read_text().split() if quota.exists() else ("max", "")
    if len(CORES) < 2 or (allowed != "max" and int(allowed) < 2 * int(period)):
        pytest.skip("this takes two cores")
    return CORES[:2]


def test_a_run_takes_the_cores_that_it_may_use_unless_told(fringekit, two_cores):
    assert threads(fringekit, two_cores) == 2
    assert threads(fringekit, two_cores[:1]) == 1
    assert threads(fringekit, two_cores, OMP_PROC_BIND="true", OMP_PLACES="threads") == 2
    assert threads(fringekit, two_cores, OMP_NUM_THREADS="5") == 5
    assert threads(fringekit, two_cores, KOKKOS_NUM_THREADS="3") == 3
    independent = dict(FRINGEKIT_INDEPENDENT_TASKS="1", SLURM_STEP_TASKS_PER_NODE=f"{os.cpu_count()}(x2),1")
    assert threads(fringekit, two_cores, **independent) == 1


@pytest.mark.parametrize(("ranks", "each"), [(1, 2), (2, 1), (3, 1)])
def test_ranks_share_the_cores_of_their_node(fringekit, two_cores, ranks, each):
    simulated.configure(fringekit)
    os.sched_setaffinity(0, two_cores)
    try:
        said = launcher.run(fringekit, ranks, "simulate", "run.toml", "--output", "vis.uvh5", with_times=True)
    finally:
        os.sched_setaffinity(0, CORES)
    assert threads_in(said[-1]) == each


def test_ranks_that_share_cores_are_not_all_bound_to_the_first(fringekit, interrupter, two_cores, monkeypatch):
    simulated.configure_long(fringekit)
    monkeypatch.setenv("OMP_PROC_BIND", "spread")
    monkeypatch.setenv("OMP_PLACES", "threads")
    flags = "--output", "vis.uvh5", "--max-memory", simulated.SMALL_MEMORY
    has_begun = simulated.has_blocks(fringekit.folder / "vis.uvh5", 1)
    with launcher.held(fringekit, interrupter, ["simulate", "run.toml", *flags], has_begun, ranks=2) as process:
        cores = [os.sched_getaffinity(rank) for rank in launcher.rank_ids(process)]
    launcher.finish(process)
    assert cores == [set(CORES)] * 2


def configure(fringekit, by_antenna):
    """The counts fill no whole vector, tile or chunk."""
    places = np.random.default_rng(3).uniform(-1, 1, (301, 2))
    shapes = [(20, 8, k) if k % 5 == 0 else () for k in range(len(places))]
    fringekit.configure(
        [Source(offset(*at), (1, 0.2, -0.1, 0.05), -0.7, shape) for at, shape in zip(places, shapes, strict=True)],
        scattered(19, 1500),
        observation=dict(times=3, channels=21, channel_width_hz=1e6, smearing=True, autocorrelations=True),
        beam=dict(type="gaussian", fwhm_deg=2.0, reference_frequency_hz=1e9),
        noise=dict(sefd_jy=4000.0, seed=1),
        **(dict(pointing=dict(jitter_rms_arcsec=30.0, seed=4)) if by_antenna else {}),
    )


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("by_antenna", [False, True])
def test_no_bit_depends_on_the_threads(fringekit, monkeypatch, by_antenna, precision):
    configure(fringekit, by_antenna)
    beam = ["--beam", "run.toml"] if by_antenna else []
    results = set()
    for count, memory in [(1, "1GiB"), (2, "1GiB"), (7, "32MiB")]:
        monkeypatch.setenv("OMP_NUM_THREADS", str(count))
        flags = ["--precision", precision, "--max-memory", memory]
        path = fringekit.simulate(*flags)
        said = fringekit.run("predict", path, "--sky", "sky.txt", "--column", "MODEL_DATA", *beam, *flags)
        assert threads_in(said.stderr) == count
        assert said.stdout == ""
        with h5py.File(path) as file:
            assert np.abs(file["Data/MODEL_DATA"][()]).min() > 0
        results.add(tuple(simulated.bits(path)))
    assert len(results) == 1


@pytest.mark.parametrize(
    "variables",
    [
        dict(OMP_DYNAMIC="true", OMP_NUM_THREADS=str(4 * os.cpu_count())),
        dict(OMP_THREAD_LIMIT="1"),
        dict(OMP_MAX_ACTIVE_LEVELS="0"),
        dict(KOKKOS_NUM_THREADS="3", KOKKOS_DISABLE_WARNINGS="0"),
    ],
)
def test_no_work_is_left_out_where_openmp_may_withhold_threads(fringekit, monkeypatch, variables):
    simulated.configure(fringekit)
    expected = simulated.bits(fringekit.simulate())
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert simulated.bits(fringekit.simulate()) == expected


def is_asleep(process):
    with contextlib.suppress(OSError):  # A thread has ended.
        return all("State:\tS" in path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/status"))
    return False


def test_threads_that_wait_leave_their_cores_to_a_busy_neighbour(fringekit, interrupter, two_cores, monkeypatch):
    # With this, a thread that waits spins for ever, unless the program has made GCC's OpenMP keep its spins short.
    monkeypatch.setenv("GOMP_SPINCOUNT", "infinite")
    simulated.configure_long(fringekit)
    command = "simulate", "run.toml", "--output", "vis.uvh5", "--max-memory", simulated.SMALL_MEMORY
    has_begun = simulated.has_blocks(fringekit.folder / "vis.uvh5", 10)
    with launcher.held(fringekit, interrupter, command, has_begun, preexec_fn=on_cores(two_cores)) as process:
        deadline = time.monotonic() + 60
        while not is_asleep(process):
            assert time.monotonic() < deadline, "a thread spins while the run waits for its file"
            time.sleep(0.01)
    assert threads_in(launcher.finish(process, with_times=True)[-1]) == 2
