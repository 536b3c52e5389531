"""Lets an argument be an astropy quantity, without importing astropy."""

from typing import Any


def is_quantity(value: object) -> bool:
    return hasattr(value, "unit") and hasattr(value, "to_value")


def in_unit(value: Any, unit: str, name: str) -> Any:
    """Returns a quantity's number or array in `unit`, and any other value as it is. `name` is the argument's."""
    if not is_quantity(value):
        return value
    if not value.unit.is_equivalent(unit):
        raise ValueError(f"{name}: expected a quantity that converts to {unit}, but its unit is '{value.unit}'")
    return value.to_value(unit)
