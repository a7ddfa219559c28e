"""Paints a sequence of frames so that the strokes stay with the scene.

Each frame is painted on a canvas that follows the camera, and mixed with the paint that this canvas holds. All that
one frame passes on to the next is its state: the arrays that a stopped clip stores, which docs/formats.md lists.
"""

import contextlib
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from style.errors import StyleError, named
from style.model.statistics import Statistics
from style.options import StyleOptions
from style.pipeline import mixing
from style.pipeline.light import EVEN, Light
from style.pipeline.stylizer import Stylizer
from style.system import threads
from style.video.resume import Arrays
from style.video.steady_light import fade_out, follow_light
from style.video.steady_statistics import follow_statistics

if TYPE_CHECKING:
    from style.video.camera import View

_LONGEST_WARPED = 28_000  # OpenCV's coordinates are 16-bit


@dataclass
class _Work:
    """One frame on its way through the steps."""

    frame: Image.Image
    image: Image.Image  # the frame at the size at which it is painted
    window: Image.Image  # the part of the canvas that holds it
    painted: Image.Image
    light: Light = EVEN
    view: "View | None" = None
    measured: Statistics = field(default_factory=dict)
    state: Arrays = field(default_factory=dict)


def refuse_finer_strokes(options: StyleOptions) -> None:
    for name in options.changed().keys() & {"faces", "detail"}:
        cause = f"{named(name)} is for still pictures, as its finer strokes would flicker from frame to frame."
        raise StyleError(cause, name, fix=f"Leave it out. A smaller {named('stroke')} makes all strokes finer.")


class TemporalStylizer:
    """Call with each frame in turn. With `steady` off no paint is held, and only the tone curve is steadied."""

    def __init__(self, stylizer: Stylizer, steady: bool = True) -> None:
        refuse_finer_strokes(stylizer.options)
        self._stylizer, self._steady = stylizer, steady
        self.restore({})

    def restore(self, state: Arrays) -> None:
        """Carries on exactly from a `state`, which is that after the last frame that came out."""
        self.state = self._last_placed = self._last_held = state  # the earlier steps run some frames ahead

    def __call__(self, frame: Image.Image) -> Image.Image:
        if self._stylizer.options.strength == 0:
            return self._stylizer(frame)
        with threads.all_cores():
            return self._finish(self._hold(self._stylize(self._place(frame))))

    def each(self, frames: Iterator[Image.Image]) -> Generator[Image.Image, None, None]:
        """The same as a call for each frame, but faster: every step has a thread, and works on a frame of its own."""
        if self._stylizer.options.strength == 0:
            yield from map(self._stylizer, frames)
            return
        with threads.all_cores(), contextlib.ExitStack() as stack:
            items: Iterator[Any] = frames
            for step in (self._place, self._stylize, self._hold):
                items = stack.enter_context(contextlib.closing(_ahead(map(step, items), threads.cores())))
            yield from map(self._finish, items)

    def _place(self, frame: Image.Image) -> _Work:
        """Reduces the frame, measures its light, and puts it on the canvas."""
        from style.video.camera import follow_camera  # this and the next two import OpenCV, which a photo may not need

        size = self._stylizer.working_size(frame.size, is_clip=True)
        factor = frame.width // size[0]
        whole = factor > 1 and frame.size == (factor * size[0], factor * size[1])  # as for 1080p and 4K: far quicker
        image = frame.reduce(factor) if whole else self._stylizer.reduce(frame, size)
        work = _Work(frame, image, window=image, painted=image)
        if self._stylizer.keeps_light:
            work.light, work.state = follow_light(image, self._last_placed)
        if self._steady and max(size) < _LONGEST_WARPED:
            work.view, camera = follow_camera(image, self._last_placed)
            work.window = Image.fromarray(work.view.warp(np.asarray(image), work.view.from_frame))
            work.state |= camera
        self._last_placed = work.state
        return work

    def _stylize(self, work: _Work) -> _Work:
        origin = work.view.origin if work.view else (0, 0)
        work.painted, work.measured = self._stylizer.stylize(work.window, work.light, origin)
        return work

    def _hold(self, work: _Work) -> _Work:
        """Mixes the new paint with the canvas's, and moves it back into the frame."""
        from style.video.held import hold_paint

        if work.view:
            overall, statistics = follow_statistics(work.measured, self._last_held)
            held = hold_paint(work.painted, work.window, work.view, work.image.size, overall, self._last_held)
            work.painted = Image.fromarray(work.view.to_frame(held["paint"], work.image.size))
            work.state = self._last_held = work.state | held | statistics
        return work

    def _finish(self, work: _Work) -> Image.Image:
        from style.pipeline.enlarging import enlarge

        self.state, stylizer = work.state, self._stylizer
        painted = fade_out(work.painted, work.image) if stylizer.keeps_light else work.painted
        painted = enlarge(painted, stylizer.output_size(work.frame.size))
        return mixing.mix(painted, work.frame, stylizer.options, stylizer.mask)


def _ahead(items: Iterator[_Work], cores: int) -> Generator[_Work, None, None]:
    """Makes the next item in a thread, which has `cores` workers, while the caller uses the last."""
    with ThreadPoolExecutor(1) as thread:
        workers = contextlib.ExitStack()
        thread.submit(workers.enter_context, threads.thread_pool(cores))
        try:
            coming = thread.submit(next, items, None)
            while item := coming.result():
                coming = thread.submit(next, items, None)
                yield item
        finally:
            thread.submit(workers.close)
