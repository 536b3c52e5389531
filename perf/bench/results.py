"""The results of a run, and their JSON file."""

import json
import math
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

FORMAT = "fringekit-bench"
FORMAT_VERSION = 1
FILE_NAME = "results.json"
QUICK = "quick/"


class InputError(Exception):
    """A fault in the arguments or in the files that they name."""


class RunError(Exception):
    """A program that was started failed."""


def family_of(name: str) -> str:
    """The kernel that a benchmark times, or `job` or `sweep`."""
    return name.removeprefix(QUICK).split("/")[0]


def is_sweep(name: str) -> bool:
    """Whether a benchmark varies the size or shape of another, as the jobs with ten times the rows do."""
    return family_of(name) == "sweep" or "_10x/" in name


@dataclass
class Benchmark:
    name: str
    times_ms: list[float]  # The mean of each round's calls.
    error: float
    work: dict[str, float] = field(default_factory=dict)  # The least of one call, by the ceiling that bounds it.
    counters: dict[str, float] = field(default_factory=dict)

    @property
    def ms(self) -> float:
        return statistics.median(self.times_ms)

    @property
    def spread(self) -> float:
        return (max(self.times_ms) - min(self.times_ms)) / self.ms


@dataclass
class ScalingRun:
    kind: str  # "strong" or "weak".
    ranks: int
    times: int
    whole_s: float
    start_s: float


@dataclass
class Scaling:
    launcher: str
    antennas: int
    channels: int
    sources: int
    runs: list[ScalingRun]
    apart_s: float  # Of as many separate programs as the most ranks, each with the work of one in weak scaling.

    def curve(self, kind: str, with_start: bool) -> dict[int, float]:
        """The efficiency by number of ranks: work done by a rank in a second, against that of one rank alone.

        A run that is mostly start-up has none without it, since what is left is as much noise as work.
        """
        rates = {
            run.ranks: run.times / run.ranks / (run.whole_s - (0 if with_start else run.start_s))
            for run in self.runs
            if run.kind == kind and (with_start or run.start_s < run.whole_s / 2)
        }
        return {ranks: rate / rates[1] for ranks, rate in rates.items()} if 1 in rates else {}

    def machine_efficiency(self) -> float:
        """What the machine itself allows at the most ranks, with nothing shared between them."""
        return next(run.whole_s for run in self.runs if (run.kind, run.ranks) == ("weak", 1)) / self.apart_s


@dataclass
class Results:
    date: str
    size: str
    machine: dict[str, str]
    software: dict[str, str]
    ceilings: dict[str, float] = field(default_factory=dict)  # A second.
    benchmarks: list[Benchmark] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # Each name, and why.
    failed: dict[str, str] = field(default_factory=dict)
    scaling: Scaling | None = None
    finished: bool = False  # The file is saved as the run goes on, in case it is stopped.

    @property
    def processor(self) -> str:
        """The model of what the kernels ran on."""
        return self.machine.get("device") or self.machine.get("cpu", "an unknown processor")

    def by_name(self) -> dict[str, Benchmark]:
        return {benchmark.name: benchmark for benchmark in self.benchmarks}

    def share(self, benchmark: Benchmark) -> tuple[float, str] | None:
        """The largest share of a ceiling that it reaches, and which ceiling that is."""
        shares = [
            (1e3 * amount / benchmark.ms / self.ceilings[ceiling], ceiling)
            for ceiling, amount in benchmark.work.items()
            if ceiling in self.ceilings
        ]
        return max(shares, default=None)

    def save(self, folder: Path) -> None:
        stored = {"format": FORMAT, "format_version": FORMAT_VERSION} | asdict(self)
        # Under Google Benchmark's keys, so that what reads its files can read these.
        stored["benchmarks"] = [asdict(each) | {"real_time": each.ms, "time_unit": "ms"} for each in self.benchmarks]
        partial = folder / (FILE_NAME + ".partial")
        partial.write_text(json.dumps(stored, indent=1) + "\n")
        partial.replace(folder / FILE_NAME)


def positive(value: Any) -> float:
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{value} is not a positive number")
    return float(value)


def numbers(stored: Any) -> dict[str, float]:
    return {key: float(value) for key, value in stored.items()}


def words(stored: Any) -> dict[str, str]:
    return {key: str(value) for key, value in stored.items()}


def parse_benchmark(stored: Any) -> Benchmark:
    times_ms = [positive(ms) for ms in stored["times_ms"]]
    if not times_ms:
        raise ValueError(f"{stored['name']} has no times")
    return Benchmark(
        str(stored["name"]), times_ms, float(stored["error"]), numbers(stored["work"]), numbers(stored["counters"])
    )


def parse_scaling(stored: Any) -> Scaling:
    runs = [
        ScalingRun(
            str(run["kind"]),
            int(positive(run["ranks"])),
            int(positive(run["times"])),
            positive(run["whole_s"]),
            positive(run["start_s"]),
        )
        for run in stored["runs"]
    ]
    if not any((run.kind, run.ranks) == ("weak", 1) for run in runs):
        raise ValueError("its scaling has no run on one rank")
    antennas, channels, sources = (int(stored[key]) for key in ("antennas", "channels", "sources"))
    return Scaling(str(stored["launcher"]), antennas, channels, sources, runs, positive(stored["apart_s"]))


def load(path: Path) -> Results:
    """Reads a file of results, or the one in a run's folder."""
    if path.is_dir():
        path /= FILE_NAME
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path} was not written by fringekit-bench")
    if stored.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} has format version {stored.get('format_version')}; this reads {FORMAT_VERSION}")
    try:
        return Results(
            str(stored["date"]),
            str(stored["size"]),
            words(stored["machine"]),
            words(stored["software"]),
            {name: positive(rate) for name, rate in stored["ceilings"].items()},
            [parse_benchmark(each) for each in stored["benchmarks"]],
            words(stored["skipped"]),
            words(stored["failed"]),
            parse_scaling(stored["scaling"]) if stored["scaling"] else None,
            bool(stored["finished"]),
        )
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
