"""Turns the library's warnings into Python's."""

import inspect
import re
import warnings


class FringekitWarning(UserWarning):
    """Something about the input that you should know, such as sources that lie below the horizon."""

    __module__ = "fringekit"


def with_keywords(message: str) -> str:
    """Rewrites a flag that a message names, such as --auto-mask, as the keyword that stands for it."""
    message = message.replace("--set: ", "").replace("--from", "--from-")
    # `read` chooses a field as the image command does.
    message = message.replace("imaging field ", "using field ")
    return re.sub(r"(?<![\w/.-])--([a-z][a-z-]*)", lambda flag: f"`{flag[1].replace('-', '_')}`", message)


def warn(message: bytes) -> None:
    """Issues a warning from the line of the caller's own code that called fringekit."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(with_keywords(message.decode(errors="backslashreplace")), FringekitWarning, stacklevel=level)
