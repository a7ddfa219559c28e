"""The padded photo that engines paint, read a part at a time."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from style.engines.window import Window
from style.model.architecture import Architecture
from style.model.file import Model
from style.model.steering import turns_of
from style.pipeline.postprocess import Box


def _array(image: Image.Image) -> np.ndarray:
    """Its pixels, RGB with a fourth channel of padding. `np.asarray` would hold the GIL, and `paste` does not."""
    if image.mode != "RGB":
        return np.asarray(image)
    array = np.empty((image.height, image.width, 4), np.uint8)
    mapped = Image.frombuffer("RGBX", image.size, array)
    mapped.readonly = 0  # or Pillow would paste into a copy
    mapped.paste(image)
    return array


@dataclass(frozen=True)
class Canvas:
    """A photo mirrored outwards by `padding`, and further at the bottom and right to suit the network."""

    photo: Image.Image  # RGB
    alpha: Image.Image | None
    padding: int
    model: Model
    origin: tuple[int, int] = (0, 0)  # (top, left) of the photo's corner in the model's pattern
    turns: Image.Image | None = None  # of a steered quilt, measured once so that all parts agree

    def __post_init__(self) -> None:
        if self.architecture.steered and self.turns is None:
            object.__setattr__(self, "turns", turns_of(self.photo, *self.origin))

    @property
    def architecture(self) -> Architecture:
        return self.model.architecture

    @property
    def shape(self) -> tuple[int, int]:
        height, width = (side + 2 * self.padding for side in self.photo.size[::-1])
        return height + -height % self.architecture.multiple, width + -width % self.architecture.multiple

    def whole(self) -> Window:
        """All of it for an engine, which is to return only the photo."""
        height, width = self.shape
        rows, columns = (slice(self.padding, self.padding + side) for side in self.photo.size[::-1])
        return self.window(slice(0, height), slice(0, width), (rows, columns))

    def window(self, rows: slice, columns: slice, keep: tuple[slice, slice] = Window.keep) -> Window:
        """A part for an engine to assemble, which a GPU does itself. `keep` counts from its corner."""
        top, left = (
            span.start - self.padding + shift for span, shift in zip((rows, columns), self.origin, strict=True)
        )
        block, ys, xs = self.source(self.photo, rows, columns)
        if self.turns:
            block[..., 3] = self.source(self.turns, rows, columns)[0]
        return Window(block, ys, xs, (top, left), keep)

    def visible_box(self) -> Box | None:
        """The part of the photo that has any effect on what shows, if that is less than half of it."""
        box = self.alpha and self.alpha.getbbox()
        if not box:
            return None
        cell, halo = self.architecture.multiple, self.architecture.halo
        left, top = (max(0, (edge - halo) // cell * cell) for edge in box[:2])
        right, bottom = min(self.photo.width, box[2] + halo), min(self.photo.height, box[3] + halo)
        small = 2 * (right - left) * (bottom - top) < self.photo.width * self.photo.height
        return (left, top, right, bottom) if small else None

    def cropped(self, box: Box) -> "Canvas":
        origin = self.origin[0] + box[1], self.origin[1] + box[0]
        alpha, turns = (each and each.crop(box) for each in (self.alpha, self.turns))
        return replace(self, photo=self.photo.crop(box), alpha=alpha, origin=origin, turns=turns)

    def source(self, image: Image.Image, rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The block of `image` that these rows and columns show, and their indices in it."""
        ys, xs = self._mirrored(rows, image.height), self._mirrored(columns, image.width)
        top, left = int(ys.min()), int(xs.min())
        box = left, top, int(xs.max()) + 1, int(ys.max()) + 1
        return _array(image if box == (0, 0, *image.size) else image.crop(box)), ys - top, xs - left

    def _mirrored(self, span: slice, length: int) -> np.ndarray:
        index = (np.arange(span.start, span.stop) - self.padding) % (2 * length)
        return np.minimum(index, 2 * length - 1 - index)
