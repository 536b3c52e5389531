"""What this installation was built for."""

from dataclasses import dataclass

from . import _core


@dataclass(frozen=True)
class BuildInfo:
    """Describes the installed build, as `fringekit --version` does.

    Attributes
    ----------
    version
        The version of fringekit.
    kokkos_version
        The version of the Kokkos that it was built on.
    backend
        Where it computes, such as "Cuda", "HIP" or "OpenMP".
    threads
        The number of threads that compute on a CPU, or 0 if the build is for a GPU.
    options
        The FFT library and the optional parts, in words.
    """

    version: str
    kokkos_version: str
    backend: str
    threads: int
    options: str


def build_info() -> BuildInfo:
    """Tells whether this installation computes on a GPU or a CPU. The call starts neither."""
    return BuildInfo(**_core.build_info())
