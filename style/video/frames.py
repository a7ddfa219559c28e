"""Treats numbered picture files as one clip."""

import functools
import hashlib
import re
from fractions import Fraction
from pathlib import Path

from style.images import decode
from style.options import OutputOptions
from style.system.journal import stamp
from style.video.source import Frame, Frames, Source

_DEFAULT_RATE = 25


def frame_order(path: Path) -> list[str | int]:
    """Sorts frame2 before frame10."""
    return [int(part) if index % 2 else part.lower() for index, part in enumerate(re.split(r"(\d+)", path.as_posix()))]


def exact_rate(fps: float) -> Fraction:
    """Takes 23.976, 29.97 and their like for the NTSC rates that they stand for."""
    ntsc = Fraction(round(fps) * 1000, 1001)
    return ntsc if fps > 10 and abs(fps - ntsc) < 0.005 else Fraction(fps).limit_denominator(1001)


class NumberedFrames(Source):
    """Picture files as the frames of a clip, in the order of their numbers. `path` names them in messages."""

    def __init__(self, path: Path, files: list[Path], longest: int | None, output: OutputOptions) -> None:
        super().__init__(path, longest, output)
        self.rate = exact_rate(output.fps or _DEFAULT_RATE)
        self._files, self._stamps = sorted(files, key=frame_order), []
        for file in self._files:  # a file that is no picture is named before any painting
            with decode.opened(file) as image, decode.reading(file):
                self.may_be_transparent |= image.has_transparency_data
                self._stamps.append((file.name, stamp(file)))

    def spans(self) -> list[tuple[float, float]]:
        return [(float(index / self.rate), float(1 / self.rate)) for index in range(len(self._files))]

    def all_frames(self, since: float) -> Frames:
        for file, span in zip(self._files, self.spans(), strict=True):
            yield Frame(*span, functools.partial(decode.read_any, file, self.longest))

    def fingerprint(self, count: int) -> str:
        """Later frames do not count, so that a damaged one can be replaced without loss."""
        return hashlib.sha256(ascii(self._stamps[: int((self.start or 0) * self.rate) + count]).encode()).hexdigest()
