"""An engine's input before it is padded, so that a GPU can do the padding."""

from dataclasses import dataclass

import numpy as np

from style.model.patterns import with_pattern


@dataclass(frozen=True)
class Window:
    """Stands for `photo[rows][:, columns]` with the model's pattern added, of which only `keep` is to be returned."""

    photo: np.ndarray  # uint8 (height, width, 4): RGB, then the pattern's turn, which is ignored if it has only one
    rows: np.ndarray  # indices into it, from 0
    columns: np.ndarray
    origin: tuple[int, int]  # (top, left) of the window in the pattern
    keep: tuple[slice, slice] = (slice(None), slice(None))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def pixels(self, pattern: np.ndarray | None) -> np.ndarray:
        return with_pattern(self.photo.take(self.rows, 0).take(self.columns, 1), pattern, *self.origin)


def assembled(source: np.ndarray | Window, pattern: np.ndarray | None) -> tuple[np.ndarray, tuple[slice, slice]]:
    """Returns all the pixels of an engine's input, and the part to keep."""
    return (source.pixels(pattern), source.keep) if isinstance(source, Window) else (source, Window.keep)
