"""Abstracts a photo into flat strokes that follow its edges. The predictor learns to paint on this.

This is coherence-enhancing filtering: Weickert, 2003; Kyprianidis and Kang, 2011.
"""

import functools

import numpy as np
from PIL import Image

from style.pipeline import skin

_FLAT_RADIUS = 4.5
_SLOPE = 5  # levels a pixel, at which a photo has shapes of its own
_SEED, _FLAT_CALM = 1.4, 0.12
_STROKE = np.arange(-7.5, 8, 1.5, dtype=np.float32)  # where a stroke is sampled, in pixels from its middle
_DIRECTION_BLUR, _EDGE_BLUR, _EDGE_SHIFT = 4, 2, 1.5


def underpainting(
    photo: np.ndarray, quilt: np.ndarray, amount: float, on_skin: float = 0.3
) -> tuple[np.ndarray, np.ndarray]:
    """The uint8 RGB `photo` in strokes, and the share of the quilt that each pixel should then take.

    `quilt` is its brightness under the photo, in the photo's levels. Where the photo has shapes of its own, it is
    also drawn into them. Strokes grow with `amount`, and are short on skin, whose share is `on_skin`.
    """
    planes, size = photo.transpose(2, 0, 1).astype(np.float32), 1.25 * amount**0.4
    face = near_skin(photo)
    length, across = size * (1 - 0.68 * face), _across_edges(planes, size)
    planes = _drawn(planes, across, size, length)
    planes += (1 - face) * (_flattened(planes, _FLAT_RADIUS * size) - planes)
    slope = smoothed(np.hypot(*np.gradient(planes.mean(0))), 3)
    free, calm = (
        1 / (1 + (slope / _SLOPE) ** 2),
        1 - (1 - on_skin) * np.minimum(1, 1.5 * smoothed(_smooth_skin(photo), 5)),
    )
    across = _across_edges(planes, size)
    planes += smoothed(quilt, 1) * (_SEED * (1 - free) ** 0.5 * (1 - 0.75 * face))
    planes = _drawn(planes, across, size, length)
    return (planes + 0.5).clip(0, 255).astype(np.uint8).transpose(1, 2, 0), (1 - _FLAT_CALM * free) * calm


def near_skin(photo: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each pixel. It takes in eyes and mouths."""
    return np.minimum(1, 2 * smoothed(skin.colour_likeness(Image.fromarray(photo)), 5))


def _smooth_skin(photo: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each pixel. Fur, sand and brick have the colour of skin, but are rough."""
    light = photo.mean(2, np.float32)
    rough = smoothed(np.abs(light - smoothed(light, 1.2)), 3) / (smoothed(light, 3) + 60)
    return smoothed(skin.colour_likeness(Image.fromarray(photo)), 2) * np.clip(2 - rough / 0.022, 0, 1)


def _flattened(planes: np.ndarray, radius: float) -> np.ndarray:
    """Kuwahara's filter: each pixel takes the mean colour of the evenest of the areas around it."""
    means = smoothed(planes, 0.55 * radius)
    weights = ((smoothed(np.square(planes).mean(0), 0.55 * radius) - np.square(means).mean(0)).clip(0) / 40 + 1) ** -3
    weighted, angles = np.concatenate([means * weights, weights[None]]), np.arange(8) * np.pi / 4
    total = weighted + sum(_nearest(weighted, radius * np.array([np.sin(each), np.cos(each)])) for each in angles)
    return total[:3] / total[3]


def _drawn(planes: np.ndarray, across: np.ndarray, size: float, length: np.ndarray) -> np.ndarray:
    along = np.stack([across[1], -across[0]]) * length
    return _sharpened(np.mean([_nearest(planes, along * distance) for distance in _STROKE], 0), across, size, length)


def smoothed(planes: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of (..., height, width)."""
    return _blur_matrix(planes.shape[-2], round(sigma, 1)) @ planes @ _blur_matrix(planes.shape[-1], round(sigma, 1)).T


@functools.lru_cache(256)
def _blur_matrix(side: int, sigma: float) -> np.ndarray:
    distances = np.abs(np.arange(side) - np.arange(side)[:, None]) / sigma
    matrix = np.exp(-(distances**2) / 2) * (distances < 4)
    return (matrix / matrix.sum(1, keepdims=True)).astype(np.float32)


def _across_edges(planes: np.ndarray, size: float) -> np.ndarray:
    """Unit vectors (2, height, width), rows first, in which the colour changes most."""
    down, right = np.gradient(smoothed(planes, 1.2), axis=(1, 2))
    tensor = np.stack([2 * down * right, right**2 - down**2]).sum(1)
    angle = np.arctan2(*smoothed(tensor, size * _DIRECTION_BLUR)) / 2
    return np.stack([np.sin(angle), np.cos(angle)])


def _sharpened(planes: np.ndarray, across: np.ndarray, size: float, length: np.ndarray) -> np.ndarray:
    """A shock filter: a pixel near an edge takes its colour from further away from it."""
    slopes = np.stack(np.gradient(smoothed(planes.mean(0), size * _EDGE_BLUR)))
    bend = (np.stack(np.gradient(slopes, axis=(1, 2))) * across * across[:, None]).sum((0, 1))
    shift = across * (-_EDGE_SHIFT * length * np.tanh(7 * bend) * np.tanh(6 * (slopes * across).sum(0)))
    return np.mean([_nearest(planes, shift * share) for share in (0.7, 1, 1.3)], 0)


def _nearest(planes: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The pixel that lies `shift` away from each."""
    _, height, width = planes.shape
    rows = (np.rint(shift[0]).astype(int) + np.arange(height)[:, None]).clip(0, height - 1)
    columns = (np.rint(shift[1]).astype(int) + np.arange(width)).clip(0, width - 1)
    return planes.reshape(len(planes), -1).take(rows * width + columns, 1)
