"""Engines run a model's network on pixels. Padding, tiling, colour and video live above them."""

from typing import Protocol

import numpy as np

from style.errors import StyleError
from style.model.file import Model
from style.model.statistics import Region, Statistics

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


def create(model: Model, engine: str | None = None, gpu: int = -1) -> Engine:
    """By default ncnn on the CPU, and Chainer on a GPU."""
    if gpu >= 0:
        if engine == "ncnn":
            raise StyleError("the ncnn engine runs only on the CPU. Leave out --engine or -g.")
        from style.system.devices import check_device

        check_device(gpu)
    elif engine != "chainer":
        from style.engines.ncnn_engine import NcnnEngine

        return NcnnEngine(model)
    import style.nn  # noqa: F401
    from style.engines.chainer_engine import ChainerEngine

    return ChainerEngine(model, gpu)
