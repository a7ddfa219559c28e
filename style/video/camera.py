"""Follows the camera, so that frames can be painted on a canvas that is fixed to the scene."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from style.video import flow
from style.video.resume import Arrays

_GRID = 8  # every network's stride divides this: a picture moved by less is painted quite differently
_TRACKED_SIDE = 480
_SLIGHTEST = 0.12  # pixels; smaller motion waits until it has added up, so that noise does not shake a tripod
_LEAST_FIT = 0.8  # a standing camera tracks a newer frame once less than this share of the old one still fits
# A new canvas is begun when the strokes have grown this much, or when the frame's window on it costs this much more.
_MOST_ZOOM, _MOST_AREA = 1.1, 1.12


@dataclass(frozen=True)
class View:
    """The upright window of the canvas that holds one frame."""

    origin: tuple[int, int]  # its (top, left) on the canvas
    size: flow.Size
    from_frame: np.ndarray  # the transform from the frame's pixels
    from_last: np.ndarray  # the transform from the last frame's window

    def warp(self, array: np.ndarray, transform: np.ndarray, factor: int = 1, **how: bool) -> np.ndarray:
        """Moves an array into this window. Both are `factor` times smaller than the picture."""
        size = -(-self.size[0] // factor), -(-self.size[1] // factor)
        return flow.warp(array, flow.reduced(transform, factor), size, **how)

    def to_frame(self, array: np.ndarray, size: flow.Size) -> np.ndarray:
        """Moves a picture from this window back into the frame, which has this size."""
        return flow.warp(array, np.linalg.inv(self.from_frame), size, sharp=True)


def follow_camera(frame: Image.Image, last: Arrays) -> tuple[View, Arrays]:
    """The frame's window, and its state: the transform `to_canvas`, and the small grey frame that it is true for."""
    factor = math.ceil(max(frame.size) / _TRACKED_SIDE)
    grey = np.asarray(frame.reduce(factor).convert("L"))
    to_canvas, tracked = last.get("to_canvas", np.eye(3)), last.get("tracked", np.zeros(0))
    corners = np.array([(x, y, 1) for x in (0, frame.width - 1) for y in (0, frame.height - 1)], float).T
    last_corner, _ = _window(to_canvas @ corners)
    motion, fit = flow.camera_motion(grey, tracked) if tracked.shape == grey.shape else (None, 0)
    step = np.eye(3) if motion is None else flow.reduced(motion, 1 / factor)
    if np.abs(step @ corners - corners).max() > _SLIGHTEST:
        to_canvas, tracked = to_canvas @ step, grey
    elif fit < _LEAST_FIT:
        tracked = grey
    to_last_canvas = to_canvas
    if motion is None or _outgrown(to_canvas, corners):
        centre = corners.mean(1)
        to_canvas = flow.shift(*(to_canvas @ centre - centre)[:2].round())
    corner, size = _window(to_canvas @ corners)
    from_frame = flow.shift(*-corner) @ to_canvas
    from_last = from_frame @ np.linalg.inv(to_last_canvas) @ flow.shift(*last_corner)
    view = View((int(corner[1]), int(corner[0])), size, from_frame, from_last)
    return view, {"to_canvas": to_canvas, "tracked": tracked}


def _window(corners: np.ndarray) -> tuple[np.ndarray, flow.Size]:
    """The top left corner, on the grid, and the size of the box around the frame's corners."""
    corner = (corners[:2].min(1) + 1e-6) // _GRID * _GRID
    width, height = np.ceil(corners[:2].max(1) - 1e-6 - corner) + 1
    return corner, (int(width), int(height))


def _outgrown(to_canvas: np.ndarray, corners: np.ndarray) -> bool:
    area, frame_area = (np.prod(np.ptp(points[:2], axis=1) + 1) for points in (to_canvas @ corners, corners))
    return bool(np.hypot(*to_canvas[:2, 0]) < 1 / _MOST_ZOOM or area > _MOST_AREA * frame_area)
