"""A folder run with an engine that does nothing: the time below which no GPU can go.

It takes the arguments of `generate`. `py-spy record --gil` on it shows what keeps more cores from helping.
"""

import sys

import numpy as np

from style import engines
from style.cli import main
from style.engines.window import Window
from style.model.statistics import Statistics


class IdleEngine:
    """Returns the photo, after the two copies that a GPU's engine makes on the host."""

    description = "an idle engine"

    def __call__(self, window: Window, *_: object) -> tuple[np.ndarray, Statistics]:
        return window.photo.copy().copy(), {}


if __name__ == "__main__":
    engines.create = lambda *_: IdleEngine()
    sys.exit(main(["generate", *sys.argv[1:]]))
