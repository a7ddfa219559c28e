"""Losses on (photos, height, width, channels) arrays.

Each returns its mean over the photos together with its gradient, which is cheaper than a graph of small functions.
Each is relative to the spread of its target, so one set of weights suits any painting and either loss network.

`StyleLoss` and `HistogramLoss` also take a `running_error`: the mean of their error over recent crops. Asking every
crop to hold the whole painting gives one even texture that buries the subject. So only `sample_share` of the gradient
comes from a crop's own error, and the rest from the running error: the crops must match the painting on average.
"""

from collections.abc import Callable
from typing import Any

import chainer
import numpy as np

from style.nn.arrays import Array, xp_of
from style.nn.blas import dot, matmul
from style.nn.node import Node
from style.predictor.statistics import CELL
from style.system import threads

_GRID_PERIOD, _GRID_BLOCK = 4, 32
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


def blended(error: Array, running_error: Array, sample_share: float) -> tuple[Array, Array]:
    """Each photo's error mixed with the running one, and the step that would take the running one to their mean."""
    return sample_share * error + (1 - sample_share) * running_error, running_error - error.sum(0) / len(error)


def cells_of(x: Array) -> Array:
    """(photos, height, width, ...) as (photos, rows, CELL, columns, CELL, ...), less what is left over."""
    rows, columns = x.shape[1] // CELL, x.shape[2] // CELL
    return x[:, : rows * CELL, : columns * CELL].reshape(len(x), rows, CELL, columns, CELL, *x.shape[3:])


def cell_mean(cells: Array) -> Array:
    return cells.sum(2, keepdims=True).sum(4, keepdims=True) / CELL**2


def _flat(x: Array) -> Array:
    return x.reshape(len(x), -1, x.shape[-1])


def pixel_mean(x: Array) -> Array:
    """Over the pixels of (photos, pixels, channels), as (photos, 1, channels). One product serves all photos."""
    photos, pixels, channels = x.shape
    rows = xp_of(x).eye(photos, dtype=x.dtype)[:, :, None] * xp_of(x).full(pixels, 1 / pixels, x.dtype)
    return matmul(rows.reshape(photos, -1), x.reshape(-1, channels))[:, None]


class StyleLoss:
    """|μ - μt|² / trace Σt + ¼ |Σ - Σt|² / |Σt|², for each photo's mean μ and covariance Σ of some features."""

    def __init__(self, target: Array) -> None:
        """Measures μt and Σt in the painting's features."""
        flat = chainer.cuda.to_cpu(target).reshape(-1, target.shape[-1])
        mean = flat.mean(0, np.float64).astype(flat.dtype)
        centred = flat - mean
        covariance = centred.T @ centred / len(flat)
        floor = 1e-3 * float(mean @ mean) + 1e-6  # keeps a blank painting from dividing by zero
        self.spread = float(np.trace(covariance)) + floor
        self.energy = float((covariance.astype(float) ** 2).sum()) + floor**2
        self.mean, self.covariance = xp_of(target).asarray(mean), xp_of(target).asarray(covariance)

    def __call__(self, features: Array, running_error: Array, sample_share: float) -> tuple[Array, Array, Array]:
        """`running_error` is (channels + 1, channels): the errors of Σ, then of μ."""
        xp, flat = xp_of(features), _flat(features)
        photos, pixels, channels = flat.shape
        mean = pixel_mean(flat)
        centred = flat - mean
        pieces = [(n, part) for n in range(photos) for part in threads.parts(pixels, threads.cores())]
        products = xp.empty((len(pieces), channels, channels), flat.dtype)
        threads.parallel_map(
            lambda i: matmul(centred[pieces[i]].T, centred[pieces[i]], out=products[i]), range(len(pieces))
        )
        if len(pieces) > photos:
            products = products.reshape(photos, -1, channels, channels).sum(1)
        errors = xp.concatenate([products / pixels - self.covariance, mean - self.mean], 1)
        error, shift = errors[:, :-1], errors[:, -1:]
        value = (dot(shift, shift) / self.spread + dot(error, error) / (4 * self.energy)) / photos
        errors, step = blended(errors, running_error, sample_share)
        error, shift = errors[:, :-1] / (self.energy * pixels * photos), errors[:, -1:]
        gradient = xp.empty_like(centred)
        threads.parallel_map(lambda piece: matmul(centred[piece], error[piece[0]], out=gradient[piece]), pieces)
        gradient += shift * (2 / (self.spread * pixels * photos))
        return value, gradient, step


def _standardised(x: Array, floor: float) -> tuple[Array, Array]:
    centred = _flat(x) - pixel_mean(_flat(x))
    inverse = (pixel_mean(centred * centred) + floor) ** -0.5
    return centred * inverse, inverse


def content_loss(features: Array, original: Array, floor: float) -> Scored:
    """Mean squared difference once each channel is standardised: the photo gives the shapes, not the colours.

    `floor` is added to each variance, so that flat channels count little.
    """
    ours, inverse = _standardised(features, floor)
    error = ours - _standardised(original, floor)[0]
    return dot(error, error) / error.size, (error - ours * pixel_mean(error * ours)) * (inverse * (2 / error.size))


def variation_loss(pixels: Array) -> Scored:
    """Total variation: the squared differences between neighbours, for each value."""
    down, across = pixels[:, 1:] - pixels[:, :-1], pixels[:, :, 1:] - pixels[:, :, :-1]
    gradient = xp_of(pixels).zeros_like(pixels)
    gradient[:, 1:] += down
    gradient[:, :-1] -= down
    gradient[:, :, 1:] += across
    gradient[:, :, :-1] -= across
    return (dot(down, down) + dot(across, across)) / pixels.size, gradient * (2 / pixels.size)


def outlier_loss(x: Array, limit: float) -> Scored:
    """Mean squared excess over ±`limit`."""
    over = x - x.clip(-limit, limit)
    return dot(over, over) / over.size, over * (2 / over.size)


def grid_loss(pixels: Array) -> Scored:
    """Mean square of what repeats every 4 pixels within each 32-pixel block: the network's own grid."""
    photos, height, width, channels = pixels.shape
    rows, columns, repeats = height // _GRID_BLOCK, width // _GRID_BLOCK, _GRID_BLOCK // _GRID_PERIOD
    inside = slice(None), slice(rows * _GRID_BLOCK), slice(columns * _GRID_BLOCK)
    blocks = pixels[inside].reshape(photos, rows, repeats, _GRID_PERIOD, columns, repeats, _GRID_PERIOD, channels)
    phases = blocks.sum(2, keepdims=True).sum(5, keepdims=True) / repeats**2
    phases -= phases.sum(3, keepdims=True).sum(6, keepdims=True) / _GRID_PERIOD**2
    spread, gradient = xp_of(pixels).empty(blocks.shape, pixels.dtype), xp_of(pixels).zeros_like(pixels)
    spread[...] = phases * (2 / blocks.size)
    gradient[inside] = spread.reshape(photos, rows * _GRID_BLOCK, columns * _GRID_BLOCK, channels)
    return dot(phases, phases) / phases.size, gradient
