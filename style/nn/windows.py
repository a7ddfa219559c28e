"""Padded windows of (photos, height, width, channels) arrays, their adjoint, and pixel shuffles."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from style.nn.arrays import Array, contiguous, on_cpu, widened, xp_of
from style.nn.kernels import kernel


def window(x: np.ndarray, top: int, left: int, height: int, width: int, edge: bool) -> np.ndarray:
    """x[:, top:top+height, left:left+width], where positions outside x are zero or repeat its edge."""
    inside = x[:, max(top, 0) : max(top + height, 0), max(left, 0) : left + width]
    if inside.shape[1:3] == (height, width):
        return inside
    result = np.empty((len(x), height, width, x.shape[3]), x.dtype)
    y0, x0 = max(-top, 0), max(-left, 0)
    y1, x1 = y0 + inside.shape[1], x0 + inside.shape[2]
    result[:, y0:y1, x0:x1] = inside
    result[:, y0:y1, :x0] = inside[:, :, :1] if edge else 0
    result[:, y0:y1, x1:] = inside[:, :, -1:] if edge else 0
    result[:, :y0] = result[:, y0 : y0 + 1] if edge else 0
    result[:, y1:] = result[:, y1 - 1 : y1] if edge else 0
    return result


def patch_view(
    x: np.ndarray, top: int, left: int, rows: int, columns: int, size: int, stride: int, edge: bool
) -> Array:
    """(photos, rows, columns, size, size, channels), overlapping in memory."""
    padded = window(x, top, left, (rows - 1) * stride + size, (columns - 1) * stride + size, edge)
    n, h, w, c = padded.strides
    return as_strided(padded, (len(x), rows, columns, size, size, x.shape[3]), (n, h * stride, w * stride, h, w, c))


def patches(x: Array, top: int, left: int, rows: int, columns: int, size: int, stride: int, edge: bool) -> Array:
    """One row for each output position, holding its (size, size, channels) inputs. `x` is contiguous."""
    photos, height, width, channels = x.shape
    if size == stride == 1:
        return x[:, top : top + rows].reshape(-1, channels)
    if on_cpu(x):
        return patch_view(x, top, left, rows, columns, size, stride, edge).reshape(-1, size * size * channels)
    wide = widened(x)
    depth = wide.shape[3]
    result = xp_of(x).empty((photos * rows * columns, size * size * depth), wide.dtype)
    kernel("patches")(wide, height, width, depth, top, left, rows, columns, size, stride, edge, result)
    return result.view(x.dtype)


def unpad(padded: Array, height: int, width: int, pad: int, edge: bool) -> Array:
    """The gradient of an array from that of its padded copy, which may stop short of the array's end."""
    photos, padded_height, padded_width, channels = padded.shape
    if pad == 0 and (padded_height, padded_width) == (height, width):
        return padded
    if not on_cpu(padded):
        result = xp_of(padded).empty((photos, height, width, channels), padded.dtype)
        return kernel("unpad")(padded, padded_height, padded_width, height, width, channels, pad, edge, result)
    if edge:
        for view, length in ((padded, height), (padded.swapaxes(1, 2), width)):
            view[:, pad] += view[:, :pad].sum(1)
            if view.shape[1] > pad + length:
                view[:, pad + length - 1] += view[:, pad + length :].sum(1)
    return np.ascontiguousarray(window(padded, pad, pad, height, width, False))


def shifted(x: Array, offset: Array, height: int, width: int, backwards: bool = False) -> Array:
    """A `window` with zeros outside x, from (top, left) in an int32 array on x's device, or from its negative."""
    sign = -1 if backwards else 1
    if on_cpu(x):
        return np.ascontiguousarray(window(x, sign * offset[0], sign * offset[1], height, width, False))
    result = xp_of(x).empty((len(x), height, width, x.shape[3]), x.dtype)
    return kernel("shift")(x, *x.shape[1:], offset, sign, height, width, result)


def depth_to_space(x: Array, factor: int) -> Array:
    """Spreads the channels of contiguous `x`, as (row, column, channel), over blocks of `factor` pixels a side."""
    if factor == 1:
        return x
    photos, height, width, _ = x.shape
    rows = x.reshape(photos, height, width, factor, -1)
    blocks = contiguous((rows if on_cpu(x) else widened(rows)).swapaxes(2, 3))
    return blocks.view(x.dtype).reshape(photos, height * factor, width * factor, -1)


def space_to_depth(x: Array, factor: int) -> Array:
    """The inverse of `depth_to_space`."""
    photos, height, width, _ = x.shape
    blocks = x.reshape(photos, height // factor, factor, width // factor, -1).swapaxes(2, 3)
    return blocks.reshape(photos, height // factor, width // factor, -1)
