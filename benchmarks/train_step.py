"""Seconds for one training step at 256x256, on random weights and data.

default is the step that train.py takes with no flags but the size. The others all do upstream's step: its network,
VGG16 to relu4_3 with content at relu3_3, and Adam.
"""

import argparse
import contextlib
import dataclasses
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from style.model import architecture
from style.model.file import Model
from style.system import devices
from style.system.threads import usable_cores
from style.weights.pretrained import VGG_LAYERS

SIDE = 256
STYLE_LAYERS, CONTENT_LAYER = ("conv1_2", "conv2_2", "conv3_3", "conv4_3"), "conv3_3"
Step = tuple[Callable[[], object], Callable[[], object]]  # one step, and a wait for the device


def _vgg_weights() -> dict[str, np.ndarray]:
    random, weights = np.random.default_rng(0), {}
    for name, (_, inputs, outputs) in VGG_LAYERS.items():
        weights[f"{name}/W"] = random.standard_normal((outputs, inputs, 3, 3), np.float32) * (2 / 9 / inputs) ** 0.5
        weights[f"{name}/b"] = np.zeros(outputs, np.float32)
    return weights


def _pixels(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def _model(name: str) -> Model:
    from style.nn.network import random_weights

    return Model(architecture.build(name), random_weights(architecture.build(name), 0))


def _vgg(x: Any, convolve: Callable, pool: Callable, last: str) -> dict[str, Any]:
    features = {}
    for name in VGG_LAYERS:
        x = features[name] = convolve(name, pool(x) if name.endswith("_1") and features else x)
        if name == last:
            break
    return features


def _updates(gpus: list[int], batch: int, chain: Callable[[Any], Any], side: int, muon: bool) -> Step:
    """Steps of the updater that train.py uses. `chain` makes the TrainChain for a Chainer device."""
    import chainer

    from style.training.distributed import Cluster
    from style.training.updater import StyleUpdater

    chains = []
    for device in map(chainer.get_device, [f"@cupy:{index}" for index in gpus] or ["@numpy"]):
        with chainer.using_device(device):
            chains.append(chain(device))
    updater = StyleUpdater(chains, Cluster(), 1e-3, 0, muon)
    crops = list(_pixels(batch * len(chains), side, side, chains[0].network.architecture.channels))
    updater.begin(chainer.iterators.SerialIterator(crops, len(crops), shuffle=False), lambda _: 0)
    return updater.update, lambda: None  # a step waits for its devices


def ours(gpus: list[int], batch: int) -> Step:
    import chainer
    import chainer.functions as F

    from style.training.chain import TrainChain
    from style.training.losses import perceptual
    from style.training.losses.networks import Vgg16

    class UpstreamObjective(chainer.Chain):
        def __init__(self, device: Any) -> None:
            super().__init__()
            self._network = Vgg16(_vgg_weights(), device.xp)
            features = self._network(device.send(_pixels(1, SIDE, SIDE, 3) / np.float32(128)), STYLE_LAYERS)
            self._targets = {name: perceptual.StyleLoss(value.array) for name, value in features.items()}
            self.add_param("running_error", (), np.float32, 0)  # never read, but the updater expects one
            self.to_device(device)

        def forward(self, y: chainer.Variable, x: np.ndarray) -> dict[str, chainer.Variable]:
            with chainer.no_backprop_mode():
                original = self._network(x, [CONTENT_LAYER])[CONTENT_LAYER].array
            features = self._network(y, STYLE_LAYERS)
            terms = {
                name: perceptual.Loss(1, target, 1)(features[name], self.xp.zeros((), np.float32))
                for name, target in self._targets.items()
            }
            content = perceptual.Loss(1, _squared_error, original)(features[CONTENT_LAYER])
            return terms | {"content": content, "variation": perceptual.Loss(1, perceptual.variation_loss)(y)}

    class UpstreamChain(TrainChain):
        def forward(self, crops: np.ndarray, *_: object) -> dict[str, chainer.Variable]:
            x = self.network.from_pixels(crops)
            return self.objective(F.tanh(self.network(x)[0]), x / 128)

    def chain(device: Any) -> TrainChain:
        return UpstreamChain(_model("upstream"), UpstreamObjective(device))

    return _updates(gpus, batch, chain, SIDE, muon=False)


def _squared_error(x: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from style.nn.blas import dot

    error = x - wanted
    return dot(error, error) / error.size, error * (2 / error.size)


def default(gpus: list[int], batch: int) -> Step:
    from style.training.chain import TrainChain
    from style.training.data import JITTER
    from style.training.losses.objective import LossScales, Objective

    def chain(device: Any) -> TrainChain:
        model = _model("brush-flow")
        objective = Objective("vgg16-guided", _vgg_weights(), device.send(_pixels(SIDE, SIDE, 3)), LossScales())
        statistics = {norm: np.ones((2, size), np.float32) for norm, size in model.architecture.norms.items()}
        model = dataclasses.replace(model, statistics=statistics, palette=_pixels(29, 29, 29, 3))
        return TrainChain(model, objective, guide=model)

    return _updates(gpus, batch, chain, SIDE + JITTER, muon=True)


def stock(gpus: list[int], batch: int) -> Step:
    import chainer
    import chainer.functions as F
    import chainer.links as L

    from tests.stock_network import StockNetwork

    device, weights = chainer.get_device(f"@cupy:{gpus[0]}" if gpus else "@numpy"), _vgg_weights()
    links = {
        name: L.Convolution2D(inputs, outputs, 3, 1, 1, initialW=weights[f"{name}/W"]).to_device(device)
        for name, (_, inputs, outputs) in VGG_LAYERS.items()
    }
    network, x = StockNetwork().to_device(device), device.send(_pixels(batch, 3, SIDE, SIDE).astype(np.float32))
    optimizer = chainer.optimizers.Adam().setup(network)

    def vgg(x: Any, last: str = "conv4_3") -> dict[str, Any]:
        return _vgg(x / 128, lambda name, x: F.relu(links[name](x)), lambda x: F.average_pooling_2d(x, 2), last)

    def gram(x: Any) -> Any:
        flat = F.reshape(x, (*x.shape[:2], -1))
        return F.matmul(flat, flat, transb=True) / flat[0].size

    targets = {name: gram(value).array for name, value in vgg(x).items() if name in STYLE_LAYERS}

    def loss() -> chainer.Variable:
        with chainer.no_backprop_mode():
            content = vgg(x, CONTENT_LAYER)[CONTENT_LAYER]
        y = network(x)
        features = vgg(y)
        total = F.mean_squared_error(features[CONTENT_LAYER], content)
        total += F.mean_squared_error(y[:, :, 1:], y[:, :, :-1]) + F.mean_squared_error(y[..., 1:], y[..., :-1])
        return total + sum(F.mean_squared_error(gram(features[name]), target) for name, target in targets.items())

    return lambda: optimizer.update(loss), lambda: float(network.c1.b.array[0])


def pytorch(gpus: list[int], batch: int, graphs: bool = False) -> Step:
    """Channels last. On a GPU also float16 and a fused Adam, and no loss scaling, which would only add time."""
    import torch
    from torch.nn import functional as F

    from benchmarks import torch_peer

    device, dtype = ("cuda", torch.float16) if gpus else ("cpu", torch.float32)
    if gpus:
        torch.cuda.set_device(gpus[0])

    def tensor(array: np.ndarray) -> Any:
        result = torch.tensor(array).to(device, dtype)
        return result.contiguous(memory_format=torch.channels_last) if array.ndim == 4 else result

    weights = {key: tensor(value) for key, value in _vgg_weights().items()}
    network, x = torch_peer.network(_model("upstream")).to(device), tensor(_pixels(batch, 3, SIDE, SIDE) / 128)
    optimizer = torch.optim.Adam(network.parameters(), fused=bool(gpus), capturable=graphs)

    def vgg(x: Any, last: str = "conv4_3") -> dict[str, Any]:
        def convolve(name: str, x: Any) -> Any:
            return F.relu(F.conv2d(x, weights[f"{name}/W"], weights[f"{name}/b"], padding=1), inplace=True)

        return _vgg(x, convolve, lambda x: F.avg_pool2d(x, 2), last)

    def gram(x: Any) -> Any:
        flat = x.flatten(2)
        return torch.baddbmm(x.new_empty(()), flat, flat.mT, beta=0, alpha=1 / x[0].numel())

    targets = {name: gram(value) for name, value in vgg(x).items() if name in STYLE_LAYERS}

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype, cache_enabled=False) if gpus else contextlib.nullcontext():
            y = network(x)
            features = vgg(y)
            total = F.mse_loss(features[CONTENT_LAYER], vgg(x, CONTENT_LAYER)[CONTENT_LAYER])
            total = total + y.diff(dim=2).square().mean() + y.diff(dim=3).square().mean()
            total = total + sum(F.mse_loss(gram(features[name]), target) for name, target in targets.items())
        total.backward()
        optimizer.step()

    return torch_peer.captured(step) if graphs else step, lambda: next(network.parameters()).sum().item()


def pytorch_graphs(gpus: list[int], batch: int) -> Step:
    return pytorch(gpus, batch, graphs=True)


def _seconds(step: Callable[[], object], wait: Callable[[], object], group: int) -> float:
    """The best of several groups, after one that warms up."""
    times = []
    while len(times) < 3 or (len(times) < 9 and sum(times[1:]) < 5):
        start = time.perf_counter()
        for _ in range(group):
            step()
        wait()
        times.append(time.perf_counter() - start)
    return min(times[1:]) / group


def main() -> None:
    kinds = {kind.__name__: kind for kind in (ours, default, stock, pytorch, pytorch_graphs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("gpus", type=int, nargs="*")
    parser.add_argument("--batch", type=int, default=1, help="for each device")
    flags = parser.parse_args()
    for index in flags.gpus:
        devices.check_device(index)
    import style.nn  # noqa: F401
    from style.system.threads import serial_blas, thread_pool

    timed = (*kinds[flags.kind](flags.gpus, flags.batch), 20 if flags.gpus else 1)
    if flags.gpus or flags.kind in ("stock", "pytorch"):
        print(_seconds(*timed))
    else:
        with serial_blas(), thread_pool(usable_cores()):
            print(_seconds(*timed))


if __name__ == "__main__":
    main()
