"""Runs the examples on a page of the manual. docs/contributing.md lists the kinds of block."""

import importlib.util
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
# These have tests of their own, which also look at the results.
TUTORIALS = ["README.md", "docs/getting-started.md", *(page for page in PAGES if "/tutorial-" in page)]
FENCED = re.compile(r'^(<!-- not run: .+ -->\n)?```(\w*)(?: title="(.+)")?\n((?:.*\n)*?)```$', re.MULTILINE)
EXAMPLE = "examples/observation"


@dataclass
class Block:
    skipped: bool
    language: str
    title: str
    text: str


def blocks_of(page):
    return [Block(bool(skipped), *rest) for skipped, *rest in FENCED.findall((ROOT / page).read_text())]


def shell(fringekit, script, status=0):
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=fringekit.folder,
        env=os.environ | {"PATH": f"{fringekit.path.parent}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert result.returncode == status, f"{script}\n{result.stdout}"
    return result.stdout


def check_transcript(fringekit, text):
    command, _, shown = text.removeprefix("$ ").partition("\n")
    said = shell(fringekit, command, status=2 if "error: " in shown else 0)
    # The manual wraps long messages, so white space does not count.
    pattern = ".*".join(map(re.escape, "".join(shown.split()).split("...")))
    assert re.fullmatch(pattern, "".join(said.split())), f"{command}\n{said}"


def check_tables(fringekit, text):
    """Each table replaces that of its name in the example observation."""
    example = re.sub(r'"(\w+\.txt)"', rf'"{EXAMPLE}/\1"', (ROOT / EXAMPLE / "observation.toml").read_text())
    kept = [table for table in re.split(r"\n(?=\[)", example) if table.partition("\n")[0] not in text]
    (fringekit.folder / "tables.toml").write_text("\n".join([*kept, text]))
    assert "warning" not in fringekit.run("simulate", "tables.toml", "--dry-run").stderr


RUNNERS = {"sh": shell, "console": check_transcript, "toml": check_tables}


def run_examples(fringekit, page):
    for names in re.findall(r"<!-- needs: (.+) -->", (ROOT / page).read_text()):
        if not all(map(importlib.util.find_spec, names.split())):
            pytest.skip(f"{page} needs {names}")
    (fringekit.folder / "examples").symlink_to(ROOT / "examples")
    examples = [b for b in blocks_of(page) if not b.skipped and (b.title or b.language in [*RUNNERS, "python"])]
    for is_python, group in groupby(examples, lambda block: block.language == "python" and not block.title):
        if is_python:
            script = "\n".join(block.text for block in group)
            subprocess.run([sys.executable, "-c", script], cwd=fringekit.folder, check=True, timeout=600)
            continue
        for block in group:
            if block.title:
                (fringekit.folder / block.title).write_text(block.text)
            else:
                RUNNERS[block.language](fringekit, block.text)
