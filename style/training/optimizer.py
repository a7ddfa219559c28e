"""The update rules: Muon for the kernels of hidden layers, and Adam for the rest.

Muon (Jordan et al., 2024) steps along the momentum with its singular values evened out, so weak directions are learnt
as fast as strong ones.
"""

from typing import Any

import chainer

from style.nn.arrays import Array
from style.nn.blas import matmul

MUON_GAIN = 5.0  # Muon's rate over Adam's
MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 5  # Newton-Schulz; singular values end near 1
_LAST_LAYER_GAIN = 0.25  # no norm follows it, so Adam's full rate would shake the colours


def orthogonalized(matrix: Array) -> Array:
    """`matrix`, or each of a stack of them, with every singular value brought near 1."""
    if matrix.shape[-2] > matrix.shape[-1]:
        return orthogonalized(matrix.swapaxes(-1, -2)).swapaxes(-1, -2)
    squares = (matrix * matrix).sum((-2, -1), keepdims=matrix.ndim > 2)
    x, (a, b, c) = matrix * (squares + 1e-20) ** -0.5, _QUINTIC
    for _ in range(_ITERATIONS):
        gram = matmul(x, x.swapaxes(-1, -2))
        x = a * x + matmul(b * gram + c * matmul(gram, gram), x)
    return x


def muon_direction(gradient: Array, momentum: Array) -> Array:
    """Updates `momentum` in place, and returns the step for a rate of 1. Both are matrices, or stacks of them."""
    momentum += (1 - MOMENTUM) * (gradient - momentum)
    return orthogonalized(gradient + MOMENTUM * (momentum - gradient))


class MuonRule(chainer.optimizer.UpdateRule):
    """Reads its rate from the `alpha` of Adam's hyperparameters. It trains a kernel, or a stack of them."""

    def init_state(self, parameter: chainer.Parameter) -> None:
        with chainer.using_device(parameter.device):
            self.state["m"] = parameter.xp.zeros(parameter.shape, parameter.dtype)

    def update_core(self, parameter: chainer.Parameter) -> None:
        with chainer.using_device(parameter.device):
            shape, self.state["m"] = (*parameter.shape[:-3], -1), parameter.xp.ascontiguousarray(self.state["m"])
            direction = muon_direction(parameter.grad.reshape(shape), self.state["m"].reshape(shape))
            parameter.array -= direction.reshape(parameter.shape) * (MUON_GAIN * self.hyperparam.alpha)


def create(link: chainer.Link, rate: float, hidden: list[Any], last: list[Any]) -> chainer.Optimizer:
    """Adam for `link`, except that Muon trains the `hidden` parameters, and the `last` ones learn more slowly."""
    optimizer = chainer.optimizers.Adam(rate, beta2=0.99).setup(link)
    for parameter in hidden:
        parameter.update_rule = MuonRule(optimizer.hyperparam)
    for parameter in last:
        parameter.update_rule.hyperparam.eta = _LAST_LAYER_GAIN
    return optimizer
