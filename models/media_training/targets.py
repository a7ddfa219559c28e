"""What each medium's base network learns to make of a photo: the planes that `style.predictor.media` mixes.

`photo` is float32 RGB from 0 to 1. `pattern` is the brightness of the quilt under it, with a deviation of 1.
"""

import functools

import cv2
import numpy as np
from PIL import Image

from models.media_training import filters
from models.media_training.filters import above, blur, ramp
from style.pipeline.skin import colour_likeness
from style.predictor.bases import COLOUR_RANGE, WASH_LIGHTENING

Planes = dict[str, np.ndarray]
_RELIEF = 0.6, 0.8, 0.8
_SHADOW_HUE = np.float32([2, -7])  # a painter's shadows are cool, not grey


class _Photo:
    """What the media see in a photo."""

    def __init__(self, photo: np.ndarray) -> None:
        self.lab = cv2.cvtColor(photo, cv2.COLOR_RGB2Lab)
        self.direction, self.busy = filters.edge_direction(self.lab), filters.clutter(self.lab)
        self.shapes = filters.simplified(self.lab, self.direction, self.busy)
        self.calm = cv2.bilateralFilter(self.lab, 5, 10, 2)
        self.form = blur(filters.shading(self.shapes[..., 0]), 2)
        self.face = _face_likeness(photo, self)
        self.texture = self.busy * (1 - self.face)  # fur, foliage and the like
        self.dim = ramp(blur(self.shapes[..., 0], 4), 55, 25)  # a dark face has only its shading to show its form

    def ridges(self, width: float, length: float) -> np.ndarray:
        return filters.ridges(self.calm, self.direction, width, length)

    @functools.cached_property
    def regions(self) -> np.ndarray:
        """Each thing in its own colour, without its shading."""
        threshold = 1.7 - 0.2 * self.busy + self.face * (0.6 - 1.2 * self.dim)
        regions = filters.unshaded(filters.sharpened(self.shapes, 1.2), threshold, 22)
        return filters.sharpened(filters.median(regions, 5), 1)

    @functools.cached_property
    def creases(self) -> np.ndarray:
        return filters.valleys(self.calm, self.direction, 0.9)

    @functools.cached_property
    def drawing(self) -> np.ndarray:
        """From 0 to 1: even outlines round the regions, the deepest creases, and a face's features."""
        face, dim, texture = self.face, self.dim, self.texture
        contour, steepness = filters.contours(self.regions, self.direction, 0.75)
        step = filters.step_height(self.regions, self.direction, 5)
        outlines = contour * above(steepness, 0.7, 0.8) * above(step, 7 + 7 * texture + 7 * face, 6)
        creases = above(self.creases, 0.014 + 0.022 * texture - 0.007 * face * dim, 0.014)
        features = face * above(self.ridges(0.9, 3), 0.018 - 0.007 * dim, 0.012) * ramp(blur(step, 1.5), 28, 18)
        return np.max([outlines, creases, features], 0)


def _colour_planes(rgb: np.ndarray) -> Planes:
    return dict(zip(("red", "green", "blue"), np.arctanh(COLOUR_RANGE * (2 * rgb - 1)).transpose(2, 0, 1), strict=True))


def brush(photo: np.ndarray, pattern: np.ndarray) -> Planes:
    """An underpainting in strokes along the edges, which the quilt breaks, and how much quilt to lay on it.

    This is coherence-enhancing filtering (Weickert, 2003; Kyprianidis and Kang, 2011).
    """
    seen = _Photo(photo)
    face, free = seen.face, 1 - 0.72 * seen.face
    drawn = filters.blur_along(seen.shapes, seen.direction, 5 * free)
    drawn += (0.8 * free**2)[..., None] * (filters.median(drawn, 7) - drawn)
    drawn = filters.sharpened(drawn, 2.4 * free)
    drawn = filters.pushed(drawn, 4.2 * free**1.5 * np.tanh(1.3 * blur(pattern, 1.1)))
    drawn = filters.sharpened(filters.blur_along(drawn, seen.direction, 2.5 * free), 1.5)
    fine = filters.sharpened(filters.blur_along(seen.calm, seen.direction, 1.5), 1)
    accent = np.abs(filters.log_light(fine) - filters.log_light(drawn))
    touches = above(accent, 0.2 - 0.1 * face - 0.04 * face * seen.dim + 0.08 * seen.texture, 0.15)  # laid on last
    drawn += (touches * (0.4 + 0.35 * face) + 0.25 * face)[..., None] * (fine - drawn)
    drawn[..., 0] *= 1 - 0.3 * face * above(seen.ridges(1, 3), 0.005, 0.022)  # eyes and lips are stated firmly
    relief = drawn - blur(drawn, 10)  # a painter overstates light against shade, and warm against cool
    drawn += (11 * np.tanh(relief / 11) * _RELIEF * (1 + 0.3 * face[..., None])).astype(np.float32)
    drawn += 0.6 * (_with_open_shadows(drawn) - drawn)
    drawn[..., 0] = (drawn[..., 0] - 7 * face * ramp(drawn[..., 0], 60, 90)).clip(0, 100)  # pale faces keep their form
    colours = _colour_planes(cv2.cvtColor(drawn, cv2.COLOR_Lab2RGB))
    light = np.mean(list(colours.values()), 0)
    soft = 0.55 * blur(filters.blur_along(light, seen.direction, 4), 1.3) + 0.45 * blur(light, 6)
    covered = (1 - 0.45 * face) * (1 - 0.7 * face * blur(touches, 1.5))
    covered /= 1 - 0.5 * np.tanh(blur(light, 2)) ** 2  # tanh hides strokes near its ends
    outlines = filters.ridges(0.5 * (drawn + seen.calm), seen.direction, 1.2, 5)
    return colours | {
        "covered": covered,
        "few": above(outlines, 0.008 + 0.026 * seen.busy, 0.022),
        "blend": (soft - light) * (1 - 0.6 * face),
        "form": covered * seen.form * (1 - 0.4 * face),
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
    """Each thing in its own colour without shading, and three sets of outlines."""
    seen = _Photo(photo)
    face, dim, texture, regions = seen.face, seen.dim, seen.texture, seen.regions
    shapes = filters.sharpened(seen.shapes, 1.2)
    fine = shapes + (0.3 + 0.5 * face)[..., None] * (filters.sharpened(seen.calm, 0.7) - shapes)
    accent = filters.log_light(fine) - filters.log_light(regions)
    kept = above(np.abs(accent), 0.14 + 0.1 * texture - 0.08 * face * dim, 0.14)  # such as eyes, teeth and windows
    fills = _with_open_shadows(regions)
    fills += kept[..., None] * (fine + (accent > 0)[..., None] * (fills - regions) - fills)
    bold = filters.ridges(0.7 * regions + 0.3 * fine, seen.direction, 1.4, 4.5)
    creases = above(seen.creases, 0.0035 + 0.012 * texture + 0.005 * face * (1 - dim), 0.009)
    return _colour_planes(cv2.cvtColor(fills, cv2.COLOR_Lab2RGB)) | {
        "few": seen.drawing,
        "many": np.maximum(seen.drawing, creases),
        "bold": above(bold, 0.009 + 0.022 * seen.busy, 0.012),
    }


def _with_open_shadows(lab: np.ndarray) -> np.ndarray:
    """Shadows lighter and more colourful, as a painter sees them. What has no colour stays black."""
    light, hue = lab[..., 0].clip(0, 100), lab[..., 1:]
    depth = ramp(light, 62, 15) * ramp(light, 0, 10)
    chroma = np.linalg.norm(hue, axis=2)
    hue = hue * (1 + 1.1 * depth * (1 - 0.6 * np.tanh(chroma / 25)))[..., None]
    return np.dstack([light + depth * (3 + 7 * np.tanh(chroma / 7)), hue])


def line(photo: np.ndarray, pattern: np.ndarray) -> Planes:
    """Four sets of lines, how dark the hatching should be, where there is any, and where it lies on a face."""
    seen = _Photo(photo)
    shapes, regions, face, texture = seen.shapes, seen.regions, seen.face, seen.texture
    form = seen.form
    sky = ramp(-shapes[..., 2], 3, 18) * ramp(shapes[..., 0], 25, 45) * (1 - form)
    tone = regions[..., 0] + 0.1 * np.hypot(regions[..., 1], regions[..., 2])
    light = filters.log_light(blur(shapes, 1.2))
    relief = np.tanh(3 * light - 1.5 * (blur(light, 14) + filters.log_light(regions))) / 3
    shade = (
        0.7 * ramp(tone, 68 + 20 * form, 2) * (1 - 0.5 * face) - (0.7 + 0.5 * form + face * (0.6 + seen.dim)) * relief
    )
    shade = (shade + 0.08 * face).clip(0, 1) * (1 - blur(sky, 2))
    marks = np.maximum(seen.drawing, 0.7 * above(seen.creases, 0.003 + 0.006 * texture, 0.012))
    return {
        "few": seen.drawing,
        "many": np.maximum(0.6 * seen.drawing, above(seen.ridges(0.7, 3.5), 0.0008 + 0.007 * texture, 0.012)),
        "bold": above(filters.ridges(shapes, seen.direction, 1.4, 5), 0.007 + 0.018 * seen.busy, 0.012),
        "loose": ramp(filters.straightened(marks * (1 - 0.6 * face), 8), 0.03, 0.5),
        "shade": shade,
        "covered": ramp(shade, 0.03, 0.2) * (1 - 0.6 * face),  # dense hatching would hide a face's features
        "skin": face * ramp(shade, 0.02, 0.2) * ramp(shade, 0.75, 0.35),
    }


def wash(photo: np.ndarray, pattern: np.ndarray) -> Planes:
    """Thin washes that stray from their forms and dry with darker rims, and a pencil drawing under them."""
    seen = _Photo(photo)
    face, free = seen.face, 1 - 0.7 * seen.face
    broad = filters.sharpened(filters.median(filters.blur_along(seen.shapes, seen.direction, 3 * free), 7), 2)
    washes = 0.65 * broad + 0.35 * seen.regions
    washes += 0.8 * face[..., None] * (seen.shapes - washes)
    washes = filters.sharpened(filters.pushed(washes, 4.2 * free**2 * np.tanh(1.2 * blur(pattern, 1))), 1)
    washes = _with_open_shadows(washes)
    accent = (filters.log_light(seen.calm) - filters.log_light(seen.regions)).clip(None, 0)
    touches = above(-blur(accent, 0.7), 0.24 - 0.16 * face + 0.06 * seen.texture * pattern, 0.16)  # laid on last
    tone = 100 * (washes[..., 0].clip(0) / 100) ** WASH_LIGHTENING
    tone = 9 + 0.96 * tone + (0.3 + 0.35 * face) * (tone - blur(tone, 12)) - 7 * face * ramp(tone, 70, 95)
    tone -= 0.4 * ramp(tone, 75, 95) * np.hypot(washes[..., 1], washes[..., 2]).clip(0, 30)  # a tint is no bare paper
    side = filters.ridges(washes, seen.direction, 1, 2)  # positive on the darker side of an edge
    tone -= 8 * ramp(side, 0.001, 0.012) + touches * tone * (0.25 + 0.25 * face)
    hue = 1.15 * (0.45 * washes + 0.55 * blur(washes, 5))[..., 1:] + ramp(tone, 62, 25)[..., None] * _SHADOW_HUE
    rgb = cv2.cvtColor(np.dstack([tone.clip(8, 100), hue * ramp(tone, 103, 90)[..., None]]), cv2.COLOR_Lab2RGB)
    bare = ramp(-side, 0.012, 0.03) * ramp(blur(pattern, 2), 0, 1.1) * free  # left between two wet colours
    colours = _colour_planes(rgb + (1 - rgb) * 0.75 * bare[..., None])
    light = np.mean(list(colours.values()), 0)
    return colours | {
        "few": seen.drawing,
        "covered": ramp(tone, 102, 88) * (1 - 0.5 * face),
        "form": seen.form * (1 - 0.8 * face),
        "blend": (0.5 * blur(light, 2.5) + 0.5 * blur(light, 7) - light) * free,
    }


TARGETS = {"brush": brush, "flat": flat, "line": line, "wash": wash}
