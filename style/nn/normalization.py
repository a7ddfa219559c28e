"""Normalisation by stored statistics or each photo's own, with the activation before or after it.

A CPU works on bands of pixels that fit the cache. A GPU fuses it all into one pass to measure and one to apply, and
sums without atomics, so that a seed repeats a run.
"""

import chainer
import numpy as np

from style.model.architecture import EPSILON, Layer
from style.model.statistics import Region
from style.nn.arrays import Array, on_cpu, xp_of
from style.nn.kernels import ACTIVATIONS, kernel
from style.nn.node import Node
from style.system import threads

Moments = Array  # (2, photos, channels): the mean and the variance
_BAND_ELEMENTS = 1 << 17
_GPU_THREADS = 1 << 17  # that share a sum; each takes one chunk of one channel
_CHUNKS_IN_A_RUN = 64


def normalize(
    x: chainer.Variable,
    gamma: Array,
    beta: Array,
    layer: Layer,
    given: Moments | None = None,
    measure: bool = True,
    region: Region | None = None,
    bias: Array | None = None,
    skip: chainer.Variable | None = None,
) -> tuple[chainer.Variable, Moments]:
    """Returns layer.after(norm(layer.before(x + bias))) + skip, and the moments that the norm measured.

    `given` moments normalise in place of the measured ones, and are constants to the gradient. Without `measure` they
    are also what is returned, and one photo's serve all. `region` is for generating only: it is laid over one photo and
    limits the measurement. `bias` is for GPUs only: it is a constant for each channel.
    """
    norm = _OnCpu(x.array, layer) if on_cpu(x.array) else _OnGpu(x.array, layer, bias)
    measured = norm.measure() if measure or given is None else given
    if region:
        measured = region.moments(str(layer.norm), norm.measure(region.cells)[:, 0], measured[:, 0])[:, None]
    norm.moments, norm.are_own = measured if given is None else given, given is None
    return norm(x, gamma, beta) if skip is None else norm(x, gamma, beta, skip), measured


class _Norm(Node):
    """Measures the x that it is made with. Once it has `moments`, it takes that x, gamma, beta and any skip."""

    moments: Moments
    are_own: bool  # they were measured, and so move with the input


def _activate(x: np.ndarray, kind: str | None) -> np.ndarray:
    if kind is None:
        return x
    if kind == "relu":
        return x * (x > 0)
    negative = np.exp(x * (x < 0))
    negative -= 1
    return np.maximum(x, negative, out=negative)


def _through(gradient: np.ndarray, activated: np.ndarray, kind: str | None) -> np.ndarray:
    """The gradient of an activation's input, from that of its output."""
    if kind is None:
        return gradient
    return gradient * (activated > 0 if kind == "relu" else activated * (activated < 0) + 1)


def _sums(x: np.ndarray) -> np.ndarray:
    """Over the pixels of (photos, pixels, channels); BLAS does this several times faster than `sum`."""
    return np.ones(x.shape[1], x.dtype) @ x


def _bands(x: np.ndarray) -> list[slice]:
    return threads.parts(x.shape[1], max(threads.cores(), x.size // _BAND_ELEMENTS))


class _OnCpu(_Norm):
    def __init__(self, x: np.ndarray, layer: Layer) -> None:
        flat = x.reshape(len(x), -1, x.shape[3])
        self.layer, self.shape, self.x = layer, x.shape, np.empty_like(flat) if layer.before else flat
        if layer.before:
            threads.parallel_map(lambda b: np.copyto(self.x[:, b], _activate(flat[:, b], layer.before)), _bands(flat))

    def measure(self, cells: np.ndarray | None = None) -> Moments:
        x = self.x
        if cells is not None:
            side = self.shape[1] // len(cells)
            x = x.compress(cells.repeat(side, 0).repeat(side, 1).ravel(), 1)

        def sums(band: slice) -> np.ndarray:
            part = x[:, band]
            mean = _sums(part) / part.shape[1]
            centred = part - mean[:, None]
            mean = mean.astype(float)
            return np.array([mean * part.shape[1], _sums(centred * centred) + mean**2 * part.shape[1]])

        mean, square = np.sum(threads.parallel_map(sums, _bands(x)), 0) / x.shape[1]
        return np.array([mean, np.maximum(square - mean**2, 0)], x.dtype)

    def compute(self, *inputs: Array) -> Array:
        _, self.gamma, beta, *skip = inputs
        self.mean, self.inverse = self.moments[0, :, None], (self.moments[1, :, None] + EPSILON) ** -0.5
        self.y = np.empty_like(self.x)

        def apply(band: slice) -> None:
            part = self.x[:, band] - self.mean
            part *= self.inverse * self.gamma
            part += beta
            self.y[:, band] = _activate(part, self.layer.after)

        threads.parallel_map(apply, _bands(self.x))
        return skip[0] + self.y.reshape(self.shape) if skip else self.y.reshape(self.shape)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array, ...]:
        flat, gx = gy.reshape(self.x.shape), np.empty_like(self.x)

        def sums(band: slice) -> np.ndarray:
            gx[:, band] = _through(flat[:, band], self.y[:, band], self.layer.after)
            return np.array([_sums(gx[:, band]), _sums((self.x[:, band] - self.mean) * gx[:, band])])

        total, weighted = np.sum(threads.parallel_map(sums, _bands(gx)), 0)[:, :, None]
        weighted *= self.inverse
        pixels = flat.shape[1]

        def apply(band: slice) -> None:
            part = gx[:, band]
            if self.are_own:
                part += (self.mean - self.x[:, band]) * (self.inverse * weighted / pixels)
                part -= total / pixels
            part *= self.inverse * self.gamma
            gx[:, band] = _through(part, self.x[:, band], self.layer.before)

        threads.parallel_map(apply, _bands(gx))
        return gx.reshape(gy.shape), weighted.sum((0, 1)), total.sum((0, 1)), gy


def _total(sums: Array) -> Array:
    """Over the chunks of (kinds, photos, chunks, channels) on a GPU, in two stages if they are many."""
    kinds, photos, chunks, channels = sums.shape
    if chunks > _CHUNKS_IN_A_RUN:
        runs = xp_of(sums).empty((kinds, photos, chunks // _CHUNKS_IN_A_RUN, channels), sums.dtype)
        sums = kernel("sum_chunks")(sums, _CHUNKS_IN_A_RUN, channels, runs)
    return sums.sum(2)


class _OnGpu(_Norm):
    def __init__(self, x: Array, layer: Layer, bias: Array | None) -> None:
        photos, height, width, channels = x.shape
        self.xp, self.layer = xp_of(x), layer
        self.x, bias = self.xp.ascontiguousarray(x), self.xp.zeros(channels, np.float32) if bias is None else bias
        self.reading = bias, height * width, channels, ACTIVATIONS[layer.before]
        self.chunks = max(1, min(height * width // 16, _GPU_THREADS // (photos * channels)))
        if self.chunks > _CHUNKS_IN_A_RUN:
            self.chunks -= self.chunks % _CHUNKS_IN_A_RUN

    def measure(self, cells: Array | None = None) -> Moments:
        xp, (photos, height, width, channels) = self.xp, self.x.shape
        mask = (xp.empty(1, bool), 0) if cells is None else (cells, height // len(cells))
        sums, moments = xp.empty((3, photos, self.chunks, channels), float), xp.empty((2, photos, channels), np.float32)
        kernel("norm_sums")(self.x, *self.reading, self.chunks, *mask, width, *sums)
        kernel("norm_moments")(*_total(sums), *moments)
        return moments

    def compute(self, *inputs: Array) -> Array:
        _, gamma, beta, *skip = inputs
        shared = self.moments.shape[1] == 1
        self.arguments = *self.reading, *self.moments, shared, gamma, beta, ACTIVATIONS[self.layer.after]
        return kernel("norm_apply")(self.x, *self.arguments, skip[0] if skip else 0)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array, ...]:
        sums = self.xp.empty((2, len(gy), self.chunks, gy.shape[3]), np.float32)
        kernel("norm_gradient_sums")(self.x, gy, *self.arguments, self.chunks, *sums)
        sums = _total(sums)
        gx = kernel("norm_gradient")(self.x, gy, *sums, self.are_own, *self.arguments)
        total, weighted = sums.sum(1)
        return gx, weighted, total, gy
