"""Fits a base network to its medium's target, on the CPU."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import chainer
import numpy as np
from PIL import Image

from models.media_training.targets import TARGETS
from style.model import patterns
from style.model.architecture import EPSILON
from style.model.file import Model
from style.nn.network import Network
from style.pipeline.light import even_out
from style.predictor import bases
from style.training.data import square_box
from style.training.losses.perceptual import Loss, Scored
from style.training.optimizer import Optimizer, gradient_of

_EXAMPLE_SIDE, _CROP, _CROPS = 240, 128, 3
_MEASURED_CROPS = 48
_BORDER = 8  # the network cannot see what the target saw beyond a crop
_MOST_ENLARGED = 2.6  # the training photos are smaller than what users paint
_SKY_CHANCE, _DARK_CHANCE = 0.3, 0.12
_RATE, _WARM_UP_STEPS = 1.5e-3, 40
_STEP_WEIGHT, _LINE_WEIGHT = 0.7, 1.5
_QUILT_DEVIATION = 42


def training_photo(photo: Image.Image, random: np.random.Generator) -> np.ndarray:
    """A square of a photo as painting might meet it: at any scale and light, perhaps with a sky, and with noise."""
    photo = Image.fromarray(even_out(np.asarray(photo), random.uniform(0.3, 1)))
    covered = min(*photo.size, _EXAMPLE_SIDE / random.triangular(0.85, 1, _MOST_ENLARGED))
    box = square_box(photo, covered, random.random(2))
    pixels = np.array(photo.resize((_EXAMPLE_SIDE,) * 2, Image.Resampling.LANCZOS, box), np.float32)
    if random.random() < _SKY_CHANCE:
        down, across = np.mgrid[:_EXAMPLE_SIDE, :_EXAMPLE_SIDE][..., None] / _EXAMPLE_SIDE
        colour = random.choice([(90, 140, 215), (170, 195, 225), (225, 225, 228), random.uniform(20, 240, 3)])
        sky = colour + random.normal(0, 14, 3) + down * (random.normal(0, 35) + random.normal(0, 10, 3))
        horizon = random.uniform(0.3, 0.7) + random.uniform(0, 0.1) * np.sin(random.uniform(2, 12) * across)
        pixels += np.clip((horizon - down) * _EXAMPLE_SIDE / 1.5, 0, 1) * (sky - pixels)
    if random.random() < _DARK_CHANCE:
        pixels *= random.uniform(0.15, 0.7)
    pixels += random.normal(0, random.uniform(0, 2), (*pixels.shape[:2], 1))
    return pixels.clip(0, 255).round().astype(np.uint8)


def examples(medium: str, photos: list[Path], count: int, quilts: list[np.ndarray]) -> Iterator[np.ndarray]:
    """float16 (side, side, 4 + planes): the network's input in levels, and then its target."""
    for index in range(count):
        random = np.random.default_rng([0, index])
        photo = training_photo(Image.open(photos[index % len(photos)]).convert("RGB"), random)
        pixels = patterns.with_pattern(photo, quilts[index % len(quilts)], *random.integers(0, 1000, 2))[..., :4]
        planes = TARGETS[medium](photo / np.float32(255), (pixels[..., 3] - np.float32(128)) / _QUILT_DEVIATION)
        yield np.dstack([pixels, *(planes[name] for name in bases.PLANES[medium])]).astype(np.float16)


def plane_loss(output: np.ndarray, target: np.ndarray, lines: np.ndarray) -> Scored:
    """Mostly the absolute error of the planes and of their steps, which favours crisp edges and exact zeros.

    `lines` is 1 for each plane of lines. Their pixels count more, or the network would drop what it cannot place.
    """
    inner = np.s_[:, _BORDER:-_BORDER, _BORDER:-_BORDER, : target.shape[3]]
    error, whole = output[inner] - target[inner], np.zeros_like(output)
    size, weight = np.sqrt(error**2 + 1e-5), 1 + _LINE_WEIGHT * lines * target[inner]
    value, gradient = (weight * (size + error**2)).sum(), weight * (error / size + 2 * error)
    for axis in (1, 2):
        step = np.diff(error.swapaxes(1, axis), axis=1)
        size = np.sqrt(step**2 + 1e-5)
        value, pull = value + _STEP_WEIGHT * size.sum(), _STEP_WEIGHT * step / size
        gradient.swapaxes(1, axis)[:, 1:] += pull
        gradient.swapaxes(1, axis)[:, :-1] -= pull
    whole[inner] = gradient / error.size
    return value / error.size, whole


class Trainer:
    """Trains all but the gate of `start`, whose statistics stay fixed."""

    def __init__(self, start: Model, pool: list[np.ndarray]) -> None:
        self._start, self._pool, self._random = start, pool, np.random.default_rng(0)
        self._layers = dataclasses.replace(start.architecture, gated=False)
        self._network = Network(self._layers, start.weights, start.statistics)
        self._lines = np.isin(bases.PLANES[start.medium], bases.LINES).astype(np.float32)
        self._optimizer = Optimizer(self._network, muon=True)

    def run(self, steps: int) -> Iterator[float]:
        """Yields the loss of each step."""
        for step in range(steps):
            batch = self._batch(_CROPS)
            output, _ = self._network(self._network.from_pixels(batch[..., :4]))
            loss = Loss(1, plane_loss, batch[..., 4:], self._lines)(output)
            self._network.cleargrads()
            loss.backward()
            rates = self._optimizer.next_rates(_RATE * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps))
            self._optimizer.update(gradient_of(self._optimizer.parameters), rates)
            yield float(loss.array)

    def model(self) -> Model:
        """The network so far, with the statistics that its norms now meet. Scales and shifts make up for that."""
        weights = {name[1:]: each.array.copy() for name, each in self._network.namedparams()}
        statistics = dict(self._start.statistics or {})
        given = {name: moments[:, None] for name, moments in statistics.items()}
        measuring = Network(self._layers, weights)
        with chainer.no_backprop_mode():
            measured = measuring(measuring.from_pixels(self._batch(_MEASURED_CROPS)[..., :4]), given)[1]
        for name, (means, variances) in measured.items():
            (old_mean, old_variance), mean, variance = statistics[name], means.mean(0), variances.mean(0) + means.var(0)
            scale = weights[f"{name}/gamma"] / np.sqrt(old_variance + EPSILON)
            weights[f"{name}/beta"] += scale * (mean - old_mean)
            weights[f"{name}/gamma"] = scale * np.sqrt(variance + EPSILON)
            statistics[name] = np.array([mean, variance])
        return dataclasses.replace(self._start, weights=weights, statistics=statistics)

    def _batch(self, count: int) -> np.ndarray:
        crops = []
        for index in self._random.integers(len(self._pool), size=count):
            top, left = self._random.integers(_EXAMPLE_SIDE - _CROP + 1, size=2)
            crop = self._pool[index][top : top + _CROP, left : left + _CROP]
            crops.append(np.rot90(crop[:, :: self._random.choice([1, -1])], self._random.integers(4)))
        return np.array(crops, np.float32)
