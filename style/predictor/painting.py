"""Reads a painting, or a folder of one artist's works."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from style.errors import StyleError, named, shown
from style.images import decode
from style.options.model import USUAL_STYLE_SIZE
from style.system.scan import scan

SHORTEST_SIDE = 32
MOST_WORKS = 8
_LARGEST_READ = 2400  # pixels on the long side, unless the style size asks for more
_SMALLEST_SIZE = 200
_MOST_ENLARGED = 2.5  # a thumbnail is enlarged only so far, or the style would be one of blur
_JOINED_AREA = 2  # of several works as one picture, in works
_CALM_SHARE = 0.8
_STRAY_SHARE = 0.003  # fewer pixels than this do not reach the colour table, which would then be blank
_LEAST_RANGE = 8  # in levels


@dataclass(frozen=True)
class Painting:
    works: list[np.ndarray]  # uint8 RGB, each with the area of a square whose side is `size`
    size: int

    @functools.cached_property
    def pixels(self) -> np.ndarray:
        """One picture. Of several works, it has the middle of each, side by side."""
        height, share = min(map(len, self.works)), min(1, _JOINED_AREA / len(self.works))
        parts = []
        for work in self.works:
            width = math.ceil(share * work.shape[1])
            parts.append(work[(len(work) - height) // 2 :, (work.shape[1] - width) // 2 :][:height, :width])
        return np.hstack(parts)

    @functools.cached_property
    def colours(self) -> np.ndarray:
        """(count, 3): every pixel."""
        return np.concatenate([work.reshape(-1, 3) for work in self.works])

    @property
    def calm_colours(self) -> np.ndarray:
        """Without those of edges, where two inks mix, except for the darkest, which are outlines."""
        greys = [Image.fromarray(work).convert("L") for work in self.works]
        edges = [grey.filter(ImageFilter.FIND_EDGES).filter(ImageFilter.BoxBlur(2)) for grey in greys]
        light, rough = (np.concatenate([np.asarray(each).ravel() for each in images]) for images in (greys, edges))
        return self.colours[(rough <= np.quantile(rough, _CALM_SHARE)) | (light <= np.quantile(light, 0.02))]


def works_of(source: object) -> list:
    """The pictures in a folder, or else `source` alone."""
    if not (isinstance(source, Path) and source.is_dir()):
        return [source]
    found = scan([source])
    for _, message in found.unreadable:
        raise StyleError(message, "style_image")
    if not 1 <= len(found.pictures) <= MOST_WORKS:
        cause = f"{shown(source)} holds {len(found.pictures)} pictures."
        raise StyleError(cause, "style_image", fix=f"Use a folder of 1 to {MOST_WORKS} works by one artist.")
    return [path for path, _ in found.pictures]


def read(source: object, size: int | None) -> Painting:
    """Reads a path, bytes, image or array, without margins. By default the size is the usual one, or less if small."""
    images = [(each, _read_work(each, size or USUAL_STYLE_SIZE)) for each in works_of(source)]
    natural = min(math.sqrt(image.width * image.height) for _, image in images)
    size = size or max(_SMALLEST_SIZE, min(USUAL_STYLE_SIZE, round(_MOST_ENLARGED * natural)))
    return Painting([_scale(image, size, each) for each, image in images], size)


def read_painting(path: Path, size: int) -> np.ndarray:
    return read(path, size).pixels


def _name(source: object) -> str:
    return shown(source) if isinstance(source, Path) else "the painting"


def _read_work(source: object, size: int) -> Image.Image:
    """RGB without its margin and what is transparent, and not much larger than `size` needs."""
    work = decode.read_any(source)
    if min(work.size) < SHORTEST_SIDE:
        cause = f"{_name(source)} is {work.width}x{work.height}, too small to show strokes."
        raise StyleError(cause, fix=f"Use a picture of at least {SHORTEST_SIDE} pixels a side; 600 or more is best.")
    if work.mode == "RGBA":
        work = work.crop(work.getbbox() or (0, 0, 1, 1))
        if min(work.size) < SHORTEST_SIDE:
            raise StyleError(f"{_name(source)} is almost all transparent.", fix="Crop it to the painted part.")
    work = decode.flattened(work).reduce(math.ceil(max(work.size) / max(_LARGEST_READ, 3 * size)))
    work = without_margin(work) if min(work.size) >= SHORTEST_SIDE else work
    sample = np.asarray(work.resize((256, 256), Image.Resampling.NEAREST)).reshape(-1, 3)
    if np.ptp(np.quantile(sample, (_STRAY_SHARE, 1 - _STRAY_SHARE), axis=0), axis=0).max() < _LEAST_RANGE:
        cause = f"{_name(source)} is one flat colour, or nearly, with no strokes to learn."
        raise StyleError(cause, fix="Use a painting or a drawing, cropped to its marks.")
    return work


def _scale(work: Image.Image, size: int, source: object) -> np.ndarray:
    """uint8 RGB with the area of a square whose side is `size`."""
    root = math.sqrt(max(work.size) / min(work.size))
    if size / root < SHORTEST_SIDE:
        cause = f"{_name(source)} is too narrow to learn from at {named('style_size')} {size}."
        raise StyleError(cause, fix="Crop it, or raise that.")
    return np.asarray(work.resize(decode.fitted(work.size, round(size * root)), Image.Resampling.LANCZOS))


def without_margin(painting: Image.Image) -> Image.Image:
    """Crops away the plain rows and columns at each side: a scan's margin, a mat or a wall."""
    for _ in range(2):  # a margin at the sides hides one of another colour at the top
        pixels = np.asarray(painting.resize((200, 200), Image.Resampling.BOX), np.float32)
        steps = (np.abs(np.diff(pixels, 2, axis)).max((axis, 2)) for axis in (0, 1))
        columns, rows = (np.flatnonzero(step > 12) for step in steps)
        if min(len(columns), len(rows)) < 30:  # too faint or too sparse to tell
            return painting
        # One line more goes where a margin was found, since that line is part margin.
        left, top = (found[0] + (found[0] > 0) for found in (columns, rows))
        right, bottom = (found[-1] + (found[-1] == 199) for found in (columns, rows))
        width, height = painting.width / 200, painting.height / 200
        painting = painting.crop(
            (round(left * width), round(top * height), round(right * width), round(bottom * height))
        )
    return painting
