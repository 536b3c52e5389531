"""`simulate` under mpirun, and in parts."""

import resource
import shutil

import pytest

import launcher
import simulated
from program import read_strictly
from simulated import ENDINGS, bits


def simulate(fringekit, ranks, name, *flags, status=0):
    return launcher.run(
        fringekit, ranks, "simulate", "run.toml", "--output", name, *flags, status=status, with_times=True
    )


@pytest.mark.parametrize(("ending", "precision"), [("uvh5", "single"), ("uvh5", "double"), ("ms", "single")])
def test_the_bits_do_not_depend_on_ranks_or_memory(fringekit, ending, precision):
    simulated.configure(fringekit)
    flags = ["--precision", precision]
    fringekit.run("simulate", "run.toml", "--output", f"alone.{ending}", *flags)
    tight = simulated.least_memory(fringekit, *flags) + 100_000
    for ranks, memory in [(1, tight), (2, "1GiB"), (3, tight)]:
        said = simulate(fringekit, ranks, f"{ranks}.{ending}", "--max-memory", memory, *flags)
        assert len(said) == 2
        assert (f"with {ranks} ranks" in said[1]) == (ranks > 1)
        assert bits(fringekit.folder / f"{ranks}.{ending}") == bits(fringekit.folder / f"alone.{ending}")


@pytest.mark.parametrize("memory", ["1GiB", "3MiB"])
def test_a_band_of_many_tiles_is_the_same_in_both_formats(fringekit, memory):
    simulated.configure(fringekit, sources=1, antennas=3, times=3, channels=9001, channel_width_hz=1e3)
    simulate(fringekit, 2, "vis.ms", "--max-memory", memory)
    data = simulated.arrays(fringekit.folder / "vis.ms")[0]
    assert (data == read_strictly(fringekit.simulate()).data_array.conj()).all()


def test_more_ranks_than_blocks(fringekit):
    simulated.configure(fringekit, times=1, channels=1)
    simulate(fringekit, 3, "shared.uvh5")
    assert bits(fringekit.folder / "shared.uvh5") == bits(fringekit.simulate())


@pytest.mark.parametrize(("ending", "ranks", "parts"), [("uvh5", 1, 3), ("uvh5", 2, 5), ("ms", 3, 2)])
def test_parts_are_whole_files_that_join_to_the_one(fringekit, ending, ranks, parts):
    simulated.configure(fringekit)
    fringekit.run("simulate", "run.toml", "--output", f"one.{ending}")
    simulate(fringekit, ranks, f"cut.{ending}", "--parts", parts)
    paths = sorted(fringekit.folder.glob("cut.*"))
    assert [path.name for path in paths] == [f"cut.part{k + 1}of{parts}.{ending}" for k in range(parts)]
    assert bits(*paths) == bits(fringekit.folder / f"one.{ending}")
    if ending == "uvh5":
        assert sum(read_strictly(path).Ntimes for path in paths) == 7


def test_a_part_in_the_way_is_refused_before_any_is_written(fringekit):
    simulated.configure(fringekit)
    (fringekit.folder / "cut.part4of5.uvh5").write_text("precious")
    (said,) = simulate(fringekit, 2, "cut.uvh5", "--parts", 5, status=2)
    assert "cut.part4of5.uvh5: already exists" in said
    assert len(list(fringekit.folder.glob("cut.*"))) == 1
    assert "from 1 to 7" in fringekit.run("simulate", "run.toml", "--parts", 8, status=2).stderr


@pytest.mark.parametrize("fault", ["missing", "edited"])
def test_a_fault_on_one_rank_ends_all_with_its_message(fringekit, fault):
    simulated.configure(fringekit)
    other = shutil.copytree(fringekit.folder, fringekit.folder / "other")
    sky = other / "sky.txt"
    sky.unlink() if fault == "missing" else sky.write_text(sky.read_text().replace("0.2", "0.3"))
    (said,) = simulate(fringekit, [fringekit.folder, other, fringekit.folder], "vis.uvh5", status=2)
    assert {"missing": "sky.txt cannot be read", "edited": "rank 1 read other settings or files"}[fault] in said
    assert not list(fringekit.folder.glob("vis*"))


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_writer_that_fails_midway_ends_all_and_loses_nothing(fringekit, interrupter, ending):
    simulated.configure_long(fringekit)
    fringekit.run("simulate", "run.toml", "--output", f"whole.{ending}")
    command = "simulate", "run.toml", "--output", f"vis.{ending}", "--max-memory", simulated.SMALL_MEMORY
    has_begun = simulated.has_blocks(fringekit.folder / f"vis.{ending}", 2)
    with launcher.held(fringekit, interrupter, command, has_begun, ranks=3) as process:
        for rank in launcher.rank_ids(process):
            resource.prlimit(rank, resource.RLIMIT_FSIZE, (100_000, 100_000))
    (said,) = launcher.finish(process, status=1)
    assert f"vis.{ending}" in said
    assert "keeping" in fringekit.run(*command, "--resume").stderr
    assert bits(fringekit.folder / f"vis.{ending}") == bits(fringekit.folder / f"whole.{ending}")
