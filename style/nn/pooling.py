"""Crops and pooling as Chainer functions on (photos, height, width, channels)."""

from style.nn.arrays import Array, on_cpu
from style.nn.kernels import kernel
from style.nn.node import Node
from style.nn.windows import patches, shifted, unpad


class EveryOther(Node):
    """x[:, ::2, ::2]. Chainer's own indexing scatters its gradient one element at a time."""

    def compute(self, *inputs: Array) -> Array:
        self.shape = inputs[0].shape
        return self.xp.ascontiguousarray(inputs[0][:, ::2, ::2])

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array]:
        gx = self.xp.zeros(self.shape, gy.dtype)
        gx[:, ::2, ::2] = gy
        return (gx,)


class MovingCrop(Node):
    """A square crop from (top, left) in `offset`, an int32 array on the device, so that a graph can replay it."""

    def __init__(self, offset: Array, side: int) -> None:
        self.offset, self.side = offset, side

    def compute(self, *inputs: Array) -> Array:
        self.height, self.width = inputs[0].shape[1:3]
        return shifted(inputs[0], self.offset, self.side, self.side)

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array]:
        return (shifted(gy, self.offset, self.height, self.width, backwards=True),)


class AveragePool(Node):
    """The mean of each 2x2 block, times `gain`. An odd last row or column is dropped."""

    def __init__(self, gain: float = 1.0) -> None:
        self.weight = gain / 4

    def compute(self, *inputs: Array) -> Array:
        x = inputs[0]
        self.shape = x.shape
        if not on_cpu(x):
            halves = slice(None, -1, 2), slice(1, None, 2)
            return kernel("average_pool")(*(x[:, down, across] for down in halves for across in halves), self.weight)
        rows = x[:, :-1:2] + x[:, 1::2]
        y = rows[:, :, :-1:2] + rows[:, :, 1::2]
        y *= self.weight
        return y

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array]:
        photos, rows, columns, channels = gy.shape
        spread = self.xp.empty((photos, rows, 2, columns, 2, channels), gy.dtype)
        spread[...] = (gy * self.weight)[:, :, None, :, None]
        return (unpad(spread.reshape(photos, 2 * rows, 2 * columns, channels), self.shape[1], self.shape[2], 0, False),)


class MaxPool(Node):
    """The maximum of 3x3 windows at stride 2, for input that is not negative."""

    def compute(self, *inputs: Array) -> Array:
        x = inputs[0]
        photos, self.height, self.width, channels = x.shape
        rows, columns = (self.height + 1) // 2, (self.width + 1) // 2
        self.windows = patches(x, -1, -1, rows, columns, 3, 2, False).reshape(photos, rows, columns, 9, channels)
        self.y = self.windows.max(3)
        return self.y

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> tuple[Array]:
        photos, rows, columns, channels = gy.shape
        spread = (self.windows == self.y[:, :, :, None]) * gy[:, :, :, None]
        padded = self.xp.zeros((photos, 2 * rows + 1, 2 * columns + 1, channels), gy.dtype)
        for i in range(9):
            padded[:, i // 3 : i // 3 + 2 * rows : 2, i % 3 : i % 3 + 2 * columns : 2] += spread[:, :, :, i]
        return (unpad(padded, self.height, self.width, 1, False),)
