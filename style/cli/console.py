"""Messages and the progress bar."""

import contextlib
import io
import sys
import time
from collections.abc import Callable
from typing import Any

from style.progress import Progress

_PLAIN_SECONDS = 10
_bars: list[Any] = []


def prepare() -> None:
    """A file name that the console cannot encode must not end the run."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)


def say(message: str) -> None:
    _write(message, sys.stdout)


def warn(message: str) -> None:
    _write(message.replace("\n", "\\n"), sys.stderr)


def _write(message: str, stream: Any) -> None:
    if _bars:
        _bars[-1].write(message, stream)
    else:
        stream.write(f"{message}\n")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


class Bar:
    """A bar with rate and time left, or a plain line every few seconds when output is piped."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._start: tuple[float, int, float] | None = None
        self._next_line = 0.0
        self._bar: Any = None

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            _bars.pop().close()

    def update(self, done: int, share: float, label: str | None = None) -> None:
        """The first call starts the clock."""
        now = time.monotonic()
        if self._start is None:
            self._start, self._next_line = (now, done, share), now + 2
        seconds, items, gained = now - self._start[0], done - self._start[1], share - self._start[2]
        text = f"{label or done} {self._unit}"
        if seconds > 0 and items > 0:
            text += f", {60 * items / seconds:.0f} a minute"
            text += f", {duration(seconds * (1 - share) / gained)} left" if gained > 0 else ""
        if sys.stderr.isatty():
            self._draw(share, text)
        elif now >= self._next_line:
            self._next_line = now + _PLAIN_SECONDS
            warn(f"{share:4.0%} {text}")

    def _draw(self, share: float, text: str) -> None:
        if self._bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}% |{bar}| {desc}"
            self._bar = tqdm(total=1.0, bar_format=layout, miniters=0, dynamic_ncols=True, leave=False)
            _bars.append(self._bar)
        self._bar.set_description_str(text, refresh=False)
        self._bar.n = share
        self._bar.update(0)


class Display(contextlib.ExitStack):
    """A `progress` callback that prints messages, and keeps a bar for the present unit."""

    def __init__(self, info: Callable[[str], None] = say) -> None:
        super().__init__()
        self._info, self._unit, self._bar = info, "", Bar("")

    def __call__(self, event: Progress) -> None:
        if event.kind == "info":
            self._info(event.message)
        elif event.kind != "advance":
            warn(f"{event.kind}: {event.message}")
        else:
            if event.unit != self._unit:
                self.close()
                self._unit, self._bar = event.unit, self.enter_context(Bar(event.unit))
            self._bar.update(event.done, event.share, f"{event.done}/{event.total}" if event.total else None)
