"""Reads a video file's packets, on one clock that runs forwards."""

import contextlib
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import av
from av.format import Flags
from av.stream import Disposition

from style.errors import StyleError, shown
from style.system.files import ReadError
from style.video.source import damaged

_BACKWARDS, _FORWARDS = 0.5, 10  # seconds; a longer step means that two recordings were joined
_WITH_LENGTH = ("mov", "matroska", "flv", "mxf")  # FFmpeg guesses the length of most others from the file as it is
_OPTIONS = {"export_xmp": "1"}  # as the tag "xmp"
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def seconds(packet: Any, stamp: int | None) -> float | None:
    """One of a packet's or frame's times."""
    return None if stamp is None else float(stamp * packet.time_base)


def time_of(packet: Any) -> float | None:
    """When a packet shows or, where the file does not say, when it is decoded."""
    return seconds(packet, packet.dts if packet.pts is None else packet.pts)


def shift(packet: Any, by: float) -> None:
    """Makes a packet later by some seconds."""
    ticks = round(by / packet.time_base)
    packet.pts, packet.dts = (None if stamp is None else stamp + ticks for stamp in (packet.pts, packet.dts))


def run_filter(graph: Any, frame: Any) -> Iterator[Any]:
    """Gives a filter graph a frame, or None after the last, and yields the frames that it then has ready."""
    with contextlib.suppress(av.BlockingIOError, av.EOFError):
        graph.push(frame)
        while True:
            yield graph.pull()


class Demuxer(contextlib.AbstractContextManager):
    """One pass over a file. Times are the file's own, in seconds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.container: Any = av.open(f"file:{path}", metadata_errors="replace", container_options=_OPTIONS)
        except PermissionError as error:
            raise ReadError(path, error) from error
        except av.FFmpegError as error:
            raise (error if isinstance(error, MemoryError) else damaged(path)) from error
        videos = [each for each in self.container.streams.video if Disposition.attached_pic not in each.disposition]
        if not videos or not videos[0].codec_context:
            has_sound = bool(self.container.streams.audio)
            self.container.close()
            if not videos and not has_sound:
                raise damaged(path)
            fault = "has pictures of a kind that is not read" if videos else "holds sound, but no pictures"
            raise StyleError(f"{shown(path)} {fault}.", fix="Export it as an MP4 video.", file=path)
        self.video: Any = videos[0]
        self.format: str = self.container.format.name.split(",")[0]
        self.may_jump = bool(self.container.format.flags & cast(int, Flags.ts_discont.value))
        self.jumped = False
        self.stopped_early = False  # at damage, before the file's end

    def __exit__(self, *_: object) -> None:
        self.container.close()

    def seek(self, time: float) -> bool:
        """Goes to about the last key frame before `time`, and says whether it could."""
        try:
            self.container.seek(int(time / self.video.time_base), stream=self.video)
        except av.FFmpegError:
            return False
        return True

    def packets(self, *streams: Any) -> Iterator[Any]:
        """The packets of the picture and of `streams`, without the empty ones that PyAV adds."""
        latest, offsets, expected = 0.0, dict[int, float](), dict[int, float]()
        try:
            for packet in self.container.demux(self.video, *streams):
                if not packet.size:
                    continue
                index, time = packet.stream.index, seconds(packet, packet.dts)
                if self.format == "avi":  # it holds no other time, and FFmpeg's guess is often wrong
                    packet.pts = packet.dts
                if self.may_jump and time is not None:
                    if packet.stream.type == "subtitle" or index not in expected:
                        offsets[index] = latest
                    elif not -_BACKWARDS < time + offsets[index] - expected[index] < _FORWARDS:
                        # The first stream to jump sets the offset for all, which keeps them in step.
                        if not -_BACKWARDS < time + latest - expected[index] < _FORWARDS:
                            latest = expected[index] - time
                        offsets[index], self.jumped = latest, True
                    expected[index] = time + offsets[index] + (seconds(packet, packet.duration) or 0)
                    shift(packet, offsets[index])
                yield packet
        except av.FFmpegError:
            self.stopped_early = True

    def lacks_bytes(self) -> bool:
        """Whether this is a Matroska file that is smaller than its header says."""
        if self.format != "matroska":
            return False
        with open(self.path, "rb") as file:
            before, found, after = file.read(1024).partition(_MATROSKA_SEGMENT)
        width = 9 - int.from_bytes(after[:1]).bit_length()  # of the size, in bytes
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(after[:width]) & unknown
        return size != unknown and len(before + found) + width + size > self.path.stat().st_size

    def stated_end(self) -> float | None:
        """Where the header says that the last of its streams ends, if it says so."""
        if self.format == "avi":
            return float(self.video.frames * self.video.time_base) if 0 < self.video.frames < 2**30 else None
        if self.format == "asf":
            return _asf_length(self.path)
        if self.format in _WITH_LENGTH and self.container.duration:
            return float(self.container.duration / av.time_base)
        return None


def _asf_length(path: Path) -> float | None:
    """The length in a WMV file's header if the file is smaller than it says, which is when FFmpeg hides that length."""
    with open(path, "rb") as file:
        properties = file.read(1 << 20).partition(_ASF_PROPERTIES)[2][:76]
    if len(properties) < 76:
        return None
    size, play_time, preroll, flags = struct.unpack("<24xQ16xQ8xQI", properties)
    is_broadcast = flags & 1
    return None if is_broadcast or size <= path.stat().st_size else float(play_time / 1e7 - preroll / 1e3)
