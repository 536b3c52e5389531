"""A makesourcedb list gives the visibilities that DP3 predicts from it."""

import numpy as np
import pytest

import sets
from program import CENTRE, Source

FORMAT = (
    "FORMAT = Name, Type, Patch, Ra, Dec, I, Q, U, V, ReferenceFrequency='0.8e9', SpectralIndex='[-0.7, 0.2]', "
    "LogarithmicSI, RotationMeasure, PolarizedFraction, PolarizationAngle, ReferenceWavelength, "
    "MajorAxis, MinorAxis, Orientation, Category=fixed'2'"
)
ROWS = [
    # Q, U and V are flat under both kinds of spectrum.
    "POINT, p, 10:00:10, -45.01.00, 2, 0.3, -0.2, 0.1",
    "POINT, p, 10h00m20s, -45d02m00s, 2, 0.3, -0.2, 0.1, , [-1, 0.4], false",
    # With a rotation measure, even of 0, Q and U follow I.
    "POINT, p, 150.1deg, -45.1deg, 2, 0.3, -0.2, 0.1, , , , 0",
    "POINT, p, 2.617, -0.786, 2, 0.3, -0.2, 0.1, , , , 3",
    "POINT, p, 10:01, -45.03.07.1e-12, 2, 0.3, -0.2, 0.1, , , , 3, , , 0.25",
    "POINT, p, 10h02m, -45d, 2, 0.3, -0.2, 0.1, , [-1, 0.4], false, 3, , , 0.25",
    "POINT, p, 150.02.00, -44.50.00, -2, , , 0.1, , , , 3, 0.4, 0.7",
    "POINT, p, 09:59:00, -44.55.00, 2, , , 0.1, , [-1, 0.4], false, -2, 0.4, -2.5",
    "POINT, p, 09:59:10, -44.56.00, 1, , , , 0, [], , 5, 0.4, 0.7",
    # A point has no size, and a Gaussian's three numbers have a default of 1.
    "POINT, p, 09:58:00, -44.40.00, 1, , , , , , , , , , , 40, 10, 30",
    "GAUSSIAN, p, 10:08:00, -44.30.00, 1, , , , , , , , , , , 40, 10, 30",
    "GAUSSIAN, p, 10:03:00, -45.20.00, 1, , , , , , , , , , , 40",
]


@pytest.fixture
def model_of_dp3(fringekit):
    fringekit.configure([Source(CENTRE)], observation=dict(times=2, channel_width_hz=1e8))
    rows = [f"s{k}, {row}" for k, row in enumerate(ROWS)]
    (fringekit.folder / "sky.txt").write_text("\n".join([FORMAT, ", POINT, p, 10:00:00, -45.00.00, 7", *rows, ""]))
    path = sets.simulate(fringekit)
    keys = "msin=vis.ms msout=. msout.datacolumn=DP3 steps=[predict] predict.sourcedb=sky.txt"
    sets.dp3(fringekit.folder, *keys.split())
    return sets.column(path, "DP3")


def test_simulate_and_predict_agree_with_dp3(fringekit, model_of_dp3):
    path = fringekit.folder / "vis.ms"
    fringekit.run("predict", path, "--sky", "sky.txt")
    for name in ["DATA", "MODEL_DATA"]:
        assert np.abs(sets.column(path, name) - model_of_dp3).max() < 2e-5, name


def test_oskars_meaning_can_be_asked_for(fringekit):
    fringekit.configure([], sky=dict(dialect="oskar"), observation=dict(times=1, channels=1))
    (fringekit.folder / "sky.txt").write_text(f"{FORMAT}\na, POINT, , 10:00:00, -45.00.00, 2, 1, 0, 0, 5e8, [-1]\n")
    path = sets.simulate(fringekit)
    fringekit.run("predict", path, "--sky", "sky.txt", "--sky-dialect", "oskar")
    for name in ["DATA", "MODEL_DATA"]:
        assert sets.column(path, name)[0, 0] == pytest.approx([1.5, 0, 0, 0.5], abs=1e-5)
