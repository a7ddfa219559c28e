"""Messages and the progress bar."""

import contextlib
import io
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from style.progress import Progress

_FIRST_LINE_SECONDS, _LINE_SECONDS = 2, 10
# A file's name may hold these, and must not break a line or steer the terminal.
_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(9), *range(10, 32), *range(127, 160))}
_bars: list[Any] = []
output_failures: list[OSError] = []  # why standard output stopped taking lines, if it did


def prepare() -> None:
    """Makes the standard streams take any text. One that is closed leads nowhere."""
    output_failures.clear()
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # this also keeps an output file from getting the stream's number
            setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w", encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            piped = not stream.isatty() and not os.environ.get("PYTHONIOENCODING")  # Windows would use a code page
            stream.reconfigure(encoding="utf-8" if piped else None, errors="backslashreplace", line_buffering=True)


def say(message: str) -> None:
    """Prints one or more lines on standard output."""
    _write("\n".join(line.translate(_CONTROLS) for line in message.split("\n")), sys.stdout)


def warn(message: str) -> None:
    """Prints one line on standard error."""
    _write(message.translate(_CONTROLS), sys.stderr)


def _write(message: str, stream: Any) -> None:
    """Writes a line. A stream that nobody reads must not end the work."""
    try:
        if _bars:
            _bars[-1].write(message, stream)
        else:
            stream.write(f"{message}\n")
    except OSError as error:
        if stream is sys.stdout:
            output_failures.append(error)
        discard(stream)


def discard(stream: Any) -> None:
    """Makes a stream that has failed lead nowhere, or Python would complain again as it exits."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


class Display(contextlib.AbstractContextManager):
    """A `progress` callback that prints messages, and a bar or, when piped, a plain line every few seconds.

    `info` prints what is happening. With `quiet`, only warnings and errors are printed.
    """

    def __init__(self, info: Callable[[str], None] = say, quiet: bool = False) -> None:
        self._info, self._quiet = info, quiet
        self._next_line: float | None = None
        self._bar: Any = None

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            _bars.pop().close()

    def __call__(self, event: Progress) -> None:
        if self._quiet and event.kind not in ("warning", "error"):
            return
        if event.kind == "info":
            self._info(event.message)
        elif event.kind != "advance":
            warn(f"{event.kind}: {event.message}")
        elif sys.stderr.isatty():
            self._draw(event)
        elif self._next_line is None:
            self._next_line = time.monotonic() + _FIRST_LINE_SECONDS
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _LINE_SECONDS
            warn(f"{event.share:4.0%} {_counts(event)}")

    def _draw(self, event: Progress) -> None:
        if self._bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}% |{bar}| {desc}"
            self._bar = tqdm(total=1.0, bar_format=layout, miniters=0, dynamic_ncols=True, leave=False)
            _bars.append(self._bar)
        self._bar.set_description_str(_counts(event), refresh=False)
        self._bar.n = event.share
        self._bar.update(0)


def _counts(event: Progress) -> str:
    text = f"{event.done}/{event.total} {event.unit}" if event.total else f"{event.done} {event.unit}"
    if event.per_minute is not None:
        text += f", {event.per_minute:.0f} a minute"
    return text if event.seconds_left is None else f"{text}, {duration(event.seconds_left)} left"
