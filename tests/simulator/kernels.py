"""Compiles PTX for the host, and launches its kernels."""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
import threading
from pathlib import Path

from cupy_backends.cuda.api import driver

from simulator import log, memory, ptx, streams

CACHE = Path(tempfile.gettempdir(), f"chainer-style-simulator-{os.getuid()}")
_GCC = "gcc -O0 -w -fwrapv -fno-strict-aliasing -shared -fPIC -xc - -lm -o".split()
_FAULTS = {1: log.BAD_ADDRESS, 2: "misaligned", 3: "trap"}


def compile_c(source):
    """Returns the loaded library, whose functions hold the GIL."""
    library = CACHE / f"{hashlib.sha256(source.encode()).hexdigest()}.so"
    if not library.exists():
        partial = f"{library}.{os.getpid()}-{threading.get_ident()}"
        subprocess.run([*_GCC, partial], input=source.encode(), check=True)
        os.rename(partial, library)
    return ctypes.PyDLL(str(library))


def load_module(image):
    text = image.decode().rstrip("\0")
    return streams.new_handle((compile_c(ptx.translate(text)), text))


def get_function(module, name):
    library, text = streams.objects[module]
    parameters = re.search(rf"\.entry {re.escape(name)}\((.*?)\)", text, re.S)[1]
    declared = re.findall(r"\.[subf](\d+) [^,\[]*(?:\[(\d+)\])?", parameters)
    return streams.new_handle((name, library[f"launch_{name}"], [int(bits) // 8 * int(n or 1) for bits, n in declared]))


def launch(handle, *arguments):
    """Takes the arguments of cuLaunchKernel."""
    *shape, _shared_bytes, stream, pointers = arguments[:9]
    (name, function, sizes), device, now = streams.objects[handle], streams.device(), next(memory.clock)
    addresses = (ctypes.c_size_t * len(sizes)).from_address(pointers)
    values = [ctypes.create_string_buffer(ctypes.string_at(*each)) for each in zip(addresses, sizes, strict=True)]

    def work():
        if not log.launched(name):
            return
        bounds = [*memory.bounds(device, now), 0]
        table = (ctypes.c_size_t * len(values))(*map(ctypes.addressof, values))
        if status := function((ctypes.c_uint32 * 6)(*shape), table, (ctypes.c_uint64 * len(bounds))(*bounds)):
            log.fault(name, _FAULTS[status])

    if streams.stream(stream).device != device:
        log.fault(name, "stream of another device")
    streams.enqueue(stream, work, driver.CUDADriverError)
