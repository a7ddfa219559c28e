"""What each medium's base network learns to make of a photo: the planes that `style.predictor.media` mixes.

`photo` is float32 RGB from 0 to 1. `pattern` is the brightness of the quilt under it, with a deviation of 1.
"""

import cv2
import numpy as np
from PIL import Image

from models.media_training import filters
from models.media_training.filters import above, blur, ramp
from style.pipeline.skin import colour_likeness
from style.predictor.bases import COLOUR_RANGE, WASH_LIGHTENING

Planes = dict[str, np.ndarray]
_RELIEF = 0.75, 0.5, 0.5
_SHADOW_HUE = np.float32([2, -7])  # a painter's shadows are cool, not grey


class _Photo:
    def __init__(self, photo: np.ndarray) -> None:
        self.lab = cv2.cvtColor(photo, cv2.COLOR_RGB2Lab)
        self.direction, self.busy = filters.edge_direction(self.lab), filters.clutter(self.lab)
        self.shapes = filters.simplified(self.lab, self.direction, self.busy)
        self._calm = cv2.bilateralFilter(self.lab, 5, 10, 2)

    def ridges(self, width: float, length: float) -> np.ndarray:
        return filters.ridges(self._calm, self.direction, width, length)


def _colour_planes(rgb: np.ndarray) -> Planes:
    return dict(zip(("red", "green", "blue"), np.arctanh(COLOUR_RANGE * (2 * rgb - 1)).transpose(2, 0, 1), strict=True))


def brush(photo: np.ndarray, pattern: np.ndarray) -> Planes:
    """An underpainting in strokes along the edges, which the quilt breaks, and how much quilt to lay on it.

    This is coherence-enhancing filtering (Weickert, 2003; Kyprianidis and Kang, 2011).
    """
    seen = _Photo(photo)
    face = _face_likeness(photo, seen)
    free = 1 - 0.8 * face
    drawn = filters.blur_along(0.7 * seen.shapes + 0.3 * seen.lab, seen.direction, 5 * free)
    drawn = filters.sharpened(drawn, 2.2 * free)
    across, down = filters.gradient(drawn[..., 0], 2.5)
    push = 2.8 * free**2 * np.tanh(blur(pattern, 1.2) * 1.3) / (np.hypot(across, down) + 0.25)
    drawn = filters.shifted(drawn, push * across, push * down)  # a light stroke carries light paint over the edge
    drawn = filters.sharpened(filters.blur_along(drawn, seen.direction, 3 * free), 1.6 * free)
    drawn += (0.3 * face)[..., None] * (cv2.bilateralFilter(seen.lab, 5, 10, 2) - drawn)
    relief = drawn - blur(drawn, 9)  # a painter overstates light against shade, and warm against cool
    drawn += (11 * np.tanh(relief / 11) * _RELIEF).astype(np.float32)
    drawn[..., 0] = (drawn[..., 0] - 5 * face * ramp(drawn[..., 0], 65, 90)).clip(0, 100)  # pale faces keep their form
    colours = _colour_planes(cv2.cvtColor(drawn, cv2.COLOR_Lab2RGB))
    light = _colour_planes(np.dstack([blur(photo.mean(2), 0.8)] * 3))["green"]
    blended = blur(filters.blur_along(light, seen.direction, 4 * free), 1.2) * (1 - face) + light * face
    blended += 0.35 * free * (blur(light, 5) - blended)
    return colours | {
        "covered": (1 - 0.7 * face) / (1 - 0.5 * np.tanh(blur(light, 2)) ** 2),  # tanh hides strokes near its ends
        "few": above(seen.ridges(1.2, 5), 0.008 + 0.026 * seen.busy, 0.022),
        "blend": blended - np.mean(list(colours.values()), 0),
    }


def _face_likeness(photo: np.ndarray, seen: _Photo) -> np.ndarray:
    """From 0 to 1: the colour of skin near marks that run several ways. A wall has none, and wood's are parallel."""
    skin = blur(colour_likeness(Image.fromarray((255 * photo).astype(np.uint8))), 5)
    across, down = filters.gradient(filters.log_light(seen.shapes), 1.5)
    weight = skin / (np.hypot(across, down) + 0.01)
    xx, yy, xy = (blur(weight * product, 17) for product in (across**2, down**2, across * down))
    second_direction = (xx + yy - np.hypot(xx - yy, 2 * xy)) / 2
    return ramp(skin, 0.08, 0.42) * ramp(second_direction, 0.0002, 0.0009) * (1 - 0.4 * seen.busy)


def flat(photo: np.ndarray, pattern: np.ndarray) -> Planes:
    """Simplified colours, which the colour table cuts into planes, and three sets of outlines."""
    seen = _Photo(photo)
    thin, wide, busy = seen.ridges(0.75, 3.5), seen.ridges(1.4, 4.5), seen.busy
    return _colour_planes(cv2.cvtColor(filters.sharpened(seen.shapes, 1.2), cv2.COLOR_Lab2RGB)) | {
        "few": above(thin, 0.01 + 0.026 * busy, 0.012),
        "many": above(thin, 0.0035 + 0.017 * busy, 0.008),
        "bold": above(wide, 0.011 + 0.03 * busy, 0.012),
    }


def line(photo: np.ndarray, pattern: np.ndarray) -> Planes:
    """Three sets of lines that taper, how dark the hatching should be, and where there is any."""
    seen = _Photo(photo)
    shapes, busy = seen.shapes, seen.busy
    thin = seen.ridges(0.7, 3.5)
    sky = ramp(-shapes[..., 2], 3, 18) * ramp(shapes[..., 0], 25, 45) * (1 - filters.shading(shapes[..., 0]))
    light = shapes[..., 0] + 0.15 * np.hypot(shapes[..., 1], shapes[..., 2])
    light += 0.7 * (light - blur(light, 12))  # a dark face keeps its lit side
    face = _face_likeness(photo, seen)  # dense hatching would hide its features
    shade = ramp(light, 78, 2) ** 1.15 * (1 - 0.85 * blur(sky, 2)) * (1 - 0.3 * face)
    return {
        "few": above(thin, 0.005 + 0.018 * busy, 0.018),
        "many": above(thin, 0.0006 + 0.007 * busy * (1 - face), 0.008),
        "bold": above(seen.ridges(1.3, 5), 0.012 + 0.026 * busy, 0.012),
        "shade": shade,
        "covered": ramp(shade, 0.04, 0.22) * (1 - 0.45 * face),
    }


def wash(photo: np.ndarray, pattern: np.ndarray) -> Planes:
    """Thin colour with darker rims, which the colour table cuts into glazes, and a pencil drawing under it."""
    seen = _Photo(photo)
    shapes = seen.shapes
    tone = 100 * ((0.8 * shapes[..., 0] + 0.2 * blur(seen.lab[..., 0], 0.8)).clip(0) / 100) ** WASH_LIGHTENING
    tone = 8 + tone + 0.3 * (tone - blur(tone, 12))
    tone -= 0.45 * ramp(tone, 75, 95) * np.hypot(shapes[..., 1], shapes[..., 2]).clip(0, 30)  # a tint is no bare paper
    side = filters.ridges(shapes, seen.direction, 1.2, 3)  # positive on the darker side of an edge
    tone -= 9 * ramp(side, 0.002, 0.02)
    hue = 1.3 * cv2.bilateralFilter(blur(shapes, 2), 13, 16, 7)[..., 1:] + ramp(tone, 62, 25)[..., None] * _SHADOW_HUE
    rgb = cv2.cvtColor(np.dstack([tone.clip(8, 100), hue * ramp(tone, 103, 90)[..., None]]), cv2.COLOR_Lab2RGB)
    bare = ramp(-side, 0.018, 0.05) * (1 - 0.6 * seen.busy)  # paper is left between two wet colours
    return _colour_planes(rgb + (1 - rgb) * 0.55 * bare[..., None]) | {
        "few": above(seen.ridges(0.8, 3), 0.007 + 0.02 * seen.busy, 0.016),
        "covered": ramp(tone, 102, 88),
        "form": blur(filters.shading(shapes[..., 0]), 2) * (1 - 0.6 * _face_likeness(photo, seen)),
    }


TARGETS = {"brush": brush, "flat": flat, "line": line, "wash": wash}
