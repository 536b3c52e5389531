"""The report's plots. Each function gives None if the run has nothing for it."""

from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from bench.report import CEILINGS
from bench.results import QUICK, Benchmark, Results, family_of

CORRELATOR_AXES = {"stations": "stations", "sources": "sources", "smearing": "smearing, % of the usual"}
GRIDDER_AXES = {"digits": "measured error", "size": "pixels on a side", "samples": "visibilities"}

Curves = dict[tuple[str, str], list[tuple[float, float]]]


def name_parts(benchmark: Benchmark) -> list[str]:
    return benchmark.name.removeprefix(QUICK).split("/")


def shares(results: Results) -> Figure | None:
    rows = [
        (each.name.removeprefix(QUICK), *bound)
        for each in results.benchmarks
        if "sweep" not in name_parts(each) and (bound := results.share(each))
    ]
    if not rows:
        return None
    columns = [[row for row in rows if (family_of(row[0]) == "correlate") == left] for left in (True, False)]
    columns = [column for column in columns if column]
    longest = max(map(len, columns))
    figure = Figure(figsize=(13, 1.6 + 0.2 * longest), layout="constrained")
    bars = {}
    for panel, column in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True):
        for place, (_, share, ceiling) in enumerate(column):
            colour = f"C{[*CEILINGS, ceiling].index(ceiling)}"
            bars[ceiling] = panel.barh(place, 100 * share, color=colour)
            panel.bar_label(bars[ceiling], fmt="%.0f" if share >= 0.01 else "%.1f", padding=2, fontsize="small")
        panel.set_yticks(range(len(column)), [name for name, _, _ in column], fontsize="small")
        widest = max(100, *(110 * share for _, share, _ in rows))
        panel.set(xlim=(0, widest), ylim=(longest - 0.4, -0.6), xlabel="% of the ceiling", axisbelow=True)
        panel.grid(alpha=0.3, axis="x")
    figure.suptitle(f"{results.processor}, {results.size} size")
    figure.legend(list(bars.values()), list(bars), loc="outside lower center", ncols=len(bars))
    return figure


def sweep_panels(panels: dict[str, Curves], quantity: str, solid: str, share_y: bool) -> Figure | None:
    """A curve's key picks its colour, and whether it is solid."""
    if not panels:
        return None
    figure = Figure(figsize=(13, 4), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=share_y, squeeze=False)[0]
    colours = sorted({colour for curves in panels.values() for colour, _ in curves})
    for panel, (label, curves) in zip(axes, panels.items(), strict=True):
        for (colour, style), points in curves.items():
            x, y = zip(*sorted(points), strict=True)
            line = ".-" if style == solid else ".--"
            panel.loglog(x, y, line, color=f"C{colours.index(colour)}", label=f"{colour} {style}")
        panel.set_xlabel(label)
        panel.tick_params(axis="x", which="minor", labelbottom=False)
        panel.grid(alpha=0.3)
        panel.legend(fontsize="small")
    axes[0].set_ylabel(quantity)
    return figure


def sweeps(results: Results) -> Figure | None:
    panels: dict[str, Curves] = defaultdict(lambda: defaultdict(list))
    for each in results.benchmarks:
        match name_parts(each):
            case ["sweep", axis, kind, precision, sky, value] if axis in CORRELATOR_AXES:
                rate = 1e3 * each.counters["terms"] / each.ms
                panels[CORRELATOR_AXES[axis]][f"{kind} {precision}", sky].append((int(value), rate))
    return sweep_panels(panels, "baselines × sources a second", "point", share_y=True)


def gridder(results: Results) -> Figure | None:
    panels: dict[str, Curves] = defaultdict(lambda: defaultdict(list))
    for each in results.benchmarks:
        match name_parts(each):
            case ["sweep", direction, precision, axis, value] if axis in GRIDDER_AXES:
                x = each.error if axis == "digits" else int(value)
                panels[GRIDDER_AXES[axis]][precision, direction].append((x, each.ms))
    return sweep_panels(panels, "ms", "image", share_y=False)


def scaling(results: Results) -> Figure | None:
    if results.scaling is None:
        return None
    figure = Figure(figsize=(10, 4), layout="constrained")
    counts = sorted({run.ranks for run in results.scaling.runs})
    highest = 1.0
    titles = {"strong": "Strong: one observation", "weak": "Weak: the same work for each rank"}
    for panel, (kind, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        for with_start, line, label in ((True, "o-", "whole process"), (False, "s--", "less start-up")):
            curve = results.scaling.curve(kind, with_start)
            panel.plot(list(curve), [100 * efficiency for efficiency in curve.values()], line, label=label)
            highest = max([highest, *curve.values()])
        panel.set_xscale("log", base=2)
        panel.set_xticks(counts, map(str, counts))
        panel.set(title=title, xlabel="ranks", ylabel="efficiency, %", ylim=(0, 108 * highest))
        panel.label_outer()
        panel.grid(alpha=0.3)
        panel.legend(loc="lower left")
    return figure


def draw_plots(results: Results, folder: Path) -> list[str]:
    """The names of the files that it wrote."""
    written = []
    for draw in (shares, sweeps, gridder, scaling):
        if figure := draw(results):
            written.append(f"{draw.__name__}.png")
            figure.savefig(folder / written[-1], dpi=90)
    return written
