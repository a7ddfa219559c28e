"""The predictor's training steps, on the CPU.

A step predicts a few paintings' networks, takes each one's gradient on a few pictures, and passes those gradients back
through the predictor.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import chainer
import chainer.functions as F
import numpy as np

from style.images import decode
from style.nn.network import Network
from style.predictor import AMOUNTS, network
from style.predictor.description import Description
from style.system.files import atomic_write, open_output
from style.system.threads import parallel_map
from style.training import optimizer
from style.training.data import JITTER, Photos
from style.training.losses.networks import ResNet50
from style.training.predictor.collage import collage
from style.training.predictor.example import UNGATED, Example
from style.training.predictor.palette import photo_colours
from style.training.predictor.targets import Batch
from style.training.predictor.variations import vary, vividness
from style.weights.pretrained import Weights

_WARM_UP_STEPS = 30
_MLP_PERIOD, _MLP_GAIN = 4, 2.0


@dataclass(frozen=True)
class Settings:
    steps: int = 6000
    copying_steps: int = 0  # the first of them, which teach the underpainting to a predictor that lacks it
    rate: float = 8e-4
    paintings: int = 4  # in a step
    crops: int = 2  # for each painting; at least 2
    crop: int = 128  # a multiple of 4
    side: int = 416  # of the paintings
    # Reading a painting costs more than a step, so some are kept, and the oldest is replaced every few steps.
    kept: int = 340
    renew_steps: int = 10
    seed: int = 0


class _SparingMuon(optimizer.MuonRule):
    """Takes a larger step now and then, since orthogonalising the MLP costs as much as a painting's gradient."""

    def update_core(self, parameter: chainer.Parameter) -> None:
        momentum = self.state["m"]
        momentum += (1 - optimizer.MOMENTUM) * (parameter.grad - momentum)
        if self.t % _MLP_PERIOD == 0:
            rate = _MLP_GAIN * optimizer.MUON_GAIN * self.hyperparam.alpha
            parameter.array -= rate * optimizer.orthogonalized(momentum)


class Predictor(chainer.Link):
    """The predictor's arrays as parameters."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        self._fixed = {key: arrays[key] for key in network.FIXED}
        self.learnt = {key: chainer.Parameter(each.copy()) for key, each in arrays.items() if key not in network.FIXED}
        with self.init_scope():
            for key, parameter in self.learnt.items():
                setattr(self, key, parameter)

    def forward(self, painting: Description, amount: float) -> dict[str, chainer.Variable]:
        return network.predicted_weights(self._fixed | self.learnt, painting, amount, F)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._fixed | {key: each.array for key, each in self.learnt.items()}

    def write(self, path: Path) -> None:
        stored = {key: each.astype(np.float16 if each.ndim > 1 else np.float32) for key, each in self.arrays().items()}
        with atomic_write(path) as temp_path, open_output(temp_path) as file:
            np.savez(file, allow_pickle=False, **stored)


class PredictorTrainer:
    """Runs the steps. Painting k and step k depend only on the seed and k, so snapshots hold no data position."""

    def __init__(
        self, start: dict[str, np.ndarray], paintings: list[Path], photos: Photos, resnet: Weights, settings: Settings
    ) -> None:
        self.predictor, self._start, self._settings = Predictor(start), start, settings
        self._paintings, self._photos = paintings, photos
        self._loss_network, self._kept = ResNet50(resnet, np), dict[int, Example]()
        random = np.random.default_rng(0)
        samples = (collage(photos, photos.training, 144, random)[::16, ::16] for _ in range(60))
        self._photo_colours = np.vstack([photo_colours(each / 127.5 - 1) for each in samples])
        # No norm follows the last layer's kernels, so they are left to Adam.
        kernels = [each for key, each in self.predictor.learnt.items() if "kernels" in key and "d3" not in key]
        self._optimizer = optimizer.create(self.predictor, settings.rate, kernels, [])
        for key, matrix in self.predictor.learnt.items():
            if "/W" in key:
                matrix.update_rule = _SparingMuon(self._optimizer.hyperparam)

    @property
    def step(self) -> int:
        return int(self._optimizer.t)

    def example(self, pixels: np.ndarray) -> Example:
        return Example(pixels, self._loss_network, self._photo_colours)

    def run(self) -> Iterator[int]:
        """Trains to the end, and yields the count after each step."""
        settings = self._settings
        while (step := self.step) < settings.steps:
            first = step // settings.renew_steps
            numbers = range(first, first + settings.kept)
            self._kept = {number: each for number, each in self._kept.items() if number in numbers}
            chosen = np.random.default_rng([settings.seed, 0, step]).choice(numbers, settings.paintings, replace=False)
            gradients = parallel_map(self._gradient, chosen.tolist())
            for parameter, *parts in zip(self.predictor.learnt.values(), *gradients, strict=True):
                parameter.grad = functools.reduce(np.add, parts)
            share = min(1, (step + 1) / _WARM_UP_STEPS, 1.5 * (1 - step / settings.steps))
            self._optimizer.alpha = settings.rate * share
            self._optimizer.update()
            yield self.step

    def held_out_loss(self, example: Example) -> float:
        """The loss of the prediction, on fixed pictures from held-out photos."""
        weights = network.predicted_weights(self.predictor.arrays(), example.description, 1)
        batch = self._batch(example, self._photos.held_out, 6, 1, np.random.default_rng(0))
        with chainer.no_backprop_mode():
            return float(example.loss(Network(UNGATED, weights), batch).array)

    def save(self, path: Path) -> None:
        with atomic_write(path) as temp_path, open_output(temp_path) as file:
            chainer.serializers.save_npz(file, self, compression=False)

    def load(self, path: Path) -> None:
        chainer.serializers.load_npz(path, self)

    def serialize(self, serializer: chainer.AbstractSerializer) -> None:
        self.predictor.serialize(serializer["predictor"])
        self._optimizer.serialize(serializer["optimizer"])

    def _gradient(self, number: int) -> list[np.ndarray]:
        """For each learnt array. The network's gradient gets length 1, so that every painting counts the same."""
        if number not in self._kept:
            self._kept[number] = self.example(self._read(number))
        example, random = self._kept[number], np.random.default_rng([self._settings.seed, 2, self.step, number])
        low, high = np.log(AMOUNTS)
        amount = float(np.exp(random.triangular(low, np.log(1.3), high)))
        weights = self.predictor(example.description, amount)
        painter = Network(UNGATED, {key: each.array for key, each in weights.items()})
        painter.cleargrads()
        self._loss(example, painter, amount, random).backward()
        gradient = {name[1:]: parameter.grad for name, parameter in painter.namedparams()}
        length = (sum(float(np.vdot(each, each)) for each in gradient.values()) + 1e-20) ** 0.5
        scaled = [chainer.Variable(gradient[key] / length) for key in weights]
        return [each.array for each in chainer.grad([*weights.values()], [*self.predictor.learnt.values()], scaled)]

    def _loss(self, example: Example, painter: Network, amount: float, random: np.random.Generator) -> chainer.Variable:
        if self.step >= self._settings.copying_steps:
            batch = self._batch(example, self._photos.training, self._settings.crops, amount, random)
            return example.loss(painter, batch)
        teacher = Network(UNGATED, network.predicted_weights(self._start, example.description, amount))
        return example.copying_loss(painter, self._batch(example, self._photos.training, 1, amount, random), teacher)

    def _batch(
        self, example: Example, paths: list[Path], count: int, amount: float, random: np.random.Generator
    ) -> Batch:
        side = self._settings.crop + JITTER
        return example.targets.batch([collage(self._photos, paths, side, random) for _ in range(count)], amount, random)

    def _read(self, number: int) -> np.ndarray:
        """A variation of the more vivid of two paintings: collections lean to smooth old masters, and users do not."""
        random = np.random.default_rng([self._settings.seed, 1, number])
        drawn = (self._paintings[index] for index in random.integers(len(self._paintings), size=2))
        painting = max((decode.flattened(decode.read_any(path)) for path in drawn), key=vividness)
        return vary(painting, self._settings.side, random)
