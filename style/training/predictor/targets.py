"""What the predicted network should make of a photo, pixel by pixel, in one painting's style."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from style.model import patterns
from style.model.steering import turned
from style.pipeline.skin import colour_likeness
from style.predictor.description import Description
from style.predictor.statistics import LUMA, blurred, halved
from style.training.data import JITTER
from style.training.predictor.abstraction import near_skin, underpainting
from style.training.predictor.palette import Palette, photo_colours

_TONES = 8
_SKIN_GAIN = 0.1  # with less a face looks airbrushed, and with more scratched


@dataclass(frozen=True)
class Batch:
    amount: float
    pixels: np.ndarray  # the network's input
    offset: np.ndarray  # of the part that the losses see. The rest are of that part:
    quilt: np.ndarray
    underpainting: np.ndarray
    weights: np.ndarray  # how much each of its pixels counts
    colours: np.ndarray  # the underpainting in the painting's palette, at a quarter of the size
    skin: np.ndarray  # from 0 to 1, at that size
    gains: np.ndarray  # how strongly the quilt should show in each pixel


class Targets:
    def __init__(self, painting: np.ndarray, description: Description, photos: np.ndarray) -> None:
        """`painting` is RGB from -1 to 1, and `photos` are the `photo_colours` of many."""
        self.contrast = float(np.sqrt(painting.var((0, 1)).mean())) + 0.03
        self._pattern = turned(description.quilt) if description.steered else description.quilt[:, :, None]
        self._gain = max(0.22, 0.115 + 0.9 * description.relief)
        self._on_skin = min(0.45, _SKIN_GAIN / self._gain)
        self._quilt_gain = min(0.75, 1.1 * description.relief / self.contrast)
        self._palette = Palette(halved(halved(painting))[::2, ::2], photos)
        light = painting @ LUMA
        detail = light - blurred(light, 2.5)
        self.outline = float(np.clip(-1.5 * np.quantile(detail, 0.005) - 0.62, -0.15, 0.9))  # how dark its lines are
        # A drawing's paper and a print's sky are blank, so the same tones of a photo take little of the quilt.
        tones, busy = (blurred(each, sigma)[::3, ::3].ravel() for each, sigma in ((light, 5), (np.abs(detail), 3)))
        by_tone = np.array([np.median(each) for each in np.array_split(busy[tones.argsort()], _TONES)]) + 1e-3
        self._gate_by_tone = np.clip(2.6 * by_tone / by_tone.max(), 0.3, 1) ** 2

    def batch(self, photos: list[np.ndarray], amount: float, random: np.random.Generator) -> Batch:
        """For square uint8 `photos`, whose side is JITTER more than a multiple of 4."""
        places = random.integers(0, len(self._pattern), (len(photos), 2))
        pixels = np.stack(
            [patterns.with_noise(each, self._pattern, *at) for each, at in zip(photos, places, strict=True)]
        )
        offset = random.integers(0, JITTER + 1, 2).astype(np.int32)
        seen = tuple(slice(start, start + len(photos[0]) - JITTER) for start in offset)
        parts = zip(*(self._for_photo(each, seen, amount) for each in pixels), strict=True)
        return Batch(amount, pixels, offset, *map(np.stack, parts))

    def _for_photo(self, pixels: np.ndarray, seen: tuple[slice, ...], amount: float) -> tuple[np.ndarray, ...]:
        photo, quilt = pixels[..., :3], pixels[..., 3:]
        levels = (quilt[..., 0] - np.float32(128)) * self._quilt_gain
        drawn, gate = (each[seen] for each in underpainting(photo, levels, amount, self._on_skin))
        ranks = photo_colours(drawn[::2, ::2] / np.float32(127.5) - 1)[:, 0].reshape(len(drawn) // 2, -1)
        gate *= np.interp(ranks, (np.arange(_TONES) + 0.5) / _TONES, self._gate_by_tone).repeat(2, 0).repeat(2, 1)
        small = Image.fromarray(drawn).reduce(4)
        skin, weights = colour_likeness(small), 1 + 1.5 * near_skin(photo)[seen][..., None]
        colours = self._palette(np.asarray(small) / np.float32(127.5) - 1, skin)
        return quilt[seen], drawn, weights, colours, skin, self._gain * gate[..., None]
