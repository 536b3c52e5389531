"""Shows a job's progress and messages, and words its errors for a caller in Python."""

import logging
import re
import sys
import time
from collections.abc import Callable
from types import TracebackType
from typing import Self, TypeAlias

from . import _core
from ._warnings import with_keywords

Progress: TypeAlias = bool | Callable[[float], object] | None

_log = logging.getLogger("fringekit")


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Report:
    """Surrounds one job. The library's calls of `advance` and `say` come on the caller's own thread."""

    def __init__(self, progress: Progress = False) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise TypeError(f"progress is {progress!r}; expected True, False, None or a function")
        self._callback = progress if callable(progress) else None
        # A notebook shows standard error as it does a failure.
        self._stream = sys.stdout if _in_notebook() else sys.stderr
        self._redraws = _in_notebook() or (self._stream is not None and self._stream.isatty())
        self._shows = self._stream is not None and (progress is True or (progress is None and self._redraws))
        self._text: _core.ProgressText | None = None
        self._start_s = time.monotonic()
        self._bar_width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._bar_width:
            self._write("")
        if type(error) in (ValueError, RuntimeError, OSError) and error is not None and len(error.args) == 1:
            error.args = (with_keywords(str(error)),)
            # The program takes an output that is in the way for a fault in its arguments.
            if re.search(": (already exists|exists and is not)", str(error)):
                raise FileExistsError(*error.args) from None
            if ": is write-protected" in str(error):
                raise PermissionError(*error.args) from None

    def advance(self, activity: str, fraction: float) -> None:
        if self._callback:
            self._callback(fraction)
        if not self._shows:
            return
        if self._text is None:
            self._text, self._start_s = _core.ProgressText(activity, self._redraws), time.monotonic()
        if text := self._text.at(fraction, time.monotonic() - self._start_s):
            self._write(re.sub(r"^\r\x1b\[K", "", text))

    def say(self, message: str) -> None:
        message = with_keywords(message)
        _log.info("%s", message)
        if self._shows:
            self._write(f"fringekit: {message}\n")

    def _write(self, text: str) -> None:
        """Puts a line, or a bar that has no line end, in place of the last bar. A notebook cannot erase a line."""
        erase = f"\r{'':{self._bar_width}}\r" if self._bar_width else ""
        print(erase + text, end="", file=self._stream, flush=True)
        self._bar_width = 0 if text.endswith("\n") else len(text)
