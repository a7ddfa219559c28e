"""Snapshots: all that a run needs to carry on, as an npz with one JSON entry."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chainer
import numpy as np

from style.errors import StyleError, named, reason
from style.model import architecture
from style.model.file import ENTRY, QUILT, READ_ERRORS, Model
from style.nn.network import random_weights
from style.system.files import atomic_write, open_output
from style.training.initial_model import GUIDED
from style.training.updater import StyleUpdater

FORMAT = 2  # 2 adds Muon's state, the quilt, the guide, and the header's "optimizer" and "training"
_GUIDE = "guide/"


@dataclass(frozen=True)
class Snapshot:
    path: Path
    arrays: dict[str, np.ndarray]
    header: dict[str, Any]  # empty for upstream's optimiser state

    def start(self) -> tuple[Model, dict[str, Any]]:
        """The run's network, and the record of where the run began. Its weights are the guide's, or else random."""
        layers = architecture.build(self.header["architecture"], self.header["parameters"])
        guided = self.header["start"].get(GUIDED)
        weights = {key: self.arrays[_GUIDE + key] for key in layers.shapes} if guided else random_weights(layers, 0)
        return Model(layers, weights, quilt=self.arrays.get(QUILT)), self.header["start"]

    def restore(self, updater: StyleUpdater) -> None:
        try:
            if self.header:
                chainer.serializers.NpzDeserializer(self.arrays, "updater/").load(updater)
            else:  # upstream's state holds Adam's moments for the network alone
                renamed = {f"network/{key}" if "/" in key else key: value for key, value in self.arrays.items()}
                with chainer.using_device(updater.network.device):
                    for name, parameter in updater.chains[0].namedparams():
                        if f"{name[1:]}/m" in renamed:
                            rule = parameter.update_rule
                            rule.t = int(renamed.get(f"{name[1:]}/t", renamed["t"]))
                            moments = {key: renamed[f"{name[1:]}/{key}"].reshape(parameter.shape) for key in "mv"}
                            rule._state = {
                                key: parameter.xp.asarray(value, np.float32) for key, value in moments.items()
                            }
        except (KeyError, ValueError, TypeError) as error:
            raise StyleError(
                f"{self.path} belongs to another network. Pass the model saved with it to {named('initmodel')}."
            ) from error


def _is_whole(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> bool:
    """Whether the header has every key, each of the right type, and describes a network that we know."""
    match {"training": {}, **header}:
        case {
            "architecture": str(name),
            "parameters": dict(parameters),
            "settings": dict(),
            "start": {"name": str(), **start},
            "log": list(log),
            "training": dict(),
        } if all(isinstance(row, dict) and "step" in row for row in log):
            numbers = all(isinstance(value, int | float) for row in log for value in row.values())
            with contextlib.suppress(ValueError):
                layers, quilt = architecture.build(name, parameters), arrays.get(QUILT, np.empty(0))
                guide = {key.removeprefix(_GUIDE): each.shape for key, each in arrays.items() if key.startswith(_GUIDE)}
                has_quilt = quilt.dtype == np.uint8 and quilt.shape[1:] == (len(quilt) or -1, 4)
                return numbers and layers.gated == has_quilt and guide == (layers.shapes if start.get(GUIDED) else {})
    return False


def read(path: Path) -> Snapshot:
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop(ENTRY).tobytes()) if ENTRY in arrays else {}
        version = int(header.get("format", 0))
    except (OSError, AttributeError, *READ_ERRORS) as error:
        raise StyleError(f"cannot read the snapshot {path} ({reason(error)}). Move it away to start afresh.") from error
    if "c1/W" in arrays:
        raise StyleError(f"{path} is a model, not a snapshot. Pass it to {named('initmodel')} instead.")
    if version > FORMAT:
        raise StyleError(
            f"{path} is in snapshot format {version}, newer than this program's {FORMAT}. Update chainer-style."
        )
    if not (_is_whole(header, arrays) if header else "c1/W/m" in arrays):
        raise StyleError(f"{path} is not a training snapshot. Pass a snapshot.npz or .state file to {named('resume')}.")
    return Snapshot(path, arrays, header)


def capture(updater: StyleUpdater, initial: Model, start: dict[str, Any]) -> dict[str, np.ndarray]:
    serializer = chainer.serializers.DictionarySerializer(path="updater/")
    serializer.save(updater)
    # Adam has no state before a parameter's first update, and Chainer stores that as None.
    arrays = {key: value for key, value in serializer.target.items() if value.dtype != object}
    if start.get(GUIDED):
        arrays |= {_GUIDE + key: each for key, each in initial.weights.items()}
    return arrays if initial.quilt is None else {**arrays, QUILT: initial.quilt}


def write(path: Path, arrays: dict[str, np.ndarray], header: dict[str, Any]) -> None:
    entry = np.frombuffer(json.dumps({"format": FORMAT, **header}).encode(), np.uint8)
    with atomic_write(path) as temp_path, open_output(temp_path) as file:
        np.savez(file, allow_pickle=False, **arrays, **{ENTRY: entry})
