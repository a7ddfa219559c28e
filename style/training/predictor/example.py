"""One painting as the predictor trains on it: its description, and the sum of its losses."""

import dataclasses

import chainer
import chainer.functions as F
import numpy as np

from style.nn.gate import QuiltGate
from style.nn.network import Network
from style.nn.pooling import AveragePool
from style.predictor import network
from style.predictor.description import LAYERS, describe_from
from style.predictor.statistics import OPPONENTS, halved
from style.training.losses.networks import LossNetwork
from style.training.losses.objective import LossScales, Objective
from style.training.losses.perceptual import Loss
from style.training.predictor.losses import patch_loss, patch_quantiles, recoloured, slope_loss
from style.training.predictor.targets import Batch, Targets
from style.training.updater import penalised_output

# The losses read the picture both before and after the gate.
UNGATED = dataclasses.replace(network.ARCHITECTURE, layers=network.ARCHITECTURE.layers[:-1])
_PATCH_WEIGHT, _UNDERPAINTING_WEIGHT, _GATE_WEIGHT, _COLOUR_WEIGHT = 4.0, 11.0, 7.0, 12.0
_SKIN_HUE_WEIGHTS = np.array([0, 4, 4], np.float32)  # added on skin, where a wrong hue is seen at once
_SMOOTH = 0.13  # with less relief than this, a painting counts for less, or its style would blur faces
_QUILT_SIDE = 192  # more than a crop
_GAINS = np.array([1, 1, 1, 1.2], np.float32)  # of red, green, blue and the tint
_COLOUR_AXES = OPPONENTS * np.array([1.5, 0.9, 0.9], np.float32)


class Example:
    def __init__(self, painting: np.ndarray, resnet: LossNetwork, photos: np.ndarray) -> None:
        """`painting` is uint8 RGB, and `photos` are the `photo_colours` of many."""
        self._objective = Objective("predictor", resnet, painting, LossScales())
        measured = self._objective.targets  # what `describe` would measure again
        features = {key: (measured[key].mean, measured[key].covariance) for key in LAYERS}
        self.description, scaled = describe_from(painting, features, _QUILT_SIDE), painting / np.float32(127.5) - 1
        self.targets = Targets(scaled, self.description, photos)
        self._patches = [patch_quantiles(each) for each in (scaled, halved(scaled), halved(halved(scaled)))]

    def loss(self, painter: Network, batch: Batch) -> chainer.Variable:
        """The weighted sum of all losses of an UNGATED network."""
        ungated, penalty = penalised_output(painter, batch.pixels, batch.offset)
        output = QuiltGate(painter.from_pixels(batch.quilt))(ungated)
        style = batch.amount * np.clip(self.description.relief / _SMOOTH, 0.35, 1).item()
        self._objective.scales = LossScales(style=style)
        terms = [penalty, *self._objective(output, batch.underpainting, batch.quilt[..., :1]).values()]
        unsquashed, gains = F.split_axis(ungated, [3], 3)
        under, picture = F.tanh(unsquashed), F.tanh(output)

        colours = F.matmul((AveragePool()(AveragePool()(under)) - batch.colours).reshape(-1, 3), _COLOUR_AXES)
        colours *= 1 + batch.skin.reshape(-1, 1) * _SKIN_HUE_WEIGHTS
        terms.append(F.mean(abs(colours)) * (_COLOUR_WEIGHT * batch.amount**0.5 / self.targets.contrast))
        pairs = zip(batch.underpainting, under.array, strict=True)
        wanted = np.stack([recoloured(*pair, self.targets.outline) for pair in pairs])
        terms.append(Loss(_UNDERPAINTING_WEIGHT / self.targets.contrast, slope_loss, wanted, batch.weights)(under))
        terms.append(_GATE_WEIGHT * self._gain_loss(gains, under.array, batch))
        for quantiles in self._patches:
            terms.append(Loss(_PATCH_WEIGHT * style, patch_loss, quantiles)(picture))
            picture = AveragePool()(picture)
        return F.add(*terms)

    def copying_loss(self, painter: Network, batch: Batch, teacher: Network) -> chainer.Variable:
        """The distance from the underpainting in `teacher`'s colours. This needs no loss network."""
        with chainer.no_backprop_mode():
            taught = penalised_output(teacher, batch.pixels, batch.offset)[0].array
        ungated, penalty = penalised_output(painter, batch.pixels, batch.offset)
        colours, gains = F.split_axis(ungated, [3], 3)
        under, wanted = F.tanh(colours), np.stack(list(map(recoloured, batch.underpainting, np.tanh(taught[..., :3]))))
        shapes = Loss(1, slope_loss, wanted, batch.weights)(under) + 0.4 * F.mean_absolute_error(under, wanted)
        gate = self._gain_loss(gains, under.array, batch)
        return shapes / self.targets.contrast + 0.2 * (gate + penalty)

    def _gain_loss(self, gains: chainer.Variable, under: np.ndarray, batch: Batch) -> chainer.Variable:
        """Left to the style losses, the quilt fills flat areas and leaves the forms bare."""
        wanted = batch.gains / (1 - 0.68 * np.square(under.mean(3, keepdims=True)))  # tanh hides strokes near its ends
        return F.mean(abs(gains - wanted * _GAINS) * (batch.weights / (self.description.relief + 0.04)))
