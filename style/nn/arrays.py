"""Helpers for arrays that may be NumPy's or CuPy's."""

import itertools
from typing import Any

import chainer
import numpy as np

Array = np.ndarray  # or CuPy's, which has the same methods


def on_cpu(x: object) -> bool:
    return isinstance(x, np.ndarray)


def xp_of(x: Array) -> Any:
    """The module of an array: NumPy or CuPy."""
    return chainer.backend.get_array_module(x)


def contiguous(x: Array) -> Array:
    """`x` in C order. NumPy copies a short last axis several times faster as one item."""
    if x.flags.c_contiguous:
        return x
    if on_cpu(x) and x.strides[-1] == x.itemsize:
        return x.view(f"V{x.shape[-1] * x.itemsize}").copy().view(x.dtype)
    return x.copy(order="C")


def split_like(vector: Array, arrays: list[Array]) -> list[Array]:
    """Views of a vector in the shapes of `arrays`, one after the other."""
    ends = itertools.accumulate(array.size for array in arrays)
    return [vector[end - array.size : end].reshape(array.shape) for array, end in zip(arrays, ends, strict=True)]


def joined(arrays: list[Array], out: Array | None = None) -> Array:
    """Returns all elements in one vector. CuPy's concatenate uploads a table of pointers, which no graph can hold."""
    vector = xp_of(arrays[0]).empty(sum(array.size for array in arrays), arrays[0].dtype) if out is None else out
    for view, array in zip(split_like(vector, arrays), arrays, strict=True):
        view[...] = array
    return vector


def widened(x: Array) -> Array:
    """Views a contiguous array with its last axis in items of up to 16 bytes, which a GPU copies at memory speed."""
    return x.view(
        next(t for t in ("c16", "u8", "u4", "u2", "u1") if x.shape[-1] * x.itemsize % np.dtype(t).itemsize == 0)
    )
