"""What a model file says of its training."""

import shlex
from pathlib import Path
from typing import Any

from style.options.train import TrainOptions
from style.system.devices import device_name
from style.system.mpi import rank_and_count
from style.version import __version__
from style.weights import pretrained

_EARLIER_KEYS = ("command", "photos", "steps")


def command_of(options: TrainOptions) -> str:
    """The flags that differ from their defaults, with paths cut to their last part."""
    words = ["train.py"]
    for name, value in options.changed().items():
        if name == "device":
            words += ["--gpu", ",".join(str(device.index) for device in value)]
        elif name not in ("credit", "overwrite", "preview"):
            words += [f"--{name}"] if value is True else [f"--{name}", Path(str(value)).name]
    return shlex.join(words)


def of_run(options: TrainOptions, photos: int, before: dict[str, Any]) -> dict[str, Any]:
    """Describes the steps that this command adds to those of the snapshot's record `before`."""
    network = f"vgg16 from {options.vgg.name}" if options.vgg else pretrained.HUB[options.loss_network].name
    record: dict[str, Any] = {
        "command": command_of(options),
        "version": __version__,
        "loss_network": network,
        "photos": photos,
        "devices": [device_name(each.index) if each.is_gpu else "CPU" for each in options.device] * rank_and_count()[1],
    }
    earlier = before.get("earlier")
    earlier = earlier if isinstance(earlier, list) else []
    if before.get("steps") and (before.get("command"), before.get("photos")) != (record["command"], photos):
        earlier = [*earlier, {key: before[key] for key in _EARLIER_KEYS if key in before}]
    return record | ({"earlier": earlier} if earlier else {})
