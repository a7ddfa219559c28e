"""Sews a seamless square of a painting's brushwork, without its subject, from overlapping dabs cut out of it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from style.predictor.statistics import LUMA, blurred, halved

SIDE = 576
_CANDIDATES, _CHOSEN = 2400, 480
_DETAIL_RADIUS, _FINE_RADIUS = 9, 3
# How to cut dabs from a painting with only a grain, with fine strokes, with plain strokes, and with broad areas:
_BREADTHS = -1.8, -1.0, -0.5, 1.1
_ZOOMS = 1.7, 1.6, 1.45, 1.45  # fine strokes would show only close up
_WIDTHS = 13.0, 20.0, 20.0, 18.0  # half of a dab's
_TONES = 0.6, 0.35, 0.25, 0.35  # how much dabs differ in brightness, without which a grain looks like noise
# Contrasts in levels. Smooth paint stays smooth. Faint brushwork would leave a tinted photo, so its dabs get sharp
# edges, a rim, and a tone and hue of their own.
_SMOOTH, _FAINT, _STRONG = 5.5, 10, 28
_ADDED_TONE, _ADDED_HUE, _RIM = 0.15, 0.42, 0.35
_SLANT = 0.17  # in radians, by which dabs differ
_LEAST_PARALLEL = 0.28  # marks that are less so are dots
_LEAST_LEAN = 0.2  # of 1, which strokes have that all lie on one diagonal
_BLOTTED_SHARE = 0.1
_LEVELS = 36  # for a detail of 1, while dabs are cut
_COLOUR_STEP = 4  # coarser levels make a model file a fifth smaller


@dataclass(frozen=True)
class _Dabs:
    """How dabs are cut and laid. Sizes are half sides in pixels."""

    width: float
    length: float
    zoom: float
    sharpness: float = 3.5  # of their edges
    tone: float = 0
    hue: float = 0
    rim: float = 0
    turned: bool = True  # so that all strokes run across


class Brushwork:
    """The places in a uint8 RGB painting that hold most of one kind of brushwork, and least of objects."""

    def __init__(self, painting: np.ndarray) -> None:
        self._random = np.random.RandomState(0)  # its stream never changes
        lacking = [(0, max(0, 128 - each)) for each in painting.shape[:2]]
        self._painting = np.pad(painting, [*lacking, (0, 0)], "symmetric")
        self._detail, fine = (self._painting - _blur(self._painting, each) for each in (_DETAIL_RADIUS, _FINE_RADIUS))
        shares = self._random.uniform(0.06, (0.9, 0.94), (_CANDIDATES, 2))  # signatures are near the edges
        self._places = (shares * self._painting.shape[:2]).astype(int)

        light = self._detail @ LUMA
        down, across = np.gradient(blurred(light, 0.8))
        cosine, sine = self._around(down**2 - across**2), self._around(-2 * down * across)  # of twice the angle
        parallel = np.hypot(cosine, sine) / (self._around(down**2 + across**2) + 0.3)
        thin, broad = (np.square(each) @ LUMA + 2 for each in (fine, self._detail - fine))
        energies = np.log([self._around(thin), self._around(broad)])
        chosen = self._choose(thin, broad, energies, parallel)
        self.contrast = float(np.sqrt(np.median(self._around(light**2, 16)[chosen]).clip(0)))  # a deviation in levels
        self.calm_contrast = float(np.sqrt(np.quantile(self._around(light**2), 0.2).clip(0)))
        self.smoothness = float(np.interp(self.contrast, (_SMOOTH, _FAINT), (1, 0)))
        self.breadth = np.median((energies[1] - energies[0] + 1.5 * parallel)[chosen])  # coarse and parallel detail
        self.is_dotted = bool(np.median(parallel[chosen]) < _LEAST_PARALLEL and not self.smoothness)
        self._places, self._angles = self._places[chosen], np.arctan2(sine, cosine)[chosen] / 2
        lean = np.sin(2 * self._angles).mean()
        self.diagonal = int(np.sign(lean) * (abs(lean) > _LEAST_LEAN))  # 1 falls to the right, and -1 rises

    def quilt(self, steered: bool) -> np.ndarray:
        """uint8 (side, side, 4) around 128: the detail of brightness, then what that leaves of red, green and blue.

        The strokes of a `steered` quilt all run across. Otherwise they lie as they do in the painting.
        """
        zoom, width, tone = (float(np.interp(self.breadth, _BREADTHS, each)) for each in (_ZOOMS, _WIDTHS, _TONES))
        if not steered:
            return as_levels(self._sew(_Dabs(_WIDTHS[1], 41, zoom, tone=tone, turned=False)))
        faint, smooth = float(np.interp(self.contrast, (_FAINT, _STRONG), (1, 0))), self.smoothness
        dabs = _Dabs(
            width * (1 + 0.3 * smooth),
            (19 + 1.1 * width) * (1 + 0.15 * faint + 0.7 * smooth),
            zoom,
            sharpness=(3 + 5 * faint) * (1 - 0.9 * smooth),
            tone=tone + _ADDED_TONE * faint + 0.6 * smooth,
            hue=_ADDED_HUE * faint * (1 + smooth),
            rim=_RIM * faint * (1 - smooth),
        )
        return as_levels(self._sew(dabs))

    def washes(self) -> np.ndarray:
        """(side, side, 4) with a deviation of 1 in brightness: broad, soft dabs, which lie as in the painting."""
        detail = self._sew(_Dabs(30, 55, 1.2, sharpness=3, tone=0.5, hue=0.5, turned=False))
        return detail / detail[..., 0].std()

    def hatching(self, boldness: float, pen: float) -> np.ndarray:
        """(side, side) with a deviation of 1: the painting's lines, along its `diagonal` or across, without its blots.

        Both arguments are from 0 to 1. A pen's lines are narrower than the paper between them.
        """
        widening = np.hypot(1, self.diagonal)  # shearing draws lines closer
        light = self._sew(_Dabs(width=14, length=45, zoom=(0.9 + 0.4 * boldness) * widening))[..., 0]
        spacing = (1.3 + 2.7 * boldness) * widening
        light = blurred(light, 0.3, stretch=18) - (0.8 + 0.2 * pen) * blurred(light, spacing, stretch=5.4 / spacing)
        light /= np.sqrt(blurred(light**2, 7).clip(0) + 0.15 * light.var())
        down, across = np.indices(light.shape)
        light = light[(down - self.diagonal * across) % SIDE, across] / light.std()
        return light - 0.14 * pen * (light.clip(None, 0) ** 2 - 0.5)

    def _around(self, plane: np.ndarray, reach: float = 10) -> np.ndarray:
        """The mean of `plane` near each place."""
        return blurred(halved(halved(plane)), reach / 4)[tuple((self._places // 4).T)]

    def _choose(self, thin: np.ndarray, broad: np.ndarray, energies: np.ndarray, parallel: np.ndarray) -> np.ndarray:
        """The indices of the places that are least like an object, blank paper or a blot."""
        lone_outline = np.log(self._around((thin + broad) ** 2, 14).clip(16) / self._around(thin + broad, 14) ** 2)
        coarse = 0.5 * energies[1] - 0.15 * energies[0]
        blank = (np.log(0.15 * thin.mean()) - energies[0]).clip(0)
        colour = self._around(np.square(self._detail - (self._detail @ LUMA)[..., None]) @ LUMA, 18)
        blot = colour > np.quantile(colour, 1 - _BLOTTED_SHARE) + 1  # such as a sun or a seal
        cost = lone_outline + coarse - 1.7 * parallel + 1.5 * blank + 9 * blot
        usual = np.median(energies[:, np.argsort(cost)[: 2 * _CHOSEN]], 1, keepdims=True)
        unusual = np.abs(energies - usual).mean(0)  # a few dabs of another kind would stand out in a sky
        return np.sort(np.argsort(cost + 0.7 * unusual)[:_CHOSEN])

    def _sew(self, dabs: _Dabs) -> np.ndarray:
        """(side, side, 4) around 0."""
        random, width, length = self._random, dabs.width, dabs.length
        source, hues = _evened(self._detail, random), dabs.hue * _LEVELS * _hues(self._painting, self._places)
        rows, columns = round(SIDE / (1.25 * width)), round(SIDE / (1.2 * length))
        reach = 1 + 0.5 / dabs.sharpness  # a soft edge lies further out
        shape = 2 * round(1.2 * reach * width + 0.15 * length), 2 * round(1.15 * reach * length)
        quilt = np.zeros((4, SIDE, SIDE), np.float32)
        for index, cell in enumerate(random.permutation(rows * columns)):
            chosen, slant = index % _CHOSEN, random.uniform(-_SLANT, _SLANT)
            angle = (self._angles[chosen] - slant) * dabs.turned + np.pi * random.randint(2)
            dab = _cut(source, self._places[chosen], angle, dabs.zoom, shape)
            dab[0] += dabs.tone * _LEVELS * random.standard_normal()
            dab[1:] += hues[chosen, :, None, None]
            depth = _depth(shape, length * random.uniform(0.85, 1.2), width * random.uniform(0.8, 1.2), slant)
            share = np.clip(0.5 + dabs.sharpness * depth, 0, 1)
            dab[0, 1:-1] += dabs.rim * _LEVELS * (share[2:] - share[:-2])  # lit above and shaded below
            row, column = divmod(cell, columns)
            top, left = (row + random.uniform(0, 0.5)) / rows, (column + 0.382 * row + random.uniform(0, 0.4)) / columns
            _lay(quilt, dab, share, int(top * SIDE) % SIDE, int(left * SIDE) % SIDE)
        return quilt.transpose(1, 2, 0)


def make_quilt(painting: np.ndarray, steered: bool) -> np.ndarray:
    return Brushwork(painting).quilt(steered)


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
