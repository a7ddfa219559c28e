"""`steering.turns_of` as ONNX operators."""

import numpy as np

from style.export.graph import END, Value
from style.model import steering

_HALF = steering.CIRCLE / 2
_SOFTEN = np.array([0.25, 0.5, 0.25])
_SLOPE = np.outer([-0.5, 0, 0.5], _SOFTEN)
_PILLOW_LUMA = np.array([19595, 38470, 7471]) / 65536


def turns_of(photo: Value) -> Value:
    """The turn of the quilt that lies along the edges near each pixel, as one channel."""
    light = _reduce(photo).weigh_channels(_PILLOW_LUMA).round().pad_edges(1)
    down, across = (light.op("Conv", kernel[None, None]) for kernel in (_SLOPE, _SLOPE.T))
    squared = down * down + across * across
    doubled = (down * down - across * across).op("Concat", down * across * -2.0, axis=1)
    field = _spread(_blur(doubled * (squared.op("Sqrt") / (squared + steering.FAINT))), steering.LEVELS)
    cosine, sine = field.channels(0, 1) + steering.CALM, field.channels(1, 2) + _waves(field)
    angles = (sine / cosine).op("Atan") + (cosine < 0.0).op("Where", np.pi, 0.0)
    angles = (angles * (_HALF / np.pi) + _HALF / steering.TURNS).op("Floor")
    for axis in (3, 3, 2, 2):
        angles = _double(angles, axis)
    return _crop_like((_wrap(angles) * (steering.TURNS / steering.CIRCLE)).op("Floor"), photo)


def _reduce(photo: Value) -> Value:
    """The mean of each cell, in Pillow's fixed-point arithmetic. One at the edge may have fewer pixels."""
    cell = steering.CELL
    shape = {"strides": [cell] * 2, "pads": [0, 0, cell - 1, cell - 1], "group": 3}
    sums, counts = (each.op("Conv", np.ones((3, 1, cell, cell)), **shape) for each in (photo, photo * 0.0 + 1.0))
    return ((sums + (counts / 2.0).op("Floor")) * (2.0**24 / counts).op("Floor") / 2.0**24).op("Floor")


def _spread(field: Value, levels: int) -> Value:
    field = _blur(field)
    if levels > 1:
        wider = _spread(field.op("Slice", [0, 0], [END, END], [2, 3], [2, 2]), levels - 1)
        field += _crop_like(wider.enlarge(2, 2), field) * steering.WIDER_SHARE
    return _blur(field)


def _blur(field: Value) -> Value:
    line = np.convolve(_SOFTEN, _SOFTEN)
    return field.pad_edges(2).op("Conv", np.tile(np.outer(line, line), (2, 1, 1, 1)), group=2)


def _waves(field: Value) -> Value:
    columns, rows = (
        field.graph.op("Range", 0, field.length(axis), 1).to_floats() / length
        for axis, length in zip((3, 2), steering.WAVE_LENGTHS, strict=True)
    )
    bends = rows.op("Unsqueeze", [1]).op("Sin") * steering.WAVE_HEIGHT
    return (columns + bends).op("Sin") * (steering.WAVE_HEIGHT * steering.CALM)


def _double(angles: Value, axis: int) -> Value:
    """Puts a row or column halfway between each two."""
    angles = angles.enlarge(2, 1) if axis == 2 else angles.enlarge(1, 2)
    following = angles.op("Pad", np.eye(8, dtype=np.int64)[4 + axis], mode="edge").op("Slice", [1], [END], [axis])
    step = _wrap(following - angles + _HALF) - _HALF
    return angles + (step * 0.5).op("Floor")


def _wrap(x: Value) -> Value:
    """As a uint16 would hold it."""
    return x - (x / (2 * _HALF)).op("Floor") * (2 * _HALF)


def _crop_like(x: Value, like: Value) -> Value:
    return x.op("Slice", [0, 0], like.op("Shape").op("Slice", [2], [4]), [2, 3])
