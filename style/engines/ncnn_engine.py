"""The tuned CPU engine.

Every layer is rewritten as a 3x3 convolution between pixel shuffles, which ncnn runs with Winograd. Each runs on
bands of rows that stay in the cache. A norm is measured as its input is written and applied as the next layer
reads it, so it never makes a pass of its own.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from style import threads
from style.architecture import EPSILON, RELU, Activation, Conv, Deconv, Layer, Norm, Residual, flatten
from style.engines import Statistics
from style.engines.ncnn_band import BandConvolution, Workspace, pack_for, view
from style.lowering import lower
from style.modelfile import Model

BAND_ELEMENTS = 1 << 20
_WINOGRAD_ROWS = 12  # a multiple of each of ncnn's tile heights


@dataclass(frozen=True)
class _Features:
    """Stands for `array * scale + shift`, with one scale and shift for each channel."""

    array: np.ndarray
    scale: np.ndarray | None = None
    shift: np.ndarray | None = None


class _Reader:
    """Copies rows out of features. Scale and shift are repeated along a row, which lets NumPy vectorise."""

    def __init__(self, features: _Features) -> None:
        self.array = features.array
        groups, _, width, pack = self.array.shape
        self.terms = [
            np.tile(term.reshape(groups, 1, 1, pack), (1, 1, width, 1))
            for term in (features.scale, features.shift)
            if term is not None
        ]

    def read(self, top: int, out: np.ndarray) -> None:
        rows = self.array[:, top : top + out.shape[1]]
        if self.terms:
            np.multiply(rows, self.terms[0], out=out)
            out += self.terms[1]
        else:
            out[...] = rows

    def read_padded(self, top: int, pad: int, edge: bool, out: np.ndarray) -> None:
        """Rows from `top`, which may lie outside the array, with `pad` columns at each side."""
        first, last = max(-top, 0), min(out.shape[1], self.array.shape[1] - top)
        self.read(top + first, out[:, first:last, pad:-pad])
        inside = out[:, first:last]
        inside[:, :, :pad] = inside[:, :, pad : pad + 1] if edge else 0
        inside[:, :, -pad:] = inside[:, :, -pad - 1 : -pad] if edge else 0
        out[:, :first] = inside[:, :1] if edge else 0
        out[:, last:] = inside[:, -1:] if edge else 0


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

    def __call__(self, x: _Features, counted: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The output, and its mean and variance."""
        height, width = (side // self.gather for side in x.array.shape[1:3])
        scatter, out_pack = self.scatter, pack_for(self.layer.outputs)
        y = np.empty((self.layer.outputs // out_pack, height * scatter, width * scatter, out_pack), np.float32)
        blocks = _packs(y).reshape(len(y), height, scatter, width, scatter).transpose(2, 4, 0, 1, 3)
        weights = None if counted is None else counted.repeat(height // len(counted), 0)
        reader = _Reader(x)

        def fill(span: slice) -> np.ndarray:
            top = span.start * _WINOGRAD_ROWS
            rows = min(span.stop * _WINOGRAD_ROWS, height) - top
            result = self.convolve(self._band(reader, top, rows), out_pack)
            blocks[:, :, :, top : top + rows] = _packs(result).reshape(scatter, scatter, len(y), rows, width)
            result = result.reshape(len(result), rows, -1)
            if weights is not None:
                result *= weights[top : top + rows].repeat(width * out_pack // weights.shape[1], 1)
            sums = np.array([result.sum(1), np.einsum("grw,grw->gw", result, result)])
            return np.einsum("spgwc->sgc", sums.reshape(2, scatter**2, len(y), width, out_pack))

        count = math.ceil(self.depth * height * width / BAND_ELEMENTS)
        spans = threads.parts(math.ceil(height / _WINOGRAD_ROWS), count + count % 2)
        totals = np.sum(threads.each(fill, spans), 0, float).reshape(2, -1)
        mean, square = totals / (y.shape[1] * y.shape[2] * (1 if counted is None else counted.mean()))
        return y, np.array([mean, np.maximum(square - mean**2, 0)], np.float32)

    def _band(self, reader: _Reader, top: int, rows: int) -> Any:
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


class NcnnEngine:
    def __init__(self, model: Model) -> None:
        self.description = "CPU, ncnn engine"
        self._model = model
        workspace = Workspace()
        layers = list(flatten(model.architecture.layers))

        def activation(index: int) -> str | None:
            layer = layers[index] if index < len(layers) else None
            return layer.kind if isinstance(layer, Activation) else None if layer else "tanh"

        self._stages = {
            layer.name: _Stage(model, workspace, layer, activation(index - 1), activation(index + 1))
            for index, layer in enumerate(layers)
            if isinstance(layer, Conv | Deconv)
        }

    def __call__(
        self, pixels: np.ndarray, statistics: Statistics | None = None, counted: np.ndarray | None = None
    ) -> tuple[np.ndarray, Statistics]:
        architecture = self._model.architecture
        height, width, channels = pixels.shape
        packed = pixels.reshape(height, width, -1, pack_for(channels)).transpose(2, 0, 1, 3)
        scale = np.full(channels, architecture.input_scale, np.float32)
        x = _Features(np.ascontiguousarray(packed), scale, scale * -architecture.input_offset)
        measured: Statistics = {}
        y = self._run(architecture.layers, x, statistics or {}, counted, measured).array
        y += 1
        y *= 127.5
        painted = np.empty((height, width, 3), np.uint8)
        for channel in range(3):
            painted[..., channel] = y[channel, ..., 0]
        return painted, measured

    def _run(
        self, layers: tuple[Layer, ...], x: _Features, given: Statistics, counted: np.ndarray | None, out: Statistics
    ) -> _Features:
        for layer, previous in zip(layers, (None, *layers), strict=False):  # activations run inside the stages
            if isinstance(layer, Residual):
                x = _add(x, self._run(layer.body, x, given, counted, out), rectify_skip=previous == RELU)
            elif isinstance(layer, Conv | Deconv):
                array, moments = self._stages[layer.name](x, counted)
                x = _Features(array)
            elif isinstance(layer, Norm):
                out[layer.name] = moments
                mean, variance = given.get(layer.name, moments)
                scale = self._model.weights[f"{layer.name}/gamma"] / np.sqrt(variance + EPSILON)
                x = replace(x, scale=scale, shift=self._model.weights[f"{layer.name}/beta"] - mean * scale)
        return x


def _add(skip: _Features, body: _Features, rectify_skip: bool) -> _Features:
    """Their sum, in the body's memory."""
    readers, total = (_Reader(body), _Reader(skip)), body.array
    step = max(1, (1 << 16) // total[:, 0].size)
    for top in range(0, total.shape[1], step):
        rows = total[:, top : top + step]
        readers[0].read(top, rows)
        addend = np.empty(rows.shape, np.float32)
        readers[1].read(top, addend)
        rows += addend.clip(0) if rectify_skip else addend
    return _Features(total)
