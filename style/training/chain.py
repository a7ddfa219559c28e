"""The network with its losses: crops in, loss terms out."""

import chainer
import chainer.functions as F
import numpy as np

from style.nn.arrays import Array
from style.nn.network import Network
from style.nn.pooling import MovingCrop
from style.nn.windows import shifted
from style.training.data import JITTER
from style.training.losses.objective import Objective
from style.training.losses.perceptual import Loss, outlier_loss

# The penalty on values beyond a limit after each norm,
_HIDDEN_WEIGHT = 2
_HIDDEN_LIMIT = 5
# and before the last tanh.
_OUTPUT_WEIGHT = 10
_OUTPUT_LIMIT = 2.2


def penalised_output(network: Network, crops: Array, offset: Array) -> tuple[chainer.Variable, chainer.Variable]:
    """The part of the output that the losses see, from `offset` on, and the penalty on outliers."""
    hidden: list[chainer.Variable] = []
    whole, _ = network(network.from_pixels(crops), watch=lambda _, y: hidden.append(y))
    # A moving window keeps the network from tuning itself to the loss network's grid, or to the border.
    output = MovingCrop(offset, crops.shape[1] - JITTER)(whole)
    # Networks learn to steer a norm with one huge value, which shows as a blob, and tanh hides its size.
    spikes = [Loss(_HIDDEN_WEIGHT, outlier_loss, _HIDDEN_LIMIT)(features) for features in hidden]
    return output, F.add(Loss(_OUTPUT_WEIGHT, outlier_loss, _OUTPUT_LIMIT)(output), *spikes)


class TrainChain(chainer.Chain):
    """The network with its objective, on one device.

    With a `guide`, which is not trained, the losses keep its picture and its colours in place of the photo.
    """

    def __init__(self, network: Network, objective: Objective, guide: Network | None = None) -> None:
        super().__init__()
        with self.init_scope():
            self.network, self.objective = network, objective
        self._guide, self.offset = guide, (JITTER // 2, JITTER // 2)
        self.identity_warmup = False

    def terms(self, crops: Array, offset: Array | None = None) -> dict[str, chainer.Variable]:
        """The loss terms of uint8 crops. `offset` is `self.offset` as an int32 array on the device."""
        offset = self.xp.asarray(self.offset, np.int32) if offset is None else offset
        output, penalty = penalised_output(self.network, crops, offset)
        seen = shifted(crops, offset, *output.shape[1:3])
        photos, swirls = seen[..., :3], seen[..., 3:] if self.network.architecture.noise == "swirls" else None
        if self.identity_warmup:
            terms = {"content": F.mean_squared_error(F.tanh(output), photos.astype(np.float32) / 127.5 - 1)}
        elif self._guide is None:
            terms = self.objective(output, photos, swirls)
        else:
            with chainer.no_backprop_mode():
                wanted = F.tanh(penalised_output(self._guide, crops, offset)[0]).array
            terms = self.objective(output, (wanted + 1) * 127.5, swirls)
            terms["content"] += self.objective.guide_loss(output, wanted)
        terms["smoothness"] = penalty + terms.get("smoothness", 0)
        return terms

    def forward(self, crops: Array) -> chainer.Variable:
        terms = self.terms(crops)
        chainer.report(terms, self)
        return sum(terms.values())
