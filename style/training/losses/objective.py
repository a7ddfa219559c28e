"""What training minimises: the losses, and the features that they read."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import chainer
import chainer.functions as F
import numpy as np

from style.nn.arrays import Array
from style.nn.convolution import FrozenConvolution
from style.nn.filters import Filter
from style.nn.pooling import AveragePool
from style.predictor.statistics import OPPONENTS, strokes_of
from style.training.losses import direction, perceptual
from style.training.losses.colour import NearestColourLoss, histogram_loss, histogram_of
from style.training.losses.networks import ResNet50, Vgg16
from style.training.losses.perceptual import Loss
from style.training.losses.weights import LOSS_WEIGHTS
from style.weights.pretrained import DEVIATION, MEAN, Weights

_STORED_HISTOGRAM = "palette"  # its key in snapshots
_HIGH_PASS = np.pad(np.ones((1, 1), np.float32), 2) - 1 / 25  # what keeps eyes and mouths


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
        xp = chainer.backend.get_array_module(painting)
        self._weights, self.scales = LOSS_WEIGHTS[name], scales
        network_type = Vgg16 if name.startswith("vgg16") else ResNet50
        self._network = network_type(weights, xp)
        self._scale, self._shift = xp.asarray(127.5 / DEVIATION), xp.asarray((127.5 - MEAN) / DEVIATION)
        self._colours, self._luma, self._hue = (
            Filter(xp.asarray(part[None, None])) for part in (OPPONENTS, *np.split(OPPONENTS, [1], 1))
        )
        self._detail = Filter(xp.asarray(_HIGH_PASS[..., None, None] * OPPONENTS[:, :1]), pad=2, edge=True)
        both_ways = xp.concatenate([painting[None], painting[None, :, ::-1]])  # so that no diagonal is favoured
        both_ways = both_ways.astype(np.float32) / 127.5 - 1
        with chainer.no_backprop_mode():
            shapes, features, small = self._read(chainer.Variable(self._normalised(both_ways)))
        self.targets = {key: perceptual.style_target_of(feature.array) for key, (feature, _) in features.items()}
        self._strokes = strokes_of((chainer.cuda.to_cpu(painting) - MEAN) / DEVIATION)
        self._content_floor = 0.2 * perceptual.style_target_of(shapes.array).spread / shapes.shape[3]
        errors = {key: (len(target.mean) + 1, len(target.mean)) for key, target in self.targets.items()}
        self._histogram = histogram_of(_halved(small).array)
        self._nearest_colour = NearestColourLoss(self._colours(_halved(small).array))
        errors[_STORED_HISTOGRAM] = 1, len(self._histogram.shares)
        for key, shape in errors.items():
            self.add_param(key, shape, np.float32, 0)
        self.to_device(chainer.backend.get_device_from_array(painting))

    @contextlib.contextmanager
    def half_precision(self, half: bool) -> Iterator[None]:
        """Meanwhile the loss network runs in float16, if `half`. The caller must look out for overflow."""
        self._network.half = half
        try:
            yield
        finally:
            self._network.half = False

    def forward(self, painted: chainer.Variable, photos: Array, swirls: Array | None) -> dict[str, chainer.Variable]:
        """The weighted terms for pictures and the photos that they should keep, both RGB from -1 to 1.

        `swirls` is their noise, uint8 with one channel, if strokes are to follow it.
        """
        weights, scales, picture = self._weights, self.scales, self._normalised(painted)
        shapes, features, small = self._read(picture)
        with chainer.no_backprop_mode():
            original = chainer.Variable(self._normalised(photos), requires_grad=False)
            original_small = _halved(_halved(original)).array
        style = [
            self._on_average(key, feature, weight, perceptual.style, self.targets[key], weights.sample_share)
            for key, (feature, weight) in features.items()
        ]
        style += self._colour_terms(small, original_small)
        if swirls is not None:
            style += self._direction_terms(picture, original.array, swirls)
        content = [self._shapes_term(shapes, original)]
        for weight, channels, floor in ((weights.brightness, self._luma, 0.1), (weights.detail, self._detail, 0.03)):
            loss = Loss(scales.content * weight, perceptual.content, channels(original_small), floor)
            content.append(loss(_filtered(channels, small)))
        variation = Loss(scales.variation * weights.variation, perceptual.variation)
        smoothness = variation(picture) + Loss(weights.grid, perceptual.grid_loss)(picture)
        return {"style": F.add(*style), "content": F.add(*content), "smoothness": smoothness}

    def _on_average(
        self, key: str, x: chainer.Variable, weight: float, function: Callable[..., Any], *arguments: Any
    ) -> chainer.Variable:
        """A style loss that the crops must meet on average, with the running error of this `key`."""
        return Loss(weight * self.scales.style, function, *arguments)(x, self[key])

    def _shapes_term(self, shapes: chainer.Variable, original: chainer.Variable) -> chainer.Variable:
        name, weight = self._weights.content_feature, self.scales.content * self._weights.content
        seen = _halved(original.array) if self._weights.coarse_content else original
        with chainer.no_backprop_mode():
            wanted = self._network(seen, [name])[name].array
        return Loss(weight, perceptual.content, wanted, self._content_floor)(shapes)

    def _colour_terms(self, small: chainer.Variable, original: Array) -> list[chainer.Variable]:
        weights, weight = self._weights, self.scales.style
        arguments = histogram_loss, self._histogram, weights.histogram_sample_share
        histogram = self._on_average(_STORED_HISTOGRAM, _halved(small), weights.histogram, *arguments)
        hues = Loss(
            weight * weights.nearest_colour,
            self._nearest_colour.mismatch,
            self._nearest_colour.hues_for(self._colours(original)),
        )
        return [histogram, hues(_filtered(self._hue, small))]

    def _direction_terms(self, picture: chainer.Variable, original: Array, swirls: Array) -> list[chainer.Variable]:
        """At a half and a quarter of the size. At full size, hairlines would satisfy them."""
        luma, weight = _filtered(self._luma, picture), self.scales.style * self._weights.direction
        guides, terms = [self._luma(original), swirls.astype(np.float32) / 64], []
        for _ in range(2):
            luma, guides = _halved(luma), [_halved(guide).array for guide in guides]
            terms.append(Loss(weight, direction.direction_loss, direction.guide(*guides), self._strokes.length)(luma))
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
