"""One painting as the predictor trains on it: its description, and the sum of its losses."""

import dataclasses

import chainer
import chainer.functions as F
import numpy as np

from style.model.painting_statistics import OPPONENTS, halved
from style.nn.gate import QuiltGate
from style.nn.network import Network
from style.nn.pooling import AveragePool
from style.predictor import network
from style.predictor.description import LAYERS, describe_from
from style.training.losses.networks import LossNetwork
from style.training.losses.objective import LossScales, Objective
from style.training.losses.perceptual import Loss
from style.training.predictor.losses import patch_loss, patch_quantiles, recoloured, slope_loss
from style.training.predictor.targets import Batch, Targets
from style.training.updater import penalised_output

# The losses read the picture both before and after the gate.
UNGATED = dataclasses.replace(network.ARCHITECTURE, layers=network.ARCHITECTURE.layers[:-1])
_PATCH_WEIGHT, _UNDERPAINTING_WEIGHT, _GATE_WEIGHT, _COLOUR_WEIGHT = 4.0, 11.0, 4.5, 12.0
_COLOUR_AXES = OPPONENTS * np.array([1.5, 0.9, 0.9], np.float32)


class Example:
    def __init__(self, painting: np.ndarray, resnet: LossNetwork, photos: np.ndarray) -> None:
        """`painting` is uint8 RGB, and `photos` are the `photo_colours` of many."""
        self._objective = Objective("predictor", resnet, painting, LossScales())
        measured = self._objective.targets  # what `describe` would measure again
        features = {key: (measured[key].mean, measured[key].covariance) for key in LAYERS}
        self.description, scaled = describe_from(painting, features), painting / np.float32(127.5) - 1
        self.targets = Targets(scaled, self.description, photos)
        self._patches = [patch_quantiles(each) for each in (scaled, halved(scaled), halved(halved(scaled)))]

    def loss(self, painter: Network, batch: Batch) -> chainer.Variable:
        """The weighted sum of all losses of an UNGATED network."""
        ungated, penalty = penalised_output(painter, batch.pixels, batch.offset)
        output = QuiltGate(painter.from_pixels(batch.quilt))(ungated)
        self._objective.scales = LossScales(style=batch.amount)
        terms = [penalty, *self._objective(output, batch.underpainting, batch.quilt[..., :1]).values()]
        under, picture = F.tanh(F.split_axis(ungated, [3], 3)[0]), F.tanh(output)

        colours = F.matmul((AveragePool()(AveragePool()(under)) - batch.colours).reshape(-1, 3), _COLOUR_AXES)
        terms.append(F.mean(abs(colours)) * (_COLOUR_WEIGHT * batch.amount**0.5 / self.targets.contrast))
        pairs = zip(batch.underpainting, under.array, strict=True)
        wanted = np.stack([recoloured(*pair, self.targets.outline) for pair in pairs])
        terms.append(Loss(_UNDERPAINTING_WEIGHT / self.targets.contrast, slope_loss, wanted, batch.weights)(under))
        unwanted = F.mean(F.square(picture - under) * (1 / batch.gate - 1).clip(0, 14).repeat(3, 3))
        terms.append(unwanted * (_GATE_WEIGHT * batch.amount**0.5 / (self.description.relief + 0.02) ** 2))
        for quantiles in self._patches:
            terms.append(Loss(_PATCH_WEIGHT * batch.amount, patch_loss, quantiles)(picture))
            picture = AveragePool()(picture)
        return F.add(*terms)

    def copying_loss(self, painter: Network, batch: Batch, teacher: Network) -> chainer.Variable:
        """The distance from the underpainting in `teacher`'s colours, with its gains. This needs no loss network."""
        with chainer.no_backprop_mode():
            taught = penalised_output(teacher, batch.pixels, batch.offset)[0].array
        ungated, penalty = penalised_output(painter, batch.pixels, batch.offset)
        colours, gains = F.split_axis(ungated, [3], 3)
        under, wanted = F.tanh(colours), np.stack(list(map(recoloured, batch.underpainting, np.tanh(taught[..., :3]))))
        shapes = Loss(1, slope_loss, wanted, batch.weights)(under) + 0.4 * F.mean_absolute_error(under, wanted)
        gate = F.mean_absolute_error(gains, 1.25 * taught[..., 3:] * batch.gate) / self.description.relief
        return shapes / self.targets.contrast + 0.2 * (gate + penalty)
