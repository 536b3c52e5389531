"""Checks of the array calls' plain arguments."""

import math
import operator
from typing import TYPE_CHECKING, Any

from . import _core
from ._quantities import in_unit

if TYPE_CHECKING:
    from ._core import _Kernels


def kernels_in(precision: str) -> "_Kernels":
    """The compiled kernels of one precision."""
    if precision not in ("single", "double"):
        raise ValueError(f"precision is {precision!r}; expected 'single' or 'double'")
    return _core.single if precision == "single" else _core.double


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; expected an integer") from None
    if not least <= number <= most:
        raise ValueError(f"{name} is {number}; expected {least} to {most}")
    return number


def finite_number(value: Any, name: str, unit: str) -> float:
    """Returns a number as it is, or a quantity in `unit`."""
    value = in_unit(value, unit, name)
    try:
        is_finite = math.isfinite(value)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"{name} is {value!r}; expected a number") from None
    if not is_finite:
        raise ValueError(f"{name} is {value}; expected a finite number")
    return float(value)


def pair(value: Any, name: str, meaning: str) -> tuple[Any, Any]:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise TypeError(f"{name} is {value!r}; expected {meaning}") from None
    return first, second
