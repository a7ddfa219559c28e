"""Animated GIF, WebP, PNG and AVIF, with their delays, looping and transparency."""

import functools
import itertools
from fractions import Fraction
from pathlib import Path
from statistics import median_high
from typing import Any

from PIL import Image

from style.errors import StyleError, named, shown
from style.formats import Format
from style.images import decode, encode, metadata
from style.options import OutputOptions
from style.pipeline.record import settings_text
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.files import open_output
from style.system.journal import checksum
from style.video.sequence import Sink, paint_sequence
from style.video.source import Frame, Frames, FrameSource, Span

_HASTY, _DEFAULT_DELAY = 10, 100  # ms; browsers show a frame with so short a delay for the default time
_LONGEST_DELAY = {"GIF": 655_350, "WEBP": 2**24 - 1, "PNG": 65_535_000, "AVIF": 2**31 - 1}  # ms
_MOST_PLAYS = {"GIF": 65_536, "WEBP": 65_535}


class Animation(FrameSource):
    """An opened file with several frames. With `as_played`, delays are those that a browser would use."""

    def __init__(
        self, file: Image.Image, path: Path, longest: int | None, output: OutputOptions, as_played: bool
    ) -> None:
        super().__init__(path, longest, output)
        self._file, self.original, self.plays = file, metadata.read(file, path), _plays(file)
        self._skipped = 1 if file.info.get("default_image") else 0  # an APNG's poster is not part of its animation
        delays = []
        with decode.reading(path):
            for index in range(self._skipped, decode.frame_count(file)):
                file.seek(index)
                decode.check_size(file.size, file=path)  # a GIF's frame may enlarge it
                file.load()  # WebP knows a delay only now, and damage is found before any painting
                delay = file.info.get("duration", _DEFAULT_DELAY)
                delays.append(_DEFAULT_DELAY if as_played and delay <= _HASTY else delay)
                self.may_be_transparent |= file.has_transparency_data
        times = itertools.accumulate(delays, initial=0)
        self.spans = [(time / 1000, delay / 1000) for time, delay in zip(times, delays, strict=False)]
        self.rate = Fraction(1000 / min(max(median_high(delays), 1), 1000)).limit_denominator(1001)

    def all_frames(self, since: float) -> Frames:
        for index, span in enumerate(self.spans, self._skipped):
            yield Frame(*span, functools.partial(self._picture, index))

    def _picture(self, index: int) -> Image.Image:
        with decode.reading(self.path):
            self._file.seek(index)
        image = decode.decode(self._file, self.path, self.longest)
        for loss in decode.losses(self._file):
            self.note(loss)
        return image.copy() if image is self._file else image

    def fingerprint(self, count: int) -> str:
        return str(checksum(self.path))


def _plays(file: Image.Image) -> int:
    """How often an animation plays, with 0 for ever. GIF alone counts the repeats after the first."""
    repeats = file.info.get("loop")
    if file.format == "GIF" and repeats != 0:
        return int(repeats or 0) + 1
    return int(repeats or 0)


class _HeldFrames(Sink):
    """Keeps frames in memory, as small as their format allows."""

    def __init__(self, target: Format) -> None:
        self._target, self.transparent = target, False
        self.frames: list[Image.Image] = []

    def write(self, index: int, image: Image.Image) -> None:
        self.transparent |= image.mode == "RGBA"
        if self._target.name == "GIF":
            image = image.convert("RGBA")  # which gives it a palette with room for the transparent colour
        self.frames.append(encode.convert_for(image, self._target))


def check_room(path: Path, count: int, size: tuple[int, int]) -> None:
    """Refuses an animation with more pixels than a photo may have, since Pillow's writers want all frames at once."""
    if count * size[0] * size[1] > decode.MAX_PIXELS:
        raise StyleError(
            f"the {count} frames of {shown(path)} have over {decode.MAX_PIXELS // 10**6} megapixels, too many for an "
            "animation.",
            fix=f"Lower {named('size')}, choose a part with {named('end')}, or write an .mp4.",
            file=path,
        )


def paint_animation(
    stylizer: Stylizer, source: FrameSource, temp_path: Path, target: Format, output: OutputOptions, reporter: Reporter
) -> None:
    """Writes the source to `temp_path` as an animation."""
    size = stylizer.output_size(source.first.size)
    encode.check_fits(size, target, source.path)
    check_room(source.path, source.count, size)
    held = _HeldFrames(target)
    spans = paint_sequence(stylizer, source, held, output, reporter)
    frames, delays = _merged(held.frames, _delays(spans, source, target))
    kept = source.original.for_output(size, target, output, settings_text(stylizer, output))
    options = _timing(delays, source, target.name) | encode.options(target, output.quality, kept)
    source.notes += kept.notes
    if target.name == "GIF":
        options["disposal"] = 2 if held.transparent else 1  # clear each frame, or draw over it
    for frame in frames:
        if not held.transparent:
            frame.info = {}  # a GIF's transparent colour
        elif frame.mode == "RGB":
            frame.putalpha(255)
    with open_output(temp_path) as out:
        frames[0].save(out, save_all=True, append_images=frames[1:], **options)


def _timing(delays: list[float], source: FrameSource, format: str) -> dict[str, Any]:
    """Pillow's arguments for the delays and the looping, within the format's limits."""
    longest, plays = _LONGEST_DELAY[format], min(source.plays, _MOST_PLAYS.get(format, source.plays))
    if max(delays) > longest:
        source.note(f"shows a frame for {max(delays) / 1000:g} s; {format} stops at {longest / 1000:g}.")
    if plays < source.plays:
        source.note(f"plays {source.plays} times; {format} stops at {plays}.")
    if plays and format == "AVIF":
        source.note("has a limited number of plays, but as AVIF it loops for ever.")
    delays = [_storable(min(delay, longest), format) for delay in delays]
    repeats = None if plays == 1 else max(0, plays - 1)
    return {"duration": delays if len(delays) > 1 else delays[0], "loop": repeats if format == "GIF" else plays}


def _delays(spans: list[Span], source: FrameSource, target: Format) -> list[float | None]:
    """Each frame's delay in ms, rounded so that errors do not add up. None leaves a frame out."""
    step = {"GIF": 10, "PNG": 0.001}.get(target.name, 1)
    # An animation's own short delays are kept, since players treat them alike before and after.
    shortest = 0 if isinstance(source, Animation) else 2 * _HASTY if target.name == "GIF" else _HASTY + 1
    delays: list[float | None] = []
    elapsed = spans[0][0] * 1000
    for time, duration in spans:
        delay = round(((time + duration) * 1000 - elapsed) / step) * step
        delays.append(delay if delay >= shortest else None)
        elapsed += delays[-1] or 0
    if None in delays:
        source.note(f"is too fast for {target.name}, so some frames are left out.")
    return delays if set(delays) != {None} else [shortest, *delays[1:]]


def _merged(frames: list[Image.Image], delays: list[float | None]) -> tuple[list[Image.Image], list[float]]:
    """Joins frames that look the same. Pillow would too, and then fail on a delay that has grown too long."""
    timed = [(frame, delay) for frame, delay in zip(frames, delays, strict=True) if delay is not None]
    # On a copy: converting adds alpha to the frame's own palette, from which Pillow writes a broken GIF.
    runs = [list(run) for _, run in itertools.groupby(timed, lambda pair: pair[0].copy().convert("RGBA").tobytes())]
    return [run[0][0] for run in runs], [sum(delay for _, delay in run) for run in runs]


def _storable(delay: float, format: str) -> float:
    """An APNG's delay is a fraction of two 16-bit numbers, so a long one must be coarser."""
    if format != "PNG":
        return round(delay)
    step = next(step for step in (1, 10, 100, 1000) if delay <= 65_535 * step)
    return delay if delay <= 1000 else round(delay / step) * step
