"""Files in the shapes that other programs leave them in, against direct sums."""

import json
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
from casacore import tables

import direct_sum
import sets
from program import CENTRE, FIRST_HZ, MIB, Source, offset, read_strictly, scattered

FIELD = [Source(offset(0.1, -0.05), (2, 0.5, -0.4, 0.3)), Source(offset(-0.03, 0.02), (1, 0, 0.1, 0), -1, (40, 10, 30))]
IMAGE = ["--size", 32, "--scale", "5arcsec", "--output", "sky.fits", "--overwrite"]


def thinned(fringekit, polarisations):
    """Shuffled rows, some reversed or missing, an antenna without any, descending channels and NaN under the flags."""
    fringekit.configure(FIELD, observation=dict(autocorrelations=True, channel_width_hz=-2e7))
    data = read_strictly(fringekit.simulate())
    random = np.random.default_rng(12)
    kept = (random.random(data.Nblts) < 0.7) & (data.ant_1_array != 3) & (data.ant_2_array != 3)
    data.select(blt_inds=np.flatnonzero(kept))
    data.conjugate_bls(np.flatnonzero(random.random(data.Nblts) < 0.4))
    data.reorder_blts(random.permutation(data.Nblts))
    data.select(polarizations=polarisations)
    data.integration_time[:] = random.uniform(50, 600, data.Nblts)
    data.nsample_array[:] = random.uniform(0.1, 3, (data.Nblts, data.Nfreqs, 1))
    data.flag_array[:] = random.random((data.Nblts, data.Nfreqs, 1)) < 0.2
    data.data_array[data.flag_array] = np.nan
    return data


def as_set(fringekit, data):
    """The same rows in a Measurement Set, whose baselines and samples are the other way round."""
    simulated, path = sets.simulate(fringekit), fringekit.folder / "peer.ms"
    columns = [tables.makearrcoldesc("DATA", 0j, ndim=2, valuetype="complex")]
    columns.append(tables.makearrcoldesc("WEIGHT_SPECTRUM", 0.0, ndim=2, valuetype="float"))
    tables.default_ms(str(path), tables.maketabdesc(columns)).close()
    for name in ["ANTENNA", "FEED", "OBSERVATION", "FIELD", "SPECTRAL_WINDOW", "DATA_DESCRIPTION"]:
        with sets.table(simulated / name) as source, sets.table(path / name, writable=True) as target:
            source.copyrows(target)
    codes = [{-5: 9, -7: 10, -8: 11, -6: 12}[code] for code in data.polarization_array]
    sets.append(path / "POLARIZATION", CORR_TYPE=np.array(codes, np.int32), NUM_CORR=len(codes))
    with sets.table(path, writable=True) as main:
        main.addrows(data.Nblts)
        for name, values in dict(
            ANTENNA1=data.ant_1_array.astype(np.int32),
            ANTENNA2=data.ant_2_array.astype(np.int32),
            TIME=(data.time_array - 2400000.5) * 86400,
            INTERVAL=data.integration_time,
            UVW=-data.uvw_array,
            DATA=data.data_array.conj(),
            FLAG=data.flag_array,
            WEIGHT_SPECTRUM=data.nsample_array,
        ).items():
            main.putcol(name, values)
    return path


def written(fringekit, data, ending):
    if ending == "ms":
        return as_set(fringekit, data)
    data.write_uvh5(fringekit.folder / "peer.uvh5", run_check=False)
    return fringekit.folder / "peer.uvh5"


def model_in(path):
    """In UVH5's convention."""
    if path.is_dir():
        return sets.column(path, "MODEL_DATA").conj()
    with h5py.File(path) as file:
        return file["Data/MODEL_DATA"][()]


@pytest.mark.parametrize("ending", ["ms", "uvh5"])
@pytest.mark.parametrize("polarisations", [[-5, -7, -8, -6], [-5, -6]])
def test_thinned_and_shuffled_rows_are_predicted_and_imaged(fringekit, ending, polarisations):
    data = thinned(fringekit, polarisations)
    path = written(fringekit, data, ending)
    image = fringekit.image(path, size=128, scale="4arcsec")
    x, y = np.random.default_rng(13).integers(0, 128, (2, 40))
    expected = direct_sum.dirty(data, image.wcs.celestial.pixel_to_world(x, y), CENTRE)
    np.testing.assert_allclose(image.pixels[y, x], expected, atol=1e-4)

    fringekit.run("predict", path, "--sky", "sky.txt")
    np.testing.assert_allclose(model_in(path), direct_sum.predict(data, FIELD, CENTRE, FIRST_HZ), atol=3e-5)


@pytest.mark.parametrize("ending", ["ms", "uvh5"])
def test_each_row_is_smeared_over_its_own_integration(fringekit, ending):
    data = thinned(fringekit, [-5])
    far = Source(offset(0.3, -0.2))
    data.channel_width[:] = 1
    path = written(fringekit, data, ending)
    if path.is_dir():
        with sets.table(path / "SPECTRAL_WINDOW", writable=True) as windows:
            windows.putcell("CHAN_WIDTH", 0, data.channel_width)
    fringekit.configure([far])
    fringekit.run("predict", path, "--sky", "sky.txt", "--smearing")
    pole = np.array([0, np.cos(CENTRE.dec.rad), np.sin(CENTRE.dec.rad)])
    turns_per_s = 7.292115e-5 * np.cross(pole, direct_sum.wavelengths(data)) @ direct_sum.cosines(far.position, CENTRE)
    loss = np.sinc(turns_per_s * data.integration_time[:, None])
    assert loss.min() < 0.5
    expected = direct_sum.predict(data, [far], CENTRE, FIRST_HZ) * loss[..., None]
    # The pole of the date is 0.1 degrees from that of the catalogue.
    np.testing.assert_allclose(model_in(path), expected, atol=5e-3)


def test_a_weight_spectrum_that_is_present_and_empty(fringekit):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit)
    without = fringekit.image(path, size=32).pixels
    with sets.table(path, writable=True) as main:
        main.addcols(tables.makearrcoldesc("WEIGHT_SPECTRUM", 0.0, ndim=2, valuetype="float"), sets.TILED)
    np.testing.assert_allclose(fringekit.image(path, size=32).pixels, without, atol=1e-6)


def test_cells_that_are_empty_or_of_another_shape_are_named(fringekit):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit)
    with sets.table(path, writable=True) as main:
        main.addcols(tables.makearrcoldesc("SOME", 0j, ndim=2, valuetype="complex"), sets.TILED)
        main.putcell("SOME", 0, main.getcell("DATA", 0))
    assert "of SOME holds nothing" in fringekit.run("image", path, "--column", "SOME", *IMAGE, status=2).stderr
    with sets.table(path, writable=True) as main:
        main.putcell("SOME", 9, np.ones((2, 4), np.complex64))
    before = sets.contents(path)
    assert "row 9 of SOME" in fringekit.run("predict", path, "--sky", "sky.txt", "--column", "SOME", status=2).stderr
    assert sets.contents(path) == before


def test_a_column_that_was_renamed_makes_way_for_a_new_one(fringekit):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit)
    (fringekit.folder / "link.ms").symlink_to(path)
    fringekit.run("predict", "link.ms/", "--sky", "sky.txt")
    with sets.table(path, writable=True) as main:
        main.renamecol("MODEL_DATA", "OLD_MODEL")
    fringekit.run("predict", path, "--sky", "sky.txt", "--mode", "add")
    np.testing.assert_array_equal(sets.column(path, "MODEL_DATA"), sets.column(path, "OLD_MODEL"))


def test_selections_and_joinings_are_read_but_not_updated(fringekit):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit)
    with sets.table(path) as main:
        main.query("ANTENNA1 = 0", name=str(fringekit.folder / "selected.ms")).close()
        main.copy(str(fringekit.folder / "copy.ms"), deep=True).close()
    with tables.table([str(path), str(fringekit.folder / "copy.ms")], ack=False) as joined:
        joined.rename(str(fringekit.folder / "joined.ms"))
    for name, rows in [("selected.ms", 55), ("joined.ms", 660)]:
        assert json.loads(fringekit.run("info", name, "--json").stdout)["rows"] == rows
        fringekit.run("image", name, *IMAGE)
        refusal = fringekit.run("predict", name, "--sky", "sky.txt", "--column", "DATA", status=2)
        assert "predict into those" in refusal.stderr


@pytest.mark.parametrize("fault", ["compressed", "incomplete", "linked"])
def test_uvh5_samples_that_have_no_fixed_place_are_not_updated(fringekit, fault):
    fringekit.configure(FIELD)
    path = fringekit.simulate()
    with h5py.File(path, "r+") as file, h5py.File(fringekit.folder / "apart.h5", "w") as apart:
        apart["samples"] = samples = file["Data/visdata"][()]
        if fault == "compressed":
            file.create_dataset("Data/MODEL_DATA", data=samples, compression="gzip")
        elif fault == "incomplete":
            # The chunks that were written take more room than all the samples would.
            file.create_dataset("Data/MODEL_DATA", samples.shape, samples.dtype, chunks=(300, 2, 4))[:300] = 1
        else:
            file["Data/MODEL_DATA"] = h5py.ExternalLink(str(fringekit.folder / "apart.h5"), "samples")
    before = model_in(path)
    assert "the column MODEL_DATA is" in fringekit.run("predict", path, "--sky", "sky.txt", status=2).stderr
    np.testing.assert_array_equal(model_in(path), before)


@pytest.mark.parametrize("name", ["vis.ms", "vis.uvh5"])
def test_a_file_that_another_program_is_writing_is_left_alone(fringekit, name):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit, name=name)
    with (
        tables.table(str(path), readonly=False, lockoptions="permanent", ack=False)
        if path.is_dir()
        else h5py.File(path, "r+")
    ):
        assert "another program" in fringekit.run("predict", path, "--sky", "sky.txt", status=2).stderr


@pytest.mark.parametrize(("name", "locked"), [("vis.ms", "**/*"), ("vis.ms", "*.ms"), ("vis.uvh5", "*")])
def test_what_may_not_be_written_is_still_read(fringekit, name, locked):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit, name=name)
    for entry in fringekit.folder.glob(locked):
        entry.chmod(0o555)
    program = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0) + [fringekit.path]
    refusal = subprocess.run([*program, "predict", path, "--sky", path.with_name("sky.txt")], capture_output=True)
    assert (refusal.returncode, refusal.stderr.count(b"\n")) == (2, 1)
    assert b"cannot be written: Permission denied" in refusal.stderr
    assert json.loads(subprocess.check_output([*program, "info", path, "--json"]))["columns"] == ["DATA"]


def test_damage_that_crashes_casacore_gives_one_line(fringekit):
    fringekit.configure(FIELD)
    path = sets.simulate(fringekit)
    index = path / "FIELD/table.dat"
    index.write_bytes(index.read_bytes().replace(b"ScalarColumnDesc<", b"ScalarColumnDisc<"))
    refusal = fringekit.run("info", path, status=2).stderr
    assert (refusal.count("\n"), "vis.ms" in refusal) == (1, True)


def test_a_set_ten_times_larger_needs_no_more_memory(fringekit):
    def peak_kib(times):
        observation = dict(times=times, integration_s=4.0, channels=16, channel_width_hz=1e6)
        fringekit.configure(FIELD[:1], layout=scattered(32, 1500), observation=observation)
        arguments = "predict", sets.simulate(fringekit), "--sky", "sky.txt"
        # This has room for a fifth of the smaller set's rows.
        command = [fringekit.path, *arguments, "--max-memory", str(fringekit.least_memory(*arguments) + 14 * MIB)]
        # A child of this large process would count its parent's memory as its own.
        measure = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
        result = subprocess.run([sys.executable, "-c", measure, *command], cwd=fringekit.folder, capture_output=True)
        assert b"wrote MODEL_DATA" in result.stderr
        return int(result.stdout)

    assert peak_kib(400) < peak_kib(40) + 4096
