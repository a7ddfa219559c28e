"""The optimiser: Muon for the kernels of hidden layers, and Adam for the rest.

Muon (Jordan et al., 2024) steps along the momentum with its singular values evened out, so weak directions are learnt
as fast as strong ones.
"""

import itertools
from typing import Any

import chainer
import numpy as np

from style.nn.arrays import Array, joined, split_like
from style.nn.blas import matmul
from style.nn.network import Network

_MUON_GAIN = 5.0  # Muon's rate over Adam's
_MUON_MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 5  # Newton-Schulz; singular values end near 1
_BETA1, _BETA2, _EPSILON = 0.9, 0.99, 1e-8  # Adam's
_LAST_LAYER_GAIN = 0.25  # no norm follows it, so Adam's full rate would shake the colours


def orthogonalize(matrices: Array) -> Array:
    """Returns a stack of matrices with every singular value brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.swapaxes(1, 2)).swapaxes(1, 2)
    x, (a, b, c) = matrices * ((matrices * matrices).sum((1, 2), keepdims=True) + 1e-20) ** -0.5, _QUINTIC
    for _ in range(_ITERATIONS):
        gram = matmul(x, x.swapaxes(1, 2))
        x = a * x + matmul(b * gram + c * matmul(gram, gram), x)
    return x


def gather(parameters: list[chainer.Parameter]) -> Array:
    """Makes the parameters views of one vector, and returns it."""
    vector = joined([parameter.array for parameter in parameters])
    for parameter, view in zip(parameters, split_like(vector, parameters), strict=True):
        parameter.array = view
    return vector


def gradient_of(parameters: list[chainer.Parameter], out: Array | None = None) -> Array:
    """Their gradients in one vector. A parameter that no loss read has zeros."""
    return joined([each.xp.zeros_like(each.array) if each.grad is None else each.grad for each in parameters], out)


class Optimizer:
    """Updates a network's parameters as one vector, `weights`, so that a step is few kernels which a graph can replay.

    Muon's kernels come first in it, by shape. Without `muon` it is Chainer's Adam.
    """

    def __init__(self, network: Network, muon: bool) -> None:
        by_name, xp = {name[1:]: parameter for name, parameter in network.namedparams()}, network.xp
        kernels = [f"{layer.name}/W" for layer in network.architecture.layers if muon]
        hidden, last = kernels[:-1], kernels[-1:]
        adam = [name for name in by_name if name not in hidden]
        self.names = sorted(hidden, key=lambda name: by_name[name].shape) + adam
        self.parameters = [by_name[name] for name in self.names]
        self._kernels = self.parameters[: len(hidden)]
        self._gains = joined(
            [xp.full(by_name[name].size, _LAST_LAYER_GAIN if name in last else 1, np.float32) for name in adam]
        )
        self.weights, self.steps = gather(self.parameters), 0
        self._momentum, self._squares = xp.zeros_like(self.weights), xp.zeros_like(self._gains)

    def next_rates(self, rate: float) -> np.ndarray:
        """Counts a step, and returns Muon's and Adam's rates for it."""
        self.steps += 1
        unbiased = rate * (1 - _BETA2**self.steps) ** 0.5 / (1 - _BETA1**self.steps)
        return np.array([_MUON_GAIN * rate, unbiased], np.float32)

    def update(self, gradient: Array, rates: Array) -> None:
        """Takes one step. Both arguments are on the network's device."""
        vectors, start = (self.weights, gradient, self._momentum), 0
        for _, group in itertools.groupby(self._kernels, lambda kernel: kernel.shape):
            alike = list(group)
            end = start + len(alike) * alike[0].size
            weights, slope, momentum = (each[start:end].reshape(len(alike), len(alike[0]), -1) for each in vectors)
            momentum += (1 - _MUON_MOMENTUM) * (slope - momentum)
            weights -= orthogonalize(slope + _MUON_MOMENTUM * (momentum - slope)) * rates[0]
            start = end
        weights, slope, momentum = (each[start:] for each in vectors)
        momentum += (1 - _BETA1) * (slope - momentum)
        self._squares += (1 - _BETA2) * (slope * slope - self._squares)
        weights -= self._gains * rates[1] * momentum / (self._squares**0.5 + _EPSILON)

    def by_name(self, vector: Array, first: int = 0) -> dict[str, Array]:
        """Views of a vector that is laid out as `weights` is from parameter number `first` on."""
        return dict(zip(self.names[first:], split_like(vector, self.parameters[first:]), strict=True))

    def serialize(self, serializer: Any) -> None:
        """Saves or loads its state, under the keys of Chainer's Adam."""
        for name, momentum in self.by_name(self._momentum).items():
            self.steps = max(self.steps, serializer[name]("t", self.steps))
            serializer[name]("m", momentum)
        for name, squares in self.by_name(self._squares, len(self._kernels)).items():
            serializer[name]("v", squares)
