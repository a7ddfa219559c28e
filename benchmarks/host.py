"""A folder run with an engine that does nothing: the time below which no GPU can go.

It takes the arguments of `generate`. `py-spy record --gil` on it shows what keeps more cores from helping.
"""

import sys

import numpy as np

from style import engines
from style.cli import main
from style.engines.ncnn_engine import NcnnEngine
from style.engines.window import Window
from style.model.file import Model
from style.model.statistics import Statistics


class IdleEngine:
    """Makes the two copies that a GPU's engine makes on the host, and returns the same painting every time."""

    description = "an idle engine"

    def __init__(self, model: Model, *_: object) -> None:
        self._engine, self._paintings = NcnnEngine(model), {}

    def __call__(self, window: Window, *_: object) -> tuple[np.ndarray, Statistics]:
        shape = window.photo.copy().shape
        if shape not in self._paintings:  # a real one, since strokes take longer to encode than a photo
            self._paintings[shape] = self._engine(window)[0].copy()
        return self._paintings[shape].copy(), {}


if __name__ == "__main__":
    engines.create = IdleEngine
    sys.exit(main(["generate", *sys.argv[1:]]))
