"""Sews a seamless square of a painting's brushwork, without its subject, from overlapping dabs cut out of it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from style.predictor.statistics import LUMA, blurred, halved

SIDE = 576
_CANDIDATES, _CHOSEN = 2400, 480
# How to cut dabs from a painting with only a grain, with fine strokes, with plain strokes, and with only outlines:
_BREADTHS = -1.8, -1.0, -0.5, 1.1
_ZOOMS = 1.7, 1.55, 1.3, 1.0  # fine strokes would show only close up
_WIDTHS = 13.0, 20.0, 20.0, 10.0  # half of a dab's; narrow dabs are strokes themselves
_TONES = 0.85, 0.45, 0.28, 0.28  # how much dabs differ in brightness, without which a grain looks like noise
# Faint brushwork would leave a tinted photo, so its dabs get sharp edges, a rim, and a tone and hue of their own.
_FAINT, _STRONG = 16, 33  # contrasts in levels
_ADDED_TONE, _ADDED_HUE, _RIM = 0.3, 0.42, 0.6
_BLOTTED_SHARE = 0.1
_LEVELS = 36  # for a detail of 1, while dabs are cut
_COLOUR_STEP = 4  # coarser levels make a model file a fifth smaller


@dataclass(frozen=True)
class _Brushwork:
    places: np.ndarray  # (count, 2), rows first
    angles: np.ndarray  # of the strokes there, clockwise from level
    contrast: float  # a deviation in levels
    breadth: float  # high where the detail is coarse and parallel


def make_quilt(painting: np.ndarray, steered: bool) -> np.ndarray:
    """uint8 (side, side, 4) around 128: the detail of brightness, then what that leaves of red, green and blue.

    The strokes of a `steered` quilt all run across. Otherwise they lie as they do in the painting.
    """
    return quilt_and_contrast(painting, steered)[0]


def quilt_and_contrast(painting: np.ndarray, steered: bool, side: int = SIDE) -> tuple[np.ndarray, float]:
    """The quilt, and the contrast that its brushwork has in the painting, as a deviation in levels."""
    random = np.random.RandomState(0)  # its stream never changes
    painting = np.pad(painting, [*((0, max(0, 128 - each)) for each in painting.shape[:2]), (0, 0)], "symmetric")
    detail, fine = (painting - _blur(painting, radius) for radius in (9, 3))
    brushwork, source = _brushwork(detail, fine, random), _evened(detail, random)
    zoom, width, tone = (float(np.interp(brushwork.breadth, _BREADTHS, each)) for each in (_ZOOMS, _WIDTHS, _TONES))
    width = width if steered else _WIDTHS[1]
    faintness = float(np.interp(brushwork.contrast, (_FAINT, _STRONG), (1, 0))) * steered
    length, tone = (19 + 1.1 * width) * (1 + 0.15 * faintness), tone + _ADDED_TONE * faintness
    hues = faintness * _ADDED_HUE * _LEVELS * _hues(painting, brushwork.places)
    rows, columns = round(side / (1.25 * width)), round(side / (1.2 * length))
    shape = 2 * round(1.35 * width + 0.15 * length), 2 * round(1.3 * length)
    quilt = np.zeros((4, side, side), np.float32)
    for index, cell in enumerate(random.permutation(rows * columns)):
        chosen, slant = index % _CHOSEN, random.uniform(-0.17, 0.17)
        angle = (brushwork.angles[chosen] - slant) * steered + np.pi * random.randint(2)
        dab = _cut(source, brushwork.places[chosen], angle, zoom, shape)
        dab[0] += tone * _LEVELS * random.standard_normal()
        dab[1:] += hues[chosen, :, None, None]
        depth = _depth(shape, length * random.uniform(0.85, 1.2), width * random.uniform(0.8, 1.2), slant)
        share = np.clip(0.5 + (3.5 + 10 * faintness) * depth, 0, 1)
        dab[0, 1:-1] += faintness * _RIM * _LEVELS * (share[2:] - share[:-2])  # lit above and shaded below
        row, column = divmod(cell, columns)
        top, left = (row + random.uniform(0, 0.5)) / rows, (column + 0.382 * row + random.uniform(0, 0.4)) / columns
        _lay(quilt, dab, share, int(top * side) % side, int(left * side) % side)
    return as_levels(quilt.transpose(1, 2, 0)), brushwork.contrast


def as_levels(detail: np.ndarray) -> np.ndarray:
    """(side, side, 4) around 0, scaled to the contrast that networks expect of a quilt."""
    levels = 42 / detail[..., 0].std() * detail
    levels[..., 1:] = np.round(levels[..., 1:] / _COLOUR_STEP) * _COLOUR_STEP
    return (levels + 128).clip(0, 255).astype(np.uint8, order="C")


def _blur(painting: np.ndarray, radius: float) -> np.ndarray:
    return np.asarray(Image.fromarray(painting).filter(ImageFilter.GaussianBlur(radius)), np.float32)


def _evened(detail: np.ndarray, random: np.random.RandomState) -> Image.Image:
    """Brightness and colour in four channels, with weak and strong areas brought nearer in contrast."""
    light = detail @ LUMA
    grained = light + 0.7 * random.standard_normal(light.shape).astype(np.float32)  # a blank area still has texture
    detail = np.dstack([grained, detail - light[..., None]])
    energy = blurred(np.square(detail) @ np.array([1, 1 / 3, 1 / 3, 1 / 3], np.float32), 14).clip(0)
    levels = detail * (_LEVELS / np.sqrt(energy + 0.12 * energy.mean()))[..., None] + 128.5
    return Image.frombytes("CMYK", light.shape[::-1], levels.clip(0, 255).astype(np.uint8).tobytes())


def _brushwork(detail: np.ndarray, fine: np.ndarray, random: np.random.RandomState) -> _Brushwork:
    """Finds the places that hold most of one kind of brushwork, and least of objects."""
    shape = np.array(detail.shape[:2])
    places = (random.uniform(0.06, (0.9, 0.94), (_CANDIDATES, 2)) * shape).astype(int)  # signatures are near the edges

    def around(plane: np.ndarray, reach: float = 10) -> np.ndarray:
        return blurred(halved(halved(plane)), reach / 4)[tuple((places // 4).T)]

    light = detail @ LUMA
    down, across = np.gradient(blurred(light, 0.8))
    cosine, sine = around(down**2 - across**2), around(-2 * down * across)  # of twice the angle
    parallel = np.hypot(cosine, sine) / (around(down**2 + across**2) + 0.3)
    thin, broad = (np.square(each) @ LUMA + 2 for each in (fine, detail - fine))
    energies = np.log([around(thin), around(broad)])
    # Kurtosis is high where one outline lies on a calm area, and objects have more coarse detail than strokes have.
    kurtosis = around((thin + broad) ** 2, 14).clip(16) / around(thin + broad, 14) ** 2
    unlike = np.log(kurtosis) + 0.5 * energies[1] - 0.15 * energies[0] - 1.7 * parallel
    unlike += 1.5 * (np.log(0.15 * thin.mean()) - energies[0]).clip(0)  # blank paper has no strokes
    blots = around(np.square(detail - light[..., None]) @ LUMA, 18)  # of colour, such as a sun or a seal
    unlike += 9 * (blots > np.quantile(blots, 1 - _BLOTTED_SHARE) + 1)
    # A few dabs of another kind would stand out in a sky.
    usual = np.median(energies[:, np.argsort(unlike)[: 2 * _CHOSEN]], 1, keepdims=True)
    chosen = np.sort(np.argsort(unlike + 0.7 * np.abs(energies - usual).mean(0))[:_CHOSEN])
    contrast = np.sqrt(np.median(around(light**2, 16)[chosen]).clip(0))
    breadth = np.median((energies[1] - energies[0] + 1.5 * parallel)[chosen])
    return _Brushwork(places[chosen], np.arctan2(sine, cosine)[chosen] / 2, float(contrast), float(breadth))


def _hues(painting: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(places, 3): how the hue at each place differs from the area around it. Near 0 for a drawing."""
    small = np.asarray(Image.fromarray(painting).reduce(4))
    colours = (_blur(small, 0.7) - _blur(small, 11))[tuple(places.T // 4)]
    colours -= colours.mean(0)
    light = colours @ LUMA
    hues = colours - light[:, None]
    return (hues / np.sqrt(np.mean(hues**2) + 0.25 * np.mean(light**2) + 1)).clip(-2, 2)


def _cut(source: Image.Image, place: np.ndarray, angle: float, zoom: float, shape: tuple[int, int]) -> np.ndarray:
    """(4, *shape) around 0, in which the direction `angle` runs across."""
    cosine, sine, down, across = np.cos(angle) / zoom, np.sin(angle) / zoom, shape[0] / 2, shape[1] / 2
    left, top = place[1] - across * cosine + down * sine, place[0] - across * sine - down * cosine
    matrix = cosine, -sine, left, sine, cosine, top
    dab = source.transform(shape[::-1], Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC, fillcolor=(128,) * 4)
    return np.subtract(np.asarray(dab).transpose(2, 0, 1), 128, dtype=np.float32, order="C")


def _depth(shape: tuple[int, int], length: float, width: float, slant: float) -> np.ndarray:
    """1 at the centre of a rounded oblong with these half sides, 0 on its edge, and less outside it."""
    down, across = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in shape)
    along, aside = np.square(across / length), np.square((down[:, None] - slant * across) / width)
    return 1 - np.sqrt(np.sqrt(along * along + aside * aside))


def _lay(quilt: np.ndarray, dab: np.ndarray, share: np.ndarray, top: int, left: int) -> None:
    """Lays a dab over the quilt, and round its edges. Shares whose squares add up to 1 keep the contrast."""
    side, kept, added = quilt.shape[1], np.sqrt(1 - share * share), share * dab
    for row in (top, top - side):
        for column in (left, left - side):
            part = np.s_[..., max(0, -row) : side - row, max(0, -column) : side - column]
            height, width = kept[part].shape
            under = quilt[:, max(0, row) :, max(0, column) :][:, :height, :width]
            under *= kept[part]
            under += added[part]
