"""Paints a sequence of frames so that the strokes stay with the scene.

Each frame is painted on a canvas that follows the camera, and mixed with the paint that this canvas holds.
Without OpenCV nothing is followed.
"""

import contextlib
import importlib.util
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from style.model.statistics import Statistics
from style.pipeline.stylizer import Stylizer
from style.system import threads
from style.video.held import HeldPaint
from style.video.resume import Arrays

if TYPE_CHECKING:
    from style.video.camera import Camera, View

_LONGEST_WARPED = 28_000  # OpenCV's coordinates are 16-bit


@dataclass
class _Work:
    """One frame on its way through the steps."""

    frame: Image.Image
    size: tuple[int, int]  # at which it is painted
    window: Image.Image  # the part of the canvas that holds it
    painted: Image.Image
    view: "View | None" = None
    measured: Statistics = field(default_factory=dict)
    state: Arrays = field(default_factory=dict)


class TemporalStylizer:
    """Call with each frame in turn, as a `Stylizer`. With `steady` off, every frame is painted on its own."""

    def __init__(self, stylizer: Stylizer, steady: bool = True) -> None:
        self._stylizer, self._paints = stylizer, stylizer.options.strength > 0
        self._steady = steady and self._paints
        self.restore({})

    def __getattr__(self, name: str) -> Any:
        """All but painting is the stylizer's."""
        return getattr(self._stylizer, name)

    def restore(self, state: Arrays) -> None:
        """Carries on exactly from a `state`, which is that after the last frame that came out."""
        self._camera: Camera | None = None
        if self._steady and importlib.util.find_spec("cv2"):
            from style.video import camera

            self._camera = camera.Camera(state)
        elif "to_canvas" in state:  # stored while OpenCV was installed
            state = {}
        self.state, self._held = state, HeldPaint(state)

    def working_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """The size at which the network sees a frame of this size."""
        return self._stylizer.working_size(size, is_clip=True)

    def __call__(self, frame: Image.Image) -> Image.Image:
        with threads.all_cores():
            return self._finished(self._mixed(self._stylized(self._placed(frame))))

    def each(self, frames: Iterator[Image.Image]) -> Generator[Image.Image, None, None]:
        """The same as a call for each frame, but faster: every step has a thread, and works on a frame of its own."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(threads.all_cores())
            items: Iterator[Any] = frames
            for step in (self._placed, self._stylized, self._mixed):
                items = stack.enter_context(contextlib.closing(_ahead(map(step, items), threads.cores())))
            yield from map(self._finished, items)

    def _reduced(self, frame: Image.Image) -> Image.Image:
        size = self.working_size(frame.size)
        factor = frame.width // size[0]
        whole = factor > 1 and frame.size == (factor * size[0], factor * size[1])  # as for 1080p and 4K: far quicker
        return frame.reduce(factor) if whole else self._stylizer.reduce(frame, size)

    def _placed(self, frame: Image.Image) -> _Work:
        image = self._reduced(frame) if self._paints else frame
        if not self._camera or max(image.size) >= _LONGEST_WARPED:
            return _Work(frame, image.size, image, image)
        view = self._camera.follow(image)
        window = Image.fromarray(view.placed(np.asarray(image)))
        return _Work(frame, image.size, window, window, view, state=self._camera.state())

    def _stylized(self, work: _Work) -> _Work:
        if self._paints:
            # Always with the frame's own statistics: those of a black frame would blow the next one out.
            origin = work.view.origin if work.view else (0, 0)
            work.painted, work.measured = self._stylizer.stylize(work.window, None, origin)
        return work

    def _mixed(self, work: _Work) -> _Work:
        if self._steady:
            paint = self._held.mixed(work.size, work.view, work.window, work.painted, work.measured)
            work.painted = Image.fromarray(work.view.in_frame(paint, work.size) if work.view else paint)
            work.state |= self._held.state()
        return work

    def _finished(self, work: _Work) -> Image.Image:
        self.state = work.state
        return self._stylizer.finish(work.painted, work.frame) if self._paints else self._stylizer.paint(work.frame)[0]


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
