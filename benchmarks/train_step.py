"""Seconds for one training step at 256x256, on random weights and data.

ours, stock and pytorch all do upstream's step: its network, VGG16 to relu4_3 with content at relu3_3, and Adam.
default is the step that train.py takes with no flags but the size.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from style.model import architecture
from style.model.file import Model
from style.model.pretrained import VGG_LAYERS
from style.system import devices
from style.system.threads import usable_cores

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


def ours(gpus: list[int], batch: int) -> Step:
    import chainer
    import chainer.functions as F

    from style.nn.network import Network
    from style.training.losses import perceptual
    from style.training.losses.networks import Vgg16

    device, model = chainer.get_device(f"@cupy:{gpus[0]}" if gpus else "@numpy"), _model("upstream")
    network, vgg = Network(model.architecture, model.weights).to_device(device), Vgg16(_vgg_weights(), device.xp)
    optimizer, x = (
        chainer.optimizers.Adam().setup(network),
        device.send(_pixels(batch, SIDE, SIDE, 3) / np.float32(128)),
    )
    targets = {name: perceptual.style_target_of(value.array) for name, value in vgg(x, STYLE_LAYERS).items()}

    def loss() -> chainer.Variable:
        with chainer.no_backprop_mode():
            content = vgg(x, [CONTENT_LAYER])[CONTENT_LAYER]
        y = F.tanh(network(x)[0])
        features = vgg(y, STYLE_LAYERS)
        total = F.mean_squared_error(features[CONTENT_LAYER], content) + perceptual.Loss(1, perceptual.variation)(y)
        for name, target in targets.items():
            running_error = device.xp.zeros((len(target.mean) + 1, len(target.mean)), np.float32)
            total += perceptual.Loss(1, perceptual.style, target, 1)(features[name], running_error)
        return total

    return lambda: optimizer.update(loss), lambda: float(network.c1.b.array[0])


def default(gpus: list[int], batch: int) -> Step:
    import chainer

    from style.nn.network import Network
    from style.training.data import JITTER
    from style.training.distributed import Cluster
    from style.training.losses.objective import LossScales, Objective
    from style.training.updater import StyleUpdater, TrainChain

    model, students = _model("brush-swirl"), []
    for device in map(chainer.get_device, [f"@cupy:{index}" for index in gpus] or ["@numpy"]):
        with chainer.using_device(device):
            objective = Objective("vgg16", _vgg_weights(), device.send(_pixels(SIDE, SIDE, 3)), LossScales())
            students.append(TrainChain(Network(model.architecture, model.weights), objective).to_device(device))
    updater = StyleUpdater(students, Cluster(), 1e-3, 0)
    crops = list(_pixels(batch * len(students), SIDE + JITTER, SIDE + JITTER, 4))
    updater.begin(chainer.iterators.SerialIterator(crops, len(crops), shuffle=False), lambda _: 0)
    return updater.update, updater.averaged_weights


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


def pytorch(gpus: list[int], batch: int) -> Step:
    import torch
    from torch.nn import functional as F

    from benchmarks import torch_peer

    device = f"cuda:{gpus[0]}" if gpus else "cpu"
    weights = {key: torch.tensor(value, device=device) for key, value in _vgg_weights().items()}
    network = torch_peer.network(_model("upstream")).to(device)
    optimizer, x = (
        torch.optim.Adam(network.parameters()),
        torch.tensor(_pixels(batch, 3, SIDE, SIDE), device=device) / 128,
    )

    def vgg(x: Any, last: str = "conv4_3") -> dict[str, Any]:
        def convolve(name: str, x: Any) -> Any:
            return F.relu(F.conv2d(x, weights[f"{name}/W"], weights[f"{name}/b"], padding=1), inplace=True)

        return _vgg(x, convolve, lambda x: F.avg_pool2d(x, 2), last)

    def gram(x: Any) -> Any:
        return x.flatten(2) @ x.flatten(2).mT / x[0].numel()

    targets = {name: gram(value) for name, value in vgg(x).items() if name in STYLE_LAYERS}

    def step() -> None:
        y = network(x)
        features = vgg(y)
        total = F.mse_loss(features[CONTENT_LAYER], vgg(x, CONTENT_LAYER)[CONTENT_LAYER])
        total = total + y.diff(dim=2).square().mean() + y.diff(dim=3).square().mean()
        optimizer.zero_grad()
        (total + sum(F.mse_loss(gram(features[name]), target) for name, target in targets.items())).backward()
        optimizer.step()

    return step, lambda: next(network.parameters()).sum().item()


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
    kinds = {kind.__name__: kind for kind in (ours, default, stock, pytorch)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("gpus", type=int, nargs="*")
    parser.add_argument("--batch", type=int, default=1, help="for each device")
    flags = parser.parse_args()
    for index in flags.gpus:
        devices.check_device(index)
    import style.nn  # noqa: F401
    from style.system.threads import serial_blas, thread_pool

    timed = (*kinds[flags.kind](flags.gpus, flags.batch), 3 if flags.gpus else 1)
    if flags.gpus or flags.kind in ("stock", "pytorch"):
        print(_seconds(*timed))
    else:
        with serial_blas(), thread_pool(usable_cores()):
            print(_seconds(*timed))


if __name__ == "__main__":
    main()
