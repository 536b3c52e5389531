"""Simulates, predicts and images radio-interferometer data, on a GPU or a CPU."""

from ._beam_cube import BeamCube
from ._build import BuildInfo, build_info
from ._correlator import Correlator
from ._gridding import Gridder, degrid, grid
from ._random import RandomStates
from ._sources import predict_arrays, predict_gradient
from ._warnings import FringekitWarning

__version__ = build_info().version

__all__ = [
    "BeamCube",
    "BuildInfo",
    "Correlator",
    "FringekitWarning",
    "Gridder",
    "RandomStates",
    "build_info",
    "degrid",
    "grid",
    "predict_arrays",
    "predict_gradient",
]
