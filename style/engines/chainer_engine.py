"""The reference engine: the Chainer network on NumPy, or on CuPy in float16."""

import threading

import chainer
import numpy as np

from style.model.file import Model
from style.model.statistics import Region, Statistics
from style.nn.kernels import kernel
from style.nn.network import Network
from style.nn.windows import joined
from style.options import Device
from style.system.devices import device_name
from style.system.threads import serial, serial_blas, thread_pool, usable_cores


class ChainerEngine:
    def __init__(self, model: Model, device: Device) -> None:
        self.description = f"{device}{f' ({device_name(device.index)})' if device.is_gpu else ''}, Chainer engine"
        self._device = chainer.get_device(device.chainer_name)
        self._lock = threading.Lock()
        self._network = Network(model.architecture, model.weights)
        self._network.to_device(self._device)
        self._set_precision(np.float16 if device.is_gpu else np.float32)

    def _set_precision(self, dtype: type) -> None:
        self._dtype = dtype
        with chainer.using_device(self._device):
            self._network.freeze(dtype)

    def __call__(
        self, pixels: np.ndarray, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        with self._lock, serial(), chainer.using_device(self._device), chainer.no_backprop_mode():
            if self._device.xp is np:
                with serial_blas(), thread_pool(usable_cores()):
                    return self._paint(pixels, statistics or {}, region)
            painted, measured = self._paint(pixels, statistics or {}, region)
            if self._dtype is np.float16 and not all(np.isfinite(moments).all() for moments in measured.values()):
                self._set_precision(np.float32)  # this model's features pass float16's 65504
                return self._paint(pixels, statistics or {}, region)
            return painted, measured

    def _paint(
        self, pixels: np.ndarray, statistics: Statistics, region: Region | None
    ) -> tuple[np.ndarray, Statistics]:
        xp, network = self._device.xp, self._network
        x = network.from_pixels(xp.asarray(pixels[None]), self._dtype)
        given = {name: tuple(xp.asarray(moments[:, None])) for name, moments in statistics.items()}
        y, measured = network(x, given, region)
        if xp is np:
            painted = ((np.tanh(y.array[0]) + 1) * 127.5).astype(np.uint8)
        else:
            painted = kernel("to_pixels")(y.array[0]).get()
        # One transfer for all layers, since each makes the host wait.
        flat = chainer.cuda.to_cpu(joined([term for moments in measured.values() for term in moments]))
        ends = np.cumsum([2 * mean.size for mean, _ in measured.values()])
        return painted, {
            name: part.reshape(2, -1) for name, part in zip(measured, np.split(flat, ends[:-1]), strict=True)
        }
