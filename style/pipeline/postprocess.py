"""What happens to a picture around the network: scaling, transparency and the median filter."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFilter

from style.system import threads

Box = tuple[int, int, int, int]
_BAND_PIXELS = 1 << 17


def in_bands(result: Image.Image, make: Callable[[Box], Image.Image]) -> Image.Image:
    """Fills `result` band by band, so that a huge photo needs no huge temporary."""
    count = min(result.width * result.height // _BAND_PIXELS, result.height // 8)
    boxes = [(0, rows.start, result.width, rows.stop) for rows in threads.parts(result.height, count)]
    threads.parallel_map(lambda box: result.paste(make(box), box), boxes)
    return result


def scaled_band(image: Image.Image, size: tuple[int, int], box: Box, method: Image.Resampling) -> Image.Image:
    """The rows `box` of `image` scaled to `size`."""
    if image.size == size:
        return image.crop(box)
    top, bottom = (row * image.height / size[1] for row in box[1::2])
    return image.resize((size[0], box[3] - box[1]), method, (0, top, image.width, bottom))


def resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """A new image, scaled with Lanczos's filter. Each core takes a band."""
    if image.mode == "RGBA":  # Pillow premultiplies the whole image for every band
        return image.resize(size, Image.Resampling.LANCZOS)
    result = Image.new(image.mode, size)
    boxes = [(0, rows.start, size[0], rows.stop) for rows in threads.parts(size[1], threads.cores())]
    threads.parallel_map(lambda box: result.paste(scaled_band(image, size, box, Image.Resampling.LANCZOS), box), boxes)
    return result


def fill_hidden(image: Image.Image) -> Image.Image:
    """RGB in which visible colours flow into transparent areas, so that hidden pixels cause no halo."""
    solid = image.copy()
    solid.putalpha(image.getchannel("A").point(lambda alpha: min(255, alpha * 16)))
    if max(image.size) == 1 or solid.getchannel("A").getextrema() == (255, 255):
        under = Image.new("RGB", image.size)
    else:
        under = fill_hidden(solid.reduce(2)).resize(image.size, Image.Resampling.BILINEAR)
    under.paste(solid, mask=solid)
    return under


def neighbourhood_limits(levels: np.ndarray) -> list[np.ndarray]:
    """The least and the greatest of each 3x3 neighbourhood."""
    padded, limits = np.pad(levels, 1, "edge"), []
    for pick in (np.minimum, np.maximum):
        rows = pick(pick(padded[:-2], padded[1:-1]), padded[2:])
        limits.append(pick(pick(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:]))
    return limits


def _middle(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


def median(image: Image.Image, size: int) -> Image.Image:
    """Pillow's median filter. The usual 3x3 is computed from sorted columns, which is many times faster."""
    if size != 3:
        return image.filter(ImageFilter.MedianFilter(size)) if size > 1 else image

    def band(box: Box) -> Image.Image:
        _, top, width, bottom = box
        first, last = max(top - 1, 0), min(bottom + 1, image.height)
        margins = (1 - top + first, 1 + bottom - last), (1, 1), (0, 0)
        padded = np.pad(np.asarray(image.crop((0, first, width, last))), margins, "edge")
        above, centre, below = padded[:-2], padded[1:-1], padded[2:]
        low = np.minimum(np.minimum(above, centre), below)
        mid = _middle(above, centre, below)
        high = np.maximum(np.maximum(above, centre), below)
        return Image.fromarray(
            _middle(
                np.maximum(np.maximum(low[:, :-2], low[:, 1:-1]), low[:, 2:]),
                _middle(mid[:, :-2], mid[:, 1:-1], mid[:, 2:]),
                np.minimum(np.minimum(high[:, :-2], high[:, 1:-1]), high[:, 2:]),
            )
        )

    return in_bands(Image.new("RGB", image.size), band)
