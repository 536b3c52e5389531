"""Strong and weak scaling of `fringekit simulate` under a launcher."""

import math
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.machine import program, say
from bench.measure import last_words
from bench.results import InputError, Results, RunError, Scaling, ScalingRun

TIMES_PER_RANK = 4
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))

# Enough sources that writing a sample takes far less than summing it, and few enough to read quickly.
FEWEST_SOURCES = 256
MOST_SOURCES = 1 << 18

# Without these, the program does not look for other ranks.
JOB_VARIABLES = "OMPI_COMM_WORLD_SIZE PMI_SIZE SLURM_STEP_NUM_TASKS PALS_RANKID"

CONFIGURATION = """\
[telescope]
layout = "layout.txt"
longitude_deg = 21.0
latitude_deg = -31.0
height_m = 1000.0

[sky]
files = ["sky.txt"]

[observation]
ra_deg = 150.0
dec_deg = -80.0
start = 2024-03-01T20:00:00Z
integration_s = 2.0
times = {times}
first_frequency_hz = 1.4e9
channel_width_hz = 2.0e5
channels = {channels}

[beam]
type = "gaussian"
fwhm_deg = 1.1
reference_frequency_hz = 1.4e9
"""


@dataclass
class Request:
    ranks: int
    launcher: str
    seconds: float  # That one rank should take over the strong problem.
    sources: int | None


def rank_counts(most: int) -> list[int]:
    return [1 << power for power in range((most - 1).bit_length())] + [most]


def sunflower(count: int, radius: float) -> list[tuple[float, float]]:
    places = ((radius * math.sqrt((k + 0.5) / count), k * GOLDEN_ANGLE) for k in range(count))
    return [(r * math.sin(bearing), r * math.cos(bearing)) for r, bearing in places]


class Observation:
    """Dishes that watch a polarised field which never sets, so that every time costs the same."""

    def __init__(self, folder: Path, launcher: str, on_gpu: bool) -> None:
        self.folder = folder
        self.launcher = shlex.split(launcher)
        self.configuration = folder / "observation.toml"
        self.simulate = [str(program("fringekit")), "simulate", str(self.configuration), "--output"]
        self.antennas, self.channels = 256 if on_gpu else 64, 16
        rows = [f"A{k} {east:.3f} {north:.3f} 0\n" for k, (east, north) in enumerate(sunflower(self.antennas, 4e3))]
        (folder / "layout.txt").write_text("name east north up\n" + "".join(rows))

    def set_sky(self, sources: int) -> None:
        rows = [
            f"s{k},POINT,{150 + east / math.cos(math.radians(80)):.7f}deg,{north - 80:.7f}deg,1,0.1,0.05,0.01\n"
            for k, (east, north) in enumerate(sunflower(sources, 1))
        ]
        (self.folder / "sky.txt").write_text("Format = Name, Type, Ra, Dec, I, Q, U, V\n" + "".join(rows))

    def launch(self, ranks: int, times: int, words: list[str]) -> tuple[float, str]:
        """The seconds from starting the launcher to its end, and what the ranks said."""
        self.configuration.write_text(CONFIGURATION.format(times=times, channels=self.channels))
        command = [*self.launcher, "-n", str(ranks), *words]
        start = time.perf_counter()
        process = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env={"OMP_NUM_THREADS": "1"} | dict(os.environ),
        )
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise RunError(f"{shlex.join(command)} ended with status {process.returncode}:\n{process.stderr.strip()}")
        for output in self.folder.glob("*.uvh5"):
            output.unlink()
        return seconds, process.stderr

    def seconds(self, ranks: int, times: int) -> float:
        seconds, said = self.launch(ranks, times, [*self.simulate, str(self.folder / "out.uvh5")])
        joined = re.search(r"took .* (\d+) ranks", said)
        if (int(joined[1]) if joined else 1) != ranks:
            raise RunError(
                f"{shlex.join(self.launcher)} did not make one job of {ranks} ranks. "
                "The launcher must belong to the MPI that fringekit was built with"
            )
        say(said.strip().rpartition("\n")[2])
        return seconds

    def apart_seconds(self, ranks: int) -> float:
        """Each rank simulates a share by itself, and so is slowed only by what the machine makes them share."""
        script = f'unset {JOB_VARIABLES}; exec "$@" "$0/$(uname -n)-$$.uvh5"'
        return self.launch(ranks, TIMES_PER_RANK, ["sh", "-c", script, str(self.folder), *self.simulate])[0]

    def start_seconds(self, ranks: int) -> float:
        """The same launch with next to no work: one source, and a time for each rank."""
        self.set_sky(1)
        return self.seconds(ranks, ranks)

    def fit_sources(self, seconds: float, start_s: float) -> int:
        """How many take one rank that long over its share of the times."""
        sources = FEWEST_SOURCES
        while True:
            self.set_sky(sources)
            taken = self.seconds(1, TIMES_PER_RANK) - start_s
            if taken > min(seconds, 2) / 2 or sources >= MOST_SOURCES:
                return max(FEWEST_SOURCES, min(MOST_SOURCES, round(sources * seconds / max(taken, 1e-3))))
            sources *= 4


def describe_program(request: Request) -> str:
    """The program's own account of its build. Refuses a request that cannot run."""
    try:
        launcher = shlex.split(request.launcher)
    except ValueError as error:
        raise InputError(f"--launcher: {error}") from None
    if not launcher or not shutil.which(launcher[0]):
        raise InputError(f"the launcher '{request.launcher}' is not on the PATH; name another with --launcher")
    process = subprocess.run([program("fringekit"), "--version"], capture_output=True, text=True)
    if process.returncode != 0:
        raise RunError(f"fringekit {last_words(process)}")
    if request.ranks > 1 and "no MPI" in process.stdout:
        raise InputError("fringekit was built without MPI, so it has only one rank; configure with FRINGEKIT_MPI=ON")
    return "; ".join(process.stdout.splitlines())


def measure_scaling(results: Results, folder: Path, request: Request) -> None:
    results.software["program"] = build = describe_program(request)
    counts = rank_counts(request.ranks)
    all_times = TIMES_PER_RANK * request.ranks
    # Not among the temporary files, which other nodes may not see.
    with tempfile.TemporaryDirectory(prefix="scaling-", dir=folder) as scratch:
        observation = Observation(Path(scratch).resolve(), request.launcher, bool(re.search("Cuda|HIP|SYCL", build)))
        say(f"scaling: starting {', '.join(map(str, counts))} ranks")
        # Loads the libraries into every node's cache, and fails early if there are too few cores.
        observation.start_seconds(request.ranks)
        start_s = {ranks: observation.start_seconds(ranks) for ranks in counts}
        sources = request.sources or observation.fit_sources(request.seconds / request.ranks, start_s[1])
        observation.set_sky(sources)
        runs = []
        taken: dict[tuple[int, int], float] = {}
        for kind in ("strong", "weak"):
            for ranks in counts:
                times = all_times if kind == "strong" else TIMES_PER_RANK * ranks
                if (ranks, times) not in taken:
                    say(f"scaling: {kind}, {times} times of {sources} sources on {ranks} of {request.ranks} ranks")
                    taken[ranks, times] = observation.seconds(ranks, times)
                runs.append(ScalingRun(kind, ranks, times, taken[ranks, times], start_s[ranks]))
        say(f"scaling: {request.ranks} separate programs")
        apart_s = observation.apart_seconds(request.ranks)
    results.scaling = Scaling(request.launcher, observation.antennas, observation.channels, sources, runs, apart_s)
