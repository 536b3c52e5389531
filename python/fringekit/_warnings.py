"""Turns the library's warnings into Python's."""

import inspect
import warnings


class FringekitWarning(UserWarning):
    """Something about the input that you should know, such as sources that lie below the horizon."""

    __module__ = "fringekit"


def warn(message: bytes) -> None:
    """Issues a warning from the line of the caller's own code that called fringekit."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message.decode(errors="backslashreplace"), FringekitWarning, stacklevel=level)
