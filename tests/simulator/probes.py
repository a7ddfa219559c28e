"""What tests can see and set only in the simulator. On a real GPU, each of these skips the test."""

import contextlib
import gc
import sys
from collections import Counter
from pathlib import Path

import pytest


def require_simulator():
    if "simulator.hooks" not in sys.modules:
        pytest.skip("needs the simulator", allow_module_level=True)


class Card:
    """Counts the bytes of device 0, and pinned ones, from the moment that it is made."""

    def __init__(self, memory):
        self._memory, self._start, self._pinned = memory, memory.held(0), memory.held(memory.HOST)
        memory.peak = self._start

    def held(self):
        return self._memory.held(0) - self._start

    def pinned(self):
        return self._memory.held(self._memory.HOST) - self._pinned

    def peak(self):
        return self._memory.peak - self._start

    def leave_free(self, size):
        self._memory.capacity = self._memory.held(0) + size


@contextlib.contextmanager
def card(arithmetic=True):
    """Gives device 0 with CuPy's pools on, as on a real card. Without `arithmetic`, real sizes are quick."""
    require_simulator()
    import cupy

    from simulator import hooks, log, memory
    from style.nn import graph

    gc.collect()  # what earlier work left must not be freed during the count
    graph.free_idle_memory(0)
    capacity, log.arithmetic = memory.capacity, arithmetic
    hooks.use_pools(True)
    try:
        yield Card(memory)
    finally:
        memory.capacity, log.arithmetic = capacity, True
        hooks.use_pools(False)
        cupy.get_default_memory_pool().free_all_blocks()


def cuda_calls(work):
    """Counts every call into CUDA that `work` makes from this thread, by the simulator's name for it."""
    require_simulator()
    folder, calls, entered = str(Path(__file__).parent), Counter(), None

    def note(frame, event, _):
        nonlocal entered
        if event == "call" and entered is None and frame.f_code.co_filename.startswith(folder):
            entered, name = frame, frame.f_code.co_name
            calls[frame.f_locals["function"].__name__ if name == "from_c" else name] += 1
        elif event == "return" and frame is entered:
            entered = None

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls
