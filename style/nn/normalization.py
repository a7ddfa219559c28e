"""Normalisation by stored statistics or each photo's own, fused with the activation before or after it."""

import chainer
import numpy as np

from style.model.architecture import EPSILON
from style.model.statistics import Region
from style.nn.arrays import Array, on_cpu
from style.nn.kernels import ACTIVATIONS, kernel
from style.nn.node import Node
from style.system import threads

Moments = Array  # (2, photos, channels): the mean and the variance
_CHUNKS_IN_A_RUN = 64


def normalize(
    x: chainer.Variable,
    gamma: Array,
    beta: Array,
    before: str | None = None,
    after: str | None = None,
    given: Moments | None = None,
    region: Region | None = None,
    name: str = "",
    bias: Array | None = None,
    skip: chainer.Variable | None = None,
    measure: bool = True,
) -> tuple[chainer.Variable, Moments]:
    """Returns after(norm(before(x + bias))) + skip, and the moments that the norm measured.

    `bias` is a constant, one for each channel. `given` moments normalise in place of the measured ones, and are
    constants to the gradient. Without `measure` they are also what is returned, and one photo's serve all. `region` is
    for generating only: it is laid over one photo and limits the measurement; `name` is this norm's key in its bias.
    """
    if not on_cpu(x.array):
        fused = _OnGpu(before, after, given, region, name, bias, measure)
        return fused(x, gamma, beta, *([] if skip is None else [skip])), fused.moments
    x = x if bias is None else x + bias
    measured = None if region is None else _region_moments(x, gamma, beta, before, region, name)
    node = _OnCpu(before, after, measured if given is None else given, measure)
    y = node(x, gamma, beta)
    return y if skip is None else skip + y, node.moments if measured is None else measured


def _region_moments(
    x: chainer.Variable, gamma: Array, beta: Array, before: str | None, region: Region, name: str
) -> Moments:
    (rows, columns), (_, height, width, channels) = region.cells.shape, x.shape
    cells = x.array.reshape(rows, height // rows, columns, width // columns, channels).swapaxes(1, 2)
    cells = cells.reshape(rows * columns, -1).take(np.flatnonzero(region.cells), 0)
    mean, variance = normalize(chainer.Variable(cells.reshape(1, len(cells), -1, channels)), gamma, beta, before)[1]
    if name in region.bias:
        mean, variance = mean + region.bias[name][0], variance + region.bias[name][1]
    whole_mean, whole_variance = normalize(x, gamma, beta, before)[1]
    return np.array([mean, np.maximum(variance, region.floor * (whole_variance + (whole_mean - mean) ** 2))])


def _activate(x: np.ndarray, kind: str | None) -> np.ndarray:
    if kind is None:
        return x
    if kind == "relu":
        return x * (x > 0)
    negative = np.exp(x * (x < 0))
    negative -= 1
    return np.maximum(x, negative, out=negative)


def _through(gradient: np.ndarray, activated: np.ndarray, kind: str | None) -> np.ndarray:
    if kind is None:
        return gradient
    return gradient * (activated > 0 if kind == "relu" else activated * (activated < 0) + 1)


class _OnCpu(Node):
    """Normalises bands of pixels that fit the cache, shared among the cores."""

    def __init__(self, before: str | None, after: str | None, given: Moments | None, measure: bool) -> None:
        self.before, self.after, self.given, self.measure = before, after, given, measure

    def compute(self, *inputs: Array) -> Array:
        x, self.gamma, beta = inputs
        flat = x.reshape(len(x), -1, x.shape[3])
        self.bands = threads.parts(flat.shape[1], max(threads.cores(), x.size >> 17))
        self.x = np.empty_like(flat) if self.before else flat
        self.y = np.empty_like(flat)

        def activated(band: slice) -> np.ndarray:
            if self.before:
                self.x[:, band] = _activate(flat[:, band], self.before)
            return self.x[:, band]

        def measure(band: slice) -> np.ndarray:
            part = activated(band)
            mean = _sums(part) / part.shape[1]
            centred = part - mean[:, None]
            mean = mean.astype(float)
            return np.array([mean * part.shape[1], _sums(centred * centred) + mean**2 * part.shape[1]])

        if self.given is not None and not self.measure:
            self.moments = self.given
        else:
            mean, square = np.sum(threads.parallel_map(measure, self.bands), 0) / flat.shape[1]
            self.moments = np.array([mean, np.maximum(square - mean**2, 0)], x.dtype)
        mean, variance = self.moments if self.given is None else self.given
        self.mean, self.inverse = mean[:, None], (variance[:, None] + EPSILON) ** -0.5

        def apply(band: slice) -> None:
            part = (self.x[:, band] if self.measure else activated(band)) - self.mean
            part *= self.inverse * self.gamma
            part += beta
            self.y[:, band] = _activate(part, self.after)

        threads.parallel_map(apply, self.bands)
        return self.y.reshape(x.shape)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array, Array, Array]:
        flat, gx = gy.reshape(self.x.shape), np.empty_like(self.x)

        def measure(band: slice) -> np.ndarray:
            gx[:, band] = _through(flat[:, band], self.y[:, band], self.after)
            return np.array([_sums(gx[:, band]), _sums((self.x[:, band] - self.mean) * gx[:, band])])

        total, weighted = np.sum(threads.parallel_map(measure, self.bands), 0)[:, :, None]
        weighted *= self.inverse
        pixels = flat.shape[1]

        def apply(band: slice) -> None:
            part = gx[:, band]
            if self.given is None:  # the moments move with the input
                part += (self.mean - self.x[:, band]) * (self.inverse * weighted / pixels)
                part -= total / pixels
            part *= self.inverse * self.gamma
            gx[:, band] = _through(part, self.x[:, band], self.before)

        threads.parallel_map(apply, self.bands)
        return gx.reshape(gy.shape), weighted.sum((0, 1)), total.sum((0, 1))


def _sums(x: np.ndarray) -> np.ndarray:
    """Over the pixels of (photos, pixels, channels); BLAS does this several times faster than `sum`."""
    return np.ones(x.shape[1], x.dtype) @ x


def _total(sums: Array) -> Array:
    """Over the chunks of (kinds, photos, chunks, channels) on a GPU, in two stages if they are many."""
    kinds, photos, chunks, channels = sums.shape
    if chunks > _CHUNKS_IN_A_RUN:
        runs = type(sums)((kinds, photos, chunks // _CHUNKS_IN_A_RUN, channels), sums.dtype)
        sums = kernel("sum_chunks")(sums, _CHUNKS_IN_A_RUN, channels, runs)
    return sums.sum(2)


class _OnGpu(Node):
    """Normalises in two passes over the input. It sums without atomics, so that a seed repeats a run."""

    def __init__(
        self,
        before: str | None,
        after: str | None,
        given: Moments | None,
        region: Region | None,
        name: str,
        bias: Array | None,
        measure: bool,
    ) -> None:
        self.before, self.after, self.given, self.region, self.bias = before, after, given, region, bias
        self.shift, self.measure = region.bias.get(name) if region else None, measure

    def compute(self, *inputs: Array) -> Array:
        xp, (x, gamma, beta, *skip) = self.xp, inputs
        self.x = xp.ascontiguousarray(x)
        photos, height, width, channels = x.shape

        def optional(array: Array | None) -> tuple[Array, bool]:
            """A kernel's argument, and whether to read it."""
            return (gamma, False) if array is None else (xp.ascontiguousarray(xp.asarray(array, np.float32)), True)

        reading = *optional(self.bias), height * width, channels, ACTIVATIONS[self.before]
        self.chunks = max(1, min(height * width // 16, (1 << 17) // (photos * channels)))
        if self.chunks > _CHUNKS_IN_A_RUN:
            self.chunks -= self.chunks % _CHUNKS_IN_A_RUN
        found = xp.empty((4, photos, channels), np.float32)  # the measured moments, then the mean and scale to apply
        if self.measure:
            cells = xp.asarray(self.region.cells) if self.region else xp.empty((1, 1), bool)
            cell, floor = (height // len(cells), self.region.floor) if self.region else (0, 0)
            sums = xp.empty((3, 2 if cell else photos, self.chunks, channels), np.float64)
            kernel("norm_sums")(self.x, *reading, self.chunks, cells, cell, width, *sums)
            options = bool(cell), floor, *optional(self.shift), *optional(self.given), EPSILON
            kernel("norm_moments")(_total(sums), photos * channels, *options, *found)
            self.moments = found[:2]
        else:
            self.moments = self.given
            kernel("norm_given")(*self.moments, EPSILON, *found[2:])
        self.arguments = *reading, *found[2:], gamma, beta, ACTIVATIONS[self.after]
        return kernel("norm_apply")(self.x, *self.arguments, xp.ascontiguousarray(*skip or [self.x]), bool(skip))

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array, ...]:
        sums = self.xp.empty((2, len(gy), self.chunks, gy.shape[3]), np.float32)
        kernel("norm_gradient_sums")(self.x, gy, *self.arguments, self.chunks, sums[0], sums[1])
        sums = _total(sums)
        through_moments = sums if self.given is None else self.xp.zeros_like(sums)
        gx = kernel("norm_gradient")(self.x, gy, through_moments[0], through_moments[1], *self.arguments)
        sums = sums.sum(1)
        return gx, sums[1], sums[0], gy
