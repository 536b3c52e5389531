"""The simulate command."""

from collections.abc import Mapping
from typing import Any, Literal, overload

from . import _core
from ._flags import Path, Quantity, assignments, command_line, existing, is_path, overrides
from ._report import Progress, Report
from ._visibilities import Visibilities, from_fields


@overload
def simulate(
    configuration: Path | Mapping[str, Any],
    *,
    set: Mapping[str, Any] | None = ...,
    write_gains: Path | None = ...,
    method: Literal["auto", "direct", "drawn"] | None = ...,
    tolerance: float | None = ...,
    precision: Literal["single", "double"] | None = ...,
    max_memory: str | int | Quantity | None = ...,
    overwrite: bool = ...,
    progress: Progress = ...,
) -> Visibilities: ...


@overload
def simulate(
    configuration: Path | Mapping[str, Any],
    *,
    output: Path,
    set: Mapping[str, Any] | None = ...,
    write_gains: Path | None = ...,
    resume: bool = ...,
    parts: int | None = ...,
    method: Literal["auto", "direct", "drawn"] | None = ...,
    tolerance: float | None = ...,
    precision: Literal["single", "double"] | None = ...,
    max_memory: str | int | Quantity | None = ...,
    overwrite: bool = ...,
    progress: Progress = ...,
) -> None: ...


def simulate(
    configuration: Path | Mapping[str, Any],
    *,
    output: Path | None = None,
    set: Mapping[str, Any] | None = None,
    write_gains: Path | None = None,
    resume: bool = False,
    parts: int | None = None,
    method: Literal["auto", "direct", "drawn"] | None = None,
    tolerance: float | None = None,
    precision: Literal["single", "double"] | None = None,
    max_memory: str | int | Quantity | None = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> Visibilities | None:
    """Simulates an observation, as `fringekit simulate` does, and returns its visibilities.

    Parameters
    ----------
    configuration
        A TOML file, OSKAR's .ini file, or a dict of the TOML file's tables, such as `{"observation": {"times": 10}}`.
        In a dict, paths start from the current folder, a key that has a unit may be an astropy quantity, a time may
        be a `datetime` or an astropy `Time`, and scans are a list of dicts.
    output
        A ".uvh5" or ".ms" file to write, in place of returning the visibilities. They then need not fit in memory,
        and may have several fields.
    set
        Keys that override the configuration's, such as `{"observation.times": 10}`.
    write_gains
        An H5parm file to which to write the gains that were drawn.
    resume
        Starts the run, continues it if it was stopped, or does nothing if it is complete. It needs `output`.
    parts
        Splits `output` by time into this many files.
    method
        Sums the sky term by term ("direct"), or draws it on images first ("drawn"). The default, "auto", takes
        whichever is quicker for each part of the sky.
    tolerance
        The relative error allowed where the sky is drawn. The default is 1e-5, or 1e-10 in double precision.
    precision
        The precision of the arithmetic and of the result. The default is the configuration's, or "single".
    max_memory
        A limit on the working memory, in bytes or as text such as "8GiB". The result is not counted.
    overwrite
        Whether to replace files that exist.
    progress
        Whether to show progress and messages. By default they are shown in a notebook or a terminal. A function is
        called with the fraction done instead, and an exception that it raises stops the job.

    Returns
    -------
    Visibilities or None
        The visibilities in NumPy arrays, with the channels of all spectral windows side by side, or None with `output`.

    Raises
    ------
    FileNotFoundError
        If the configuration's file is missing.
    ValueError
        If a key, an argument or a file that the configuration names is at fault. The message says which.
    OSError
        If an output cannot be written.
    """
    keywords = dict(locals())
    del keywords["configuration"], keywords["progress"]
    if not (is_path(configuration) or isinstance(configuration, Mapping)):
        raise TypeError(f"configuration is of type {type(configuration).__name__}; expected a path or a dict")
    file, tables = ("", configuration) if isinstance(configuration, Mapping) else (existing(configuration), {})
    keywords["set"] = [*assignments(tables), *overrides(set)]
    arguments = command_line("simulate", [file], keywords)
    with Report(progress) as report:
        if output is None:
            return from_fields(_core.simulate_in_memory(arguments, report))
        _core.run_on_files(arguments, True, report)
        return None
