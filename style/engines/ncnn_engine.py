"""The CPU engine: each layer runs in ncnn on bands of rows, which stay in the cache and go to threads."""

import math
import os
from collections.abc import Callable
from typing import TypeVar

import ncnn
import numpy as np
from numpy._core._multiarray_umath import __cpu_features__

from style.engines import int8
from style.engines.feature_maps import BANDS, FeatureMap, Layout, Workspace, load_for_bands
from style.engines.measuring import Measurement, Meter, add_norm
from style.engines.ncnn_graph import Graph
from style.engines.stages import Convolve, add_layer, depth_of, gather_of, input_mat, write_pixels
from style.engines.window import Window, assembled
from style.images.metrics import psnr
from style.model.architecture import Layer
from style.model.file import Model
from style.model.patterns import with_pattern
from style.model.statistics import Region, Statistics
from style.system import threads

# Zen 5 multiplies bfloat16 at twice float32's rate. Intel's processors, which also have FP16, were not measured.
FAST_BFLOAT16 = bool(__cpu_features__.get("AVX512BF16") and not __cpu_features__.get("AVX512FP16"))
# Small bands stay in the cache. Many cores get larger ones, or they would queue for the GIL between ncnn's calls.
BAND_ELEMENTS = (1 << 16) * min(max(os.cpu_count() or 1, 2), 16)
_WINOGRAD_ROWS = 4  # the height of ncnn's tiles

Result = TypeVar("Result")


class _Stage:
    """A layer, loaded to read bands of one feature map."""

    def __init__(self, model: Model, layer: Layer, in_int8: Convolve | None = None) -> None:
        self._model, self.layer = model, layer
        # In bfloat16 a layer with a stride takes two thirds of Winograd's time. The first stays in float32, since a
        # pale photo differs little from its mean.
        strided = layer.stride > 1 and layer.pad == 1 and layer.inputs >= 16
        direct = FAST_BFLOAT16 and model.architecture.low_precision and strided and not in_int8
        self.border = layer.pad if direct else gather_of(layer)
        graph = Graph()
        self._result = add_layer(graph, graph.input("x"), model, layer, None if direct else in_int8 or Graph.convolve)
        self._net = load_for_bands(graph, bfloat16=direct)

    def map_bands(self, x: FeatureMap, work: Callable[[slice, slice], Result]) -> list[Result]:
        """Calls `work` with each band's rows in the input, and in the output."""
        layer, step = self.layer, gather_of(self.layer) * _WINOGRAD_ROWS
        count = math.ceil(depth_of(layer) * x.height * x.width / BAND_ELEMENTS)

        def run(span: slice) -> Result:
            ends = span.start * step, min(span.stop * step, x.height)
            return work(slice(*ends), slice(*(end * layer.upsample // layer.stride for end in ends)))

        return threads.parallel_map(run, threads.parts(math.ceil(x.height / step), count + count % 2))

    def run(self, x: FeatureMap, y: FeatureMap, skip: FeatureMap | None, measurement: Measurement) -> None:
        """Fills `y`."""
        self.map_bands(x, lambda source, rows: self._convolve(x.band(source), y, rows, skip))

    def _convolve(self, band: ncnn.Mat, y: FeatureMap, rows: slice, skip: FeatureMap | None = None) -> ncnn.Mat:
        return y.write(rows, self._net.start({"x": band}).packed(self._result), self._net, skip)

    def paint(self, x: FeatureMap, pixels: np.ndarray) -> np.ndarray:
        """Runs the last layer, whose gate reads the quilt in `pixels`."""
        painted = np.empty((*pixels.shape[:2], 3), np.uint8)

        def write(source: slice, rows: slice) -> None:
            inputs = {"x": x.band(source)}
            if self._model.architecture.gated:
                inputs["quilt"] = input_mat(pixels[rows, :, 3:], self._model, BANDS)
            write_pixels(self._net.start(inputs).array(self._result), painted[rows])

        self.map_bands(x, write)
        return painted


class _MeasuringStage(_Stage):
    """A stage of a model without statistics. Its norm needs a second pass, once all bands are measured."""

    def __init__(self, model: Model, layer: Layer) -> None:
        super().__init__(model, layer)
        measuring, normalizing = Graph(), Graph()
        self._meter = Meter(measuring, measuring.input("x"), "x")
        self._normalized = add_norm(normalizing, normalizing.input("x"), layer)
        self._measuring, self._normalizing = load_for_bands(measuring), load_for_bands(normalizing)

    def run(self, x: FeatureMap, y: FeatureMap, skip: FeatureMap | None, measurement: Measurement) -> None:
        mask = measurement.mask(y.height)

        def convolve(source: slice, rows: slice) -> np.ndarray:
            band = self._convolve(x.band(source), y, rows)
            means = self._meter.read(self._measuring.start({"x": band}), None if mask is None else mask[rows])
            return means * (band.h / y.height)

        def normalize(_: slice, rows: slice) -> None:
            run = self._normalizing.start({"x": y.unpadded(rows), **terms})
            y.write(rows, run.packed(self._normalized), self._normalizing, skip)

        assert self.layer.norm
        terms = measurement.terms(self.layer.norm, np.sum(self.map_bands(x, convolve), 0))
        self.map_bands(x, normalize)


class NcnnEngine:
    def __init__(self, model: Model, exact: bool = False) -> None:
        """Unless it must be `exact`, it paints in int8 where that is fast and close."""
        self.description = "CPU, ncnn engine"
        self._model, self._workspace = model, Workspace.shared()
        self._stages = [
            (_MeasuringStage if layer.norm and not model.statistics else _Stage)(model, layer)
            for layer in model.architecture.layers
        ]
        with threads.all_cores():
            self.in_int8 = not exact and int8.suits(model) and self._change_to_int8()

    def __call__(
        self, pixels: np.ndarray | Window, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        measurement = Measurement(self._model, statistics, region)
        pixels, keep = assembled(pixels, self._model.pattern)
        return self._paint(pixels, measurement)[keep], measurement.statistics

    def _paint(
        self, pixels: np.ndarray, measurement: Measurement, watch: Callable[[np.ndarray], None] = lambda _: None
    ) -> np.ndarray:
        """`watch` is shown the input of each stage after the first."""
        with self._workspace.maps(self._layouts(*pixels.shape[:2])) as maps:
            self._read(pixels, maps[0])
            skips = []
            for stage, x, y in zip(self._stages, maps, maps[1:], strict=False):
                if stage.layer.opens_block:
                    skips.append(x)
                stage.run(x, y, skips.pop() if stage.layer.ends_block else None, measurement)
                y.fill_border()
                watch(y.values)
            return self._stages[-1].paint(maps[-1], pixels)

    def _change_to_int8(self) -> bool:
        """Calibrates the stages and keeps them if the picture stays close. The first gains nothing, and stays."""
        model, exact, convolutions = self._model, self._stages, list[Convolve]()
        pixels, unused = with_pattern(int8.calibration_picture(), model.pattern), Measurement(model, None, None)
        expected = self._paint(pixels, unused, lambda values: convolutions.append(int8.QuantisedConvolution(values)))
        changed = [_Stage(model, each.layer, how) for each, how in zip(exact[1:], convolutions, strict=True)]
        self._stages = [exact[0], *changed]
        if psnr(self._paint(pixels, unused), expected) < int8.LEAST_DECIBELS:
            self._stages = exact
        return self._stages is not exact

    def _layouts(self, height: int, width: int) -> list[Layout]:
        """Of each stage's input."""
        layouts: list[Layout] = []
        opened = []
        for index, (layer, spacing) in enumerate(self._model.architecture.spacings.items()):
            size = layer.inputs, height // spacing, width // spacing
            layouts.append(Layout(*size, self._stages[index].border, layer.border == "edge", last_reader=index))
            if layer.opens_block:
                opened.append(index)
            if layer.ends_block:
                first = opened.pop()
                layouts[first] = layouts[first]._replace(last_reader=index)
        return layouts

    def _read(self, pixels: np.ndarray, x: FeatureMap) -> None:
        """Fills the first map."""
        channels = self._model.architecture.inputs

        def write(rows: slice, _: slice) -> None:
            # As one item to a pixel, the copy is several times faster.
            seen = pixels[rows, :, :channels].view(f"V{channels}").copy().view(np.uint8)
            packed = seen.reshape(len(seen), x.width, len(x.values), -1).transpose(2, 0, 1, 3)
            self._model.architecture.write_input(packed, x.values[:, rows])

        self._stages[0].map_bands(x, write)
        x.fill_border()
