"""Dense convolution and its two gradients, as matrix products in bounded workspace, on NumPy or CuPy."""

import functools
import math

import numpy as np

from style.nn import winograd
from style.nn.arrays import Array, on_cpu, xp_of
from style.nn.blas import matmul
from style.nn.kernels import ACTIVATIONS, kernel
from style.nn.windows import depth_to_space, patches, unpad
from style.system import threads

# Elements in one band's workspace: near the cache's size on a CPU, and far below 2³¹ on a GPU.
CPU_WORKSPACE = 1 << 19
GPU_WORKSPACE = 1 << 26

Band = tuple[slice, slice]  # photos, output rows


class Filter:
    """Weights of shape (size, size, inputs, outputs). Forms derived from them are kept, which frozen networks reuse."""

    def __init__(self, weights: Array, stride: int = 1, pad: int = 0, edge: bool = False) -> None:
        self.xp = xp_of(weights)
        self.weights = self.xp.ascontiguousarray(weights)
        self.size, _, self.inputs, self.outputs = weights.shape
        self.stride, self.pad, self.edge = stride, pad, edge
        self._use_winograd = on_cpu(weights) and (self.size, stride) == (3, 1) and min(weights.shape[2:]) >= 32

    def __call__(self, x: Array, bias: Array | None = None, relu: bool = False, skip: Array | None = None) -> Array:
        """Convolves x. With a `bias` it then adds that and `skip`, and applies the ReLU."""
        x = self.xp.ascontiguousarray(x)
        rows, columns = ((side + 2 * self.pad - self.size) // self.stride + 1 for side in x.shape[1:3])
        y = self.xp.empty((len(x), rows, columns, self.outputs), x.dtype)
        matrix = self._transformed if self._use_winograd else self.weights.reshape(-1, self.outputs)

        def fill(band: Band) -> None:
            out = y[band]
            if self._use_winograd:
                winograd.correlate(x[band[0]], matrix, band[1].start - self.pad, -self.pad, self.edge, out)
            else:
                matmul(self._patches(x, band, out), matrix, out=out.reshape(-1, self.outputs))
            if bias is None:
                return
            if on_cpu(out):
                out += bias
                if skip is not None:
                    out += skip[band]
                if relu:
                    out *= out > 0
            else:
                kernel("bias")(out, bias, 0 if skip is None else skip[band], ACTIVATIONS["relu" if relu else None], out)

        threads.parallel_map(fill, self._bands(y))
        return y

    def input_gradient(self, gy: Array, height: int, width: int) -> Array:
        if self.stride == 1 and not self.edge:
            return self._adjoint(gy)
        return unpad(depth_to_space(self._adjoint(gy), self.stride), height, width, self.pad, self.edge)

    def weight_gradient(self, x: Array, gy: Array) -> Array:
        x, gy = self.xp.ascontiguousarray(x), self.xp.ascontiguousarray(gy)

        def part(band: Band) -> Array:
            if self._use_winograd:
                return winograd.kernel_gradient(x[band[0]], gy[band], band[1].start - self.pad, -self.pad, self.edge)
            return matmul(self._patches(x, band, gy[band]).T, gy[band].reshape(-1, self.outputs))

        bands = self._bands(gy)
        shares = threads.parts(len(bands), threads.cores())
        totals = threads.parallel_map(lambda share: functools.reduce(self.xp.add, map(part, bands[share])), shares)
        return functools.reduce(self.xp.add, totals).reshape(self.weights.shape)

    @functools.cached_property
    def _transformed(self) -> np.ndarray:
        return winograd.transform_kernel(self.weights)

    @functools.cached_property
    def _adjoint(self) -> "Filter":
        """The flipped filter. With a stride, its outputs are the stride² phases of the input's gradient."""
        stride, reach = self.stride, math.ceil(self.size / self.stride)
        whole = self.weights
        if self.size % stride:
            whole = self.xp.zeros((reach * stride, reach * stride, self.inputs, self.outputs), whole.dtype)
            whole[: self.size, : self.size] = self.weights
        phases = whole.reshape(reach, stride, reach, stride, self.inputs, self.outputs)[::-1, :, ::-1]
        flipped = phases.transpose(0, 2, 5, 1, 3, 4).reshape(reach, reach, self.outputs, -1)
        return Filter(flipped, pad=reach - 1 - (self.pad if stride == 1 and not self.edge else 0))

    def _patches(self, x: Array, band: Band, out: Array) -> Array:
        top = band[1].start * self.stride - self.pad
        return patches(x[band[0]], top, -self.pad, out.shape[1], out.shape[2], self.size, self.stride, self.edge)

    def _bands(self, y: Array) -> list[Band]:
        """Contiguous pieces of the output: whole photos where they fit, otherwise rows of one photo."""
        photos, rows, columns, _ = y.shape
        unit = winograd.TILE if self._use_winograd else 1
        depth = 2.25 * max(self.inputs, self.outputs) if self._use_winograd else self.size**2 * self.inputs
        workspace = GPU_WORKSPACE
        if on_cpu(y):  # a band much smaller than the weights would spend its time reading them
            workspace = max(CPU_WORKSPACE, (8 if self._use_winograd else 2) * self.weights.size)
        count = math.ceil(photos * rows * columns * depth / workspace)
        if count > 1 or not self._use_winograd:
            count += -count % threads.cores()
        if count <= photos:
            return [(part, slice(0, rows)) for part in threads.parts(photos, count)]
        pieces = threads.parts(math.ceil(rows / unit), math.ceil(count / photos))
        return [(slice(n, n + 1), slice(p.start * unit, p.stop * unit)) for n in range(photos) for p in pieces]
