"""Chooses the parts of a photo that are painted again with finer strokes: faces, and what a mask marks."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from style.options.strokes import Size
from style.pipeline.faces import Face
from style.pipeline.postprocess import Box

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


@dataclass(frozen=True)
class Patch:
    box: Box  # in the photo
    scale: float  # how many times larger than there it is painted
    weight: Image.Image  # mode L, stretched over the box; 255 shows the patch alone
    calm: float = 0  # the share of its strokes that is smoothed away
    is_face: bool = False

    @property
    def size(self) -> Size:
        return self.box[2] - self.box[0], self.box[3] - self.box[1]

    @property
    def working_size(self) -> Size:
        return math.ceil(self.size[0] * self.scale), math.ceil(self.size[1] * self.scale)

    @property
    def origin(self) -> tuple[int, int]:
        """Its (top, left) in the pattern, so that strokes stay about where they are when the box changes."""
        return round(self.box[1] * self.scale), round(self.box[0] * self.scale)

    def place(self, photo: Size, output: Size) -> tuple[tuple[int, int], Size]:
        """Its (left, top) and its size in a copy of the photo."""
        left, top, right, bottom = (
            np.rint(np.multiply(self.box, np.tile(output, 2)) / np.tile(photo, 2)).astype(int).tolist()
        )
        return (left, top), (max(1, right - left), max(1, bottom - top))


def patches_of_faces(faces: list[Face], size: Size, scale: float) -> list[Patch]:
    """A patch for each face of a photo of `size`, whose painted copy is `scale` times as large."""
    patches = []
    for face in faces:
        centre, radii = np.multiply(face[:2], size), np.multiply(face[2:], size) / 2
        length = 2 * math.sqrt(radii.prod()) * scale
        calm, clear = (float(np.interp(length, _LENGTHS, values)) for values in (_CALMS, _CLEAR_RADII))
        radii = (radii + radii.max()) / 2  # rounder, for a tilted head, or the ear and nose of a profile
        left, top = np.maximum(centre - clear * radii, 0).astype(int).tolist()
        right, bottom = np.minimum(centre + clear * radii, size).astype(int).tolist()
        if left >= right or top >= bottom:
            continue
        xs, ys = ((np.linspace((left, top), (right, bottom), 64) - centre) / radii).T
        weight = np.interp(np.hypot(xs, ys[:, None]), (_SOLID_RADIUS, clear), (255, 0)).astype(np.uint8)
        zoom = np.clip(_FACE_PIXELS / length, 1, _MOST_ZOOM)
        patches.append(Patch((left, top, right, bottom), _finer(scale, zoom), Image.fromarray(weight), calm, True))
    return patches


def patches_of_mask(mask: Image.Image, size: Size, scale: float) -> list[Patch]:
    """Likewise a patch for each group of marks in a mask, which has mode L and any size."""
    marked = mask.point(lambda level: 255 * (level > 0)).convert("F").resize((_GRID, _GRID), Image.Resampling.BOX)
    cells = cv2.dilate((np.asarray(marked) > 0).view(np.uint8), np.ones((3, 3), np.uint8))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(cells)
    patches = []
    for label in range(1, count):
        x, y, across, down = boxes[label, :4].tolist()
        shares = np.array([x, y, x + across, y + down]) / _GRID
        left, top, right, bottom = np.rint(shares * np.tile(size, 2)).astype(int).tolist()
        if left >= right or top >= bottom:
            continue
        weight = mask.resize(
            (right - left, bottom - top), Image.Resampling.BILINEAR, (*shares * np.tile(mask.size, 2),)
        )
        others = Image.fromarray(labels[y : y + down, x : x + across] != label)
        weight.paste(0, mask=others.resize(weight.size))
        patches.append(Patch((left, top, right, bottom), _finer(scale, _DETAIL_ZOOM), weight))
    return patches


def _finer(scale: float, zoom: float) -> float:
    return max(scale, min(float(scale * zoom), _FINEST))


def bring_out_features(face: Image.Image) -> Image.Image:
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


def calm_strokes(painted: Image.Image, photo: Image.Image, share: float) -> Image.Image:
    """Smooths away that share of the marks which follow nothing in the photo, such as scratches on a cheek.

    This is a guided filter. It keeps the edges of eyes and lips, in the painting's colours.
    """
    if not share:
        return painted

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (_CALM_REACH, _CALM_REACH))

    guide, paint = np.asarray(photo.convert("L").convert("RGB"), np.float32), np.asarray(painted, np.float32)
    mean_guide, mean_paint = mean(guide), mean(paint)
    slope = (mean(guide * paint) - mean_guide * mean_paint) / (mean(guide * guide) - mean_guide**2 + _FAINT_EDGE)
    smooth = mean(slope) * guide + mean(mean_paint - slope * mean_guide)
    return Image.fromarray(cv2.addWeighted(smooth, share, paint, 1 - share, 0, dtype=cv2.CV_8U))
