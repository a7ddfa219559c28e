"""Seconds for one forward pass on a 1024x768 photo with its padding: no start-up, decoding or encoding.

With no arguments it compares our engine with each installed runtime on the default network.
"""

import argparse
import functools
import importlib.util
import time
from collections.abc import Callable

import numpy as np

from benchmarks.common import SIZE, best_of, print_table
from style import engines
from style.engines.ncnn_engine import NcnnEngine
from style.model import file as modelfile
from style.model.file import Model
from style.options.device import ENGINES
from style.options.model import DEFAULT_STYLE
from style.system.threads import thread_pool, usable_cores
from style.weights import catalog

Forward = Callable[[], object]


def _onnx(model: Model, x: np.ndarray) -> bytes:
    """The layers alone at one size, which is a runtime's best case."""
    from style.export.graph import OnnxGraph
    from style.export.network import run_layers

    graph = OnnxGraph()
    last = run_layers(model, graph.photo).op("Tanh")
    return graph.finish(last, "bare", (x.shape, None)).SerializeToString()


def ours(x: np.ndarray, cores: int, engine: engines.Engine) -> Forward:
    """Unlike the peers, it also converts from and to 8-bit pixels."""
    pixels = np.ascontiguousarray(x[0].transpose(1, 2, 0), np.uint8)
    return thread_pool(cores)(lambda: engine(pixels))


def onnxruntime(model: Model, x: np.ndarray, cores: int) -> Forward:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    session = onnxruntime.InferenceSession(_onnx(model, x), options)
    return lambda: session.run(None, {"photo": x})


def openvino(model: Model, x: np.ndarray, cores: int, precision: str = "f32") -> Forward:
    import sys

    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # a benchmark should not phone home
    import openvino

    core = openvino.Core()
    if precision == "bf16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise NotImplementedError("This processor has no bfloat16.")
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": cores, "ENABLE_CPU_PINNING": False}
    request = core.compile_model(core.read_model(_onnx(model, x)), "CPU", settings).create_infer_request()
    return lambda: request.infer([x], share_inputs=True, share_outputs=True)


def torch(model: Model, x: np.ndarray, cores: int) -> Forward:
    import torch

    from benchmarks.torch_peer import network

    torch.set_num_threads(cores)
    net = network(model).requires_grad_(False)
    photo = torch.from_numpy(x).contiguous(memory_format=torch.channels_last)
    return lambda: net(photo)


def chainer(model: Model, x: np.ndarray, cores: int) -> Forward:
    import style.nn  # noqa: F401

    # isort: split
    import chainer
    from threadpoolctl import threadpool_limits

    from tests.stock_network import StockNetwork

    chainer.config.enable_backprop = False
    network = StockNetwork(model.architecture.name, model.weights)
    return threadpool_limits.wrap(cores)(lambda: network(x))


def ncnn(model: Model, x: np.ndarray, cores: int) -> Forward:
    """Upstream's layers as they are, in one ncnn graph. Its weights are zeros, which take the same time."""
    import ncnn

    from style.model.architecture import EPSILON

    lines = ["Input in 0 1 b0"]

    def add(kind: str, inputs: list[str], options: str = "") -> str:
        lines.append(f"{kind} l{len(lines)} {len(inputs)} 1 {' '.join(inputs)} b{len(lines)} {options}")
        return f"b{len(lines) - 1}"

    def activate(blob: str, kind: str | None) -> str:
        return add("ELU", [blob], "0=1.0") if kind == "elu" else add("ReLU", [blob]) if kind else blob

    blob, skips = "b0", []
    for layer in model.architecture.layers:
        if layer.opens_block:
            lines.append(f"Split l{len(lines)} 1 2 {blob} {blob}a {blob}b")
            blob, skips = f"{blob}b", [*skips, f"{blob}a"]
        step, count = layer.stride * layer.upsample, layer.inputs * layer.outputs * layer.size**2
        options = f"0={layer.outputs} 1={layer.size} 3={step} 4={layer.pad} 5=1 6={count}"
        blob = activate(add("Deconvolution" if layer.transposed else "Convolution", [blob], options), layer.before)
        if layer.norm:
            blob = activate(add("InstanceNorm", [blob], f"0={layer.outputs} 1={EPSILON:f} 2=1"), layer.after)
        if layer.ends_block:
            blob = add("BinaryOp", [skips.pop(), blob])
    last, net = add("TanH", [blob]), ncnn.Net()
    net.opt.num_threads = cores
    net.load_param_mem("\n".join(["7767517", f"{len(lines)} {len(lines) + 5}", *lines, ""]))
    net.load_model(ncnn.DataReaderFromEmpty())

    def forward() -> object:
        extractor = net.create_extractor()
        extractor.input("b0", ncnn.Mat(x[0]).clone())
        return extractor.extract(last)

    return forward


PEERS = {peer.__name__: peer for peer in (onnxruntime, openvino, ncnn, torch, chainer)}


def _input(model: Model) -> np.ndarray:
    layers = model.architecture
    height, width = (side + 2 * layers.padding for side in SIZE[::-1])
    return np.random.default_rng(0).random((1, layers.channels, height, width), np.float32) * 255


def compare(model: Model, cores: int, rounds: int, engine: str) -> None:
    """Prints each one's best time. They take turns, so that a busy moment of the machine falls on all alike."""
    x = _input(model)
    chosen = engines.create(model, engine)
    passes = {"ours": ours(x, cores, chosen)}
    if isinstance(chosen, NcnnEngine) and chosen.in_int8:
        passes["ours, without int8"] = ours(x, cores, NcnnEngine(model, exact=True))
    for package, name, peer in (
        ("openvino", "OpenVINO, float32", openvino),
        ("openvino", "OpenVINO, bfloat16", functools.partial(openvino, precision="bf16")),
        ("onnxruntime", "ONNX Runtime", onnxruntime),
        ("torch", "PyTorch", torch),
    ):
        try:
            if importlib.util.find_spec(package):
                passes[name] = peer(model, x, cores)
        except NotImplementedError as error:
            print(error)
    best = dict.fromkeys(passes, np.inf)
    for _ in range(rounds):
        for name, forward in passes.items():
            start = time.perf_counter()
            forward()
            best[name] = min(best[name], time.perf_counter() - start)
    rows = [(name, seconds, seconds / best["ours"]) for name, seconds in best.items()]
    print_table((f"{model.architecture.name}, on {cores} of the cores", "seconds", "times ours"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", nargs="?", choices=PEERS, help="time only this one, and print only its seconds")
    parser.add_argument("model", nargs="?", default=DEFAULT_STYLE)
    parser.add_argument("--cores", type=int, default=usable_cores())
    parser.add_argument("--rounds", type=int, default=15, help="of the comparison")
    parser.add_argument("--engine", choices=ENGINES, default="ncnn", help="ours, in the comparison")
    flags = parser.parse_args()
    model = modelfile.read(catalog.find(flags.model))
    if flags.peer:
        print(best_of(1 if flags.peer == "chainer" else 4, PEERS[flags.peer](model, _input(model), flags.cores)))
    else:
        compare(model, flags.cores, flags.rounds, flags.engine)


if __name__ == "__main__":
    main()
