"""Ordinary files are read however they are stored, and other formats are named."""

import json
import os
import resource
import shutil
import subprocess
from unittest import mock

import h5py
import numpy as np
import pytest
from astropy.io import fits
from casacore import tables
from pyuvdata import UVData

import sets
from program import Source, offset, scattered

pytestmark = pytest.mark.filterwarnings("ignore")

IMAGE = "--size", 32, "--scale", "10arcsec", "--output", "a.fits"
BAND = "--band", "1.03GHz:1.09GHz"
TILES = dict(DEFAULTTILESHAPE=np.array([4, 3, 5], np.int32))
PACKING = dict(SOURCENAME="OTHER", TARGETNAME="PACKED", SCALE=1e-4, OFFSET=0.0)


def simulate(fringekit, name="vis.ms", antennas=5, **observation):
    source = Source(offset(0.01, 0.02), spectral_index=-3)
    fringekit.configure([source], scattered(antennas, 1500), observation=dict(times=4, channels=6) | observation)
    return sets.simulate(fringekit, name=name)


def pixels(fringekit, path, *flags):
    return fringekit.image(path, *flags, size=32).pixels


def assert_same_samples(fringekit, first, second):
    """Each is a file and the flags that choose from its samples, which are of 1 Jy or less."""
    # A GPU or several threads add to the grid in no fixed order, so the last bits of an image differ from run to run.
    if not fringekit.on_gpu:
        with mock.patch.dict(os.environ, OMP_NUM_THREADS="1", KOKKOS_NUM_THREADS="1"):
            np.testing.assert_array_equal(pixels(fringekit, *first), pixels(fringekit, *second))
    # Each of these images is within the tolerance of the direct sum. The last bit of one float of 1 Jy, among the few
    # hundred that are imaged, would move a pixel by 1e-10.
    tolerance = 1e-12
    images = [pixels(fringekit, *each, "--precision", "double", "--tolerance", tolerance) for each in (first, second)]
    np.testing.assert_allclose(*images, atol=2 * tolerance, rtol=0)


@pytest.mark.parametrize(
    ("manager", "specification", "kind"),
    [
        ("StandardStMan", {}, "complex"),
        ("IncrementalStMan", {}, "complex"),
        ("StManAipsIO", {}, "complex"),
        ("TiledCellStMan", dict(DEFAULTTILESHAPE=np.array([4, 3], np.int32)), "complex"),
        ("TiledColumnStMan", TILES, "dcomplex"),
        ("TiledShapeStMan", TILES, "complex"),
        ("CompressComplex", PACKING, "complex"),
    ],
)
def test_a_band_is_read_from_every_storage_manager(fringekit, manager, specification, kind):
    path = simulate(fringekit)
    with sets.table(path, writable=True) as main:
        main.addcols(tables.makearrcoldesc("PACKED", 0, shape=[6, 4], valuetype="int"))
        main.addcols(
            tables.makearrcoldesc("OTHER", 0j, shape=[6, 4], valuetype=kind),
            dict(TYPE=manager, NAME="Other", SPEC=specification),
        )
        main.putcol("OTHER", main.getcol("DATA"))
    data, other = (path, *BAND), (path, *BAND, "--column", "OTHER")
    if step := specification.get("SCALE"):
        np.testing.assert_allclose(pixels(fringekit, *other), pixels(fringekit, *data), atol=step, rtol=0)
    else:
        assert_same_samples(fringekit, other, data)


SAMPLED = dict(DATA="complex", FLAG="boolean", WEIGHT_SPECTRUM="float")
# Tiles are (correlation, channel, row), and a cell has 37 channels. Most of these leave the last tiles partly empty.
LAYOUTS = {
    "whole_rows": dict(manager="TiledColumnStMan", tile=[4, 37, 64]),
    "flags_that_end_within_a_byte": dict(manager="TiledColumnStMan", tile=[4, 37, 7]),
    "across_the_band": dict(manager="TiledShapeStMan", tile=[4, 5, 33]),
    "across_the_correlations": dict(manager="TiledShapeStMan", tile=[2, 8, 16]),
    "big_endian": dict(manager="TiledColumnStMan", tile=[4, 8, 16], endian="big"),
    "in_one_manager": dict(manager="TiledColumnStMan", tile=[4, 8, 16], shared=True),
    "filled_out_of_order": dict(manager="TiledShapeStMan", tile=[4, 37, 16], shuffled=True),
    "interleaved_windows": dict(manager="TiledShapeStMan", tile=[4, 16, 9], channels=[37, 11, 37]),
}
WIDE_BAND = "--band", "1.0025GHz:1.0095GHz"


def random_samples(shape):
    random = np.random.default_rng(5)
    values = random.normal(size=(*shape, 2)).astype("f4").view("c8")[..., 0]
    return dict(DATA=values, FLAG=random.random(shape) < 0.3, WEIGHT_SPECTRUM=random.random(shape, "f4"))


def with_layout(path, name, manager, tile=None, endian="little", shared=False, shuffled=False, channels=(37,)):
    """A copy with random samples, flags and weights. Its rows take turns among windows of so many channels."""
    with sets.table(path) as main:
        main.copy(str(path.with_name(name)), deep=True, endian=endian).close()
    path = path.with_name(name)
    for window, count in enumerate(channels[1:], 1):
        band = dict(CHAN_FREQ=1e9 + 1e6 * np.arange(count), CHAN_WIDTH=np.full(count, 1e6), NUM_CHAN=count)
        sets.append(path / "SPECTRAL_WINDOW", MEAS_FREQ_REF=5, **band)
        sets.append(path / "DATA_DESCRIPTION", SPECTRAL_WINDOW_ID=window)
    with sets.table(path, writable=True) as main:
        rows = np.arange(main.nrows())
        main.removecols(["DATA", "FLAG"])
        shape = dict(shape=[37, 4]) if manager == "TiledColumnStMan" else dict(ndim=2)
        columns = [tables.makearrcoldesc(column, 0, valuetype=kind, **shape) for column, kind in SAMPLED.items()]
        for group in [columns] if shared else [[column] for column in columns]:
            tiles = dict(DEFAULTTILESHAPE=np.array(tile, np.int32)) if tile else {}
            main.addcols(tables.maketabdesc(group), dict(TYPE=manager, NAME=group[0]["name"], SPEC=tiles))
        main.putcol("DATA_DESC_ID", rows % len(channels))
        main.putcol("FLAG_ROW", rows % 13 == 0)
        for column, values in random_samples((len(rows), 37, 4)).items():
            for row in np.random.default_rng(1).permutation(rows) if shuffled else rows:
                main.putcell(column, row, values[row, : channels[row % len(channels)]])
    return path


def large_enough_for_threads(fringekit, name):
    return simulate(fringekit, name, antennas=12, times=31, integration_s=60.0, channels=37, channel_width_hz=1e6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tiles_are_read_and_written_as_casacore_does(fringekit, layout):
    original = large_enough_for_threads(fringekit, "vis.ms")
    tiled = with_layout(original, "tiled.ms", **LAYOUTS[layout])
    # The program leaves every cell of this one to casacore.
    standard = with_layout(original, "standard.ms", "StandardStMan", channels=LAYOUTS[layout].get("channels", [37]))
    for flags in [(), (*WIDE_BAND, "--precision", "double")]:
        np.testing.assert_allclose(pixels(fringekit, tiled, *flags), pixels(fringekit, standard, *flags), atol=1e-6)

    before = {column: sets.cells(tiled, column) for column in SAMPLED}
    fringekit.run("predict", standard, "--sky", "sky.txt", "--column", "DATA", "--overwrite")
    model = sets.cells(standard, "DATA")
    fringekit.run("predict", tiled, "--sky", "sky.txt", "--from", "DATA", "--mode", "add")
    fringekit.run("predict", tiled, "--sky", "sky.txt", "--column", "DATA", "--mode", "subtract")
    expected = {column: np.concatenate(cells) for column, cells in before.items()}
    expected["CORRECTED_DATA"] = expected["DATA"] + np.concatenate(model)
    expected["DATA"] -= np.concatenate(model)
    for column, values in expected.items():
        np.testing.assert_array_equal(np.concatenate(sets.cells(tiled, column)), values)


@pytest.mark.parametrize(("kind", "options"), [("<c8", {}), ("<c16", dict(userblock_size=1024)), (">c8", {})])
def test_contiguous_datasets_are_read_as_hdf5_does(fringekit, kind, options):
    original = large_enough_for_threads(fringekit, "vis.uvh5")
    values, flags, weights = random_samples((66 * 31, 37, 4)).values()
    # The program leaves chunks to HDF5.
    for name, chunks in [("contiguous.uvh5", None), ("chunked.uvh5", True)]:
        with h5py.File(original) as source, h5py.File(original.with_name(name), "w", **options) as target:
            source.copy("Header", target)
            for dataset, data in dict(visdata=values.astype(kind), flags=flags, nsamples=weights).items():
                target.create_dataset(f"Data/{dataset}", data=data, chunks=chunks)
    for more in [(), (*WIDE_BAND, "--precision", "double")]:
        np.testing.assert_allclose(
            pixels(fringekit, "contiguous.uvh5", *more), pixels(fringekit, "chunked.uvh5", *more), atol=1e-6
        )
    fringekit.run("predict", "contiguous.uvh5", "--sky", "sky.txt")
    fringekit.run("predict", "contiguous.uvh5", "--sky", "sky.txt", "--column", "DATA", "--mode", "subtract")
    with h5py.File(original.with_name("contiguous.uvh5")) as file:
        assert np.abs(file["Data/MODEL_DATA"][..., 0]).min() > 0.5
        np.testing.assert_array_equal(file["Data/visdata"], values - file["Data/MODEL_DATA"][()])


@pytest.mark.parametrize("storage", ["multifile", "multihdf5"])
def test_a_set_whose_columns_share_one_file(fringekit, storage):
    # python-casacore brings a newer casacore, whose shared files the one that is installed may not know.
    if not shutil.which("taql"):
        pytest.skip("taql is not installed")
    path = simulate(fringekit)
    (fringekit.folder / "casarc").write_text(f"table.storage.option: {storage}\n")
    environment = os.environ | {"CASARCFILES": str(fringekit.folder / "casarc")}
    copy = ["taql", "select from vis.ms giving one.ms as plain"]
    subprocess.run(copy, cwd=fringekit.folder, env=environment, capture_output=True, check=False)
    if not list(fringekit.folder.glob("one.ms/table.mf*")):
        pytest.skip(f"this casacore cannot write {storage}")
    assert_same_samples(fringekit, ("one.ms", *BAND), (path, *BAND))


def test_a_band_of_selected_and_joined_sets(fringekit):
    path = simulate(fringekit)
    with sets.table(path) as main:
        main.sort("ANTENNA1, ANTENNA2, TIME", name=str(path.with_name("sorted.ms"))).close()
        for name, rows in [("first.ms", range(15)), ("second.ms", range(15, 40))]:
            main.selectrows(rows).copy(str(path.with_name(name)), deep=True).close()
    with tables.table([str(path.with_name(name)) for name in ["first.ms", "second.ms"]], ack=False) as joined:
        joined.rename(str(path.with_name("joined.ms")))
    expected = pixels(fringekit, path, *BAND)
    for name in ["sorted.ms", "joined.ms"]:
        np.testing.assert_allclose(pixels(fringekit, name, *BAND), expected, atol=1e-5)


def test_a_set_whose_history_was_emptied(fringekit):
    path = simulate(fringekit)
    with sets.table(path / "HISTORY", writable=True) as history:
        history.removerows(range(history.nrows()))
    assert json.loads(fringekit.run("info", path, "--json").stdout)["rows"] == 40


def with_second_field(path, rows, fault):
    """Gives `rows` to a second field, which has the first's direction unless it has a fault."""
    if path.suffix == ".uvh5":
        with h5py.File(path, "r+") as file:
            file.copy("Header/phase_center_catalog/0", "Header/phase_center_catalog/1")
            file["Header/phase_center_id_array"][...] = rows
            if fault:
                del file["Header/phase_center_catalog/1/cat_type"]
                file["Header/phase_center_catalog/1/cat_type"] = np.bytes_(fault)
        return
    with sets.table(path / "FIELD", writable=True) as fields:
        fields.copyrows(fields, nrow=1)
        if fault == "ephemeris":
            fields.addcols(tables.makescacoldesc("EPHEMERIS_ID", 0))
            fields.putcol("EPHEMERIS_ID", np.array([-1, 0]))
        if fault == "polynomial":
            fields.putcell("PHASE_DIR", 1, np.array([[1, 0.5], [1e-7, 0]]))
    with sets.table(path, writable=True) as main:
        main.putcol("FIELD_ID", rows.astype(np.int32))


@pytest.mark.parametrize(("name", "fault"), [("vis.ms", "ephemeris"), ("vis.ms", "polynomial"), ("vis.uvh5", "ephem")])
def test_a_field_that_moves_blocks_only_itself(fringekit, name, fault):
    path = simulate(fringekit, name)
    # The fields alternate irregularly, so that the rows of the one lie among those of the other.
    rows = np.random.default_rng(3).integers(2, size=40)
    with_second_field(path, rows, fault)
    facts = json.loads(fringekit.run("info", path, "--json").stdout)
    assert (facts["rows"], facts["times"], len(facts["unusable_fields"])) == (40, 4, 1)
    assert "--field" in fringekit.run("image", path, *IMAGE, "--field", 1, status=2).stderr
    assert "--field" in fringekit.run("predict", path, "--sky", "sky.txt", "--field", 1, status=2).stderr
    fringekit.run("predict", path, "--sky", "sky.txt", "--field", 0)
    with sets.table(simulate(fringekit, "whole.ms")) as whole:
        whole.selectrows(np.flatnonzero(rows == 0)).copy(str(path.with_name("first.ms")), deep=True).close()
    expected = pixels(fringekit, "first.ms", *BAND)
    for column in ["DATA", "MODEL_DATA"]:
        np.testing.assert_allclose(
            pixels(fringekit, path, *BAND, "--field", 0, "--column", column), expected, atol=1e-5
        )


def test_one_window_of_a_uvh5_file_is_chosen(fringekit):
    path = simulate(fringekit, "vis.uvh5")
    data = UVData.from_file(path)
    data.Nspws, data.spw_array, data.flex_spw_id_array = 2, np.array([0, 7]), np.repeat([0, 7], [2, 4])
    data.write_uvh5(path, clobber=True)
    assert_same_samples(fringekit, (path, "--window", 7), (path, "--band", "1.03GHz:"))
    fringekit.run("predict", path, "--sky", "sky.txt", "--window", 7)
    with h5py.File(path) as file:
        np.testing.assert_allclose(file["Data/MODEL_DATA"][:, 2:], data.data_array[:, 2:], atol=1e-5)
        assert not file["Data/MODEL_DATA"][:, :2].any()


def test_a_set_in_baseline_order_costs_no_more(fringekit):
    path = simulate(fringekit, antennas=3, times=5, channels=1)
    with sets.table(path, writable=True) as main:
        while main.nrows() < 3 * 17000:
            main.copyrows(main)
        main.putcol("TIME", main.getcell("TIME", 0) + np.arange(main.nrows()) // 3 * 0.1)
        main.sort("ANTENNA1, ANTENNA2, TIME").copy(str(path.with_name("sorted.ms")), deep=True).close()

    def seconds(name):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        fringekit.run("info", name)
        fringekit.run("image", name, *IMAGE, "--overwrite")
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    assert seconds("sorted.ms") < 2 * seconds("vis.ms") + 0.5


def write_other_formats(fringekit):
    """Returns, for each file, the words that its refusal must hold."""
    folder = fringekit.folder
    data = UVData.from_file(simulate(fringekit, "vis.uvh5"))
    data.write_uvfits(folder / "a.uvfits")
    data.write_miriad(str(folder / "a.uv"))
    fits.PrimaryHDU(header=fits.Header(dict(GPSTIME=1090008640, NINPUTS=256))).writeto(folder / "a.metafits")
    cards = [("SIMPLE", True), ("BITPIX", 8), ("NAXIS", 0), ("GROUPS", True), ("GCOUNT", 0)]
    (folder / "a.idi").write_text(fits.Header(cards).tostring())
    for name in ["a.zarr/zarr.json", "a.asdm/ASDM.xml"]:
        (folder / name).parent.mkdir()
        (folder / name).write_text("")
    (folder / "a.rdb").write_text("REDIS0009")
    with tables.table(str(folder / "a.G0"), tables.maketabdesc(tables.makescacoldesc("TIME", 0.0)), ack=False) as table:
        table.putinfo(dict(type="Calibration", subType="G Jones", readme=""))
    return {
        "a.uvfits": ["UVFITS", "importuvfits"],
        "a.uv": ["Miriad", "importmiriad"],
        "a.metafits": ["MWA", "Birli"],
        "a.idi": ["FITS-IDI", "importfitsidi"],
        "a.zarr": ["MSv4"],
        "a.asdm": ["ASDM", "importasdm"],
        "a.rdb": ["MVF", "mvftoms"],
        "a.G0": ["calibration table", "applycal"],
    }


def test_other_formats_are_named_with_the_way_to_convert_them(fringekit):
    for name, words in write_other_formats(fringekit).items():
        for command in [("info", name), ("image", name, *IMAGE), ("predict", name, "--sky", "sky.txt")]:
            refusal = fringekit.run(*command, status=2).stderr
            assert all(word in refusal for word in words), refusal
