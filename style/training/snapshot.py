"""Snapshots: all that a run needs to carry on, as an archive with a JSON header."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chainer
import numpy as np

from style.errors import StyleError, named, shown
from style.model import architecture
from style.model.file import ENTRY, PALETTE, QUILT, Model
from style.nn.network import random_weights
from style.options.model import MEDIA
from style.system.archive import DamagedArchive, json_bytes, open_archive, write_archive
from style.system.files import ReadError
from style.training.start import Start
from style.training.updater import STORED_CHAIN, StyleUpdater

FORMAT = 3
_GUIDE = "guide/"
_HEADER_DEFAULTS = {"optimizer": "adam", "training": {}, "medium": "brush"}  # for what formats 1 and 2 lack


@dataclass(frozen=True)
class Snapshot:
    """A stored run, or upstream's optimiser state, which has an empty header and no start."""

    path: Path
    arrays: dict[str, np.ndarray]
    header: dict[str, Any]
    start: Start | None  # its weights are the guide's, or else random

    def restore(self, updater: StyleUpdater) -> None:
        try:
            if self.start:
                chainer.serializers.NpzDeserializer(self.arrays, "updater/").load(updater)
            else:  # Chainer 1 kept one count for all parameters, and Chainer 2 left out the blocks' biases
                updater.optimizer.steps = int(self.arrays["t"])
                with chainer.using_device(updater.network.device):
                    chainer.serializers.NpzDeserializer(self.arrays, strict=False).load(updater.optimizer)
        except (KeyError, ValueError, TypeError) as error:
            fix = f"Pass the model saved with it to {named('initmodel')}."
            raise StyleError(f"{shown(self.path)} belongs to another network.", fix=fix) from error


def read(path: Path) -> Snapshot:
    try:
        with open_archive(path) as archive:
            header = _HEADER_DEFAULTS | archive.header(ENTRY, "snapshot", FORMAT) if ENTRY in archive else {}
            arrays = {key: archive[key] for key in archive if key != ENTRY}
    except OSError as error:
        raise ReadError(path, error) from error
    except DamagedArchive as error:
        raise StyleError(f"the snapshot {shown(path)} is damaged.", fix="Move it away to start afresh.") from error
    if "c1/W" in arrays:
        raise StyleError(f"{shown(path)} is a model, not a snapshot.", fix=f"Pass it to {named('initmodel')} instead.")
    start = _read_start(header, arrays)
    if not (start if header else "c1/W/m" in arrays):
        fix = f"Pass a snapshot.npz or .state file to {named('resume')}."
        raise StyleError(f"{shown(path)} is not a training snapshot.", fix=fix)
    return Snapshot(path, arrays, header, start)


def _read_start(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Start | None:
    """The run's start, or None unless the header and arrays are whole and describe a network that we know."""
    match header:
        case {
            "architecture": str(name),
            "parameters": dict(parameters),
            "medium": medium,
            "settings": dict(),
            "start": {"name": str()} as record,
            "log": list(log),
            "training": dict(),
        } if medium in MEDIA and all(map(_is_log_row, log)):
            with contextlib.suppress(KeyError, ValueError):
                layers = architecture.build(name, parameters)
                return Start(_read_model(layers, medium, bool(record.get("guided")), arrays), dict(record))
    return None


def _is_log_row(row: object) -> bool:
    return isinstance(row, dict) and "step" in row and all(isinstance(value, int | float) for value in row.values())


def _read_model(layers: architecture.Architecture, medium: str, guided: bool, arrays: dict[str, np.ndarray]) -> Model:
    """Raises KeyError or ValueError if an array is missing, or has the wrong size or type."""

    def table(key: str, sides: int, channels: int) -> np.ndarray:
        stored = arrays[key]
        if stored.dtype != np.uint8 or stored.shape != (*stored.shape[:1] * sides, channels) or len(stored) < 2:
            raise ValueError(key)
        return stored

    weights = random_weights(layers, 0)
    if guided:
        weights = {key: arrays[_GUIDE + key].reshape(shape) for key, shape in layers.shapes.items()}
    keys = {norm: f"updater/{STORED_CHAIN}/network/{norm}/moments" for norm in layers.norms}
    statistics = None
    if any(key in arrays for key in keys.values()):
        statistics = {norm: arrays[key].reshape(2, layers.norms[norm]) for norm, key in keys.items()}
    quilt = table(QUILT, 2, 4) if layers.gated else None
    palette = table(PALETTE, 3, 3) if PALETTE in arrays else None
    return Model(layers, weights, quilt=quilt, statistics=statistics, palette=palette, medium=medium)


def header_for(start: Start, settings: dict[str, Any], saved: Snapshot | None) -> dict[str, Any]:
    """The header of a run's snapshots. One that carries on keeps its optimiser, its log and its record of training."""
    layers, before = start.model.architecture, saved.header if saved else {}
    return {
        "architecture": layers.name,
        "parameters": layers.parameters,
        "medium": start.model.medium,
        "start": start.record,
        "settings": settings,
        "optimizer": before.get("optimizer", "adam" if saved or layers.upstream_layout else "muon"),
        "log": before.get("log", []),
        "training": before.get("training", {}),
    }


def capture(updater: StyleUpdater, start: Start) -> dict[str, np.ndarray]:
    """The arrays of a snapshot."""
    serializer = chainer.serializers.DictionarySerializer(path="updater/")
    serializer.save(updater)
    arrays = serializer.target
    if start.guide:
        arrays |= {_GUIDE + key: weight for key, weight in start.guide.weights.items()}
    tables = {QUILT: start.model.quilt, PALETTE: start.model.palette}
    return arrays | {key: table for key, table in tables.items() if table is not None}


def write(path: Path, arrays: dict[str, np.ndarray], header: dict[str, Any]) -> None:
    write_archive(path, {**arrays, ENTRY: json_bytes({"format": FORMAT, **header})})
