"""One training step: crops, network, frozen loss network, losses, Adam, moving average."""

import time
from collections.abc import Callable
from typing import Any

import chainer
import chainer.functions as F
import numpy as np

from style.lowering import Array
from style.nn.network import Network
from style.nn.windows import joined
from style.training.cluster import Cluster
from style.training.data import JITTER
from style.training.losses import Loss, excess
from style.training.objective import Objective
from style.training.resampling import Crop

_WARM_UP_STEPS = 30
_AVERAGE_STEPS = 100
_HABIT_CROPS = 8  # about how many crops a habit remembers


class Student(chainer.Chain):
    """The network with its objective, on one device."""

    def __init__(self, network: Network, objective: Objective) -> None:
        super().__init__()
        with self.init_scope():
            self.network, self.objective = network, objective
        self.offset = JITTER // 2, JITTER // 2
        self.copying = False

    def terms(self, crops: Array) -> dict[str, chainer.Variable]:
        # A moving window keeps the network from tuning itself to the loss network's grid, or to the border.
        rows, columns = (slice(start, start + crops.shape[1] - JITTER) for start in self.offset)
        hidden: list[chainer.Variable] = []
        whole, _ = self.network(self.network.from_pixels(crops), watch=lambda _, y: hidden.append(y))
        output = Crop(rows, columns)(whole)
        photos = crops[:, rows, columns, :3]
        swirls = crops[:, rows, columns, 3:] if self.network.architecture.grain == "swirls" else None
        if self.copying:
            terms = {"content": F.mean_squared_error(F.tanh(output), photos.astype(np.float32) / 127.5 - 1)}
        else:
            terms = self.objective(output, photos, swirls)
        # Networks learn to steer a norm with one huge value, which shows as a blob, and tanh hides its size.
        spikes = [Loss(2, excess, 5)(features) for features in hidden]
        terms["smoothness"] = F.add(Loss(10, excess, 2.2)(output), *spikes) + terms.get("smoothness", 0)
        return terms

    def forward(self, crops: Array) -> chainer.Variable:
        terms = self.terms(crops)
        chainer.report(terms, self)
        return sum(terms.values())


class _EvenGradient:
    """An optimiser hook: averages the gradient over the ranks and gives it length 1, without waiting for the GPU.

    An odd photo then cannot throw the run, and the number of devices does not change the step. The habits' steps
    are only averaged.
    """

    name, timing = "EvenGradient", "pre"

    def __init__(self, cluster: Cluster, devices: int) -> None:
        self._cluster, self._devices = cluster, devices

    def __call__(self, optimizer: chainer.Optimizer) -> None:
        weights = list(optimizer.target.network.params())
        parameters = [*weights, *optimizer.target.objective.params()]
        with chainer.using_device(optimizer.target.device):
            gradient = self._cluster.mean(joined([parameter.grad for parameter in parameters]))
            gradient /= self._devices
            learned = gradient[: sum(weight.size for weight in weights)]
            learned *= ((learned * learned).sum() + 1e-20) ** -0.5
        start = 0
        for parameter in parameters:
            parameter.grad = gradient[start : start + parameter.size].reshape(parameter.shape)
            start += parameter.size


class StyleUpdater(chainer.training.updaters.ParallelUpdater):
    """Data-parallel over `students`, one for each device. Call `begin` once any saved state is loaded."""

    def __init__(self, students: list[Student], cluster: Cluster, learning_rate: float, seed: int) -> None:
        names = ["main", *(f"device{index}" for index in range(1, len(students)))]
        self.optimizer = chainer.optimizers.Adam(learning_rate, beta2=0.99).setup(students[0])
        self.optimizer.add_hook(_EvenGradient(cluster, len(students)))
        self._habits = chainer.optimizers.SGD()
        for habit in students[0].objective.params():
            habit.update_rule = self._habits.create_update_rule()
        super().__init__(
            None,
            self.optimizer,
            models=dict(zip(names, students, strict=True)),
            devices={name: student.device for name, student in zip(names, students, strict=True)},
            auto_new_epoch=False,
        )
        self.students, self.network = students, students[0].network
        self._cluster, self._learning_rate, self._seed = cluster, learning_rate, seed
        self.samples, self.seconds, self.copying_steps, self.progress = 0, 0.0, 0, 0.0
        with chainer.using_device(self.network.device):
            self._average = {name[1:]: parameter.array.copy() for name, parameter in self.network.namedparams()}

    def begin(self, iterator: chainer.dataset.Iterator, progress: Callable[["StyleUpdater"], float]) -> None:
        self._iterators, self._progress = {"main": iterator}, progress
        self._habits.lr = 1 - (1 - 1 / _HABIT_CROPS) ** (iterator.batch_size * self._cluster.size)
        for student in self.students[1:]:
            student.copyparams(self.students[0])
        self.progress, self._clock = progress(self), time.monotonic()

    def update(self) -> None:
        offset = np.random.default_rng([self._seed, 2, self.iteration]).integers(0, JITTER + 1, 2).tolist()
        for student in self.students:
            student.offset, student.copying = offset, self.iteration < self.copying_steps
        # Warm up, hold for half the run, then fall almost to zero.
        rate = min(1, (self.iteration + 1) / _WARM_UP_STEPS, 2 * (1 - self.progress) + 0.02)
        self.optimizer.alpha = self._learning_rate * rate
        super().update()
        share = max(1 / _AVERAGE_STEPS, 10 / (self.iteration + 9))
        with chainer.using_device(self.network.device):
            for name, parameter in self.network.namedparams():
                self._average[name[1:]] += share * (parameter.array - self._average[name[1:]])
        self.samples += self.get_iterator("main").batch_size * self._cluster.size
        previous, self._clock = self._clock, time.monotonic()
        self.seconds += min(self._clock - previous, 300)  # a laptop's sleep is not training
        self.progress = self._cluster.from_first(self._progress(self))

    def averaged_weights(self) -> dict[str, np.ndarray]:
        return {name: chainer.cuda.to_cpu(array).copy() for name, array in self._average.items()}

    def serialize(self, serializer: Any) -> None:
        with chainer.using_device(self.network.device):
            self.students[0].serialize(serializer["student"])
            self.optimizer.serialize(serializer["optimizer"])
            for name, array in self._average.items():
                serializer["average"](name, array)
        for counter in ("iteration", "samples", "seconds", "copying_steps"):
            setattr(self, counter, serializer(counter, getattr(self, counter)))
