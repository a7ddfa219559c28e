"""Finds the Vulkan devices that ncnn can use. Nothing starts Vulkan until one is asked for."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import NamedTuple

from style.errors import StyleError, named

DRIVER_FIX = "Install the newest driver from the card's maker" + (
    ", and the Vulkan loader (libvulkan1)." if sys.platform == "linux" else "."
)
_SOFTWARE = 3  # ncnn's types of device: discrete, integrated, virtual, and this


class Gpu(NamedTuple):
    handle: int  # ncnn's number for it
    name: str
    is_software: bool


@functools.cache
def _all_gpus() -> list[Gpu]:
    import ncnn

    with _quiet():
        found = [ncnn.get_gpu_info(handle) for handle in range(ncnn.get_gpu_count())]
    order = sorted(range(len(found)), key=lambda handle: found[handle].type())
    return [Gpu(handle, found[handle].device_name(), found[handle].type() == _SOFTWARE) for handle in order]


def gpus(software: bool = False) -> list[Gpu]:
    """The devices in the order that users number them: separate cards, built-in ones, and last any `software` ones."""
    found = [gpu for gpu in _all_gpus() if software or not gpu.is_software]
    if not found:
        fix = f"{DRIVER_FIX} Without a card, leave out {named('engine' if software else 'device')} to use the CPU."
        raise StyleError("no graphics card with a Vulkan driver was found.", "device", fix=fix, kind="no_gpu")
    return found


def find(index: int, software: bool = False) -> Gpu:
    found = gpus(software)
    if index >= len(found):
        choices = " or ".join(f"{named('device')} {number} ({gpu.name})" for number, gpu in enumerate(found))
        raise StyleError(f"there is no GPU {index}.", "device", fix=f"Use {choices}.", kind="gpu_index")
    return found[index]


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Drops what C code writes to standard error, where ncnn lists each device's features."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # a program without a console has no such stream
            saved = os.dup(2)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, 2)
            os.dup2(stack.enter_context(open(os.devnull, "wb")).fileno(), 2)
        yield
