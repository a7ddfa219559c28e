"""The optimiser's update on a GPU, on all parameters at once."""

import itertools

import chainer
import numpy as np

from style.nn.arrays import Array, joined
from style.nn.blas import dot
from style.nn.kernels import kernel
from style.training.optimizer import MUON_GAIN, MuonRule, muon_direction


def gathered(arrays: list[Array]) -> tuple[Array, list[Array]]:
    """Returns a vector of all elements, and a view of it in the shape of each array."""
    flat, ends = joined(arrays), itertools.accumulate(array.size for array in arrays)
    return flat, [flat[end - array.size : end].reshape(array.shape) for array, end in zip(arrays, ends, strict=True)]


class FlatOptimizer:
    """Does what a Chainer optimiser, `NormalizeGradient` and the moving average do, in a few kernels.

    The parameters, the rules' states and the averages become views of a few vectors, so snapshots are as on the CPU.
    Muon's kernels come first, by shape, then Adam's parameters, then the running errors.
    """

    def __init__(self, optimizer: chainer.Optimizer, average: dict[str, Array]) -> None:
        """Gathers all state. `average` is keyed by the network's parameters, and its values are replaced."""
        self._optimizer, chain = optimizer, optimizer.target
        self._xp, by_name = chain.xp, dict(chain.namedparams())
        learned = {f"/network/{key}": key for key in average}
        muon = [name for name in learned if isinstance(by_name[name].update_rule, MuonRule)]
        muon.sort(key=lambda name: by_name[name].shape)
        adam = [name for name in learned if name not in muon]
        self.names = [*muon, *adam, *(name for name in by_name if name not in learned)]
        self._muon, self._adam = [by_name[name] for name in muon], [by_name[name] for name in adam]
        self._all = [by_name[name] for name in self.names]
        self.weights = gather_parameters(self._all)
        self._momentum = self._gather_state(self._muon + self._adam, "m")
        self._squares = self._gather_state(self._adam, "v")
        keys = [learned[name] for name in muon + adam]
        self._average, views = gathered([average[key] for key in keys])
        average.update(zip(keys, views, strict=True))
        sizes = [parameter.size for parameter in self._adam]
        self._owners = self._xp.asarray(np.arange(len(sizes), dtype=np.uint16).repeat(sizes))

    def _gather_state(self, parameters: list[chainer.Parameter], key: str) -> Array:
        for parameter in parameters:
            parameter.update_rule._init_states(parameter)  # keeps what a snapshot restored
        states = [parameter.update_rule.state for parameter in parameters]
        flat, views = gathered([state[key] for state in states])
        for state, view in zip(states, views, strict=True):
            state[key] = view
        return flat

    def next_rates(self, average_share: float, error_rate: float) -> np.ndarray:
        """Counts a step, and returns the numbers that `update` needs for it."""
        self._optimizer.t += 1
        for parameter in self._all:
            parameter.update_rule.t += 1
        adam = [parameter.update_rule.alpha_t * parameter.update_rule.hyperparam.eta for parameter in self._adam]
        return np.array([average_share, error_rate, MUON_GAIN * self._optimizer.alpha, *adam], np.float32)

    def update(self, gradient: Array, rates: Array) -> None:
        """Takes one step. Both arguments are on the device, so that a graph can replay it."""
        share, error_rate, muon_rate, adam_rates = rates[0], rates[1], rates[2], rates[3:]
        weights, end, start = self.weights, len(self._average), 0
        learned = gradient[:end] * (dot(gradient[:end], gradient[:end]) + 1e-20) ** -0.5
        for shape, group in itertools.groupby(self._muon, lambda parameter: parameter.shape):
            count = len(list(group))
            span = slice(start, start := start + count * int(np.prod(shape)))
            stacks = (each[span].reshape(count, shape[0], -1) for each in (weights, learned, self._momentum))
            kernels, *arguments = stacks
            kernels -= muon_direction(*arguments) * muon_rate
        settings = self._optimizer.hyperparam
        state = weights[start:end], self._momentum[start:], self._squares
        decays = 1 - settings.beta1, 1 - settings.beta2
        kernel("adam")(learned[start:], self._owners, adam_rates, *decays, settings.eps, *state)
        weights[end:] -= gradient[end:] * error_rate
        kernel("average")(weights[:end], share, self._average)


def gather_parameters(parameters: list[chainer.Parameter]) -> Array:
    """Makes the parameters views of one vector, and returns it."""
    flat, views = gathered([parameter.array for parameter in parameters])
    for parameter, view in zip(parameters, views, strict=True):
        parameter.array = view
    return flat
