"""The update rules: Muon for the kernels of hidden layers, and Adam for the rest.

Muon (Jordan et al., 2024) steps along the momentum with its singular values evened out, so weak directions are learnt
as fast as strong ones.
"""

from typing import Any

import chainer

from style.model.lowering import Array

MUON_GAIN = 5.0  # Muon's rate over Adam's
_MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 5  # Newton-Schulz; singular values end near 1
_LAST_LAYER_GAIN = 0.25  # no norm follows it, so Adam's full rate would shake the colours


def orthogonalized(matrix: Array) -> Array:
    """`matrix` with each singular value brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    x, (a, b, c) = matrix * ((matrix * matrix).sum() + 1e-20) ** -0.5, _QUINTIC
    for _ in range(_ITERATIONS):
        gram = x.dot(x.T)
        x = a * x + (b * gram + c * gram.dot(gram)).dot(x)
    return x


class MuonRule(chainer.optimizer.UpdateRule):
    """Reads its rate from the `alpha` of Adam's hyperparameters. Each index of the first axis is one output."""

    def init_state(self, parameter: chainer.Parameter) -> None:
        with chainer.using_device(parameter.device):
            self.state["m"] = parameter.xp.zeros_like(parameter.array)

    def update_core(self, parameter: chainer.Parameter) -> None:
        with chainer.using_device(parameter.device):
            momentum, gradient = self.state["m"], parameter.grad
            momentum += (1 - _MOMENTUM) * (gradient - momentum)
            ahead = (gradient + _MOMENTUM * (momentum - gradient)).reshape(len(gradient), -1)
            parameter.array -= orthogonalized(ahead).reshape(parameter.shape) * (MUON_GAIN * self.hyperparam.alpha)


def create(link: chainer.Link, rate: float, hidden: list[Any], last: list[Any]) -> chainer.Optimizer:
    """Adam for `link`, except that Muon trains the `hidden` parameters, and the `last` ones learn more slowly."""
    optimizer = chainer.optimizers.Adam(rate, beta2=0.99).setup(link)
    for parameter in hidden:
        parameter.update_rule = MuonRule(optimizer.hyperparam)
    for parameter in last:
        parameter.update_rule.hyperparam.eta = _LAST_LAYER_GAIN
    return optimizer
