"""Convolutions in 8-bit integers, for the CPU engine.

The range of each layer's input is measured on a fixed test picture when the model is loaded. Integer sums are exact, so
tiles and bands still agree with one pass.
"""

import functools
import os
import random

import numpy as np
from numpy._core._multiarray_umath import __cpu_features__
from PIL import Image, ImageDraw, ImageFilter

from style.engines.ncnn_graph import Blob, Graph
from style.model.file import Model

# Of the test picture against float32. A photo may lie 5 dB lower, and must reach 40.
LEAST_DECIBELS = 45
# ARM and older x86 processors were not measured, and have no wider multiply for ncnn's Winograd in integers.
IS_FAST = bool(__cpu_features__.get("AVX2"))
_LARGEST = 127
# A channel that the test picture hardly stirs may be loud in a photo. Each gets at least the range at which its
# rounding costs this share of an average channel's.
_LEAST_SHARE = 0.7
_WIDTH, _SOFT_HEIGHT, _HARD_HEIGHT = 192, 64, 96


def suits(model: Model) -> bool:
    """Whether int8 is worth trying. Without stored statistics, the ranges would change with each photo."""
    allowed = os.environ.get("CHAINER_STYLE_INT8") != "0"
    return IS_FAST and allowed and model.statistics is not None and model.architecture.low_precision


@functools.cache
def calibration_picture() -> np.ndarray:
    """Soft discs, as in a photo, above hard lines on pure colours, which drive the network further than photos do."""
    between = random.Random(0).uniform
    soft = Image.new("RGB", (_WIDTH, _SOFT_HEIGHT))
    for size in np.geomspace(60, 1.5, 100):
        x, y, grey = between(0, _WIDTH), between(0, _SOFT_HEIGHT), between(-40, 295)
        colour = tuple(int(grey + between(-85, 85)) for _ in "RGB")
        across, down = size * between(0.2, 1), size * between(0.2, 1)
        ImageDraw.Draw(soft).ellipse((x - across, y - down, x + across, y + down), colour)
    colours = "black", "white", "red", "cyan", "blue", "yellow", "magenta", "lime"
    hard = Image.new("RGB", (4, 2))
    for index, name in enumerate(colours):
        ImageDraw.Draw(hard).point((index % 4, index // 4), name)
    hard = hard.resize((_WIDTH, _HARD_HEIGHT), Image.Resampling.NEAREST)
    for index, width in enumerate(np.geomspace(12, 1, 40)):
        x, y = between(0, _WIDTH), between(0, _HARD_HEIGHT)
        ends = x, y, x + between(-25, 25), y + between(-25, 25)
        ImageDraw.Draw(hard).line(ends, colours[index % len(colours)], int(width))
    return np.vstack([np.asarray(soft.filter(ImageFilter.GaussianBlur(0.6))), np.asarray(hard)])


class QuantisedConvolution:
    """Appends a convolution whose input is like `sample`, a feature map of (groups, height, width, pack)."""

    def __init__(self, sample: np.ndarray) -> None:
        # Down the rows first, since NumPy is slow along the short axis.
        self._largest = np.maximum(sample.max(1), -sample.min(1)).max(1).ravel()
        self._means = sample.mean(1).mean(1).ravel()

    def __call__(self, graph: Graph, x: Blob, kernel: np.ndarray, bias: np.ndarray) -> Blob:
        """Takes a kernel of (outputs, inputs, 3, 3), whose inputs may be several pixels' channels in turn."""
        largest, means = (np.resize(each, kernel.shape[1]) for each in (self._largest, self._means))
        effects = np.sqrt(np.einsum("oiyx,oiyx->i", kernel, kernel)) + 1e-12
        least = _LEAST_SHARE * np.sqrt(np.mean((largest * effects) ** 2)) / effects
        steps = np.maximum(largest, least) / _LARGEST + 1e-12
        kernel = kernel * steps[:, None, None]
        scales = _LARGEST / (np.abs(kernel).max((1, 2, 3)) + 1e-12)
        rounded = np.rint(kernel * scales[:, None, None, None])
        # The bias makes up for what rounding the kernel does to the mean input.
        bias = bias - np.einsum("oiyx,i->o", rounded / scales[:, None, None, None] - kernel, means / steps)
        return graph.convolve_int8(x, 1 / steps, rounded.astype(np.int8), scales, bias)
