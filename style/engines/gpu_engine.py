"""The Chainer network on CuPy, in float16, with several photos in flight."""

import contextlib
import functools
import queue
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import chainer
import numpy as np

from style.engines.window import Window
from style.model.file import Model
from style.model.statistics import Region, Statistics
from style.nn.arrays import Array
from style.nn.graph import Stream, wait_for_default_stream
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
    free = chainer.cuda.cupy.cuda.Device(device).mem_info[0]
    for _ in range(STREAMS):
        streams.put(Stream(device, free * _MEMORY_SHARE / STREAMS))
    return streams


@contextlib.contextmanager
def borrowed_stream(device: int) -> Iterator[Stream]:
    """Waits for one of the device's streams."""
    with _lock:
        streams = _idle_streams(device)
    stream = streams.get()
    try:
        yield stream
    finally:
        streams.put(stream)


def clear_idle_streams(device: int) -> None:
    """Frees the memory of the streams that no thread is using."""
    idle, taken = _idle_streams(device), []
    try:
        with contextlib.suppress(queue.Empty):
            while True:
                taken.append(idle.get_nowait())
                taken[-1].clear()
    finally:
        for stream in reversed(taken):
            idle.put(stream)


@dataclass(frozen=True)
class _Pass:
    """One kind of pass through a network: all that its graph fixes, apart from the shapes of its inputs."""

    network: "_DeviceNetwork"
    keep: tuple[range, range] | None  # of a Window; None for assembled pixels
    given: tuple[str, ...]  # the norms whose statistics are given
    floor: float | None  # of the region, if there is one
    biased: tuple[str, ...]  # the norms that have a bias in the region

    def __call__(self, *arrays: Array) -> list[Array]:
        """From the inputs, in the order of the fields, to the pixels, whether any overflowed, and what was measured."""
        inputs, network, dtype = iter(arrays), self.network.chain, self.network.dtype
        if self.keep:
            x = network.from_window(*(next(inputs) for _ in range(4)), self.network.pattern, dtype)
        else:
            x = network.from_pixels(next(inputs)[None], dtype)
        given = {name: next(inputs)[:, None] for name in self.given}
        region = None
        if self.floor is not None:
            region = Region(next(inputs), self.floor, {name: next(inputs) for name in self.biased})
        with chainer.no_backprop_mode():
            y, measured = network(x, given, region)
        kept = y.array[0][tuple(slice(span.start, span.stop) for span in self.keep or ())]
        overflowed = network.xp.zeros(1, bool)
        painted = kernel("to_pixels")(kept, overflowed)
        return [painted, overflowed, *(measured[name][:, 0] for name in self.network.measured_norms)]


class _DeviceNetwork:
    """A model's weights and pattern on one GPU, ready to paint in `dtype`."""

    def __init__(self, model: Model, device: Device, dtype: type) -> None:
        self.dtype, self.measured_norms = (
            dtype,
            [] if model.statistics else [norm.name for norm in model.architecture.norms],
        )
        self.chain = Network(model.architecture, model.weights, model.statistics).to_device(device.chainer_name)
        with chainer.using_device(self.chain.device):
            self.chain.freeze(dtype)
            pattern = np.zeros((1, 1, 1, 1), np.uint8) if model.pattern is None else model.pattern
            self.pattern = self.chain.xp.asarray(np.ascontiguousarray(pattern))
            wait_for_default_stream()


class GpuEngine:
    def __init__(self, model: Model, device: Device) -> None:
        self.description = f"{device} ({device_name(device.index)}), Chainer engine"
        self._model, self._device = model, device
        self._network = _DeviceNetwork(model, device, np.float16)

    def __call__(
        self, pixels: np.ndarray | Window, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        network = self._network
        if not network.measured_norms:
            statistics = region = None
        painted, overflowed, *measured = self._run(network, pixels, statistics or {}, region)
        if network.dtype is np.float16 and (overflowed or not all(np.isfinite(each).all() for each in measured)):
            with _lock:  # this model's features pass float16's 65504
                if self._network is network:
                    self._network = _DeviceNetwork(self._model, self._device, np.float32)
            return self(pixels, statistics, region)
        return painted, dict(zip(network.measured_norms, measured, strict=True))

    def _run(
        self, network: _DeviceNetwork, pixels: np.ndarray | Window, statistics: Statistics, region: Region | None
    ) -> list[np.ndarray]:
        keep = None
        if isinstance(pixels, Window):
            keep = range(len(pixels.rows))[pixels.keep[0]], range(len(pixels.columns))[pixels.keep[1]]
            origin = np.mod(pixels.origin, len(network.pattern))
            inputs = [pixels.photo, *(each.astype(np.int32) for each in (pixels.rows, pixels.columns, origin))]
        else:
            inputs = [pixels]
        inputs += [np.asarray(moments, np.float32) for moments in statistics.values()]
        if region:
            inputs += [region.cells, *(np.asarray(shift, np.float32) for shift in region.bias.values())]
        floor, biased = (region.floor, tuple(region.bias)) if region else (None, ())
        work = _Pass(network, keep, tuple(statistics), floor, biased)
        with borrowed_stream(self._device.index) as stream:
            with contextlib.suppress(MemoryError):
                return stream.run(work, work, inputs)
            clear_idle_streams(self._device.index)
            return stream.run(work, work, inputs)
