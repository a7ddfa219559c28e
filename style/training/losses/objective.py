"""What training minimises: the losses, and the features that they read."""

from dataclasses import dataclass

import chainer
import chainer.functions as F
import numpy as np

from style.nn.arrays import Array, xp_of
from style.nn.convolution import FrozenConvolution
from style.nn.filters import Filter
from style.nn.pooling import AveragePool
from style.predictor.statistics import strokes_of
from style.training.colour_table import to_unit
from style.training.losses.colour import OPPONENTS, HistogramLoss, NearestColourLoss
from style.training.losses.direction import direction_loss, wanted_directions
from style.training.losses.networks import ResNet50, Vgg16
from style.training.losses.perceptual import Loss, StyleLoss, content_loss, grid_loss, variation_loss
from style.training.losses.weights import LOSS_WEIGHTS
from style.weights.pretrained import DEVIATION, MEAN, Weights

_STORED_HISTOGRAM = "palette"  # its key in snapshots
_HIGH_PASS = np.pad(np.ones((1, 1), np.float32), 2) - 1 / 25  # what keeps eyes and mouths
# The floors of `content_loss`. That of the features is a share of their mean variance in the painting.
_FEATURE_FLOOR, _BRIGHTNESS_FLOOR, _DETAIL_FLOOR = 0.2, 0.1, 0.03


@dataclass(frozen=True)
class LossScales:
    """The user's multipliers on the tuned weights."""

    content: float = 1.0
    style: float = 1.0
    variation: float = 1.0


def _halved(x: Array) -> chainer.Variable:
    return AveragePool()(x)


def _filtered(channels: Filter, x: chainer.Variable) -> chainer.Variable:
    return FrozenConvolution(channels, None, relu=False)(x)


class Objective(chainer.Chain):
    """The weighted sum of all losses for one painting.

    Its parameters are the running errors of the style losses. It stays on the device where it was made.
    """

    def __init__(self, name: str, weights: Weights, painting: Array, scales: LossScales) -> None:
        """Measures `painting`, uint8 (height, width, 3) on the current device."""
        super().__init__()
        xp = xp_of(painting)
        self._weights, self.scales = LOSS_WEIGHTS[name], scales
        network_type = Vgg16 if name.startswith("vgg16") else ResNet50
        self._network = network_type(weights, xp)
        self._scale, self._shift = xp.asarray(127.5 / DEVIATION), xp.asarray((127.5 - MEAN) / DEVIATION)
        self._colours, self._luma, self._hue = (
            Filter(xp.asarray(part[None, None])) for part in (OPPONENTS, *np.split(OPPONENTS, [1], 1))
        )
        self._detail = Filter(xp.asarray(_HIGH_PASS[..., None, None] * OPPONENTS[:, :1]), pad=2, edge=True)
        both_ways = to_unit(xp.concatenate([painting[None], painting[None, :, ::-1]]))  # so no diagonal is favoured
        with chainer.no_backprop_mode():
            shapes, features, small = self._read(chainer.Variable(self._normalised(both_ways)))
        self._styles = {key: StyleLoss(feature.array) for key, (feature, _) in features.items()}
        self._strokes = strokes_of((chainer.cuda.to_cpu(painting) - MEAN) / DEVIATION)
        self._content_floor = _FEATURE_FLOOR * StyleLoss(shapes.array).spread / shapes.shape[3]
        self._histogram = HistogramLoss(_halved(small).array)
        self._nearest_colour = NearestColourLoss(self._colours(_halved(small).array))
        for key, style in self._styles.items():
            self.add_param(key, (len(style.mean) + 1, len(style.mean)), np.float32, 0)
        self.add_param(_STORED_HISTOGRAM, (1, len(self._histogram.shares)), np.float32, 0)
        self.to_device(chainer.backend.get_device_from_array(painting))

    def forward(self, painted: chainer.Variable, photos: Array, swirls: Array | None) -> dict[str, chainer.Variable]:
        """The weighted terms for pictures and the photos that they should keep, both RGB from -1 to 1.

        `swirls` is their pattern, uint8 with one channel, if strokes are to follow it.
        """
        weights, scales, picture = self._weights, self.scales, self._normalised(painted)
        shapes, features, small = self._read(picture)
        with chainer.no_backprop_mode():
            original, name = self._normalised(photos), weights.content_feature
            original_half = _halved(original).array
            original_small = _halved(original_half).array
            wanted_shapes = self._network(original_half if weights.coarse_content else original, [name])[name].array
        style = [
            Loss(weight, self._styles[key], weights.sample_share)(feature, self[key])
            for key, (feature, weight) in features.items()
        ]
        histogram = Loss(weights.histogram, self._histogram, weights.histogram_sample_share)
        hues = Loss(weights.nearest_colour, self._nearest_colour, self._colours(original_small))
        style += [histogram(_halved(small), self[_STORED_HISTOGRAM]), hues(_filtered(self._hue, small))]
        if swirls is not None:
            style += self._direction_terms(picture, original, swirls)
        content = [Loss(weights.content, content_loss, wanted_shapes, self._content_floor)(shapes)]
        for weight, channels, floor in (
            (weights.brightness, self._luma, _BRIGHTNESS_FLOOR),
            (weights.detail, self._detail, _DETAIL_FLOOR),
        ):
            content.append(Loss(weight, content_loss, channels(original_small), floor)(_filtered(channels, small)))
        variation = Loss(scales.variation * weights.variation, variation_loss)(picture)
        return {
            "style": scales.style * F.add(*style),
            "content": scales.content * F.add(*content),
            "smoothness": variation + Loss(weights.grid, grid_loss)(picture),
        }

    def _direction_terms(self, picture: chainer.Variable, original: Array, swirls: Array) -> list[chainer.Variable]:
        """At a half and a quarter of the size. At full size, hairlines would satisfy them."""
        luma, terms = _filtered(self._luma, picture), []
        planes = [self._luma(original), swirls.astype(np.float32) / 64]
        for _ in range(2):
            luma, planes = _halved(luma), [_halved(plane).array for plane in planes]
            loss = Loss(self._weights.direction, direction_loss, wanted_directions(*planes), self._strokes.length)
            terms.append(loss(luma))
        return terms

    def _normalised(self, pictures: Array) -> Array:
        """RGB from -1 to 1 as the loss networks read it."""
        return pictures * self._scale + self._shift

    def _read(self, picture: chainer.Variable) -> tuple[chainer.Variable, dict[str, tuple], chainer.Variable]:
        """The content feature, each style feature with its weight, and the picture at a quarter of its size."""
        weights, half = self._weights, _halved(picture)
        fine_names = weights.fine if weights.coarse_content else {*weights.fine, weights.content_feature}
        fine, coarse = self._network(picture, fine_names), self._network(half, weights.coarse)
        features = {f"fine-{name}": (fine[name], weight) for name, weight in weights.fine.items()}
        features |= {f"coarse-{name}": (coarse[name], weight) for name, weight in weights.coarse.items()}
        return (coarse if weights.coarse_content else fine)[weights.content_feature], features, _halved(half)
