"""Simulates, predicts and images radio-interferometer data, on a GPU or a CPU."""

from ._build import BuildInfo, build_info
from ._warnings import FringekitWarning

__version__ = build_info().version

__all__ = [
    "BuildInfo",
    "FringekitWarning",
    "build_info",
]
