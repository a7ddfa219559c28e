"""Runs calls of the API in other processes, so that a crash or a lack of memory never ends the studio.

A job's process has low priority, so previews, and the user's other programs, come first.
"""

import contextlib
import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from style.errors import Cancelled, StyleError, reason
from style.images.decode import allow_large_files
from style.progress import Progress
from style.web.wording import Names, in_page_words

LOW_PRIORITY = True
_POLL_SECONDS = 0.05
_BELOW_NORMAL_PRIORITY_CLASS = 0x4000
_SPAWN = multiprocessing.get_context("spawn")  # a fork is unsafe with threads and with CUDA


class GpuProcess:
    """A process for calls that use a graphics driver. It begins with the first call, and again after a crash."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._lock = threading.Lock()

    def call(self, function: Callable[..., Any], names: Names, *arguments: Any) -> Any:
        with self._lock:
            self._pool = self._pool or ProcessPoolExecutor(1, _SPAWN, _end_with_the_studio)
            try:
                return self._pool.submit(_call, function, names, *arguments).result()
            except BrokenProcessPool:
                self._pool = None
                raise StyleError("the graphics driver crashed.", fix="Choose the CPU, or update the driver.") from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)


def _end_with_the_studio() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the studio too, which ends its processes in order

    def watch() -> None:
        if studio := multiprocessing.parent_process():
            studio.join()
            os._exit(0)  # a studio that was killed must find nothing running when it starts again

    threading.Thread(target=watch, daemon=True).start()


def _call(function: Callable[..., Any], names: Names, *arguments: Any, **options: Any) -> Any:
    """Calls `function` in a process of ours. Every failure is a StyleError in the page's words."""
    allow_large_files()
    with in_page_words(lambda: names):
        try:
            return function(*arguments, **options)
        except Cancelled:
            raise
        except StyleError as error:
            raise StyleError(str(error), error.option) from None
        except Exception as error:
            if not isinstance(error, OSError | MemoryError):
                traceback.print_exc()
            raise StyleError(f"it failed ({reason(error)[:200]}).", fix="Check the disk and the memory.") from None


def run(
    function: Callable[..., dict[str, Any]],
    arguments: dict[str, Any],
    names: Names,
    progress: Callable[[Progress], object],
    cancel: threading.Event,
) -> dict[str, Any]:
    """Does what `function(**arguments, progress=progress, cancel=cancel)` would. Every failure is a StyleError."""
    ours, theirs = _SPAWN.Pipe()
    process = _SPAWN.Process(target=_work, args=(theirs, LOW_PRIORITY), daemon=True)
    with theirs:
        process.start()
    try:
        ours.send((function, arguments, names))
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
        raise StyleError("it ended unexpectedly, perhaps out of memory.", fix="Close other programs.") from None
    finally:
        ours.close()
        process.join()


def _work(connection: Any, low_priority: bool) -> None:
    _end_with_the_studio()
    if low_priority:
        _lower_priority()
    function, arguments, names = connection.recv()
    cancel, sending = threading.Event(), threading.Lock()

    def listen() -> None:
        with contextlib.suppress(EOFError, OSError):
            while connection.recv():
                cancel.set()
        os._exit(0)  # the studio has our result

    def send(message: object) -> None:
        with sending, contextlib.suppress(OSError):
            connection.send(message)

    threading.Thread(target=listen).start()
    try:
        send(_call(function, names, **arguments, progress=send, cancel=cancel))
    except StyleError as error:
        send(error)


def _lower_priority() -> None:
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, _BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(15)  # on Linux it holds only for threads that begin after this
