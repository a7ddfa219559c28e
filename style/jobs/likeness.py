"""Tells an edited photo from another photo of the same name."""

import base64
import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from style.errors import StyleError
from style.images import decode, metadata

_SIDE, _SAMPLES = 12, 8  # cells along the thumbnail, and pixels that are read along each
_DECODED_SIDE = 384
_ALIKE = 0.85  # correlation of the thumbnails' edges; no two of 1,181 different photos reached 0.8
_TIME = re.compile(r"[12]\d{3}:(?!01:01 00)\d\d:\d\d \d\d:\d\d:\d\d")  # a reset clock tells nothing


@dataclass(frozen=True)
class Likeness:
    """What an edit leaves of a photo. Progress records store it."""

    taken: str  # the time in its EXIF, if it has one
    thumbnail: str  # grey levels, in base64

    def is_same_photo(self, other: "Likeness") -> bool:
        """Goes by the times where both have one, and else by the pictures, turned or mirrored in any way."""
        if self.taken and other.taken:
            return self.taken == other.taken
        try:
            own, others = _edges(self._cells()), other._cells()
        except ValueError:  # there is none
            return False
        turned = (np.rot90(side, turns) for side in (others, others.T) for turns in range(4))
        return any(own @ _edges(each) >= _ALIKE for each in turned)

    def _cells(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.thumbnail), np.uint8).reshape(_SIDE, _SIDE).astype(float)


def _edges(cells: np.ndarray) -> np.ndarray:
    """The steps between neighbours as a unit vector. Light and dark alone are alike in most landscapes."""
    steps = np.concatenate([np.diff(cells, axis=axis).ravel() for axis in (0, 1)])
    return steps / (np.linalg.norm(steps) or 1)


def of_photo(original: metadata.Original, photo: Image.Image) -> Likeness:
    sampled = photo.resize((_SIDE * _SAMPLES,) * 2, Image.Resampling.NEAREST)
    cells = decode.flattened(sampled).convert("L").reduce(_SAMPLES)
    return Likeness(_time_taken(original), base64.b64encode(cells.tobytes()).decode())


def of_file(path: Path, time_is_enough: bool = False) -> Likeness:
    """The likeness of a file, which is like no other if the file is no picture."""
    with contextlib.suppress(StyleError), decode.opened(path) as file:
        original = metadata.read(file, path)
        if time_is_enough and (taken := _time_taken(original)):
            return Likeness(taken, "")
        return of_photo(original, decode.decode(file, path, _DECODED_SIDE))
    return Likeness("", "")


def _time_taken(original: metadata.Original) -> str:
    found = _TIME.match(str(original.tags.get(ExifTags.IFD.Exif, {}).get(ExifTags.Base.DateTimeOriginal)))
    return found[0] if found else ""
