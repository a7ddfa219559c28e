"""The network with its losses: crops in, loss terms out."""

import chainer
import chainer.functions as F
import numpy as np

from style.model.file import Model
from style.nn.arrays import Array
from style.nn.network import Network
from style.nn.pooling import MovingCrop
from style.nn.windows import shifted
from style.training.colour_table import ColourTable, to_unit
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
    """A model's network with its objective, on the objective's device.

    With a `guide`, which is not trained, the losses keep its picture in place of the photo.
    """

    def __init__(self, model: Model, objective: Objective, guide: Model | None = None) -> None:
        super().__init__()
        device = objective.device
        with self.init_scope():
            self.network, self.objective = Network(model.architecture, model.weights, model.statistics), objective
        self._guide = guide and Network(guide.architecture, guide.weights, guide.statistics).to_device(device)
        self._table = None if model.palette is None else device.send(to_unit(model.palette))
        self._hold = HOLDS[model.medium]
        self.to_device(device)

    def forward(
        self, crops: Array, offset: Array | None = None, copy_photo: bool = False
    ) -> dict[str, chainer.Variable]:
        """The loss terms of uint8 crops. With `copy_photo`, an unguided network is asked only for the photo.

        The losses see a window from (top, left) in the int32 `offset`, by default the middle. Moving it keeps the
        network from tuning itself to the loss network's grid, or to the border.
        """
        offset = self.xp.full(2, JITTER // 2, np.int32) if offset is None else offset
        side, x = crops.shape[1] - JITTER, self.network.from_pixels(crops)
        if self._hold.hides_pattern:
            x[..., 3:] = 0
        seen = shifted(crops, offset, side, side)
        photos = to_unit(seen[..., :3])
        swirls = seen[..., 3:] if self.network.architecture.pattern == "swirls" else None
        hidden: list[chainer.Variable] | None = None if self._guide else []
        output = MovingCrop(offset, side)(self.network(x, hidden=hidden)[0])
        picture = self._picture(output)
        if self._guide:
            with chainer.no_backprop_mode():
                wanted = self._picture(MovingCrop(offset, side)(self._guide(x)[0])).array
            terms = self.objective(picture, wanted, swirls)
            terms["content"] += Loss(self.objective.scales.content, guide_loss, wanted, photos, self._hold)(picture)
            return terms
        if copy_photo:
            terms = {"content": F.mean_squared_error(picture, photos)}
        else:
            terms = self.objective(picture, photos, swirls)
        # Networks learn to steer a norm with one huge value, which shows as a blob, and tanh hides its size.
        spikes = [Loss(_HIDDEN_WEIGHT, outlier_loss, _HIDDEN_LIMIT)(features) for features in hidden or ()]
        penalty = F.add(Loss(_OUTPUT_WEIGHT, outlier_loss, _OUTPUT_LIMIT)(output), *spikes)
        return terms | {"smoothness": penalty + terms.get("smoothness", 0)}

    def _picture(self, output: chainer.Variable) -> chainer.Variable:
        """What a network's output paints, from -1 to 1."""
        return F.tanh(output) if self._table is None else ColourTable(self._table)(F.tanh(output))
