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
