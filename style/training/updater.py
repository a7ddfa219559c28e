"""One training step: crops, network, frozen loss network, losses, optimiser, moving average."""

import time
from collections.abc import Callable
from typing import Any

import chainer
import chainer.functions as F
import numpy as np

from style.nn.arrays import Array, joined
from style.nn.network import Network
from style.nn.pooling import MovingCrop
from style.nn.windows import shifted
from style.training import optimizer
from style.training.data import JITTER
from style.training.distributed import Cluster
from style.training.gpu_step import GpuStep
from style.training.losses.objective import Objective
from style.training.losses.perceptual import Loss, outlier_loss

# Keys in snapshots, which keep their names whatever the code calls them.
_STORED_CHAIN = "student"
_STORED_COUNTERS = {
    "iteration": "iteration",
    "samples": "samples",
    "seconds": "seconds",
    "copying_steps": "warmup_steps",
}

# Weights of the penalties on values beyond a limit: after each norm, and before the last tanh.
_HIDDEN_WEIGHT, _HIDDEN_LIMIT, _OUTPUT_WEIGHT, _OUTPUT_LIMIT = 2, 5, 10, 2.2
_WARM_UP_STEPS = 30
_AVERAGE_STEPS = 100
_RUNNING_ERROR_CROPS = 8  # about how many crops a running error remembers


def penalised_output(network: Network, crops: Array, offset: Array) -> tuple[chainer.Variable, chainer.Variable]:
    """The part of the output that the losses see, from `offset` on, and the penalty on outliers."""
    hidden: list[chainer.Variable] = []
    whole, _ = network(network.from_pixels(crops), watch=lambda _, y: hidden.append(y))
    # A moving window keeps the network from tuning itself to the loss network's grid, or to the border.
    output = MovingCrop(offset, crops.shape[1] - JITTER)(whole)
    # Networks learn to steer a norm with one huge value, which shows as a blob, and tanh hides its size.
    spikes = [Loss(_HIDDEN_WEIGHT, outlier_loss, _HIDDEN_LIMIT)(features) for features in hidden]
    return output, F.add(Loss(_OUTPUT_WEIGHT, outlier_loss, _OUTPUT_LIMIT)(output), *spikes)


class TrainChain(chainer.Chain):
    """The network with its objective, on one device.

    With a `guide`, which is not trained, the losses keep its picture and its colours in place of the photo.
    """

    def __init__(self, network: Network, objective: Objective, guide: Network | None = None) -> None:
        super().__init__()
        with self.init_scope():
            self.network, self.objective = network, objective
        self._guide, self.offset = guide, (JITTER // 2, JITTER // 2)
        self.identity_warmup = False

    def terms(self, crops: Array, offset: Array | None = None) -> dict[str, chainer.Variable]:
        """The loss terms of uint8 crops. `offset` is `self.offset` as an int32 array on the device."""
        offset = self.xp.asarray(self.offset, np.int32) if offset is None else offset
        output, penalty = penalised_output(self.network, crops, offset)
        seen = shifted(crops, offset, *output.shape[1:3])
        photos, swirls = seen[..., :3], seen[..., 3:] if self.network.architecture.noise == "swirls" else None
        if self.identity_warmup:
            terms = {"content": F.mean_squared_error(F.tanh(output), photos.astype(np.float32) / 127.5 - 1)}
        elif self._guide is None:
            terms = self.objective(output, photos, swirls)
        else:
            with chainer.no_backprop_mode():
                wanted = F.tanh(penalised_output(self._guide, crops, offset)[0]).array
            terms = self.objective(output, (wanted + 1) * 127.5, swirls)
            terms["content"] += self.objective.guide_loss(output, wanted)
        terms["smoothness"] = penalty + terms.get("smoothness", 0)
        return terms

    def forward(self, crops: Array) -> chainer.Variable:
        terms = self.terms(crops)
        chainer.report(terms, self)
        return sum(terms.values())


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
        rate = min(1, (self.iteration + 1) / _WARM_UP_STEPS, 2 * (1 - self.progress) + 0.02)
        self.optimizer.alpha = self._learning_rate * rate
        super().update()
        self.samples += self.get_iterator("main").batch_size * self._cluster.size
        previous, self._clock = self._clock, time.monotonic()
        self.seconds += min(self._clock - previous, 300)  # a laptop's sleep is not training
        self.progress = self._cluster.broadcast(self._progress(self))

    def update_core(self) -> None:
        batch, share = self.get_iterator("main").next(), max(1 / _AVERAGE_STEPS, 10 / (self.iteration + 10))
        if self.gpu_step:
            terms = self.gpu_step(batch, share, self._running_errors.lr)
            chainer.report({name: chainer.Variable(value) for name, value in terms.items()}, self.chains[0])
            return
        self.optimizer.update(self.chains[0], np.stack(batch))
        for name, parameter in self.network.namedparams():
            self._average[name[1:]] += share * (parameter.array - self._average[name[1:]])

    def finalize(self) -> None:
        super().finalize()
        if self.gpu_step:
            self.gpu_step.close()

    def averaged_weights(self) -> dict[str, np.ndarray]:
        return {name: chainer.cuda.to_cpu(array).copy() for name, array in self._average.items()}

    def serialize(self, serializer: Any) -> None:
        with chainer.using_device(self.network.device):
            self.chains[0].serialize(serializer[_STORED_CHAIN])
            self.optimizer.serialize(serializer["optimizer"])
            for name, array in self._average.items():
                serializer["average"](name, array)
        for key, attribute in _STORED_COUNTERS.items():
            setattr(self, attribute, serializer(key, getattr(self, attribute)))
