"""Engines run a model's network on pixels. Padding, tiling, colour and video live above them."""

from typing import Protocol

import numpy as np

from style.engines.window import Window
from style.errors import StyleError, named
from style.model.file import Model
from style.model.statistics import Region, Statistics
from style.options import CPU, Device

NAMES = ("ncnn", "chainer")


class Engine(Protocol):
    description: str

    def __call__(
        self, pixels: np.ndarray | Window, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        """Paints uint8 (height, width, architecture.channels), whose sides are multiples of architecture.multiple.

        Returns uint8 (height, width, 3) and the statistics measured on the way. Given `statistics` normalise in
        their place, and a `region` limits what is measured. A Window stands for such pixels, and only the part that it
        keeps is returned. Threads may share an engine.
        Raises MemoryError when the picture does not fit.
        """
        ...


def create(model: Model, engine: str | None = None, device: Device = CPU) -> Engine:
    """Returns the engine of this name: by default ncnn on the CPU, and Chainer on a GPU."""
    if not device.is_gpu and engine != "chainer":
        from style.engines.ncnn_engine import NcnnEngine

        return NcnnEngine(model)
    if engine == "ncnn":
        raise StyleError(f"the ncnn engine runs only on the CPU. Leave out {named('engine')} or {named('device')}.")
    if device.is_gpu:
        from style.system.devices import check_device

        check_device(device.index)
    import style.nn  # noqa: F401
    from style.engines.chainer_engine import ChainerEngine
    from style.engines.gpu_engine import GpuEngine

    return GpuEngine(model, device) if device.is_gpu else ChainerEngine(model)
