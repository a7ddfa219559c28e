"""Optical flow and warping, on arrays alone.

A transform is a 3x3 matrix on (x, y, 1), where whole numbers are the centres of pixels. A size is (width, height).
"""

import cv2
import numpy as np

Size = tuple[int, int]

_MOST_POINTS, _FEWEST_POINTS = 200, 8
_STILL_PIXELS, _STILL_SHARE = 0.08, 0.4  # with this share of the points in place, the camera stands still
_LEAST_FITTED = 0.15  # the share of the points that a camera's motion must fit
_NOISE = 4  # levels of mismatch that need no explaining
_EXPLAINED = 0.7  # motion explains a change if it leaves less than this share of the mismatch
_FLOW_MARGIN = 24  # pixels of context around what changed; DIS also needs a picture of about this size


def shift(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def reduced(transform: np.ndarray, factor: float) -> np.ndarray:
    """The same transform between copies of both pictures that are `factor` times smaller."""
    result, centre = transform.copy(), (factor - 1) / 2  # of the first small pixel
    result[:2, 2] = (transform[:2] @ (centre, centre, 1) - centre) / factor
    return result


def warp(array: np.ndarray, transform: np.ndarray, size: Size, sharp: bool = False, mirror: bool = True) -> np.ndarray:
    """Moves each pixel to where `transform` takes it. What lies outside is mirrored, or else zero."""
    is_whole_shift = np.abs(transform - shift(*transform[:2, 2].round())).max() < 1e-6
    method = cv2.INTER_NEAREST if is_whole_shift else cv2.INTER_CUBIC if sharp else cv2.INTER_LINEAR
    border = cv2.BORDER_REFLECT if mirror else cv2.BORDER_CONSTANT
    return cv2.warpAffine(array, transform[:2], size, flags=method, borderMode=border)


def camera_motion(now: np.ndarray, before: np.ndarray) -> tuple[np.ndarray | None, float]:
    """The shift, rotation and zoom that take most of one grey picture to another, and the share that they fit.

    There is no transform across a cut, or in a picture without detail.
    """
    corners = cv2.goodFeaturesToTrack(now, _MOST_POINTS, 0.01, max(4, max(now.shape) // 30))
    if corners is None or len(corners) < _FEWEST_POINTS:
        return None, 0
    tracked, found, _ = cv2.calcOpticalFlowPyrLK(now, before, corners, corners.copy(), winSize=(15, 15), maxLevel=4)
    starts, ends = corners[found == 1], tracked[found == 1]
    still = float((np.linalg.norm(ends - starts, axis=1) < _STILL_PIXELS).sum() / len(corners))
    if still > _STILL_SHARE:
        return np.eye(3), still
    if len(starts) < _FEWEST_POINTS:
        return None, 0
    matrix, inliers = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=0.5)
    if matrix is None or inliers.sum() < max(_FEWEST_POINTS, _LEAST_FITTED * len(corners)):
        return None, 0
    return np.vstack([matrix, [0, 0, 1]]), float(inliers.sum() / len(corners))


def own_motion(now: np.ndarray, before: np.ndarray, seen: np.ndarray) -> np.ndarray | None:
    """For each pixel of a uint8 RGBA picture, the float32 (x, y) offset at which it was before.

    It is zero except where motion explains a change, since flow spills far into flat areas and would drag their
    strokes along. None means zero everywhere. Only where `seen` is true do both pictures hold the scene.
    """
    standing = _mismatch(now, before) * seen
    left, top, width, height = cv2.boundingRect(_remove_specks(standing > _NOISE))
    if not width or min(now.shape[:2]) < _FLOW_MARGIN:
        return None
    box = np.s_[
        max(0, top - _FLOW_MARGIN) : top + height + _FLOW_MARGIN,
        max(0, left - _FLOW_MARGIN) : left + width + _FLOW_MARGIN,
    ]
    greys = [cv2.cvtColor(picture[box], cv2.COLOR_RGBA2GRAY) for picture in (now, before)]
    # DIS picks its pyramid by the longer side, and fails on a strip.
    rows, columns = greys[0].shape
    extra = max(0, columns // 3 - rows), max(0, rows // 3 - columns)
    greys = [np.pad(grey, ((0, extra[0]), (0, extra[1])), "edge") for grey in greys]
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setVariationalRefinementIterations(2)  # more of either left the flicker as it was
    search.setGradientDescentIterations(12)
    search.setFinestScale(0 if greys[0].size < standing.size / 4 else 1)
    flow = search.calc(greys[0], greys[1], None)[:rows, :columns]  # type: ignore[call-overload]
    moved = _mismatch(now[box], warp_by_flow(before[box], flow))
    explained = _remove_specks(moved + 1 < _EXPLAINED * standing[box])
    explained = cv2.morphologyEx(explained, cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))
    if not explained.any():
        return None
    result = np.zeros((*now.shape[:2], 2), np.float32)
    result[box] = flow * explained[..., None]
    return result


def warp_by_flow(array: np.ndarray, flow: np.ndarray, factor: float = 1, sharp: bool = False) -> np.ndarray:
    """Takes each pixel from its offset in `flow`. The array is `factor` times as large as the flow."""
    if factor != 1:
        flow = cv2.resize(flow, array.shape[1::-1], interpolation=cv2.INTER_NEAREST) * np.float32(factor)
    left, top, width, height = cv2.boundingRect(((flow[..., 0] != 0) | (flow[..., 1] != 0)).view(np.uint8))
    result, box = array.copy(), np.s_[top : top + height, left : left + width]
    if width:
        xs = flow[box][..., 0] + np.arange(left, left + width, dtype=np.float32)
        ys = flow[box][..., 1] + np.arange(top, top + height, dtype=np.float32)[:, None]
        method = cv2.INTER_LANCZOS4 if sharp else cv2.INTER_LINEAR
        result[box] = cv2.remap(array, xs, ys, method, borderMode=cv2.BORDER_REPLICATE)
    return result


def _mismatch(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The local mean difference, in levels."""
    difference = cv2.absdiff(a, b).astype(np.float32)
    return cv2.blur(cv2.transform(difference, np.array([[1 / 3] * 4], np.float32)), (5, 5))


def _remove_specks(mask: np.ndarray) -> np.ndarray:
    """A uint8 mask without its specks."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
