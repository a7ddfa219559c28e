"""Blurs, and the directions of a painting's strokes, for the losses and the predictor.

Pictures here are float RGB, normalised as for the loss networks.
"""

from dataclasses import dataclass

import numpy as np

from style.weights.pretrained import DEVIATION, MEAN

LUMA = np.array([0.3, 0.59, 0.11], np.float32)
CELL = 8  # directions are measured in squares of this side
FLAT = 0.01  # a squared slope below this counts as none

_DIRECTED = 0.32
_SQUARE = 0.87


def halved(picture: np.ndarray) -> np.ndarray:
    """The mean of each 2x2 block of (height, width, ...)."""
    rows = picture[:-1:2] + picture[1::2]
    return (rows[:, :-1:2] + rows[:, 1::2]) / 4


def blurred(plane: np.ndarray, sigma: float, stretch: float = 1) -> np.ndarray:
    """A Gaussian blur of float32 (height, width) that wraps round. It reaches `stretch` times as far across."""
    rows, columns = np.fft.fftfreq(len(plane))[:, None], stretch * np.fft.rfftfreq(plane.shape[1])
    response = np.exp(-2 * (np.pi * sigma) ** 2 * (rows**2 + columns**2)).astype(np.float32)
    return np.fft.irfft2(np.fft.rfft2(plane) * response, plane.shape)


@dataclass(frozen=True)
class Strokes:
    length: float  # of a painting's directions, on average: 1 for parallel lines, 0 for none
    squareness: float  # 1 if all of them keep to one grid


def strokes_of(picture: np.ndarray) -> Strokes:
    """Measures the direction of each cell of (height, width, 3), at half its size."""
    light = halved(picture @ LUMA)
    rows, columns = ((side - 1) // CELL for side in light.shape)

    def means(plane: np.ndarray) -> np.ndarray:
        return plane[: rows * CELL, : columns * CELL].reshape(rows, CELL, columns, CELL).mean((1, 3))

    # Squaring a gradient as a complex number doubles its angle, so that opposite slopes agree.
    gradient = light[1:, 1:] - light[:-1, :-1] + 1j * (light[1:, :-1] - light[:-1, 1:])
    directions = means(gradient**2) / (means(abs(gradient) ** 2) + FLAT)
    lengths = abs(directions)
    return Strokes(float(lengths.mean()), float(abs((directions**2).mean()) / ((lengths**2).mean() + 1e-6)))


def on_a_grid(pixels: np.ndarray) -> bool:
    """Whether the lines of uint8 RGB keep to one grid, as a Mondrian's do."""
    strokes = strokes_of((pixels - MEAN) / DEVIATION)
    return strokes.length > _DIRECTED and strokes.squareness >= _SQUARE
