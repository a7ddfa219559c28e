"""The CPU engine.

Every layer is rewritten as a 3x3 convolution between pixel shuffles, which ncnn runs with Winograd. Each runs on
bands of rows that stay in the cache. A norm is measured as its input is written and applied as the next layer
reads it, so it never makes a pass of its own. Only a layer with a stride gains from bfloat16, where that is fast.
"""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import ncnn
import numpy as np

from style.engines.feature_maps import Features, add
from style.engines.ncnn_band import (
    FAST_BFLOAT16,
    BandConvolution,
    BandScale,
    Bfloat16Convolution,
    Workspace,
    new_band,
    pack_for,
    view,
)
from style.engines.window import Window, assembled
from style.model.architecture import (
    ELU,
    EPSILON,
    RELU,
    Activation,
    Conv,
    Deconv,
    Layer,
    Norm,
    Residual,
    flatten,
)
from style.model.file import Model
from style.model.lowering import lower
from style.model.statistics import Region, Statistics
from style.system import threads

# Small bands stay in the cache. Many cores get larger ones, or they would queue for the GIL between ncnn's calls.
BAND_ELEMENTS = (1 << 16) * min(max(os.cpu_count() or 1, 4), 16)
_WINOGRAD_ROWS = 12  # a multiple of each of ncnn's tile heights

Result = TypeVar("Result")
Convolve = Callable[[ncnn.Mat, int], np.ndarray]


def _items(array: np.ndarray) -> np.ndarray:
    """Each run along the last axis as one item, which NumPy copies several times faster."""
    return array.view(f"V{4 * array.shape[-1]}")[..., 0]


class _Stage:
    """One Conv or Deconv with the activations beside it.

    Blocks of `gather` pixels a side move into the channels before the convolution, and blocks of `scatter` out after.
    """

    def __init__(self, model: Model, layer: Conv | Deconv, before: str | None, after: str | None) -> None:
        self.layer = layer
        lowering = lower(layer, max(1, (layer.size - 1) // 2) if layer.stride == layer.upsample == 1 else 1)
        self.gather, self.scatter = gather, _ = lowering.stride, lowering.shuffle
        dense = lowering.kernel(model.weights[f"{layer.name}/W"], lowering.taps)
        margin = gather - lowering.pad
        dense = np.pad(dense, ((margin, margin), (margin, margin), (0, 0), (0, 0)))
        bias = np.tile(model.weights[f"{layer.name}/b"], self.scatter**2)
        # The gathered channels are in the order (group, row, column, pack).
        kernel = dense.reshape(3, gather, 3, gather, -1, pack_for(layer.inputs), len(bias))
        kernel = kernel.transpose(6, 4, 1, 3, 5, 0, 2).reshape(len(bias), -1, 3, 3)
        self._convolve: Convolve = BandConvolution(kernel, bias, before, after, kept=self.scatter == 1)
        self._depth, self._pack = max(kernel.shape[:2]), pack_for(kernel.shape[1])
        self._output_pack, self._repeats = pack_for(layer.outputs), gather**2  # of each input channel in a band

    def map_bands(self, x: Features, use: Callable[[int, np.ndarray], Result]) -> list[Result]:
        """Convolves, and calls `use` with each band's top and (scatter, scatter, groups, rows, width, pack)."""
        height, width = (side // self.gather for side in x.shape[1:3])
        normalize = self._scale_for(x)

        def convolve(span: slice) -> Result:
            top = span.start * _WINOGRAD_ROWS
            rows = min(span.stop * _WINOGRAD_ROWS, height) - top
            band = self._band(x, top, rows)
            band = normalize(band) if normalize else band
            if self.layer.border == "zero":
                _clear_border(view(band), top == 0, top + rows == height)
            result = self._convolve(band, self._output_pack)
            return use(top, result.reshape(self.scatter, self.scatter, -1, *result.shape[1:]))

        count = math.ceil(self._depth * height * width / BAND_ELEMENTS)
        return threads.parallel_map(convolve, threads.parts(math.ceil(height / _WINOGRAD_ROWS), count + count % 2))

    def __call__(self, x: Features, cells: np.ndarray | None) -> tuple[Features, np.ndarray]:
        """The output, and the means of it and of its square: over all of it, then over `cells` if they are given."""
        height, scatter = x.shape[1] // self.gather, self.scatter
        weights = None if cells is None else cells.repeat(height // len(cells), 0)

        def measure(top: int, result: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            groups, rows, width, pack = result.shape[2:]
            regions = [flat := result.reshape(-1, rows, width * pack)]
            if weights is not None:
                regions.append(flat * weights[top : top + rows].repeat(width * pack // weights.shape[1], 1))
            sums = np.empty((len(regions), 2, len(flat), width * pack), np.float32)
            for region, (total, squares) in zip(regions, sums, strict=True):
                np.add.reduce(region, 1, out=total)
                np.einsum("grw,grw->gw", region, region, out=squares)
            return _scattered(result), np.einsum("spgwc->sgc", sums.reshape(-1, scatter**2, groups, width, pack))

        bands, sums = zip(*self.map_bands(x, measure), strict=True)
        totals = np.sum(sums, 0, float).reshape(-1, 2, self.layer.outputs) / (height * scatter * bands[0].shape[2])
        if cells is not None:
            totals[1] /= cells.mean()
        return Features(list(bands)), totals

    def _scale_for(self, x: Features) -> BandScale | None:
        """What x's gathered bands still need, if anything."""
        if x.shift is None:
            return None
        terms = np.array([np.ones_like(x.shift) if x.scale is None else x.scale, x.shift], np.float32)
        return BandScale(terms.reshape(2, -1, 1, x.shape[3]).repeat(self._repeats, 2).reshape(2, -1), x.rectify)

    def _band(self, x: Features, top: int, rows: int) -> ncnn.Mat:
        """The padded and gathered input of these output rows, in the packs that ncnn wants."""
        (groups, _, width, pack), gather = x.shape, self.gather
        rows, width = rows + 2, width // gather + 2
        padded = new_band(groups, rows * gather, width * gather, pack)
        x.read_padded((top - 1) * gather, gather, view(padded))
        if gather == 1:
            return padded
        band = new_band(gather**2 * groups * pack // self._pack, rows, width, self._pack)
        across = min(gather, self._pack // pack)  # a new pack holds this many pixels of each of `down` rows
        down = self._pack // pack // across
        source = _items(view(padded).reshape(groups, rows, gather // down, down, width, -1, across * pack))
        target = _items(view(band).reshape(groups, gather // down, -1, rows, width, down, across * pack))
        for row in range(down):  # NumPy is slow along so short an axis
            target[..., row] = source[:, :, :, row].transpose(0, 2, 4, 1, 3)
        return band


class _Bfloat16Stage(_Stage):
    """A Conv with a stride, as it is stored. It gathers nothing, and takes two thirds of Winograd's time."""

    def __init__(self, model: Model, layer: Conv | Deconv, after: str) -> None:
        self.layer, self.gather, self.scatter = layer, layer.stride, 1
        kernel, bias = (model.weights[f"{layer.name}/{key}"] for key in "Wb")
        self._convolve = Bfloat16Convolution(kernel, bias, layer.stride, after)
        self._depth, self._output_pack, self._repeats = layer.stride**2 * layer.inputs, pack_for(layer.outputs), 1

    def _band(self, x: Features, top: int, rows: int) -> ncnn.Mat:
        groups, _, width, pack = x.shape
        band = new_band(groups, rows * self.gather + 2, width + 2, pack)
        x.read_padded(top * self.gather - 1, 1, view(band))
        return band


def _stage(model: Model, layer: Conv | Deconv, before: str | None, after: str | None) -> _Stage:
    """Chooses a layer's form. The first stays in float32, since a pale photo differs little from its mean."""
    strided = layer.stride > 1 and layer.size == layer.stride + 2 and layer.inputs >= 16
    if FAST_BFLOAT16 and model.architecture.low_precision and strided and after and not before:
        return _Bfloat16Stage(model, layer, after)
    return _Stage(model, layer, before, after)


def _clear_border(band: np.ndarray, top: bool, bottom: bool) -> None:
    band[:, :, 0] = band[:, :, -1] = 0
    if top:
        band[:, 0] = 0
    if bottom:
        band[:, -1] = 0


def _scattered(result: np.ndarray) -> np.ndarray:
    """(scatter, scatter, groups, rows, width, pack) as (groups, rows · scatter, width · scatter, pack)."""
    scatter, _, groups, rows, width, pack = result.shape
    if scatter == 1:
        return result[0, 0]
    band = view(new_band(groups, rows * scatter, width * scatter, pack, kept=True))
    blocks = _items(band).reshape(groups, rows, scatter, width, scatter)
    for column in range(scatter):
        blocks[..., column] = _items(result[:, column]).transpose(1, 2, 0, 3)
    return band


def _moments(powers: np.ndarray, region: Region | None, norm: str) -> np.ndarray:
    """The mean and variance, from a stage's means of values and of squares."""
    (whole_mean, whole_square), (mean, square) = powers[0], powers[-1]
    variance = square - mean**2
    if region:
        mean, variance = np.array([mean, variance]) + region.bias.get(norm, 0)
        variance = np.maximum(variance, region.floor * (whole_square - 2 * mean * whole_mean + mean**2))
    return np.array([mean, variance.clip(0)], np.float32)


def _gated(planes: np.ndarray, quilt: np.ndarray) -> np.ndarray:
    """A Gate and the tanh, on (7, ...) and (4, ...). It changes both."""
    planes[3:6] *= quilt[0]
    quilt[1:] *= planes[6]
    colour = planes[:3]
    colour += planes[3:6]
    colour += quilt[1:]
    return np.tanh(colour, out=colour)


class NcnnEngine:
    def __init__(self, model: Model) -> None:
        self.description = "CPU, ncnn engine"
        self._model, self._workspace = model, Workspace.shared()
        layers = list(flatten(model.architecture.layers))

        def activation(index: int) -> str | None:
            if index == len(layers):
                return "tanh"
            layer = layers[index]
            return layer.kind if isinstance(layer, Activation) else None

        self._stages = {
            layer.name: _stage(model, layer, "elu" if layers[index - 1] == ELU else None, activation(index + 1))
            for index, layer in enumerate(layers)
            if isinstance(layer, Conv | Deconv)
        }

    def __call__(
        self, pixels: np.ndarray | Window, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        try:
            return self._paint(*assembled(pixels, self._model.pattern), statistics or {}, region)
        except MemoryError as error:
            error.__traceback__ = None  # its frames hold the bands
            self._workspace.clear()
            raise

    def _paint(
        self, pixels: np.ndarray, keep: tuple[slice, slice], given: Statistics, region: Region | None
    ) -> tuple[np.ndarray, Statistics]:
        architecture = self._model.architecture
        (height, width, _), channels = pixels.shape, architecture.inputs
        seen = pixels[..., :channels]
        if architecture.gated:  # as one item to a pixel, the copy is several times faster
            seen = seen.view(f"V{channels}").copy().view(np.uint8)
        packed = np.ascontiguousarray(seen.reshape(height, width, -1, pack_for(channels)).transpose(2, 0, 1, 3))
        scale = np.full(channels, architecture.input_scale, np.float32)
        x = Features([packed], scale, scale * -architecture.input_offset)
        measured: Statistics = {}
        x = self._run(architecture.layers[: -1 - architecture.gated], x, given, region, measured)
        last, painted = [*self._stages.values()][-1], np.empty((height, width, 3), np.uint8)

        def finish(top: int, result: np.ndarray) -> None:
            scatter, rows = len(result), result.shape[3]

            def as_planes(picture: np.ndarray) -> np.ndarray:
                band = picture[top * scatter : (top + rows) * scatter]
                return band.reshape(rows, scatter, -1, scatter, band.shape[2]).transpose(4, 1, 3, 0, 2)

            planes = result[..., 0].transpose(2, 0, 1, 3, 4)
            if architecture.gated:
                quilt = as_planes(pixels)[3:].astype(np.float32, order="C")
                quilt -= architecture.input_offset
                quilt *= architecture.input_scale
                planes = _gated(planes, quilt)
            planes += 1
            planes *= 127.5
            np.positive(planes, out=as_planes(painted), casting="unsafe", order="C")  # a copy along the long axis

        last.map_bands(x, finish)
        return painted[keep], measured

    def _run(
        self, layers: tuple[Layer, ...], x: Features, given: Statistics, region: Region | None, out: Statistics
    ) -> Features:
        for layer in layers:
            if isinstance(layer, Residual):
                x = add(x, self._run(layer.body, x, given, region, out))
            elif isinstance(layer, Conv | Deconv):
                x, powers = self._stages[layer.name](x, region.cells if region else None)
            elif layer == RELU and x.scale is not None:  # every other activation runs inside a stage
                x = replace(x, rectify=True)
            elif isinstance(layer, Norm):
                out[layer.name] = _moments(powers, region, layer.name)
                mean, variance = given.get(layer.name, out[layer.name])
                scale = self._model.weights[f"{layer.name}/gamma"] / np.sqrt(variance + EPSILON)
                x = replace(x, scale=scale, shift=self._model.weights[f"{layer.name}/beta"] - mean * scale)
        return x
