"""What training minimises: the losses, the features that they read, and their balance."""

from dataclasses import dataclass

import chainer
import chainer.functions as F
import numpy as np

from style.lowering import Array
from style.nn.convolution import FrozenConvolution
from style.nn.filters import Filter
from style.training import losses
from style.training.loss_networks import ResNet50, Vgg16
from style.training.loss_weights import DEVIATION, MEAN, Weights
from style.training.losses import Loss
from style.training.resampling import AveragePool


@dataclass(frozen=True)
class Recipe:
    """Style is read at two scales: full size gives the strokes, and half size the larger shapes."""

    fine: dict[str, float]  # feature: weight
    coarse: dict[str, float]
    content_feature: str  # at full size
    content: float = 1.0
    brightness: float = 1.5
    detail: float = 1.0
    hue: float = 0.3
    palette: float = 25.0
    variation: float = 0.4
    own_share: float = 0.2  # see style.training.losses


RECIPES = {
    "resnet50": Recipe(
        fine={"pixels": 0.6, "stem": 1.2, "1.1.middle": 1.2}
        | dict.fromkeys(("1.3.middle", "2.2.middle", "2.4.middle", "3.2.middle"), 2.4),
        coarse={"stem": 0.6} | dict.fromkeys(("1.3.middle", "2.2.middle", "2.4.middle", "3.2.middle"), 1.2),
        content_feature="2.4",
    ),
    "vgg16": Recipe(
        fine={"pixels": 0.6, "conv1_2": 2, "conv2_2": 4, "conv3_1": 5, "conv3_3": 6},
        coarse={"conv2_2": 2, "conv3_1": 3, "conv3_3": 3},
        content_feature="conv3_3",
    ),
}
_OPPONENTS = np.array([[0.3, 1, 0.5], [0.59, -1, 0.5], [0.11, 0, -1]], np.float32)  # RGB to light, red and yellow
_HIGH_PASS = np.pad(np.ones((1, 1), np.float32), 2) - 1 / 25  # what keeps eyes and mouths


@dataclass(frozen=True)
class Balance:
    """The user's multipliers on the recipe's weights."""

    content: float = 1.0
    style: float = 1.0
    variation: float = 1.0


class Objective(chainer.Chain):
    """Its parameters are the habits of the style losses. It stays on the device where it was made."""

    def __init__(self, name: str, weights: Weights, painting: Array, balance: Balance) -> None:
        """`painting` is uint8 (height, width, 3) on the current device."""
        super().__init__()
        xp = chainer.backend.get_array_module(painting)
        self._recipe, self._balance = RECIPES[name], balance
        self._network = (Vgg16 if name == "vgg16" else ResNet50)(weights, xp)
        self._mean, self._scale = xp.asarray(MEAN), xp.asarray(1 / DEVIATION)
        self._light, self._hue = (Filter(xp.asarray(part[None, None])) for part in np.split(_OPPONENTS, [1], 1))
        self._detail = Filter(xp.asarray(_HIGH_PASS[..., None, None] * _OPPONENTS[:, :1]), pad=2, edge=True)
        with chainer.no_backprop_mode():
            shapes, features, small = self._read(self._normalised(painting[None]))
        self._targets = {key: losses.moments_of(feature.array) for key, (feature, _) in features.items()}
        self._palette = losses.palette_of(small.array)
        self._content_floor = 0.2 * losses.moments_of(shapes.array).spread / shapes.shape[3]
        for key, target in self._targets.items():
            self.add_param(key, (len(target.mean) + 1, len(target.mean)), np.float32, 0)
        self.add_param("palette", (1, len(self._palette.shares)), np.float32, 0)
        self.to_device(chainer.backend.get_device_from_array(painting))

    def forward(self, output: chainer.Variable, photos: Array) -> dict[str, chainer.Variable]:
        """The weighted terms, for a network's output before its tanh and the uint8 RGB photos that it came from."""
        recipe, balance = self._recipe, self._balance
        picture = F.tanh(output) * (127.5 * self._scale) + (127.5 - self._mean) * self._scale
        shapes, features, small = self._read(picture)
        style = [
            Loss(balance.style * weight, losses.style, self._targets[key], recipe.own_share)(feature, self[key])
            for key, (feature, weight) in features.items()
        ]
        palette = Loss(balance.style * recipe.palette, losses.palette, self._palette, recipe.own_share)
        with chainer.no_backprop_mode():
            original = self._normalised(photos)
            original_shapes = self._network(original, [recipe.content_feature])[recipe.content_feature].array
            original_small = AveragePool()(AveragePool()(original)).array
        content = [Loss(balance.content * recipe.content, losses.content, original_shapes, self._content_floor)(shapes)]
        for weight, channels, floor in (
            (recipe.brightness, self._light, 0.1),
            (recipe.detail, self._detail, 0.03),
            (recipe.hue, self._hue, 0.03),
        ):
            loss = Loss(balance.content * weight, losses.content, channels(original_small), floor)
            content.append(loss(FrozenConvolution(channels, None, relu=False)(small)))
        variation = Loss(balance.variation * recipe.variation, losses.variation)
        return {
            "style": F.add(*style, palette(small, self["palette"])),
            "content": F.add(*content),
            "smoothness": variation(picture),
        }

    def _normalised(self, pixels: Array) -> chainer.Variable:
        return chainer.Variable((pixels.astype(np.float32) - self._mean) * self._scale, requires_grad=False)

    def _read(self, picture: chainer.Variable) -> tuple[chainer.Variable, dict[str, tuple], chainer.Variable]:
        """The content feature, each style feature with its weight, and the picture at a quarter of its size."""
        recipe, half = self._recipe, AveragePool()(picture)
        fine, coarse = (
            self._network(picture, {*recipe.fine, recipe.content_feature}),
            self._network(half, recipe.coarse),
        )
        features = {f"fine-{name}": (fine[name], weight) for name, weight in recipe.fine.items()}
        features |= {f"coarse-{name}": (coarse[name], weight) for name, weight in recipe.coarse.items()}
        return fine[recipe.content_feature], features, AveragePool()(half)
