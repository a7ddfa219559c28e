"""Which way strokes run. Left alone, a network hatches every flat area in one direction.

A direction is a pair (cos 2θ, sin 2θ) for each cell of a picture. Its length is 1 for parallel lines and 0 for none.
"""

from dataclasses import dataclass

import chainer

from style.nn.arrays import Array
from style.predictor.statistics import CELL, FLAT


def _cells(x: Array) -> Array:
    """(photos, height, width) as (photos, rows, CELL, columns, CELL), less what is left over."""
    rows, columns = x.shape[1] // CELL, x.shape[2] // CELL
    return x[:, : rows * CELL, : columns * CELL].reshape(len(x), rows, CELL, columns, CELL)


def _mean(cells: Array) -> Array:
    return cells.sum(2, keepdims=True).sum(4, keepdims=True) / CELL**2


@dataclass(frozen=True)
class _Slopes:
    falling: Array  # differences along one diagonal, in cells
    rising: Array
    energy: Array  # for each cell, plus FLAT
    cosine: Array
    sine: Array


def _slopes(luma: Array) -> _Slopes:
    """The diagonal differences of (photos, height, width, 1), and each cell's direction."""
    falling = _cells(luma[:, 1:, 1:, 0] - luma[:, :-1, :-1, 0])
    rising = _cells(luma[:, 1:, :-1, 0] - luma[:, :-1, 1:, 0])
    first, second = _mean(falling * falling), _mean(rising * rising)
    energy = first + second + FLAT
    return _Slopes(falling, rising, energy, (first - second) / energy, 2 * _mean(falling * rising) / energy)


def guide(luma: Array, noise: Array) -> tuple[Array, Array]:
    """The photo's own direction where it has detail, and the noise's where it is flat."""
    photo, flow = _slopes(luma), _slopes(noise)
    flat = FLAT / photo.energy
    return photo.cosine + flat * flow.cosine, photo.sine + flat * flow.sine


def direction_loss(luma: Array, wanted: tuple[Array, Array], length: float) -> tuple[Array, Array]:
    """The squared shortfall of each cell's direction along the `wanted` one, if it is to have this `length`."""
    xp = chainer.backend.get_array_module(luma)
    if min(luma.shape[1:3]) <= CELL:
        return xp.zeros((), luma.dtype), xp.zeros_like(luma)
    ours, (cosine, sine) = _slopes(luma), wanted
    along = ours.cosine * cosine + ours.sine * sine
    shortfall = (length * (cosine * cosine + sine * sine) ** 0.5 - along).clip(0, None)
    scale = shortfall / ours.energy * (-4 / (shortfall.size * CELL**2))
    photos, rows, _, columns, _ = ours.falling.shape
    height, width = rows * CELL, columns * CELL
    falling = (ours.falling * (scale * (cosine - along)) + ours.rising * (scale * sine)).reshape(photos, height, width)
    rising = (ours.falling * (scale * sine) - ours.rising * (scale * (cosine + along))).reshape(photos, height, width)
    gradient = xp.zeros(luma.shape[:3], luma.dtype)
    gradient[:, 1 : height + 1, 1 : width + 1] += falling
    gradient[:, :height, :width] -= falling
    gradient[:, 1 : height + 1, :width] += rising
    gradient[:, :height, 1 : width + 1] -= rising
    return (shortfall * shortfall).sum() / shortfall.size, gradient
