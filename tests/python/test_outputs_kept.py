"""What lies under an output's name survives a run that was not told to replace it, and so do the run's inputs."""

import shutil
import signal
import stat

import pytest

import launcher
import sets
import simulated
from simulated import ENDINGS, SMALL_MEMORY, bits, has_blocks


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_newcomer_is_kept_and_the_run_is_resumed_without_computing(fringekit, interrupter, ending):
    simulated.configure_long(fringekit, times=30)
    output, other = fringekit.folder / f"vis.{ending}", fringekit.folder / f"other.{ending}"
    fringekit.run("simulate", "run.toml", "--output", other, "--set", "observation.times=1")
    theirs = bits(other)
    command = "simulate", "run.toml", "--output", output, "--max-memory", SMALL_MEMORY
    with launcher.held(fringekit, interrupter, command, has_blocks(output, 1)) as run:
        other.rename(output)
    assert "appeared or changed" in "".join(launcher.finish(run, status=2))
    assert bits(output) == theirs
    remove(output)
    assert "nothing was left to compute" in fringekit.run(*command, "--resume").stderr
    fringekit.run("simulate", "run.toml", "--output", other)
    assert bits(output) == bits(other)


def test_the_restart_folder_of_a_private_file_is_private(fringekit, interrupter):
    simulated.configure_long(fringekit)
    output = fringekit.simulate("--set", "observation.times=1")
    output.chmod(0o600)
    command = "simulate", "run.toml", "--output", output, "--overwrite", "--max-memory", SMALL_MEMORY
    with launcher.held(fringekit, interrupter, command, has_blocks(output, 1), umask=0o022) as run:
        run.send_signal(signal.SIGTERM)
    launcher.finish(run, status=1)
    assert stat.S_IMODE((fringekit.folder / "vis.uvh5.partial").stat().st_mode) == 0o700


def test_an_input_inside_the_output_is_never_deleted(fringekit):
    simulated.configure(fringekit, antennas=3, times=1)
    path, folder = sets.simulate(fringekit), fringekit.folder
    shutil.copy(folder / "sky.txt", path / "FIELD/inside.txt")
    (folder / "inwards.txt").symlink_to(path / "FIELD/inside.txt")
    (folder / "alias").symlink_to(path / "FIELD")
    (path / "outwards.txt").symlink_to("../sky.txt")
    (folder / "through.txt").symlink_to("vis.ms/outwards.txt")
    command = "simulate", "run.toml", "--output", "vis.ms/", "--overwrite", "--set"
    for sky in ["vis.ms/FIELD/inside.txt", "inwards.txt", "alias/inside.txt", "vis.ms/outwards.txt", "through.txt"]:
        assert "would replace the input" in fringekit.run(*command, f"sky.files=['{sky}']", status=2).stderr
    assert (path / "FIELD/inside.txt").exists()
    fringekit.run(*command, "sky.files=['vis.ms/../sky.txt']")


def test_a_set_that_casacore_has_open_is_not_replaced(fringekit):
    simulated.configure(fringekit, antennas=3, times=1)
    path = sets.simulate(fringekit)
    with sets.table(path, writable=True):
        refusal = fringekit.run("simulate", "run.toml", "--output", path, "--overwrite", status=2)
    assert "another program has it open" in refusal.stderr
    sets.simulate(fringekit)
