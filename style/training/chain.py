"""The network with its losses: crops in, loss terms out."""

from typing import Any

import chainer
import chainer.functions as F
import numpy as np

from style.nn.arrays import Array
from style.nn.network import Network
from style.nn.pooling import MovingCrop
from style.nn.windows import shifted
from style.training.colour_table import ColourTable
from style.training.data import JITTER
from style.training.losses.guide import HOLDS, guide_loss
from style.training.losses.objective import Objective
from style.training.losses.perceptual import Loss, outlier_loss

# The penalty on values beyond a limit after each norm,
_HIDDEN_WEIGHT = 2
_HIDDEN_LIMIT = 5
# and before the last tanh.
_OUTPUT_WEIGHT = 10
_OUTPUT_LIMIT = 2.2


class TrainChain(chainer.Chain):
    """The network with its objective, on one device.

    With a `guide`, which is not trained, the losses keep its picture in place of the photo. `table` is the
    `unit_table` that follows both networks. These two must be on the device already.
    """

    def __init__(
        self,
        network: Network,
        objective: Objective,
        guide: Network | None = None,
        table: Array | None = None,
        medium: str = "brush",
    ) -> None:
        super().__init__()
        with self.init_scope():
            self.network, self.objective = network, objective
        self._guide, self._table, self._hold = guide, table, HOLDS[medium]
        self.offset = JITTER // 2, JITTER // 2
        self.identity_warmup = False

    def terms(self, crops: Array, offset: Array | None = None) -> dict[str, chainer.Variable]:
        """The loss terms of uint8 crops. `offset` is `self.offset` as an int32 array on the device."""
        offset = self.xp.asarray(self.offset, np.int32) if offset is None else offset
        side, x = crops.shape[1] - JITTER, self.network.from_pixels(crops)
        if self._hold.hides_pattern:
            x[..., 3:] = 0

        def run(network: Network, **more: Any) -> chainer.Variable:
            """A moving window keeps the network from tuning itself to the loss network's grid, or to the border."""
            return MovingCrop(offset, side)(network(x, **more)[0])

        seen = shifted(crops, offset, side, side)
        photos = seen[..., :3].astype(np.float32) / 127.5 - 1
        swirls = seen[..., 3:] if self.network.architecture.pattern == "swirls" else None
        if self._guide:
            with chainer.no_backprop_mode():
                wanted = self._picture(run(self._guide)).array
            picture = self._picture(run(self.network))
            terms = self.objective(picture, wanted, swirls)
            terms["content"] += Loss(self.objective.scales.content, guide_loss, wanted, photos, self._hold)(picture)
            return terms
        hidden: list[chainer.Variable] = []
        output = run(self.network, watch=lambda _, y: hidden.append(y))
        if self.identity_warmup:
            terms = {"content": F.mean_squared_error(F.tanh(output), photos)}
        else:
            terms = self.objective(F.tanh(output), photos, swirls)
        # Networks learn to steer a norm with one huge value, which shows as a blob, and tanh hides its size.
        spikes = [Loss(_HIDDEN_WEIGHT, outlier_loss, _HIDDEN_LIMIT)(features) for features in hidden]
        penalty = F.add(Loss(_OUTPUT_WEIGHT, outlier_loss, _OUTPUT_LIMIT)(output), *spikes)
        return terms | {"smoothness": penalty + terms.get("smoothness", 0)}

    def forward(self, crops: Array) -> chainer.Variable:
        terms = self.terms(crops)
        chainer.report(terms, self)
        return sum(terms.values())

    def _picture(self, output: chainer.Variable) -> chainer.Variable:
        """What a network's output paints, from -1 to 1."""
        return F.tanh(output) if self._table is None else ColourTable(self._table)(F.tanh(output))
