"""The reference engine: the Chainer network on NumPy."""

import threading

import chainer
import chainer.functions as F
import numpy as np

from style.engines.window import Window, assembled
from style.model.file import Model
from style.model.statistics import Region, Statistics
from style.nn.network import Network
from style.options import Device
from style.system.threads import serial_blas, thread_pool, usable_cores


class ChainerEngine:
    def __init__(self, model: Model) -> None:
        self.description = "CPU, Chainer engine"
        self._lock, self._pattern = threading.Lock(), model.pattern
        self._network = Network(model.architecture, model.weights, model.statistics)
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


def gradient(model: Model, device: Device) -> np.ndarray:
    """The gradient of a simple loss on a small fixed picture, by which devices can be compared."""
    network = Network(model.architecture, model.weights, model.statistics).to_device(device.chainer_name)
    pixels = np.random.default_rng(0).integers(0, 256, (1, 16, 16, model.architecture.channels), np.uint8)
    with chainer.using_device(network.device):
        network.cleargrads()
        y, _ = network(network.from_pixels(network.device.send(pixels)))
        F.sum(y * y).backward()
        return np.concatenate([chainer.cuda.to_cpu(each.grad).ravel() for _, each in sorted(network.namedparams())])
