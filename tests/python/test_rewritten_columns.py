"""A column's record of its polarisation frame does not outlast the values that it describes."""

import h5py
import numpy as np
import pytest
from astropy.io import fits
from pyuvdata import UVData

import sets
from program import CENTRE, Source, scattered

pytestmark = pytest.mark.filterwarnings("ignore")

IQUV = (1, 0.3, 0.2, 0.1)
IMAGE = "--size", 32, "--scale", "10arcsec", "--output", "stokes.fits", "--overwrite"
POLARISED = "--sky", "sky.txt"
BEAM = "--beam", "beam.toml"
FLAG = "--polarisation-frame"
both_formats = pytest.mark.parametrize("name", ["vis.ms", "vis.uvh5"])


def simulate(fringekit, name, times=3, **tables):
    def configure(stokes):
        fringekit.configure([Source(CENTRE, stokes)], scattered(5, 1500), observation=dict(times=times), **tables)

    configure((1, 0, 0, 0))
    (fringekit.folder / "sky.txt").rename(fringekit.folder / "unpolarised.txt")
    configure(IQUV)
    (fringekit.folder / "beam.toml").write_text('[beam]\ntype = "isotropic"\n')
    return sets.simulate(fringekit, name=name)


def stokes(fringekit, path, column, *flags, letters="IQUV"):
    fringekit.run("image", path, *IMAGE, "--column", column, "--stokes", letters, *flags)
    return pytest.approx(fits.getdata(fringekit.folder / "stokes.fits")[:, 0, 16, 16], abs=1e-3)


def is_in_doubt(fringekit, path, column):
    return FLAG in fringekit.run("image", path, *IMAGE, "--column", column, "--stokes", "IQUV", status=2).stderr


def rewritten_model(fringekit, name):
    """MODEL_DATA is recorded as on the feeds' axes, and another program has then put a model on the sky's in it."""
    path = simulate(fringekit, name)
    fringekit.run("predict", path, *POLARISED, *BEAM)
    assert stokes(fringekit, path, "MODEL_DATA") == IQUV
    if name == "vis.ms":
        with sets.table(path, writable=True) as main:
            main.putcol("MODEL_DATA", main.getcol("DATA"))
    else:
        with h5py.File(path, "r+") as file:
            file["Data/MODEL_DATA"][...] = file["Data/visdata"][()]
    return path


@both_formats
def test_q_and_u_of_a_rewritten_column_need_its_frame(fringekit, name):
    path = rewritten_model(fringekit, name)
    assert is_in_doubt(fringekit, path, "MODEL_DATA")
    assert stokes(fringekit, path, "MODEL_DATA", FLAG, "sky") == IQUV
    assert stokes(fringekit, path, "MODEL_DATA", letters="I") == [1]
    fringekit.run("info", path)
    fringekit.run("predict", path, *POLARISED, *BEAM)
    assert stokes(fringekit, path, "MODEL_DATA") == IQUV


@both_formats
def test_a_turned_model_joins_a_rewritten_column_only_once_its_frame_is_given(fringekit, name):
    path = rewritten_model(fringekit, name)
    add = "predict", path, "--mode", "add"
    for flags in [POLARISED, ("--sky", "unpolarised.txt", *BEAM), (*POLARISED, "--from", "MODEL_DATA")]:
        assert FLAG in fringekit.run(*add, *flags, status=2).stderr
    fringekit.run(*add, *POLARISED, FLAG, "sky")
    assert stokes(fringekit, path, "MODEL_DATA") == 2 * np.array(IQUV)


@both_formats
def test_an_unpolarised_model_leaves_the_doubt(fringekit, name):
    path = rewritten_model(fringekit, name)
    add = "predict", path, "--mode", "add", "--sky", "unpolarised.txt"
    fringekit.run(*add, "--from", "MODEL_DATA")
    fringekit.run(*add)
    for column in ["MODEL_DATA", "CORRECTED_DATA"]:
        assert is_in_doubt(fringekit, path, column)
        assert stokes(fringekit, path, column, FLAG, "sky") == (2, *IQUV[1:])
    fringekit.run("predict", path, *POLARISED, *BEAM)
    assert stokes(fringekit, path, "MODEL_DATA") == IQUV


def test_a_split_copy_keeps_the_frame_of_simulated_data_alone(fringekit):
    path, split = simulate(fringekit, "vis.ms", beam=dict(type="isotropic")), fringekit.folder / "split.ms"
    fringekit.run("predict", path, *POLARISED, *BEAM)
    with sets.table(path) as main, main.query("ANTENNA1 > 0") as chosen:
        chosen.copy(str(split), deep=True).close()
    assert stokes(fringekit, split, "DATA") == IQUV
    assert is_in_doubt(fringekit, split, "MODEL_DATA")
    assert stokes(fringekit, split, "MODEL_DATA", FLAG, "feeds") == IQUV


def test_a_rewrite_of_one_field_and_window_is_seen(fringekit):
    path = sets.mixed_set(simulate(fringekit, "vis.ms", times=8))
    flags = *POLARISED, "--field", "all", "--ignore-horizon"
    fringekit.run("predict", path, *flags, FLAG, "feeds")
    fringekit.run("predict", path, *flags, "--mode", "add")
    with sets.table(path, writable=True) as main, main.query("FIELD_ID = 1 and DATA_DESC_ID = 1") as chosen:
        chosen.putcol("MODEL_DATA", chosen.getcol("MODEL_DATA") + 1)
    assert FLAG in fringekit.run("predict", path, *flags, "--mode", "add", status=2).stderr


def copied_by_pyuvdata(path):
    UVData.from_file(path).write_uvh5(path.with_name(f"copy_of_{path.name}"))
    return path.with_name(f"copy_of_{path.name}")


@pytest.mark.parametrize("data_turn", [False, True])
def test_pyuvdata_copies_the_frame_and_unit_of_a_model_in_data(fringekit, data_turn):
    path = simulate(fringekit, "vis.uvh5", **(dict(beam=dict(type="isotropic")) if data_turn else {}))
    with h5py.File(path, "r+") as file:
        del file["Header/vis_units"]
        file["Header/vis_units"] = np.bytes_("uncalib")
    fringekit.run("predict", path, *POLARISED, *(() if data_turn else BEAM), "--column", "DATA", "--overwrite")
    copy = copied_by_pyuvdata(path)
    assert stokes(fringekit, copy, "DATA") == IQUV
    assert fits.getheader(fringekit.folder / "stokes.fits")["BUNIT"].lower() == "jy/beam"


def test_a_frame_that_has_no_room_in_the_header_leaves_it_blank(fringekit):
    path = copied_by_pyuvdata(simulate(fringekit, "vis.uvh5"))
    fringekit.run("predict", path, *POLARISED, *BEAM, "--column", "DATA", "--overwrite")
    assert stokes(fringekit, path, "DATA") == IQUV
    assert UVData.from_file(path).extra_keywords["polframe"] == ""
    assert stokes(fringekit, copied_by_pyuvdata(path), "DATA", FLAG, "feeds") == IQUV
