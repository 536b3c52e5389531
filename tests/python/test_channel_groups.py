"""Where a group of channels shares each baseline's matrices, the result is that of summing each channel by itself."""

import json

import numpy as np
import pytest

import sets
from program import read_strictly
from test_predict import FIELD, SMEARED, error, samples, write_beams
from test_predict_instrument import DRIFT, GAUSSIAN, OSKAR, RANDOM, STATION, model_error
from test_shapelets import shapelet

BAND = SMEARED | dict(channels=27)
SKY = ["sky.txt", "shapelet.json"]
CASES = {
    "random errors": dict(beam=GAUSSIAN, observation=BAND, **RANDOM),
    "other rows": dict(beam=STATION, observation=BAND | dict(higher_antenna_first=True, autocorrelations=True)),
    "steering": dict(beam=STATION, observation=BAND, telescope=dict(pointing_file="pointing.txt")),
    "a uv range": dict(beam=STATION, observation=BAND | dict(min_uv_wavelengths=4000.0)),
    "a field that sets": dict(beam=STATION, observation=BAND | dict(integration_s=12000.0, smearing_time_s=5.0)),
    "OSKAR's drift": dict(beam=STATION, observation=BAND | DRIFT | OSKAR),
}


def simulate(fringekit, files, name, tables):
    fringekit.configure(FIELD, sky=dict(files=files), **tables)
    return sets.simulate(fringekit, "--precision", "double", name=name)


def by_channel(fringekit, tables):
    """One source with Faraday rotation, however faint, keeps the channels from sharing anything."""
    write_beams(fringekit.folder)
    (fringekit.folder / "pointing.txt").write_text("* RADEC 150.5 -45\n2 AZEL 150 70\n")
    (fringekit.folder / "shapelet.json").write_text(json.dumps(dict(source=[shapelet()])))
    (fringekit.folder / "rotated.txt").write_text("150 -45 1e-25 1e-25 0 0 1e9 0 30\n")
    return simulate(fringekit, [*SKY, "rotated.txt"], "each.uvh5", tables)


def predict(fringekit, path):
    fringekit.run("predict", path, *(word for name in SKY for word in ("--sky", name)), "--beam", "run.toml")


@pytest.mark.parametrize("case", CASES)
def test_simulate_and_predict_agree_with_the_sum_by_channel(fringekit, case):
    each = by_channel(fringekit, CASES[case])
    shared = simulate(fringekit, SKY, "shared.uvh5", CASES[case])
    assert 0 < error(samples(shared, "DATA"), samples(each, "DATA")) < 1e-9
    predict(fringekit, each)
    assert model_error(each) < 1e-5


@pytest.mark.filterwarnings("ignore")
def test_missing_reversed_and_shuffled_rows_get_their_own_values(fringekit):
    data = read_strictly(by_channel(fringekit, CASES["random errors"]))
    random = np.random.default_rng(5)
    data.select(blt_inds=np.flatnonzero(random.random(data.Nblts) < 0.9))
    data.conjugate_bls(np.flatnonzero(random.random(data.Nblts) < 0.3))
    data.reorder_blts(np.lexsort([random.random(data.Nblts), data.time_array]))
    data.write_uvh5(path := fringekit.folder / "mixed.uvh5")
    predict(fringekit, path)
    assert model_error(path) < 1e-5
