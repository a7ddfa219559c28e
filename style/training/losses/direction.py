"""Which way strokes run. Left alone, a network hatches every flat area in one direction.

A direction is a pair (cos 2θ, sin 2θ) for each cell of a picture. Its length is 1 for parallel lines and 0 for none.
"""

from dataclasses import dataclass

from style.nn.arrays import Array, xp_of
from style.predictor.statistics import CELL, FLAT
from style.training.losses.perceptual import cell_mean, cells_of


@dataclass(frozen=True)
class _Slopes:
    falling: Array  # differences along one diagonal, in cells
    rising: Array
    energy: Array  # for each cell, plus FLAT
    cosine: Array
    sine: Array


def _slopes(luma: Array) -> _Slopes:
    """The diagonal differences of (photos, height, width, 1), and each cell's direction."""
    falling = cells_of(luma[:, 1:, 1:, 0] - luma[:, :-1, :-1, 0])
    rising = cells_of(luma[:, 1:, :-1, 0] - luma[:, :-1, 1:, 0])
    first, second = cell_mean(falling * falling), cell_mean(rising * rising)
    energy = first + second + FLAT
    return _Slopes(falling, rising, energy, (first - second) / energy, 2 * cell_mean(falling * rising) / energy)


def wanted_directions(luma: Array, swirls: Array) -> tuple[Array, Array]:
    """The photo's own direction where it has detail, and the pattern's where it is flat."""
    photo, pattern = _slopes(luma), _slopes(swirls)
    flat = FLAT / photo.energy
    return photo.cosine + flat * pattern.cosine, photo.sine + flat * pattern.sine


def direction_loss(luma: Array, wanted: tuple[Array, Array], length: float) -> tuple[Array, Array]:
    """The squared shortfall of each cell's direction along the `wanted` one, if it is to have this `length`."""
    xp = xp_of(luma)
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
