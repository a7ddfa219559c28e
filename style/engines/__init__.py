"""Engines run a model's network on pixels. Padding, tiling, colour and video live above them."""

from typing import Protocol

import numpy as np

from style.engines.window import Window
from style.errors import StyleError, named
from style.model.file import Model
from style.model.statistics import Region, Statistics
from style.options import CPU, Device
from style.options.device import UNCALIBRATED_ENGINE
from style.system import devices

LEAST_DECIBELS = 40  # that a GPU's picture must agree with the CPU's to


class Engine(Protocol):
    description: str

    def __call__(
        self, pixels: np.ndarray | Window, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        """Paints uint8 (height, width, architecture.channels), whose sides are multiples of architecture.multiple.

        Returns uint8 (height, width, 3) and the statistics measured on the way. A Window stands for such pixels,
        and only the part that it keeps is returned. Threads may share an engine. Raises MemoryError when the picture
        does not fit.

        A model with stored statistics paints with those, and nothing is measured. For any other, given `statistics`
        normalise in place of those measured, and a `region` limits what is measured.
        """
        ...


def create(model: Model, engine: str | None = None, device: Device = CPU) -> Engine:
    """Returns the engine of this name, by default the device's own. Vulkan takes GPU 0 if no GPU is named."""
    name = engine or default_for(device)
    if name == "vulkan":
        from style.engines.vulkan_engine import VulkanEngine

        return VulkanEngine(model, max(device.index, 0), software=engine == "vulkan")
    if name in ("ncnn", UNCALIBRATED_ENGINE):
        if device.is_gpu:
            raise StyleError(
                "the ncnn engine runs only on the CPU.", fix=f"Leave out {named('engine')} or {named('device')}."
            )
        from style.engines.ncnn_engine import NcnnEngine

        return NcnnEngine(model, exact=name == UNCALIBRATED_ENGINE)
    if device.is_gpu:
        devices.check_device(device.index)
    import style.nn  # noqa: F401
    from style.engines.chainer_engine import ChainerEngine
    from style.engines.gpu_engine import GpuEngine

    return GpuEngine(model, device) if device.is_gpu else ChainerEngine(model)


def default_for(device: Device) -> str:
    """The name of a device's engine: on a GPU, Chainer's if CuPy is installed."""
    return "ncnn" if not device.is_gpu else "chainer" if devices.has_cupy() else "vulkan"
