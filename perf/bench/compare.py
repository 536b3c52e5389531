"""Finds what got slower between two runs."""

import statistics
from collections.abc import Iterable

from bench.report import figure, percent, table
from bench.results import Benchmark, InputError, Results

# These differ between two nodes of one kind.
IDENTITY = ("host", "device_uuid", "device_bus", "memory_bytes", "usable_cpus")


def above_noise(threshold: float, runs: Iterable[Results]) -> tuple[float, str]:
    """A threshold that suits these runs, and a note if that is not the one asked for.

    A few rounds say little of one benchmark's noise, but all the benchmarks together say much of the machine's.
    """
    spread = statistics.median([each.spread for run in runs for each in run.benchmarks] or [0])
    if 2 * spread <= threshold:
        return threshold, ""
    return 2 * spread, f"Rounds typically differ by {percent(spread)}, so the threshold is raised to twice that."


def is_slower(one: Benchmark, other: Benchmark, threshold: float) -> bool:
    """Whether even its best round is past the other's median by the threshold, and past that one's worst round."""
    return min(one.times_ms) > max(other.ms * (1 + threshold), *other.times_ms)


def verdict(old: Benchmark, new: Benchmark, threshold: float) -> str | None:
    if is_slower(new, old, threshold):
        return "SLOWER"
    if is_slower(old, new, threshold):
        return "faster"
    return "within the noise" if max(new.ms / old.ms, old.ms / new.ms) > 1 + threshold else None


def differences(old: dict[str, str], new: dict[str, str]) -> str:
    keys = [key for key in old | new if old.get(key) != new.get(key) and key not in IDENTITY]
    return "; ".join(f"{key} was {old.get(key, 'absent')} and is {new.get(key, 'absent')}" for key in keys)


def cautions(old: Results, new: Results, threshold: float) -> list[str]:
    notes = [f"The {age} run was stopped early." for age, run in (("old", old), ("new", new)) if not run.finished]
    if changes := differences(old.machine, new.machine):
        notes.append(f"These are different machines: {changes}.")
    elif any(old.machine.get(key) != new.machine.get(key) for key in ("host", "device_uuid")):
        notes.append("These are two machines of the same kind.")
    if changes := differences(old.software, new.software):
        notes.append(f"The software differs: {changes}.")
    for name in old.ceilings.keys() & new.ceilings.keys():
        if abs(change := new.ceilings[name] / old.ceilings[name] - 1) > threshold:
            notes.append(f"The ceiling `{name}` itself moved by {100 * change:+.0f} %.")
    if any(len(each.times_ms) == 1 for each in old.benchmarks + new.benchmarks):
        notes.append("A run of one round does not show its noise, which may then be taken for a change.")
    return notes


def span(benchmark: Benchmark) -> str:
    times = benchmark.times_ms
    return figure(benchmark.ms) + (f" ({figure(min(times))} to {figure(max(times))})" if len(times) > 1 else "")


def scaling_changes(old: Results, new: Results) -> list[str]:
    if not (old.scaling and new.scaling):
        return ["Only one of the runs measured scaling."] if old.scaling or new.scaling else []
    rows = []
    for kind in ("strong", "weak"):
        before, after = old.scaling.curve(kind, True), new.scaling.curve(kind, True)
        rows += [[kind, str(n), percent(before[n]), percent(after[n])] for n in before if n in after]
    return [
        "Scaling is timed once, so it is shown and not judged.",
        table(["scaling", "ranks:", "old efficiency:", "new efficiency:"], rows),
    ]


def compare(old: Results, new: Results, threshold: float) -> tuple[str, bool]:
    """The account, and whether nothing got slower, failed or went missing."""
    if old.size != new.size:
        raise InputError(f"the old run's size is {old.size} and the new one's is {new.size}, so their workloads differ")
    before, after = old.by_name(), new.by_name()
    common = [name for name in before if name in after]
    if not (common or new.failed or (old.scaling and new.scaling)):
        raise InputError("the runs have no benchmark in common")
    parts = cautions(old, new, threshold)
    threshold, note = above_noise(threshold, (old, new))
    parts.append(note)
    verdicts = {name: word for name in common if (word := verdict(before[name], after[name], threshold))}
    ratios = {name: after[name].ms / before[name].ms for name in common}
    missing = {name: new.skipped.get(name, "not run") for name in before if name not in after | new.failed}

    if verdicts:
        rows = [
            [f"`{name}`", span(before[name]), span(after[name]), f"{100 * (ratios[name] - 1):+.0f} %", verdicts[name]]
            for name in sorted(verdicts, key=lambda name: -ratios[name])
        ]
        parts.append(table(["benchmark", "old, ms:", "new, ms:", "change:", "verdict"], rows))
    lists = [f"FAILED: `{name}`: {why}" for name, why in new.failed.items()]
    lists += [f"MISSING: `{name}`: {why}" for name, why in missing.items()]
    lists += [f"only in the new run: `{name}`" for name in after if name not in before]
    parts += ["\n".join(f"- {line}" for line in lists), *scaling_changes(old, new)]
    words = list(verdicts.values())
    if common:
        parts.append(
            f"In the geometric mean, times changed by {100 * (statistics.geometric_mean(ratios.values()) - 1):+.1f} %."
        )
    parts.append(
        f"Of {len(common)} benchmarks in both runs, {words.count('SLOWER')} are slower "
        f"by over {100 * threshold:.3g} %, "
        f"{words.count('faster')} faster, and {words.count('within the noise')} too noisy to tell. "
        f"{len(new.failed)} failed, and {len(missing)} are missing."
    )
    return "\n\n".join(filter(None, parts)), not ("SLOWER" in words or new.failed or missing)
