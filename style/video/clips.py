"""Paints a source into a video file: first the picture, in segments, and then the file with its sound."""

import contextlib
import heapq
import io
import itertools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from style.errors import StyleError, named, shown
from style.formats import CONTAINERS
from style.images.metadata import lists
from style.options import OutputOptions
from style.pipeline.record import settings_text
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.video import metadata, pyav15
from style.video.demuxer import Demuxer, seconds
from style.video.reader import Clip
from style.video.resume import Checkpoint
from style.video.sequence import paint_sequence
from style.video.source import ROUNDING, FrameSource, Span
from style.video.tracks import Part, Track, add_track, codec_name
from style.video.writer import Encoding, Segments, choose_encoding

_FINE_CLOCK = Fraction(1, 90_000)
_LONGEST_CUE = 30  # seconds before the start at which a subtitle may have begun
_TELEMETRY = 0.5  # subtitles with positions in this share of their lines are a drone's or a dashcam's log
_KINDS = {"audio": "sound track", "subtitle": "subtitle track", "video": "picture track"}


def paint_video(
    stylizer: Stylizer,
    source: FrameSource,
    out: Path,
    temp_path: Path,
    checkpoint_for: Callable[..., Checkpoint],
    output: OutputOptions,
    reporter: Reporter,
) -> None:
    """Writes to `temp_path` the file that will be `out`. `checkpoint_for` takes what identifies the work."""
    encoding = choose_encoding(out, stylizer.output_size(source.first.size), source, output)
    try:
        muxer = _Muxer(source, CONTAINERS[out.suffix.lower()], encoding, output, settings_text(stylizer, output))
        reporter.note(*muxer.rehearse())
        checkpoint = checkpoint_for(source.fingerprint(1), encoding.key())
        with Segments(checkpoint.folder, encoding, source) as segments:
            spans = paint_sequence(stylizer, source, segments, output, reporter, checkpoint)
        try:
            muxer.write(temp_path, segments, spans, reporter)
        except av.FFmpegError as error:
            if isinstance(error, OSError | MemoryError):
                raise
            muxer.write(temp_path, segments, spans, reporter, with_tracks=False)
            source.damage = "has sound or subtitles that cannot be converted"
    except av.FFmpegError as error:
        if isinstance(error, OSError | MemoryError):
            raise
        cause = f"cannot convert {shown(source.path)}."
        raise StyleError(cause, fix="Try .mkv, or export it again.", file=source.path) from error


class _Muxer:
    """Joins the painted picture with all that the source holds besides."""

    def __init__(
        self, source: FrameSource, format: str, encoding: Encoding, output: OutputOptions, settings: str
    ) -> None:
        self._source, self._format, self._encoding = source, format, encoding
        self._settings, self._filter = settings, lists.TagFilter(output)
        may_lose_lines = source.has_tracks and not output.keep_gps
        self._position_shares = metadata.position_shares(source.path) if may_lose_lines else {}

    def _open_source(self) -> contextlib.AbstractContextManager[Demuxer | None]:
        return Demuxer(self._source.path) if isinstance(self._source, Clip) else contextlib.nullcontext()

    def rehearse(self) -> list[str]:
        """Writes only a header, to fail and to give the notes before the painting and not after it."""
        with self._open_source() as file, av.open(io.BytesIO(), "w", format=self._format) as container:
            self._add_picture_and_tags(container, 0)
            notes = self._add_tracks(container, file, Part(0))[1] if file else []
            container.start_encoding()
        return notes + self._source.original.notes_for(self._filter)

    def write(
        self, path: Path, segments: Segments, spans: list[Span], reporter: Reporter, with_tracks: bool = True
    ) -> None:
        source, is_mp4_family = self._source, self._format in ("mp4", "mov")
        zero, end = spans[0][0] if source.start else 0, sum(spans[-1])
        part = Part(source.origin + zero, source.origin + end if end >= source.end - ROUNDING else math.inf)
        time_base, ticks = _ticks(np.array([*(time for time, _ in spans), end]) - zero, source.rate)
        options = {"movflags": "+faststart"} if is_mp4_family else {}
        with (
            self._open_source() as file,
            contextlib.closing(segments.packets(len(spans))) as painted,
            av.open(f"file:{path}", "w", format=self._format, options=options) as container,
        ):
            picture = self._add_picture_and_tags(container, zero)
            picture.codec_context.open()
            picture.codec_context.extradata, picture.time_base = segments.header(), time_base
            tracks = self._add_tracks(container, file, part)[0] if file and with_tracks else {}
            others = self._track_packets(file, tracks, part) if file and tracks else ()
            for _, packet in heapq.merge(_timed(painted, picture, time_base, ticks), others, key=lambda pair: pair[0]):
                reporter.check()
                if packet.stream is picture:
                    container.mux(packet)
                else:
                    tracks[packet.stream.index].write(packet)
            for track in tracks.values():
                track.finish()
        if is_mp4_family:
            with open(path, "ab") as written:
                written.write(metadata.xmp_box(source.original, self._filter))

    def _add_picture_and_tags(self, container: Any, zero: float) -> Any:
        """Returns the picture's stream, which has the timecode of the source's frame at `zero`."""
        source, rate, stream = self._source, self._source.rate, self._encoding.add_stream(container)
        container.metadata.update(metadata.kept_tags(source.tags, source.original, self._filter))
        timecode = "00:00:00:00" if self._encoding.is_prores else ""
        if self._filter.level != "none":
            container.metadata["comment"], timecode = self._settings, source.timecode or timecode
        if rate >= 1 and (later := metadata.add_frames_to_timecode(timecode, round(zero * rate), rate)):
            stream.metadata["timecode"] = later
        return stream

    def _add_tracks(self, container: Any, file: Demuxer, part: Part) -> tuple[dict[int, Track], list[str]]:
        """Adds chapters too. Returns the tracks by their source's index, and a note for each change or loss."""
        tracks, notes, name = {}, [], shown(file.path)
        chapters = pyav15.has_chapters(file.container)
        if chapters and not pyav15.can_copy_chapters(file.container):
            notes.append(f"the chapters of {name} are left out, as this system's PyAV cannot copy them.")
        elif chapters and self._filter.level != "none":
            metadata.copy_chapters(file.container, container, part, self._filter)
        for stream in file.container.streams:
            if stream.index == file.video.index or _is_rebuilt(stream, chapters):
                continue
            what, positions = _description(stream, name), self._position_shares.get(stream.index, 0)
            if stream.type == "attachment" and not pyav15.can_copy_attachment(stream):
                notes.append(f"{what} is left out, as this system's PyAV cannot copy it.")
            elif stream.type == "attachment" and not metadata.is_attachment_kept(stream, self._filter):
                notes.append(f"{what} is left out, as it may hold a position or the unpainted picture.")
            elif positions >= _TELEMETRY:
                notes.append(f"{what} is left out, as it holds positions. {named('keep_gps')} would keep it.")
            elif track := add_track(container, stream, part, self._encoding.is_prores):
                tracks[stream.index] = track
                track.stream.metadata.update(metadata.track_tags(stream, self._filter))
                if track.change:
                    notes.append(f"{what} {track.change}.")
                if positions:
                    notes.append(f"{what} loses its lines with a position. {named('keep_gps')} would keep them.")
            else:
                better = stream.type in ("subtitle", "attachment") and self._format != "matroska"
                notes.append(f"{what} is left out{'; .mkv would keep it' if better else ''}.")
        return tracks, list(dict.fromkeys(notes))

    def _track_packets(self, file: Demuxer, tracks: dict[int, Track], part: Part) -> Iterator[tuple[float, Any]]:
        """The packets of the tracks' sources, each with about its time in the output."""
        assert isinstance(self._source, Clip)
        if (point := self._source.seek_point(part.start - self._source.origin - _LONGEST_CUE)) is not None:
            file.seek(point)
        time = 0.0
        for packet in file.packets(*(file.container.streams[index] for index in tracks)):
            time = seconds(packet, packet.dts) or time
            if packet.stream.index in tracks:
                if self._filter.keep_gps or not metadata.is_position(packet):
                    yield time - part.start, packet
            elif time > part.end + _LONGEST_CUE:
                return


def _description(stream: Any, name: str) -> str:
    if stream.type == "attachment":
        return f"the attachment {stream.metadata.get('filename', stream.index)} of {name}"
    if stream.type in _KINDS:
        return f"{_KINDS[stream.type]} {stream.index} of {name} ({codec_name(stream)})"
    return f"each {stream.type} track of {name}"


def _is_rebuilt(stream: Any, chapters: bool) -> bool:
    """Whether this is the data track in which a MOV or MP4 file keeps its timecode or chapters."""
    return stream.type == "data" and ("timecode" in stream.metadata or (chapters and stream.name == "bin_data"))


def _timed(packets: Iterator[Any], stream: Any, time_base: Fraction, ticks: list[int]) -> Iterator[tuple[float, Any]]:
    """Puts each packet in `stream`, from one tick to the next, and gives it with its time."""
    for (start, end), packet in zip(itertools.pairwise(ticks), packets, strict=True):
        packet.stream, packet.time_base = stream, time_base
        packet.pts = packet.dts = start
        packet.duration = end - start
        yield float(start * time_base), packet


def _ticks(times: np.ndarray, rate: Fraction) -> tuple[Fraction, list[int]]:
    """A time base, and rising `times` in it. Times that are only rounded go back on the grid, as editors want."""
    frames = times * float(rate)
    on_grid = np.abs(frames - frames.round())[:-1].max() <= 2 * ROUNDING * rate and np.diff(frames.round()).min() > 0
    if on_grid:
        return Fraction(1, rate.numerator), [int(frame) * rate.denominator for frame in frames.round()]
    ticks, steps = (times / float(_FINE_CLOCK)).round().astype(np.int64), np.arange(len(times))
    return _FINE_CLOCK, (np.maximum.accumulate(ticks - steps) + steps).tolist()
