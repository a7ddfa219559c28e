"""How long calls report what they do, and learn that they should stop."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from style.errors import Cancelled


@dataclass(frozen=True)
class Progress:
    """One event for a `progress` callback.

    "info" says what is happening, "note" what an output leaves out, "warning" that a folder will hold two looks,
    "error" that one file failed while the rest go on, and "advance" how far the work is. Only that has no message.
    """

    kind: Literal["info", "note", "warning", "error", "advance"]
    message: str = ""
    done: int = 0
    total: int | None = None
    unit: str = ""  # what `done` counts: photos, frames, steps or MB
    share: float = 0.0  # of the whole, from 0 to 1
    picture: Path | None = None  # a picture that was just written: an output, or a training preview


@dataclass(frozen=True)
class Reporter:
    """Sends events to a caller's callback, and watches the caller's `cancel` event."""

    callback: Callable[[Progress], object] | None = None
    cancel: threading.Event | None = None

    def send(self, event: Progress) -> None:
        if self.callback:
            self.callback(event)

    def info(self, message: str) -> None:
        self.send(Progress("info", message))

    def note(self, message: str) -> None:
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
        """A `FrameProgress` that also ends a cancelled call."""
        self.advance(done, total, "frames")
        self.check()

    @property
    def cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()

    def check(self) -> None:
        """Raises Cancelled if the caller has asked for that."""
        if self.cancelled:
            raise Cancelled


@dataclass(frozen=True)
class FileResult:
    """What painting one source gave."""

    notes: list[str]  # what the output leaves out
    damage: str | None = None  # the source ends early: the output holds what was there, and the run fails


FrameProgress = Callable[[int, int | None], None]  # frames done, frames in all
