"""Normalisation by each photo's own statistics, fused with the activation before or after it."""

import chainer
import numpy as np

from style.model.architecture import EPSILON
from style.model.lowering import Array
from style.model.statistics import Region
from style.nn.kernels import ACTIVATIONS, kernel
from style.nn.node import Node
from style.nn.windows import on_cpu
from style.system import threads

Moments = tuple[Array, Array]  # mean and variance, each (photos, channels)


def normalize(
    x: chainer.Variable,
    gamma: Array,
    beta: Array,
    before: str | None = None,
    after: str | None = None,
    given: Moments | None = None,
    region: Region | None = None,
    name: str = "",
) -> tuple[chainer.Variable, Moments]:
    """after(norm(before(x))), and the moments measured in before(x).

    The options are for generating only. `given` moments normalise in place of the measured ones. `region` is laid
    over one photo and limits the measurement; `name` is this norm's key in its bias.
    """
    kind = _OnCpu if on_cpu(x.array) else _OnGpu
    if region is None:
        node = kind(before, after, given)
        return node(x, gamma, beta), node.moments
    (rows, columns), (_, height, width, channels) = region.cells.shape, x.shape
    cells = x.array.reshape(rows, height // rows, columns, width // columns, channels).swapaxes(1, 2)
    xp = chainer.backend.get_array_module(cells)
    cells = cells.reshape(rows * columns, -1).take(xp.asarray(np.flatnonzero(region.cells)), 0)
    mean, variance = normalize(chainer.Variable(cells.reshape(1, len(cells), -1, channels)), gamma, beta, before)[1]
    if name in region.bias:
        shift = xp.asarray(region.bias[name])
        mean, variance = mean + shift[0], variance + shift[1]
    whole_mean, whole_variance = normalize(x, gamma, beta, before)[1]
    moments = mean, xp.maximum(variance, region.floor * (whole_variance + (whole_mean - mean) ** 2))
    return kind(before, after, given or moments)(x, gamma, beta), moments


class _Normalize(Node):
    moments: Moments

    def __init__(self, before: str | None, after: str | None, given: Moments | None) -> None:
        self.before, self.after, self.given = before, after, given

    def _mean_and_inverse(self) -> Moments:
        mean, variance = self.given or self.moments
        return mean, (variance + EPSILON) ** -0.5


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


class _OnCpu(_Normalize):
    """Works on bands of pixels that fit the cache, shared among the cores."""

    def compute(self, *inputs: Array) -> Array:
        x, self.gamma, beta = inputs
        flat = x.reshape(len(x), -1, x.shape[3])
        self.bands = threads.parts(flat.shape[1], max(threads.cores(), x.size >> 17))
        self.x = np.empty_like(flat) if self.before else flat
        self.y = np.empty_like(flat)

        def measure(band: slice) -> np.ndarray:
            if self.before:
                self.x[:, band] = _activate(flat[:, band], self.before)
            part = self.x[:, band]
            mean = _sums(part) / part.shape[1]
            centred = part - mean[:, None]
            mean = mean.astype(float)
            return np.array([mean * part.shape[1], _sums(centred * centred) + mean**2 * part.shape[1]])

        mean, square = np.sum(threads.parallel_map(measure, self.bands), 0) / flat.shape[1]
        self.moments = mean.astype(x.dtype), np.maximum(square - mean**2, 0).astype(x.dtype)
        self.mean, self.inverse = (each[:, None] for each in self._mean_and_inverse())

        def apply(band: slice) -> None:
            part = self.x[:, band] - self.mean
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
            part = self.mean - self.x[:, band]
            part *= self.inverse * weighted / pixels
            part += gx[:, band]
            part -= total / pixels
            part *= self.inverse * self.gamma
            gx[:, band] = _through(part, self.x[:, band], self.before)

        threads.parallel_map(apply, self.bands)
        return gx.reshape(gy.shape), weighted.sum((0, 1)), total.sum((0, 1))


def _sums(x: np.ndarray) -> np.ndarray:
    """Over the pixels of (photos, pixels, channels); BLAS does this several times faster than `sum`."""
    return np.ones(x.shape[1], x.dtype) @ x


class _OnGpu(_Normalize):
    """Sums without atomics, so that a seed repeats a run."""

    def compute(self, *inputs: Array) -> Array:
        x, gamma, beta = inputs
        self.x = self.xp.ascontiguousarray(x)
        photos, height, width, channels = x.shape
        pixels, before = height * width, ACTIVATIONS[self.before]
        self.chunks = max(1, min(pixels // 16, (1 << 17) // (photos * channels)))
        sums = self.xp.empty((2, photos, self.chunks, channels), np.float64)
        kernel("norm_sums")(self.x, pixels, channels, self.chunks, before, sums[0], sums[1])
        sums = sums.sum(2)
        self.moments = kernel("norm_moments")(sums[0], sums[1], pixels)
        self.arguments = (*self._mean_and_inverse(), gamma, beta, pixels, channels, before, ACTIVATIONS[self.after])
        return kernel("norm_apply")(self.x, *self.arguments)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array, Array, Array]:
        sums = self.xp.empty((2, len(gy), self.chunks, gy.shape[3]), np.float32)
        kernel("norm_gradient_sums")(self.x, gy, *self.arguments, self.chunks, sums[0], sums[1])
        sums = sums.sum(2)
        gx = kernel("norm_gradient")(self.x, gy, sums[0], sums[1], *self.arguments)
        sums = sums.sum(1)
        return gx, sums[1], sums[0]
