"""The colour losses: the painting's histogram, and its nearest colour for each colour of a photo.

A histogram says how much green there should be, but not where, so on its own a rare colour comes out as specks or
not at all. The nearest colour is sought in (brightness, red against green, yellow against blue).
"""

import chainer
import numpy as np

from style.nn.arrays import Array, xp_of
from style.nn.blas import dot, matmul
from style.predictor.statistics import LUMA
from style.training.losses.perceptual import blended, pixel_mean

OPPONENTS = np.column_stack([LUMA, [1, -1, 0], [0.5, 0.5, -1]]).astype(np.float32)  # from RGB to those colours

# The histogram has thresholds at these percentiles along these directions in RGB.
_PERCENTILES = 1, 5, 16, 37, 63, 84, 95, 99
_HUES = np.cos(np.arange(6) * np.pi / 6 - np.arange(3)[:, None] * 2 * np.pi / 3)
_DIRECTIONS = np.hstack([_HUES, np.ones((3, 1)), np.eye(3), 0.3 + _HUES[:, ::3], 0.3 - _HUES[:, ::3]])
_HISTOGRAM_PACE = 0.3  # colours differ most from crop to crop, so their running error remembers longer

_MAIN_COLOURS = 24
_METRIC = np.array([0.3, 1, 1], np.float32)  # hue decides more than brightness
_SATURATION = 1.5  # photos are duller than paintings
_SOFTNESS = 0.2  # of the choice among the main colours, as a share of the hues' spread
_CAST = 0.6  # how far grey moves towards the painting's mean colour


def _distances(colours: Array, centres: Array) -> Array:
    """Squared, as (colours, centres)."""
    return ((colours[:, None] - centres) ** 2).sum(2)


def _find_main_colours(colours: np.ndarray) -> np.ndarray:
    """k-means, begun from the colours furthest apart so that rare ones keep a centre."""
    centres = colours.mean(0, keepdims=True)
    while len(centres) < _MAIN_COLOURS:
        centres = np.vstack([centres, colours[_distances(colours, centres).min(1).argmax()]])
    for _ in range(4):
        nearest = _distances(colours, centres).argmin(1)
        for index in np.unique(nearest):
            centres[index] = colours[nearest == index].mean(0)
    return centres


class NearestColourLoss:
    """Draws each hue towards the painting's colour that is nearest to the photo's."""

    def __init__(self, painting: Array) -> None:
        """Finds the main colours of a small `painting` of (pictures, height, width, 3)."""
        xp, colours = xp_of(painting), chainer.cuda.to_cpu(painting).reshape(-1, 3)
        self._spread = float(colours[:, 1:].var(0).sum()) + 0.02  # of the hues, with a floor for grey paintings
        # In a two-tone painting brightness sets the hue, and the photo's hue would fight it. There the weight is 0.
        covariance = np.cov(colours.T)
        explained = (covariance[0, 1:] ** 2).sum() / (covariance[0, 0] + 1e-6) / self._spread
        self._weight = float(np.clip((0.65 - explained) / 0.2, 0, 1))
        self._centres = xp.asarray(_find_main_colours(colours * _METRIC))
        self._scale = xp.asarray(_METRIC * np.array([1, _SATURATION, _SATURATION], np.float32))
        self._shift = xp.asarray(_METRIC * _CAST * colours.mean(0))

    def hues_for(self, photos: Array) -> Array:
        """The last two channels of the nearest colours, blended so that gradients stay smooth."""
        xp = xp_of(photos)
        apart = _distances(photos.reshape(-1, 3) * self._scale + self._shift, self._centres)
        weights = xp.exp((apart.min(1, keepdims=True) - apart) / (_SOFTNESS * self._spread))
        return (matmul(weights, self._centres)[:, 1:] / weights.sum(1, keepdims=True)).reshape(*photos.shape[:3], 2)

    def __call__(self, hues: Array, photos: Array) -> tuple[Array, Array]:
        """The squared error from `hues_for(photos)`, relative to the spread of the painting's hues."""
        error, scale = hues - self.hues_for(photos), 2 * self._weight / (hues.size * self._spread)
        return (error * error).sum() * scale, error * (2 * scale)


class HistogramLoss:
    """The mean squared difference of cumulative colour histograms, which have soft thresholds."""

    def __init__(self, painting: Array) -> None:
        """Places the thresholds, and measures how much of an RGB `painting` lies beyond each."""
        colours = chainer.cuda.to_cpu(painting).reshape(-1, 3)
        places = np.percentile(colours @ _DIRECTIONS, _PERCENTILES, axis=0)
        widths = np.maximum(0.6 * np.gradient(places, axis=0), 0.08).ravel()
        directions, offsets = np.tile(_DIRECTIONS, len(places)) / widths, -places.ravel() / widths
        shares = np.tanh(colours @ directions + offsets).mean(0)
        # Greatest in the tails, as in the Anderson-Darling distance, or rare colours would be lost.
        weights = 0.5 / (1.01 - shares**2)
        arrays = (xp_of(painting).asarray(each, painting.dtype) for each in (directions, offsets, shares, weights))
        self._directions, self._offsets, self.shares, self._weights = arrays

    def __call__(self, pixels: Array, running_error: Array, sample_share: float) -> tuple[Array, Array, Array]:
        beyond = xp_of(pixels).tanh(matmul(pixels.reshape(-1, 3), self._directions) + self._offsets)
        beyond = beyond.reshape(len(pixels), -1, len(self.shares))
        error = pixel_mean(beyond) - self.shares
        mixed, step = blended(error, running_error, sample_share)
        gradient = (1 - beyond * beyond) * (mixed * self._weights * (2 / beyond.size))
        value = dot(error, error * self._weights) / error.size
        return value, matmul(gradient.reshape(-1, len(self.shares)), self._directions.T), step * _HISTOGRAM_PACE
