"""Carries sound and subtitles over to a painted clip: copied where the container takes them, and else converted."""

import contextlib
import functools
import io
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.stream import Disposition

from style.video import pyav15
from style.video.demuxer import run_filter, seconds, shift, time_of

_EVERYWHERE = ("aac", "mp3", "ac3", "eac3", "alac")
_PCM = tuple(f"pcm_{kind}{order}" for kind in ("s16", "s24", "s32", "f32", "f64") for order in ("le", "be"))
# What players and editors accept, which is less than FFmpeg would write. Matroska takes all that FFmpeg can put in it.
_COPIED = {"mp4": (*_EVERYWHERE, "mov_text"), "mov": (*_EVERYWHERE, *_PCM, "pcm_u8", "mov_text")}
_COPIED |= {"webm": ("opus", "vorbis", "webvtt")}
_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}
_SOUND_NAMES = {"aac": "AAC", "libopus": "Opus", "pcm_s24le": "PCM"}
_BITS_A_CHANNEL = 96_000
MILLISECOND = Fraction(1, 1000)
TEXT_CODECS = ("ass", "ssa", "subrip", "srt", "text", "mov_text", "webvtt")
_PRE_ROLL = 0.05  # seconds of sound that a decoder needs before the first that is heard
_HALF_TICK = 0.0005  # seconds, of Matroska's clock


class Part(NamedTuple):
    """The part of the source that is kept, on the file's clock. The output begins at `start`."""

    start: float
    end: float = math.inf


class Track:
    """One stream of the output, which is a copy of the `source` stream. The subclasses convert it instead."""

    change = ""  # what was done to it, if it is no copy

    def __init__(self, container: Any, source: Any, part: Part, stream: Any = None) -> None:
        self._container, self._source, self._part = container, source, part
        self.stream = stream or container.add_stream_from_template(source)
        self._last = -math.inf  # the time of the last packet

    def write(self, packet: Any) -> None:
        if self._source.type == "subtitle":
            self._mux_cue(packet, packet)
        elif (time := time_of(packet)) is not None:
            # An edit list hides sound before the start. Matroska has none, and would delay the picture instead.
            hidden = self._container.format.name in ("mp4", "mov")
            early = _PRE_ROLL + (seconds(packet, packet.duration) or 0) if hidden else _HALF_TICK
            if self._part.start - early <= time < self._part.end:
                shift(packet, -self._part.start)
                self._mux(packet)

    def finish(self) -> None:
        """Writes what is still held."""

    def _mux(self, packet: Any) -> None:
        """Muxers refuse a packet that is not later than the last one."""
        if (time := seconds(packet, packet.dts)) is not None and time > self._last:
            packet.stream, self._last = self.stream, time
            self._container.mux(packet)

    def _mux_cue(self, packet: Any, like: Any) -> None:
        """Writes a subtitle with the times of the packet `like`, cut to the part."""
        (start, end), time, length = self._part, time_of(like) or 0, seconds(like, like.duration)
        begins = max(time - start, self._last + float(MILLISECOND))
        if length:  # a cue without one shows until the next
            begins, end = max(begins, 0), min(time + length, end)
        if 0 <= begins < end - start:
            packet.time_base = MILLISECOND
            packet.pts = packet.dts = round(begins * 1000)
            packet.duration = round((end - start) * 1000) - packet.pts if length else 0
            self._mux(packet)


class _ConvertedSound(Track):
    def __init__(self, encoder: str, layout: str, container: Any, source: Any, part: Part) -> None:
        rate = source.codec_context.sample_rate
        self._rate = rate if encoder == "pcm_s24le" or (encoder == "aac" and rate in (32_000, 44_100)) else 48_000
        super().__init__(container, source, part, container.add_stream(encoder, self._rate, layout=layout))
        before, after = source.codec_context.channels, self.stream.codec_context.channels
        self.stream.bit_rate = _BITS_A_CHANNEL * after
        self.change = f"is converted to {_SOUND_NAMES[encoder]}"
        self.change += f", and from {before} channels to {after}" if before != after else ""
        self._graph: Any = None
        self._shape: object = None
        self._samples = self._next = 0  # written, and where the next decoded frame is due

    def write(self, packet: Any) -> None:
        with contextlib.suppress(av.InvalidDataError):  # silence takes the place of a damaged packet
            for frame in self._source.codec_context.decode(packet):
                self._push(frame)

    def _push(self, frame: Any) -> None:
        if frame.pts is not None:
            self._next = round((float(frame.pts * self._source.time_base) - self._part.start) * frame.sample_rate)
        frame.pts, frame.time_base = self._next, Fraction(1, frame.sample_rate)
        self._next += frame.samples
        if self._next <= 0 or frame.pts / frame.sample_rate >= self._part.end - self._part.start:
            return
        if (shape := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._shape:  # as in broadcasts
            self._filter(None)
            self._graph, self._shape = self._new_graph(frame), shape
        self._filter(frame)

    def _new_graph(self, frame: Any) -> Any:
        """Resamples, and trims or adds silence so that the samples follow their times."""
        graph, codec = av.filter.Graph(), self.stream.codec_context
        first = round(self._samples * frame.sample_rate / self._rate)
        graph.link_nodes(
            graph.add_abuffer(None, frame.sample_rate, frame.format, frame.layout, time_base=frame.time_base),
            graph.add("aresample", f"{self._rate}:async=1:min_hard_comp=0.02:first_pts={first}"),
            graph.add("aformat", f"sample_fmts={codec.format.name}:channel_layouts={codec.layout.name}"),
            graph.add("atrim", f"end={min(self._part.end - self._part.start, 1e9):f}"),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def _filter(self, frame: Any) -> None:
        for converted in run_filter(self._graph, frame) if self._graph else ():
            converted.pts, converted.time_base = self._samples, Fraction(1, self._rate)
            self._samples += converted.samples
            self._container.mux(self.stream.encode(converted))

    def finish(self) -> None:
        self.write(None)
        self._filter(None)
        self._container.mux(self.stream.encode(None))


class _PlainSubtitles(Track):
    change = "is converted to plain text"

    def __init__(self, container: Any, source: Any, part: Part) -> None:
        super().__init__(container, source, part, pyav15.add_text_track(container))

    def write(self, packet: Any) -> None:
        with contextlib.suppress(av.InvalidDataError):
            if text := b"\n".join(pyav15.plain_text(cue.ass) for cue in self._source.codec_context.decode(packet)):
                self._mux_cue(pyav15.text_packet(self._container, text), packet)


def codec_name(stream: Any) -> str:
    codec = stream.codec_context
    return str(codec.codec.canonical_name if codec else stream.type)


def add_track(container: Any, source: Any, part: Part, for_editing: bool) -> Track | None:
    """Adds the best form of `source` that the container takes, if there is one. `for_editing` prefers PCM sound."""
    for form in _forms(container.format.name, source, for_editing):
        try:
            with av.open(io.BytesIO(), "w", format=container.format.name) as trial:
                trial.add_stream("libvpx-vp9" if container.format.name == "webm" else "libx264", width=16, height=16)
                form(trial, source, part)
                trial.start_encoding()
        except (av.FFmpegError, ValueError):
            continue
        track = form(container, source, part)
        track.stream.metadata.clear()
        track.stream.disposition = (source.disposition & ~Disposition.attached_pic).value
        return track
    return None


def _forms(format: str, source: Any, for_editing: bool) -> Iterator[Callable[[Any, Any, Part], Track]]:
    """Each kind of track that might hold `source`, best first."""
    name = codec_name(source)
    known = source.codec_context and source.type in ("audio", "subtitle")
    if (known or source.type == "attachment") and (format == "matroska" or name in _COPIED[format]):
        yield Track
    if known and name in TEXT_CODECS:
        yield _PlainSubtitles
    if known and source.type == "audio":
        lossless = format in ("mov", "matroska") and (for_editing or name.startswith("pcm_"))
        encoder = "pcm_s24le" if lossless else "libopus" if format == "webm" else "aac"
        for layout in filter(None, (_LAYOUTS.get(source.codec_context.channels), source.layout.name, "stereo")):
            yield functools.partial(_ConvertedSound, encoder, layout)
