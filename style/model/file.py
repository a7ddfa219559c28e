"""Reads, checks and writes model files. The only place that tells upstream's generations apart."""

import contextlib
import functools
import hashlib
import json
import lzma
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from style.errors import StyleError, named, reason
from style.model import patterns, steering
from style.model.architecture import Architecture, build
from style.model.statistics import Statistics
from style.options.model import MEDIA
from style.system.files import atomic_write, open_output

FORMAT = 2
ENTRY = "chainer-style"
QUILT, PALETTE, STATISTICS = "quilt", "palette", "statistics"
_LARGEST_ENTRY = 1 << 20
_LARGEST_QUILT = 2048
_LARGEST_PALETTE = 65
# What zipfile, its codecs, NumPy's header parser and json raise for a damaged archive.
READ_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, struct.error),
    *(tokenize.TokenError, SyntaxError, ValueError, TypeError, KeyError, OverflowError, MemoryError),
)
_FIX = "Pass a .model file made by training, or a name from `chainer-style styles`."


@dataclass(frozen=True, eq=False)
class Model:
    architecture: Architecture
    weights: dict[str, np.ndarray]  # float32, in the shapes of `architecture.shapes`
    about: dict[str, Any] = field(default_factory=dict)  # title, credit, licence, training
    name: str = ""  # for messages
    quilt: np.ndarray | None = None  # of a gated network: uint8 (side, side, 4), brightness and then colour
    statistics: Statistics | None = None  # what the norms use; without them, each photo's own
    palette: np.ndarray | None = None  # the last step, a colour table: uint8 (n, n, n, 3) by red, green and blue
    medium: str = "brush"  # one of MEDIA

    @functools.cached_property
    def pattern(self) -> np.ndarray | None:
        """One period of what the network's input carries after RGB, as uint8 (side, side, turns, channels)."""
        if self.quilt is not None:
            return steering.turned(self.quilt) if self.architecture.steered else self.quilt[:, :, None]
        return self.architecture.noise and patterns.table(self.architecture.noise)[..., None, None]

    @functools.cached_property
    def digest(self) -> str:
        """Changes whenever the model would paint differently."""
        digest = hashlib.sha256(self.architecture.name.encode())
        for key in self.architecture.shapes:
            digest.update(self.weights[key].tobytes())
        for array in (self.quilt, self.palette, *(self.statistics or {}).values()):
            if array is not None:
                digest.update(array.tobytes())
        return digest.hexdigest()

    @property
    def identity(self) -> str:
        """The 16 digits by which records know this model. A predicted one has the same on every machine."""
        return str(self.about.get("identity") or self.digest)[:16]


class _Unusable(Exception):
    """Its text completes a sentence that starts with the file's name."""


def read(path: Path, architecture: str | None = None) -> Model:
    """Reads and checks a model. `architecture` overrides the guess about an upstream file's generation."""
    with _opened(path) as archive:
        return replace(_read_archive(archive, architecture), name=path.stem)


def read_about(path: Path) -> dict[str, Any]:
    """A model's `about`, without reading its weights."""
    with _opened(path) as archive:
        return _read_entry(archive)[2] if f"{ENTRY}.npy" in archive.namelist() else {}


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with open(path, "rb") as file:
            if not zipfile.is_zipfile(file):
                file.seek(0)
                raise _Unusable(_describe_other_file(file.read(64)))
            with zipfile.ZipFile(file) as archive:
                yield archive
    except _Unusable as fault:
        raise StyleError(f"{path} {fault}") from None
    except OSError as error:
        raise StyleError(f"cannot read the model {path}: {reason(error)}. {_FIX}") from error
    except READ_ERRORS as error:
        raise StyleError(f"{path} is damaged ({reason(error)}). Download or copy it again.") from error


def write(model: Model, path: Path) -> None:
    """Our network's kernels are stored as float16. Upstream's get every key that upstream's loader wants."""
    architecture, arrays = model.architecture, dict(model.weights)
    if not architecture.upstream_layout:
        arrays.update({key: value.astype(np.float16) for key, value in arrays.items() if key.endswith("/W")})
    else:
        for norm in architecture.norms:
            arrays[f"{norm.name}/avg_mean"] = np.zeros(norm.channels, np.float32)
            arrays[f"{norm.name}/avg_var"] = np.ones(norm.channels, np.float32)
            arrays[f"{norm.name}/N"] = np.array(0)
    if model.quilt is not None:
        arrays[QUILT] = model.quilt.transpose(2, 0, 1).copy()  # planes compress better
    if model.palette is not None:
        arrays[PALETTE] = model.palette
    arrays |= {f"{name}/{STATISTICS}": moments for name, moments in (model.statistics or {}).items()}
    header = {"format": FORMAT, "architecture": architecture.name, "parameters": architecture.parameters}
    header |= {"medium": model.medium, "about": model.about}
    arrays[ENTRY] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with atomic_write(path) as temp_path, open_output(temp_path) as file:
        (np.savez if model.quilt is None else np.savez_compressed)(file, allow_pickle=False, **arrays)


def _describe_other_file(start: bytes) -> str:
    if start.startswith(b"PK") or not start:
        return "is cut off. Download or copy it again."
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the model itself. Run `git lfs pull`."
    if start.lstrip().lower().startswith((b"<!doctype", b"<html")):
        return "is a web page, not the model itself. Download the raw file."
    if start[8:10] == b'{"':
        return f"is a safetensors file, such as the VGG weights that training takes with {named('vgg')}. {_FIX}"
    if start.startswith((b"\xff\xd8", b"\x89PNG")):
        return f"is a picture, not a model. Give it as {named('style_image')} to paint in its style."
    return f"is not a style model. {_FIX}"


def _read_archive(archive: zipfile.ZipFile, chosen: str | None) -> Model:
    keys = {name[:-4] for name in archive.namelist() if name.endswith(".npy")}
    if "conv1_1/W" in keys or "features.0.weight" in keys:
        raise _Unusable(f"holds VGG's weights, which training takes with {named('vgg')}. {_FIX}")
    if "t" in keys or any(key.startswith("updater/") for key in keys):
        raise _Unusable(f"is an optimiser state, which training takes with {named('resume')}. {_FIX}")
    if not {"c1/W", "d1/W", ENTRY} & keys:
        raise _Unusable(f"is not a style model. {_FIX}")
    if ENTRY in keys:
        architecture, medium, about = _read_entry(archive)
    else:
        architecture, medium, about = build(chosen or _generation(archive, keys)), Model.medium, {}
    if chosen and chosen != architecture.name:
        raise _Unusable(f"says that it is a {architecture.name} network. Leave out {named('arch')}.")
    weights = {}
    for key, shape in architecture.shapes.items():
        if key in keys:
            weights[key] = _read_weights(archive, key, shape)
        elif key.startswith("r") and key.endswith("/b"):  # Chainer 2 and later left these out
            weights[key] = np.zeros(shape, np.float32)
        else:
            raise _Unusable(f"lacks {key}, so it is not a whole {architecture.name} network. {_FIX}")
    return Model(
        architecture,
        weights,
        about,
        quilt=_read_quilt(archive, keys) if architecture.gated else None,
        statistics=_read_statistics(archive, keys, architecture),
        palette=_read_palette(archive) if PALETTE in keys else None,
        medium=medium,
    )


def _read_statistics(archive: zipfile.ZipFile, keys: set[str], architecture: Architecture) -> Statistics | None:
    if not any(key.endswith(f"/{STATISTICS}") for key in keys):
        return None
    statistics = {
        norm.name: _read_weights(archive, f"{norm.name}/{STATISTICS}", (2, norm.channels))
        for norm in architecture.norms
    }
    if any(variances.min() < 0 for _, variances in statistics.values()):
        raise ValueError("it holds a negative variance")
    return statistics


def _read_palette(archive: zipfile.ZipFile) -> np.ndarray:
    match _declared(archive, PALETTE):
        case ((red, green, blue, 3), dtype) if 2 <= red == green == blue <= _LARGEST_PALETTE and dtype == np.uint8:
            return _load(archive, PALETTE)
    raise ValueError("its colour table has the wrong shape")


def _read_quilt(archive: zipfile.ZipFile, keys: set[str]) -> np.ndarray:
    match _declared(archive, QUILT) if QUILT in keys else None:
        case ((4, side, width), dtype) if 0 < side == width <= _LARGEST_QUILT and dtype == np.uint8:
            return _load(archive, QUILT).transpose(1, 2, 0).copy()
    raise ValueError("its quilt is missing or has the wrong shape")


def _read_entry(archive: zipfile.ZipFile) -> tuple[Architecture, str, dict[str, Any]]:
    """The architecture, the medium and `about`."""
    shape, dtype = _declared(archive, ENTRY)
    if dtype != np.uint8 or len(shape) != 1 or shape[0] > _LARGEST_ENTRY:
        raise ValueError("its description is not a short text")
    match json.loads(_load(archive, ENTRY).tobytes()):
        case {"format": int(version)} if version > FORMAT:
            raise _Unusable(f"is in model format {version}, newer than this program's {FORMAT}. Update chainer-style.")
        case {"format": 1 | 2, "architecture": str(name), "parameters": dict(sizes), "about": dict(about), **rest}:
            try:
                if (medium := rest.get("medium", Model.medium)) not in MEDIA:
                    raise ValueError(f"unknown medium {medium!r}")
                return build(name, sizes), medium, about
            except ValueError as error:
                raise _Unusable(f"declares an {error}. Update chainer-style, or fetch the model again.") from None
    raise ValueError("its description is incomplete")


def _generation(archive: zipfile.ZipFile, keys: set[str]) -> str:
    if "d1/W" in keys and _declared(archive, "d1/W")[0] == (64, 128, 3, 3):
        return "upstream-resize"
    # An early network normalised after a ReLU, so none of its running means can be negative.
    outer = {f"{norm.name}/avg_mean": norm.channels for norm in build("upstream").norms if "/" not in norm.name}
    if not outer.keys() <= keys:
        return "upstream"
    means = np.concatenate([_read_weights(archive, key, (channels,)) for key, channels in outer.items()])
    return "upstream-early" if means.min() >= 0 and means.any() else "upstream"


def _declared(archive: zipfile.ZipFile, key: str) -> tuple[tuple[int, ...], np.dtype]:
    """An array's shape and type, without allocating it."""
    with archive.open(f"{key}.npy") as member:
        old = np.lib.format.read_magic(member) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(member)
    return shape, dtype


def _load(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    with archive.open(f"{key}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _read_weights(archive: zipfile.ZipFile, key: str, shape: tuple[int, ...]) -> np.ndarray:
    found, dtype = _declared(archive, key)
    if found != shape or dtype.kind != "f":
        raise _Unusable(
            f"has {key} as {dtype} {found}, where floats {shape} belong. Check {named('arch')} and the file."
        )
    with np.errstate(over="ignore"):
        weights = np.ascontiguousarray(_load(archive, key), np.float32)
    if not np.isfinite(weights).all():
        raise _Unusable(f"has NaN or infinite values in {key}: its training diverged. Use an earlier checkpoint.")
    return weights
