"""Random variations of a painting, so that the predictor meets kinds of picture that collections are short of."""

import numpy as np
from PIL import Image, ImageChops, ImageEnhance, ImageFilter, ImageOps

from style.training.data import square_box

_MOST_ENLARGED = 1.5


def vary(painting: Image.Image, side: int, random: np.random.Generator) -> np.ndarray:
    """uint8 (side, side, 3): a part of an RGB painting, turned and recoloured, and sometimes redrawn."""
    picture = _part(painting, side, random)
    for chance, change in _CHANGES:
        if random.random() < chance:
            picture = change(picture, random)
    lacking = side - picture.width  # a small painting is mirrored, since enlarging it further would blur its strokes
    return np.pad(np.asarray(picture), ((0, lacking), (0, lacking), (0, 0)), "symmetric")


def vividness(painting: Image.Image) -> float:
    """The mean difference between neighbouring pixels at a small size, in brightness and twice over in hue."""
    small = np.asarray(painting.resize((200, 200), Image.Resampling.BOX).convert("YCbCr"), np.float32)
    return float(np.abs(np.diff(small, axis=0)).mean((0, 1)) @ (1, 2, 2))


def _part(painting: Image.Image, side: int, random: np.random.Generator) -> Image.Image:
    covered = min(painting.size) * random.triangular(0.55, 0.8, 1)
    size = min(side, round(covered * _MOST_ENLARGED))
    return painting.resize((size, size), Image.Resampling.LANCZOS, square_box(painting, covered, random.random(2)))


def _turned(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    return picture.rotate(90 * int(random.integers(1, 4)))


def _sharpened(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    return picture.filter(ImageFilter.UnsharpMask(random.uniform(1, 4), int(random.integers(40, 140)), 0))


def _stretched(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    return ImageOps.autocontrast(picture, random.uniform(0, 3), preserve_tone=bool(random.integers(2)))


def _other_hues(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    pixels = np.array(picture.convert("HSV"))
    pixels[..., 0] += random.integers(256, dtype=np.uint8)
    return Image.frombytes("HSV", picture.size, pixels.tobytes()).convert("RGB")


def _saturated(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    return ImageEnhance.Color(picture).enhance(0 if random.random() < 0.08 else random.uniform(0.7, 2.2))


def _lightened(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    return picture.point((255 * np.linspace(0, 1, 256) ** random.uniform(0.5, 1.3)).round().tolist() * 3)


def _as_poster(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    """A few flat colours, with dark outlines half the time."""
    areas = picture.filter(ImageFilter.GaussianBlur(random.uniform(2, 5))).quantize(int(random.integers(4, 12)))
    poster = areas.convert("RGB")
    if random.integers(2):
        borders = ImageChops.difference(poster, ImageChops.offset(poster, int(random.integers(1, 4))))
        poster.paste((20, 20, 20), mask=borders.convert("L").point(lambda level: 255 * (level > 0)))
    return poster.filter(ImageFilter.SMOOTH)


def _as_drawing(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    """Lines on paper, where the picture is darker than its surroundings."""
    light = ImageOps.autocontrast(picture.convert("L")).filter(ImageFilter.SMOOTH)
    lines = ImageChops.subtract(light.filter(ImageFilter.GaussianBlur(random.uniform(2, 4))), light)
    paper = tuple(int(255 - random.random() * tint) for tint in (10, 20, 40))
    return ImageOps.colorize(ImageOps.autocontrast(lines, (0, 3)), paper, tuple(random.integers(0, 70, 3).tolist()))


_CHANGES = (
    (0.3, _turned),
    (0.3, _sharpened),
    (0.35, _stretched),
    (0.25, _other_hues),
    (0.45, _saturated),
    (0.3, _lightened),
    (0.1, _as_poster),
    (0.08, _as_drawing),
)
