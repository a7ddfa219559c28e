"""Stateless losses on (photos, height, width, channels) arrays.

Each returns its mean over the photos together with its gradient, which is cheaper than a graph of small functions.
Each is relative to the spread of its target, so one set of weights suits any painting and either loss network.

`style` and `palette` also take a `running_error`: the mean of their error over recent crops. Asking every crop to
hold the whole painting gives one even texture that buries the subject. So only `sample_share` of the gradient comes
from a crop's own error, and the rest from the running error: the crops must match the painting on average.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import chainer
import numpy as np

from style.model.lowering import Array
from style.nn.node import Node
from style.system import threads

_PALETTE_PACE = 0.3  # colours differ most from crop to crop, so their habit remembers longer
Scored = tuple[Array, Array]  # the loss, and its gradient


class Loss(Node):
    """`weight * function(*inputs, *arguments)` as a Chainer function.

    A second input is a `running_error`, whose step stands in for its gradient and is not weighted.
    """

    def __init__(self, weight: float, function: Callable[..., tuple[Array, ...]], *arguments: Any) -> None:
        self.weight, self.function, self.arguments = weight, function, arguments

    def compute(self, *inputs: Array) -> Array:
        value, gradient, *self.others = self.function(*inputs, *self.arguments)
        self.gradient = gradient.reshape(inputs[0].shape)
        return self.xp.asarray(value * self.weight, inputs[0].dtype)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array, ...]:
        return self.gradient * (gy * self.weight), *self.others


def _blended(error: Array, running_error: Array, sample_share: float) -> tuple[Array, Array]:
    """Each photo's error mixed with the running one, and the step that would take the running one to their mean."""
    return sample_share * error + (1 - sample_share) * running_error, running_error - error.sum(0) / len(error)


def _xp(x: Array) -> Any:
    return chainer.backend.get_array_module(x)


def _flat(x: Array) -> Array:
    return x.reshape(len(x), -1, x.shape[-1])


def _mean(x: Array) -> Array:
    """Over the pixels of (photos, pixels, channels), as (photos, 1, channels). One product serves all photos."""
    photos, pixels, channels = x.shape
    rows = _xp(x).eye(photos, dtype=x.dtype)[:, :, None] * _xp(x).full(pixels, 1 / pixels, x.dtype)
    return rows.reshape(photos, -1).dot(x.reshape(-1, channels))[:, None]


def _dot(a: Array, b: Array) -> Array:
    return a.ravel().dot(b.ravel()) if isinstance(a, np.ndarray) else (a * b).sum()


@dataclass(frozen=True)
class StyleTarget:
    mean: Array
    covariance: Array
    spread: float  # the covariance's trace
    energy: float  # its squared Frobenius norm


def style_target_of(features: Array) -> StyleTarget:
    flat = chainer.cuda.to_cpu(features).reshape(-1, features.shape[-1])
    mean = flat.mean(0, np.float64).astype(flat.dtype)
    centred = flat - mean
    covariance = centred.T @ centred / len(flat)
    # The floor keeps a blank painting from dividing by zero.
    floor = 1e-3 * float(mean @ mean) + 1e-6
    spread, energy = float(np.trace(covariance)) + floor, float((covariance.astype(float) ** 2).sum()) + floor**2
    return StyleTarget(_xp(features).asarray(mean), _xp(features).asarray(covariance), spread, energy)


def style(
    features: Array, running_error: Array, target: StyleTarget, sample_share: float
) -> tuple[Array, Array, Array]:
    """|μ - μt|² / trace Σt + ¼ |Σ - Σt|² / |Σt|², for each photo's mean μ and covariance Σ.

    `running_error` is (channels + 1, channels): the errors of Σ, then of μ.
    """
    xp, flat = _xp(features), _flat(features)
    photos, pixels, channels = flat.shape
    mean = _mean(flat)
    centred = flat - mean
    pieces = [(n, part) for n in range(photos) for part in threads.parts(pixels, threads.cores())]
    products = xp.empty((len(pieces), channels, channels), flat.dtype)
    threads.parallel_map(
        lambda i: xp.dot(centred[pieces[i]].T, centred[pieces[i]], out=products[i]), range(len(pieces))
    )
    if len(pieces) > photos:
        products = products.reshape(photos, -1, channels, channels).sum(1)
    errors = xp.concatenate([products / pixels - target.covariance, mean - target.mean], 1)
    error, shift = errors[:, :-1], errors[:, -1:]
    value = (_dot(shift, shift) / target.spread + _dot(error, error) / (4 * target.energy)) / photos
    errors, step = _blended(errors, running_error, sample_share)
    error, shift = errors[:, :-1] / (target.energy * pixels * photos), errors[:, -1:]
    gradient = xp.empty_like(centred)
    threads.parallel_map(lambda piece: xp.dot(centred[piece], error[piece[0]], out=gradient[piece]), pieces)
    gradient += shift * (2 / (target.spread * pixels * photos))
    return value, gradient, step


def _standardised(x: Array, floor: float) -> tuple[Array, Array]:
    centred = _flat(x) - _mean(_flat(x))
    inverse = (_mean(centred * centred) + floor) ** -0.5
    return centred * inverse, inverse


def content(features: Array, original: Array, floor: float) -> Scored:
    """Mean squared difference once each channel is standardised: the photo gives the shapes, not the colours.

    `floor` is added to each variance, so that flat channels count little.
    """
    ours, inverse = _standardised(features, floor)
    error = ours - _standardised(original, floor)[0]
    return _dot(error, error) / error.size, (error - ours * _mean(error * ours)) * (inverse * (2 / error.size))


@dataclass(frozen=True)
class ColourHistogram:
    """Soft thresholds along directions in colour space, and how much of the painting lies beyond each."""

    directions: Array  # (3, thresholds)
    offsets: Array
    shares: Array
    weights: Array  # greatest in the tails, as in the Anderson-Darling distance, or rare colours would be lost


def histogram_of(pixels: Array) -> ColourHistogram:
    colours = chainer.cuda.to_cpu(pixels).reshape(-1, 3)
    hues = np.arange(6) * np.pi / 6
    chroma = np.cos(hues - np.arange(3)[:, None] * 2 * np.pi / 3)
    directions = np.hstack([chroma, np.ones((3, 1)), np.eye(3), 0.3 + chroma[:, ::3], 0.3 - chroma[:, ::3]])
    places = np.percentile(colours @ directions, [1, 5, 16, 37, 63, 84, 95, 99], axis=0)
    widths = np.maximum(0.6 * np.gradient(places, axis=0), 0.08).ravel()
    directions, offsets = np.tile(directions, len(places)) / widths, -places.ravel() / widths
    shares = np.tanh(colours @ directions + offsets).mean(0)
    weights = 0.5 / (1.01 - shares**2)
    return ColourHistogram(
        *(_xp(pixels).asarray(array, pixels.dtype) for array in (directions, offsets, shares, weights))
    )


def palette(
    pixels: Array, running_error: Array, target: ColourHistogram, sample_share: float
) -> tuple[Array, Array, Array]:
    """Mean squared difference of cumulative colour histograms."""
    beyond = _xp(pixels).tanh(pixels.reshape(-1, 3).dot(target.directions) + target.offsets)
    beyond = beyond.reshape(len(pixels), -1, len(target.offsets))
    error = _mean(beyond) - target.shares
    blended, step = _blended(error, running_error, sample_share)
    gradient = (1 - beyond * beyond) * (blended * target.weights * (2 / beyond.size))
    value = _dot(error, error * target.weights) / error.size
    return value, gradient.reshape(-1, len(target.offsets)).dot(target.directions.T), step * _PALETTE_PACE


def variation(pixels: Array) -> Scored:
    """Total variation: the squared differences between neighbours, for each value."""
    down, across = pixels[:, 1:] - pixels[:, :-1], pixels[:, :, 1:] - pixels[:, :, :-1]
    gradient = _xp(pixels).zeros_like(pixels)
    gradient[:, 1:] += down
    gradient[:, :-1] -= down
    gradient[:, :, 1:] += across
    gradient[:, :, :-1] -= across
    return (_dot(down, down) + _dot(across, across)) / pixels.size, gradient * (2 / pixels.size)


def outlier_loss(x: Array, limit: float) -> Scored:
    """Mean squared excess over ±`limit`."""
    over = x - x.clip(-limit, limit)
    return _dot(over, over) / over.size, over * (2 / over.size)
