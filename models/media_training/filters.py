"""The image filters from which the media's targets are made. Pictures are float32 Lab, and sizes are in pixels.

Smoothing and lines along edges follow Kang, Lee and Chui (2007).
"""

import cv2
import numpy as np

Direction = tuple[np.ndarray, np.ndarray]  # across and down, of length 1
_DARK_OFFSET = 22  # log(L + this) makes edges count in shadows and on dark skin, but not their noise
_BYTE_OFFSET, _BYTE_SCALE = np.float32([0, 128, 128]), np.float32([2.55, 1, 1])


def ramp(x: np.ndarray, zero: float | np.ndarray, one: float | np.ndarray) -> np.ndarray:
    return np.clip((x - zero) / (one - zero), 0, 1)


def above(x: np.ndarray, threshold: float | np.ndarray, softness: float) -> np.ndarray:
    return ramp(x, threshold, threshold + softness)


def blur(x: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(x, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def gradient(x: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    smooth = blur(x, sigma) / 8
    return cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)


def slope(x: np.ndarray, sigma: float) -> np.ndarray:
    return np.linalg.norm(np.atleast_3d(np.hypot(*gradient(x, sigma))), axis=2)


def shifted(x: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Each pixel takes the value that lies this far from it."""
    rows, columns = np.mgrid[: x.shape[0], : x.shape[1]].astype(np.float32)
    return cv2.remap(x, columns + across, rows + down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def median(lab: np.ndarray, size: int) -> np.ndarray:
    levels = ((lab + _BYTE_OFFSET) * _BYTE_SCALE + 0.5).clip(0, 255).astype(np.uint8)  # wide medians need bytes
    return cv2.medianBlur(levels, size) / _BYTE_SCALE - _BYTE_OFFSET


def log_light(lab: np.ndarray) -> np.ndarray:
    return np.log(lab[..., 0] + _DARK_OFFSET)


def edge_direction(lab: np.ndarray) -> Direction:
    across, down = gradient(lab, 1)
    angle = np.arctan2(blur(2 * (across * down).sum(2), 4), blur((across**2 - down**2).sum(2), 4)) / 2
    return -np.sin(angle), np.cos(angle)


def blur_along(x: np.ndarray, direction: Direction, sigma: float | np.ndarray, samples: int = 9) -> np.ndarray:
    reaches = np.linspace(-2, 2, samples, dtype=np.float32)
    taken = [shifted(x, reach * sigma * direction[0], reach * sigma * direction[1]) for reach in reaches]
    return np.average(taken, 0, np.exp(-0.5 * reaches**2))


def clutter(lab: np.ndarray) -> np.ndarray:
    """1 in fur and foliage, where most pixels are on some edge, and 0 beside a lone outline."""
    light = log_light(lab)
    return ramp(blur(np.minimum(np.abs(blur(light, 0.7) - blur(light, 2)), 0.025), 7), 0.008, 0.019)


def shading(light: np.ndarray) -> np.ndarray:
    """1 on a shaded form, and 0 in a sky or on a wall, right up to its edge."""
    typical = cv2.medianBlur((slope(light, 1.5).clip(0, 2) * 127).astype(np.uint8), 15) / np.float32(127)
    return ramp(blur(typical, 2), 0.07, 0.22)


def simplified(lab: np.ndarray, direction: Direction, busy: np.ndarray) -> np.ndarray:
    """The shapes without their texture. Where `busy` is 1, small shapes go too."""
    for _ in range(2):
        lab = cv2.bilateralFilter(lab, 7, 12, 3)
    lab = blur_along(lab, direction, 2, 7)
    lab = median(lab, 3) * (1 - busy[..., None]) + median(lab, 7) * busy[..., None]
    for _ in range(2):
        lab = cv2.bilateralFilter(lab, 11, 9, 5)
    return lab


def sharpened(lab: np.ndarray, reach: float | np.ndarray) -> np.ndarray:
    """A shock filter: a pixel near an edge takes its colour from further away from it."""
    light = blur(lab[..., 0], 1.5)
    across, down = gradient(lab[..., 0], 1.5)
    away = reach * np.tanh(4 * (light - blur(light, 1.5))) / (np.hypot(across, down) + 0.3)
    return shifted(lab, away * across, away * down)


def ridges(lab: np.ndarray, direction: Direction, width: float, length: float) -> np.ndarray:
    """Positive on dark lines, and on the darker or more vivid side of edges."""
    light = log_light(lab) - 0.003 * np.hypot(lab[..., 1], lab[..., 2])
    return blur_along(blur(light, 1.7 * width) - blur(light, width), direction, length, 11)


def even_out_regions(x: np.ndarray, walls: tuple[np.ndarray, np.ndarray], reach: float) -> np.ndarray:
    """Blurs (height, width, channels) far, but not through `walls`, which add to the distance across and down.

    This is the recursive filter of Gastal and Oliveira (2011).
    """
    for sigma in reach * np.array([0.87, 0.44, 0.22], np.float32):
        for wall in (walls[0].T, walls[1]):
            x = x.swapaxes(0, 1).copy()
            kept = np.exp(-1.41 / sigma * (1 + wall))[..., None]
            for row in range(1, len(x)):
                x[row] += kept[row - 1] * (x[row - 1] - x[row])
            for row in range(len(x) - 2, -1, -1):
                x[row] += kept[row] * (x[row + 1] - x[row])
    return x


def unshaded(lab: np.ndarray, threshold: float | np.ndarray, reach: float) -> np.ndarray:
    """Each region in one colour. Only an edge whose slope is above `threshold` parts two regions."""
    for _ in range(3):
        guide = np.dstack([60 * log_light(lab), 1.5 * lab[..., 1:]]) / np.atleast_3d(threshold)
        steps = (np.linalg.norm(np.diff(guide, axis=axis), axis=2) for axis in (1, 0))
        across, down = (reach * 0.25 * step**2 for step in steps)
        lab = even_out_regions(lab, (across, down), reach)
    return lab


def contours(lab: np.ndarray, direction: Direction, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Lines of one width and depth along all edges, and the slope of the edge under each."""
    steep = blur_along(slope(np.dstack([60 * log_light(lab), lab[..., 1:]]), width), direction, 3)
    peak = blur(cv2.dilate(steep, np.ones((5, 5), np.uint8)), 1)
    return ramp(steep / (peak + 0.05), 0.62, 0.95), peak


def _either_side(x: np.ndarray, direction: Direction, reach: float) -> list[np.ndarray]:
    """The values this far to the left and to the right of each place."""
    return [shifted(x, -side * direction[1], side * direction[0]) for side in (reach, -reach)]


def valleys(lab: np.ndarray, direction: Direction, width: float) -> np.ndarray:
    """Positive on thin dark lines, which are darker than both their sides, and not beside an edge."""
    light = blur(log_light(lab), 0.6 * width)
    left, right = _either_side(light, direction, 2.4 * width)
    return blur_along(0.25 * (np.minimum(left, right) - light).clip(-0.02), direction, 2.5)


def step_height(lab: np.ndarray, direction: Direction, reach: float) -> np.ndarray:
    """How much the colours differ on the two sides of each place. A thin line makes no step."""
    guide = blur(np.dstack([45 * log_light(lab), 1.3 * lab[..., 1:]]), 1.5)
    left, right = _either_side(guide, direction, reach)
    return blur_along(np.linalg.norm(left - right, axis=2), direction, 5)


def straightened(marks: np.ndarray, length: int) -> np.ndarray:
    """Lines drawn again as straight strokes, which overshoot their corners (Lu, Xu and Jia, 2012)."""
    down, across = np.mgrid[-2 * length : 2 * length + 1, -2 * length : 2 * length + 1].astype(np.float32)
    strokes = []
    for angle in np.arange(12, dtype=np.float32) * np.pi / 12:
        along, aside = across * np.cos(angle) + down * np.sin(angle), down * np.cos(angle) - across * np.sin(angle)
        stroke = np.exp(-0.5 * (along / length) ** 2 - 0.5 * (aside / 0.55) ** 2)
        strokes.append(stroke / stroke.sum())
    fits = np.array([cv2.filter2D(marks, -1, stroke) for stroke in strokes]) ** 6
    shares = fits / (fits.sum(0) + 1e-12)
    return sum(cv2.filter2D(marks * share, -1, stroke) for share, stroke in zip(shares, strokes, strict=True))


def pushed(lab: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Carries light colour over each edge by `reach`, or dark colour where that is negative."""
    across, down = gradient(lab[..., 0], 2.5)
    push = reach / (np.hypot(across, down) + 0.25)
    return shifted(lab, push * across, push * down)
