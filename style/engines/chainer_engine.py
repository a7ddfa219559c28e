"""The reference engine: the Chainer network on NumPy."""

import threading

import chainer
import numpy as np

from style.engines.window import Window, assembled
from style.model.file import Model
from style.model.statistics import Region, Statistics
from style.nn.network import Network
from style.system.threads import serial_blas, thread_pool, usable_cores


class ChainerEngine:
    def __init__(self, model: Model) -> None:
        self.description = "CPU, Chainer engine"
        self._lock, self._pattern = threading.Lock(), model.pattern
        self._network = Network(model.architecture, model.weights)
        self._network.freeze(np.float32)

    def __call__(
        self, pixels: np.ndarray | Window, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        pixels, keep = assembled(pixels, self._pattern)
        given = {name: moments[:, None] for name, moments in (statistics or {}).items()}
        with self._lock, chainer.no_backprop_mode(), serial_blas(), thread_pool(usable_cores()):
            y, measured = self._network(self._network.from_pixels(pixels[None]), given, region)
        painted = ((np.tanh(y.array[0][keep]) + 1) * 127.5).astype(np.uint8)
        return painted, {name: moments[:, 0] for name, moments in measured.items()}
