"""One device's share of a training step. On a GPU it is replayed as a CUDA graph."""

import chainer
import chainer.functions as F
import numpy as np

from style.nn.arrays import Array, joined
from style.nn.blas import dot
from style.nn.graph import HostStream, Stream
from style.training.chain import TrainChain
from style.training.optimizer import gather, gradient_of


class Replica:
    """Computes the `gradient` of one chain: that of its network's parameters, and then its running errors' steps."""

    def __init__(self, chain: TrainChain, names: list[str], follows: bool, download: bool) -> None:
        """`names` orders the network's parameters. A replica that `follows` another is given their values each step."""
        by_name = dict(chain.network.namedparams())
        self._parameters = [*(by_name[f"/{name}"] for name in names), *chain.objective.params()]
        self._chain, self._download, self._half = chain, download, chain.xp is not np
        self.stream = Stream(chain.device.device.id) if self._half else HostStream()
        self._kind: tuple[bool, ...] = ()
        self._terms: list[str] = []
        with chainer.using_device(chain.device):
            self._values = gather(self._parameters) if follows else None
            self.gradient = chain.xp.empty(sum(each.size for each in self._parameters), np.float32)

    def __call__(self, inputs: list[np.ndarray], copy_photo: bool) -> tuple[dict[str, float], list[np.ndarray]]:
        """Returns the loss terms, and in a list the gradient on the host, if it is to be downloaded.

        `inputs` are the chain's crops and offset, and then any values. The loss network runs in float16 on a GPU,
        until a step overflows.
        """
        kind = copy_photo, self._half, bool(self._chain.network.statistics)
        if kind != self._kind:  # new work makes arrays that last, which must not lie in another graph's scratch memory
            self._kind = kind
            self.stream.clear()
        summary, *gradient = self.stream.run(kind, lambda *arrays: self._differentiate(copy_photo, *arrays), inputs)
        if self._half and not np.isfinite(summary).all():
            self._half = False
            return self(inputs, copy_photo)
        return dict(zip(self._terms, summary[1:].tolist(), strict=True)), gradient

    def _differentiate(self, copy_photo: bool, crops: Array, offset: Array, *values: Array) -> list[Array]:
        """Returns the gradient's squared length with the terms after it, and the gradient if it is downloaded."""
        if self._values is not None:
            joined(list(values), self._values)
        self._chain.cleargrads()
        with chainer.using_config("dtype", np.float16 if self._half else np.float32):
            terms = self._chain(crops, offset, copy_photo)
        F.add(*terms.values()).backward()
        gradient_of(self._parameters, self.gradient)
        self._chain.cleargrads()
        self._terms = list(terms)
        summary = joined([dot(self.gradient, self.gradient), *(term.array for term in terms.values())])
        return [summary, self.gradient] if self._download else [summary]
