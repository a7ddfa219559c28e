"""Seconds for a peer's bare forward pass on one 1024x768 photo with its padding: no start-up, decoding or encoding."""

import argparse
from collections.abc import Callable

import numpy as np

from benchmarks.common import SIZE, best_of
from style.model import catalog
from style.model import file as modelfile
from style.model.file import Model
from style.system.threads import usable_cores

Forward = Callable[[], object]


def _onnx(model: Model, x: np.ndarray) -> bytes:
    from style.model.export import bare_network

    return bare_network(model, x.shape).SerializeToString()


def onnxruntime(model: Model, x: np.ndarray) -> Forward:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(_onnx(model, x), options)
    return lambda: session.run(None, {"photo": x})


def openvino(model: Model, x: np.ndarray) -> Forward:
    import sys

    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # a benchmark should not phone home
    import openvino

    core = openvino.Core()
    request = core.compile_model(core.read_model(_onnx(model, x)), "CPU").create_infer_request()
    return lambda: request.infer([x])


def torch(model: Model, x: np.ndarray) -> Forward:
    import torch

    from benchmarks.torch_peer import network

    net = network(model).requires_grad_(False)
    return lambda: net(torch.from_numpy(x))


def chainer(model: Model, x: np.ndarray) -> Forward:
    import style.nn  # noqa: F401

    # isort: split
    import chainer

    from tests.stock_network import StockNetwork

    chainer.config.enable_backprop = False
    network = StockNetwork(model.architecture.name, model.weights)
    return lambda: network(x)


def ncnn(model: Model, x: np.ndarray) -> Forward:
    """Upstream's layers as they are, in one ncnn graph. Its weights are zeros, which take the same time."""
    import ncnn

    from style.model.architecture import EPSILON, Activation, Conv, Norm, Residual

    lines = ["Input in 0 1 b0"]

    def add(kind: str, inputs: list[str], options: str = "") -> str:
        lines.append(f"{kind} l{len(lines)} {len(inputs)} 1 {' '.join(inputs)} b{len(lines)} {options}")
        return f"b{len(lines) - 1}"

    def chain(layers: tuple, blob: str) -> str:
        for layer in layers:
            if isinstance(layer, Residual):
                lines.append(f"Split l{len(lines)} 1 2 {blob} {blob}a {blob}b")
                blob = add("BinaryOp", [f"{blob}a", chain(layer.body, f"{blob}b")])
            elif isinstance(layer, Norm):
                blob = add("InstanceNorm", [blob], f"0={layer.channels} 1={EPSILON:f} 2=1")
            elif isinstance(layer, Activation):
                blob = add("ELU", [blob], "0=1.0") if layer.kind == "elu" else add("ReLU", [blob])
            else:
                step, count = layer.stride * layer.upsample, layer.inputs * layer.outputs * layer.size**2
                options = f"0={layer.outputs} 1={layer.size} 3={step} 4={(layer.size - step) // 2} 5=1 6={count}"
                blob = add("Convolution" if isinstance(layer, Conv) else "Deconvolution", [blob], options)
        return blob

    last, net = add("TanH", [chain(model.architecture.layers, "b0")]), ncnn.Net()
    net.opt.num_threads = usable_cores()
    net.load_param_mem("\n".join(["7767517", f"{len(lines)} {len(lines) + 5}", *lines, ""]))
    net.load_model(ncnn.DataReaderFromEmpty())

    def forward() -> object:
        extractor = net.create_extractor()
        extractor.input("b0", ncnn.Mat(x[0]).clone())
        return extractor.extract(last)

    return forward


PEERS = {peer.__name__: peer for peer in (onnxruntime, openvino, ncnn, torch, chainer)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model")
    flags = parser.parse_args()
    model = modelfile.read(catalog.find(flags.model))
    height, width = (side + 2 * model.architecture.padding for side in SIZE[::-1])
    x = np.random.default_rng(0).random((1, model.architecture.channels, height, width), np.float32) * 255
    print(best_of(1 if flags.peer == "chainer" else 4, PEERS[flags.peer](model, x)))


if __name__ == "__main__":
    main()
