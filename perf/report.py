#!/usr/bin/env python3
"""Prints the benchmarks' results beside the peers' as a Markdown table, and plots the sweeps."""

import argparse
import csv
import json
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt

# Ceilings of an H100, a second: bytes written, and multiply-adds. On tensor cores a float product is one in TF32 and
# two in bfloat16.
FILL_RATE = 3.16e12
PLAIN_RATE = {"f32": 25.5e12, "f64": 12.75e12}
TENSOR_RATE = {"f32": 1 / (2 / 406e12 + 4 / 746e12), "f64": 28.5e12}

# Instructions for one baseline and source; smearing is counted at its shortest polynomial.
ENVELOPE_STEPS = {"f32": 5, "f64": 10}
SMEARING_STEPS = {"f32": 5, "f64": 9}

RESULT_BYTES = {"beam_cube/f32": 8 << 28, "beam_cube/f64": 16 << 28, "random_states/": 24 << 22}
SWEEP_AXES = {"stations": "stations", "sources": "sources", "smearing": "smearing, % of the usual"}
GRIDDER_AXES = {"digits": "measured error", "size": "pixels on a side", "samples": "visibilities"}


@dataclass
class Result:
    ms: float
    error: float
    terms: float


def read_results(path: Path) -> dict[str, Result]:
    """The median time and largest error of each benchmark's repetitions."""
    runs = defaultdict(list)
    for run in json.loads(path.read_text())["benchmarks"]:
        if run["run_type"] == "iteration":
            runs[run["name"].removesuffix("/real_time")].append(run)
    return {
        name: Result(
            statistics.median(run["real_time"] for run in each),
            max(run["error"] for run in each),
            each[0].get("terms", 0),
        )
        for name, each in runs.items()
    }


def correlator_floor_s(name: str, terms: float) -> float:
    _, kind, precision, _, sky = name.split("/")
    parts, products = (2, 4) if kind == "scalar" else (8, 32)
    if sky == "point":
        return terms * products / TENSOR_RATE[precision]
    steps = parts + ENVELOPE_STEPS[precision] * ("gaussian" in sky) + SMEARING_STEPS[precision] * ("smeared" in sky)
    product_rate = PLAIN_RATE if kind == "scalar" else TENSOR_RATE
    return terms * (steps / PLAIN_RATE[precision] + products / product_rate[precision])


def floor_ms(name: str, result: Result) -> float | None:
    if name.startswith("correlate/"):
        return 1e3 * correlator_floor_s(name, result.terms)
    return next((1e3 * size / FILL_RATE for prefix, size in RESULT_BYTES.items() if name.startswith(prefix)), None)


def print_table(results: dict[str, Result], peers: Path) -> None:
    print("| benchmark | fringekit, ms | peer, ms | ratio | floor / time | error |\n|---|--:|--:|--:|--:|--:|")
    correlator_ratios = []
    for row in csv.DictReader(peers.read_text().splitlines()):
        name, peer_ms = row["name"], float(row["peer_ms"])
        result = results[name]
        floor = floor_ms(name, result)
        share = f"{100 * floor / result.ms:.0f} %" if floor else ""
        print(
            f"| `{name}` | {result.ms:.3g} | {peer_ms:.4g} | {peer_ms / result.ms:.1f} | {share} | {result.error:.1g} |"
        )
        if name.startswith("correlate/"):
            correlator_ratios.append(peer_ms / result.ms)
    print(f"\nThe correlator's geometric mean is {statistics.geometric_mean(correlator_ratios):.2f}.")


def plot_sweeps(results: dict[str, Result], output: Path) -> None:
    figure, panels = plt.subplots(1, len(SWEEP_AXES), figsize=(13, 4), sharey=True, layout="constrained")
    for panel, (axis, label) in zip(panels, SWEEP_AXES.items(), strict=True):
        curves = defaultdict(list)
        for name, result in results.items():
            if name.startswith(f"sweep/{axis}/"):
                kind, precision, sky, value = name.split("/")[2:]
                curves[f"{kind} {precision}", sky].append((int(value), 1e3 * result.terms / result.ms))
        colours = list(dict.fromkeys(terms for terms, _ in curves))
        for (terms, sky), points in curves.items():
            style = ".-" if sky == "point" else ".--"
            panel.loglog(*zip(*points, strict=True), style, color=f"C{colours.index(terms)}", label=f"{terms} {sky}")
        panel.set_xlabel(label)
        panel.grid(alpha=0.3)
        panel.legend(fontsize="small", loc="lower right")
    panels[0].set_ylabel("baselines × sources a second")
    figure.savefig(output, dpi=90)


def plot_gridder(results: dict[str, Result], output: Path) -> None:
    figure, panels = plt.subplots(1, len(GRIDDER_AXES), figsize=(13, 4), layout="constrained")
    for panel, (axis, label) in zip(panels, GRIDDER_AXES.items(), strict=True):
        curves = defaultdict(list)
        for name, result in results.items():
            match name.split("/"):
                case ["sweep", direction, precision, own_axis, value] if own_axis == axis:
                    curves[direction, precision].append((result.error if axis == "digits" else int(value), result.ms))
        for (direction, precision), points in curves.items():
            style = ".-" if direction == "image" else ".--"
            colour = "C0" if precision == "f32" else "C1"
            panel.loglog(*zip(*points, strict=True), style, color=colour, label=f"{direction} {precision}")
        panel.set(xlabel=label, ylabel="ms")
        panel.grid(alpha=0.3, which="both")
        panel.legend(fontsize="small")
    figure.savefig(output, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="JSON from fringekit_perf on an H100")
    parser.add_argument("peers", type=Path, help="CSV with the columns name and peer_ms")
    parser.add_argument("plots", type=Path, help="the folder to write sweeps.png and gridder.png to")
    arguments = parser.parse_args()
    results = read_results(arguments.results)
    print_table(results, arguments.peers)
    plot_sweeps(results, arguments.plots / "sweeps.png")
    plot_gridder(results, arguments.plots / "gridder.png")


if __name__ == "__main__":
    main()
