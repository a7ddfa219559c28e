"""How long calls report what they do, and learn that they should stop."""

import threading
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from style.errors import Cancelled

_RATE_SECONDS = 60  # the time left goes by the speed over this long,
_LEAST_RATE_SECONDS = 2  # and over less it would be a wild guess


@dataclass(frozen=True)
class Progress:
    """One event for a `progress` callback.

    "info" says what is happening, "note" what an output leaves out, "warning" that it will have two looks,
    "error" that one file failed while the rest go on, and "advance" how far the work is. Only that has no message.
    """

    kind: Literal["info", "note", "warning", "error", "advance"]
    message: str = ""
    done: int = 0  # with what earlier runs finished
    total: int | None = None
    unit: str = ""  # what `done` counts: photos, frames, steps or MB
    share: float = 0.0  # of the whole, from 0 to 1
    picture: Path | None = None  # a picture that was just written: an output, or a training preview
    per_minute: float | None = None  # of `unit`; this and the next are None until there is a speed to go by
    seconds_left: float | None = None


OnProgress = Callable[[Progress], object]


@dataclass(frozen=True)
class Reporter:
    """Sends events to a caller's callback, and watches the caller's `cancel` event."""

    callback: OnProgress | None = None
    cancel: threading.Event | None = None
    _recent: dict[str, deque[tuple[float, Progress]]] = field(
        default_factory=lambda: defaultdict(deque), init=False, repr=False, compare=False
    )

    def send(self, event: Progress) -> None:
        if self.callback:
            self.callback(self._with_speed(event) if event.kind == "advance" else event)

    def _with_speed(self, event: Progress) -> Progress:
        now, recent = time.monotonic(), self._recent[event.unit]
        if recent and event.done < recent[-1][1].done:  # the next clip or download
            recent.clear()
        recent.append((now, event))
        while len(recent) > 2 and recent[1][0] < now - _RATE_SECONDS:
            recent.popleft()
        seconds, first = now - recent[0][0], recent[0][1]
        if seconds < _LEAST_RATE_SECONDS or event.done <= first.done:
            return event
        gained = event.share - first.share
        left = seconds * (1 - event.share) / gained if gained > 0 else None
        return replace(event, per_minute=60 * (event.done - first.done) / seconds, seconds_left=left)

    def info(self, message: str) -> None:
        self.send(Progress("info", message))

    def note(self, *messages: str) -> None:
        for message in messages:
            self.send(Progress("note", message))

    def warning(self, message: str) -> None:
        """Reaches even a caller who has no callback."""
        if not self.callback:
            warnings.warn(message, stacklevel=2)
        self.send(Progress("warning", message))

    def error(self, message: str) -> None:
        self.send(Progress("error", message))

    def advance(self, done: int, total: int | None, unit: str, picture: Path | None = None) -> None:
        self.send(Progress("advance", "", done, total, unit, min(1.0, done / total) if total else 0.0, picture))

    def frames(self, done: int, total: int | None) -> None:
        """Reports how far a clip is, and ends a cancelled call."""
        self.advance(done, total, "frames")
        self.check()

    @property
    def cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()

    def check(self) -> None:
        """Raises Cancelled if the caller has asked for that."""
        if self.cancelled:
            raise Cancelled
