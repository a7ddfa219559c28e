"""What clips, animations and numbered frames have in common. Times are seconds from the source's beginning."""

import contextlib
import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from style.errors import StyleError, named, shown
from style.images.metadata import Original
from style.options import OutputOptions

ROUNDING = 0.0006  # Matroska and FLV keep times in milliseconds


class Frame(NamedTuple):
    time: float
    duration: float
    read: Callable[[], Image.Image]  # RGB or RGBA


Span = tuple[float, float]  # a frame's time and duration
Frames = Generator[Frame, None, None]


def damaged(path: Path) -> StyleError:
    return StyleError(f"{shown(path)} is damaged or not a video.", fix="Copy or export it again.", file=path)


class FrameSource(ABC):
    """The frames from `start` up to `end`, scaled so that their longest side is `longest`."""

    rate: Fraction  # frames a second; the usual one if it varies
    spans: list[Span]  # of at least every frame from `start` to `end`, found without painting
    origin = 0.0  # where a clip begins on its file's clock
    timecode: str | None = None
    may_be_transparent = False
    has_tracks = False  # of sound or subtitles
    plays = 0  # how often it plays as an animation, with 0 for ever

    def __init__(self, path: Path, longest: int | None, output: OutputOptions) -> None:
        self.path, self.longest, self.start, self.end = path, longest, output.start or 0, output.end or math.inf
        self.original = Original(path, (1, 1))  # its metadata, where a subclass finds any
        self.tags: dict[str, str] = {}  # a clip's own
        self.notes: list[str] = []  # what reading has changed so far
        self.damage: str | None = None  # what is wrong with the source, as the end of a sentence that names it

    @abstractmethod
    def all_frames(self, since: float) -> Frames:
        """Frames up to the source's end, from the one that shows at `since` or from an earlier one."""

    @abstractmethod
    def fingerprint(self, count: int) -> str:
        """Text that changes if any of the first `count` frames does."""

    def note(self, text: str) -> None:
        """Adds a note about this source, once. `text` follows its name."""
        if (message := f"{shown(self.path)} {text}") not in self.notes:
            self.notes.append(message)

    def note_silence(self, kind: str) -> None:
        """Notes what is lost in a `kind` of output that holds only pictures."""
        if self.has_tracks:
            self.note(f"has sound or subtitles, which {kind} cannot hold.")

    def frames(self, after: float | None = None) -> Frames:
        """The frames to paint. With `after`, only those later than the frame at that time."""
        with contextlib.closing(self.all_frames(self.start if after is None else after)) as frames:
            for frame in itertools.takewhile(lambda frame: frame.time < self.end - ROUNDING, frames):
                if (span := self._trimmed(frame.time, frame.duration)) and (after is None or frame.time > after):
                    yield Frame(*span, frame.read)

    def _trimmed(self, time: float, duration: float) -> Span | None:
        """A frame belongs to the part in which it begins, so that parts join up. Only a long one is divided."""
        stop = time + duration
        if self.start and time < self.start - ROUNDING:
            if stop < self.start + self.period:
                return None
            time = self.start
        stop = self.end if stop > self.end + self.period else stop
        return (time, stop - time) if time < self.end - ROUNDING else None

    @property
    def period(self) -> float:
        return float(1 / self.rate)

    @functools.cached_property
    def count(self) -> int:
        return sum(self._trimmed(*span) is not None for span in self.spans)

    @property
    def first(self) -> Image.Image:
        """The first frame to paint, which decides the output's size."""
        return self._first[0]

    @property
    def first_time(self) -> float:
        return self._first[1]

    @functools.cached_property
    def _first(self) -> tuple[Image.Image, float]:
        if self.count:
            with contextlib.closing(self.frames()) as frames:
                for frame in frames:
                    return frame.read(), frame.time
        if not self.start and self.end == math.inf:
            raise damaged(self.path)
        raise self.nothing_there(max(map(sum, self.spans), default=0))

    def nothing_there(self, length: float) -> StyleError:
        name = shown(self.path)
        if length > self.start and self.end < math.inf:
            cause = f"no frame of {name} begins from {self.start:g} to {self.end:g} s."
            return StyleError(cause, "end", fix=f"Give {named('end')} a later time.", file=self.path)
        cause = f"{name} ends at {length:.2f} s, so it has no frame from {self.start:g} s."
        return StyleError(cause, "start", fix=f"Give {named('start')} an earlier time.", file=self.path)

    def still(self, seconds: float) -> tuple[Image.Image, float]:
        """The frame that shows at `seconds`, or else the last one, and the time until which it shows."""
        last = None
        with contextlib.closing(self.all_frames(seconds)) as frames:
            for last in frames:
                if last.time + last.duration > seconds + ROUNDING:
                    break
            if last is None:
                raise damaged(self.path)
            return last.read(), last.time + last.duration

    @property
    def length(self) -> float:
        return max(map(sum, self.spans))
