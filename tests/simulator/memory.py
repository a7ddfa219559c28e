"""Device and pinned memory, which is the host's, with a note of who owns each block."""

import ctypes
import itertools
import math
from typing import NamedTuple

from cupy_backends.cuda.api import runtime

from simulator import log, streams

HOST = -1  # the "device" of pinned memory
_ALIGNMENT = 512
_OUT_OF_MEMORY = 2
_TO_DEVICE, _FROM_DEVICE = (1, 3), (2, 3)  # kinds of copy

_libc = ctypes.CDLL(None)
_libc.aligned_alloc.restype, _libc.aligned_alloc.argtypes = ctypes.c_size_t, [ctypes.c_size_t] * 2
_libc.free.argtypes = [ctypes.c_size_t]


class Block(NamedTuple):
    size: int
    device: int
    made: int  # by `clock`


blocks = {}  # by address. The garbage collector may free one at any moment, so loops take a copy.
clock = itertools.count()
capacity = 8 << 30  # of each device
peak = 0  # of any one device


def held(device):
    return sum(block.size for block in blocks.copy().values() if block.device == device)


def allocate(size, device):
    global peak
    streams.unsafe_call()
    if device != HOST:
        if held(device) + size > capacity:
            raise runtime.CUDARuntimeError(_OUT_OF_MEMORY)
        peak = max(peak, held(device) + size)
    address = _libc.aligned_alloc(_ALIGNMENT, size + -size % _ALIGNMENT)
    if log.arithmetic:
        ctypes.memset(address, 255, size)  # unwritten floats read as NaN
    blocks[address] = Block(size, device, next(clock))
    return address


def free(address):
    streams.unsafe_call()
    blocks.pop(address, None)
    _libc.free(address)


def owner(address, size=1, before=math.inf):
    """The device that holds these bytes in a block made `before`, or None."""
    for start, block in blocks.copy().items():
        if start <= address <= start + block.size - size and block.made < before:
            return block.device
    return None


def bounds(device, before):
    """The start and end of each of a device's blocks."""
    own = [(start, block) for start, block in blocks.copy().items() if block.device == device and block.made < before]
    return [edge for start, block in own for edge in (start, start + block.size)]


def submit(name, stream, work, spans):
    """Does `work` now, or at each launch of the graph, provided that each (address, size, device) is still there."""
    now = next(clock)  # a later block at the same address is not the memory that was captured

    def checked():
        if all(device is not None and owner(address, size, now) == device for address, size, device in spans if size):
            work()
        else:
            log.fault(name, log.BAD_ADDRESS)

    streams.enqueue(stream, checked)


def copy(target, source, size, kind=4, stream=None):
    if stream is None:
        streams.unsafe_call()
    ends = (target, kind in _TO_DEVICE), (source, kind in _FROM_DEVICE)  # pageable memory cannot be checked
    spans = [(address, size, owner(address)) for address, on_device in ends if on_device or owner(address) is not None]

    def work():
        if log.arithmetic or owner(source) in (None, HOST):
            ctypes.memmove(target, source, size)
        else:  # what no kernel wrote must not pass for an overflow
            ctypes.memset(target, 0, size)

    submit("memcpy", stream or 0, work, spans)


def fill(address, value, size, stream=0):
    submit("memset", stream, lambda: ctypes.memset(address, value, size), [(address, size, owner(address))])


def attributes(address):
    device = owner(address)
    if device is None:
        return runtime.PointerAttributes(-2, 0, address, 0)
    if device == HOST:
        return runtime.PointerAttributes(streams.device(), address, address, 1)
    return runtime.PointerAttributes(device, address, 0, 2)
