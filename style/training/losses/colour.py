"""Picks a colour from the painting for each colour of a photo.

A histogram says how much green there should be, but not where, so on its own a rare colour comes out as specks or
not at all. Colours here are (brightness, red against green, yellow against blue).
"""

import chainer
import numpy as np

from style.model.lowering import Array

_COUNT = 24
_METRIC = np.array([0.3, 1, 1], np.float32)  # hue decides more than brightness
_SATURATION = 1.5  # photos are duller than paintings
_CAST = 0.6  # how far grey moves towards the painting's mean colour


def _distances(colours: Array, centres: Array) -> Array:
    """Squared, as (colours, centres)."""
    return ((colours[:, None] - centres) ** 2).sum(2)


def _clusters(colours: np.ndarray) -> np.ndarray:
    """k-means, begun from the colours furthest apart so that rare ones keep a centre."""
    centres = colours.mean(0, keepdims=True)
    while len(centres) < _COUNT:
        centres = np.vstack([centres, colours[_distances(colours, centres).min(1).argmax()]])
    for _ in range(4):
        nearest = _distances(colours, centres).argmin(1)
        for index in np.unique(nearest):
            centres[index] = colours[nearest == index].mean(0)
    return centres


def _independence(colours: np.ndarray, spread: float) -> float:
    """1, falling to 0 for a two-tone picture: there brightness sets the hue, and the photo's hue would fight it."""
    covariance = np.cov(colours.T)
    explained = (covariance[0, 1:] ** 2).sum() / (covariance[0, 0] + 1e-6) / spread
    return float(np.clip((0.65 - explained) / 0.2, 0, 1))


class NearestColourLoss:
    def __init__(self, painting: Array) -> None:
        """`painting` is (pictures, height, width, 3), and small."""
        xp, colours = chainer.backend.get_array_module(painting), chainer.cuda.to_cpu(painting).reshape(-1, 3)
        self._spread = float(colours[:, 1:].var(0).sum()) + 0.02
        self._weight = _independence(colours, self._spread)
        self._centres = xp.asarray(_clusters(colours * _METRIC))
        self._scale = xp.asarray(_METRIC * np.array([1, _SATURATION, _SATURATION], np.float32))
        self._shift = xp.asarray(_METRIC * _CAST * colours.mean(0))

    def hues_for(self, photos: Array) -> Array:
        """The last two channels of the nearest pigments, blended so that gradients stay smooth."""
        xp = chainer.backend.get_array_module(photos)
        distances = _distances(photos.reshape(-1, 3) * self._scale + self._shift, self._centres)
        weights = xp.exp((distances.min(1, keepdims=True) - distances) / (0.2 * self._spread))
        return (weights.dot(self._centres)[:, 1:] / weights.sum(1, keepdims=True)).reshape(*photos.shape[:3], 2)

    def mismatch(self, hues: Array, wanted: Array) -> tuple[Array, Array]:
        """A loss: the squared error, relative to the spread of the painting's hues."""
        error, scale = hues - wanted, 2 * self._weight / (hues.size * self._spread)
        return (error * error).sum() * scale, error * (2 * scale)
