"""Drawn skies in the program. tests/pipeline/simulate/drawn_test.cpp has the measurement equation's cases."""

import re
import shutil

import numpy as np
import pytest

import launcher
import sets
import simulated
from program import FIRST_HZ, Source, offset, scattered
from test_phase_shifts import shift_phases
from test_predict import error, samples

BEAM = dict(type="gaussian", fwhm_deg=2.0, reference_frequency_hz=1e9)
DRAWN = ("--method", "drawn")


def configure(fringekit, count=40, polarised=True, **changes):
    draws = np.random.default_rng(3).uniform(-1, 1, (count, 3))
    stokes = (1, 0.2, -0.1, 0.05) if polarised else (1, 0, 0, 0)
    sources = [Source(offset(east, north), stokes, index - 0.7) for east, north, index in draws]
    fringekit.configure(sources, scattered(12, 100), **changes)
    return sources


def predict(fringekit, path, *flags):
    said = fringekit.run("predict", path, "--sky", "sky.txt", "--overwrite", *flags).stderr
    return int(drawn[1]) if (drawn := re.search(r"(\d+) drawn to", said)) else 0


def test_a_million_sources_are_drawn_unasked_and_the_dry_run_says_so(fringekit):
    configure(fringekit, observation=dict(times=200, integration_s=10.0, channels=64, channel_width_hz=1e5))
    centre = offset(0, 0)
    places = np.random.default_rng(1).uniform(-0.5, 0.5, (1000, 2)) + [centre.ra.deg, centre.dec.deg]
    (fringekit.folder / "sky.txt").write_text("".join(f"{ra:.7f} {dec:.7f} 1\n" for ra, dec in places) * 1000)
    plan = fringekit.run("simulate", "run.toml", "--dry-run").stdout
    assert re.search(r"method +1000000 drawn to 1e-05 on 1 image of \d+ x \d+ pixels, and 0 summed directly", plan)
    assert "1000000 drawn to 0.001" in fringekit.run("simulate", "run.toml", "--dry-run", "--tolerance", 1e-3).stdout
    assert "all summed directly" in fringekit.run("simulate", "run.toml", "--dry-run", "--method", "direct").stdout


def test_several_fields_and_windows_in_any_order_are_predicted(fringekit):
    sources = configure(fringekit)
    path = sets.mixed_set(sets.simulate(fringekit))
    assert predict(fringekit, path, "--field", "all", *DRAWN) == len(sources)
    got, expected = (
        np.concatenate([row.ravel() for row in rows])
        for rows in (sets.cells(path, "MODEL_DATA"), sets.predict(path, sources, FIRST_HZ))
    )
    assert np.abs(got - expected).max() < 1e-5 * np.abs(expected).max()


@pytest.mark.parametrize("smearing", [False, True])
def test_the_beam_stays_at_the_pointing_of_shifted_data(fringekit, smearing):
    sources = configure(fringekit, beam=BEAM, observation=dict(smearing=smearing, integration_s=60.0))
    path = sets.simulate(fringekit)
    shift_phases(path, offset(0.6, -0.4))
    flags = "--beam", "run.toml", *["--smearing"] * smearing
    assert predict(fringekit, path, *flags, *DRAWN) == len(sources)
    predict(fringekit, path, *flags, "--method", "direct", "--precision", "double", "--column", "EXACT")
    assert error(samples(path, "MODEL_DATA"), samples(path, "EXACT")) < 1e-5


@pytest.mark.parametrize("mode", ["tracking", "drift"])
def test_no_bit_depends_on_the_ranks_the_threads_or_the_memory(fringekit, monkeypatch, mode):
    drift = dict(mode="drift", ra_deg=None, dec_deg=None, first_frequency_hz=5e7, channel_width_hz=1e6, times=3)
    tracking = dict(times=60, integration_s=10.0)
    configure(fringekit, polarised=False, beam=BEAM, observation=drift if mode == "drift" else tracking)
    original = fringekit.simulate(*DRAWN)
    commands = {
        "simulate": lambda name: ("simulate", "run.toml", "--output", name, "--overwrite", *DRAWN),
        "predict": lambda name: (
            *("predict", shutil.copy(original, fringekit.folder / name), "--sky", "sky.txt", "--beam", "run.toml"),
            *("--column", "DATA", "--overwrite", *DRAWN),
        ),
    }
    for command in commands.values():
        assert "40 drawn" in fringekit.run(*command("plain.uvh5")).stderr
        monkeypatch.setenv("OMP_NUM_THREADS", "3")
        fringekit.run(*command("tight.uvh5"), "--max-memory", fringekit.least_memory(*command("tight.uvh5")))
        monkeypatch.setenv("OMP_NUM_THREADS", "1")
        launcher.run(fringekit, 2 if fringekit.has_mpi else 1, *command("ranks.uvh5"))
        plain, tight, ranks = (
            simulated.bits(fringekit.folder / f"{name}.uvh5") for name in ["plain", "tight", "ranks"]
        )
        assert plain == tight == ranks


def test_the_run_says_why_it_could_not_draw_and_refuses_bad_flags(fringekit):
    configure(fringekit, beam=BEAM, pointing=dict(constant_rms_arcsec=10.0))
    assert "antennas that see it alike" in fringekit.run("simulate", "run.toml", "--dry-run", *DRAWN).stderr
    assert "--method" in fringekit.run("simulate", "run.toml", "--method", "fast", status=2).stderr
    assert "expected 1e-06 to 0.01" in fringekit.run("simulate", "run.toml", "--tolerance", 1e-9, status=2).stderr
