"""Where the work runs."""

from dataclasses import dataclass
from typing import Any

from style.options.fields import number

ENGINES = ("ncnn", "vulkan", "chainer")
UNCALIBRATED_ENGINE = "ncnn without int8"  # no flag takes it. It starts sooner, which suits one small picture


@dataclass(frozen=True)
class Device:
    """The CPU, or one GPU."""

    index: int = -1  # as -g takes it

    @property
    def is_gpu(self) -> bool:
        return self.index >= 0

    @property
    def chainer_name(self) -> str:
        return f"@cupy:{self.index}" if self.is_gpu else "@numpy"

    def __str__(self) -> str:
        return f"GPU {self.index}" if self.is_gpu else "CPU"


CPU = Device()


def devices(value: Any) -> tuple[Device, ...]:
    """Parses "cpu", a negative number for the CPU, a GPU's number, or several such numbers. Never empty."""
    items = value.split(",") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
    index = number(int, -(2**63))
    try:
        found = [item.index if isinstance(item, Device) else -1 if item == "cpu" else index(item) for item in items]
    except ValueError:
        found = []
    if len(found) == 1 and found[0] < 0:
        return (CPU,)
    if not found or min(found) < 0 or len(set(found)) < len(found):
        raise ValueError("a GPU such as 0, several such as 0,1, or -1 for the CPU")
    return tuple(map(Device, found))
