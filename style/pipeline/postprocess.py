"""What happens to a picture around the network: scaling, transparency and the median filter.

OpenCV is imported where it is used, as a small photo may need none of it.
"""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image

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


def reduced(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Scales several times faster than Lanczos. It halves first, as JPEG's decoder can, so that both ways agree."""
    import cv2

    ratio = min(image.width / size[0], image.height / size[1])
    if image.mode == "RGBA" or ratio <= 1:
        return image.resize(size, Image.Resampling.LANCZOS)
    factor = 2 ** int(math.log2(ratio))
    pixels = np.asarray(image.reduce(factor) if factor > 1 else image)
    sigma = math.sqrt((ratio / factor) ** 2 - 0.99) / 2  # against aliasing; OpenCV would take 0 for its default
    pixels = cv2.GaussianBlur(pixels, (3, 3), sigma)
    return Image.fromarray(cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC))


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


def neighbourhood_limits(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest of each 3x3 neighbourhood."""
    import cv2

    square = np.ones((3, 3), np.uint8)
    return cv2.erode(levels, square), cv2.dilate(levels, square)


def median(image: Image.Image, size: int) -> Image.Image:
    """The median filter. A size below 2 stands for none."""
    if size < 2:
        return image
    import cv2

    return Image.fromarray(cv2.medianBlur(np.asarray(image), size))
