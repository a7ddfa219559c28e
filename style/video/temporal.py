"""Paints a sequence of frames so that the strokes stay with the scene.

Each frame is painted on a canvas that follows the camera. The paint on that canvas is held from frame to frame,
carried along with what moves by itself, and renewed where it no longer fits. Without OpenCV nothing is followed.
"""

import importlib.util
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from style.model.statistics import Statistics
from style.pipeline.stylizer import Stylizer
from style.system.threads import all_cores
from style.video import renewal
from style.video.renewal import CELL

if TYPE_CHECKING:
    from style.video.camera import Camera, View

State = dict[str, np.ndarray]

_PERIOD, _MOVING_PERIOD = 24, 12  # frames in which all paint is renewed; carrying it along wears it out sooner
# Strokes reach past the thing that causes them, and would stay behind as a ghost. So around a change, and for some
# frames after it, paint is renewed faster.
_WAKE_CELLS, _WAKE_SHARE, _WAKE_DECAY = 5, 0.5, 0.8
_CUT = 0.6  # with this share of the cells changed, nothing is held


@dataclass
class _Held:
    """What the last frame left on the canvas."""

    paint: np.ndarray  # uint8 RGB
    source: np.ndarray  # that frame at half the size: uint8 RGBA, premultiplied
    drift: np.ndarray  # for each cell, how far the source's colours have moved since it was painted
    wake: np.ndarray  # for each cell, the share that nearby change still asks for
    seen: np.ndarray  # for each cell, 1 if it lay within the frame


class TemporalStylizer:
    """Call with each frame in turn, as a `Stylizer`. With `steady` off, every frame is painted on its own."""

    def __init__(self, stylizer: Stylizer, steady: bool = True) -> None:
        self._stylizer = stylizer
        self._steady = steady and stylizer.options.strength > 0
        self.restore({})

    def __getattr__(self, name: str) -> Any:
        """All but painting is the stylizer's."""
        return getattr(self._stylizer, name)

    def state(self) -> State:
        """Arrays from which `restore` carries on exactly."""
        if self._held is None:
            return {}
        state = {"count": np.array(self._count), "size": np.array(self._size), **vars(self._held)}
        state |= {f"statistics/{name}": values for name, values in self._statistics.items()}
        return state | (self._camera.state() if self._camera else {})

    def restore(self, state: State) -> None:
        self._count, self._size = int(state.get("count", 0)), tuple(state.get("size", ()))
        self._held = _Held(*(state[field.name] for field in fields(_Held))) if state else None
        self._statistics: Statistics = {
            key.removeprefix("statistics/"): values for key, values in state.items() if key.startswith("statistics/")
        }
        self._camera: Camera | None = None
        if self._steady and importlib.util.find_spec("cv2"):
            from style.video import camera

            self._camera = camera.Camera(state)

    def __call__(self, frame: Image.Image) -> Image.Image:
        if not self._steady:
            return self._stylizer.paint(frame)[0]
        with all_cores():
            image = self._stylizer.reduce(frame)
            if image.size != self._size:
                self.restore({})
                self._size = image.size
            if self._camera and max(image.size) < _LONGEST_WARPED:
                painted = self._paint_in_view(image, self._camera.follow(image))
            else:
                painted = self._paint(image, (0, 0), None)
            return self._stylizer.finish(Image.fromarray(painted), frame)

    def _paint_in_view(self, image: Image.Image, view: "View") -> np.ndarray:
        from style.video import flow

        def moved(array: np.ndarray, transform: np.ndarray, factor: int, **how: bool) -> np.ndarray:
            size = -(-view.size[0] // factor), -(-view.size[1] // factor)
            return flow.warp(array, flow.reduced(transform, factor), size, **how)

        if held := self._held:
            self._held = _Held(
                moved(held.paint, view.from_last, 1, sharp=True),
                moved(held.source, view.from_last, 2, sharp=True),
                *(moved(cells, view.from_last, CELL, mirror=False) for cells in (held.drift, held.wake, held.seen)),
            )
        inside = np.ones((-(-image.height // CELL), -(-image.width // CELL)), np.float32)
        seen = moved(inside, view.from_frame, CELL, mirror=False).round()
        painted = self._paint(Image.fromarray(moved(np.asarray(image), view.from_frame, 1)), view.origin, seen)
        return flow.warp(painted, np.linalg.inv(view.from_frame), image.size, sharp=True)

    def _paint(self, image: Image.Image, origin: tuple[int, int], seen: np.ndarray | None) -> np.ndarray:
        """Paints a window of the canvas, and returns what it then holds. `seen` comes with a camera."""
        # Always with the frame's own statistics: those of a black frame would blow the next one out.
        fresh, measured = self._stylizer.stylize(image, None, origin)
        source = np.asarray(image.reduce(2).convert("RGBA").convert("RGBa"))
        cells, held = _cells(source), self._held
        zero = np.zeros(cells.shape[:2], np.float32)
        self._held = now = _Held(
            np.asarray(fresh), source, np.zeros_like(cells), zero, zero + 1 if seen is None else seen
        )
        self._count += 1
        overall = renewal.restyled(self._statistics, measured) if held else 1
        if held is None or overall == 1:
            self._statistics = measured
            return now.paint
        follow = max(overall, 2 / _PERIOD)
        self._statistics = {name: old + follow * (measured[name] - old) for name, old in self._statistics.items()}

        known = (held.seen > 0.5) & (now.seen > 0.5)
        moving = zero if seen is None else _carry(held, source, known)
        drift = (held.drift + cells - _cells(held.source)) * known[..., None]
        changed = renewal.changed(drift, cells)
        if changed.mean() > _CUT:
            return now.paint
        entered = (now.seen > 0.5) & ~known
        disturbed = renewal.spread(np.maximum(np.maximum(changed, moving), entered), _WAKE_CELLS)
        now.wake = np.maximum(held.wake * _WAKE_DECAY, disturbed * _WAKE_SHARE)
        standing, carried = (renewal.in_turn(self._count, n, origin, zero.shape) for n in (_PERIOD, _MOVING_PERIOD))
        share = np.where(moving > 0, carried, np.maximum(standing, now.wake))
        share = np.maximum(np.maximum(share, renewal.spread(changed, 1)), np.where(known, np.float32(overall), 1))
        now.drift = drift * (1 - share[..., None])
        box = 0, 0, image.width / CELL, image.height / CELL
        mask = Image.fromarray((share * 255).round().astype(np.uint8)).resize(
            image.size, Image.Resampling.BILINEAR, box
        )
        now.paint = np.asarray(Image.composite(fresh, Image.fromarray(held.paint), mask))
        return now.paint


_LONGEST_WARPED = 28_000  # OpenCV's coordinates are 16-bit


def _cells(source: np.ndarray) -> np.ndarray:
    """The float32 mean colour of each cell of a half-size picture."""
    even = np.pad(source, ((0, len(source) % 2), (0, source.shape[1] % 2), (0, 0)), "edge").astype(np.uint16)
    rows = even[::2] + even[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) * np.float32(0.25)


def _carry(held: _Held, source: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Moves what is held along with whatever moves by itself. Returns 1 for each cell that moved."""
    from style.video import flow

    motion = flow.own_motion(source, held.source, known.repeat(2, 0).repeat(2, 1)[: len(source), : source.shape[1]])
    if motion is None:
        return np.zeros(known.shape, np.float32)
    held.paint = flow.pulled(held.paint, motion, 2, sharp=True)
    held.source = flow.pulled(held.source, motion)
    held.drift = flow.pulled(held.drift, motion, 2 / CELL)
    return (motion[::2, ::2, 0] != 0).astype(np.float32)
