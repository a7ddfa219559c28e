"""Follows the camera, so that frames can be painted on a canvas that is fixed to the scene."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from style.video import flow

_GRID = 8  # every network's stride divides this: a picture moved by less is painted quite differently
_TRACKED_SIDE = 480
_SLIGHTEST = 0.12  # pixels; smaller motion waits until it has added up, so that noise does not shake a tripod
# A new canvas is begun when the strokes have grown this much, or when the frame's window on it costs this much more.
_MOST_ZOOM, _MOST_AREA = 1.1, 1.12


@dataclass(frozen=True)
class View:
    """The upright window of the canvas that holds one frame."""

    origin: tuple[int, int]  # its (top, left) on the canvas
    size: flow.Size
    from_frame: np.ndarray  # the transform from the frame's pixels
    from_last: np.ndarray  # the transform from the last frame's window

    def placed(self, array: np.ndarray, factor: int = 1, **how: bool) -> np.ndarray:
        """Moves an array from the frame into this window. Both are `factor` times smaller than the picture."""
        return self._warped(array, self.from_frame, factor, **how)

    def kept(self, array: np.ndarray, factor: int, **how: bool) -> np.ndarray:
        """Likewise from the last frame's window."""
        return self._warped(array, self.from_last, factor, **how)

    def in_frame(self, array: np.ndarray, size: flow.Size) -> np.ndarray:
        """Moves a picture from this window back into the frame, which has this size."""
        return flow.warp(array, np.linalg.inv(self.from_frame), size, sharp=True)

    def _warped(self, array: np.ndarray, transform: np.ndarray, factor: int, **how: bool) -> np.ndarray:
        size = -(-self.size[0] // factor), -(-self.size[1] // factor)
        return flow.warp(array, flow.reduced(transform, factor), size, **how)


class Camera:
    """Call `follow` with each frame in turn."""

    def __init__(self, state: dict[str, np.ndarray] | None = None) -> None:
        state = state or {}
        self._to_canvas = state.get("to_canvas", np.eye(3))
        self._tracked = state.get("tracked")  # a small grey copy of the frame that `_to_canvas` is true for

    def state(self) -> dict[str, np.ndarray]:
        return {} if self._tracked is None else {"to_canvas": self._to_canvas, "tracked": self._tracked}

    def follow(self, frame: Image.Image) -> View:
        factor = math.ceil(max(frame.size) / _TRACKED_SIDE)
        grey = np.asarray(frame.reduce(factor).convert("L"))
        if self._tracked is not None and self._tracked.shape != grey.shape:
            self._tracked = None
        corners = np.array([(x, y, 1) for x in (0, frame.width - 1) for y in (0, frame.height - 1)], float).T
        motion, fitted = (None, 0) if self._tracked is None else flow.camera_motion(grey, self._tracked)
        last_corner = _window(self._to_canvas @ corners)[0]
        step = np.eye(3) if motion is None else flow.reduced(motion, 1 / factor)
        if np.abs(step @ corners - corners).max() > _SLIGHTEST:
            self._to_canvas, self._tracked = self._to_canvas @ step, grey
        elif fitted < 0.8:
            self._tracked = grey
        on_last_canvas = self._to_canvas
        if motion is None or _outgrown(on_last_canvas, corners):
            centre = corners.mean(1)
            self._to_canvas = flow.shift(*(on_last_canvas @ centre - centre)[:2].round())
        corner, size = _window(self._to_canvas @ corners)
        from_frame = flow.shift(*-corner) @ self._to_canvas
        from_last = from_frame @ np.linalg.inv(on_last_canvas) @ flow.shift(*last_corner)
        return View((int(corner[1]), int(corner[0])), size, from_frame, from_last)


def _window(corners: np.ndarray) -> tuple[np.ndarray, flow.Size]:
    """The top left corner, on the grid, and the size of the box around the frame's corners."""
    corner = (corners[:2].min(1) + 1e-6) // _GRID * _GRID
    width, height = np.ceil(corners[:2].max(1) - 1e-6 - corner) + 1
    return corner, (int(width), int(height))


def _outgrown(to_canvas: np.ndarray, corners: np.ndarray) -> bool:
    area, frame_area = (np.prod(np.ptp(points[:2], axis=1) + 1) for points in (to_canvas @ corners, corners))
    return bool(np.hypot(*to_canvas[:2, 0]) < 1 / _MOST_ZOOM or area > _MOST_AREA * frame_area)
