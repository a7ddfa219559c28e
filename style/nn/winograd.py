"""Winograd's F(4x4, 3x3) as three matrix products: a quarter of direct convolution's multiplications.

Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", 2015. Only CPUs gain from it.
"""

import numpy as np

from style.nn.windows import patch_view, window
from style.system import threads

TILE = 4
_POINTS = np.array([0, 1, -1, 2, -2], float)


def _evaluate(terms: int) -> np.ndarray:
    """Evaluates a polynomial at the five points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_INPUT, _KERNEL, _OUTPUT = (np.kron(m, m) for m in (np.linalg.inv(_evaluate(6)).T, _evaluate(3), _evaluate(TILE).T))


def _transform(matrix: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Mix the leading axis of (positions, a, b)."""
    flat = tiles.reshape(len(tiles), -1)
    matrix = matrix.astype(flat.dtype)
    result = np.empty((len(matrix), flat.shape[1]), flat.dtype)
    columns = threads.parts(flat.shape[1], threads.cores())
    threads.parallel_map(lambda part: np.matmul(matrix, flat[:, part], out=result[:, part]), columns)
    return result.reshape(len(matrix), *tiles.shape[1:])


def _multiply(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    result = np.empty((36, left.shape[1], right.shape[2]), left.dtype)
    threads.parallel_map(
        lambda part: np.matmul(left[part], right[part], out=result[part]), threads.parts(36, threads.cores())
    )
    return result


def transform_kernel(weights: np.ndarray) -> np.ndarray:
    """(3, 3, inputs, outputs) to (36, inputs, outputs)."""
    return _transform(_KERNEL, weights.reshape(9, *weights.shape[2:]))


def _input_tiles(x: np.ndarray, top: int, left: int, rows: int, columns: int, edge: bool) -> np.ndarray:
    view = patch_view(x, top, left, -(-rows // TILE), -(-columns // TILE), 6, TILE, edge)
    return _transform(_INPUT, view.transpose(3, 4, 0, 1, 2, 5).reshape(36, -1, x.shape[3]))


def correlate(x: np.ndarray, kernel: np.ndarray, top: int, left: int, edge: bool, out: np.ndarray) -> None:
    """Fill `out`, whose first position reads x from (top, left)."""
    photos, rows, columns, outputs = out.shape
    tiles = _transform(_OUTPUT, _multiply(_input_tiles(x, top, left, rows, columns, edge), kernel))
    tiles = tiles.reshape(TILE, TILE, photos, -(-rows // TILE), -1, outputs).transpose(2, 3, 0, 4, 1, 5)
    if rows % TILE == columns % TILE == 0:
        out.reshape(tiles.shape)[...] = tiles
    else:
        out[...] = tiles.reshape(photos, tiles.shape[1] * TILE, -1, outputs)[:, :rows, :columns]


def kernel_gradient(x: np.ndarray, gy: np.ndarray, top: int, left: int, edge: bool) -> np.ndarray:
    """The gradient of the (3, 3, inputs, outputs) weights, as (9 · inputs, outputs)."""
    photos, rows, columns, outputs = gy.shape
    whole = window(gy, 0, 0, rows + -rows % TILE, columns + -columns % TILE, False)
    tiles = whole.reshape(photos, -1, TILE, whole.shape[2] // TILE, TILE, outputs).transpose(2, 4, 0, 1, 3, 5)
    spread = _transform(_OUTPUT.T, tiles.reshape(TILE**2, -1, outputs))
    products = _multiply(_input_tiles(x, top, left, rows, columns, edge).swapaxes(1, 2), spread)
    return _transform(_KERNEL.T, products).reshape(-1, outputs)
