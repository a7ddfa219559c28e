"""Engines run a model's network on pixels. Padding, tiling, colour and video live above them."""

from typing import Protocol

import numpy as np

from style.errors import StyleError, named
from style.model.file import Model
from style.model.statistics import Region, Statistics
from style.options import CPU, Device

NAMES = ("ncnn", "chainer")


class Engine(Protocol):
    description: str

    def __call__(
        self, pixels: np.ndarray, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        """Paint uint8 (height, width, architecture.channels), whose sides are multiples of architecture.multiple.

        Returns uint8 (height, width, 3) and the statistics measured on the way. Given `statistics` normalise in
        their place, and a `region` limits what is measured.
        Raises MemoryError when the picture does not fit.
        """
        ...


def create(model: Model, engine: str | None = None, device: Device = CPU) -> Engine:
    """By default ncnn on the CPU, and Chainer on a GPU."""
    if device.is_gpu:
        if engine == "ncnn":
            raise StyleError(f"the ncnn engine runs only on the CPU. Leave out {named('engine')} or {named('device')}.")
        from style.system.devices import check_device

        check_device(device.index)
    elif engine != "chainer":
        from style.engines.ncnn_engine import NcnnEngine

        return NcnnEngine(model)
    import style.nn  # noqa: F401
    from style.engines.chainer_engine import ChainerEngine

    return ChainerEngine(model, device)
