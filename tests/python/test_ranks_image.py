"""`image` on several ranks and from several files."""

import re
import shutil
import signal

import h5py
import numpy as np
import pytest
from astropy.io import fits

import launcher
import sets
from program import MIB, Source, offset, read_strictly, scattered
from test_image import correlation, ducc_image, imaging_weights, l2_error

FIELD = [Source(offset(0.02, -0.01), (2, 0.5, -0.4, 0.3)), Source(offset(-0.01, 0.015), (1, 0, 0, 0), -1)]
OUTPUTS = "--output", "sky.fits", "--psf", "psf.fits", "--overwrite"


def image(fringekit, ranks, *arguments):
    """The pixels, the PSF and the beams, and then the header and the messages without what rounding may change."""
    said = launcher.run(fringekit, ranks, "image", *arguments, *OUTPUTS)
    with fits.open(fringekit.folder / "sky.fits", memmap=False) as file:
        header = file[0].header
        beams = file["BEAMS"].data["BMAJ"] if "BEAMS" in file else np.array([header.get("BMAJ", 0)])
        numbers = file[0].data, fits.getdata(fringekit.folder / "psf.fits", memmap=False), beams
    cards = [(key, value) for key, value in header.items() if key not in ("BMAJ", "BMIN", "BPA")]
    return numbers, (cards, [re.sub(r"peak .*, from", "", line) for line in said])


def assert_agree(got, expected, tolerance=2e-4):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(np.isnan(ours), np.isnan(theirs))
        assert np.linalg.norm(np.nan_to_num(ours - theirs)) <= tolerance * np.linalg.norm(np.nan_to_num(theirs))


def with_gaps(path):
    """Uneven weights, flags on a channel and on the last third, and two NaN just past the middle."""
    with h5py.File(path, "r+") as file:
        data = file["Data"]
        weights = np.random.default_rng(1).uniform(0.1, 3, data["visdata"].shape).astype(np.float32)
        flags = np.zeros(weights.shape, bool)
        flags[2 * len(flags) // 3 :] = flags[:, -2] = True
        del data["nsamples"], data["flags"]
        data["nsamples"], data["flags"] = weights, flags
        data["visdata"][len(flags) // 2 + 3, :2] = np.nan
    return path


# The larger cubes are shared by planes, and the rest by rows.
@pytest.mark.parametrize(
    "flags",
    [
        "--size 64",
        "--size 32 --scale 15arcsec --weight uniform --stokes IQUV --cube --max-memory",
        "--size 128 --scale 5arcsec --robust -0.5 --stokes IV --cube",
        "--size 64 --scale 9arcsec --robust 0 --w-projection --stokes QU",
        "--size 128 --scale 5arcsec --w-projection --channels-per-plane 2",
    ],
)
def test_any_number_of_ranks_gives_one_ranks_image_counts_and_warnings(fringekit, flags):
    fringekit.configure(FIELD, observation=dict(channels=5, times=60, integration_s=60.0))
    path = with_gaps(fringekit.simulate())
    flags = flags.split()
    if flags[-1] == "--max-memory":  # The limit depends on the back end.
        flags.append(fringekit.least_memory("image", path, *flags[:-1], *OUTPUTS) + 2 * MIB)
    numbers, words = image(fringekit, 1, path, *flags)
    assert any("2 unflagged samples were left out" in line for line in words[1])
    for ranks in 2, 3:
        shared = image(fringekit, ranks, path, *flags)
        assert_agree(shared[0], numbers)
        assert shared[1] == words


def test_ranks_that_stream_their_blocks_count_each_others_weights(fringekit):
    fringekit.configure(FIELD, observation=dict(channels=16, channel_width_hz=1e6, times=90, integration_s=60.0))
    data = read_strictly(fringekit.simulate("--precision", "double"))
    flags = ["image", "vis.uvh5", "--size", 64, "--scale", "5arcsec", "--robust", 0]
    flags += ["--precision", "double", "--tolerance", "1e-10", *OUTPUTS]
    launcher.run(fringekit, 3, *flags, "--max-memory", fringekit.least_memory(*flags))
    pixel_rad = np.radians(5 / 3600)
    stokes_i = (correlation(data, "nn") + correlation(data, "ee")) / 2
    expected = ducc_image(data, stokes_i, imaging_weights(data, 64 * pixel_rad, 0), 64, pixel_rad)
    assert l2_error(fits.getdata(fringekit.folder / "sky.fits")[0, 0], expected) < 1e-10


def test_unlike_windows_and_more_ranks_than_rows(fringekit):
    fringekit.configure(FIELD)
    mixed = sets.mixed_set(sets.simulate(fringekit))
    fringekit.configure(FIELD, layout=scattered(2, 500), observation=dict(times=2))
    for arguments in [(mixed, "--weight", "uniform"), (fringekit.simulate(), "--robust", 0, "--cube")]:
        alone, shared = (image(fringekit, ranks, *arguments, "--size", 32) for ranks in (1, 4))
        assert_agree(shared[0], alone[0])
        assert shared[1] == alone[1]


@pytest.mark.parametrize("drift", [False, True])
def test_the_parts_of_an_observation_give_the_image_of_the_whole(fringekit, drift):
    mode = dict(mode="drift", ra_deg=None, dec_deg=None) if drift else {}
    fringekit.configure(FIELD, observation=dict(times=7, integration_s=60.0, **mode))
    fringekit.simulate()
    fringekit.simulate("--parts", 3)
    parts = [f"vis.part{number}of3.uvh5" for number in (3, 1, 2)]
    assert "2 of the 3 parts of vis" in fringekit.run("image", *parts[1:], "--size", 32, *OUTPUTS).stderr
    stale = shutil.copy(fringekit.folder / parts[0], fringekit.folder / "vis.part1of1.uvh5").name
    assert "two runs" in fringekit.run("image", *parts, stale, "--size", 32, *OUTPUTS, status=2).stderr
    for ranks, flags in [(1, ("--robust", 0)), (2, ("--weight", "uniform", "--cube", "--stokes", "IQUV"))]:
        expected, (whole_cards, _) = image(fringekit, 1, "vis.uvh5", "--size", 32, *flags)
        got, (cards, said) = image(fringekit, ranks, *parts, "--size", 32, *flags)
        assert not any("warning" in line for line in said)
        assert_agree(got, expected)
        for key in "CRVAL1", "CRVAL2", "CDELT1", "CRVAL3", "MJD-OBS":
            assert dict(cards)[key] == pytest.approx(dict(whole_cards)[key], rel=1e-12)


def test_files_that_do_not_belong_together_are_refused(fringekit):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit)
    fringekit.run("predict", sets.simulate(fringekit, name="both.ms"), "--sky", "sky.txt", "--column", "CORRECTED_DATA")
    sets.simulate(fringekit, "--set", "observation.dec_deg=-45.000001", name="moved.uvh5")
    for other, cause in [("./vis.ms/", "given twice"), ("both.ms", "--column"), ("moved.uvh5", "another phase centre")]:
        said = fringekit.run("image", path, other, *OUTPUTS, status=2).stderr
        assert cause in said
        assert said.startswith(f"fringekit: error: {other}")
    fringekit.run("image", path, "both.ms", fringekit.simulate(), "--column", "DATA", "--size", 32, *OUTPUTS)


def test_the_header_records_the_version_the_options_and_a_checksum(fringekit):
    def history():
        return " ".join(fringekit.image("vis.uvh5", "--taper", "9arcsec", size=32).header["HISTORY"])

    fringekit.configure(FIELD)
    path = fringekit.simulate()
    before = history()
    assert fringekit.run("--version").stdout.splitlines()[0] in before
    assert "--size 32 --scale 5arcsec --taper 9arcsec" in before
    assert "all of the 330 rows" in before
    assert history() == before
    with h5py.File(path, "r+") as file:
        file["Data/visdata"][200, 1, 2] += 1
    assert re.search("[0-9a-f]{64}", history())[0] != re.search("[0-9a-f]{64}", before)[0]


def test_each_rank_reads_only_its_share_and_a_fault_on_one_ends_all(fringekit):
    fringekit.configure(FIELD, observation=dict(channels=64, channel_width_hz=1e5, times=200, integration_s=8.0))
    path = fringekit.simulate()
    with h5py.File(path, "r+") as file:
        values = file.pop("Data/visdata")[:]
        stored = file.create_dataset("Data/visdata", data=values, chunks=(20, 64, 4), fletcher32=True)
        # In the second half, between the rows that the checksum takes.
        place = stored.id.get_chunk_info_by_coord((int(0.635 * len(values)) // 20 * 20, 0, 0)).byte_offset
    good, damaged, empty = fringekit.folder, fringekit.folder / "damaged", fringekit.folder / "empty"
    damaged.mkdir()
    empty.mkdir()
    with open(shutil.copy(path, damaged), "r+b") as file:
        file.seek(place)
        file.write(b"damage")
    flags = "image", "vis.uvh5", "--size", 32, "--scale", "5arcsec", "--weight", "uniform", "--output"

    def refused(folders, output, cause):
        errors = [line for line in launcher.run(fringekit, folders, *flags, output, status=2) if "error" in line]
        assert len(errors) == 1
        assert cause in errors[0]
        assert not list(good.rglob("*.fits*"))

    refused([good, damaged], "sky.fits", "visdata")
    refused([good, good, empty], "sky.fits", "vis.uvh5")
    refused(3, "missing/sky.fits", "cannot be written")
    sets.simulate(fringekit, "--set", "observation.times=2", name="empty/vis.uvh5")
    refused([good, empty], "sky.fits", "rank 1 read other")
    launcher.run(fringekit, [damaged, good], *flags, "sky.fits")
    fringekit.run(*flags, "sky.fits")
    assert l2_error(fits.getdata(damaged / "sky.fits"), fits.getdata(good / "sky.fits")) < 2e-4


def test_a_killed_run_leaves_nothing_and_is_simply_repeated(fringekit, interrupter):
    fringekit.configure(FIELD)
    flags = "image", fringekit.simulate(), "--scale", "1arcsec", "--output", "sky.fits", "--png", "sky.png"
    before = set(fringekit.folder.iterdir())
    # This call writes part of the first plane.
    at_a_write = {"LD_PRELOAD": str(interrupter), "KILL_AT": "20"}
    process = launcher.start_alone(fringekit, *flags, "--size", 2048, "--cube", environment=at_a_write)
    assert "parallactic" in launcher.finish(process, -signal.SIGKILL)[0]
    assert set(fringekit.folder.iterdir()) == before
    fringekit.run(*flags, "--size", 32)
