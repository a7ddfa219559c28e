"""Decodes a video file into frames, and notices when it is damaged."""

import contextlib
import functools
import itertools
import zlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from style.images.decode import check_size, fitted
from style.options import OutputOptions
from style.video import metadata, pixels
from style.video.demuxer import Demuxer, seconds, time_of
from style.video.source import ROUNDING, Frame, Frames, FrameSource, Span, damaged

_FASTEST = 480  # frames a second; FFmpeg's guess is the clock's rate for some variable clips
_SEEK_MARGINS = 0.5, 12  # seconds; in some containers a seek lands after the key frame
_CONTEXT = 0.2  # seconds before a frame that the deinterlacer may look at
_REORDERED = 2  # seconds by which packets may be out of order
_SOUND_LEAD = 0.5  # sound that starts this long before the picture is meant to, and not just the encoder's delay
_NEAR_END = 0.2  # seconds before a cut-off end in which frames may be missing
_SHORTFALL = 0.15  # seconds by which a whole file may fall short of its header
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own ignore WebM's transparency


@dataclass(frozen=True)
class _Decoded:
    """What is known of a frame besides its pixels."""

    time: float  # on the file's clock
    duration: float
    aspect: Fraction  # of a pixel
    interlaced: bool


class Clip(FrameSource):
    """Any file that FFmpeg reads. It is open only while frames are being read."""

    def __init__(self, path: Path, longest: int | None, output: OutputOptions) -> None:
        super().__init__(path, longest, output)
        self._seekable, self._checksum = True, 0
        self._avi_delay: int | None = None
        with Demuxer(path) as file:
            video, codec = file.video, file.video.codec_context
            check_size((video.width, video.height), file=path)
            self.tags, self.timecode = metadata.tags_of(file.container), metadata.timecode_of(file.container)
            self.original = metadata.original_of(self.tags, path, (video.width or 1, video.height or 1))
            rates = video.guessed_rate, video.average_rate
            self.rate = Fraction(next((rate for rate in rates if rate and rate <= _FASTEST), 25))
            self._colour = int(codec.color_trc), int(codec.color_primaries)
            self.may_be_transparent = pixels.has_alpha(codec.format) or _has_side_alpha(video)
            self.has_tracks = bool(file.container.streams.audio or file.container.streams.subtitles)
            opening = [facts for _, facts in itertools.islice(self._decode(file, file.packets()), 2)]
            if not opening:
                raise damaged(path)
            begins = (file.container.start_time or 0) / av.time_base
            sound_leads = file.container.streams.audio and opening[0].time - begins > _SOUND_LEAD
            self.origin = begins if sound_leads else opening[0].time
            self._stated = float((video.duration or 0) * video.time_base or (file.container.duration or 0) / 1e6)
        self.damage = None
        # Where camcorders store each field as a packet, FFmpeg gives the rate of the fields.
        self._gap = opening[-1].time - opening[0].time if opening[0].interlaced else 0
        if round(self._gap * self.rate) == 2:
            self.rate /= 2

    @property
    def length(self) -> float:
        """By the header, where there is one."""
        return self._stated or super().length

    def fingerprint(self, count: int) -> str:
        return f"{len(self.spans)} {self._checksum}"

    @functools.cached_property
    def spans(self) -> list[Span]:  # type: ignore[override]
        times = [time - self.origin for time in self._scan_times() if time > self.origin - ROUNDING]
        if len(times) > 2 and round(self._gap / np.median(np.diff(times))) == 2:
            times = times[::2]
        return list(zip(times, [*np.diff(times).tolist(), self.period], strict=False))

    def _scan_times(self) -> list[float]:
        """The sorted times of the picture's packets. Reading them all finds a cut-off file before any painting."""
        times: list[float] = []
        ends, incomplete = 0.0, False  # where the last of any stream's packets ends, and whether the file breaks off
        with Demuxer(self.path) as file:
            # One long subtitle can reach the stated end, both of a whole file and of a cut-off one.
            cut = file.lacks_bytes()
            for packet in file.packets(*(each for each in file.container.streams if not cut or each.type == "audio")):
                time = time_of(packet)
                ends = max(ends, (time or 0) + (seconds(packet, packet.duration) or 0))
                if packet.stream.index != file.video.index or packet.is_discard:
                    continue
                self._seekable &= packet.pts is not None and not file.jumped
                expected = times[-1] + self.period if times else self.origin
                times.append(expected if time is None else time)
                self._checksum, incomplete = zlib.crc32(packet, self._checksum), packet.is_corrupt
                if times[-1] > self.origin + self.end + _REORDERED:
                    return sorted(times)
            stated, whole = file.stated_end(), file.format == "mov" and len(times) >= file.video.frames > 0
            incomplete |= file.stopped_early
        times.sort()
        self._seekable &= len(set(times)) == len(times)
        # A last frame may show for as long as any other, and not every container says for how long.
        slack = max(_SHORTFALL, 1.5 * np.diff(times).max(initial=0))
        short = stated is not None and not whole and max(ends, *times[-1:], 0) < stated - slack
        last = max(times, default=self.origin) - self.origin + self.period
        if (short or incomplete) and self.end > last - _NEAR_END:
            self.damage = f"ends at {last:.2f} of {stated:.2f} s" if short else f"breaks off at {last:.2f} s"
        return times

    def seek_point(self, time: float) -> float | None:
        """A time on the file's clock to seek to for this one, or None if the file must be read from its beginning."""
        return self.origin + time if self._seekable and time > 0 else None

    def all_frames(self, since: float) -> Frames:
        with self._open_at(since) as (file, packets):
            decoded = pixels.deinterlaced(self._decode(file, packets))
            for (frame, facts), following in itertools.pairwise(itertools.chain(decoded, [None])):  # type: ignore[misc]
                duration = following[1].time - facts.time if following else facts.duration
                yield Frame(facts.time - self.origin, duration, functools.partial(self._picture, frame, facts))

    @contextlib.contextmanager
    def _open_at(self, since: float) -> Generator[tuple[Demuxer, Iterator[Any]], None, None]:
        """The file, and its packets from a key frame well before `since`."""
        for margin in _SEEK_MARGINS:
            if (point := self.seek_point(since - margin)) is not None:
                with Demuxer(self.path) as file:
                    packets = file.packets() if file.seek(point) else iter(())
                    key = next((packet for packet in packets if packet.is_keyframe), None)
                    if key is not None and key.pts is not None and key.pts * key.time_base <= point + margin - _CONTEXT:
                        yield file, itertools.chain([key], packets)
                        return
        with Demuxer(self.path) as file:
            yield file, file.packets()

    def _decode(self, file: Demuxer, packets: Iterator[Any]) -> Iterator[tuple[Any, _Decoded]]:
        """Every frame that can be decoded, with rising times."""
        video, codec = file.video, file.video.codec_context
        first_aspect, stream_aspect, last = codec.sample_aspect_ratio, video.sample_aspect_ratio, None
        if _has_side_alpha(video):
            codec = av.CodecContext.create(_ALPHA_DECODERS[codec.name], "r")
        for packet in itertools.chain(packets, [None]):
            try:
                frames = codec.decode(packet)
            except av.FFmpegError as error:
                if isinstance(error, MemoryError):
                    raise
                if last:  # a recording may begin between key frames
                    self._found_damage(last.time)
                continue
            for frame in frames:
                stamp = self._avi_stamp(frame, video) if file.format == "avi" else frame.pts
                time = None if stamp is None else float(stamp * video.time_base)
                if last and (time is None or time <= last.time):  # some containers leave times out, or repeat them
                    time = last.time + self.period
                if frame.is_corrupt and last:
                    self._found_damage(last.time)
                # The container's aspect overrides the codec's, until that changes in mid-stream.
                changed = video.codec_context.sample_aspect_ratio != first_aspect
                aspect = video.codec_context.sample_aspect_ratio if changed else stream_aspect
                duration = float((frame.duration or 0) * video.time_base or 1 / self.rate)
                last = _Decoded(time or 0, duration, aspect or Fraction(1), frame.interlaced_frame)
                yield frame, last

    def _avi_stamp(self, frame: Any, video: Any) -> int | None:
        """AVI says only when a frame is decoded. Reordered frames come out a fixed time after they are due."""
        if frame.dts is None:
            return None
        if self._avi_delay is None:
            self._avi_delay = frame.dts - (video.start_time or 0) if video.codec_context.has_b_frames else 0
        return int(frame.dts - self._avi_delay)

    def _found_damage(self, time: float) -> None:
        time -= self.origin
        if not self.damage and self.start - ROUNDING <= time < self.end:
            self.damage = f"cannot be decoded cleanly after {time:.2f} s"

    def _picture(self, frame: Any, facts: _Decoded) -> Image.Image:
        size = fitted((max(1, round(frame.width * facts.aspect)), frame.height), self.longest)
        check_size(size, file=self.path)
        try:
            image = pixels.to_image(frame)
        except av.FFmpegError as error:
            raise (error if isinstance(error, MemoryError) else damaged(self.path)) from error
        if image.size != size:
            image = image.resize(size, Image.Resampling.LANCZOS)
        image = pixels.to_srgb(image, *self._colour)
        if kind := pixels.HDR_TRANSFERS.get(self._colour[0]):
            self.note(f"is HDR ({kind}), and is tone-mapped to the standard range.")
        if frame.side_data.get("SPHERICAL") is not None:
            self.note("is a 360° clip, but its copy is not marked as one. Mark it again in a video editor.")
        if facts.interlaced:
            self.note("is interlaced, and is deinterlaced.")
        return pixels.upright(image, frame)


def _has_side_alpha(video: Any) -> bool:
    tags = {key.lower(): value for key, value in video.metadata.items()}
    return video.codec_context.name in _ALPHA_DECODERS and tags.get("alpha_mode") == "1"
