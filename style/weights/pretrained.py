"""Gets other people's networks: from our cache, from the Hugging Face hub, or from a file that the user names.

VGG16 and ResNet-50 come as {"layer/W": (outputs, inputs, k, k), "layer/b": (outputs,)}, for RGB normalised as
ImageNet's.
"""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from style.errors import StyleError, named, reason, shown
from style.progress import Reporter
from style.system.archive import Archive, DamagedArchive, open_archive, write_archive
from style.system.files import atomic_write
from style.system.folders import cache_folder
from style.weights.download import HubFile, cache_lock, download, read_copy

Weights = dict[str, np.ndarray]

MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255
_RESNET = "microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19", "resnet50.safetensors"
_VGG = "timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", "vgg16.safetensors"
_YUNET = "opencv/face_detection_yunet", "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310", "face_detection_yunet_2023mar.onnx"
# The spans hold each file's header and the layers that are used. A prediction reads only two stages of ResNet-50.
HUB = {
    "vgg16": HubFile(
        *_VGG,
        ((0, 29_658_106), (57_975_802, 58_861_562)),
        "1d49d30323d72a65ebd9563818a16dcca1f10e90e25a380eb523b6c0df7f6bba",
    ),
    "resnet50": HubFile(
        *_RESNET,
        ((0, 41_822), (8_238_246, 42_533_798)),
        "648d3a80eeda599e48fe5dc78d8b5ddd8a13e4bfeabbd1f1a71c44887c7ee243",
    ),
    "resnet50-shallow": HubFile(
        *_RESNET,
        ((0, 41_822), (8_238_246, 14_058_406)),
        "a76c01042534127d19bca79d207e507a1c81986978458678814bd4f0b9958217",
    ),
    "yunet": HubFile(
        *_YUNET, ((0, 232_589),), "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4", file=_YUNET[2]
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


def face_detector() -> bytes:
    """YuNet's ONNX file, which is downloaded once."""
    source = HUB["yunet"]
    if data := read_copy(source):
        return data
    with cache_lock(source):
        data = read_copy(source) or download(source, Reporter())
        with atomic_write(source.copy) as temp_path:
            temp_path.write_bytes(data)
    return data


def from_hub(name: str, reporter: Reporter | None = None) -> Weights:
    """The weights of "vgg16", "resnet50" or "resnet50-shallow". They are downloaded once, and kept in float16."""
    if weights := _read_cached(name) or _read_cached(name.removesuffix("-shallow")):
        return weights
    source = HUB[name]
    with cache_lock(source):
        if not _read_cached(name):  # another rank or run may have fetched them meanwhile
            read = _reader_of_parts(source, read_copy(source) or download(source, reporter or Reporter()))
            weights = _torchvision_vgg(read) if name == "vgg16" else _resnet(read, 3 if name == "resnet50" else 2)
            write_archive(_cached(name), {key: each.astype(np.float16) for key, each in weights.items()})
    return _read_cached(name)


def _cached(name: str) -> Path:
    return cache_folder() / f"{name}-1.npz"


def _read_cached(name: str) -> Weights:
    """Empty if the file is missing or damaged."""
    with contextlib.suppress(OSError, DamagedArchive), open_archive(_cached(name)) as archive:
        return {key: archive[key].astype(np.float32) for key in archive}
    return {}


def _reader_of_parts(source: HubFile, data: bytes) -> Callable[[str], np.ndarray]:
    """A function that reads one float32 tensor from the joined parts of a safetensors file."""
    header_end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:header_end])

    def read(key: str) -> np.ndarray:
        first, after = (header_end + offset for offset in header[key]["data_offsets"])
        place = sum(min(end, first) - start for start, end in source.spans if start < first)
        return np.frombuffer(data[place : place + after - first], "<f4").reshape(header[key]["shape"])

    return read


def vgg_from_file(path: Path) -> Weights:
    """Upstream's vgg16.model, or torchvision's keys in a safetensors or npz file."""
    fix = f"Pass upstream's vgg16.model or timm's model.safetensors to {named('vgg')}."
    try:
        weights = _read_vgg(path)
    except OSError as error:
        raise StyleError(f"cannot read {shown(path)}: {reason(error)}.", "vgg", fix=fix) from error
    except Exception as error:
        raise StyleError(f"{shown(path)} does not hold VGG16's weights, or is cut off.", "vgg", fix=fix) from error
    for layer, (_, inputs, outputs) in VGG_LAYERS.items():
        for key, shape in ((f"{layer}/W", (outputs, inputs, 3, 3)), (f"{layer}/b", (outputs,))):
            if weights[key].shape != shape or not np.isfinite(weights[key]).all():
                raise StyleError(f"{shown(path)} is damaged or not VGG16: {key} is wrong.", "vgg", fix=fix)
    return weights


def _read_vgg(path: Path) -> Weights:
    from safetensors import safe_open

    with open(path, "rb") as file:
        is_archive = file.read(4) == b"PK\3\4"
    with open_archive(path) if is_archive else safe_open(path, "numpy") as tensors:
        read = tensors.__getitem__ if isinstance(tensors, Archive) else tensors.get_tensor
        convert = _caffe_vgg if "conv1_1/W" in set(tensors.keys()) else _torchvision_vgg
        return convert(lambda key: read(key).astype(np.float32))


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


def _resnet(read: Callable[[str], np.ndarray], stages: int) -> Weights:
    """The stem and the first stages, with batch norm folded into each convolution."""
    sources = {"stem": "resnet.embedder.embedder"}
    for stage in range(1, stages + 1):
        prefix = f"resnet.encoder.stages.{stage - 1}.layers"
        sources[f"{stage}.1.shortcut"] = f"{prefix}.0.shortcut"
        for block in range(RESNET_BLOCKS[stage]):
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
