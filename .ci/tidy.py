"""Runs clang-tidy on the files of a build that a change can affect.

A file is passed over if it has been found clean before with the same command, configuration and headers.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parents[1]


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def files_read(build: Path) -> dict[str, list[Path]]:
    """For each object that Ninja has built, its source and every header."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    entries = (entry.splitlines() for entry in listing.strip().split("\n\n"))
    return {title.split(": #deps")[0]: [build / name.strip() for name in names] for title, *names in entries}


def stamp_name(settings: str, command: str, inputs: list[Path]) -> str:
    # A precompiled header differs from build to build, and what it holds is listed beside it.
    contents = [digest(path) for path in inputs if path.suffix != ".pch" and not path.name.startswith("cmake_pch")]
    return hashlib.sha256("\n".join([settings, command.replace(str(ROOT), ""), *contents]).encode()).hexdigest()


def check(build: Path, source: str, stamp: Path) -> bool:
    command = [TIDY, "-p", str(build), "-quiet", source]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build by Clang and Ninja")
    parser.add_argument("stamps", type=Path, help="the folder that remembers the clean files")
    arguments = parser.parse_args()
    build, stamps = arguments.build.resolve(), arguments.stamps
    stamps.mkdir(parents=True, exist_ok=True)

    settings = "".join([subprocess.check_output([TIDY, "--version"], text=True), digest(ROOT / ".clang-tidy")])
    settings += digest(Path(__file__))
    inputs = files_read(build)
    sources: dict[str, Path] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if Path(entry["file"]).is_relative_to(ROOT) and not Path(entry["file"]).is_relative_to(ROOT / "build"):
            output = entry["command"].split(" -o ")[-1].split()[0]
            sources[entry["file"]] = stamps / stamp_name(settings, entry["command"], inputs[output])
    affected = {source: stamp for source, stamp in sources.items() if not stamp.exists()}
    print(f"Checking {len(affected)} of {len(sources)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(functools.partial(check, build), affected, affected.values()))
    return 0 if sources and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
