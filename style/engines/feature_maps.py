"""The ncnn engine's feature maps: bands of rows as ncnn wrote them, whose normalisation waits until they are read."""

import bisect
import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from style.system import threads


@dataclass(frozen=True)
class Features:
    """Stands for its bands times `scale` plus `shift`, with one of each for a channel, then a ReLU if `rectify`."""

    bands: list[np.ndarray]  # (groups, rows, width, pack), from the top down
    scale: np.ndarray | None = None
    shift: np.ndarray | None = None
    rectify: bool = False

    @functools.cached_property
    def tops(self) -> list[int]:
        """Where each band begins, and last the height."""
        return [0, *itertools.accumulate(band.shape[1] for band in self.bands)]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        groups, _, width, pack = self.bands[0].shape
        return groups, self.tops[-1], width, pack

    def pieces(self, top: int, out: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The stored rows from `top` in each band that holds some, with the rows of `out` that they belong to."""
        row, bottom = top, top + out.shape[1]
        while row < bottom:
            index = bisect.bisect(self.tops, row) - 1
            start, stop = self.tops[index], min(bottom, self.tops[index + 1])
            yield self.bands[index][:, row - start : stop - start], out[:, row - top : stop - top]
            row = stop

    def read_padded(self, top: int, pad: int, out: np.ndarray) -> None:
        """Copies the stored rows from `top`, with `pad` columns at each side. Outside the map, its edge repeats."""
        first, last = max(-top, 0), min(out.shape[1], self.tops[-1] - top)
        inside = out[:, first:last]
        for rows, target in self.pieces(top + first, inside):
            target[:, :, pad:-pad], target[:, :, :pad], target[:, :, -pad:] = rows, rows[:, :, :1], rows[:, :, -1:]
        if first:
            out[:, :first] = inside[:, :1]
        if last < out.shape[1]:
            out[:, last:] = inside[:, -1:]


def add(skip: Features, body: Features) -> Features:
    """Their sum, in the body's memory."""
    groups, _, width, pack = body.shape

    def steps(x: Features, shift: np.ndarray | None) -> list[tuple[np.ufunc, np.ndarray]]:
        """Each operand is repeated along a row, which lets NumPy vectorise."""
        floor = np.zeros(groups * pack, np.float32) if x.rectify else None
        return [
            (operation, operand.reshape(groups, 1, 1, pack).repeat(width, 2))
            for operation, operand in ((np.multiply, x.scale), (np.add, shift), (np.maximum, floor))
            if operand is not None
        ]

    # A shift with no ReLU after it can wait until the sum is read, which saves a pass.
    body_steps, skip_steps = (steps(x, x.shift if x.rectify else None) for x in (body, skip))
    waiting = [x.shift for x in (body, skip) if x.shift is not None and not x.rectify]

    def add_band(index: int) -> None:
        band = body.bands[index]
        for operation, operand in body_steps:
            operation(band, operand, out=band)
        for rows, total in skip.pieces(body.tops[index], band):
            for operation, operand in skip_steps:
                rows = operation(rows, operand)
            total += rows

    threads.parallel_map(add_band, range(len(body.bands)))
    return Features(body.bands, shift=np.sum(waiting, 0) if waiting else None)
