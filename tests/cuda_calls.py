"""Counts calls into CUDA. Only the simulator can, since there each one enters a Python function."""

import sys
from collections import Counter
from pathlib import Path

import pytest


def cuda_calls(work):
    """Every call that `work` makes from this thread, by the simulator's name for it."""
    if "simgpu" not in sys.modules:
        pytest.skip("only the simulator counts calls")
    folder, calls = str(Path(sys.modules["simgpu"].__file__).parent), Counter()
    entered = None

    def note(frame, event, _):
        nonlocal entered
        if event == "call" and entered is None and frame.f_code.co_filename.startswith(folder):
            entered, name = frame, frame.f_code.co_name
            calls[frame.f_locals["f"].__name__ if name == "cb" else name] += 1  # cb wraps what C calls
        elif event == "return" and frame is entered:
            entered = None

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls
