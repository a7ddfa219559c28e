"""Reads a painting, and chooses the dials that suit it."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from style.errors import StyleError, named
from style.images import decode
from style.options.model import USUAL_STYLE_SIZE

SHORTEST_SIDE = 32
_LARGEST_READ = 2400  # pixels on the long side, unless the style size asks for more
_HAZE_RADIUS, _CLEAR, _MOST_SHARPENED = 14, 62, 2.5
_SMALLEST_SIZE = 200
_MOST_ENLARGED = 2.5


def _name(source: object) -> str:
    return str(source) if isinstance(source, Path) else "the painting"


def _opaque(painting: Image.Image, source: object) -> Image.Image:
    """RGB, cropped to what is not transparent."""
    if painting.mode == "RGBA":
        painting = painting.crop(painting.getbbox() or (0, 0, 1, 1))
        if min(painting.size) < SHORTEST_SIDE:
            raise StyleError(f"{_name(source)} is almost all transparent. Crop it to the painted part.")
    return decode.flattened(painting)


def _longest_side(shape: tuple[int, int], size: int, source: object) -> int:
    """That of a picture in the proportions of `shape`, with the area of a `size`-sided square."""
    root = math.sqrt(max(shape) / min(shape))
    if size / root < SHORTEST_SIDE:
        raise StyleError(
            f"{_name(source)} is too narrow to learn from at {named('style_size')} {size}. Crop it, or raise that."
        )
    return round(size * root)


def _scaled(painting: Image.Image, size: int, source: object) -> np.ndarray:
    """uint8 RGB with the area of a `size`-sided square."""
    target = decode.fitted(painting.size, _longest_side(painting.size, size, source))
    return np.asarray(painting.resize(target, Image.Resampling.LANCZOS))


def _cropped(painting: Image.Image, size: int) -> Image.Image:
    painting = painting.reduce(math.ceil(max(painting.size) / max(_LARGEST_READ, 3 * size)))
    return without_margin(painting) if min(painting.size) >= SHORTEST_SIDE else painting


def read_painting(path: Path, size: int) -> np.ndarray:
    """A painting for training, without its margin. Unlike `prepare`, it takes a tiny or blank one."""
    return _scaled(_cropped(_opaque(decode.read_any(path), path), size), size, path)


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


def prepare(source: object, size: int | None) -> tuple[np.ndarray, int]:
    """A path, bytes, image or array as the predictor reads it, and the style size that was used."""
    painting = _opaque(decode.read_any(source), source)
    if min(painting.size) < SHORTEST_SIDE:
        raise StyleError(
            f"{_name(source)} is {painting.width}x{painting.height}, too small to show strokes. "
            f"Use a picture of at least {SHORTEST_SIDE} pixels a side; 600 or more is best."
        )
    painting = _cropped(painting, size or USUAL_STYLE_SIZE)
    # A thumbnail is enlarged only so far, or the style would be one of blur.
    natural = math.sqrt(painting.width * painting.height)
    size = size or max(_SMALLEST_SIZE, min(USUAL_STYLE_SIZE, round(_MOST_ENLARGED * natural)))
    pixels = _scaled(painting, size, source)
    if pixels[::4, ::4].std((0, 1)).max() < 2:
        raise StyleError(f"{_name(source)} is one flat colour, with no strokes to learn. Use a painting or a drawing.")
    return pixels, size


def without_haze(painting: np.ndarray) -> np.ndarray:
    """Raises the local contrast of a hazy painting or a soft scan, whose style would blur faces away."""
    image = Image.fromarray(painting)
    light = image.convert("L")
    detail = np.asarray(light, np.float32) - np.asarray(light.filter(ImageFilter.GaussianBlur(_HAZE_RADIUS)))
    added = min(_CLEAR / (np.quantile(np.abs(detail[::2, ::2]), 0.97) + 1) - 1, _MOST_SHARPENED)
    if added <= 0:
        return painting
    return np.asarray(image.filter(ImageFilter.UnsharpMask(_HAZE_RADIUS, round(100 * added), 0)))


def default_amount(painting: np.ndarray) -> float:
    """More for a smooth painting, whose strokes would hardly show, and less for a busy one, which buries faces."""
    light = np.asarray(Image.fromarray(without_haze(painting)).convert("L").reduce(2), np.float32)
    busy = float(np.abs(np.diff(light, axis=0)).mean() + np.abs(np.diff(light, axis=1)).mean()) / 2
    return round(float(np.interp(busy, (4, 12, 24), (1.8, 1.3, 0.8))), 1)
