"""Holds paint from frame to frame, carries it along with what moves by itself, and renews what no longer fits."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from style.model.statistics import Statistics
from style.video import renewal
from style.video.renewal import CELL
from style.video.resume import Arrays

if TYPE_CHECKING:
    from style.video.camera import View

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


class HeldPaint:
    """Call `mixed` with each frame in turn. It begins with what `state` gave, or with nothing."""

    def __init__(self, state: Arrays) -> None:
        self._count, self._size = int(state.get("count", 0)), tuple(state.get("size", ()))
        self._layers = _Layers(*(state[field.name] for field in fields(_Layers))) if state else None
        self._statistics: Statistics = {
            key.removeprefix("statistics/"): values for key, values in state.items() if key.startswith("statistics/")
        }

    def state(self) -> Arrays:
        state = {"count": np.array(self._count), "size": np.array(self._size), **vars(self._layers)}
        return state | {f"statistics/{name}": values for name, values in self._statistics.items()}

    def mixed(
        self, size: tuple[int, int], view: "View | None", window: Image.Image, fresh: Image.Image, measured: Statistics
    ) -> np.ndarray:
        """What the canvas holds once the `window` on a frame of `size` has been painted as `fresh`."""
        source = np.asarray(window.reduce(2).convert("RGBA").convert("RGBa"))
        zero = np.zeros([-(-side // CELL) for side in window.size[::-1]], np.float32)
        seen = zero + 1
        if view:
            seen = view.placed(np.ones([-(-side // CELL) for side in size[::-1]], np.float32), CELL, mirror=False)
        now = _Layers(np.asarray(fresh), source, np.zeros((*zero.shape, 4), np.float32), zero, seen.round())
        last = self._layers if size == self._size else None
        overall = renewal.restyled(self._statistics, measured) if last else 1
        self._count, self._size = self._count + 1, size
        if last is None or overall == 1:
            self._statistics = measured
        else:
            follow = max(overall, 2 / _PERIOD)
            self._statistics = {name: old + follow * (measured[name] - old) for name, old in self._statistics.items()}
            now = self._renewed(_in_view(last, view) if view else last, now, overall, view)
        self._layers = now
        return now.paint

    def _renewed(self, last: _Layers, now: _Layers, overall: float, view: "View | None") -> _Layers:
        """Mixes the two, with a share of at least `overall` for `now`."""
        known = (last.seen > 0.5) & (now.seen > 0.5)
        last, moving = _carried(last, now.source, known) if view else (last, np.zeros_like(now.wake))
        cells = _cells(now.source)
        drift = (last.drift + cells - _cells(last.source)) * known[..., None]
        changed = renewal.changed(drift, cells)
        if changed.mean() > _CUT:
            return now
        entered = (now.seen > 0.5) & ~known
        disturbed = renewal.spread(np.maximum(np.maximum(changed, moving), entered), _WAKE_CELLS)
        wake = np.maximum(last.wake * _WAKE_DECAY, disturbed * _WAKE_SHARE)
        origin = view.origin if view else (0, 0)
        standing, carried = (renewal.in_turn(self._count, n, origin, wake.shape) for n in (_PERIOD, _MOVING_PERIOD))
        share = np.where(moving > 0, carried, np.maximum(standing, wake))
        share = np.maximum(np.maximum(share, renewal.spread(changed, 1)), np.where(known, np.float32(overall), 1))
        paint = _mix(last.paint, now.paint, share, moved=view is not None)
        return replace(now, paint=paint, drift=drift * (1 - share[..., None]), wake=wake)


def _mix(old: np.ndarray, new: np.ndarray, share: np.ndarray, moved: bool) -> np.ndarray:
    """Paint that may have `moved` has other strokes than the new paint at that place."""
    if moved:
        from style.video.crossfade import cross_faded

        return cross_faded(old, new, share)
    height, width = new.shape[:2]
    mask = Image.fromarray((share * 255).round().astype(np.uint8))
    mask = mask.resize((width, height), Image.Resampling.BILINEAR, (0, 0, width / CELL, height / CELL))
    return np.asarray(Image.composite(Image.fromarray(new), Image.fromarray(old), mask))


def _cells(source: np.ndarray) -> np.ndarray:
    """The float32 mean colour of each cell of a half-size picture."""
    even = np.pad(source, ((0, len(source) % 2), (0, source.shape[1] % 2), (0, 0)), "edge").astype(np.uint16)
    rows = even[::2] + even[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) * np.float32(0.25)


def _in_view(last: _Layers, view: "View") -> _Layers:
    return _Layers(
        view.kept(last.paint, 1, sharp=True),
        view.kept(last.source, 2, sharp=True),
        *(view.kept(cells, CELL, mirror=False) for cells in (last.drift, last.wake, last.seen)),
    )


def _carried(last: _Layers, source: np.ndarray, known: np.ndarray) -> tuple[_Layers, np.ndarray]:
    """Moves the layers along with whatever moves by itself. Also returns 1 for each cell that moved."""
    from style.video import flow

    motion = flow.own_motion(source, last.source, known.repeat(2, 0).repeat(2, 1)[: len(source), : source.shape[1]])
    if motion is None:
        return last, np.zeros(known.shape, np.float32)
    moved = replace(
        last,
        paint=flow.pulled(last.paint, motion, 2, sharp=True),
        source=flow.pulled(last.source, motion),
        drift=flow.pulled(last.drift, motion, 2 / CELL),
    )
    return moved, (motion[::2, ::2, 0] != 0).astype(np.float32)
