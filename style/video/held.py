"""Holds paint from frame to frame, carries it along with what moves by itself, and renews what no longer fits."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from style.video import flow, renewal
from style.video.camera import View
from style.video.renewal import CELL
from style.video.resume import Arrays

_PERIOD, _MOVING_PERIOD = 24, 12  # frames in which all paint is renewed; carrying it along wears it out sooner
# Strokes reach past the thing that causes them, and would stay behind as a ghost. So around a change, and for some
# frames after it, paint is renewed faster.
_WAKE_CELLS, _WAKE_SHARE, _WAKE_DECAY = 5, 0.5, 0.8
_CUT = 0.6  # with this share of the cells changed, nothing is held


@dataclass(frozen=True)
class _Layers:
    """What a frame leaves on its window of the canvas. The names are stored, and no array is changed in place."""

    paint: np.ndarray  # uint8 RGB
    source: np.ndarray  # that frame at half the size: uint8 RGBA, premultiplied
    drift: np.ndarray  # for each cell, how far the source's colours have moved since it was painted
    wake: np.ndarray  # for each cell, the share that nearby change still asks for
    seen: np.ndarray  # for each cell, 1 if it lay within the frame


def hold_paint(
    fresh: Image.Image, window: Image.Image, view: View, size: flow.Size, overall: float, last: Arrays
) -> Arrays:
    """The state, with the canvas's `paint`, once the `window` on a frame of `size` has been painted as `fresh`.

    The fresh paint has a share of at least `overall` everywhere.
    """
    source = np.asarray(window.reduce(2).convert("RGBA").convert("RGBa"))
    zero = np.zeros(_cell_shape(window.size), np.float32)
    seen = view.warp(np.ones(_cell_shape(size), np.float32), view.from_frame, CELL, mirror=False)
    layers = _Layers(np.asarray(fresh), source, np.zeros((*zero.shape, 4), np.float32), zero, seen.round())
    count = int(last.get("count", 0)) + 1
    if overall < 1 and tuple(last.get("size", ())) == size:
        layers = _renew(_in_view(last, view), layers, overall, count, view.origin)
    return {"count": np.array(count), "size": np.array(size), **vars(layers)}


def _renew(last: _Layers, now: _Layers, overall: float, count: int, origin: tuple[int, int]) -> _Layers:
    """Mixes the two, with a share of at least `overall` for `now`, which is frame number `count`."""
    known = (last.seen > 0.5) & (now.seen > 0.5)
    last, moving = _carry_along(last, now.source, known)
    cells = _cells(now.source)
    drift = (last.drift + cells - _cells(last.source)) * known[..., None]
    changed = renewal.changed_shares(drift, cells)
    if changed.mean() > _CUT:
        return now
    entered = (now.seen > 0.5) & ~known
    disturbed = renewal.spread(np.maximum(np.maximum(changed, moving), entered), _WAKE_CELLS)
    wake = np.maximum(last.wake * _WAKE_DECAY, disturbed * _WAKE_SHARE)
    standing = renewal.scheduled_shares(count, _PERIOD, origin, wake.shape)
    carried = renewal.scheduled_shares(count, _MOVING_PERIOD, origin, wake.shape)
    share = np.where(moving > 0, carried, np.maximum(standing, wake))
    share = np.maximum(np.maximum(share, renewal.spread(changed, 1)), np.where(known, np.float32(overall), 1))
    paint = renewal.cross_fade(last.paint, now.paint, share)
    return replace(now, paint=paint, drift=drift * (1 - share[..., None]), wake=wake)


def _cell_shape(size: flow.Size) -> tuple[int, int]:
    return -(-size[1] // CELL), -(-size[0] // CELL)


def _cells(source: np.ndarray) -> np.ndarray:
    """The float32 mean colour of each cell of a half-size picture."""
    even = np.pad(source, ((0, len(source) % 2), (0, source.shape[1] % 2), (0, 0)), "edge").astype(np.float32)
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _in_view(last: Arrays, view: View) -> _Layers:
    """The last frame's layers, moved into this frame's window."""
    return _Layers(
        view.warp(last["paint"], view.from_last, sharp=True),
        view.warp(last["source"], view.from_last, 2, sharp=True),
        *(view.warp(last[name], view.from_last, CELL, mirror=False) for name in ("drift", "wake", "seen")),
    )


def _carry_along(last: _Layers, source: np.ndarray, known: np.ndarray) -> tuple[_Layers, np.ndarray]:
    """Moves the layers along with whatever moves by itself. Also returns 1 for each cell that moved."""
    motion = flow.own_motion(source, last.source, known.repeat(2, 0).repeat(2, 1)[: len(source), : source.shape[1]])
    if motion is None:
        return last, np.zeros(known.shape, np.float32)
    moved = replace(
        last,
        paint=flow.warp_by_flow(last.paint, motion, 2, sharp=True),
        source=flow.warp_by_flow(last.source, motion),
        drift=flow.warp_by_flow(last.drift, motion, 2 / CELL),
    )
    return moved, (motion[::2, ::2, 0] != 0).astype(np.float32)
