"""Chooses the benchmarks that suit this machine, and has `fringekit_perf` run them."""

import json
import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.machine import add_context, memory_bytes, program, say
from bench.results import QUICK, Benchmark, InputError, Results, RunError, family_of

CEILING = "ceiling/"
GIB = 1 << 30

# The single-precision multiply-adds a second of the core that costs are given for.
REFERENCE_RATE = 2e10

# By these, a program that a benchmark starts would take itself for a rank of the job that started the suite.
RANK_VARIABLES = (
    "PMI_",
    "PMIX_",
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE",
    "SLURM_STEP",
    "SLURM_PROCID",
    "PALS_RANKID",
)

COUNTERS = (
    "terms",
    "samples",
    "scratch_bytes",
    "planes",
    "widest_support",
    "peak_memory_bytes",
    "read_ms",
    "copy_ms",
    "direct_ms",
    "drawn_ms",
    "slowdown",
)


@dataclass
class Case:
    name: str
    core_s: float
    bytes: float


@dataclass
class Limits:
    call_s: float
    memory_gib: float | None


def last_words(process: "subprocess.CompletedProcess[str]") -> str:
    """Why a program ended."""
    code = process.returncode
    ending = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"status {code}"
    lines = [line.strip() for line in process.stderr.splitlines() if re.search(r"\w", line)]
    causes = [line for line in lines if re.search(r"error|what\(\)", line, re.IGNORECASE)]
    return ": ".join([f"ended with {ending}", *(causes or lines)[-1:]])


def list_cases() -> list[Case]:
    listing = subprocess.run([program("fringekit_perf"), "--costs"], capture_output=True, text=True)
    if listing.returncode != 0:
        raise RunError(f"fringekit_perf {last_words(listing)}")
    return [
        Case(name, float(core_s), float(size)) for name, core_s, size in map(str.split, listing.stdout.splitlines())
    ]


def choose(cases: list[Case], size: str, pattern: re.Pattern[str]) -> list[Case]:
    chosen = [
        case
        for case in cases
        if not case.name.startswith(CEILING)
        and case.name.startswith(QUICK) == (size == "quick")
        and pattern.search(case.name.removeprefix(QUICK))
    ]
    if not chosen:
        kinds = sorted({family_of(case.name) for case in cases if not case.name.startswith(CEILING)})
        raise InputError(f"no benchmark of the {size} size matches '{pattern.pattern}'; names start {', '.join(kinds)}")
    return chosen


def call_s(case: Case, ceilings: dict[str, float]) -> float:
    rate = ceilings["multiply_add/f32"]
    if "/f64" in case.name:
        rate = min(rate, 2 * ceilings["multiply_add/f64"])
    return case.core_s * REFERENCE_RATE / rate


def reason_to_skip(case: Case, results: Results, limits: Limits) -> str | None:
    memory_gib = limits.memory_gib or int(results.machine.get("device_bytes") or memory_bytes("MemAvailable")) / GIB
    if case.bytes > memory_gib * GIB:
        return f"needs about {case.bytes / GIB:.3g} GiB, and --max-memory is {memory_gib:.3g}"
    if (seconds := call_s(case, results.ceilings)) > limits.call_s:
        return f"a call would take about {float(f'{seconds:.2g}'):g} s, and --max-call-time is {limits.call_s:g}"
    return None


def record(results: Results, row: dict[str, Any]) -> None:
    name = row["name"].removesuffix("/real_time").removesuffix("/manual_time")
    if row.get("error_occurred"):
        results.failed[name] = row["error_message"]
    elif name.startswith(CEILING):
        ceiling = name.removeprefix(CEILING)
        results.ceilings[ceiling] = max(row["rate"], results.ceilings.get(ceiling, 0))
    elif earlier := results.by_name().get(name):
        earlier.times_ms.append(row["real_time"])
        earlier.error = max(earlier.error, row["error"])
    else:
        work = {key.removeprefix("work/"): value for key, value in row.items() if key.startswith("work/")}
        counters = {key: row[key] for key in COUNTERS if key in row}
        results.benchmarks.append(Benchmark(name, [row["real_time"]], row["error"], work, counters))


def process_of(name: str) -> str:
    """Each kernel has its own, but for the two that share inputs which take long to make."""
    return family_of(name).replace("wproj_image", "wproj")


def run_together(results: Results, names: list[str]) -> None:
    """Runs them in one process. If that dies, each runs alone, so that only the one at fault is lost."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(RANK_VARIABLES)}
    with tempfile.TemporaryDirectory(prefix="fringekit-bench-") as folder:
        output = Path(folder, "output.json")
        flags = [f"--benchmark_filter=^({'|'.join(names)})/(real|manual)_time$", "--benchmark_min_time=0.03"]
        process = subprocess.run(
            [program("fringekit_perf"), *flags, f"--benchmark_out={output}", "--benchmark_out_format=json"],
            capture_output=True,
            text=True,
            errors="replace",
            env=environment | {"TMPDIR": folder},
        )
        try:
            written = json.loads(output.read_text())
        except (OSError, ValueError):
            written = None
    if written:
        add_context(results, written["context"])
        for row in written["benchmarks"]:
            record(results, row)
    elif len(names) == 1:
        results.failed[names[0]] = last_words(process)
    else:
        for name in names:
            run_together(results, [name])


def measure(results: Results, folder: Path, pattern: re.Pattern[str], rounds: int, limits: Limits) -> None:
    """Saves `results` as it goes. Rounds are separate processes, so their spread is that between two runs."""
    cases = list_cases()
    chosen = choose(cases, results.size, pattern)
    ceilings = [case.name for case in cases if case.name.startswith(CEILING)]
    for number in range(1, rounds + 1):
        say(f"round {number} of {rounds}: ceilings")
        run_together(results, ceilings)
        if broken := [name for name in ceilings if name in results.failed]:
            results.save(folder)
            raise RunError(f"{broken[0]} failed on {results.machine['host']}: {results.failed[broken[0]]}")
        if number == 1:
            results.skipped = {case.name: why for case in chosen if (why := reason_to_skip(case, results, limits))}
            # A benchmark makes its call about three times: to warm up, to time it and to check it.
            round_s = sum(3 * call_s(case, results.ceilings) for case in chosen if case.name not in results.skipped)
            if round_s > 120:
                say(f"a round will take roughly {round_s / 60:.0f} minutes; a lower --max-call-time shortens it")
        names = [case.name for case in chosen if case.name not in results.skipped | results.failed]
        for family in dict.fromkeys(map(process_of, names)):
            own = [name for name in names if process_of(name) == family]
            say(f"round {number} of {rounds}: {family}, {len(own)} of {len(names)} benchmarks")
            run_together(results, own)
            results.benchmarks = [each for each in results.benchmarks if each.name not in results.failed]
            results.save(folder)
