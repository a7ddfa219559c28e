"""A model's colour table as a Chainer function, so that the losses judge the picture that is painted."""

import numpy as np

from style.nn.arrays import Array
from style.nn.node import Node


def to_unit(levels: Array) -> Array:
    """uint8 levels as float32 from -1 to 1."""
    return levels.astype(np.float32) / 127.5 - 1


class ColourTable(Node):
    """Reads a table trilinearly at colours of (..., 3). Both run from -1 to 1."""

    def __init__(self, table: Array) -> None:
        self.table = table

    def compute(self, *inputs: Array) -> Array:
        xp, side = self.xp, len(self.table)
        places = (inputs[0].reshape(-1, 3) + 1) * ((side - 1) / 2)
        corners = xp.floor(places).clip(0, side - 2)
        red, green, blue = corners.astype(np.int32).T
        pair = xp.arange(2, dtype=np.int32)
        cube = (pair[:, None, None] * side + pair[:, None]) * side + pair
        values = self.table.reshape(-1, 3).take(((red * side + green) * side + blue)[:, None, None, None] + cube, 0)
        self.slopes: list[Array] = []  # along red, green and blue
        for fraction in (places - corners).T:  # each round takes one axis off the cube
            fraction = fraction.reshape(-1, *[1] * (values.ndim - 2))
            self.slopes = [each[:, 0] + (each[:, 1] - each[:, 0]) * fraction for each in self.slopes]
            self.slopes.append(values[:, 1] - values[:, 0])
            values = values[:, 0] + self.slopes[-1] * fraction
        return values.reshape(inputs[0].shape)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array]:
        scaled = gy.reshape(-1, 3) * ((len(self.table) - 1) / 2)
        return (self.xp.stack([(slope * scaled).sum(1) for slope in self.slopes], 1).reshape(gy.shape),)
