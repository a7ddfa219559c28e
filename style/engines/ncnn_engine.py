"""The tuned CPU engine.

Every layer is rewritten as a 3x3 convolution between pixel shuffles, which ncnn runs with Winograd. Each runs on
bands of rows that stay in the cache. A norm is measured as its input is written and applied as the next layer
reads it, so it never makes a pass of its own.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from style.engines.feature_maps import BufferPool, Features, Reader, add
from style.engines.ncnn_band import BandConvolution, Workspace, pack_for, view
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

BAND_ELEMENTS = 1 << 20
_WINOGRAD_ROWS = 12  # a multiple of each of ncnn's tile heights


def _packs(array: np.ndarray) -> np.ndarray:
    """Each pack as one item, which NumPy copies several times faster."""
    return array.view(f"V{4 * array.shape[-1]}")[..., 0]


class _Stage:
    """One Conv or Deconv with the activations beside it."""

    def __init__(self, model: Model, workspace: Workspace, layer: Conv | Deconv, before: str | None, after: str | None):
        self.layer, self.workspace = layer, workspace
        lowering = lower(layer, max(1, (layer.size - 1) // 2) if layer.stride == layer.upsample == 1 else 1)
        self.gather, self.scatter = lowering.stride, lowering.shuffle
        dense = lowering.kernel(model.weights[f"{layer.name}/W"], lowering.taps)
        margin = self.gather - lowering.pad
        dense = np.pad(dense, ((margin, margin), (margin, margin), (0, 0), (0, 0)))
        kernel = dense.reshape(3, self.gather, 3, self.gather, layer.inputs, -1).transpose(5, 1, 3, 4, 0, 2)
        bias = np.tile(model.weights[f"{layer.name}/b"], self.scatter**2)
        self.convolve = BandConvolution(workspace, kernel.reshape(len(bias), -1, 3, 3), bias, before, after)
        self.depth = max(len(bias), layer.inputs * self.gather**2)

    def __call__(self, x: Features, cells: np.ndarray | None, buffers: BufferPool) -> tuple[np.ndarray, np.ndarray]:
        """The output, and the means of it and of its square: over all of it, then over `cells` if they are given."""
        height, width = (side // self.gather for side in x.array.shape[1:3])
        scatter, out_pack = self.scatter, pack_for(self.layer.outputs)
        y = buffers.take((self.layer.outputs // out_pack, height * scatter, width * scatter, out_pack))
        blocks = _packs(y).reshape(len(y), height, scatter, width, scatter).transpose(2, 4, 0, 1, 3)
        weights = None if cells is None else cells.repeat(height // len(cells), 0)
        reader = Reader(x)

        def fill(span: slice) -> np.ndarray:
            top = span.start * _WINOGRAD_ROWS
            rows = min(span.stop * _WINOGRAD_ROWS, height) - top
            result = self.convolve(self._band(reader, top, rows), out_pack)
            blocks[:, :, :, top : top + rows] = _packs(result).reshape(scatter, scatter, len(y), rows, width)
            result = result.reshape(len(result), rows, -1)
            regions = [result]
            if weights is not None:
                regions.append(result * weights[top : top + rows].repeat(width * out_pack // weights.shape[1], 1))
            sums = np.array([[region.sum(1), np.einsum("grw,grw->gw", region, region)] for region in regions])
            return np.einsum("spgwc->sgc", sums.reshape(-1, scatter**2, len(y), width, out_pack))

        count = math.ceil(self.depth * height * width / BAND_ELEMENTS)
        spans = threads.parts(math.ceil(height / _WINOGRAD_ROWS), count + count % 2)
        totals = (
            np.sum(threads.parallel_map(fill, spans), 0, float).reshape(-1, 2, self.layer.outputs) / y[0, ..., 0].size
        )
        if cells is not None:
            totals[1] /= cells.mean()
        return y, totals

    def _band(self, reader: Reader, top: int, rows: int) -> Any:
        """The padded input of these output rows, with each block of `gather` pixels moved into the channels."""
        groups, _, width, pack = reader.array.shape
        gather, edge = self.gather, self.layer.border == "edge"
        rows, width = rows + 2, width // gather + 2
        band = self.workspace.band(gather**2 * groups, rows, width, pack)
        padded = view(band if gather == 1 else self.workspace.band(groups, rows * gather, width * gather, pack))
        reader.read_padded((top - 1) * gather, gather, edge, padded)
        if gather > 1:
            phases = _packs(padded).reshape(groups, rows, gather, width, gather).transpose(2, 4, 0, 1, 3)
            _packs(view(band)).reshape(phases.shape)[...] = phases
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
    """A Gate and the tanh, on (7, rows, width) and (4, rows, width)."""
    colour = planes[3:6] * quilt[0]
    colour += planes[:3]
    colour += planes[6] * quilt[1:]
    return np.tanh(colour, out=colour)


class NcnnEngine:
    def __init__(self, model: Model) -> None:
        self.description = "CPU, ncnn engine"
        self._model, self._buffers = model, BufferPool()
        workspace = Workspace()
        layers = list(flatten(model.architecture.layers))

        def activation(index: int) -> str | None:
            if index == len(layers):
                return "tanh"
            layer = layers[index]
            return layer.kind if isinstance(layer, Activation) else None

        self._stages = {
            layer.name: _Stage(
                model, workspace, layer, "elu" if layers[index - 1] == ELU else None, activation(index + 1)
            )
            for index, layer in enumerate(layers)
            if isinstance(layer, Conv | Deconv)
        }

    def __call__(
        self, pixels: np.ndarray | Window, statistics: Statistics | None = None, region: Region | None = None
    ) -> tuple[np.ndarray, Statistics]:
        architecture, (pixels, keep) = self._model.architecture, assembled(pixels, self._model.pattern)
        (height, width, _), channels = pixels.shape, architecture.inputs
        packed = pixels[..., :channels].reshape(height, width, -1, pack_for(channels)).transpose(2, 0, 1, 3)
        scale = np.full(channels, architecture.input_scale, np.float32)
        x = Features(np.ascontiguousarray(packed), scale, scale * -architecture.input_offset)
        measured: Statistics = {}
        self._buffers.begin(pixels.shape)
        y = self._run(architecture.layers, x, statistics or {}, region, measured).array
        painted = np.empty((height, width, 3), np.uint8)

        def finish(rows: slice) -> None:
            planes = y[:, rows, :, 0]
            if architecture.gated:
                quilt = pixels[rows, :, 3:].transpose(2, 0, 1).astype(np.float32, order="C")
                planes = _gated(planes, (quilt - architecture.input_offset) * architecture.input_scale)
            planes += 1
            planes *= 127.5
            for channel in range(3):
                painted[rows, :, channel] = planes[channel]

        threads.parallel_map(finish, threads.parts(height, height * width >> 15))
        self._buffers.give(y)
        return painted[keep], measured

    def _run(
        self, layers: tuple[Layer, ...], x: Features, given: Statistics, region: Region | None, out: Statistics
    ) -> Features:
        borrowed = x.array  # the caller still needs it
        for layer in layers:
            spent = x.array
            if isinstance(layer, Residual):
                x = add(x, self._run(layer.body, x, given, region, out))
            elif isinstance(layer, Conv | Deconv):
                array, powers = self._stages[layer.name](x, region.cells if region else None, self._buffers)
                x = Features(array)
            elif layer == RELU and x.scale is not None:  # every other activation runs inside a stage
                x = replace(x, rectify=True)
            elif isinstance(layer, Norm):
                out[layer.name] = _moments(powers, region, layer.name)
                mean, variance = given.get(layer.name, out[layer.name])
                scale = self._model.weights[f"{layer.name}/gamma"] / np.sqrt(variance + EPSILON)
                x = replace(x, scale=scale, shift=self._model.weights[f"{layer.name}/beta"] - mean * scale)
            if spent is not x.array and spent is not borrowed:
                self._buffers.give(spent)
        return x
