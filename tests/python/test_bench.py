"""fringekit-bench, on real runs and on results that are made up from a seed."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from launcher import ENVIRONMENT

SCRIPT = Path(__file__).parents[2] / "perf/partition.sbatch"
KERNELS = {"correlate", "beam_cube", "random_states", "predict", "image", "degrid", "wproj", "wproj_image"}
NAMES = [f"{family}/{k}" for family in ("correlate", "image", "predict") for k in range(20)]
ONE_CASE = "--filter", "^beam_cube/f32", "--rounds", 1, "--no-report"


class Bench:
    def __init__(self, path, folder):
        self.path = path
        self.folder = folder

    def __call__(self, *arguments, status=0, **variables):
        command = [sys.executable, self.path, *map(str, arguments)]
        result = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=900, env=os.environ | variables
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result.stdout + result.stderr

    def results(self, name):
        return json.loads((self.folder / name / "results.json").read_text())

    def invent(self, name, seed, factors=(), noise=0.02, rounds=3, names=NAMES, machine=(), **changes):
        """Writes a run whose times are 10 ms, times noise, times the factors whose keys start their names."""
        draw = random.Random(seed)

        def times(row):
            factor = np.prod([value for key, value in dict(factors).items() if f"{row}/".startswith(f"{key}/")])
            return [10 * factor * draw.lognormvariate(0, noise) for _ in range(rounds)]

        rows = [dict(name=row, times_ms=times(row), error=1e-7, work={"copy": 5e9}, counters={}) for row in names]
        card = dict(
            host=f"node{seed // 4}", device="Card", device_bus=f"0000:{seed % 4}0:00.0", device_uuid=f"GPU-{seed}"
        )
        stored = dict(format="fringekit-bench", format_version=1, date="2025-01-01", size="full", software={})
        stored |= dict(machine=card | dict(machine), ceilings={"copy": 1e13 / min(times("copy"))}, benchmarks=rows)
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        (self.folder / name / "results.json").write_text(
            json.dumps(stored | dict(skipped={}, failed={}, scaling=None, finished=True) | changes)
        )


@pytest.fixture
def bench(fringekit, tmp_path):
    path = fringekit.path.with_name("fringekit-bench")
    if not path.exists():
        pytest.skip("the benchmarks were not built")
    return Bench(path, tmp_path)


def write_script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text("#!/usr/bin/env bash\n" + text)
    path.chmod(0o755)


def test_the_quick_size_checks_every_kernel_and_reports(bench):
    bench("run", "out", "--rounds", 1)
    results = bench.results("out")
    rows = {row["name"].removeprefix("quick/"): row for row in results["benchmarks"]}
    assert {name.split("/")[0] for name in rows} == KERNELS | {"draw", "sweep", "simulate", "predict_file", "job"}
    assert not results["failed"]
    assert not results["skipped"]
    assert all(0 < row["error"] < 0.2 for name, row in rows.items() if not name.startswith("random_states"))
    assert results["format_version"] == 1
    assert results["machine"].keys() >= {"host", "cpu", "usable_cpus", "memory_bytes"}
    assert results["software"].keys() >= {"fringekit_version", "kokkos_version", "backend", "compiler"}
    assert results["ceilings"].keys() >= {"multiply_add/f32", "multiply_add/f64", "copy", "fill"}
    # 2,016 baselines and 2,048 sources; a product of complex 2 x 2 matrices is 32 real multiply-adds.
    work = rows["correlate/matrix/f64/64/point"]["work"]
    assert work.get("tensor/f64", work.get("multiply_add/f64")) == 2016 * 2048 * 32
    report = (bench.folder / "out/report.md").read_text()
    assert all(f"`{name}`" in report for name in rows)
    jobs = {name: row["counters"] for name, row in rows.items() if name.startswith("job/")}
    assert jobs.keys() >= {"job/image_10x/uvh5", "job/predict_10x/uvh5"}
    for name, counters in jobs.items():
        if name != "job/drift":
            assert counters["copy_ms" if "predict" in name or "million" in name else "read_ms"] > 0
        assert 1e6 < counters["peak_memory_bytes"] < 1e10
    assert "`job/image_10x/uvh5`" in report.split("## Sweeps")[1]
    for plot in ("shares.png", "sweeps.png", "gridder.png"):
        assert f"]({plot})" in report
        assert np.asarray(Image.open(bench.folder / "out" / plot)).std() > 10
    assert "0 are slower" in bench("compare", "out", "out/results.json")
    assert "--overwrite" in bench("run", "out", status=2)

    # No count of work may need more than any machine can do. A busy machine measures its own ceilings too low, so these
    # are fixed, and a load then only lowers the shares.
    rate = 1e15 if results["machine"].get("device") else 2e11 * int(results["machine"]["threads"])
    results["ceilings"] = dict.fromkeys(results["ceilings"], rate)
    (bench.folder / "out/results.json").write_text(json.dumps(results))
    bench("report", "out")
    assert "Above 100 %" not in (bench.folder / "out/report.md").read_text()


@pytest.mark.parametrize(("flag", "words"), [("--max-call-time", "a call would take"), ("--max-memory", "needs about")])
def test_the_full_size_skips_what_is_too_large_and_says_so(bench, flag, words):
    said = bench("run", "out", "--size", "full", flag, 1e-12, "--filter", "^(simulate|image)", "--rounds", 1)
    assert "14 were skipped" in said
    assert words in bench.results("out")["skipped"]["simulate/aperture/f64"]
    assert "| `image/wide/f32` | " + words in (bench.folder / "out/report.md").read_text()


def test_a_crash_loses_only_its_own_benchmark(bench, tmp_path):
    real = bench.path.with_name("fringekit_perf")
    write_script(tmp_path / "bin/fringekit_perf", f'[[ $1 != *beam_cube/f64* ]] || kill -KILL $$\nexec "{real}" "$@"')
    bench.path = shutil.copy(bench.path, tmp_path / "bin")
    said = bench("run", "out", "--filter", "beam_cube", "--rounds", 2, "--no-report", status=1)
    assert "`quick/beam_cube/f64`: ended with signal 9" in said
    assert [(row["name"], len(row["times_ms"])) for row in bench.results("out")["benchmarks"]] == [
        ("quick/beam_cube/f32", 2)
    ]


@pytest.mark.parametrize(
    ("job", "change", "words"),
    [("image", "--weight uniform", "is above 0.0001"), ("predict", "--min-flux 0.011", "is above 1e-05")]
    + [("image", "--no-such-flag", "this failed: ")],
)
def test_a_job_fails_if_the_program_does_or_gives_other_values(bench, tmp_path, job, change, words):
    real = bench.path.with_name("fringekit")
    write_script(tmp_path / "bin/fringekit", f'[[ $1 != {job} ]] || set -- "$@" {change}\nexec "{real}" "$@"')
    benchmarks = shutil.copy(bench.path.with_name("fringekit_perf"), tmp_path / "bin")
    command = [benchmarks, f"--benchmark_filter=^quick/job/{job}_10x/uvh5", "--benchmark_min_time=0.001"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 1
    assert words in result.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--filter", "nothing"], "no benchmark of the quick size matches"),
        (["--filter", "("], "not a regular expression"),
        (["--rounds", "0"], "from 1 up"),
        (["--max-memory", "nan"], "above 0"),
        (["--ranks", "2", "--launcher", "no-such-launcher"], "not on the PATH"),
    ],
)
def test_a_run_refuses_bad_flags(bench, flags, words):
    assert words in bench("run", "out", *flags, status=2)


def test_the_report_works_out_shares_ratios_and_efficiencies(bench):
    times = [("strong", 1, 16, 21), ("strong", 4, 16, 7), ("weak", 1, 4, 6), ("weak", 4, 16, 8)]
    runs = [dict(kind=kind, ranks=n, times=count, whole_s=whole, start_s=1) for kind, n, count, whole in times]
    scaling = dict(launcher="srun", antennas=2, channels=1, sources=1, runs=runs, apart_s=7.5)
    bench.invent("run", 0, {"image/3": 0.25}, noise=0, scaling=scaling)
    (bench.folder / "peers.csv").write_text("name,peer_ms\ncorrelate/0,20\ncorrelate/1,80\nabsent,1\n")
    bench("report", "run", "--peers", "peers.csv")
    report = (bench.folder / "run/report.md").read_text()
    assert "| `correlate/1` | 10 | 80 | 8.0 | 50 % | `copy` | 1e-07 |" in report
    assert "2 ratios is 4.00" in report
    assert "**Above 100 % of a ceiling:** `image/3`." in report
    assert "| strong | 4 | 16 | 7.00 | 1.00 | 75 % | 83 % |" in report
    assert "| weak | 4 | 16 | 8.00 | 1.00 | 75 % | 71 % |" in report
    assert "the machine itself allows a weak scaling of 80 %" in report
    assert (bench.folder / "run/scaling.png").exists()


@pytest.mark.parametrize("seed", range(3))
def test_a_comparison_flags_a_regression_and_not_noise(bench, seed):
    bench.invent("old", seed, noise=0.04)
    bench.invent("same", seed + 100, noise=0.04)
    bench.invent("new", seed + 200, {"image/7": 1.3, "predict/2": 0.5}, noise=0.04)
    assert "0 are slower" in bench("compare", "old", "same")
    said = bench("compare", "old", "new", status=1)
    assert [line.split("`")[1] for line in said.splitlines() if "SLOWER" in line] == ["image/7"]
    assert [line.split("`")[1] for line in said.splitlines() if "| faster" in line] == ["predict/2"]
    bench("compare", "old", "new", "--threshold", 50)


def test_a_change_within_the_rounds_spread_is_not_a_regression(bench):
    for name, times_ms in (("old", [10, 10, 15]), ("new", [13, 14, 14])):
        rows = {"jumpy": times_ms, "a": [1, 1, 1], "b": [1, 1, 1]}
        bench.invent(
            name, 0, benchmarks=[dict(name=n, times_ms=t, error=0, work={}, counters={}) for n, t in rows.items()]
        )
    assert "1 too noisy to tell" in bench("compare", "old", "new")


def test_a_noisy_machine_raises_the_threshold(bench):
    names = [f"image/{k}" for k in range(300)]
    bench.invent("job/0", 0, noise=0.3, names=names)
    bench.invent("job/1", 1, noise=0.3, names=names)
    assert "threshold is raised" in bench("compare", "job/0", "job/1")
    assert "threshold is raised" in bench("cards", "job")


def test_a_comparison_says_what_else_differs(bench):
    bench.invent("old", 0)
    bench.invent("other", 1, {"copy": 2}, rounds=1, machine={"device": "Other"}, software={"compiler": "new"})
    said = bench("compare", "old", "other")
    for words in (
        "different machines: device was Card and is Other",
        "compiler was absent",
        "`copy` itself",
        "one round",
    ):
        assert words in said
    bench.invent("less", 0, names=[*NAMES[3:], "extra"], skipped={NAMES[0]: "too big"}, failed={NAMES[1]: "error 1"})
    said = bench("compare", "old", "less", status=1)
    for words in ("MISSING: `correlate/0`: too big", "FAILED: `correlate/1`", "`correlate/2`: not run", "run: `extra`"):
        assert words in said


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (dict(size="quick"), "size is full and the new one's is quick"),
        (dict(names=["other"]), "no benchmark in common"),
        (dict(format_version=2), "format version 2"),
        (dict(format=None), "not written by fringekit-bench"),
        (dict(benchmarks=[{}]), "damaged"),
        (dict(ceilings={"copy": 0}), "damaged"),
        (dict(skipped=[]), "damaged"),
    ],
)
def test_a_comparison_refuses_what_cannot_be_compared(bench, changes, words):
    bench.invent("old", 0)
    bench.invent("new", 0, **changes)
    assert words in bench("compare", "old", "new", status=2)


@pytest.mark.parametrize(("cards", "group"), [(2, "correlate"), (32, "image"), (32, "copy")])
def test_a_slow_card_is_named_and_no_other(bench, cards, group):
    for card in range(cards):
        bench.invent(f"job/{card}", card)
    assert f"None of the {cards} cards" in bench("cards", "job")
    bench.invent("job/1", 1, {group: 1.2})
    (slow,) = [line for line in bench("cards", "job", status=1).splitlines() if "SLOW" in line]
    assert "node0: Card at 0000:10:00.0 (GPU-1)" in slow
    assert group in slow


def test_other_faults_of_a_partition_are_named(bench):
    bench.invent("job/a", 0)
    bench.invent("job/b", 0)
    bench.invent("job/c", 5, failed={"image/0": "error 1 is above 0.0001"})
    bench.invent("job/d", 6, {"image": 3}, machine={"device": "Older"}, finished=False)
    (bench.folder / "job/node9-rank4").mkdir()
    said = bench("cards", "job", "--expect", 7, status=1)
    for words in ("SHARED: a and b", "FAILED on node1", "Only one Older", "from node9-rank4", "from 2 of the 7"):
        assert words in said
    assert "UNFINISHED: node1: Older" in said
    assert "SLOW" not in said


@pytest.mark.parametrize("lost", [False, True])
def test_the_slurm_script_runs_a_rank_for_each_task(bench, tmp_path, lost):
    write_script(
        tmp_path / "bin/srun",
        "while [[ $1 == -* ]]; do shift; done\n"
        f'for rank in 0 {"" if lost else 1}; do SLURM_PROCID=$rank SLURMD_NODENAME=node$rank "$@"; done\n'
        f"exit {int(lost)}",
    )
    # Two timings of a shared processor can differ by any amount.
    write_script(
        tmp_path / "bin/fringekit-bench",
        f'[[ $1 != cards ]] || set -- "$@" --threshold 1e6\nexec "{sys.executable}" "{bench.path}" "$@"',
    )
    job = dict(PATH=f"{tmp_path / 'bin'}:{os.environ['PATH']}", SLURM_JOB_ID="7", SLURM_NTASKS="2")
    command = ["bash", SCRIPT, "a job", "--size", "quick", *map(str, ONE_CASE)]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | job, capture_output=True, text=True, timeout=300)
    first, account = bench.results("a job/node0-rank0"), (tmp_path / "a job/cards.md").read_text()
    assert [row["name"] for row in first["benchmarks"]] == ["quick/beam_cube/f32"]
    assert ("NO RESULTS from 1 of the 2" if lost else "| node1-rank1 |") in account
    # This srun gives both ranks the same GPU, if there is one, and the job must report that as a fault.
    shared = not lost and "device_uuid" in first["machine"]
    assert ("SHARED: node0-rank0 and node1-rank1" in account) == shared
    faults = [line for line in account.splitlines() if line.startswith("- ")]
    assert len(faults) == result.returncode == int(lost or shared), account + result.stderr


@pytest.fixture
def with_mpi(fringekit):
    if not fringekit.has_mpi:
        pytest.skip("the program was built without MPI")


def test_scaling_runs_one_job_for_each_count_of_ranks(bench, with_mpi):
    bench("scaling", "out", "--ranks", 3, "--launcher", "mpirun --oversubscribe", "--seconds", 0.3, **ENVIRONMENT)
    runs = [(run["kind"], run["ranks"], run["times"]) for run in bench.results("out")["scaling"]["runs"]]
    assert runs == [("strong", n, 12) for n in (1, 2, 3)] + [("weak", n, 4 * n) for n in (1, 2, 3)]
    assert sorted(path.name for path in (bench.folder / "out").iterdir()) == [
        "report.md",
        "results.json",
        "scaling.png",
    ]


def test_scaling_refuses_a_launcher_whose_ranks_are_strangers(bench, tmp_path, with_mpi):
    write_script(tmp_path / "launch", 'exec "${@:3}"')
    said = bench("scaling", "out", "--ranks", 2, "--launcher", "./launch", status=1)
    assert "did not make one job of 2 ranks" in said
