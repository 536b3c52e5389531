"""Runs at the extremes of size."""

import json
import subprocess
import sys

import numpy as np
import pytest
from casacore.tables import table

import sets
from program import CENTRE, Source, scattered

# A child's peak includes its parent's at the fork, so a small process starts the program.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peaks_mib(fringekit, components, antennas, times, channels):
    """The most memory that simulate takes, and that predict takes for the same sky and rows."""
    observation = dict(times=times, channels=channels, channel_width_hz=1e5, integration_s=8.0)
    fringekit.configure([], scattered(antennas, 500), observation=observation)
    sky = np.random.default_rng(1).uniform(-1, 1, (components, 8)) * [1, 1, 1, 0, 0, 0, 0, 1]
    np.savetxt(fringekit.folder / "sky.txt", sky + np.array([150, -45, 2, 0, 0, 0, 1e9, 0]), fmt="%.6g")
    peaks = []
    for command in "simulate run.toml --output vis.uvh5 --overwrite", "predict vis.uvh5 --sky sky.txt":
        arguments = [sys.executable, "-S", "-c", MEASURE, fringekit.path, *command.split(), "--max-memory", "32MiB"]
        result = subprocess.run(arguments, cwd=fringekit.folder, stdout=subprocess.PIPE, check=True, timeout=600)
        peaks.append(int(result.stdout) / 1024)
    return np.array(peaks)


def test_memory_does_not_follow_the_sources_times_the_rows_or_the_channels(fringekit):
    least = peaks_mib(fringekit, 69_000, antennas=2, times=1, channels=1)
    # One float for each source and channel would take 202 MiB, and one for each source and row 205 MiB.
    assert (peaks_mib(fringekit, 69_000, antennas=2, times=1, channels=766) - least < 32).all()
    assert (peaks_mib(fringekit, 69_000, antennas=40, times=1, channels=1) - least < 32).all()


def test_memory_does_not_follow_the_rows_times_the_channels(fringekit):
    short = peaks_mib(fringekit, 1, antennas=40, times=2, channels=766)
    # The six more times hold 109 MiB.
    assert (peaks_mib(fringekit, 1, antennas=40, times=8, channels=766) - short < 32).all()


@pytest.mark.parametrize(
    ("sky", "words"), [("", "the sky is empty"), ("0deg, 89deg, 1", "no source is above the horizon")]
)
def test_a_model_of_zeros_is_announced(fringekit, sky, words):
    fringekit.configure([Source(CENTRE)])
    path = fringekit.simulate()
    (fringekit.folder / "sky.txt").write_text(f"Format = Ra, Dec, I\n{sky}\n")
    assert words in fringekit.run("predict", path, "--sky", "sky.txt").stderr


def test_a_set_without_rows_is_described_but_not_used(fringekit):
    fringekit.configure([Source(CENTRE)])
    with table(str(sets.simulate(fringekit)), ack=False) as whole:
        whole.copy(str(fringekit.folder / "empty.ms"), deep=True, copynorows=True).close()
    assert json.loads(fringekit.run("info", "--json", "empty.ms").stdout)["rows"] == 0
    assert "no rows" in fringekit.run("predict", "empty.ms", "--sky", "sky.txt", status=2).stderr
    flags = "--size", 64, "--scale", "1arcsec", "--output", "a.fits"
    assert "no visibilities" in fringekit.run("image", "empty.ms", *flags, status=2).stderr
