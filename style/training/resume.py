"""Decides which snapshot a run carries on from, and keeps what it replaces."""

import filecmp
import hashlib
import itertools
import os
import re
import shutil
from pathlib import Path
from typing import Any

from style.errors import StyleError, named, shown
from style.options.train import LAMBDA_FEAT, LAMBDA_STYLE, LAMBDA_TV, TrainOptions
from style.predictor.painting import works_of
from style.progress import Reporter
from style.system.files import atomic_write, same_file
from style.system.replacing import is_vacant, kept_name
from style.training import snapshot
from style.training.snapshot import Snapshot


def settings_of(options: TrainOptions, saved: Snapshot | None) -> dict[str, Any]:
    """What must stay the same for `saved` to carry on, under the keys that snapshots store.

    Length, data, devices and crops may change. The loss weights are multiples of their defaults.
    """
    settings = {
        "--style_image": hashlib.sha256(b"".join(map(Path.read_bytes, works_of(options.style_image)))).hexdigest(),
        "--style_size": options.style_size,
        "--medium": options.medium,
        "--amount": options.amount,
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
    if saved and saved.start and "style_size" not in saved.start.record:
        # A run that began in format 1 or 2 stored what it had chosen for these two where they were left out.
        left_out = {f"--{name}" for name in ("style_size", "lambda_style") if name not in options.changed()}
        settings |= {key: value for key, value in saved.header["settings"].items() if key in left_out}
    return settings


def saved_state(options: TrainOptions, reporter: Reporter) -> Snapshot | None:
    """The snapshot to carry on from. The run's own comes before --resume's, so that repeating any command works."""
    if options.snapshot.exists():
        own = snapshot.read(options.snapshot)
        settings, before = settings_of(options, own), own.header.get("settings", {})
        changed = [key.removeprefix("--") for key, value in settings.items() if before.get(key) != value]
        if not changed or (options.resume and same_file(options.resume, options.snapshot)):
            return own
        folder, difference = shown(options.folder), f"another {named(changed[0])}"
        if not options.overwrite and changed != ["resume"]:
            fix = f"Repeat its command, choose another {named('output')}, or pass {named('overwrite')} to start afresh."
            raise StyleError(f"{folder} holds a run with {difference}.", fix=fix, kind="another_training")
        reporter.info(f"The run in {folder} had {difference}, so this one starts afresh.")
    saved = snapshot.read(options.resume) if options.resume else None
    if saved and not saved.start and not options.initmodel:
        fix = f"Pass the model saved with it to {named('initmodel')}."
        raise StyleError(f"{shown(saved.path)} holds only an optimiser's state.", fix=fix)
    return saved


def keep_replaced(options: TrainOptions, saved: Snapshot | None, reporter: Reporter) -> None:
    """Copies an earlier run's files that this one will replace to NAME.replaced-N, unless they are kept already."""
    files = [path for path in (options.model_path, options.snapshot) if not is_vacant(path)]
    carries_on = saved and saved.path == options.snapshot
    if options.checkpoint and not carries_on:
        files += [path for path in options.folder.iterdir() if re.fullmatch(r"step-\d+\.(model|state)", path.name)]
    free = next(n for n in itertools.count(1) if not any(kept_name(path, n).exists() for path in files))

    def is_kept(path: Path) -> bool:
        copies = (kept_name(path, number) for number in range(1, free))
        return any(copy.exists() and filecmp.cmp(path, copy, shallow=False) for copy in copies)

    new = [path for path in files if not is_kept(path)]
    if carries_on and options.model_path not in new:
        return  # an unfinished run goes on
    for path in new:
        with atomic_write(kept_name(path, free)) as temp_path:
            shutil.copyfile(path, temp_path)
        reporter.info(f"{shown(path)} will be replaced. It is kept as {shown(kept_name(path, free))}.")
