"""Reads, checks and writes model files. The only place that tells upstream's generations apart."""

import contextlib
import functools
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from style.errors import StyleError, named, reason, shown
from style.model import patterns, steering
from style.model.architecture import Architecture, build
from style.model.statistics import Statistics
from style.options.model import MEDIA
from style.system.archive import Archive, DamagedArchive, json_bytes, open_archive, write_archive

FORMAT = 2
ENTRY = "chainer-style"
QUILT, PALETTE, STATISTICS = "quilt", "palette", "statistics"
_LARGEST_QUILT = 2048
_LARGEST_PALETTE = 65
_USE_A_MODEL = "Pass a .model file made by training, or a name from `chainer-style styles`."
_COPY_AGAIN = "Download or copy it again."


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
        return self.architecture.pattern and patterns.table(self.architecture.pattern)[..., None, None]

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
    """`cause` completes a sentence that starts with the file's name."""

    def __init__(self, cause: str, fix: str = _USE_A_MODEL) -> None:
        self.cause, self.fix = cause, fix


def read(path: Path, architecture: str | None = None) -> Model:
    """Reads and checks a model. `architecture` overrides the guess about an upstream file's generation."""
    with _open(path) as archive:
        return replace(_read_archive(archive, architecture), name=path.stem)


def read_about(path: Path) -> dict[str, Any]:
    """A model's `about`, without reading its weights."""
    with _open(path) as archive:
        return _read_entry(archive)[2] if ENTRY in archive else {}


@contextlib.contextmanager
def _open(path: Path) -> Iterator[Archive]:
    try:
        with open(path, "rb") as file:
            start = file.read(4)
        if start.startswith((b"\xff\xd8", b"\x89PNG")):
            raise _Unusable("is a picture, not a model.", f"Give it as {named('style_image')} to paint in its style.")
        if start and not start.startswith(b"PK"):
            raise _Unusable("is not a style model.")
        with open_archive(path) as archive:
            yield archive
    except _Unusable as fault:
        kind = None if fault.fix == _COPY_AGAIN else "not_a_model"
        raise StyleError(f"{shown(path)} {fault.cause}", fix=fault.fix, kind=kind) from None
    except OSError as error:
        cause = f"cannot read the model {shown(path)}: {reason(error)}."
        raise StyleError(cause, fix=_USE_A_MODEL, kind="not_a_model") from error
    except DamagedArchive as error:
        raise StyleError(f"{shown(path)} is cut off or damaged.", fix=_COPY_AGAIN) from error


def write(model: Model, path: Path) -> None:
    """Writes a model. Our kernels are stored as float16, and upstream's get every key that upstream's loader wants."""
    architecture, arrays = model.architecture, dict(model.weights)
    if not architecture.upstream_layout:
        arrays.update({key: value.astype(np.float16) for key, value in arrays.items() if key.endswith("/W")})
    else:
        for norm, channels in architecture.norms.items():
            arrays[f"{norm}/avg_mean"] = np.zeros(channels, np.float32)
            arrays[f"{norm}/avg_var"] = np.ones(channels, np.float32)
            arrays[f"{norm}/N"] = np.array(0)
    if model.quilt is not None:
        arrays[QUILT] = model.quilt.transpose(2, 0, 1).copy()  # planes compress better
    if model.palette is not None:
        arrays[PALETTE] = model.palette
    arrays |= {f"{name}/{STATISTICS}": moments for name, moments in (model.statistics or {}).items()}
    header = {"format": FORMAT, "architecture": architecture.name, "parameters": architecture.parameters}
    arrays[ENTRY] = json_bytes(header | {"medium": model.medium, "about": model.about})
    write_archive(path, arrays, compress=model.quilt is not None)


def _read_archive(archive: Archive, chosen: str | None) -> Model:
    if "conv1_1/W" in archive or "features.0.weight" in archive:
        raise _Unusable(f"holds VGG's weights, which training takes with {named('vgg')}.")
    if "t" in archive or any(key.startswith("updater/") for key in archive):
        raise _Unusable(f"is an optimiser state, which training takes with {named('resume')}.")
    if not {"c1/W", "d1/W", ENTRY} & archive.keys():
        raise _Unusable("is not a style model.")
    if ENTRY in archive:
        architecture, medium, about = _read_entry(archive)
    else:
        architecture, medium, about = build(chosen or _generation(archive)), Model.medium, {}
    if chosen and chosen != architecture.name:
        raise _Unusable(f"says that it is a {architecture.name} network.", f"Leave out {named('arch')}.")
    weights = {}
    for key, shape in architecture.shapes.items():
        left_out = key not in archive and key.startswith("r") and key.endswith("/b")  # by Chainer 2 and later
        weights[key] = np.zeros(shape, np.float32) if left_out else _read_floats(archive, key, shape)
    return Model(
        architecture,
        weights,
        about,
        quilt=_read_quilt(archive) if architecture.gated else None,
        statistics=_read_statistics(archive, architecture),
        palette=_read_palette(archive) if PALETTE in archive else None,
        medium=medium,
    )


def _read_entry(archive: Archive) -> tuple[Architecture, str, dict[str, Any]]:
    """The architecture, the medium and `about`."""
    match archive.header(ENTRY, "model", FORMAT):
        case {"format": 1 | 2, "architecture": str(name), "parameters": dict(sizes), "about": dict(about), **rest}:
            try:
                if (medium := rest.get("medium", Model.medium)) not in MEDIA:
                    raise ValueError(f"unknown medium {medium!r}")
                return build(name, sizes), medium, about
            except ValueError as error:
                raise _Unusable(f"declares an {error}.", "Update chainer-style, or fetch the model again.") from None
    raise DamagedArchive


def _read_statistics(archive: Archive, architecture: Architecture) -> Statistics | None:
    if not any(key.endswith(f"/{STATISTICS}") for key in archive):
        return None
    norms = architecture.norms.items()
    statistics = {norm: _read_floats(archive, f"{norm}/{STATISTICS}", (2, channels)) for norm, channels in norms}
    if any(variances.min() < 0 for _, variances in statistics.values()):
        raise DamagedArchive
    return statistics


def _read_palette(archive: Archive) -> np.ndarray:
    match archive.declared(PALETTE):
        case ((red, green, blue, 3), dtype) if 2 <= red == green == blue <= _LARGEST_PALETTE and dtype == np.uint8:
            return archive[PALETTE]
    raise _Unusable("is damaged: its colour table has the wrong shape.", _COPY_AGAIN)


def _read_quilt(archive: Archive) -> np.ndarray:
    match archive.declared(QUILT) if QUILT in archive else None:
        case ((4, side, width), dtype) if 0 < side == width <= _LARGEST_QUILT and dtype == np.uint8:
            return archive[QUILT].transpose(1, 2, 0).copy()
    raise _Unusable("is damaged: its quilt is missing or has the wrong shape.", _COPY_AGAIN)


def _generation(archive: Archive) -> str:
    if "d1/W" in archive and archive.declared("d1/W")[0] == (64, 128, 3, 3):
        return "upstream-resize"
    # An early network normalised after a ReLU, so none of its running means can be negative.
    outer = {f"{norm}/avg_mean": channels for norm, channels in build("upstream").norms.items() if "/" not in norm}
    if not outer.keys() <= archive.keys():
        return "upstream"
    means = np.concatenate([_read_floats(archive, key, (channels,)) for key, channels in outer.items()])
    return "upstream-early" if means.min() >= 0 and means.any() else "upstream"


def _read_floats(archive: Archive, key: str, shape: tuple[int, ...]) -> np.ndarray:
    if key not in archive:
        raise _Unusable(f"lacks {key}, so it is not a whole network.")
    found, dtype = archive.declared(key)
    if found != shape or dtype.kind != "f":
        cause = f"has {key} as {dtype} {found}, where floats {shape} belong."
        raise _Unusable(cause, f"Check {named('arch')} and the file.")
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(archive[key], np.float32)
    if not np.isfinite(values).all():
        raise _Unusable(f"has NaN or infinite values in {key}: its training diverged.", "Use an earlier checkpoint.")
    return values
