"""The predict command."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from . import _core
from ._arrays import COMPLEX, copy_of, export, place_of, precision_of
from ._flags import Path, Quantity, command_line, existing, is_path, overrides, refuse_for_arrays
from ._report import Progress, Report
from ._sources import predict_arrays
from ._visibilities import Visibilities, dense_vis, to_fields

_FILES_ONLY = ("column", "from_", "field", "window", "resume", "overwrite")
_READING = ("pol_convention", "sidereal_time", "assume_jy")


def predict(
    data: Visibilities | Path | Any = None,
    /,
    *arrays: Any,
    sky: Path | Sequence[Path] | None = None,
    model: Path | Sequence[Path] | None = None,
    mode: Literal["write", "add", "subtract"] = "write",
    polarisation_frame: Literal["sky", "feeds"] | None = None,
    beam: Path | None = None,
    set: Mapping[str, Any] | None = None,
    beam_at_phase_centre: bool = False,
    gains: Path | None = None,
    solset: str | None = None,
    soltab: str | Sequence[str] | None = None,
    flagged_gains: Literal["zero", "unit", "nan"] | None = None,
    nearest_gains: bool = False,
    smearing: bool = False,
    ignore_horizon: bool = False,
    patch: str | Sequence[str] | None = None,
    min_flux: float | Quantity | None = None,
    radius: str | Quantity | None = None,
    sky_dialect: Literal["makesourcedb", "oskar"] | None = None,
    position_angle_from: Literal["source", "phase_centre"] | None = None,
    map_unit: str | None = None,
    map_frequency: str | Sequence[str] | Quantity | None = None,
    map_coordinates: Literal["equatorial", "galactic"] | None = None,
    map_spectral_index: float | None = None,
    map_temperature_index: float | None = None,
    map_interpolation: Literal["spline", "nearest"] | None = None,
    method: Literal["auto", "direct", "drawn"] | None = None,
    tolerance: float | None = None,
    nearest_plane: bool = False,
    distant_model: bool = False,
    precision: Literal["single", "double"] | None = None,
    max_memory: str | int | Quantity | None = None,
    column: str | None = None,
    from_: str | None = None,
    field: int | str | None = None,
    window: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    pol_convention: Literal["sum", "avg"] | None = None,
    sidereal_time: Literal["file", "utc"] | None = None,
    assume_jy: bool = False,
    progress: Progress = None,
    **named_arrays: Any,
) -> Any:
    """Computes the visibilities of a sky or of a model image, as `fringekit predict` does.

    There are three ways to call it:

    - `predict(data, sky="sky.txt")` returns new `Visibilities`, and leaves `data` as it is.
    - `predict("field.ms", sky="sky.txt")` stores the model in a column of that file.
    - `predict(uvw_m, frequency_hz, lm, flux_jy)` takes a sky as arrays, and is the same as `predict_arrays`.

    Parameters
    ----------
    data
        `Visibilities`, or the path of a Measurement Set or UVH5 file.
    *arrays, **named_arrays
        The other arguments of `predict_arrays`. They go with none of the keywords below.
    sky
        A source list, catalogue, FITS image or HEALPix map, or a list of them. Give either this or `model`.
    model
        A FITS image or cube in Jy/pixel, or a list of them that hold different channels or Stokes parameters.
    mode
        Whether the model replaces the visibilities, is added to them, or is subtracted from them.
    polarisation_frame
        The frame of the result. With "feeds", parallactic rotation is applied. The default is the frame of the data
        that the model joins, and otherwise "sky", or "feeds" with `beam`.
    beam
        A configuration file, whose primary beams, gains, pointing errors and smearing are applied.
    set
        Keys that override those of `beam`, such as `{"gains.seed": 4}`.
    beam_at_phase_centre
        Points the beams at the phase centre, instead of where the data say that the antennas pointed.
    gains
        An H5parm file, whose solutions corrupt the model in place of the gains of `beam`.
    solset, soltab
        The set of solutions to take from `gains`, and its tables in order. By default all of its only set are applied.
    flagged_gains
        Where a solution is flagged, makes the model 0, leaves it without gains, or makes it NaN. By default that is
        refused, unless a file flags those samples too.
    nearest_gains
        Uses the nearest solution for times and channels far beyond them all, instead of refusing.
    smearing
        Applies bandwidth and time smearing over each channel and integration.
    ignore_horizon
        Keeps sources that are below the horizon. `Visibilities` without a `telescope` have no horizon.
    patch, min_flux, radius
        Keep only the sources of these patches, those brighter than this many Jy, and those within this angle of the
        phase centre. The angle is text such as "2deg", or an astropy quantity.
    sky_dialect
        Interprets source lists as DP3 ("makesourcedb") or OSKAR does. By default the column names tell which.
    position_angle_from
        Measures position angles from north at the source or at the phase centre. The default follows the sky's format.
    map_unit, map_frequency, map_coordinates
        The unit, frequencies and coordinates of a `sky` image or HEALPix map, in place of what its header says.
    map_spectral_index, map_temperature_index
        The spectral index of a map that has one frequency. A map in Jy takes the first, and one in kelvin the second.
    map_interpolation
        How a `sky` cube gives the flux between its planes. The default is "spline".
    method
        Sums the sky term by term ("direct"), or draws it on images first ("drawn"). The default, "auto", takes
        whichever is quicker for each part of the sky.
    tolerance
        The relative error allowed where the sky is drawn or is an image. The default is 1e-5, or 1e-10 in double
        precision.
    nearest_plane
        Uses the nearest plane of `model` for channels that it does not cover, instead of refusing.
    distant_model
        Accepts a `model` that lies more than 5 degrees outside the field.
    precision
        The precision of the arithmetic; the visibilities keep their own. The default is "double" for `Visibilities`
        in complex128, and otherwise what `beam` sets, or "single".
    max_memory
        A limit on the working memory, in bytes or as text such as "8GiB".
    column
        The file's column for the result, which is created if it is missing. The default is MODEL_DATA, or
        CORRECTED_DATA with `from_`. This keyword and those from here to `assume_jy` apply only to files.
    from_
        The column to which the model is added, or from which it is subtracted, if that is not `column` itself.
    field
        The number or name of the field, or "all". A file that has several needs it.
    window
        Predicts only this spectral window.
    resume
        Starts the run, continues it if it was stopped, or does nothing if it is complete.
    overwrite
        Allows replacing data that are not a model, or a column that a stopped run left unfinished.
    pol_convention, sidereal_time, assume_jy
        These are as for `read`.
    progress
        Whether to show progress and messages. By default they are shown in a notebook or a terminal. A function is
        called with the fraction done instead, and an exception that it raises stops the job.

    Returns
    -------
    Visibilities, None or an array
        For `Visibilities`, new ones that share no memory with them. Each array has the kind of the old one.
        For a file, None. For arrays, what `predict_arrays` returns.

    Raises
    ------
    FileNotFoundError
        If the file of `data`, `sky` or `model` is missing.
    TypeError, ValueError
        If an argument or a file is at fault. The message says which, and nothing has been changed.
    OSError
        If the file cannot be written.
    """
    keywords = dict(locals())
    del keywords["data"], keywords["arrays"], keywords["named_arrays"]
    if not (isinstance(data, Visibilities) or is_path(data)):
        defaults = predict.__kwdefaults__ or {}
        if given := [name for name, value in keywords.items() if not _is_default(value, defaults[name])]:
            raise TypeError(f"{given[0]} needs data to be Visibilities or a path, but it is {type(data).__name__}")
        return predict_arrays(*(arrays if data is None else (data, *arrays)), **named_arrays)
    if named_arrays:
        raise TypeError(f"predict() got an unexpected keyword argument '{next(iter(named_arrays))}'")
    if arrays:
        raise TypeError("predict() takes the sky of Visibilities or a file by keyword: sky=... or model=...")
    del keywords["progress"]
    keywords["set"] = overrides(set)
    for name in ("sky", "model"):
        paths = keywords[name] if isinstance(keywords[name], list | tuple) else [keywords[name]]
        for path in filter(is_path, paths):
            existing(path)
    with Report(progress) as report:
        if isinstance(data, Visibilities):
            return _predict_in_memory(data, keywords, report)
        _core.run_on_files(command_line("predict", [existing(data)], keywords), False, report)
        return None


def _is_default(value: object, default: object) -> bool:
    return value is default or (isinstance(value, str) and value == default)


def _predict_in_memory(data: Visibilities, keywords: dict[str, Any], report: Report) -> Visibilities:
    refuse_for_arrays(keywords, *_FILES_ONLY, *_READING)
    vis = dense_vis(data)
    if precision_of(vis) == "double" and keywords["precision"] is None:
        keywords["precision"] = "double"
    fields = to_fields(dataclasses.replace(data, vis=vis, weight=None, flagged=None))
    if not fields["telescope"] and keywords["ignore_horizon"] is False:
        keywords["ignore_horizon"] = True
    model = place_of(vis=vis).empty(tuple(vis.shape), COMPLEX[precision_of(vis)])
    header = _core.predict_in_memory(
        command_line("predict", ["data"], keywords), fields | {"vis": export(model)}, report
    )
    kept = {each.name: copy_of(getattr(data, each.name)) for each in dataclasses.fields(data) if each.name != "vis"}
    kept.update(polarisation_frame=header["polarisation_frame"], unit=header["unit"])
    return dataclasses.replace(data, vis=model if keywords["mode"].lower() == "write" else vis + model, **kept)
