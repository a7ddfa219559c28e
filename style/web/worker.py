"""Runs a long call of the API in a process of low priority.

So previews, and the user's other programs, come first, and a crash or a lack of memory ends only the job.
"""

import contextlib
import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from typing import Any

from style.errors import Cancelled, StyleError, reason, spelling
from style.progress import Progress
from style.web.labels import label

LOW_PRIORITY = True
_POLL_SECONDS = 0.05
_BELOW_NORMAL_PRIORITY_CLASS = 0x4000


def run(
    function: Callable[..., dict[str, Any]],
    arguments: dict[str, Any],
    progress: Callable[[Progress], object],
    cancel: threading.Event,
) -> dict[str, Any]:
    """Does what `function(**arguments, progress=progress, cancel=cancel)` would. Every failure is a StyleError."""
    context = multiprocessing.get_context("spawn")  # a fork is unsafe with threads and with CUDA
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(theirs, LOW_PRIORITY), daemon=True)
    with theirs:
        process.start()
    try:
        ours.send((function, arguments))
        cancelled = False
        while True:
            if cancel.is_set() and not cancelled:
                cancelled = True
                with contextlib.suppress(OSError):  # it may have ended, with its result still to be read
                    ours.send("cancel")
            if not ours.poll(_POLL_SECONDS):
                continue
            message = ours.recv()
            if isinstance(message, StyleError):
                raise message
            if not isinstance(message, Progress):
                return dict(message)
            progress(message)
    except (EOFError, OSError):
        raise StyleError("it ended unexpectedly, perhaps out of memory. Close other programs, and carry on.") from None
    finally:
        ours.close()
        process.join()


def _work(connection: Any, low_priority: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the studio too, which then pauses the job
    if low_priority:
        _lower_priority()
    warnings.filterwarnings("ignore", module="PIL")  # of odd but readable files
    function, arguments = connection.recv()
    cancel, sending = threading.Event(), threading.Lock()

    def listen() -> None:
        with contextlib.suppress(EOFError, OSError):
            while connection.recv():
                cancel.set()
        os._exit(0)  # the studio has our result, or was killed and must find nothing running when it starts again

    def send(message: object) -> None:
        with sending, contextlib.suppress(OSError):
            connection.send(message)

    threading.Thread(target=listen).start()
    try:
        with spelling(label):
            send(function(**arguments, progress=send, cancel=cancel))
    except StyleError as error:
        send(Cancelled() if isinstance(error, Cancelled) else StyleError(str(error)))
    except BaseException as error:
        if not isinstance(error, OSError | MemoryError):
            traceback.print_exc()
        send(StyleError(f"it failed ({reason(error)[:200]}). Check the disk and the memory, and carry on."))


def _lower_priority() -> None:
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, _BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(15)  # on Linux it holds only for threads that begin after this
