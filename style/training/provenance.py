"""What a model file says of its training."""

import shlex
from pathlib import Path
from typing import Any

from style.options.command import as_arguments
from style.options.train import TrainOptions
from style.system.devices import device_name
from style.system.mpi import rank_and_count
from style.version import __version__
from style.weights import pretrained

_EARLIER_KEYS = ("command", "photos", "steps")
_UNRECORDED = ("credit", "overwrite", "preview")


def command_of(options: TrainOptions) -> str:
    """The flags that differ from their defaults, with paths cut to their last part."""
    recorded = {
        name: Path(value).name if isinstance(value, str | Path) else value
        for name, value in options.changed().items()
        if name not in _UNRECORDED
    }
    return shlex.join(["train.py", *as_arguments(recorded, long=True)])


def of_run(options: TrainOptions, photos: int, before: dict[str, Any]) -> dict[str, Any]:
    """Describes the steps that this command adds to those of the snapshot's record `before`."""
    network = f"vgg16 from {options.vgg.name}" if options.vgg else pretrained.HUB[options.loss_network].name
    devices = [device_name(each.index) if each.is_gpu else "CPU" for each in options.device]
    record: dict[str, Any] = {
        "command": command_of(options),
        "version": __version__,
        "loss_network": network,
        "photos": photos,
        "devices": devices * rank_and_count()[1],
    }
    earlier = before.get("earlier")
    earlier = earlier if isinstance(earlier, list) else []
    if before.get("steps") and (before.get("command"), before.get("photos")) != (record["command"], photos):
        earlier = [*earlier, {key: before[key] for key in _EARLIER_KEYS if key in before}]
    return record | ({"earlier": earlier} if earlier else {})
