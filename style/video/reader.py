"""Decodes a clip into upright frames, and notices when it is damaged."""

import contextlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import Colorspace
from PIL import Image

from style.errors import StyleError, reason
from style.images.decode import check_size, fitted
from style.video.writer import EXACT

_UNSPECIFIED = 2
_HDR_TRANSFERS = (16, 18)  # PQ and HLG


def damaged(source: Path, detail: str) -> StyleError:
    return StyleError(f"{source} is damaged or not a video ({detail}). Copy or export it again.")


@contextlib.contextmanager
def _reading(source: Path) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise damaged(source, reason(error)) from error


class Clip:
    def __init__(self, source: Path) -> None:
        self.source = source
        with _reading(source):
            self.container = av.open(f"file:{source}", metadata_errors="replace")
        if not self.container.streams.video or not self.container.streams.video[0].codec_context:
            self.container.close()
            raise damaged(source, "it holds no pictures")
        self.video = self.container.streams.video[0]
        self.sounds = [stream for stream in self.container.streams.audio if stream.codec_context]
        self.hdr = self.video.codec_context.color_trc in _HDR_TRANSFERS
        check_size((self.video.width, self.video.height), source)

    @property
    def frame_count(self) -> int | None:
        """From the header; an estimate where only the length is stated."""
        seconds = (self.container.duration or 0) / av.time_base
        return self.video.frames or round(seconds * (self.video.average_rate or 0)) or None

    def contents(self) -> Generator[Any, None, None]:
        """Video frames and sound packets, in the file's order."""
        packets, end = 0, 0.0
        with _reading(self.source):
            for packet in self.container.demux(self.video, *self.sounds):
                if packet.is_corrupt and packet.stream is self.video:
                    raise damaged(self.source, "a frame is incomplete")
                if packet.pts is not None:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is self.video:
                    packets += bool(packet.size)
                    yield from packet.decode()
                elif packet.size:
                    yield packet
        stated = (self.container.duration or 0) / av.time_base
        complete = packets >= self.video.frames > 0 or end >= stated - max(0.5, 0.02 * stated)
        if not packets or not complete:
            raise damaged(self.source, f"it ends at {end:.1f} of {stated:.1f} seconds")

    def picture(self, frame: av.VideoFrame, longest: int | None) -> Image.Image:
        """RGB with square pixels, turned as a player would show it."""
        # Players take untagged high definition for BT.709.
        guess = Colorspace.ITU709 if frame.colorspace == _UNSPECIFIED and frame.height >= 720 else None
        with _reading(self.source):
            pixels = frame.to_ndarray(format="rgb24", src_colorspace=guess, interpolation=EXACT)
        image = Image.fromarray(pixels)
        size = fitted((round(image.width * (self.video.sample_aspect_ratio or 1)), image.height), longest)
        check_size(size, self.source)
        return _turned(image.resize(size, Image.Resampling.LANCZOS), frame)


def _turned(image: Image.Image, frame: av.VideoFrame) -> Image.Image:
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


def read_still(source: Path, seconds: float, longest: int | None) -> Image.Image:
    clip, last = Clip(source), None
    with clip.container, _reading(source):
        length = (clip.container.duration or 0) / av.time_base
        clip.container.seek(int(seconds * av.time_base))
        for last in clip.container.decode(clip.video):
            if last.time >= seconds:
                break
        if last is None:
            raise damaged(source, "no frame can be decoded")
        image = clip.picture(last, longest)
    image.info["clip_seconds"] = length
    return image
