"""One training step: the gradient on each device, then the update and the weights' moving average on the first.

On GPUs these are two CUDA graphs. Between them the host learns whether float16 overflowed, and averages the gradients
of several devices or ranks.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import chainer
import numpy as np

from style.nn.arrays import Array
from style.nn.blas import dot
from style.training.chain import TrainChain
from style.training.data import JITTER
from style.training.distributed import Cluster
from style.training.optimizer import Optimizer, gather
from style.training.replica import Replica

# Keys in snapshots, which keep their names whatever the code calls them.
STORED_CHAIN = "student"
_STORED_COUNTERS = "iteration", "samples", "seconds", "copying_steps"

_WARM_UP_STEPS = 30
_LAST_RATE = 0.02  # of the peak
_STORED_STATISTICS_RATE = 0.6  # such norms do not take out the drift that a step causes
_AVERAGE_STEPS = 100
_LONGEST_STEP_SECONDS = 300  # a laptop's sleep is not training
_RUNNING_ERROR_CROPS = 8  # about how many crops a running error remembers


class StyleUpdater(chainer.training.Updater):
    """Trains one chain on the CPU, or one on each GPU. Call `begin` once any saved state is loaded."""

    def __init__(self, chains: list[TrainChain], cluster: Cluster, learning_rate: float, seed: int, muon: bool) -> None:
        self.chains, self.network = chains, chains[0].network
        self._cluster, self._learning_rate, self._seed = cluster, learning_rate, seed
        self.iteration, self.samples, self.seconds, self.progress = 0, 0, 0.0, 0.0
        self.copying_steps = 0  # in which the network only learns to copy the photo
        with chainer.using_device(self.network.device):
            self.optimizer = Optimizer(self.network, muon)
            self._average = self.optimizer.weights.copy()
            self._running_errors = gather(list(chains[0].objective.params()))
        shared = len(chains) * cluster.size > 1
        self.replicas = [Replica(chain, self.optimizer.names, chain is not chains[0], shared) for chain in chains]
        self._threads = ThreadPoolExecutor(len(chains))

    def begin(self, iterator: chainer.dataset.Iterator, progress: Callable[["StyleUpdater"], float]) -> None:
        """`iterator` gives the crops of all devices, and `progress` the share of the run that is done."""
        self._iterator, self._progress = iterator, progress
        self.progress, self._clock = progress(self), time.monotonic()

    def update(self) -> None:
        batch, first = self._iterator.next(), self.replicas[0]
        terms, gradients = self._differentiate(batch)
        crops = len(batch) * self._cluster.size
        # The rate warms up, holds for half the run, and then falls almost to zero.
        rate = min(1, (self.iteration + 1) / _WARM_UP_STEPS, 2 * (1 - self.progress) + _LAST_RATE)
        rate *= self._learning_rate * (_STORED_STATISTICS_RATE if self.network.statistics else 1)
        average_share = max(1 / _AVERAGE_STEPS, 10 / (self.iteration + 10))  # a young average forgets its start quickly
        shares = np.array([average_share, 1 - (1 - 1 / _RUNNING_ERROR_CROPS) ** crops], np.float32)
        mean = [self._cluster.mean(np.mean(gradients, 0))] if gradients else []
        first.stream.run("update", self._step, [self.optimizer.next_rates(rate), shares, *mean])
        chainer.report(terms)
        previous, self._clock = self._clock, time.monotonic()
        self.iteration += 1
        self.samples += crops
        self.seconds += min(self._clock - previous, _LONGEST_STEP_SECONDS)
        self.progress = self._cluster.broadcast(lambda: self._progress(self))

    def _differentiate(self, batch: list[np.ndarray]) -> tuple[dict[str, float], list[np.ndarray]]:
        """Returns the first device's loss terms, and each device's gradient if there are several to average."""
        (first, *others), count = self.replicas, len(self.replicas)
        offset = np.random.default_rng([self._seed, 2, self.iteration]).integers(0, JITTER + 1, 2).astype(np.int32)
        copy_photo = self.iteration < self.copying_steps
        values = [chainer.cuda.to_cpu(each) for each in (self.optimizer.weights, self._running_errors) if others]
        waiting = [
            self._threads.submit(replica, [np.stack(batch[index::count]), offset, *values], copy_photo)
            for index, replica in enumerate(others, 1)
        ]
        terms, gradients = first([np.stack(batch[::count]), offset], copy_photo)
        return terms, gradients + [future.result()[1][0] for future in waiting]

    def _step(self, rates: Array, shares: Array, mean_gradient: Array | None = None) -> list[Array]:
        """Updates the weights, their average and the running errors, on the first device."""
        weights, gradient = (
            self.optimizer.weights,
            self.replicas[0].gradient if mean_gradient is None else mean_gradient,
        )
        learned = gradient[: len(weights)]
        # At length 1, an odd photo cannot throw the run, and the number of devices does not change the step.
        self.optimizer.update(learned * (dot(learned, learned) + 1e-20) ** -0.5, rates)
        self._average += shares[0] * (weights - self._average)
        self._running_errors -= shares[1] * gradient[len(weights) :]
        return []

    def averaged_weights(self) -> dict[str, np.ndarray]:
        return self.optimizer.by_name(chainer.cuda.to_cpu(self._average).copy())

    def get_all_optimizers(self) -> dict[str, chainer.Optimizer]:
        """None that the Trainer need watch: `update` reports the loss terms itself."""
        return {}

    def finalize(self) -> None:
        """Ends the threads, and frees the graphs' memory."""
        self._iterator.finalize()
        self._threads.shutdown()
        for replica in self.replicas:
            replica.stream.clear()

    def serialize(self, serializer: Any) -> None:
        for key in _STORED_COUNTERS:
            setattr(self, key, serializer(key, getattr(self, key)))
        with chainer.using_device(self.network.device):
            self.chains[0].serialize(serializer[STORED_CHAIN])
            self.optimizer.serialize(serializer["optimizer"]["network"])
            for name, average in self.optimizer.by_name(self._average).items():
                serializer["average"](name, average)
        # The format also has the other counters of a chainer.Optimizer.
        serializer["optimizer"]("epoch", 0)
        for path in ("", *(f"objective{name}" for name, _ in self.chains[0].objective.namedparams())):
            serializer["optimizer"](f"{path}/t", self.iteration)
