"""Measures fringekit on this machine."""

import argparse
import math
import re
from collections.abc import Callable
from pathlib import Path

from bench.cards import find_slow_cards
from bench.compare import compare
from bench.machine import empty_results, say
from bench.measure import Limits, measure
from bench.report import ceiling_table, read_peers, scaling_account, summary, write_report
from bench.results import FILE_NAME, InputError, RunError, load
from bench.scaling import Request, describe_program, measure_scaling

# The seconds that one rank takes over the problem of strong scaling.
SCALING_SECONDS = {"quick": 8, "full": 40, "none": 40}


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not '{text}'")
    return int(text)


def number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number above 0, not '{text}'")
    return float(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular expression: {error}") from None


def run_suite(flags: argparse.Namespace) -> bool:
    folder: Path = flags.folder
    if (folder / FILE_NAME).exists() and not flags.overwrite:
        raise InputError(f"{folder / FILE_NAME} exists; name another folder, or give --overwrite")
    request = Request(flags.ranks, flags.launcher, flags.seconds or SCALING_SECONDS[flags.size], flags.sources)
    if flags.ranks:
        describe_program(request)
    folder.mkdir(parents=True, exist_ok=True)
    results = empty_results(flags.size)
    if flags.size != "none":
        measure(results, folder, flags.filter, flags.rounds, Limits(flags.max_call_time, flags.max_memory))
    if flags.ranks:
        try:
            measure_scaling(results, folder, request)
        except RunError as error:
            if flags.size == "none":
                raise
            results.failed["scaling"] = str(error)
    results.finished = True
    results.save(folder)
    say(f"wrote {folder / FILE_NAME}")
    if not flags.no_report:
        write_report(results, folder)
    tables = [results.ceilings and ceiling_table(results), results.scaling and scaling_account(results.scaling)]
    print(*filter(None, [*tables, summary(results)]), sep="\n\n")
    return not results.failed


def report_again(flags: argparse.Namespace) -> bool:
    results = load(flags.results)
    peers = read_peers(flags.peers) if flags.peers else None
    folder: Path = flags.output or (flags.results if flags.results.is_dir() else flags.results.parent)
    folder.mkdir(parents=True, exist_ok=True)
    write_report(results, folder, peers)
    return True


def compare_runs(flags: argparse.Namespace) -> bool:
    account, sound = compare(load(flags.old), load(flags.new), flags.threshold / 100)
    print(account)
    return sound


def check_cards(flags: argparse.Namespace) -> bool:
    account, sound = find_slow_cards(flags.folder, flags.threshold / 100, flags.expect)
    print(account)
    return sound


def add_run_flags(command: argparse.ArgumentParser, needs_ranks: bool) -> None:
    add = command.add_argument
    add("folder", type=Path, help="for results.json, report.md and the plots")
    add("--overwrite", action="store_true", help="replace the results that the folder holds")
    add("--no-report", action="store_true", help="write only results.json")
    add = command.add_argument_group("scaling").add_argument
    add("--ranks", type=count, required=needs_ranks, metavar="N", help="time simulate on 1, 2, 4 ... N ranks")
    add("--launcher", default="mpirun", metavar="COMMAND", help="mpirun (the default) or srun, with any flags but -n")
    add("--seconds", type=number, help="about how long one rank takes over the strong problem: 40, or 8 if quick")
    add("--sources", type=count, metavar="N", help="fixes the sky's size instead, to repeat an earlier run")


def make_parser() -> argparse.ArgumentParser:
    epilog = "Exit status: 0; 1 if something failed or is slow; 2 for a fault in the input."
    parser = argparse.ArgumentParser(prog="fringekit-bench", description=__doc__, epilog=epilog)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[[argparse.Namespace], bool], text: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=text, description=text, epilog=epilog, allow_abbrev=False)
        own.set_defaults(action=action)
        return own

    run = command("run", run_suite, "measure the ceilings, run the benchmarks and write a report")
    add = run.add_argument
    add("--size", choices=["quick", "full"], default="quick", help="quick (the default) suits a login node")
    add("--filter", type=pattern, default="", metavar="REGEX", help="only the benchmarks whose names it matches")
    add("--rounds", type=count, default=3, metavar="N", help="how often to run them all (3)")
    add(
        "--max-call-time", type=number, default=10, metavar="S", help="skip those whose one call would take longer (10)"
    )
    add("--max-memory", type=number, metavar="GIB", help="skip those that need more (the device's, or what is free)")
    add_run_flags(run, needs_ranks=False)

    scaling = command("scaling", run_suite, "measure only the scaling of simulate over ranks")
    scaling.set_defaults(size="none")
    add_run_flags(scaling, needs_ranks=True)

    add = command("report", report_again, "write the report of an earlier run").add_argument
    add("results", type=Path, help="a run's folder, or its results.json")
    add("--output", type=Path, metavar="FOLDER", help="where to write it (beside the results)")
    add("--peers", type=Path, metavar="CSV", help="other codes' times, in the columns name and peer_ms")

    add = command("compare", compare_runs, "flag what got slower between two runs").add_argument
    add("old", type=Path, help="a run's folder, or its results.json")
    add("new", type=Path, help="another of the same size")
    add("--threshold", type=number, default=10, metavar="PERCENT", help="the least change that counts (10)")

    add = command("cards", check_cards, "point out the slow cards of a partition").add_argument
    add("folder", type=Path, help="holds a run's folder for each card")
    add("--threshold", type=number, default=10, metavar="PERCENT", help="how far behind the median is slow (10)")
    add("--expect", type=count, metavar="N", help="how many runs there should be")
    return parser


def main() -> int:
    flags = make_parser().parse_args()
    try:
        return 0 if flags.action(flags) else 1
    except (InputError, OSError, RunError) as error:
        say(f"error: {error}")
        return 1 if isinstance(error, RunError) else 2
    except KeyboardInterrupt:
        return 130
