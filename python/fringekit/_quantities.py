"""Lets an argument be an astropy quantity, without importing astropy."""

from typing import Any, TypeAlias

import numpy as np

Units: TypeAlias = str | tuple[str, ...]
"""The unit of an argument, or several that it may have. "" is that of a plain number."""

COSINES = ("rad", "")


def is_quantity(value: object) -> bool:
    """Whether it has an astropy unit, as a table's column may too."""
    return hasattr(getattr(value, "unit", None), "is_equivalent")


def refuse_masked(value: object, name: str) -> None:
    mask = getattr(value, "mask", None)
    if isinstance(mask, np.ndarray | np.bool_) and mask.any():
        raise TypeError(f"{name} has masked values; expected a plain array, such as its .filled(0)")


def in_unit(value: Any, units: Units, name: str) -> Any:
    """Turns each quantity in the argument `name` into numbers, in the first of `units` that fits."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, list | tuple):
        if all(type(each) in (float, int, complex) for each in value):
            return value
        return [in_unit(each, units, name) for each in value]
    refuse_masked(value, name)
    if not is_quantity(value):
        return value
    choices = (units,) if isinstance(units, str) else units
    for unit in choices:
        if value.unit.is_equivalent(unit):
            return value.to_value(unit) if hasattr(value, "to_value") else value.unit.to(unit, np.asarray(value))
    wanted = " or ".join(f"a quantity that converts to {unit}" if unit else "plain numbers" for unit in choices)
    raise ValueError(f"{name}: expected {wanted}, but its unit is '{value.unit}'")
