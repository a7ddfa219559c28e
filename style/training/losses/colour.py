"""The colour losses: the painting's histogram, and its nearest colour for each colour of a photo.

A histogram says how much green there should be, but not where, so on its own a rare colour comes out as specks or
not at all. Colours here are (brightness, red against green, yellow against blue).
"""

from dataclasses import dataclass

import chainer
import numpy as np

from style.nn.arrays import Array
from style.nn.blas import dot, matmul
from style.predictor.statistics import COLOUR_DIRECTIONS, colour_quantiles, hue_independence, hue_spread
from style.training.losses.perceptual import blended, pixel_mean, xp_of

_HISTOGRAM_PACE = 0.3  # colours differ most from crop to crop, so their running error remembers longer
_COUNT = 24
_METRIC = np.array([0.3, 1, 1], np.float32)  # hue decides more than brightness
_SATURATION = 1.5  # photos are duller than paintings
_CAST = 0.6  # how far grey moves towards the painting's mean colour


def distances(colours: Array, centres: Array) -> Array:
    """Squared, as (colours, centres)."""
    return ((colours[:, None] - centres) ** 2).sum(2)


def clusters(colours: np.ndarray) -> np.ndarray:
    """k-means, begun from the colours furthest apart so that rare ones keep a centre."""
    centres = colours.mean(0, keepdims=True)
    while len(centres) < _COUNT:
        centres = np.vstack([centres, colours[distances(colours, centres).min(1).argmax()]])
    for _ in range(4):
        nearest = distances(colours, centres).argmin(1)
        for index in np.unique(nearest):
            centres[index] = colours[nearest == index].mean(0)
    return centres


class NearestColourLoss:
    """Draws each hue towards the painting's colour that is nearest to the photo's."""

    def __init__(self, painting: Array) -> None:
        """Finds the main colours of a small `painting` of (pictures, height, width, 3)."""
        xp, colours = chainer.backend.get_array_module(painting), chainer.cuda.to_cpu(painting).reshape(-1, 3)
        self._spread = hue_spread(colours)
        self._weight = hue_independence(colours)
        self._centres = xp.asarray(clusters(colours * _METRIC))
        self._scale = xp.asarray(_METRIC * np.array([1, _SATURATION, _SATURATION], np.float32))
        self._shift = xp.asarray(_METRIC * _CAST * colours.mean(0))

    def hues_for(self, photos: Array) -> Array:
        """The last two channels of the nearest colours, blended so that gradients stay smooth."""
        xp = chainer.backend.get_array_module(photos)
        apart = distances(photos.reshape(-1, 3) * self._scale + self._shift, self._centres)
        weights = xp.exp((apart.min(1, keepdims=True) - apart) / (0.2 * self._spread))
        return (matmul(weights, self._centres)[:, 1:] / weights.sum(1, keepdims=True)).reshape(*photos.shape[:3], 2)

    def mismatch(self, hues: Array, wanted: Array) -> tuple[Array, Array]:
        """A loss: the squared error, relative to the spread of the painting's hues."""
        error, scale = hues - wanted, 2 * self._weight / (hues.size * self._spread)
        return (error * error).sum() * scale, error * (2 * scale)


@dataclass(frozen=True)
class ColourHistogram:
    """Soft thresholds along directions in colour space, and how much of the painting lies beyond each."""

    directions: Array  # (3, thresholds)
    offsets: Array
    shares: Array
    weights: Array  # greatest in the tails, as in the Anderson-Darling distance, or rare colours would be lost


def histogram_of(pixels: Array) -> ColourHistogram:
    colours = chainer.cuda.to_cpu(pixels).reshape(-1, 3)
    directions, places = COLOUR_DIRECTIONS, colour_quantiles(colours)
    widths = np.maximum(0.6 * np.gradient(places, axis=0), 0.08).ravel()
    directions, offsets = np.tile(directions, len(places)) / widths, -places.ravel() / widths
    shares = np.tanh(colours @ directions + offsets).mean(0)
    weights = 0.5 / (1.01 - shares**2)
    return ColourHistogram(
        *(xp_of(pixels).asarray(array, pixels.dtype) for array in (directions, offsets, shares, weights))
    )


def histogram_loss(
    pixels: Array, running_error: Array, target: ColourHistogram, sample_share: float
) -> tuple[Array, Array, Array]:
    """Mean squared difference of cumulative colour histograms."""
    beyond = xp_of(pixels).tanh(matmul(pixels.reshape(-1, 3), target.directions) + target.offsets)
    beyond = beyond.reshape(len(pixels), -1, len(target.offsets))
    error = pixel_mean(beyond) - target.shares
    mixed, step = blended(error, running_error, sample_share)
    gradient = (1 - beyond * beyond) * (mixed * target.weights * (2 / beyond.size))
    value = dot(error, error * target.weights) / error.size
    return value, matmul(gradient.reshape(-1, len(target.offsets)), target.directions.T), step * _HISTOGRAM_PACE
