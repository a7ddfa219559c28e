"""The predictor's training pictures.

A norm measures the whole picture, and a small crop of one photo is more uniform than the photos that users paint. So a
training picture joins parts of several, and sometimes a sky.
"""

from pathlib import Path

import numpy as np
from PIL import Image

from style.training.data import Photos
from style.training.predictor.abstraction import smooth_skin

_MOST_ENLARGED = 1.8
_SECOND_CHANCE, _SKY_CHANCE, _SKIN_CHANCE, _SKIN_DRAWS = 0.5, 0.35, 0.4, 5


def collage(photos: Photos, paths: list[Path], side: int, random: np.random.Generator) -> np.ndarray:
    """uint8 (side, side, 3)."""

    def draw() -> Image.Image:
        return photos.get(paths, int(random.integers(len(paths))))

    draws = _SKIN_DRAWS if random.random() < _SKIN_CHANCE else 1
    first = max(
        (draw() for _ in range(draws)),
        key=lambda photo: smooth_skin(np.asarray(photo.resize((48, 48), Image.Resampling.NEAREST))).mean(),
    )
    picture = _part(first, side, random)
    if random.random() < _SECOND_CHANCE:
        picture += _beyond_a_line(side, random) * (_part(draw(), side, random) - picture)
    if random.random() < _SKY_CHANCE:
        top = draw()
        sky = np.add(np.asarray(top)[top.height // 16, top.width // 2], _ramp(side, random) * random.uniform(0, 25))
        picture += _beyond_a_line(side, random) * (sky + random.normal(0, 1, picture.shape) - picture)
    grey = picture.mean(2, keepdims=True)
    saturation = 0 if random.random() < 0.03 else random.uniform(0.8, 1.4)
    return ((grey + saturation * (picture - grey)) * random.uniform(0.85, 1.15)).clip(0, 255).astype(np.uint8)


def _part(photo: Image.Image, side: int, random: np.random.Generator) -> np.ndarray:
    """Mostly near the photo's own size: an enlarged one lacks the fine detail that the network must learn to drop."""
    covered = min(*photo.size, side / random.triangular(0.8, 1, _MOST_ENLARGED))
    left, top = random.triangular(0, 0.5, 1, 2) * np.subtract(photo.size, covered)
    box = left, top, min(photo.width, left + covered), min(photo.height, top + covered)
    return np.array(photo.resize((side, side), Image.Resampling.LANCZOS, box), np.float32)[:, :: random.choice([1, -1])]


def _ramp(side: int, random: np.random.Generator) -> np.ndarray:
    """(side, side, 1), from about -1 to 1 in a random direction."""
    angle, line = random.uniform(0, 2 * np.pi), np.linspace(-1, 1, side)
    return (np.cos(angle) * line + np.sin(angle) * line[:, None])[..., None]


def _beyond_a_line(side: int, random: np.random.Generator) -> np.ndarray:
    return np.clip((_ramp(side, random) - random.uniform(0.1, 0.6)) * side / 3, 0, 1)
