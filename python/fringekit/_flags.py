"""Turns a call's keywords into the program's flags, whose parser then checks them."""

import datetime
import json
import math
import numbers
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._quantities import Units, in_unit, is_quantity

Path: TypeAlias = str | os.PathLike[str]

# astropy is no dependency, so its Quantity, SkyCoord and Time have no names here.
Quantity: TypeAlias = Any

_SWITCHES = frozenset(
    [
        *("assume_jy", "beam_at_phase_centre", "clean", "cube", "distant_model", "ignore_horizon", "multiscale"),
        *("nearest_gains", "nearest_plane", "overwrite", "resume", "smearing", "w_projection"),
    ]
)
_PATHS = frozenset(
    [
        *("beam", "beam_image", "dirty", "gains", "mask", "model", "output", "png", "psf", "residual", "sky"),
        *("source_list", "write_gains"),
    ]
)
_REPEATED = frozenset(["model", "patch", "set", "sky", "soltab"])
_RANGES = frozenset(["band", "uv_range"])
_LISTS = frozenset(["map_frequency", "phase_centre"])

# The unit in which a flag is given a quantity, and whether the flag wants that unit written.
_FLAG_UNITS: dict[str, tuple[Units, bool]] = {
    "band": ("Hz", True),
    "map_frequency": ("Hz", True),
    "min_flux": ("Jy", False),
    "phase_centre": ("rad", True),
    "radius": ("rad", True),
    "scale": ("rad", True),
    "taper": ("rad", True),
    "threshold": (("Jy", "Jy/beam"), False),
    "max_memory": ("byte", False),
}
_KEY_UNITS = {
    "_m_per_s": "m/s",
    "_arcsec": "arcsec",
    "_deg": "deg",
    "_hz": "Hz",
    "_jy": "Jy",
    "_km": "km",
    "_h": "hourangle",
    "_m": "m",
    "_s": "s",
}


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def existing(path: Path) -> str:
    """Raises the OSError that `open` would for a missing file, and keeps a name from being taken for a flag."""
    os.stat(path)
    name = os.fspath(path)
    return os.path.join(os.curdir, name) if name.startswith("-") else name


def command_line(command: str, files: Sequence[str], keywords: Mapping[str, Any]) -> list[bytes]:
    words = [command, *files]
    for name, value in keywords.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if name in _SWITCHES:
            if not isinstance(value, bool | np.bool_):
                raise TypeError(f"{name} is {value!r}; expected True or False")
            words += [flag] if value else []
        elif value is not None:
            values = value if name in _REPEATED and isinstance(value, list | tuple) else [value]
            if not values and name != "set":
                raise ValueError(f"{name} is empty, so it selects nothing; leave it out to select everything")
            for text in (_flag_text(name, each) for each in values):
                if "\0" in text:
                    raise ValueError(f"{name} holds a null character")
                words += [f"{flag}={text}"] if text else [flag, ""]
    return [os.fsencode(word) for word in words]


def _flag_text(name: str, value: Any) -> str:
    if name in _PATHS and not is_path(value):
        raise TypeError(f"{name} is of type {type(value).__name__}; expected the path of a file")
    if is_quantity(value):
        # The items of a table's column have no unit.
        value = getattr(value, "quantity", value)
        if name == "uv_range" and not value.unit.is_equivalent(""):
            raise ValueError(f"uv_range: expected plain numbers of wavelengths, but its unit is '{value.unit}'")
    if name == "phase_centre" and hasattr(value, "icrs"):
        value = value.icrs.ra, value.icrs.dec
    if name in _RANGES | _LISTS and (isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1):
        return (":" if name in _RANGES else ",").join("" if each is None else _flag_text(name, each) for each in value)
    if is_quantity(value):
        unit, is_written = _FLAG_UNITS.get(name, ("", False))
        if value.ndim != 0:
            raise ValueError(f"{name} has the shape {value.shape}; expected one value")
        return repr(float(in_unit(value, unit, name))) + (str(unit) if is_written else "")
    if is_path(value):
        return os.fsdecode(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return str(value) if isinstance(value, numbers.Integral) else repr(float(value))
    if time := _time_text(value):
        return time
    raise TypeError(f"{name} is of type {type(value).__name__}; expected a string or a number")


def _time_text(value: Any) -> str | None:
    """A datetime without a zone is in UTC, as times in configurations are."""
    if isinstance(value, datetime.datetime):
        return (value.astimezone(datetime.UTC).replace(tzinfo=None) if value.tzinfo else value).isoformat()
    if hasattr(value, "isot"):
        utc = value.utc.copy()
        utc.precision = 9
        return str(utc.isot)
    return None


def assignments(tables: Mapping[str, Any], within: str = "") -> Iterator[str]:
    """Gives KEY=VALUE for every key of a configuration. The tables of a list, such as scans, are counted from 1."""
    for name, value in tables.items():
        key = f"{within}{name}"
        if isinstance(value, list | tuple) and value and all(isinstance(each, Mapping) for each in value):
            value = {str(number): each for number, each in enumerate(value, 1)}
        if isinstance(value, Mapping):
            yield from assignments(value, key + ".")
        elif value is not None:
            yield f"{key}={_toml(key, value)}"


def overrides(keys: Mapping[str, Any] | None) -> list[str]:
    """The values of --set for the keyword `set`."""
    if not isinstance(keys, Mapping | None):
        raise TypeError(f"set is of type {type(keys).__name__}; expected a dict")
    return list(assignments(keys or {}))


def _toml(key: str, value: Any) -> str:
    if is_quantity(value):
        value = in_unit(value, next((unit for end, unit in _KEY_UNITS.items() if key.endswith(end)), ""), key)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_toml(key, each) for each in value) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    if not isinstance(value, bool | int | float):
        text = os.fsdecode(value) if is_path(value) else _time_text(value)
        if text is None:
            raise TypeError(f"{key} is of type {type(value).__name__}; expected a number, a string, a time or a list")
        value = text
    return json.dumps(value, ensure_ascii=False)


def refuse_for_arrays(keywords: Mapping[str, Any], *names: str) -> None:
    for name in names:
        if keywords[name] is not None and keywords[name] is not False:
            raise ValueError(f"{name} applies only to a file, and not to visibilities in memory")
