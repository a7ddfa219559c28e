"""Finds VGG16's and ResNet-50's weights: in our cache, on the Hugging Face hub, or in a file that the user names.

All come back as {"layer/W": (outputs, inputs, k, k), "layer/b": (outputs,)} for RGB normalised as ImageNet's.
"""

import contextlib
import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from style.errors import StyleError, named, reason
from style.model.file import READ_ERRORS
from style.progress import Reporter
from style.system.files import WriteError, atomic_write, open_output
from style.weights.download import HubFile, download

Weights = dict[str, np.ndarray]

MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255
HUB = {
    "vgg16": HubFile(
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        553_432_986,
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    "resnet50": HubFile(
        "microsoft/resnet-50",
        "34c2154c194f829b11125337b98c8f5f9965ff19",
        102_482_854,
        "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
    ),
}
# Layer: (index in torchvision's `features`, inputs, outputs)
VGG_LAYERS = {
    "conv1_1": (0, 3, 64),
    "conv1_2": (2, 64, 64),
    "conv2_1": (5, 64, 128),
    "conv2_2": (7, 128, 128),
    "conv3_1": (10, 128, 256),
    "conv3_2": (12, 256, 256),
    "conv3_3": (14, 256, 256),
    "conv4_1": (17, 256, 512),
    "conv4_2": (19, 512, 512),
    "conv4_3": (21, 512, 512),
}
RESNET_BLOCKS = {1: 3, 2: 4, 3: 6}  # stage: blocks used


def cache_folder() -> Path:
    if chosen := os.environ.get("CHAINER_STYLE_CACHE"):
        return Path(chosen)
    system = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(system or Path.home() / ".cache") / "chainer-style"


def from_hub(name: str, reporter: Reporter | None = None) -> Weights:
    """Downloads the weights once, and keeps only the layers used, in float16."""
    cached = cache_folder() / f"{name}-1.npz"
    if weights := _read_cached(cached):
        return weights
    import filelock

    other_ways = f", pass a VGG16 file as {named('vgg')}, or use {named('loss_network')} resnet50" * (name == "vgg16")
    whole = cached.with_suffix(".download")
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(cached.with_suffix(".lock")):  # another rank or run may be fetching it
            if not _read_cached(cached):
                download(HUB[name], whole, reporter or Reporter(), other_ways)
                with _tensors(whole) as read:
                    weights = _torchvision_vgg(read) if name == "vgg16" else _resnet(read)
                with atomic_write(cached) as temp_path, open_output(temp_path) as file:
                    np.savez(
                        file, allow_pickle=False, **{key: each.astype(np.float16) for key, each in weights.items()}
                    )
                whole.unlink()
    except (OSError, WriteError) as error:
        raise StyleError(
            f"cannot keep {HUB[name].name} in {cached.parent}: {reason(error.__cause__ or error)}. "
            f"Set CHAINER_STYLE_CACHE to a folder that you can write, with {HUB[name].size // 10**6 + 30} MB free."
        ) from error
    return _read_cached(cached)


def _read_cached(path: Path) -> Weights:
    """Empty if the file is missing or damaged."""
    with contextlib.suppress(OSError, *READ_ERRORS), open(path, "rb") as file, np.load(file) as archive:
        return {key: archive[key].astype(np.float32) for key in archive}
    return {}


def vgg_from_file(path: Path) -> Weights:
    """Upstream's vgg16.model, or torchvision's keys in a safetensors or npz file."""
    fix = f"Pass upstream's vgg16.model or timm's model.safetensors to {named('vgg')}."
    try:
        with _tensors(path) as read:
            try:
                weights = _caffe_vgg(read)
            except KeyError:
                weights = _torchvision_vgg(read)
    except OSError as error:
        raise StyleError(f"cannot read {path}: {reason(error)}. {fix}") from error
    except Exception as error:
        raise StyleError(f"{path} does not hold VGG16's weights, or is cut off. {fix}") from error
    for layer, (_, inputs, outputs) in VGG_LAYERS.items():
        for key, shape in ((f"{layer}/W", (outputs, inputs, 3, 3)), (f"{layer}/b", (outputs,))):
            if weights[key].shape != shape or not np.isfinite(weights[key]).all():
                raise StyleError(f"{path} is damaged or not VGG16: {key} is wrong. {fix}")
    return weights


@contextlib.contextmanager
def _tensors(path: Path) -> Iterator[Callable[[str], np.ndarray]]:
    """A function that reads one float32 tensor and raises KeyError for a missing one."""
    with open(path, "rb") as file:
        if zipfile.is_zipfile(file):
            file.seek(0)
            archive = np.load(file, allow_pickle=False)
            yield lambda key: archive[key].astype(np.float32)
            return
    from safetensors import safe_open

    with safe_open(path, "numpy") as tensors:
        keys = {key: key for key in tensors.keys()}  # noqa: SIM118
        yield lambda key: tensors.get_tensor(keys[key]).astype(np.float32)


def _torchvision_vgg(read: Callable[[str], np.ndarray]) -> Weights:
    return {
        f"{layer}/{ours}": read(f"features.{index}.{theirs}")
        for layer, (index, _, _) in VGG_LAYERS.items()
        for ours, theirs in (("W", "weight"), ("b", "bias"))
    }


def _caffe_vgg(read: Callable[[str], np.ndarray]) -> Weights:
    """Upstream feeds this file RGB - 120. That preprocessing is folded into the first layer."""
    weights = {key: read(key) for layer in VGG_LAYERS for key in (f"{layer}/W", f"{layer}/b")}
    first = weights["conv1_1/W"]
    weights["conv1_1/b"] += first.sum((2, 3)) @ (MEAN - 120)
    first *= DEVIATION[:, None, None]
    return weights


def _resnet(read: Callable[[str], np.ndarray]) -> Weights:
    """The stem and first three stages, with batch norm folded into each convolution."""
    sources = {"stem": "resnet.embedder.embedder"}
    for stage, blocks in RESNET_BLOCKS.items():
        prefix = f"resnet.encoder.stages.{stage - 1}.layers"
        sources[f"{stage}.1.shortcut"] = f"{prefix}.0.shortcut"
        for block in range(blocks):
            for index, part in enumerate(("reduce", "middle", "expand")):
                sources[f"{stage}.{block + 1}.{part}"] = f"{prefix}.{block}.layer.{index}"
    weights = {}
    for name, source in sources.items():
        gamma, beta, mean, variance = (
            read(f"{source}.normalization.{key}") for key in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gamma / np.sqrt(variance + 1e-5)
        weights[f"{name}/W"] = read(f"{source}.convolution.weight") * scale[:, None, None, None]
        weights[f"{name}/b"] = beta - mean * scale
    return weights
