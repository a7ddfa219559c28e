"""Turns a quilt's strokes to follow a photo's forms.

A `brush-flow` model stores a quilt whose strokes run across. Each pixel reads one of TURNS turned copies of it. Models
are trained on these formulas: they must never change.
"""

import numpy as np
from PIL import Image

TURNS = 8  # in half a circle, clockwise from level
CELL = 4  # slopes are measured between squares of this side
LEVELS, WIDER_SHARE = 5, 0.74  # each level sees twice as far, and counts this much of the one before
FAINT = 4.0  # a squared slope, in levels a cell
CALM = 0.06  # the pull of the waves that strokes follow where a photo is flat
WAVE_LENGTHS = 17.0, 23.0  # across and down, in cells a radian
WAVE_HEIGHT = 1.5
CIRCLE = 1 << 16  # with coarser angles, the border between two turns would have steps
_OVERLAP = 16


def turned(quilt: np.ndarray) -> np.ndarray:
    """uint8 (side, side, TURNS, 4), each copy seamless."""
    shallow, diagonal = (_seamless_turn(quilt, turn * 180 / TURNS) for turn in (1, 2))
    quarter = [quilt, shallow, diagonal, shallow.swapaxes(0, 1)]
    pixels = [np.ascontiguousarray(each).view(np.uint32) for each in quarter]  # one item to a pixel copies faster
    return np.stack([*pixels, *map(np.rot90, pixels)], 2).view(np.uint8)


def _seamless_turn(quilt: np.ndarray, degrees: float) -> np.ndarray:
    side, overlap = len(quilt), min(_OVERLAP, len(quilt))
    margin = side // 4 + 2 * overlap
    tiled = np.pad(quilt, ((margin, margin), (margin, margin), (0, 0)), "wrap")
    image = Image.frombytes("CMYK", tiled.shape[:2], tiled.tobytes())  # RGBA would be weighted by its last channel
    cosine, sine, middle = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), (side + overlap) / 2
    left, top = len(tiled) / 2 - middle * (cosine + sine), len(tiled) / 2 - middle * (cosine - sine)
    matrix = cosine, sine, left, -sine, cosine, top
    result = np.array(image.transform((side + overlap,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC))
    angles = np.pi / 2 * (np.arange(overlap)[:, None, None] + 0.5) / overlap
    for lines in (result, result.swapaxes(0, 1)):
        faded = (lines[:overlap] - 128.0) * np.sin(angles) + (lines[side:] - 128.0) * np.cos(angles)
        lines[:overlap] = (faded + 128.5).clip(0, 255)
    return result[:side, :side]


def turns_of(photo: Image.Image, top: int = 0, left: int = 0) -> Image.Image:
    """Mode L: the turn that lies along the edges near each pixel. The photo's corner is at (top, left) in the waves."""
    light = np.pad(np.asarray(photo.reduce(CELL).convert("L"), np.float32), 1, "edge")
    down, across = _softened(light[2:] - light[:-2], 1) / 2, _softened(light[:, 2:] - light[:, :-2], 0) / 2
    squared = down**2 + across**2
    # Doubled angles, so that the two sides of a line agree. An edge counts by its slope, and noise hardly at all.
    field = np.stack([down**2 - across**2, -2 * down * across]) * (np.sqrt(squared) / (squared + FAINT))
    field = _spread(_blurred(field), LEVELS)
    rows, columns = (np.arange(side, dtype=np.float32) for side in field.shape[1:])
    field[0] += CALM
    bends = WAVE_HEIGHT * np.sin((rows[:, None] + top / CELL) / WAVE_LENGTHS[1])
    field[1] += WAVE_HEIGHT * CALM * np.sin((columns + left / CELL) / WAVE_LENGTHS[0] + bends)
    angles = ((np.arctan2(field[1], field[0]) / (2 * np.pi) + 1 + 0.5 / TURNS) * CIRCLE).astype(int).astype(np.uint16)
    angles = _doubled(_doubled(_doubled(_doubled(angles.T)).T))
    return Image.fromarray((angles[: photo.height, : photo.width] // (CIRCLE // TURNS)).astype(np.uint8))


def _doubled(angles: np.ndarray) -> np.ndarray:
    """Puts a row halfway between each two. The angles are uint16, so they wrap round as a direction does."""
    result = np.ascontiguousarray(angles).repeat(2, 0)
    result[1:-1:2] += ((result[2::2] - result[:-2:2]).view(np.int16) >> 1).view(np.uint16)
    return result


def _spread(field: np.ndarray, levels: int) -> np.ndarray:
    """A sum of ever wider blurs, so that an edge also turns the strokes of the flat area beside it."""
    field = _blurred(field)
    if levels > 1:
        wider = _spread(field[:, ::2, ::2], levels - 1).repeat(2, 1).repeat(2, 2)
        field += WIDER_SHARE * wider[:, : field.shape[1], : field.shape[2]]
    return _blurred(field)


def _blurred(planes: np.ndarray) -> np.ndarray:
    planes = np.pad(planes, ((0, 0), (2, 2), (2, 2)), "edge")
    for axis in (1, 1, 2, 2):
        planes = _softened(planes, axis)
    return planes


def _softened(array: np.ndarray, axis: int) -> np.ndarray:
    """Filtered by (1, 2, 1) / 4, and so shorter by 2 along `axis`."""
    lines = array.swapaxes(0, axis)
    pairs = lines[1:] + lines[:-1]
    return ((pairs[1:] + pairs[:-1]) * 0.25).swapaxes(0, axis)
