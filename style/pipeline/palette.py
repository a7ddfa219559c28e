"""Applies a model's colour table."""

import numpy as np
from PIL import Image

from style.pipeline.postprocess import Box, in_bands


class Palette:
    """Reads a table of uint8 (n, n, n, 3) trilinearly.

    Red is interpolated beforehand, for all its 256 levels. What is left is one bilinear lookup, which is several
    times faster than Pillow's Color3DLUT.
    """

    def __init__(self, table: np.ndarray) -> None:
        count = len(table)
        step = (count - 1) / 255
        weights = np.maximum(0, 1 - np.abs(np.arange(256)[:, None] * step - np.arange(count))).astype(np.float32)
        self._slices = np.rint(np.tensordot(weights, table, 1)).astype(np.uint8).reshape(-1, count, 3)
        self._to_place = np.array([[0, 0, step], [count, step, 0]], np.float32)  # from RGB to (x, y) in the slices

    def __call__(self, painted: Image.Image) -> Image.Image:
        """Changes RGB in place, and returns it."""
        import cv2

        def band(box: Box) -> Image.Image:
            places = cv2.transform(np.asarray(painted.crop(box)).astype(np.float32), self._to_place)
            return Image.fromarray(cv2.remap(self._slices, places, None, cv2.INTER_LINEAR))

        return in_bands(painted, band)
