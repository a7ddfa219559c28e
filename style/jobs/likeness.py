"""Tells an edited photo from another photo of the same name."""

import base64
import contextlib
import numbers
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from style.errors import StyleError
from style.images import decode, metadata

_SIDE, _SAMPLES = 12, 8  # cells along the thumbnail, and pixels that are read along each
_DECODED_SIDE = 384
# Correlations of the thumbnails' edges. Of 696,790 pairs of different photos, none reached 0.8, and 35 reached 0.6.
_ALIKE, _ALIKE_AT_ONE_TIME = 0.85, 0.6
_TIME = re.compile(r"[12]\d{3}:\d\d:\d\d \d\d:\d\d:\d\d")


@dataclass(frozen=True)
class Likeness:
    """What an edit leaves of a photo. Progress records store it."""

    taken: str  # its capture time, if it has one, with the fraction of a second and the exposure time after a | each
    thumbnail: str  # grey levels, in base64

    def compare(self, path: Path) -> Literal["same", "alike", "other"]:
        """Whether a file holds this photo, perhaps edited.

        The facts of the shot settle it if any differs, or if two agree: a time alone may be a scanner's or a stuck
        clock's. Otherwise the pictures can only be found alike, turned or mirrored in any way.
        """
        pairs = zip(self.taken.split("|"), of_file(path, pixels=False).taken.split("|"), strict=False)
        agree = [own == other for own, other in pairs if own and other]
        if len(agree) > 1 or not all(agree):
            return "same" if all(agree) else "other"
        try:
            own, others = _edges(self._cells()), of_file(path)._cells()
        except ValueError:  # one is no picture
            return "other"
        turned = (np.rot90(side, turns) for side in (others, others.T) for turns in range(4))
        least = _ALIKE_AT_ONE_TIME if agree else _ALIKE
        return "alike" if any(own @ _edges(each) >= least for each in turned) else "other"

    def _cells(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.thumbnail), np.uint8).reshape(_SIDE, _SIDE).astype(float)


def _edges(cells: np.ndarray) -> np.ndarray:
    """The steps between neighbours as a unit vector. Light and dark alone are alike in most landscapes."""
    steps = np.concatenate([np.diff(cells, axis=axis).ravel() for axis in (0, 1)])
    return steps / (np.linalg.norm(steps) or 1)


def of_photo(original: metadata.Original, photo: Image.Image) -> Likeness:
    sampled = photo.resize((_SIDE * _SAMPLES,) * 2, Image.Resampling.NEAREST)
    cells = decode.flattened(sampled).convert("L").reduce(_SAMPLES)
    return Likeness(_taken(original), base64.b64encode(cells.tobytes()).decode())


def of_file(path: Path, pixels: bool = True) -> Likeness:
    """The likeness of a file, which is like no other if the file is no picture."""
    with contextlib.suppress(StyleError), decode.opened(path) as file:
        original = metadata.read(file, path)
        return (
            of_photo(original, decode.decode(file, path, _DECODED_SIDE)) if pixels else Likeness(_taken(original), "")
        )
    return Likeness("", "")


def _taken(original: metadata.Original) -> str:
    tags = original.tags.get(IFD.Exif, {})
    if not (time := _TIME.match(str(tags.get(Base.DateTimeOriginal)))):
        return ""
    fraction, exposure = str(tags.get(Base.SubsecTimeOriginal, "")).rstrip("0 \0"), tags.get(Base.ExposureTime)
    return f"{time[0]}|{fraction}|{format(float(exposure), '.2g') if isinstance(exposure, numbers.Real) else ''}"
