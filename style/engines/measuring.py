"""Norms in ncnn for models without stored statistics, which use each photo's own.

The graph gives the means of a norm's input and of its square, and waits for the scale and shift that follow from them.
"""

import ncnn
import numpy as np

from style.engines.ncnn_graph import Blob, Graph, Pass, mat_of
from style.engines.stages import norm_terms
from style.model.architecture import Layer
from style.model.file import Model
from style.model.statistics import Region, Statistics


class Meter:
    """The layers that measure one norm's input."""

    def __init__(self, graph: Graph, x: Blob, name: str) -> None:
        def means(values: Blob, squares: Blob) -> Blob:
            pooled = (graph.add("Pooling", each, parameters={0: 1, 4: 1}) for each in (values, squares))
            return graph.add("Concat", *pooled)

        self._mask = graph.input(f"{name}/mask")
        masked = graph.product(x, self._mask)
        self._whole, self._masked = means(x, graph.product(x, x)), means(masked, graph.product(masked, x))

    def read(self, run: Pass, mask: np.ndarray | None) -> np.ndarray:
        """(1 or 2, 2, channels): the means of the input and of its square, and then of both times `mask`."""
        if mask is None:
            return run.array(self._whole).reshape(1, 2, -1).astype(float)
        run.feed({self._mask: mat_of(mask[None])})
        return np.array([run.array(self._whole), run.array(self._masked)], float).reshape(2, 2, -1)


def add_norm(graph: Graph, x: Blob, layer: Layer) -> Blob:
    """Appends the rest of a layer, whose inputs `Measurement.terms` gives."""
    scale, shift = graph.input(f"{layer.norm}/scale"), graph.input(f"{layer.norm}/shift")
    return graph.activate(graph.sum(graph.product(x, scale), shift), layer.after)


class Measurement:
    """The statistics of one pass, norm by norm. `given` and `region` are an engine's arguments."""

    def __init__(self, model: Model, given: Statistics | None, region: Region | None) -> None:
        self._model, self._given, self._region = model, given or {}, region
        self.statistics: Statistics = {}

    def mask(self, height: int) -> np.ndarray | None:
        """The region, if there is one, on a feature map of this height."""
        if not self._region:
            return None
        side = height // len(self._region.cells)
        return self._region.cells.repeat(side, 0).repeat(side, 1)

    def terms(self, norm: str, means: np.ndarray) -> dict[Blob, ncnn.Mat]:
        """Notes what a norm's `Meter` read over the whole map, and returns the inputs of `add_norm`."""

        def moments(mean: np.ndarray, square: np.ndarray) -> np.ndarray:
            return np.array([mean, (square - mean**2).clip(0)])

        measured, region = moments(*means[0]), self._region
        if region:
            measured = region.moments(norm, moments(*means[1] / region.cells.mean()), measured)
        self.statistics[norm] = measured.astype(np.float32)
        scale, shift = norm_terms(self._model, norm, self._given.get(norm, self.statistics[norm]))
        return {f"{norm}/scale": mat_of(scale[:, None, None]), f"{norm}/shift": mat_of(shift[:, None, None])}
