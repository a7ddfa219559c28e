"""The same networks in PyTorch, written as its users would, as a peer to time against."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from style.model import catalog
from style.model import file as modelfile
from style.model.architecture import EPSILON, Activation, Conv, Layer, Norm, Residual
from style.model.file import Model
from style.model.noise import with_noise
from style.system.threads import usable_cores


class _Sum(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)


def _module(layer: Layer, weights: dict[str, np.ndarray]) -> nn.Module:
    if isinstance(layer, Residual):
        return _Sum(*(_module(each, weights) for each in layer.body))
    if isinstance(layer, Activation):
        return nn.ELU() if layer.kind == "elu" else nn.ReLU()
    if isinstance(layer, Norm):
        module, keys = nn.InstanceNorm2d(layer.channels, EPSILON, affine=True), ("gamma", "beta")
    elif isinstance(layer, Conv):
        border, pad = "replicate" if layer.border == "edge" else "zeros", (layer.size - layer.stride) // 2
        module, keys = nn.Conv2d(layer.inputs, layer.outputs, layer.size, layer.stride, pad, padding_mode=border), "Wb"
    else:
        pad = (layer.size - layer.upsample) // 2
        module, keys = nn.ConvTranspose2d(layer.inputs, layer.outputs, layer.size, layer.upsample, pad), "Wb"
    module.weight.data, module.bias.data = (torch.tensor(weights[f"{layer.name}/{key}"]) for key in keys)
    enlarges = isinstance(layer, Conv) and layer.upsample > 1
    return nn.Sequential(nn.Upsample(scale_factor=layer.upsample), module) if enlarges else module


def network(model: Model) -> nn.Module:
    return nn.Sequential(*(_module(layer, model.weights) for layer in model.architecture.layers), nn.Tanh())


def paint_folder(source: Path, target: Path, device: str) -> None:
    """The default style in float16 with cuDNN, with decoding and encoding on threads, and synced writes like ours."""
    model = modelfile.read(catalog.path_of(catalog.DEFAULT))
    described, net = model.architecture, network(model).to(device).half().eval()
    pad = described.padding
    target.mkdir()

    def paint(path: Path) -> None:
        padded = np.pad(np.asarray(Image.open(path)), ((pad, pad), (pad, pad), (0, 0)), "symmetric")
        pixels = with_noise(padded, model.pattern, -pad, -pad)
        with lock, torch.inference_mode():
            x = (
                torch.from_numpy(pixels).to(device).permute(2, 0, 1)[None].half() - described.input_offset
            ) * described.input_scale
            painted = (
                ((net(x.contiguous())[0, :, pad:-pad, pad:-pad] + 1) * 127.5).byte().permute(1, 2, 0).contiguous().cpu()
            )
        with open(target / path.name, "wb") as file:
            Image.fromarray(painted.numpy()).save(file, "JPEG", quality=92, subsampling=0)
            file.flush()
            os.fsync(file.fileno())

    lock = threading.Lock()
    with ThreadPoolExecutor(min(16, usable_cores())) as pool:
        list(pool.map(paint, sorted(source.iterdir())))


if __name__ == "__main__":
    paint_folder(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
