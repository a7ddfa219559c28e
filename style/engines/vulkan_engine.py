"""The whole network as one ncnn graph on a Vulkan device."""

import functools
import threading
import traceback

import ncnn
import numpy as np

from style.engines import LEAST_DECIBELS
from style.engines.measuring import Measurement, Meter, add_norm
from style.engines.ncnn_engine import NcnnEngine
from style.engines.ncnn_graph import Graph, Net, Pass
from style.engines.stages import add_layer, depth_of, gather_of, input_mat, write_pixels
from style.engines.window import Window, assembled
from style.errors import StyleError, named
from style.images.metrics import psnr
from style.model.file import Model
from style.model.patterns import with_pattern
from style.model.statistics import Region, Statistics
from style.system import vulkan

_WINOGRAD_GROWTH = 2.25  # of a feature map, as ncnn transforms it
# A pass takes about five times its largest buffer; the rest is a margin for the driver and the desktop.
_BUFFERS = 8


class _Card:
    """What all engines on one device share: its memory, and a lock that lets one pass run at a time."""

    def __init__(self, handle: int) -> None:
        self.handle, self.lock = handle, threading.Lock()
        self.allocator, self._room = ncnn.VkBlobAllocator(ncnn.get_gpu_device(handle)), 0.0

    def make_room(self, size: float) -> None:
        """Prepares for a pass of so many bytes. Hold the lock."""
        # Not every driver survives a failed allocation, so none is tried that is likely to fail.
        if size > ncnn.get_gpu_device(self.handle).get_heap_budget() << 20:
            raise MemoryError
        if size > self._room:  # ncnn would keep the blocks that are too small
            self.allocator.clear()
            self._room = size


_card = functools.cache(_Card)


class _Network:
    """A model's graph on one device, which stores its features in float16 if `half`."""

    def __init__(self, model: Model, handle: int, half: bool) -> None:
        self._model, self._card, self.half = model, _card(handle), half
        self._meters: dict[str, tuple[Meter, int]] = {}  # with the photo's pixels between two of the map's
        spacings, graph, skips = model.architecture.spacings, Graph(), []
        x = graph.input("photo")
        for layer, spacing in spacings.items():
            if layer.opens_block:
                skips.append(x)
            border = dict.fromkeys(range(4), gather_of(layer)) | {4: int(layer.border == "edge")}
            x = add_layer(graph, graph.add("Padding", x, parameters=border), model, layer)
            if layer.norm and not model.statistics:
                self._meters[layer.norm] = Meter(graph, x, layer.norm), spacing * layer.stride // layer.upsample
                x = add_norm(graph, x, layer)
            if layer.ends_block:
                x = graph.sum(x, skips.pop())
        largest = max(depth_of(layer) / spacing**2 for layer, spacing in spacings.items()) * _WINOGRAD_GROWTH
        self._picture, self._bytes_a_pixel = x, _BUFFERS * largest * (2 if half else 4)
        memory = dict.fromkeys(("blob_vkallocator", "workspace_vkallocator"), self._card.allocator)
        with self._card.lock:
            self._net = Net(graph, handle, num_threads=1, use_fp16_packed=half, use_fp16_storage=half, **memory)

    def __call__(self, pixels: np.ndarray, measurement: Measurement) -> np.ndarray:
        """Returns the planes that `write_pixels` takes."""
        architecture, (height, width, _) = self._model.architecture, pixels.shape
        inputs = {"photo": input_mat(pixels[..., : architecture.inputs], self._model)}
        if architecture.gated:
            inputs["quilt"] = input_mat(pixels[..., 3:], self._model)
        with self._card.lock:
            self._card.make_room(height * width * self._bytes_a_pixel)
            try:
                return self._finish(self._net.start(inputs), height, width, measurement)
            except BaseException as error:
                traceback.clear_frames(error.__traceback__)  # they hold memory of the card, which needs the lock
                raise

    def _finish(self, run: Pass, height: int, width: int, measurement: Measurement) -> np.ndarray:
        for norm, (meter, spacing) in self._meters.items():
            # Always with a mask: the device keeps a map until all its readers have run.
            mask = measurement.mask(height // spacing)
            mask = np.ones((height // spacing, width // spacing), bool) if mask is None else mask
            run.feed(measurement.terms(norm, meter.read(run, mask)))
        return run.array(self._picture)


class VulkanEngine:
    def __init__(self, model: Model, index: int, software: bool) -> None:
        """Paints a small picture first, since drivers vary, and refuses a device that differs from the CPU."""
        self._model, self._gpu = model, vulkan.find(index, software)
        self.description = f"GPU {index} ({self._gpu.name}), Vulkan engine"
        # Wide enough that ncnn takes the same kernels as for a photo.
        blocks = np.random.default_rng(0).integers(0, 256, (4, 16, 3), np.uint8).repeat(8, 0).repeat(10, 1)
        pixels = with_pattern(blocks, model.pattern)
        expected = NcnnEngine(model, exact=True)(pixels)[0]
        for half in (True, False) if model.statistics and model.architecture.low_precision else (False,):
            self._network = _Network(model, self._gpu.handle, half)
            if (agreement := psnr(self(pixels)[0], expected)) >= LEAST_DECIBELS:
                return
        raise self._fault(f"paints another picture than the CPU ({agreement:.0f} dB)")

    def __call__(
        self, pixels: np.ndarray | Window, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        network, measurement = self._network, Measurement(self._model, statistics, region)
        whole, (rows, columns) = assembled(pixels, self._model.pattern)
        try:
            planes = network(whole, measurement)[:, rows, columns]
        except RuntimeError as error:
            raise self._fault("has stopped working") from error
        if not np.isfinite(planes.sum()):
            if not network.half:
                raise self._fault("gives no valid picture")
            self._network = _Network(self._model, self._gpu.handle, half=False)  # the features pass float16's 65504
            return self(pixels, statistics, region)
        painted = np.empty((*planes.shape[1:], 3), np.uint8)
        write_pixels(planes, painted)
        return painted, measurement.statistics

    def _fault(self, what: str) -> StyleError:
        fix = f"{vulkan.DRIVER_FIX} Until then, leave out {named('device')} and {named('engine')} to use the CPU."
        return StyleError(f"{self._gpu.name} {what}.", fix=fix, kind="gpu_driver")
