"""Paints parts of a photo again with finer strokes: faces, and what a mask marks."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from style.images.decode import check_size
from style.options.strokes import Size
from style.pipeline.enlarging import Finish, enlarge_for_print
from style.pipeline.faces import Face
from style.pipeline.postprocess import Box, reduced
from style.system import threads

Paint = Callable[[Image.Image, tuple[int, int]], Image.Image]  # takes a picture, and its (top, left) in the pattern

_FACE_PIXELS = 160  # a small face is painted this long: any finer, and it looks like a tinted photo
_MOST_ZOOM, _DETAIL_ZOOM = 5, 3
_FINEST = 2.5  # times the photo's own pixels; finer strokes than that vanish when they are scaled back
_LENGTHS = 70, 180  # of a small and a large face in the painted copy. The next two go by them
_CALMS = 0, 0.5
_CLEAR_RADII = 1.7, 1.35  # where a face's patch has faded out, if the face's own radius is 1
_SOLID_RADIUS = 0.95
_GRID = 48  # cells along a mask's side. Marks that lie some cells apart get patches of their own
_CALM_REACH, _FAINT_EDGE = 13, 30  # of the guided filter: pixels, and squared levels
_FEATURE = 0.15  # the size of an eye or a mouth, as a share of the patch
_CLEAR_CONTRAST, _MOST_BOOST = 32, 1.2  # in levels, and the share that features gain at most
_CLEAR_LEVEL, _MOST_FILL = 85, 0.45  # likewise for a face's brightness


class Patch(NamedTuple):
    box: Box  # in the photo
    zoom: float  # how many times finer its strokes are to be
    weight: Image.Image  # mode L, stretched over the box; 255 shows the patch alone
    calm: float | None = None  # of a face: the share of its strokes that is smoothed away


def lay_on(
    result: Image.Image,
    photo: Image.Image,
    faces: list[Face],
    mask: Image.Image | None,
    scale: float,
    paint: Paint,
    finish: Finish,
) -> None:
    """Paints what `mask` marks and then the faces onto `result`, which may be smaller than `photo`.

    The first pass saw the photo `scale` times as large.
    """
    patches = [*(_patches_of_mask(mask, photo.size) if mask else ())]
    patches += [_patch_of_face(face, photo.size, scale) for face in faces]
    share = max(1, threads.cores() // max(1, len(patches)))  # one face is too small to keep many cores busy

    def paint_patch(patch: Patch) -> tuple[Image.Image, tuple[int, int]]:
        """Returns it painted, and its corner in the result."""
        zoom, part = max(scale, min(scale * patch.zoom, _FINEST)), photo.crop(patch.box)
        size = math.ceil(part.width * zoom), math.ceil(part.height * zoom)
        check_size(size, "the part that gets finer strokes")
        seen = reduced(part, size)
        origin = round(patch.box[1] * zoom), round(patch.box[0] * zoom)  # so strokes stay when a mask grows
        left, top, right, bottom = _box(np.divide(patch.box, photo.size * 2), result.size)
        with threads.thread_pool(share):
            painted = paint(seen if patch.calm is None else _bring_out_features(seen), origin)
            if patch.calm and finish.bristles:  # in the other media, the photo would show through
                painted = _calm_strokes(painted, seen, patch.calm)
            return enlarge_for_print(painted, part.size, (right - left, bottom - top), finish), (left, top)

    for patch, (painted, corner) in zip(patches, threads.parallel_map(paint_patch, patches), strict=True):
        result.paste(painted, corner, patch.weight.resize(painted.size, Image.Resampling.BILINEAR))


def _patch_of_face(face: Face, size: Size, scale: float) -> Patch:
    centre, radii = np.multiply(face[:2], size), np.multiply(face[2:], size) / 2
    length = 2 * math.sqrt(radii.prod()) * scale
    calm, clear = (float(np.interp(length, _LENGTHS, values)) for values in (_CALMS, _CLEAR_RADII))
    radii = (radii + radii.max()) / 2  # rounder, for a tilted head, or the ear and nose of a profile
    box = _box(np.ravel([centre - clear * radii, centre + clear * radii] / np.array(size)), size)
    xs, ys = ((np.linspace(box[:2], box[2:], 64) - centre) / radii).T
    weight = np.interp(np.hypot(xs, ys[:, None]), (_SOLID_RADIUS, clear), (255, 0)).astype(np.uint8)
    return Patch(box, min(max(1, _FACE_PIXELS / length), _MOST_ZOOM), Image.fromarray(weight), calm)


def _patches_of_mask(mask: Image.Image, size: Size) -> Iterator[Patch]:
    """A patch for each group of marks in a mask, which has mode L and is stretched over a photo of `size`."""
    cells = cv2.dilate(np.asarray(mask.resize((_GRID, _GRID), Image.Resampling.BOX)), np.ones((3, 3), np.uint8))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(cells)
    for label in range(1, count):
        x, y, across, down = boxes[label, :4]
        left, top, right, bottom = box = _box(np.array([x, y, x + across, y + down]) / _GRID, size)
        within = np.multiply(box, mask.size * 2) / (size * 2)
        weight = mask.resize((right - left, bottom - top), Image.Resampling.BILINEAR, tuple(within))
        others = Image.fromarray(labels[y : y + down, x : x + across] != label)
        weight.paste(0, mask=others.resize(weight.size))
        yield Patch(box, _DETAIL_ZOOM, weight)


def _box(shares: np.ndarray, size: Size) -> Box:
    """A box that is given in shares of a picture's sides, as at least one whole pixel within it."""
    left, top = np.rint(shares[:2] * size).clip(0, np.subtract(size, 1)).astype(int).tolist()
    right, bottom = np.rint(shares[2:] * size).clip((left + 1, top + 1), size).astype(int).tolist()
    return left, top, right, bottom


def _bring_out_features(face: Image.Image) -> Image.Image:
    """Raises the contrast of eyes, nose and mouth where it is low, and gives a face in shadow some fill light.

    The strokes would drown them otherwise.
    """
    pixels, luma = np.array(face), np.asarray(face.convert("L"), np.float32)
    reach = (int(_FEATURE * max(face.size)) | 1,) * 2
    tone = cv2.blur(cv2.blur(luma, reach), reach)
    features, middle = luma - tone, tuple(slice(side // 3, side - side // 3) for side in luma.shape)
    boost = np.clip(_CLEAR_CONTRAST / (features[middle].std() + 1) - 1, 0, _MOST_BOOST)
    fill = np.clip(_CLEAR_LEVEL / (luma[middle].mean() + 1) - 1, 0, _MOST_FILL)
    gain = 1 + fill * np.clip(2 - tone / _CLEAR_LEVEL, 0, 1)  # a bright background gets no halo
    pixels[..., :3] = (pixels[..., :3] * gain[..., None] + boost * features[..., None]).clip(0, 255)
    return Image.fromarray(pixels)


def _calm_strokes(painted: Image.Image, photo: Image.Image, share: float) -> Image.Image:
    """Smooths away that share of the marks which follow nothing in the photo, such as scratches on a cheek.

    This is a guided filter. It keeps the edges of eyes and lips, in the painting's colours.
    """

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (_CALM_REACH, _CALM_REACH))

    guide, channels = np.asarray(photo.convert("L"), np.float32), []
    mean_guide = mean(guide)
    variance = mean(guide * guide) - mean_guide**2 + _FAINT_EDGE
    for channel in painted.split():
        paint = np.asarray(channel, np.float32)
        slope = (mean(guide * paint) - mean_guide * mean(paint)) / variance
        smooth = mean(slope) * guide + mean(mean(paint) - slope * mean_guide)
        channels.append(cv2.addWeighted(smooth, share, paint, 1 - share, 0, dtype=cv2.CV_8U))
    return Image.fromarray(cv2.merge(channels))
