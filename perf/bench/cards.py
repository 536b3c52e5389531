"""Finds the slow cards among the runs of a partition's ranks."""

import statistics
from collections import defaultdict
from pathlib import Path

from bench.compare import above_noise
from bench.report import table
from bench.results import InputError, Results, family_of, load


def card_name(results: Results) -> str:
    machine = results.machine
    device = f" at {machine.get('device_bus')} ({machine['device_uuid']})" if "device_uuid" in machine else ""
    return f"{machine.get('host')}: {results.processor}{device}"


def timings(results: Results) -> dict[tuple[str, str], float]:
    """By group and name. The best round counts, since a card is slow only if it always is."""
    ceilings = {(f"ceiling/{name}", name): 1 / rate for name, rate in results.ceilings.items()}
    return ceilings | {(family_of(each.name), each.name): min(each.times_ms) for each in results.benchmarks}


def slowness(cards: dict[str, Results]) -> dict[str, dict[str, float]]:
    """For each card, and each ceiling or kernel: its time over the median card's, in the median of the benchmarks."""
    own = {rank: timings(results) for rank, results in cards.items()}
    everyone = defaultdict(list)
    for times in own.values():
        for key, time in times.items():
            everyone[key].append(time)
    # The lower median, so that the slower of two cards stands out by all of the difference.
    usual = {key: statistics.median_low(times) for key, times in everyone.items()}
    found = {}
    for rank, times in own.items():
        groups = defaultdict(list)
        for key, time in times.items():
            groups[key[0]].append(time / usual[key])
        found[rank] = {group: statistics.median(ratios) for group, ratios in groups.items()}
    return found


def read_ranks(folder: Path) -> tuple[dict[str, Results], list[str]]:
    """The results in each subfolder, and a fault for each that has none."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    cards, faults = {}, []
    for path in sorted(path for path in folder.iterdir() if path.is_dir()):
        try:
            cards[path.name] = load(path)
        except InputError as error:
            faults.append(f"NO RESULTS from {path.name}: {error}")
    if not cards and not faults:
        raise InputError(f"{folder} should hold a folder of results for each card, and holds none")
    return cards, faults


def find_slow_cards(folder: Path, threshold: float, expected: int | None) -> tuple[str, bool]:
    """The account, and whether every card is sound."""
    cards, faults = read_ranks(folder)
    if expected and (absent := expected - len(cards) - len(faults)) > 0:
        faults.append(f"NO RESULTS from {absent} of the {expected} ranks, which never started")
    kinds: dict[tuple[str, str], dict[str, Results]] = defaultdict(dict)
    users = defaultdict(list)
    for rank, results in cards.items():
        kinds[results.processor, results.size][rank] = results
        faults += [f"FAILED on {card_name(results)}: {name}: {why}" for name, why in results.failed.items()]
        if not results.finished:
            faults.append(f"UNFINISHED: {card_name(results)}, in {rank}")
        if "device_uuid" in results.machine:
            users[card_name(results)].append(rank)
    faults += [f"SHARED: {' and '.join(ranks)} ran on {card}" for card, ranks in users.items() if len(ranks) > 1]

    threshold, note = above_noise(threshold, cards.values())
    rows, notes = [], [note]
    for (processor, size), alike in kinds.items():
        if len(alike) == 1:
            notes.append(f"Only one {processor} ran the {size} size, so there is nothing to compare it with.")
            continue
        for rank, groups in slowness(alike).items():
            worst = sorted(groups.items(), key=lambda group: -group[1])
            rows += [[rank, card_name(alike[rank]), name, f"{100 * (ratio - 1):+.1f} %"] for name, ratio in worst[:1]]
            if slow := [f"{name} by {100 * (ratio - 1):.0f} %" for name, ratio in worst if ratio > 1 + threshold]:
                faults.append(f"SLOW: {card_name(alike[rank])}, in {rank}, takes longer over {', '.join(slow)}")
    parts = [table(["run", "card", "slowest in", "time, against the median card:"], rows)] if rows else []
    closing = f"None of the {len(rows)} cards compared is over {100 * threshold:.3g} % behind the median of its model."
    parts += [*notes, "\n".join(f"- {fault}" for fault in faults) or (closing if rows else "")]
    return "\n\n".join(filter(None, parts)), not faults
