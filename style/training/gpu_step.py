"""A training step on GPUs as two CUDA graphs: the gradient on each device, then the update on the first.

Between the two the host learns whether float16 overflowed, and averages the gradients of several devices or ranks.
"""

from concurrent.futures import ThreadPoolExecutor

import chainer
import chainer.functions as F
import numpy as np

from style.nn.arrays import Array, joined
from style.nn.blas import dot
from style.nn.graph import Stream, wait_for_default_stream
from style.training.chain import TrainChain
from style.training.distributed import Cluster
from style.training.flat_optimizer import FlatOptimizer, gather_parameters


class _Replica:
    """Computes the gradient of one chain, on its device."""

    def __init__(self, chain: TrainChain, names: list[str], weights: Array | None, download: bool) -> None:
        """Gathers the parameters, unless they are `weights` already. With `download`, gradients go to the host."""
        by_name = dict(chain.namedparams())
        self._chain, self._download, self._parameters = chain, download, [by_name[name] for name in names]
        self.stream, self._half = Stream(chain.device.device.id), True
        self._kind: tuple[bool, bool] | None = None
        self._terms: list[str] = []
        with chainer.using_device(chain.device):
            self._weights = gather_parameters(self._parameters) if weights is None else weights
            self.gradient = chain.xp.empty_like(self._weights)
            wait_for_default_stream()

    def __call__(self, crops: np.ndarray, weights: np.ndarray | None) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        """Returns the loss terms, and in a list the gradient if it is downloaded. `weights` replace the chain's."""
        inputs = [crops, np.array(self._chain.offset, np.int32), *([] if weights is None else [weights])]
        kind = self._chain.identity_warmup, self._half
        if kind != self._kind:  # new work makes arrays that last, which must not lie in another graph's scratch memory
            self._kind = kind
            self.stream.clear()
        (squared_length, *terms), *gradient = self.stream.run(kind, self._differentiate, inputs)
        if self._half and not np.isfinite([squared_length, *terms]).all():
            self._half = False
            return self(crops, weights)
        return dict(zip(self._terms, map(np.asarray, terms), strict=True)), gradient

    def _differentiate(self, crops: Array, offset: Array, weights: Array | None = None) -> list[Array]:
        chain = self._chain
        if weights is not None:
            self._weights[...] = weights
        chain.cleargrads()
        with chain.objective.half_precision(self._half):
            terms = chain.terms(crops, offset)
        F.add(*terms.values()).backward()
        parts = [chain.xp.zeros_like(each.array) if each.grad is None else each.grad for each in self._parameters]
        joined(parts, self.gradient)
        chain.cleargrads()
        self._terms = list(terms)
        summary = joined([dot(self.gradient, self.gradient), *(term.array for term in terms.values())])
        return [summary, *[self.gradient] * self._download]


class GpuStep:
    """Make it once any saved state is loaded. When a step returns, the devices are idle."""

    def __init__(
        self, chains: list[TrainChain], optimizer: chainer.Optimizer, average: dict[str, Array], cluster: Cluster
    ) -> None:
        self._cluster, self._weights = cluster, None  # the weights that the other devices have yet to get
        with chainer.using_device(chains[0].device):
            self._optimizer = flat = FlatOptimizer(optimizer, average)
            if len(chains) > 1:
                self._weights = chainer.cuda.to_cpu(flat.weights)
        shared = len(chains) * cluster.size > 1
        self.replicas = [
            _Replica(chain, flat.names, None if n else flat.weights, shared) for n, chain in enumerate(chains)
        ]
        self._threads = ThreadPoolExecutor(len(chains))

    def __call__(self, batch: list[np.ndarray], average_share: float, error_rate: float) -> dict[str, np.ndarray]:
        """Trains on these crops, and returns the first device's loss terms."""
        (first, *others), count = self.replicas, len(self.replicas)
        waiting = [
            self._threads.submit(replica, np.stack(batch[index::count]), self._weights)
            for index, replica in enumerate(others, 1)
        ]
        terms, gradients = first(np.stack(batch[::count]), None)
        inputs = [self._optimizer.next_rates(average_share, error_rate)]
        if gradients:
            gradients += [future.result()[1][0] for future in waiting]
            inputs.append(self._cluster.mean(np.mean(gradients, 0)))
        if updated := first.stream.run("update", self._update, inputs):
            (self._weights,) = updated
        return terms

    def _update(self, rates: Array, gradient: Array | None = None) -> list[Array]:
        self._optimizer.update(self.replicas[0].gradient if gradient is None else gradient, rates)
        return [self._optimizer.weights] * (len(self.replicas) > 1)

    def close(self) -> None:
        """Frees the graphs' memory."""
        self._threads.shutdown()
        for replica in self.replicas:
            replica.stream.clear()
