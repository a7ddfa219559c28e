"""One training step: the gradient, the optimiser's update, and the moving average of the weights."""

import time
from collections.abc import Callable
from typing import Any

import chainer
import numpy as np

from style.model.statistics import Statistics
from style.nn.arrays import joined
from style.training import optimizer
from style.training.chain import TrainChain
from style.training.data import JITTER
from style.training.distributed import Cluster
from style.training.gpu_step import GpuStep

# Keys in snapshots, which keep their names whatever the code calls them.
STORED_CHAIN = "student"
_STORED_COUNTERS = {
    "iteration": "iteration",
    "samples": "samples",
    "seconds": "seconds",
    "copying_steps": "warmup_steps",
}

_WARM_UP_STEPS = 30
_LAST_RATE = 0.02  # of the peak
_STORED_STATISTICS_RATE = 0.6  # such norms do not take out the drift that a step causes
_AVERAGE_STEPS = 100
_LONGEST_STEP_SECONDS = 300  # a laptop's sleep is not training
_RUNNING_ERROR_CROPS = 8  # about how many crops a running error remembers


class NormalizeGradient:
    """An optimiser hook for the CPU: averages the gradient over the ranks and gives it length 1.

    An odd photo then cannot throw the run, and the number of devices does not change the step. The running
    errors' steps are only averaged.
    """

    name, timing = "NormalizeGradient", "pre"

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def __call__(self, optimizer: chainer.Optimizer) -> None:
        weights = list(optimizer.target.network.params())
        parameters = [*weights, *optimizer.target.objective.params()]
        gradient = self._cluster.mean(joined([parameter.grad for parameter in parameters]))
        learned = gradient[: sum(weight.size for weight in weights)]
        learned *= ((learned * learned).sum() + 1e-20) ** -0.5
        start = 0
        for parameter in parameters:
            parameter.grad = gradient[start : start + parameter.size].reshape(parameter.shape)
            start += parameter.size


class StyleUpdater(chainer.training.updaters.StandardUpdater):
    """Trains one chain on the CPU, or one on each GPU. Call `begin` once any saved state is loaded."""

    def __init__(
        self, chains: list[TrainChain], cluster: Cluster, learning_rate: float, seed: int, muon: bool = False
    ) -> None:
        network, kernels = chains[0].network, []
        if muon:
            by_name = dict(network.namedparams())
            kernels = [by_name[f"/{layer.name}/W"] for layer, _ in network.architecture.convolutions()]
        self.optimizer = optimizer.create(chains[0], learning_rate, kernels[:-1], kernels[-1:])
        self.optimizer.add_hook(NormalizeGradient(cluster))
        self._running_errors = chainer.optimizers.SGD()
        for running_error in chains[0].objective.params():
            running_error.update_rule = self._running_errors.create_update_rule()
        super().__init__(None, self.optimizer, auto_new_epoch=False)
        self.gpu_step: GpuStep | None = None
        self.chains, self.network = chains, chains[0].network
        self._cluster, self._learning_rate, self._seed = cluster, learning_rate, seed
        self.samples, self.seconds, self.warmup_steps, self.progress = 0, 0.0, 0, 0.0
        with chainer.using_device(self.network.device):
            self._average = {name[1:]: parameter.array.copy() for name, parameter in self.network.namedparams()}

    def begin(self, iterator: chainer.dataset.Iterator, progress: Callable[["StyleUpdater"], float]) -> None:
        self._iterators, self._progress = {"main": iterator}, progress
        self._running_errors.lr = 1 - (1 - 1 / _RUNNING_ERROR_CROPS) ** (iterator.batch_size * self._cluster.size)
        if self.network.xp is not np:
            self.gpu_step = GpuStep(self.chains, self.optimizer, self._average, self._cluster)
        self.progress, self._clock = progress(self), time.monotonic()

    def update(self) -> None:
        offset = np.random.default_rng([self._seed, 2, self.iteration]).integers(0, JITTER + 1, 2).tolist()
        for chain in self.chains:
            chain.offset, chain.identity_warmup = offset, self.iteration < self.warmup_steps
        # Warm up, hold for half the run, then fall almost to zero.
        rate = min(1, (self.iteration + 1) / _WARM_UP_STEPS, 2 * (1 - self.progress) + _LAST_RATE)
        if self.network.statistics:
            rate *= _STORED_STATISTICS_RATE
        self.optimizer.alpha = self._learning_rate * rate
        super().update()
        self.samples += self.get_iterator("main").batch_size * self._cluster.size
        previous, self._clock = self._clock, time.monotonic()
        self.seconds += min(self._clock - previous, _LONGEST_STEP_SECONDS)
        self.progress = self._cluster.broadcast(self._progress(self))

    def update_core(self) -> None:
        batch = self.get_iterator("main").next()
        share = max(1 / _AVERAGE_STEPS, 10 / (self.iteration + 10))  # a young average forgets its start quickly
        if self.gpu_step:
            terms = self.gpu_step(batch, share, self._running_errors.lr)
            chainer.report({name: chainer.Variable(value) for name, value in terms.items()}, self.chains[0])
            return
        self.optimizer.update(self.chains[0], np.stack(batch))
        for name, parameter in self.network.namedparams():
            self._average[name[1:]] += share * (parameter.array - self._average[name[1:]])

    def store_statistics(self, statistics: Statistics) -> None:
        """Makes the later steps train with these in place of each crop's own."""
        for chain in self.chains:
            chain.network.store_statistics(statistics)
        if self.gpu_step:  # its graphs measure
            self.gpu_step.close()
            self.gpu_step = GpuStep(self.chains, self.optimizer, self._average, self._cluster)

    def finalize(self) -> None:
        super().finalize()
        if self.gpu_step:
            self.gpu_step.close()

    def averaged_weights(self) -> dict[str, np.ndarray]:
        return {name: chainer.cuda.to_cpu(array).copy() for name, array in self._average.items()}

    def serialize(self, serializer: Any) -> None:
        with chainer.using_device(self.network.device):
            self.chains[0].serialize(serializer[STORED_CHAIN])
            self.optimizer.serialize(serializer["optimizer"])
            for name, array in self._average.items():
                serializer["average"](name, array)
        for key, attribute in _STORED_COUNTERS.items():
            setattr(self, attribute, serializer(key, getattr(self, attribute)))
