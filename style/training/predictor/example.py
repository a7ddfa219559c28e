"""One painting as the predictor trains on it: its description, its quilt, and its losses."""

import dataclasses

import chainer
import chainer.functions as F
import numpy as np
from PIL import Image

from style.model import noise
from style.model.painting_statistics import LUMA, OPPONENTS, blurred, halved
from style.nn.gate import QuiltGate
from style.nn.network import Network
from style.nn.pooling import AveragePool
from style.pipeline.skin import colour_likeness
from style.predictor import network
from style.predictor.description import LAYERS, describe_from
from style.training.data import JITTER
from style.training.losses.networks import LossNetwork
from style.training.losses.objective import LossScales, Objective
from style.training.losses.perceptual import Loss
from style.training.predictor.abstraction import underpainting
from style.training.predictor.losses import patch_loss, patch_quantiles, recoloured, slope_loss
from style.training.predictor.palette import Palette, photo_colours
from style.training.updater import penalised_output

UNGATED = dataclasses.replace(network.ARCHITECTURE, layers=network.ARCHITECTURE.layers[:-1])
_PATCH_WEIGHT, _UNDERPAINTING_WEIGHT, _GATE_WEIGHT, _COLOUR_WEIGHT = 4.0, 11.0, 4.5, 12.0
_COLOUR_SCALES = np.array([1.5, 0.9, 0.9], np.float32)
_TONES = 8
Terms = dict[str, chainer.Variable]


@dataclasses.dataclass(frozen=True)
class Batch:
    pixels: np.ndarray  # the network's input
    offset: np.ndarray  # of the part that the losses see. The rest are of that part:
    quilt: np.ndarray
    wanted: np.ndarray  # the underpainting
    colours: np.ndarray  # that in the painting's palette, at a quarter of the size
    gate: np.ndarray  # the share of the quilt that each pixel should take
    amount: float


class Example:
    def __init__(self, painting: np.ndarray, resnet: LossNetwork, photos: np.ndarray) -> None:
        """`photos` are the `photo_colours` of many."""
        self.objective = Objective("predictor", resnet, painting, LossScales())
        targets = self.objective.targets  # they hold what `describe` would measure again
        self.description = describe_from(
            painting, {key: (targets[key].mean, targets[key].covariance) for key in LAYERS}
        )
        self._measure(painting, photos)

    def _measure(self, painting: np.ndarray, photos: np.ndarray) -> None:
        scaled = painting / np.float32(127.5) - 1
        self._palette = Palette(halved(halved(scaled))[::2, ::2], photos)
        self._patches = [patch_quantiles(each) for each in (scaled, halved(scaled), halved(halved(scaled)))]
        self._outline, self._busy = _lines_and_strokes(scaled @ LUMA)
        self._contrast = float(np.sqrt(scaled.var((0, 1)).mean())) + 0.03

    def batch(self, photos: list[np.ndarray], amount: float, random: np.random.Generator) -> Batch:
        quilt = self.description.quilt
        pixels = np.stack([noise.with_noise(each, quilt, *random.integers(0, len(quilt), 2)) for each in photos])
        offset, side = random.integers(0, JITTER + 1, 2).astype(np.int32), len(photos[0]) - JITTER
        seen = slice(None), *(slice(start, start + side) for start in offset)
        gain = np.float32(min(0.75, 1.1 * self.description.relief / self._contrast))
        drawn = [underpainting(each[..., :3], (each[..., 3] - np.float32(128)) * gain, amount) for each in pixels]
        wanted, gate = (np.stack(each)[seen] for each in zip(*drawn, strict=True))
        ranks = np.stack([photo_colours(each / np.float32(127.5) - 1)[:, 0] for each in wanted[:, ::2, ::2]])
        busy = np.interp(ranks, (np.arange(_TONES) + 0.5) / _TONES, self._busy).reshape(len(wanted), side // 2, -1)
        gate *= busy.repeat(2, 1).repeat(2, 2)
        colours = np.stack([self._coloured(each) for each in wanted])
        return Batch(pixels, offset, pixels[seen][..., 3:], wanted, colours, gate[..., None], amount)

    def _coloured(self, photo: np.ndarray) -> np.ndarray:
        small = Image.fromarray(photo).reduce(4)
        return self._palette(np.asarray(small) / np.float32(127.5) - 1, colour_likeness(small))

    def terms(self, painter: Network, batch: Batch) -> Terms:
        """The weighted losses of an ungated network."""
        ungated, penalty = penalised_output(painter, batch.pixels, batch.offset)
        output = QuiltGate(painter.from_pixels(batch.quilt))(ungated)
        self.objective.scales = LossScales(style=batch.amount)
        terms = self.objective(output, batch.wanted, batch.quilt[..., :1])
        under, scales = F.tanh(F.split_axis(ungated, [3], 3)[0]), [F.tanh(output)]
        for _ in range(2):
            scales.append(AveragePool()(scales[-1]))
        patches = (Loss(_PATCH_WEIGHT * batch.amount, patch_loss, quantiles) for quantiles in self._patches)
        wanted = np.stack([recoloured(*pair, self._outline) for pair in zip(batch.wanted, under.array, strict=True)])
        crossing = F.mean(F.square(scales[0] - under) * (1 / batch.gate - 1).clip(0, 14).repeat(3, 3))
        colours = F.matmul(
            (AveragePool()(AveragePool()(under)) - batch.colours).reshape(-1, 3), OPPONENTS * _COLOUR_SCALES
        )
        return terms | {
            "colours": F.mean(abs(colours)) * (_COLOUR_WEIGHT * batch.amount**0.5 / self._contrast),
            "patches": F.add(*(loss(scale) for loss, scale in zip(patches, scales, strict=True))),
            "underpainting": Loss(_UNDERPAINTING_WEIGHT / self._contrast, slope_loss, wanted)(under),
            "gate": crossing * (_GATE_WEIGHT * batch.amount**0.5 / (self.description.relief + 0.02) ** 2),
            "outliers": penalty,
        }

    def copying_terms(self, painter: Network, batch: Batch, teacher: Network) -> Terms:
        """The distance from the underpainting in `teacher`'s colours, with its gains. This needs no loss network."""
        with chainer.no_backprop_mode():
            taught = penalised_output(teacher, batch.pixels, batch.offset)[0].array
        ungated, penalty = penalised_output(painter, batch.pixels, batch.offset)
        colours, gains = F.split_axis(ungated, [3], 3)
        under, wanted = F.tanh(colours), np.stack(list(map(recoloured, batch.wanted, np.tanh(taught[..., :3]))))
        return {
            "underpainting": Loss(1 / self._contrast, slope_loss, wanted)(under),
            "colours": F.mean_absolute_error(under, wanted) * (0.4 / self._contrast),
            "gate": F.mean_absolute_error(gains, 1.25 * taught[..., 3:] * batch.gate) * (0.2 / self.description.relief),
            "outliers": 0.2 * penalty,
        }


def _lines_and_strokes(light: np.ndarray) -> tuple[float, np.ndarray]:
    """How dark a painting's outlines are, and the share of the quilt for each of its tones, from dark to light.

    A drawing's paper and a print's sky are blank, and so should the lightest parts of a photo be.
    """
    detail = light - blurred(light, 2.5)
    tones, busy = (blurred(each, sigma)[::3, ::3].ravel() for each, sigma in ((light, 5), (np.abs(detail), 3)))
    by_tone = np.array([np.median(each) for each in np.array_split(busy[tones.argsort()], _TONES)]) + 1e-3
    outline = np.clip(-1.5 * np.quantile(detail, 0.005) - 0.62, -0.15, 0.9)
    return float(outline), np.clip(2 * by_tone / by_tone.max(), 0.3, 1) ** 2
