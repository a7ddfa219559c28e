"""The Chainer network on CuPy, in float16, with several photos in flight."""

import contextlib
import functools
import queue
import threading
from collections.abc import Iterator
from typing import NamedTuple

import chainer
import numpy as np
from chainer.backends.cuda import cupy

from style.engines.window import Window
from style.model.file import Model
from style.model.statistics import Region, Statistics
from style.nn.arrays import Array
from style.nn.graph import Stream
from style.nn.kernels import kernel
from style.nn.network import Network
from style.options import Device
from style.system.devices import device_name

STREAMS = 3  # one photo can upload and one download while a third is painted
_MEMORY_SHARE = 0.5  # of a card's free memory, for all its streams

_lock = threading.Lock()


@functools.cache
def _idle_streams(device: int) -> queue.LifoQueue[Stream]:
    """All engines share a device's streams, and so their memory. One caller always gets the same one back."""
    streams: queue.LifoQueue[Stream] = queue.LifoQueue()
    free = cupy.cuda.Device(device).mem_info[0]
    for _ in range(STREAMS):
        streams.put(Stream(device, free * _MEMORY_SHARE / STREAMS))
    return streams


@contextlib.contextmanager
def borrowed_stream(device: int, wait: bool = True) -> Iterator[Stream]:
    """Lends one of the device's streams. Unless it may `wait` for one, it raises queue.Empty."""
    with _lock:
        streams = _idle_streams(device)
    stream = streams.get(wait)
    try:
        yield stream
    finally:
        streams.put(stream)


def clear_idle_streams(device: int) -> None:
    """Frees the memory of the streams that no thread is using."""
    with contextlib.suppress(queue.Empty), contextlib.ExitStack() as borrowed:
        while True:
            borrowed.enter_context(borrowed_stream(device, wait=False)).clear()


class _Pass(NamedTuple):
    """One kind of pass through a network: all that its graph fixes, apart from the shapes of its inputs."""

    keep: tuple[range, range] | None  # of a Window; None for assembled pixels
    given: tuple[str, ...]  # the norms whose statistics are given
    floor: float | None  # of the region, if there is one
    biased: tuple[str, ...]  # the norms that have a bias in the region


class _DeviceNetwork:
    """A model's weights and pattern on one GPU, ready to paint in `dtype`."""

    def __init__(self, model: Model, device: Device, dtype: type) -> None:
        self.dtype = dtype
        self._chain = Network(model.architecture, model.weights, model.statistics).to_device(device.chainer_name)
        pattern = np.zeros((1, 1, 1, 1), np.uint8) if model.pattern is None else model.pattern
        with chainer.using_device(self._chain.device):
            self._chain.freeze(dtype)
            self._pattern = cupy.asarray(np.ascontiguousarray(pattern))

    def paint(self, kind: _Pass, *arrays: Array) -> list[Array]:
        """From the inputs, in the order of the fields, to the pixels, whether any overflowed, and what was measured."""
        inputs = iter(arrays)
        if kind.keep:
            x = self._from_window(*(next(inputs) for _ in range(4)))
        else:
            x = self._chain.from_pixels(next(inputs)[None], self.dtype)
        given = {name: next(inputs)[:, None] for name in kind.given}
        region = None
        if kind.floor is not None:
            region = Region(next(inputs), kind.floor, {name: next(inputs) for name in kind.biased})
        with chainer.no_backprop_mode():
            y, measured = self._chain(x, given, region)
        kept = y.array[0][tuple(slice(span.start, span.stop) for span in kind.keep or ())]
        overflowed = cupy.zeros(1, bool)
        return [kernel("to_pixels")(kept, overflowed), overflowed, *(each[:, 0] for each in measured.values())]

    def _from_window(self, photo: Array, rows: Array, columns: Array, origin: Array) -> Array:
        """The network's input for `photo[rows][:, columns]`, with the pattern from `origin` on."""
        architecture, pattern = self._chain.architecture, self._pattern
        x = cupy.empty((1, len(rows), len(columns), architecture.channels), self.dtype)
        window = photo, *photo.shape[1:], rows, columns, len(columns), origin, pattern, *pattern.shape[1:3]
        return kernel("from_window")(*window, x.shape[3], architecture.input_offset, architecture.input_scale, x)


class GpuEngine:
    def __init__(self, model: Model, device: Device) -> None:
        self.description = f"{device} ({device_name(device.index)}), Chainer engine"
        self._model, self._device = model, device
        self._network = _DeviceNetwork(model, device, np.float16)

    def __call__(
        self, pixels: np.ndarray | Window, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        network, model = self._network, self._model
        if model.statistics:
            statistics = region = None
        painted, overflowed, *measured = self._run(network, pixels, statistics or {}, region)
        if network.dtype is np.float16 and (overflowed or not all(np.isfinite(each).all() for each in measured)):
            with _lock:  # this model's features pass float16's 65504
                if self._network is network:
                    self._network = _DeviceNetwork(model, self._device, np.float32)
            return self(pixels, statistics, region)
        return painted, dict(zip(model.architecture.norms, measured, strict=False))

    def _run(
        self, network: _DeviceNetwork, pixels: np.ndarray | Window, statistics: Statistics, region: Region | None
    ) -> list[np.ndarray]:
        keep, pattern = None, self._model.pattern
        if isinstance(pixels, Window):
            keep = range(len(pixels.rows))[pixels.keep[0]], range(len(pixels.columns))[pixels.keep[1]]
            origin = np.mod(pixels.origin, 1 if pattern is None else len(pattern))
            inputs = [pixels.photo, *(each.astype(np.int32) for each in (pixels.rows, pixels.columns, origin))]
        else:
            inputs = [pixels]
        inputs += [np.asarray(moments, np.float32) for moments in statistics.values()]
        if region:
            inputs += [region.cells, *(np.asarray(shift, np.float32) for shift in region.bias.values())]
        kind = _Pass(keep, tuple(statistics), *(region.floor, tuple(region.bias)) if region else (None, ()))
        task = (network, kind), functools.partial(network.paint, kind), inputs
        with borrowed_stream(self._device.index) as stream:
            with contextlib.suppress(MemoryError):
                return stream.run(*task)
            clear_idle_streams(self._device.index)
            return stream.run(*task)
