"""A run's results as Markdown."""

import csv
import statistics
from collections.abc import Iterable
from pathlib import Path

from bench.machine import say
from bench.results import QUICK, Benchmark, InputError, Results, Scaling, family_of, is_sweep, positive

CEILINGS = {
    "multiply_add/f32": "multiply-adds in single precision",
    "multiply_add/f64": "multiply-adds in double precision",
    "tensor/f32": "multiply-adds on tensor cores, at single precision's accuracy",
    "tensor/f64": "multiply-adds on tensor cores, in double precision",
    "special": "sines, cosines or powers of 2, in single precision",
    "copy": "bytes read and written",
    "fill": "bytes written",
}

PLOTS = {
    "shares.png": "Each benchmark's share of the ceiling that bounds it",
    "sweeps.png": "The correlator's rate against stations, sources and smearing",
    "gridder.png": "The gridder's time against its error, the image's size and the number of visibilities",
    "scaling.png": "Strong and weak scaling",
}


def table(columns: list[str], rows: Iterable[list[str]]) -> str:
    """A column whose name ends in a colon is set to the right."""
    names = [column.removesuffix(":") for column in columns]
    rule = "|" + "|".join("--:" if column.endswith(":") else "---" for column in columns) + "|"
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [names, *rows]]
    return "\n".join([lines[0], rule, *lines[1:]])


def figure(value: float) -> str:
    """Three digits, without an exponent where a time would have one."""
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.{1 if 0 < share < 0.01 else 0}f} %"


def share_cells(results: Results, benchmark: Benchmark) -> list[str]:
    share = results.share(benchmark)
    return [percent(share[0]), f"`{share[1]}`"] if share else ["", ""]


def benchmark_table(results: Results, benchmarks: list[Benchmark]) -> str:
    rows = [
        [
            f"`{each.name.removeprefix(QUICK)}`",
            figure(each.ms),
            percent(each.spread if len(each.times_ms) > 1 else None),
            f"{1e3 * each.counters['terms'] / each.ms:.2g}" if "terms" in each.counters else "",
            *share_cells(results, each),
            f"{each.error:.1g}",
        ]
        for each in benchmarks
    ]
    return table(["benchmark", "ms:", "spread:", "terms a second:", "share:", "of", "error:"], rows)


def job_table(jobs: list[Benchmark]) -> str:
    def counter(job: Benchmark, name: str, unit: float = 1) -> str:
        return figure(job.counters[name] / unit) if name in job.counters else ""

    rows = [
        [f"`{job.name.removeprefix(QUICK)}`", figure(job.ms), counter(job, "read_ms"), counter(job, "copy_ms")]
        + [counter(job, "peak_memory_bytes", 1 << 20)]
        for job in jobs
    ]
    return table(["benchmark", "ms:", "`cat`, ms:", "`cp`, ms:", "peak memory, MiB:"], rows)


def read_peers(path: Path) -> dict[str, float]:
    try:
        rows = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
        return {row["name"]: positive(row["peer_ms"]) for row in rows}
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path}: expected the columns name and peer_ms, with a time in every row") from None


def peer_section(results: Results, peers: dict[str, float]) -> list[str]:
    own = results.by_name()
    ratios = {name: peer_ms / own[name].ms for name, peer_ms in peers.items() if name in own}
    rows = [
        [f"`{name}`", figure(own[name].ms), figure(peers[name]), f"{ratio:.1f}"]
        + [*share_cells(results, own[name]), f"{own[name].error:.1g}"]
        for name, ratio in ratios.items()
    ]
    columns = ["benchmark", "fringekit, ms:", "peer, ms:", "ratio:", "share:", "of", "error:"]
    section = ["## Beside the peers", table(columns, rows)]
    if correlator := [ratio for name, ratio in ratios.items() if family_of(name) == "correlate"]:
        mean = statistics.geometric_mean(correlator)
        section.append(f"The geometric mean of the correlator's {len(correlator)} ratios is {mean:.2f}.")
    if len(ratios) < len(peers):
        section.append(f"{len(peers) - len(ratios)} of the peers' {len(peers)} benchmarks are not in this run.")
    return section


def scaling_account(scaling: Scaling) -> str:
    rows = [
        [run.kind, str(run.ranks), str(run.times), f"{run.whole_s:.2f}", f"{run.start_s:.2f}"]
        + [percent(scaling.curve(run.kind, with_start).get(run.ranks)) for with_start in (True, False)]
        for run in scaling.runs
    ]
    lines = table(["scaling", "ranks:", "times:", "whole, s:", "start-up, s:", "efficiency:", "less start-up:"], rows)
    return (
        f"{lines}\n\nAs {max(run.ranks for run in scaling.runs)} separate programs, with one rank's work each, "
        f"they took {scaling.apart_s:.2f} s.\n"
        f"So the machine itself allows a weak scaling of {percent(scaling.machine_efficiency())}."
    )


def scaling_section(scaling: Scaling | None) -> list[str]:
    if scaling is None:
        return ["It was not measured. `--ranks N` adds it."]
    return [
        f"`{scaling.launcher} -n N fringekit simulate`, for {scaling.antennas} dishes, {scaling.channels} channels and "
        f"{scaling.sources} sources. Each time is of one run, from the launcher's start to its end. Start-up is the "
        "same launch with one source, and one time for each rank. "
        "It is taken off only where it is under half of the whole.",
        scaling_account(scaling),
    ]


def above_ceiling(results: Results) -> list[str]:
    return [each.name for each in results.benchmarks if (share := results.share(each)) and share[0] > 1]


def summary(results: Results) -> str:
    """What a reader must not miss."""
    lines = [] if results.finished else ["**This run was stopped before its end.**"]
    if results.size != "none":
        lines.append(
            f"Benchmarks of the {results.size} size: {len(results.benchmarks)} passed their checks, "
            f"{len(results.failed)} failed, and {len(results.skipped)} were skipped as too large for this machine."
        )
    lines += [f"**Failed:** `{name}`: {why}" for name, why in results.failed.items()]
    if names := above_ceiling(results):
        lines.append(
            f"**Above 100 % of a ceiling:** `{'`, `'.join(names)}`. Either the machine was busy while its ceilings "
            "were measured, or the count of work is wrong."
        )
    if results.software.get("build_type") == "Debug":
        lines.append("**This is a debugging build**, so its times say little.")
    return "\n\n".join(lines)


def ceiling_table(results: Results) -> str:
    rows = [[f"`{name}`", CEILINGS.get(name, ""), f"{rate:.3g}"] for name, rate in results.ceilings.items()]
    return table(["ceiling", "counts", "a second:"], rows)


def markdown(results: Results, plots: list[str], peers: dict[str, float] | None) -> str:
    def pictures(*names: str) -> list[str]:
        return [f"![{PLOTS[name]}]({name})" for name in names if name in plots]

    facts = {"date": results.date} | results.machine | results.software
    parts = [f"# fringekit on {results.processor}", summary(results), table(["run", ""], map(list, facts.items()))]
    if results.ceilings:
        parts += ["## Ceilings", ceiling_table(results)]
    if kernels := [each for each in results.benchmarks if not is_sweep(each.name)]:
        parts += [
            "## Benchmarks",
            "A time is the median of the rounds, and its spread their range. A share is the least work that a call "
            "must do, over what the ceiling allows in that time.",
            *pictures("shares.png"),
            benchmark_table(results, kernels),
        ]
    if jobs := [each for each in results.benchmarks if family_of(each.name) == "job"]:
        parts += [
            "## Whole jobs",
            "Each is one process from its start to its exit. Beside it are the time that `cat` takes to read its "
            "input or `cp` to copy it, and the most host memory that the process held.",
            job_table(jobs),
        ]
    if peers is not None:
        parts += peer_section(results, peers)
    if sweeps := [each for each in results.benchmarks if is_sweep(each.name)]:
        parts += ["## Sweeps", *pictures("sweeps.png", "gridder.png"), benchmark_table(results, sweeps)]
    parts += ["## Scaling", *pictures("scaling.png"), *scaling_section(results.scaling)]
    if results.skipped:
        parts += ["## Skipped", table(["benchmark", "why"], [[f"`{n}`", why] for n, why in results.skipped.items()])]
    return "\n\n".join(filter(None, parts)) + "\n"


def write_report(results: Results, folder: Path, peers: dict[str, float] | None = None) -> None:
    try:
        from bench.plots import draw_plots
    except ModuleNotFoundError as error:
        say(f"warning: the plots need {error.name}. Where it is installed, `fringekit-bench report` adds them")
        plots = []
    else:
        plots = draw_plots(results, folder)
    (folder / "report.md").write_text(markdown(results, plots, peers), encoding="utf-8")
    say(f"wrote {folder / 'report.md'}")
