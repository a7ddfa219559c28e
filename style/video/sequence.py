"""Paints a source's frames in order, and carries on after a stop."""

import contextlib
from abc import ABC, abstractmethod
from collections import deque

import numpy as np
from PIL import Image

from style.errors import Cancelled, shown
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.video import resume
from style.video.source import Frame, FrameSource, Span
from style.video.temporal import TemporalStylizer

_SAVED_SECONDS, _SAVED_FRAMES = 2, (10, 120)  # of the clip, between checkpoints; and the fewest and most frames
_SAME_SHAPE = 0.02  # a frame whose aspect ratio differs by less is stretched, since bars would show more


class Sink(ABC):
    """Takes painted frames, all of one size."""

    @abstractmethod
    def write(self, index: int, image: Image.Image) -> None: ...

    def flush(self) -> None:  # noqa: B027
        """Makes what was written outlive a kill."""

    def holds(self, count: int) -> bool:
        """Whether an earlier run's first `count` frames are still there."""
        return False


def paint_sequence(
    stylizer: Stylizer,
    source: FrameSource,
    sink: Sink,
    output: OutputOptions,
    reporter: Reporter,
    checkpoint: resume.Checkpoint | None = None,
) -> list[Span]:
    """Paints each frame of `source` into `sink`, from where `checkpoint` stopped. Returns every frame's span."""
    painter, size = TemporalStylizer(stylizer, not output.no_steady), source.first.size
    spans = _carry_on(checkpoint, source, sink, painter, reporter) if checkpoint else []
    interval = int(np.clip(round(_SAVED_SECONDS * source.rate), *_SAVED_FRAMES))
    saved = len(spans)
    read = deque[Span]()  # reading runs some frames ahead

    def picture(frame: Frame) -> Image.Image:
        read.append((frame.time, frame.duration))
        return _fit_into(frame.read(), size, source)

    def save() -> None:
        nonlocal saved
        if checkpoint and saved < len(spans):
            sink.flush()
            facts = {"source": source.fingerprint(len(spans)), "damage": source.damage, "notes": source.notes}
            checkpoint.save(facts, {"spans": np.array(spans), **painter.state})
            saved = len(spans)

    reporter.frames(len(spans), max(len(spans), source.count))
    frames = source.frames(spans[-1][0] if spans else None)
    with contextlib.closing(frames), contextlib.closing(painter.each(map(picture, frames))) as painted:
        for image in painted:
            sink.write(len(spans), _add_bars(image, stylizer.output_size(size)))
            spans.append(read.popleft())
            if len(spans) % interval == 0:
                save()
            try:
                reporter.frames(len(spans), max(len(spans), source.count))
            except Cancelled:  # unlike Ctrl-C, this comes only between frames
                save()
                raise
    save()
    if len(spans) < source.count:  # some could not be decoded
        reporter.advance(len(spans), len(spans), "frames")
    return spans


def _carry_on(
    checkpoint: resume.Checkpoint, source: FrameSource, sink: Sink, painter: TemporalStylizer, reporter: Reporter
) -> list[Span]:
    """Takes up a stopped run, and returns the spans of its frames."""
    if stored := checkpoint.load():
        facts, arrays = stored
        spans = [(time, duration) for time, duration in arrays.pop("spans").tolist()]
        if facts["source"] == source.fingerprint(len(spans)) and sink.holds(len(spans)):
            painter.restore(arrays)
            source.damage = source.damage or facts["damage"]
            source.notes += [note for note in facts["notes"] if note not in source.notes]
            reporter.info(f"Carrying on after frame {len(spans)} of {max(len(spans), source.count)}.")
            return spans
    if stored or checkpoint.exists():
        name = shown(source.path)
        reporter.note(f"the stopped run's frames of {name} have changed or are damaged, so it starts again.")
    elif resume.has_work(checkpoint.output):
        reporter.note(
            "a stopped run into this output had another source, other settings or an earlier version of the style, so "
            "this one starts from the beginning. Its work is kept until this one finishes."
        )
    return []


def _fit_into(image: Image.Image, size: tuple[int, int], source: FrameSource) -> Image.Image:
    """Scales a frame to fit within `size`."""
    if image.size == size:
        return image
    source.note(f"has frames of several sizes. They are fitted into the first one's, {size[0]}x{size[1]}.")
    across, down = size[0] / image.width, size[1] / image.height
    if abs(across / down - 1) >= _SAME_SHAPE:
        size = max(1, round(image.width * min(across, down))), max(1, round(image.height * min(across, down)))
    return image.resize(size, Image.Resampling.LANCZOS)


def _add_bars(painted: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Centres a frame between bars, which come after the painting so that they stay black or clear."""
    if painted.size == size:
        return painted
    scale = min(size[0] / painted.width, size[1] / painted.height)
    width, height = (max(1, round(side * scale)) for side in painted.size)
    result = Image.new(painted.mode, size)
    corner = (size[0] - width) // 2, (size[1] - height) // 2
    result.paste(painted.resize((width, height), Image.Resampling.LANCZOS), corner)
    return result
