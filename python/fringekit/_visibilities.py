"""Visibilities in memory, and their way to and from files and pyuvdata."""

import copy
import dataclasses
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from . import _core
from ._arrays import COMPLEX, Array, Axes, export, place_of, precision_of, to_numpy
from ._flags import Path, command_line, existing, is_path
from ._quantities import in_unit
from ._report import Report

_LOWEST_FREQUENCY_HZ = 1e6
# The keys of a telescope and of an antenna, with the units of those that have one.
_TELESCOPE_KEYS = {"name": None, "centre_itrf_m": "m", "antennas": None}
_ANTENNA_KEYS = {
    "name": None,
    "itrf_m": "m",
    "diameter_m": "m",
    "mount": None,
    "feed_angle_rad": "rad",
    "number": None,
    "beam_offset_rad": "rad",
}


@dataclass(slots=True, kw_only=True, eq=False, repr=False)
class Visibilities:
    """The visibilities of one field, in arrays that you may read, change or replace.

    `simulate` and `read` give one, and `image` and `predict` take it. To swap an array, for instance for one on the
    GPU, assign it: `data.vis = cupy.asarray(data.vis)`. The arrays may be NumPy's, CuPy's, PyTorch's or JAX's, and they
    are checked when they are used.

    The signs are those of a Measurement Set: `uvw_m` is the position of `antenna1` minus that of `antenna2`, and a
    point source of 1 Jy gives exp(+2 pi i (u l + v m + w (n - 1))).

    Attributes
    ----------
    uvw_m
        The baselines in metres, as (row, 3).
    frequency_hz
        The middle of each channel, as (channel). It must be at least 1 MHz.
    vis
        The samples, as (row, channel, correlation), in complex64 or complex128.
    correlations
        The name of each correlation: "xx", "xy", "yx", "yy", "rr", "rl", "lr", "ll", "i", "q", "u" or "v".
        The x feed points north.
    time_jd
        The middle of each row's integration, as a UTC Julian date. The shape is (row, 2), with the midnight before and
        the fraction of the day, because one float64 alone steps by 40 microseconds. The shape (row) is accepted too,
        and so is an astropy `Time`.
    integration_s
        The length of each row's integration, as (row), or one number for all rows.
    antenna1, antenna2
        Each row's two antennas, as indices into the telescope's. A row whose two are equal is an auto-correlation.
    channel_width_hz
        The width of each channel, as (channel), or one number for all channels.
    phase_centre_rad
        The ICRS right ascension and declination of the phase centre, or an astropy `SkyCoord`. It is None for a drift
        scan, whose `uvw_m` is east, north and up.
    weight
        The weight of each sample, with the shape of `vis`. None weights all samples equally.
    flagged
        True for each sample that is to be left out, with the shape of `vis`. None flags nothing.
    telescope
        A dict of `name`, `centre_itrf_m` and `antennas`, in which each antenna is a dict of `name`, `itrf_m`,
        `diameter_m`, `mount` and `feed_angle_rad`. Beams, the horizon and files need it; plain imaging does not.
    polarisation_frame
        "sky" if the correlations refer to north and east, "feeds" if they turn with the feeds, "feed_angles" if they
        are at the feeds' angles but do not turn, or "unknown", which is taken as "sky".
    unit
        The unit of `vis`. If `vis` is an astropy quantity, it is converted to this unit.
    history
        What made the data.
    metadata
        What else a simulation or a file said of the data, such as the Earth's orientation. Pass it on unchanged.
    """

    uvw_m: Array
    frequency_hz: Array
    vis: Array
    correlations: Sequence[str]
    time_jd: Array
    integration_s: Array
    antenna1: Array
    antenna2: Array
    channel_width_hz: Array
    phase_centre_rad: Any
    weight: Array = None
    flagged: Array = None
    telescope: Mapping[str, Any] = field(default_factory=dict)
    polarisation_frame: str = "unknown"
    unit: str = "Jy"
    history: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        kind = type(self.vis).__module__.partition(".")[0]
        shape = tuple(getattr(self.vis, "shape", ()))
        return f"<Visibilities: vis is {shape} in {kind}, with the correlations {', '.join(self.correlations)}>"

    def write(self, path: Path, *, overwrite: bool = False) -> None:
        """Writes the visibilities as a UVH5 file or a Measurement Set.

        Parameters
        ----------
        path
            The file, whose ending, ".uvh5" or ".ms", chooses the format. It appears only once it is whole.
        overwrite
            Whether to replace a file that exists.

        Raises
        ------
        ValueError
            If the arrays do not fit together, the telescope has no antennas, or the unit is not Jy.
        OSError
            If the file exists or cannot be written.
        """
        if not self.telescope.get("antennas"):
            raise ValueError("telescope has no antennas, but a file must list them")
        if self.unit != "Jy":
            raise ValueError(f"unit is '{self.unit}', but fringekit writes only visibilities in Jy")
        on_host = {name: to_numpy(array) for name, array in _samples(self).items()}
        fields = to_fields(dataclasses.replace(self, **on_host))
        # UVH5 holds the share of the integration that went into a sample, which is at most 1.
        is_uvh5 = os.fspath(path).lower().endswith(".uvh5")
        if is_uvh5 and self.metadata.get("has_noise_weights") and fields["weight"] is not None:
            weight = fields["weight"]
            fields["weight"] = weight / (weight.max(where=np.isfinite(weight), initial=0) or 1)
        fields["centres"] = self.metadata.get("centres", {}).get(_centre_key(fields["phase_centre_rad"]), {})
        with Report():
            _core.write_visibilities(fields, os.fsencode(path), overwrite)

    def to_uvdata(self) -> Any:
        """Converts the visibilities to a `pyuvdata.UVData`, which is what pyuvdata reads from the file of `write`.

        pyuvdata's baselines run the other way, so its `uvw_array` is `-uvw_m`, and its `data_array` is the complex
        conjugate of `vis`. The data pass through a temporary file, in the folder that `TMPDIR` names. Data that came
        from `from_uvdata` get back their `pol_convention`, `dut1`, `instrument` and `extra_keywords`. `unit` must be
        "Jy" or "uncalib".

        Returns
        -------
        pyuvdata.UVData
            A copy of the data.
        """
        from pyuvdata import UVData

        is_uncalibrated = self.unit.lower() == "uncalib"
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "data.uvh5")
            (dataclasses.replace(self, vis=dense_vis(self), unit="Jy") if is_uncalibrated else self).write(path)
            # If the antennas are listed in the other order, its check would conjugate the data and spoil Stokes V.
            uvdata = UVData.from_file(path, run_check=False)
        if original := self.metadata.get("uvdata"):
            uvdata.dut1 = original["dut1"]
            uvdata.telescope.instrument = original["instrument"] or uvdata.telescope.instrument
            uvdata.extra_keywords = copy.deepcopy(original["extra_keywords"]) | uvdata.extra_keywords
            if original["pol_convention"] == "sum":
                uvdata.pol_convention = "sum"
                # Stokes parameters are numbered from 1, and products of feeds from -1 down.
                uvdata.data_array[..., uvdata.polarization_array < 0] /= 2
        if is_uncalibrated:
            uvdata.vis_units, uvdata.pol_convention = "uncalib", None
        return uvdata

    @classmethod
    def from_uvdata(cls, uvdata: Any, **choices: Any) -> "Visibilities":
        """Converts a `pyuvdata.UVData`, exactly as `read` would convert its UVH5 file.

        The data pass through a temporary file, in the folder that `TMPDIR` names.

        Parameters
        ----------
        uvdata
            The data, which are not changed.
        **choices
            Keywords of `read`, such as `field` or `pol_convention`.

        Returns
        -------
        Visibilities
            A copy of the data, in NumPy arrays.
        """
        if not hasattr(uvdata, "write_uvh5"):
            raise TypeError(f"uvdata is of type {type(uvdata).__name__}; expected a pyuvdata.UVData")
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "uvdata.uvh5")
            uvdata.write_uvh5(path, run_check=False, flags_compression=None, nsample_compression=None)
            data = read(path, **choices)
        original = {
            "dut1": uvdata.dut1,
            "instrument": uvdata.telescope.instrument,
            "extra_keywords": copy.deepcopy(uvdata.extra_keywords),
            "pol_convention": uvdata.pol_convention,
        }
        data.metadata = {**data.metadata, "uvdata": original}
        return data


def read(
    path: Path,
    *,
    column: str | None = None,
    field: int | str | None = None,
    window: int | None = None,
    polarisation_frame: Literal["sky", "feeds"] | None = None,
    pol_convention: Literal["sum", "avg"] | None = None,
    sidereal_time: Literal["file", "utc"] | None = None,
    assume_jy: bool = False,
) -> Visibilities:
    """Reads one field of a UVH5 file or a Measurement Set into memory.

    `image` and `predict` also take the file itself, and then need little memory.

    Parameters
    ----------
    path
        The file.
    column
        The data column. The default is CORRECTED_DATA if there is one, or else DATA.
    field
        The field's number or name. The default is the first, with a warning if there are others.
    window
        The number of a spectral window. A Measurement Set that has several needs it.
    polarisation_frame
        The frame that the data are in, in place of what the file says.
    pol_convention
        Whether Stokes I is the "sum" or the "avg" of XX and YY, if the file does not say. The default is "avg".
    sidereal_time
        Which to trust if a drift scan's sidereal times disagree with its UTC times. By default the file is refused.
    assume_jy
        Treats the visibilities as Jy even if the file calls them uncalibrated.

    Returns
    -------
    Visibilities
        The data in NumPy arrays, with fringekit's signs whatever the file's are, and with Stokes I as the average.

    Raises
    ------
    FileNotFoundError
        If there is no such file.
    ValueError
        If the file is damaged or not supported, or lacks the column, field or window.
    """
    keywords = dict(locals())
    if not is_path(keywords.pop("path")):
        raise TypeError(f"path is of type {type(path).__name__}; expected a path")
    with Report():
        return from_fields(_core.read_visibilities(command_line("image", [existing(path)], keywords | {"output": ""})))


def _centre_key(centre: Mapping[str, float] | None) -> tuple[float, float] | None:
    return None if centre is None else (centre["ra_rad"], centre["dec_rad"])


def from_fields(fields: dict[str, Any]) -> Visibilities:
    """Takes what the compiled module gives."""
    centre = fields["phase_centre_rad"] = _centre_key(fields["phase_centre_rad"])
    # The apparent centres hold only while the phase centre stays what it is.
    fields["centres"] = {centre: fields["centres"]}
    for name in ("frequency_hz", "channel_width_hz"):
        fields[name] = np.array(fields[name])
    own = {each.name: fields.pop(each.name) for each in dataclasses.fields(Visibilities) if each.name in fields}
    return Visibilities(**own, metadata=fields)


def _direction(centre: Any) -> dict[str, float] | None:
    if centre is None:
        return None
    if hasattr(centre, "icrs"):
        centre = centre.icrs.ra, centre.icrs.dec
    if not hasattr(centre, "__len__") or len(centre) != 2:
        raise TypeError(f"phase_centre_rad is {centre!r}; expected a right ascension and a declination, or None")
    ra_rad, dec_rad = map(float, in_unit(centre, "rad", "phase_centre_rad"))
    if not (abs(ra_rad) <= 2 * np.pi and abs(dec_rad) <= np.pi / 2):
        raise ValueError(f"phase_centre_rad is ({ra_rad}, {dec_rad}); expected a direction in radians")
    return {"ra_rad": ra_rad, "dec_rad": dec_rad}


def dense_vis(data: Visibilities) -> Array:
    return place_of(vis=data.vis).take(data.vis, "vis", COMPLEX[precision_of(data.vis)], data.unit)


def _samples(data: Visibilities) -> dict[str, Array]:
    """Those of `vis`, `weight` and `flagged` that there are, as dense arrays."""
    place, samples = place_of(vis=data.vis), {"vis": dense_vis(data)}
    if data.weight is not None:
        samples["weight"] = place.take(data.weight, "weight", "float32", ("", "Jy-2"))
    if data.flagged is not None:
        samples["flagged"] = place.take(data.flagged, "flagged", "bool")
    return samples


def _entries(given: Any, name: str, units: Mapping[str, str | None], *needed: str) -> dict[str, Any]:
    """Checks the keys of a dict, and converts its quantities."""
    if not isinstance(given, Mapping):
        raise TypeError(f"{name} is of type {type(given).__name__}; expected a dict")
    if unknown := [key for key in given if key not in units]:
        raise ValueError(f"{name} has the key {unknown[0]!r}; expected only {', '.join(units)}")
    if missing := [key for key in needed if key not in given]:
        raise ValueError(f"{name} has no {missing[0]}")
    return {
        key: in_unit(value, unit, f"{key} of {name}") if (unit := units[key]) else value for key, value in given.items()
    }


def _telescope(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping) and not given:
        return {}
    telescope = _entries(given, "telescope", _TELESCOPE_KEYS, "centre_itrf_m")
    telescope["antennas"] = [
        _entries(antenna, f"antenna {number} of telescope", _ANTENNA_KEYS, "name", "itrf_m")
        for number, antenna in enumerate(telescope.get("antennas", ()))
    ]
    return telescope


def to_fields(data: Visibilities) -> dict[str, Any]:
    """Checks the arrays, and gives what the compiled module takes. Only the samples stay on a GPU."""
    place, axes = place_of(vis=data.vis), Axes()
    arrays = _samples(data)
    for name, array in arrays.items():
        axes.check(name, array, "row", "channel", "correlation")
    vis = arrays["vis"]
    rows, channels, correlations = vis.shape
    if 0 in vis.shape:
        raise ValueError(f"vis has the shape {tuple(vis.shape)}; expected at least one row, channel and correlation")
    if len(data.correlations) != correlations:
        raise ValueError(f"correlations is {data.correlations!r}; expected {correlations} names, one for each in vis")
    if len(set(data.correlations)) != correlations:
        raise ValueError(f"correlations is {data.correlations!r}; expected no name to be there twice")

    def on_host(name: str, dtype: str, unit: str, *shape: str | int) -> Any:
        value = getattr(data, name)
        if name == "time_jd" and hasattr(value, "jd2"):
            utc = value.utc
            midnight = np.floor(utc.jd - 0.5) + 0.5
            value = np.column_stack([midnight, utc.jd1 - midnight + utc.jd2])
        value = to_numpy(place_of(**{name: value}).take(value, name, "float64", unit))
        if value.ndim == 0 and name in ("integration_s", "channel_width_hz"):
            value = np.full(rows if shape == ("row",) else channels, value)
        if value.ndim == 1 and name == "time_jd":
            midnight = np.floor(value - 0.5) + 0.5
            value = np.column_stack([midnight, value - midnight])
        if dtype == "int32" and not np.all((value >= 0) & (value < 2**31) & (value == np.floor(value))):
            raise ValueError(f"{name} holds a value that is no index of an antenna; expected whole numbers from 0")
        value = np.ascontiguousarray(value, dtype)
        axes.check(name, value, *shape)
        return value

    arrays |= {
        "uvw_m": on_host("uvw_m", "float64", "m", "row", 3),
        "time_jd": on_host("time_jd", "float64", "d", "row", 2),
        "integration_s": on_host("integration_s", "float64", "s", "row"),
        "antenna1": on_host("antenna1", "int32", "", "row"),
        "antenna2": on_host("antenna2", "int32", "", "row"),
    }
    if not np.all(np.abs(arrays["time_jd"].sum(axis=1) - 2.4e6) < 1e6):
        raise ValueError("time_jd holds a value that is no Julian date; expected ones near 2460000, and not MJDs")
    frequency_hz = on_host("frequency_hz", "float64", "Hz", "channel")
    if (wrong := frequency_hz[~(np.isfinite(frequency_hz) & (frequency_hz >= _LOWEST_FREQUENCY_HZ))]).size:
        raise ValueError(f"frequency_hz holds {wrong[0]}; expected frequencies in Hz, of at least 1 MHz")
    return {
        **data.metadata,
        "weight": None,
        "flagged": None,
        **{name: export(array) for name, array in arrays.items()},
        "stream": place.stream,
        "frequency_hz": frequency_hz.tolist(),
        "channel_width_hz": on_host("channel_width_hz", "float64", "Hz", "channel").tolist(),
        "correlations": list(data.correlations),
        "phase_centre_rad": _direction(data.phase_centre_rad),
        "telescope": _telescope(data.telescope),
        "polarisation_frame": data.polarisation_frame,
        "unit": data.unit,
        "history": data.history,
    }
