"""The first two stages of ResNet-50 in NumPy, for reading a painting without Chainer."""

import functools
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from style.weights.pretrained import RESNET_BLOCKS, Weights

_BAND_ELEMENTS = 1 << 20


def _convolve(weights: Weights, name: str, x: np.ndarray, stride: int = 1) -> np.ndarray:
    """On (height, width, channels), with the edge repeated."""
    kernel = weights[f"{name}/W"]
    size, matrix = kernel.shape[2], kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1).T
    padded = np.pad(x, [(size // 2,) * 2] * 2 + [(0, 0)], "edge") if size > 1 else x
    windows = sliding_window_view(padded, (size, size), (0, 1))[::stride, ::stride].transpose(0, 1, 3, 4, 2)
    y = np.empty((*windows.shape[:2], len(kernel)), np.float32)
    rows = max(1, _BAND_ELEMENTS // (y.shape[1] * max(matrix.shape)))
    for top in range(0, len(y), rows):
        band = y[top : top + rows].reshape(-1, len(kernel))
        np.matmul(windows[top : top + rows].reshape(len(band), -1), matrix, out=band)
        band += weights[f"{name}/b"]
    return y


def _relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0, out=x)


def _max_pool(x: np.ndarray) -> np.ndarray:
    """3x3 at stride 2."""
    x = np.pad(x, ((1, 1), (1, 1), (0, 0)))
    rows = np.maximum(np.maximum(x[:-2:2], x[1:-1:2]), x[2::2])
    return np.maximum(np.maximum(rows[:, :-2:2], rows[:, 1:-1:2]), rows[:, 2::2])


def features(weights: Weights, picture: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The stem, and the middle of each block, for a normalised (height, width, 3). Named as in the loss network."""
    convolve = functools.partial(_convolve, weights)
    x = _relu(convolve("stem", picture, 2))
    yield "stem", x
    x = _max_pool(x)
    for stage in (1, 2):
        for block in range(1, RESNET_BLOCKS[stage] + 1):
            name, stride = f"{stage}.{block}", stage if block == 1 else 1
            inner = _relu(convolve(f"{name}.middle", _relu(convolve(f"{name}.reduce", x)), stride))
            yield f"{name}.middle", inner
            if block == 1:
                x = convolve(f"{name}.shortcut", x, stride)
            x += convolve(f"{name}.expand", inner)
            _relu(x)
