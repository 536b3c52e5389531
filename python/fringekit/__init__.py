"""Simulates, predicts and images radio-interferometer data, on a GPU or a CPU."""

# Python may bring a newer OpenSSL than the system's, and the two halves of that must be loaded together and first.
import ssl as _ssl  # noqa: F401

from ._beam_cube import BeamCube
from ._build import BuildInfo, build_info
from ._correlator import Correlator
from ._gridding import Gridder, degrid, grid
from ._image import Cleaning, ImageResult, SynthesisedBeam, image
from ._predict import predict
from ._random import RandomStates
from ._simulate import simulate
from ._sources import predict_arrays, predict_gradient
from ._visibilities import Visibilities, read
from ._warnings import FringekitWarning

__version__ = build_info().version

__all__ = [
    "BeamCube",
    "BuildInfo",
    "Cleaning",
    "Correlator",
    "FringekitWarning",
    "Gridder",
    "ImageResult",
    "RandomStates",
    "SynthesisedBeam",
    "Visibilities",
    "build_info",
    "degrid",
    "grid",
    "image",
    "predict",
    "predict_arrays",
    "predict_gradient",
    "read",
    "simulate",
]
