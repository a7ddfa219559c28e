"""Trains the predictor in Chainer, against the same losses as one style.

A step predicts a few paintings' networks, takes each one's gradient on a few crops, and passes those gradients back
through the predictor.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import chainer
import chainer.functions as F
import numpy as np

from style.images import decode
from style.model.pretrained import Weights
from style.nn.network import Network
from style.predictor import AMOUNTS, network
from style.predictor.description import Description, describe
from style.predictor.quilt import make_quilt
from style.system.files import atomic_write, open_output
from style.training import optimizer
from style.training.data import JITTER, Photos, crop
from style.training.losses.networks import ResNet50
from style.training.losses.objective import LossScales, Objective
from style.training.painting_variations import vary
from style.training.updater import TrainChain

_WARM_UP_STEPS = 50
_RUNNING_ERROR_RATE = 0.5  # for each visit to a painting


@dataclass(frozen=True)
class Settings:
    steps: int = 10_000
    rate: float = 6e-4
    paintings: int = 4  # in a step
    crops: int = 2  # for each painting
    crop: int = 128
    side: int = 544  # of the paintings
    # Reading a painting costs more than a step, so some are kept, and the oldest is replaced every few steps.
    kept: int = 96
    renew_steps: int = 5
    seed: int = 0


class Predictor(chainer.Link):
    """The predictor's arrays as parameters. A layer's kernels are stacked, so that Muon sees one row an output."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        self._fixed = {key: arrays[key] for key in network.FIXED}
        self._shapes = {key: array.shape for key, array in arrays.items() if key not in network.FIXED}
        for key, shape in self._shapes.items():
            values = arrays[key].reshape(-1, *shape[2:]) if len(shape) == 5 else arrays[key]
            self.add_param(key, values.shape, initializer=values)

    def forward(self, painting: Description, amount: float) -> dict[str, chainer.Variable]:
        learnt = {key: getattr(self, key).reshape(shape) for key, shape in self._shapes.items()}
        return network.predicted_weights(self._fixed | learnt, painting, amount, F)

    def matrices(self) -> list[chainer.Parameter]:
        """What Muon trains. No norm follows the last layer's kernels, so they are left to Adam."""
        return [getattr(self, key) for key in self._shapes if ("/W" in key or "kernels" in key) and "d3" not in key]

    def arrays(self) -> dict[str, np.ndarray]:
        return self._fixed | {key: getattr(self, key).array.reshape(shape) for key, shape in self._shapes.items()}

    def write(self, path: Path) -> None:
        stored = {key: each.astype(np.float16 if each.ndim > 1 else np.float32) for key, each in self.arrays().items()}
        with atomic_write(path) as temp_path, open_output(temp_path) as file:
            np.savez(file, allow_pickle=False, **stored)


class Example:
    """One painting at one amount, with all that a step needs of it."""

    def __init__(self, pixels: np.ndarray, amount: float, resnet: Weights, loss_network: ResNet50) -> None:
        self.amount, self.description, self.quilt = amount, describe(pixels, resnet), make_quilt(pixels)
        self.objective = Objective("resnet50", loss_network, pixels, LossScales(style=amount))

    def crops(self, photos: Photos, paths: list[Path], count: int, size: int, seed: list[int]) -> np.ndarray:
        random = np.random.default_rng(seed)
        chosen = (photos.get(paths, int(index)) for index in random.integers(len(paths), size=count))
        return np.stack([crop(photo, size, self.quilt, random) for photo in chosen])

    def loss(self, weights: dict[str, np.ndarray], crops: np.ndarray) -> float:
        with chainer.no_backprop_mode():
            return float(TrainChain(Network(network.ARCHITECTURE, weights), self.objective)(crops).array)

    def gradient(self, weights: dict[str, np.ndarray], crops: np.ndarray, offset: list[int]) -> dict[str, np.ndarray]:
        """The loss's gradient for a network's weights, at length 1 so that every painting counts the same."""
        chain = TrainChain(Network(network.ARCHITECTURE, weights), self.objective)
        chain.offset = offset[0], offset[1]
        chain.cleargrads()
        chain(crops).backward()
        for running_error in self.objective.params():
            running_error.array -= _RUNNING_ERROR_RATE * running_error.grad
        gradient = {name[1:]: parameter.grad for name, parameter in chain.network.namedparams()}
        length = (sum(float(np.vdot(each, each)) for each in gradient.values()) + 1e-20) ** 0.5
        return {key: each / length for key, each in gradient.items()}


class PredictorTrainer:
    """Runs the steps. Painting k and step k depend only on the seed and k, so snapshots hold no data position."""

    def __init__(
        self, start: dict[str, np.ndarray], paintings: list[Path], photos: Photos, resnet: Weights, settings: Settings
    ) -> None:
        self.predictor, self._settings = Predictor(start), settings
        self._paintings, self._photos, self._resnet = paintings, photos, resnet
        self._loss_network, self._kept = ResNet50(resnet, np), dict[int, Example]()
        self._optimizer = optimizer.create(self.predictor, settings.rate, self.predictor.matrices(), [])

    @property
    def step(self) -> int:
        return int(self._optimizer.t)

    def example(self, pixels: np.ndarray, amount: float = 1.0) -> Example:
        return Example(pixels, amount, self._resnet, self._loss_network)

    def run(self) -> Iterator[int]:
        """Trains to the end, and yields the count after each step."""
        settings = self._settings
        while (step := self.step) < settings.steps:
            random = np.random.default_rng([settings.seed, 0, step])
            end = step // settings.renew_steps + settings.kept
            numbers = range(end - settings.kept, end)
            self._kept = {number: each for number, each in self._kept.items() if number in numbers}
            self.predictor.cleargrads()
            for number in random.choice(numbers, settings.paintings, replace=False).tolist():
                self._add_gradient(number, random.integers(0, JITTER + 1, 2).tolist())
            share = min(1, (step + 1) / _WARM_UP_STEPS, 2 * (1 - step / settings.steps))
            self._optimizer.alpha = settings.rate * share
            self._optimizer.update()
            yield self.step

    def held_out_loss(self, example: Example, weights: dict[str, np.ndarray] | None = None) -> float:
        """The loss of `weights`, by default the predicted ones, on eight fixed crops of held-out photos."""
        weights = weights or network.predicted_weights(self.predictor.arrays(), example.description, example.amount)
        return example.loss(weights, example.crops(self._photos, self._photos.held_out, 8, self._settings.crop, [0]))

    def save(self, path: Path) -> None:
        with atomic_write(path) as temp_path, open_output(temp_path) as file:
            chainer.serializers.save_npz(file, self, compression=False)

    def load(self, path: Path) -> None:
        chainer.serializers.load_npz(path, self)

    def serialize(self, serializer: chainer.AbstractSerializer) -> None:
        self.predictor.serialize(serializer["predictor"])
        self._optimizer.serialize(serializer["optimizer"])

    def _add_gradient(self, number: int, offset: list[int]) -> None:
        settings = self._settings
        if number not in self._kept:
            self._kept[number] = self._read(number)
        example = self._kept[number]
        seed = [settings.seed, 2, self.step, number]
        crops = example.crops(self._photos, self._photos.training, settings.crops, settings.crop, seed)
        weights = self.predictor(example.description, example.amount)
        gradient = example.gradient({key: each.array for key, each in weights.items()}, crops, offset)
        for key, each in weights.items():
            each.grad = gradient[key]
        chainer.backward(list(weights.values()))

    def _read(self, number: int) -> Example:
        random = np.random.default_rng([self._settings.seed, 1, number])
        painting = decode.flattened(decode.read_any(self._paintings[random.integers(len(self._paintings))]))
        low, high = np.log(AMOUNTS)
        amount = float(np.exp(random.triangular(low, np.log(1.3), high)))
        return self.example(vary(painting, self._settings.side, random), amount)
