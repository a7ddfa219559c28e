"""The same networks in PyTorch, in their best ordinary form, as a peer to time against.

On a GPU that is channels last, float16 and cudnn.benchmark, and on request PyTorch's own CUDA graphs.
"""

import argparse
import os
import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from benchmarks.common import SIZE
from style.model import file as modelfile
from style.model.architecture import EPSILON, Layer
from style.model.file import Model
from style.model.patterns import with_pattern
from style.options.model import DEFAULT_STYLE
from style.system.threads import usable_cores
from style.weights import catalog

STREAMS = 3  # as ours

torch.backends.cudnn.benchmark = True


class _Sum(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)


class _Gated(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = super().forward(x[:, :4])
        return y[:, :3] + y[:, 3:6] * x[:, 3:4] + y[:, 6:] * x[:, 4:]


def _modules(layer: Layer, model: Model) -> list[nn.Module]:
    """Those of a layer, apart from its residual sum."""

    def loaded(module: nn.Module, name: str, *keys: str) -> nn.Module:
        module.weight.data, module.bias.data = (torch.tensor(model.weights[f"{name}/{key}"]) for key in keys)
        return module

    def activation(kind: str | None) -> list[nn.Module]:
        return [{"elu": nn.ELU, "relu": nn.ReLU}[kind](inplace=True)] if kind else []

    sizes, modules = (layer.inputs, layer.outputs, layer.size), []
    if layer.transposed:
        convolution = nn.ConvTranspose2d(*sizes, layer.upsample, layer.pad)
    else:
        border = "replicate" if layer.border == "edge" else "zeros"
        convolution = nn.Conv2d(*sizes, layer.stride, layer.pad, padding_mode=border)
        modules = [nn.Upsample(scale_factor=layer.upsample)] if layer.upsample > 1 else []
    modules += [loaded(convolution, layer.name, "W", "b"), *activation(layer.before)]
    if layer.norm:
        # Without statistics, on one photo it equals InstanceNorm2d, which would undo channels last.
        norm = nn.BatchNorm2d(layer.outputs, EPSILON, track_running_stats=bool(model.statistics)).eval()
        if model.statistics:
            norm.running_mean, norm.running_var = map(torch.tensor, model.statistics[layer.norm])
        modules += [loaded(norm, layer.norm, "gamma", "beta"), *activation(layer.after)]
    return modules


def network(model: Model) -> nn.Module:
    blocks: list[list[nn.Module]] = [[]]  # the network's modules, and then those of each open block
    for layer in model.architecture.layers:
        if layer.opens_block:
            blocks.append([])
        blocks[-1] += _modules(layer, model)
        if layer.ends_block:
            block = _Sum(*blocks.pop())
            blocks[-1].append(block)
    body = (_Gated if model.architecture.gated else nn.Sequential)(*blocks[0])
    return nn.Sequential(body, nn.Tanh()).to(memory_format=torch.channels_last)


def captured(work: Callable[[], object]) -> Callable[[], object]:
    """`work` as a CUDA graph, after the warm-up on a side stream that PyTorch asks for."""
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            work()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph, stream=side):
        work()
    return lambda: (graph.replay(), work)  # `work` holds the tensors that the graph reads


class Painter:
    """Paints photos of one size on its own stream, with pinned buffers, and pads them on the device."""

    def __init__(self, model: Model, size: tuple[int, int], device: str, graphs: bool) -> None:
        (width, height), pad, on_gpu = size, model.architecture.padding, device != "cpu"
        self._architecture, self._dtype = model.architecture, torch.float16 if on_gpu else torch.float32
        self._network = network(model).requires_grad_(False).to(device, self._dtype)
        self._rows, self._columns = (
            torch.tensor(np.pad(np.arange(side), pad, "symmetric"), device=device) for side in (height, width)
        )
        blank = np.zeros((len(self._rows), len(self._columns), 3), np.uint8)
        self._pixels = torch.tensor(with_pattern(blank, model.pattern, -pad, -pad), device=device)
        self._host = torch.zeros((height, width, 3), dtype=torch.uint8, pin_memory=on_gpu)
        self._photo = torch.zeros_like(self._host, device=device)
        self._stream = torch.cuda.Stream() if on_gpu else None
        self._run = captured(self._paint) if graphs else self._paint
        if on_gpu:
            torch.cuda.synchronize()

    def _paint(self) -> None:
        architecture, (height, width, _), pad = self._architecture, self._photo.shape, self._architecture.padding
        self._pixels[..., :3] = self._photo[self._rows][:, self._columns]
        x = (self._pixels[None].to(self._dtype) - architecture.input_offset) * architecture.input_scale
        y = self._network(x.permute(0, 3, 1, 2))[0].permute(1, 2, 0)
        self._photo.copy_((y[pad : pad + height, pad : pad + width] + 1) * 127.5)

    def __call__(self, photo: np.ndarray) -> np.ndarray:
        self._host.numpy()[...] = photo
        with torch.cuda.stream(self._stream):
            self._photo.copy_(self._host, non_blocking=True)
            self._run()
            self._host.copy_(self._photo)  # waits for the stream
        return self._host.numpy().copy()


def paint_folder(source: Path, target: Path, device: str, graphs: bool) -> None:
    """The default style, with decoding and encoding on threads, and synced writes like ours."""
    model, idle = modelfile.read(catalog.path_of(DEFAULT_STYLE)), queue.SimpleQueue[Painter]()
    for _ in range(STREAMS):
        idle.put(Painter(model, SIZE, device, graphs))
    target.mkdir()

    def paint(path: Path) -> None:
        photo, painter = np.asarray(Image.open(path)), idle.get()
        try:
            painted = painter(photo)
        finally:
            idle.put(painter)
        with open(target / path.name, "wb") as file:
            Image.fromarray(painted).save(file, "JPEG", quality=92, subsampling=0)
            file.flush()
            os.fsync(file.fileno())

    with ThreadPoolExecutor(min(16, usable_cores())) as pool:
        list(pool.map(paint, sorted(source.iterdir())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("device", choices=("cpu", "cuda"))
    parser.add_argument("--graphs", action="store_true")
    paint_folder(**vars(parser.parse_args()))
