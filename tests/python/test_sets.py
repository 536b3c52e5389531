import json
import shutil

import numpy as np
import pytest
from casacore import tables

import direct_sum
import sets
from program import CENTRE, FIRST_HZ, Source, offset, read_strictly

POLARISED = Source(offset(61 * 5 / 3600, -40 * 5 / 3600), (2, 0.5, -0.4, 0.3))

# Rows, channels and correlations, as python-casacore and h5py give them.
PUBLIC_FILES = {
    sets.VLA: (1360, 64, 4),
    sets.LOFAR: (168, 8, 4),
    "tDish.MS.tgz": (450, 5, 4),
    "tOSKAR.in_MS.tgz": (27000, 1, 4),
    "sdc3_0000.ms.tar.gz": (1, 1, 1),
    "ata.LoA.C0352.uvh5_60647_62965_9760406_3c286_0001.uvh5": (406, 16, 4),
    "gleam_triangle_spectral_index.uvh5": (10, 1, 4),
    "simulated_bda_file.uvh5": (17, 4, 2),
    "zen.2458098.45361.HH_downselected.uvh5": (360, 64, 2),
    "zen.2458432.34569.uvh5": (80, 64, 4),
}


@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_every_public_file_opens(fringekit, public_data, name):
    path = sets.unpack(public_data, name, fringekit.folder) if name.endswith("gz") else public_data / "vis" / name
    info = json.loads(fringekit.run("info", path, "--json").stdout)
    assert (info["kind"], info["rows"], info["channels"], info["correlations"]) == ("visibilities", *PUBLIC_FILES[name])


@pytest.mark.parametrize("width_hz", [2e7, -2e7])
def test_pyuvdata_reads_the_same_from_both_formats(fringekit, width_hz):
    fringekit.configure([POLARISED], observation=dict(autocorrelations=True, channel_width_hz=width_hz))
    expected = read_strictly(fringekit.simulate())
    expected.reorder_pols("AIPS")
    got = read_strictly(sets.simulate(fringekit))
    for name in ("data_array", "flag_array", "nsample_array", "uvw_array", "ant_1_array", "ant_2_array", "freq_array"):
        np.testing.assert_array_equal(getattr(got, name), getattr(expected, name))
    np.testing.assert_allclose(got.time_array, expected.time_array, rtol=0, atol=1e-9)
    np.testing.assert_allclose(got.telescope.antenna_positions, expected.telescope.antenna_positions, atol=1e-6)
    assert (got.vis_units, got.telescope.get_x_orientation_from_feeds()) == ("Jy", "north")


def test_a_set_that_is_wholly_flagged_gives_no_image(fringekit, public_data):
    path = sets.unpack(public_data, "tDish.MS.tgz", fringekit.folder)
    assert (
        "flagged"
        in fringekit.run("image", path, "--size", 64, "--scale", "5arcsec", "--output", "a.fits", status=2).stderr
    )


def test_weights_and_flags_come_from_wherever_a_row_has_them(fringekit):
    fringekit.configure([POLARISED, Source(offset(-0.05, 0.03))])
    data = read_strictly(fringekit.simulate())
    path = sets.simulate(fringekit)
    random = np.random.default_rng(10)
    data.nsample_array[:] = random.uniform(0.1, 3, (data.Nblts, 1, 1))
    data.flag_array[::7] = True
    with sets.table(path, writable=True) as main:
        main.addcols(tables.makearrcoldesc("WEIGHT_SPECTRUM", 0.0, ndim=2, valuetype="float"))
        main.putcol("WEIGHT", data.nsample_array[:, 0])
        main.putcol("FLAG_ROW", data.flag_array[:, 0, 0])
        for row in range(100, 200):
            data.nsample_array[row] = random.uniform(0.1, 3, (data.Nfreqs, 1))
            main.putcell("WEIGHT_SPECTRUM", row, data.nsample_array[row])
    data.write_uvh5(fringekit.folder / "peer.uvh5")
    np.testing.assert_allclose(fringekit.image(path).pixels, fringekit.image("peer.uvh5").pixels, atol=1e-5)


def test_a_uvh5_file_whose_windows_have_their_own_polarisation(fringekit):
    fringekit.configure([POLARISED])
    data = read_strictly(fringekit.simulate())
    # With the exact sum for data, what is left is the error of predict alone.
    data.data_array[:] = direct_sum.predict(data, [POLARISED], CENTRE, FIRST_HZ)
    data.convert_to_flex_pol()
    data.write_uvh5(fringekit.folder / "peer.uvh5")
    fringekit.run("predict", "peer.uvh5", "--sky", "sky.txt", "--column", "DATA", "--mode", "subtract")
    assert np.abs(read_strictly(fringekit.folder / "peer.uvh5").data_array).max() < 1e-5


def test_only_a_measurement_set_is_replaced_by_one(fringekit):
    fringekit.configure([POLARISED])
    path = sets.simulate(fringekit)
    assert "--overwrite" in fringekit.run("simulate", "run.toml", "--output", "vis.ms", status=2).stderr
    sets.simulate(fringekit, "--set", "observation.times=2", name="vis.ms/")
    assert len(sets.column(path, "TIME")) == 2 * 66
    (fringekit.folder / "notes.ms").mkdir()
    refusal = fringekit.run("simulate", "run.toml", "--output", "notes.ms", "--overwrite", status=2)
    assert "not a Measurement Set" in refusal.stderr
    assert sorted(path.name for path in fringekit.folder.glob("*.ms*")) == ["notes.ms", "vis.ms"]


@pytest.mark.parametrize(
    "damaged", ["table.dat", "table.f0", "table.f1", "table.f*_TSM0", "ANTENNA/table.f0", "FIELD/table.dat"]
)
def test_a_truncated_set_gives_one_line(fringekit, damaged):
    fringekit.configure([POLARISED])
    path = sets.simulate(fringekit)
    largest = max(path.glob(damaged), key=lambda file: file.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:100])
    assert fringekit.run("info", path, status=2).stderr.count("\n") == 1


def test_what_is_not_supported_is_named(fringekit):
    fringekit.configure([POLARISED])
    path = sets.simulate(fringekit)
    assert "not a Measurement Set" in fringekit.run("info", path / "ANTENNA", status=2).stderr
    with sets.table(path / "FIELD", writable=True) as fields:
        fields.putcolkeyword("PHASE_DIR", "MEASINFO", {"type": "direction", "Ref": "GALACTIC"})
    assert "GALACTIC" in fringekit.run("image", path, "--output", "a.fits", status=2).stderr
    shutil.rmtree(path / "FEED")
    assert "FEED" in fringekit.run("info", path, status=2).stderr
