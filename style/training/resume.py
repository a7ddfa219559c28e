"""Decides which snapshot a run carries on from, and keeps what --overwrite replaces."""

import filecmp
import hashlib
import itertools
import os
import shutil
from pathlib import Path
from typing import Any

from style.errors import StyleError, named
from style.images.scan import same_file
from style.options.train import LAMBDA_FEAT, LAMBDA_STYLE, LAMBDA_TV, TrainOptions
from style.progress import Reporter
from style.system.files import atomic_write
from style.training import snapshot
from style.training.snapshot import Snapshot


def settings_of(options: TrainOptions) -> dict[str, Any]:
    """What must stay the same for a snapshot to carry on. Length, data, devices and sizes may change.

    Snapshots store these keys.
    """
    return {
        "--style_image": hashlib.sha256(options.style_image.read_bytes()).hexdigest(),
        "--style_size": options.style_size,
        "--loss_network": options.loss_network,
        "--lambda_feat": options.lambda_feat / LAMBDA_FEAT,
        "--lambda_style": options.lambda_style / LAMBDA_STYLE,
        "--lambda_tv": options.lambda_tv / LAMBDA_TV,
        "--seed": options.seed,
        "--arch": options.arch,
        "--initmodel": options.initmodel and os.path.basename(options.initmodel),
        "--from_scratch": options.from_scratch,
        "--resume": options.resume and options.resume.name,
    }


def saved_state(options: TrainOptions, settings: dict[str, Any], reporter: Reporter) -> Snapshot | None:
    """The snapshot to carry on from. The run's own comes before --resume's, so that repeating any command works."""
    if options.snapshot.exists():
        own = snapshot.read(options.snapshot)
        changed = [key[2:] for key, value in own.header.get("settings", {}).items() if settings.get(key) != value]
        if not changed or (options.resume and same_file(options.resume, options.snapshot)):
            return own
        if not options.overwrite and changed != ["resume"]:
            raise StyleError(
                f"{options.folder} holds a run with another {named(changed[0])}. Repeat its command, "
                f"choose another name with {named('output')}, or pass {named('overwrite')} to start afresh."
            )
        reporter.info(f"The run in {options.folder} had another {named(changed[0])}, so this one starts afresh.")
    saved = snapshot.read(options.resume) if options.resume else None
    if saved and not saved.header and not options.initmodel:
        raise StyleError(
            f"{options.resume} holds only an optimiser's state. Pass the model saved with it to {named('initmodel')}."
        )
    return saved


def keep_replaced(options: TrainOptions, saved: Snapshot | None, reporter: Reporter) -> None:
    """Copies the model and the snapshot that this run will replace to NAME.replaced-N, unless they are kept already."""
    files = [path for path in (options.model_path, options.snapshot) if path.exists()]

    def copy_of(path: Path, number: int) -> Path:
        return path.with_stem(f"{path.stem}.replaced-{number}")

    free = next(n for n in itertools.count(1) if not any(copy_of(path, n).exists() for path in files))
    new = [
        path
        for path in files
        if not any(copy_of(path, n).exists() and filecmp.cmp(path, copy_of(path, n), False) for n in range(1, free))
    ]
    if saved and saved.path == options.snapshot and options.model_path not in new:
        return  # an unfinished run goes on
    for path in new:
        with atomic_write(copy_of(path, free)) as temp_path:
            shutil.copyfile(path, temp_path)
        reporter.info(f"{path} will be replaced. It is kept as {copy_of(path, free)}.")
