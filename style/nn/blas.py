"""Matrix products that a CUDA graph can hold.

CuPy refuses to call cuBLAS during a capture, so each `Stream` has a cuBLAS handle of its own, through nvmath-python.
"""

import os
from contextvars import ContextVar

import numpy as np
from chainer.backends.cuda import cupy

from style.nn.arrays import Array, on_cpu, xp_of

_WORKSPACE_BYTES = 32 << 20  # what NVIDIA advises for Hopper; older cards need less
_DATA_TYPES = {np.dtype(np.float32): 0, np.dtype(np.float16): 2}  # cudaDataType
_ONE, _ZERO = np.ones(1, np.float32), np.zeros(1, np.float32)


class Cublas:
    """A handle that works on one stream of the current device. It is never destroyed, which would spoil captures."""

    def __init__(self, stream: int) -> None:
        from nvmath.bindings import cublas

        self._api, self._handle = cublas, cublas.create()
        self._workspace = cupy.empty(_WORKSPACE_BYTES, np.uint8)  # or cuBLAS would allocate during a capture
        cublas.set_stream(self._handle, stream)
        cublas.set_workspace(self._handle, self._workspace.data.ptr, _WORKSPACE_BYTES)
        self._tf32 = os.environ.get("CUPY_TF32", "0") != "0" and int(cupy.cuda.Device().compute_capability) >= 80

    def multiply(self, a: Array, b: Array, out: Array) -> None:
        """Fills the contiguous `out`. All three are matrices, or equally long stacks of them, of one type."""
        api, kind, (rows, columns) = self._api, _DATA_TYPES[out.dtype], out.shape[-2:]
        (a, a_turned, a_step), (b, b_turned, b_step) = _layout(a), _layout(b)
        tf32 = self._tf32 and out.dtype == np.float32
        method = api.ComputeType.COMPUTE_32F_FAST_TF32 if tf32 else api.ComputeType.COMPUTE_32F, api.GemmAlgo.DEFAULT
        # cuBLAS reads by columns, so it is asked for the transposed product.
        head = self._handle, b_turned, a_turned, columns, rows, a.shape[-1], _ONE.ctypes.data
        first, second = (address(b), kind, b_step), (address(a), kind, a_step)
        result = _ZERO.ctypes.data, address(out), kind, columns
        if out.ndim == 2:
            api.gemm_ex(*head, *first, *second, *result, *method)
        else:
            a_next, b_next, out_next = (x.strides[0] // x.itemsize for x in (a, b, out))
            api.gemm_strided_batched_ex(*head, *first, b_next, *second, a_next, *result, out_next, len(out), *method)


current: ContextVar[Cublas | None] = ContextVar("cublas", default=None)


def address(x: Array) -> int:
    """Where a CuPy array begins."""
    return x.data.ptr  # type: ignore[attr-defined]


def _layout(x: Array) -> tuple[Array, int, int]:
    """The array, copied if cuBLAS cannot read it; whether it is stored transposed; and its leading dimension."""
    (rows, columns), (down, across) = x.shape[-2:], (stride // x.itemsize for stride in x.strides[-2:])
    if (across == 1 or columns == 1) and (down >= columns or rows == 1):
        return x, 0, max(down, columns)
    if (down == 1 or rows == 1) and (across >= rows or columns == 1):
        return x, 1, max(across, rows)
    return x.copy(order="C"), 0, columns


def matmul(a: Array, b: Array, out: Array | None = None) -> Array:
    """Multiplies two matrices, or two equally long stacks of them. `out` must be contiguous."""
    xp, handle = xp_of(a), current.get()
    if xp is np or handle is None:
        return xp.dot(a, b, out=out) if a.ndim < 3 else xp.matmul(a, b, out=out)
    if a.dtype != b.dtype or a.shape[:-2] != b.shape[:-2] or a.shape[-1] != b.shape[-2]:
        raise ValueError(f"cannot multiply {a.dtype} {a.shape} by {b.dtype} {b.shape}")
    if out is None:
        out = cupy.empty((*a.shape[:-1], b.shape[-1]), a.dtype)
    handle.multiply(a, b, out)
    return out


def dot(a: Array, b: Array) -> Array:
    """The sum of the products of all elements."""
    return a.ravel().dot(b.ravel()) if on_cpu(a) else matmul(a.reshape(1, -1), b.reshape(-1, 1)).reshape(())
