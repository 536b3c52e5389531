"""`predict` on a Measurement Set whose phase centre has been shifted away from its pointing."""

import numpy as np
import pytest

import sets
from program import CENTRE, offset
from test_predict import FIELD, SMEARED, error, samples, write_beams
from test_predict_instrument import CUBE, GAUSSIAN, ISOTROPIC, STATION, model_error, predict, put, write_beam


def shift_phases(path, centre):
    """As DP3 does, which leaves DELAY_DIR and REFERENCE_DIR where the antennas pointed."""

    def axes(direction):
        ra = direction.ra.rad
        east, out = np.array([-np.sin(ra), np.cos(ra), 0]), direction.cartesian.xyz.value
        return np.array([east, np.cross(out, east), out])

    before = sets.column(path, "UVW")
    after = before @ axes(CENTRE) @ axes(centre).T
    turns = np.outer(before[:, 2] - after[:, 2], sets.column(path / "SPECTRAL_WINDOW", "CHAN_FREQ")[0]) / 299792458.0
    put(path, UVW=after, DATA=sets.column(path, "DATA") * np.exp(2j * np.pi * turns)[..., None])
    put(path / "FIELD", PHASE_DIR=np.array([[[centre.ra.rad, centre.dec.rad]]]))


@pytest.mark.parametrize("beam", [GAUSSIAN, CUBE, STATION], ids=["dish", "cube", "station"])
def test_a_phase_shift_leaves_the_beam_at_the_pointing(fringekit, beam):
    write_beams(fringekit.folder)
    fringekit.configure([FIELD[0], FIELD[2]], beam=beam)
    path = sets.simulate(fringekit, "--precision", "double")
    shift_phases(path, offset(0.6, -0.4))
    predict(fringekit, path)
    assert model_error(path) < 1e-5
    predict(fringekit, path, "--beam-at-phase-centre")
    assert model_error(path) > 1e-3


def test_a_configurations_smearing_is_refused_after_a_phase_shift(fringekit):
    fringekit.configure(FIELD, beam=GAUSSIAN, observation=SMEARED)
    path = sets.simulate(fringekit)
    shift_phases(path, offset(0.3, -0.2))
    for flags in [[], ["--beam-at-phase-centre"]]:
        assert "has been shifted" in predict(fringekit, path, *flags, status=2).stderr
    with sets.table(path) as main:
        assert "MODEL_DATA" not in main.colnames()
    fringekit.image(path, "--beam", "run.toml", size=32)
    # These data keep the smearing about the old centre, which is what the refusal is for.
    predict(fringekit, path, "--smearing")
    assert model_error(path) > 1e-3
    predict(fringekit, path, "--set", "observation.smearing=false")


def test_a_configuration_that_smears_over_nothing_survives_a_phase_shift(fringekit):
    """OSKAR's settings do so by default."""
    fringekit.configure([FIELD[0], FIELD[2]], observation=SMEARED | dict(smearing_width_hz=0.0, smearing_time_s=0.0))
    path = sets.simulate(fringekit, "--precision", "double")
    shift_phases(path, offset(0.3, -0.2))
    predict(fringekit, path)
    assert model_error(path) < 1e-5


def test_shapes_and_smearing_keep_to_the_phase_centre(fringekit):
    """An isotropic beam on an equatorial mount changes Stokes I nowhere, wherever it points."""
    fringekit.configure(FIELD, telescope=dict(mount="equatorial"), observation=SMEARED)
    path = sets.simulate(fringekit)
    shift_phases(path, offset(2, -1))
    predict(fringekit, path, "--smearing", "--column", "PLAIN", beam=None)
    predict(fringekit, path, "--smearing", beam=write_beam(fringekit, ISOTROPIC))
    got, expected = (samples(path, name)[..., [0, 3]].sum(axis=-1) for name in ["MODEL_DATA", "PLAIN"])
    assert error(got, expected) < 1e-5
