"""The base of our Chainer functions."""

from collections.abc import Sequence

import chainer

from style.nn.arrays import Array, xp_of


class Node(chainer.FunctionNode):
    """A function with one output whose gradient is computed on arrays, so it cannot be differentiated twice."""

    def compute(self, *inputs: Array) -> Array:
        raise NotImplementedError

    def gradients(self, gy: Array, wanted: tuple[int, ...]) -> Sequence[Array | None]:
        """One entry for each input; those not `wanted` may be None."""
        raise NotImplementedError

    def __call__(self, *inputs: Array) -> chainer.Variable:
        return self.apply(inputs)[0]

    def forward(self, inputs: tuple[Array, ...]) -> tuple[Array]:
        self.xp = xp_of(inputs[0])
        return (self.compute(*inputs),)

    def backward(self, wanted: tuple[int, ...], outputs: tuple[chainer.Variable]) -> list[chainer.Variable]:
        with chainer.using_device(outputs[0].device):
            gradients = self.gradients(self.xp.ascontiguousarray(outputs[0].array), wanted)
        return [chainer.Variable(gradients[index], requires_grad=False) for index in wanted]
