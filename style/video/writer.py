"""Encodes frames as H.264, tagged so that ordinary players show the right colours."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation
from PIL import Image

from style.errors import StyleError, named
from style.images.decode import flattened
from style.images.encode import DEFAULT_QUALITY

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
_LONGEST_SIDE = 16_384
_BT709 = 1  # the code of its primaries, transfer and matrix alike
# swscale's fast paths darken the picture by a level or two.
EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


def open_container(name: Path, temp_path: Path) -> Any:
    container = CONTAINERS.get(name.suffix.lower())
    if not container:
        raise StyleError(f"cannot write a video as {name.name}. End the name in one of {', '.join(CONTAINERS)}.")
    options = {} if container == "matroska" else {"movflags": "+faststart"}
    return av.open(f"file:{temp_path}", "w", format=container, options=options)


class FrameWriter:
    def __init__(
        self, container: Any, size: tuple[int, int], rate: Fraction, time_base: Fraction, quality: int | None
    ) -> None:
        if max(size) > _LONGEST_SIDE:
            raise StyleError(
                f"H.264 stops at {_LONGEST_SIDE} px a side, and this clip has {max(size)}. Lower {named('size')}."
            )
        self._container, self._time_base = container, time_base
        self._durations: dict[int, int] = {}
        crf = round(18 + (DEFAULT_QUALITY - (quality or DEFAULT_QUALITY)) * 0.36)
        # Without B-frames, packets keep their order, so uneven timing and the last frame's length survive in MP4.
        self.stream = container.add_stream("libx264", rate, {"crf": str(crf), "preset": "veryfast", "bf": "0"})
        codec = self.stream.codec_context
        # Players need 4:2:0, which needs even sides: an odd one repeats its last line.
        codec.width, codec.height = (side + side % 2 for side in size)
        codec.pix_fmt = "yuv420p"
        codec.time_base = self.stream.time_base = time_base
        codec.color_primaries = codec.color_trc = codec.colorspace = _BT709
        codec.color_range = ColorRange.MPEG

    def write(self, image: Image.Image, time: int, duration: int) -> None:
        """Both in units of the time base."""
        pixels = np.pad(np.asarray(flattened(image)), ((0, image.height % 2), (0, image.width % 2), (0, 0)), "edge")
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
            format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, interpolation=EXACT
        )
        frame.pts, frame.time_base = time, self._time_base
        self._durations[time] = duration
        self._mux(frame)

    def finish(self) -> None:
        self._mux(None)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._container.mux(packet)
