"""Treats numbered picture files as one clip."""

import functools
import hashlib
import itertools
import re
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from style.errors import StyleError, shown
from style.images import decode, metadata
from style.options import OutputOptions
from style.system.journal import stamp
from style.system.scan import scan
from style.video.source import Frame, Frames, FrameSource

_DEFAULT_RATE = 25
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
_TIME_STAMP = re.compile(r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d\D+\d.*")  # a webcam's names, which count nothing


@dataclass(frozen=True)
class Sequence:
    """The files that become one clip, and what the user should know of them."""

    files: list[Path]
    notes: list[str]


def find_sequence(inputs: list[Path]) -> Sequence:
    """The frames among `inputs`. One folder stands for its one sequence; files that are named are all taken."""
    found = scan(inputs)
    if found.unreadable:
        raise StyleError(found.unreadable[0][1])
    every = files = sorted((path for path, _ in found.pictures), key=frame_order)
    if not files:
        raise StyleError(f"there are no pictures in {shown(inputs[0])}.", fix="Pass the folder that holds the frames.")
    if len(inputs) == 1:
        files = [path for path, place in found.pictures if len(place.parts) == 1] or files
        runs = _runs(sorted(files, key=frame_order))
        if len(runs) > 1:
            first, second, *_ = runs
            cause = f"{shown(inputs[0])} holds several sequences, such as {shown(first)} and {shown(second)}."
            raise StyleError(cause, "inputs", fix=f'Name one of them, as in "{shown(first)}".', kind="sequences")
        files = next(iter(runs.values()), files)
    notes = [*found.notes, *sequence_notes(files)]
    if strays := sorted(set(every) - set(files)):
        more = f" and {len(strays) - 1} more" if strays[1:] else ""
        notes.append(f"left out, as no part of the sequence: {shown(strays[0])}{more}.")
    return Sequence(files, notes)


def sequence_notes(files: list[Path]) -> list[str]:
    """Says where frames, which are in order, begin another sequence or skip numbers."""
    runs, notes = _runs(files), []
    if len(runs) > 1:
        first, second, *_ = runs
        notes.append(f"{len(runs)} sequences follow each other, beginning with {shown(first)} and {shown(second)}.")
    for pattern, run in runs.items():
        numbers = [int(found[0]) for path in run if (found := _counter(path))]
        steps = [later - earlier for earlier, later in itertools.pairwise(numbers)]
        usual = min(filter(None, steps), default=1)  # an animator may number in twos
        if gaps := [number for number, step in zip(numbers, steps, strict=False) if step > usual]:
            where = "a gap" if len(gaps) == 1 else f"{len(gaps)} gaps, the first"
            notes.append(f"{shown(pattern)} has {where} after number {gaps[0]}. The next frame follows at once.")
    return notes


def _counter(path: Path) -> re.Match[str] | None:
    return None if _TIME_STAMP.search(path.stem) else _LAST_NUMBER.search(path.stem)


def _runs(files: list[Path]) -> dict[Path, list[Path]]:
    """The groups of several files whose names differ only in their number, by the wildcard that matches them."""
    groups = defaultdict(list)
    for path in files:
        stem = (_LAST_NUMBER if _counter(path) else _TIME_STAMP).sub("*", path.stem)
        groups[path.with_stem(stem)].append(path)
    return {pattern: group for pattern, group in groups.items() if len(group) > 1}


def frame_order(path: Path) -> list[str | int]:
    """Sorts frame2 before frame10."""
    return [int(part) if index % 2 else part.lower() for index, part in enumerate(re.split(r"(\d+)", path.as_posix()))]


def exact_rate(fps: float) -> Fraction:
    """Takes 23.976, 29.97 and their like for the NTSC rates that they stand for."""
    ntsc = Fraction(round(fps) * 1000, 1001)
    return ntsc if fps > 10 and abs(fps - ntsc) < 0.005 else Fraction(fps).limit_denominator(1001)


class NumberedFrames(FrameSource):
    """Picture files as the frames of a clip, in the order of their numbers. `path` names them in messages."""

    def __init__(self, path: Path, files: list[Path], longest: int | None, output: OutputOptions) -> None:
        super().__init__(path, longest, output)
        self.rate = exact_rate(output.fps or _DEFAULT_RATE)
        self._files, self._stamps = sorted(files, key=frame_order), list[object]()
        self.spans = [(float(index / self.rate), self.period) for index in range(len(files))]
        for file in self._files:  # a file that is no picture is named before any painting
            with decode.opened(file) as image, decode.reading(file):
                self.may_be_transparent |= image.has_transparency_data
                if not self._stamps:
                    self.original = metadata.read(image, file)
                for loss in decode.losses(image):
                    self.note(loss)
                self._stamps.append((file.name, stamp(file)))

    def all_frames(self, since: float) -> Frames:
        for file, span in zip(self._files, self.spans, strict=True):
            yield Frame(*span, functools.partial(decode.read_any, file, self.longest))

    def fingerprint(self, count: int) -> str:
        """Later frames do not count, so that a damaged one can be replaced without loss."""
        return hashlib.sha256(ascii(self._stamps[: int(self.start * self.rate) + count]).encode()).hexdigest()
