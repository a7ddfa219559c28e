"""The predictor's training pictures.

A norm measures the whole picture, and a small crop of one photo is more uniform than the photos that users paint. So a
training picture joins parts of several, and sometimes a sky. Photos of faces are scarce, so an oval of skin
stands in for one.
"""

import colorsys
from pathlib import Path

import numpy as np
from PIL import Image

from style.training.data import Photos, square_box
from style.training.predictor.abstraction import smoothed

_MOST_ENLARGED = 1.8
_SECOND_CHANCE, _SKY_CHANCE, _FACE_CHANCE, _CLOTH_CHANCE = 0.4, 0.4, 0.6, 0.5


def collage(photos: Photos, paths: list[Path], side: int, random: np.random.Generator) -> np.ndarray:
    """uint8 (side, side, 3)."""

    def draw() -> Image.Image:
        return photos.get(paths, int(random.integers(len(paths))))

    picture = _part(draw(), side, random)
    if random.random() < _SECOND_CHANCE:
        picture += _beyond_a_line(side, random) * (_part(draw(), side, random) - picture)
    if random.random() < _SKY_CHANCE:
        top = draw()
        sky = np.add(np.asarray(top)[top.height // 16, top.width // 2], _ramp(side, random) * random.uniform(0, 25))
        picture += _beyond_a_line(side, random) * (sky + random.normal(0, 1, picture.shape) - picture)
    if random.random() < _FACE_CHANCE:
        if random.random() < _CLOTH_CHANCE:
            picture += _beyond_a_line(side, random) * (_as_cloth(picture, random) - picture)
        picture += _oval(side, random) * (_as_skin(_part(draw(), side, random), random) - picture)
    grey = picture.mean(2, keepdims=True)
    saturation = 0 if random.random() < 0.03 else random.uniform(0.8, 1.4)
    return ((grey + saturation * (picture - grey)) * random.uniform(0.85, 1.15)).clip(0, 255).astype(np.uint8)


def _part(photo: Image.Image, side: int, random: np.random.Generator) -> np.ndarray:
    """Mostly near the photo's own size: an enlarged one lacks the fine detail that the network must learn to drop."""
    covered = min(*photo.size, side / random.triangular(0.8, 1, _MOST_ENLARGED))
    box = square_box(photo, covered, random.triangular(0, 0.5, 1, 2))
    return np.array(photo.resize((side, side), Image.Resampling.LANCZOS, box), np.float32)[:, :: random.choice([1, -1])]


def _as_skin(part: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Skin of any tone, with the part's shading, and its few darkest marks as eyes and mouth."""
    light = smoothed(part.mean(2), 1.5)
    shading = smoothed(light, 7)
    marks = np.clip((np.quantile(light - shading, 0.07) - light + shading) / 6, 0, 1)
    shading = (1 + 0.13 * (shading - shading.mean()) / (shading.std() + 3)) * (1 - 0.6 * marks)
    hue, saturation, value = random.uniform(0.02, 0.085), random.uniform(0.2, 0.55), random.triangular(90, 215, 245)
    return shading[..., None] * colorsys.hsv_to_rgb(hue, saturation, value) + random.normal(0, 1.5, (*light.shape, 1))


def _as_cloth(part: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A vivid warm colour with the part's shading. Beside it, skin is not the warmest thing in the picture."""
    light = part.mean(2, keepdims=True)
    colour = colorsys.hsv_to_rgb(random.uniform(-0.05, 0.12) % 1, random.uniform(0.8, 1), random.uniform(150, 235))
    return (1 + 0.2 * (light - light.mean()) / (light.std() + 10)) * colour


def _oval(side: int, random: np.random.Generator) -> np.ndarray:
    line, radius = np.linspace(-1, 1, side), random.uniform(0.25, 0.6)
    left, top = random.uniform(-0.5, 0.5, 2)
    return np.clip((radius - np.hypot(line - left, (line[:, None] - top) / 1.3)) * side / 5, 0, 1)[..., None]


def _ramp(side: int, random: np.random.Generator) -> np.ndarray:
    """(side, side, 1), from about -1 to 1 in a random direction."""
    angle, line = random.uniform(0, 2 * np.pi), np.linspace(-1, 1, side)
    return (np.cos(angle) * line + np.sin(angle) * line[:, None])[..., None]


def _beyond_a_line(side: int, random: np.random.Generator) -> np.ndarray:
    return np.clip((_ramp(side, random) - random.uniform(0.1, 0.6)) * side / 3, 0, 1)
