"""Keeps what a stopped clip needs to carry on, in a hidden folder beside its output. docs/formats.md describes it."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from style.system.archive import DamagedArchive, open_archive, write_archive
from style.system.files import long_path, temp_path_for

FORMAT = 1
STATE_FILE = "state.npz"
_FACTS = "facts"

Arrays = dict[str, np.ndarray]


def folder_for(output: Path) -> Path:
    return long_path(temp_path_for(output).with_suffix(".resume"))


def discard(output: Path) -> None:
    """Removes what all stopped runs into `output` left. Call it only once `output` is in place."""
    shutil.rmtree(folder_for(output), ignore_errors=True)


def has_work(output: Path) -> bool:
    return any(folder_for(output).glob(f"*/{STATE_FILE}"))


def tidy(output: Path) -> None:
    """Removes what a failed run left, unless any of it is worth carrying on from."""
    if not has_work(output):
        discard(output)


class Checkpoint:
    """One run's stored work. Each `key` has a folder of its own, so that a forgotten flag destroys nothing."""

    def __init__(self, output: Path, key: list[object]) -> None:
        self.output = output
        self.folder = folder_for(output) / hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]

    def exists(self) -> bool:
        return (self.folder / STATE_FILE).exists()

    def load(self) -> tuple[dict[str, Any], Arrays] | None:
        """The facts and arrays that were saved, or None if they are missing or damaged."""
        try:
            with open_archive(self.folder / STATE_FILE) as archive:
                facts = archive.header(_FACTS, "clip progress", FORMAT)
                arrays = {key: archive[key] for key in archive if key != _FACTS}
        except (OSError, DamagedArchive):
            return None
        return (facts, arrays) if facts.pop("arrays", None) == sorted(arrays) else None

    def save(self, facts: dict[str, Any], arrays: Arrays) -> None:
        header = json.dumps({"format": FORMAT, **facts, "arrays": sorted(arrays)})
        write_archive(self.folder / STATE_FILE, {_FACTS: header, **arrays})
