"""Encodes frames into segments that outlive a kill, tagged so that players show the right colours."""

import contextlib
import io
import os
from collections.abc import Generator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image

from style.errors import StyleError, named
from style.images.decode import flattened
from style.images.encode import DEFAULT_QUALITY
from style.options import OutputOptions
from style.video import pyav15
from style.video.sequence import Sink
from style.video.source import FrameSource

_LONGEST_SIDE = 16_384
_BT709 = 1  # the code of its primaries, transfer and matrix alike
_CRF = {"vp9": (24, 0.42), "h264": (18, 0.36)}  # at the default quality, and its rise for each point below that


@dataclass(frozen=True)
class Encoding:
    """How the picture is encoded. Every stream made from one of these takes the packets of any other."""

    encoder: str
    pixel_format: str
    options: dict[str, str]
    size: tuple[int, int]
    rate: Fraction

    @property
    def alpha(self) -> bool:
        return self.pixel_format.startswith("yuva")

    @property
    def is_prores(self) -> bool:
        return self.encoder == "prores_aw"

    def add_stream(self, container: Any) -> Any:
        stream = container.add_stream(self.encoder, self.rate, dict(self.options))
        codec = stream.codec_context
        codec.width, codec.height = self.size
        codec.pix_fmt, codec.time_base, codec.thread_type = self.pixel_format, 1 / self.rate, "AUTO"
        codec.color_primaries = codec.color_trc = codec.colorspace = _BT709
        codec.color_range = ColorRange.MPEG
        return stream

    def key(self) -> list[object]:
        """What segments must share to be joined. The codec's header may differ between versions of FFmpeg."""
        with av.open(io.BytesIO(), "w", format="matroska") as container:
            codec = self.add_stream(container).codec_context
            codec.open()
            header = (codec.extradata or b"").hex()
        return [self.encoder, self.pixel_format, self.options, self.size, str(self.rate), header]


def _crf(codec: str, output: OutputOptions) -> str:
    usual, rise = _CRF[codec]
    return str(round(usual + rise * (DEFAULT_QUALITY - (output.quality or DEFAULT_QUALITY))))


def choose_encoding(name: Path, size: tuple[int, int], source: FrameSource, output: OutputOptions) -> Encoding:
    """The encoding that the output's ending and options ask for."""
    if max(size) > _LONGEST_SIDE:
        cause = f"video stops at {_LONGEST_SIDE} px a side, and this has {max(size)}."
        raise StyleError(cause, fix=f"Lower {named('size')}.")
    ending, codec = name.suffix.lower(), output.codec
    if not codec and ending == ".mov" and source.first.mode == "RGBA":
        source.note(f"is transparent, so it is written as ProRes 4444. {named('codec')} h264 gives a smaller file.")
        codec = "prores4444"
    # No encoder may reorder frames, so that uneven timing and the last frame's length survive.
    if ending == ".webm":
        encoder, pixels = "libvpx-vp9", "yuva420p" if source.may_be_transparent else "yuv420p"
        options = {"crf": _crf("vp9", output), "deadline": "realtime", "cpu-used": "7"}
        options |= {"row-mt": "1", "lag-in-frames": "0", "auto-alt-ref": "0"}
    elif codec == "prores4444":
        encoder, pixels = "prores_aw", "yuva444p10le" if source.may_be_transparent else "yuv444p10le"
        options = {"profile": "4", "vendor": "apl0"}
    elif codec == "prores422":
        encoder, pixels, options = "prores_aw", "yuv422p10le", {"profile": "3", "vendor": "apl0"}
    else:
        encoder, pixels = "libx264", "yuv420p"
        options = {"crf": _crf("h264", output), "preset": "superfast", "bf": "0"}
        options["x264-params"] = "stitchable=1"
    # Subsampled colour needs even sides.
    return Encoding(encoder, pixels, options, (size[0] + size[0] % 2, size[1] + size[1] % 2), source.rate)


class Segments(Sink, contextlib.AbstractContextManager):
    """Matroska files in `folder`, each named after its first frame. They hold frames at an even rate."""

    def __init__(self, folder: Path, encoding: Encoding, source: FrameSource) -> None:
        self._folder, self._encoding, self._source = folder, encoding, source
        self._container: Any = None
        self._first = 0

    def __exit__(self, *_: object) -> None:
        if self._container:
            with contextlib.suppress(av.FFmpegError):  # the fault that ended the run is the one to report
                self._container.close()

    def _path(self, first: int) -> Path:
        return self._folder / f"{first:08}.mkv"

    def write(self, index: int, image: Image.Image) -> None:
        if not self._container:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._container, self._first = av.open(f"file:{self._path(index)}", "w", format="matroska"), index
            self._encoding.add_stream(self._container)
        frame = self._video_frame(image)
        frame.pts, frame.time_base = index - self._first, 1 / self._encoding.rate
        self._container.mux(self._container.streams[0].encode(frame))

    def _video_frame(self, image: Image.Image) -> Any:
        if image.mode == "RGBA" and not self._encoding.alpha:
            self._source.note(
                f"is transparent, and goes on white. WebM or {named('codec')} prores4444 would keep that."
            )
            image = flattened(image)
        pixels = np.asarray(image)
        if image.size != self._encoding.size:
            pixels = np.pad(pixels, ((0, image.height % 2), (0, image.width % 2), (0, 0)), "edge")
        frame = av.VideoFrame.from_ndarray(pixels, "rgba" if image.mode == "RGBA" else "rgb24").reformat(
            format=self._encoding.pixel_format,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=pyav15.EXACT,
        )
        # ProRes tags each frame.
        frame.colorspace, frame.color_range = _BT709, ColorRange.MPEG
        pyav15.tag_colours(frame, _BT709)
        return frame

    def flush(self) -> None:
        if self._container:
            self._container.mux(self._container.streams[0].encode(None))
            self._container.close()
            self._container = None
            with open(self._path(self._first), "rb+") as file:
                os.fsync(file.fileno())

    def packets(self, count: int) -> Generator[Any, None, None]:
        """One packet for each of the first `count` frames, or fewer if a segment is damaged."""
        first, index = -1, 0
        while first < index < count:  # a segment without a packet would be opened for ever
            first = index
            with av.open(f"file:{self._path(first)}", format="matroska") as segment:
                for packet in segment.demux():
                    if packet.size and not packet.is_corrupt:
                        index += 1
                        yield packet

    def header(self) -> bytes | None:
        """The codec's header in the form that goes with `packets`. H.264's encoder gives it in another."""
        with av.open(f"file:{self._path(0)}", format="matroska") as segment:
            return segment.streams.video[0].codec_context.extradata

    def holds(self, count: int) -> bool:
        try:
            return sum(1 for _ in self.packets(count)) == count
        except av.FFmpegError:
            return False
