"""The tuned engine's feature maps: packed arrays whose normalisation waits until they are read."""

import threading
from dataclasses import dataclass

import numpy as np

from style.system import threads


@dataclass(frozen=True)
class Features:
    """Stands for `array * scale + shift` with one scale and shift for each channel, then a ReLU if `rectify`."""

    array: np.ndarray
    scale: np.ndarray | None = None
    shift: np.ndarray | None = None
    rectify: bool = False


class Reader:
    """Copies rows out of features. Each operand is repeated along a row, which lets NumPy vectorise."""

    def __init__(self, features: Features) -> None:
        self.array = features.array
        groups, _, width, pack = self.array.shape
        floor = np.zeros(groups * pack, np.float32) if features.rectify else None
        self._steps = [
            (operation, np.tile(operand.reshape(groups, 1, 1, pack), (1, 1, width, 1)))
            for operation, operand in ((np.multiply, features.scale), (np.add, features.shift), (np.maximum, floor))
            if operand is not None
        ]

    def rows(self, top: int, out: np.ndarray) -> np.ndarray:
        """The rows from `top`: in `out`, or a view if there is nothing to apply."""
        rows = self.array[:, top : top + out.shape[1]]
        for operation, operand in self._steps:
            rows = operation(rows, operand, out=out)
        return rows

    def read_padded(self, top: int, pad: int, edge: bool, out: np.ndarray) -> None:
        """Rows from `top`, which may lie outside the array, with `pad` columns at each side."""
        first, last = max(-top, 0), min(out.shape[1], self.array.shape[1] - top)
        inside = out[:, first:last]
        middle = inside[:, :, pad:-pad]
        if (rows := self.rows(top + first, middle)) is not middle:
            middle[...] = rows
        inside[:, :, :pad] = middle[:, :, :1] if edge else 0
        inside[:, :, -pad:] = middle[:, :, -1:] if edge else 0
        out[:, :first] = inside[:, :1] if edge else 0
        out[:, last:] = inside[:, -1:] if edge else 0


def add(skip: Features, body: Features) -> Features:
    """Their sum, in the body's memory."""
    body_reader, skip_reader, total = Reader(body), Reader(skip), body.array

    def add_rows(span: slice) -> None:
        rows = total[:, span]
        addend = skip_reader.rows(span.start, np.empty_like(rows))
        np.add(body_reader.rows(span.start, rows), addend, out=rows)

    threads.parallel_map(add_rows, threads.parts(total.shape[1], total.size >> 17))
    return Features(total)


class BufferPool(threading.local):
    """A thread's finished arrays, kept while photos have one size, because the system must clear fresh memory."""

    def __init__(self) -> None:
        self._arrays: list[np.ndarray] = []
        self._photo_shape: tuple[int, ...] = ()

    def begin(self, photo_shape: tuple[int, ...]) -> None:
        if photo_shape != self._photo_shape:
            self._arrays, self._photo_shape = [], photo_shape

    def take(self, shape: tuple[int, ...]) -> np.ndarray:
        for index, array in enumerate(self._arrays):
            if array.shape == shape:
                return self._arrays.pop(index)
        return np.empty(shape, np.float32)

    def give(self, array: np.ndarray) -> None:
        self._arrays.append(array)
