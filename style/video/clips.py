"""Paints a video file, frame by frame, in constant memory."""

import contextlib
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from style.errors import StyleError, reason
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.progress import FileResult, FrameProgress
from style.video.reader import Clip, damaged
from style.video.temporal import TemporalStylizer
from style.video.writer import FrameWriter, open_container

_PLAYS_EVERYWHERE = ("aac", "mp3", "ac3", "eac3", "alac")


class _Sound:
    """Copies a sound track where players accept it in this container, and otherwise converts it to AAC."""

    def __init__(self, container: Any, source: Any) -> None:
        self._container = container
        codec = source.codec_context
        self._copy = codec.codec.canonical_name in _PLAYS_EVERYWHERE or container.format.name == "matroska"
        if self._copy:
            self._stream = container.add_stream_from_template(source)
        else:
            rate = codec.sample_rate if codec.sample_rate in (32_000, 44_100) else 48_000
            self._stream = container.add_stream("aac", rate, layout="mono" if codec.channels == 1 else "stereo")
        self._stream.metadata.update(source.metadata)

    def write(self, packet: Any) -> None:
        if self._copy:
            packet.stream = self._stream
            self._container.mux(packet)
        else:
            for frame in packet.decode():
                self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if not self._copy:
            self._container.mux(self._stream.encode(None))


def paint_clip(
    stylizer: Stylizer, source: Path, name: Path, temp_path: Path, output: OutputOptions, progress: FrameProgress
) -> FileResult:
    clip = Clip(source)
    try:
        with clip.container, open_container(name, temp_path) as container:
            _transcode(clip, container, TemporalStylizer(stylizer, not output.no_steady), output, progress)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise StyleError(
            f"cannot convert {source} ({reason(error)}). Try a .mkv output, or export it again."
        ) from error
    notes = [f"{source} is HDR, which is painted without tone mapping and may look pale."] if clip.hdr else []
    return FileResult(notes)


def _transcode(
    clip: Clip, container: Any, painter: TemporalStylizer, output: OutputOptions, progress: FrameProgress
) -> None:
    size = _first_size(clip.source, painter.options.size)
    rate = clip.video.guessed_rate or clip.video.average_rate or Fraction(25)
    time_base = clip.video.time_base or 1 / rate
    writer = FrameWriter(container, size, rate, time_base, output.quality)
    sounds = {stream.index: _Sound(container, stream) for stream in clip.sounds}
    private = () if output.keep_gps else ("location", "gps", "xyz")
    tags = clip.container.metadata.items()
    container.metadata.update({key: value for key, value in tags if not any(word in key.lower() for word in private)})
    done, time, duration = 0, None, max(1, round(1 / rate / time_base))
    for item in clip.contents():
        if isinstance(item, av.Packet):
            sounds[item.stream.index].write(item)
            continue
        if time is None:
            time = item.pts or 0
        else:  # some containers leave times out, or repeat them
            time = item.pts if item.pts is not None and item.pts > time else time + duration
        duration = item.duration or duration
        writer.write(painter(clip.picture(item, painter.options.size).resize(size)), time, duration)
        done += 1
        progress(done, clip.frame_count)
    writer.finish()
    for sound in sounds.values():
        sound.finish()


def _first_size(source: Path, longest: int | None) -> tuple[int, int]:
    """Rotation is known only from a decoded frame, and the size must be set before any sound is written."""
    clip = Clip(source)
    with clip.container, contextlib.closing(clip.contents()) as contents:
        for item in contents:
            if isinstance(item, av.VideoFrame):
                return clip.picture(item, longest).size
    raise damaged(source, "no frame can be decoded")
