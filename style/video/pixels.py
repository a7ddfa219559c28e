"""Turns decoded frames into pictures as a player would show them."""

import functools
import itertools
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, TypeVar

import av
import numpy as np
from av.video.reformatter import Colorspace
from PIL import Image, ImageFilter

from style.images import colour, hdr
from style.video import pyav15
from style.video.demuxer import run_filter

Label = TypeVar("Label")

HDR_TRANSFERS = {hdr.PQ: "PQ", hdr.HLG: "HLG"}
_UNSPECIFIED = 2
_LUT_SIDE = 52  # a point at every fifth level


def has_alpha(format: Any) -> bool:
    return bool(format) and (format.has_palette or any(part.is_alpha for part in format.components))


def to_image(frame: Any) -> Image.Image:
    """RGB, or RGBA if any pixel is not opaque."""
    # Players take untagged high definition for BT.709.
    guess = Colorspace.ITU709 if frame.colorspace == _UNSPECIFIED and frame.height >= 720 else None
    pixels = frame.to_ndarray(
        format="rgba" if has_alpha(frame.format) else "rgb24",
        src_colorspace=guess,
        src_color_range=frame.color_range,
        interpolation=pyav15.EXACT,
        **pyav15.TO_RGB,
    )
    image = Image.fromarray(pixels)
    return image.convert("RGB") if image.mode == "RGBA" and pixels[..., 3].min() == 255 else image


def to_srgb(image: Image.Image, transfer: int, primaries: int) -> Image.Image:
    if transfer in HDR_TRANSFERS:
        return image.filter(_tone_table(transfer, primaries))
    image.info["nclx_profile"] = {"color_primaries": primaries}
    image = colour.to_srgb(image)
    image.info = {}
    return image


@functools.cache
def _tone_table(transfer: int, primaries: int) -> ImageFilter.Color3DLUT:
    """The mapping of HDR photos as a table. FFmpeg's tonemap filter needs zscale, which PyAV's wheels lack."""
    blue, green, red = np.meshgrid(*[np.linspace(0, 1, _LUT_SIDE, dtype=np.float32)] * 3, indexing="ij")
    return ImageFilter.Color3DLUT(_LUT_SIDE, hdr.tone_mapped(np.stack([red, green, blue], -1), transfer, primaries))


def upright(image: Image.Image, frame: Any) -> Image.Image:
    """Applies the display matrix, which can mirror as well as rotate."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return image
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        image, a, d = image.transpose(Image.Transpose.TRANSPOSE), c, b
    if a < 0:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return image.transpose(Image.Transpose.FLIP_TOP_BOTTOM) if d < 0 else image


def deinterlaced(frames: Iterator[tuple[Any, Label]]) -> Iterator[tuple[Any, Label]]:
    """One progressive frame for each frame, with the label that it came with."""
    for _, run in itertools.groupby(frames, lambda pair: (pair[0].width, pair[0].height, pair[0].format.name)):
        graph, labels = None, deque[Label]()
        for index, (frame, label) in enumerate(run):
            if not graph and frame.interlaced_frame:
                graph = av.filter.Graph()
                source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
                bwdif = graph.add("bwdif", "mode=send_frame:deint=interlaced")
                graph.link_nodes(source, bwdif, graph.add("buffersink")).configure()
            labels.append(label)
            frame.pts = index
            yield from ((each, labels.popleft()) for each in (run_filter(graph, frame) if graph else [frame]))
        if graph:
            yield from ((each, labels.popleft()) for each in run_filter(graph, None))
