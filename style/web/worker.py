"""Runs calls of the API in other processes, so that a crash or a lack of memory never ends the studio."""

import contextlib
import ctypes
import functools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from style.errors import Cancelled, StyleError
from style.images.decode import allow_large_files
from style.progress import Progress
from style.web.wording import explain, in_page_words, own_names

_POLL_SECONDS = 0.05
_BELOW_NORMAL_PRIORITY_CLASS = 0x4000
_PROCESSES = multiprocessing.get_context("spawn")  # a fork is unsafe with threads and with CUDA
# What it means that a process has died, and the fix.
_DRIVER_CRASH = "the graphics driver crashed.", "Choose the CPU, or update the driver."
_JOB_CRASH = "it ended unexpectedly, perhaps out of memory.", "Close other programs."


class Worker:
    """A process that takes one call at a time. It begins with the first, and again after a crash."""

    def __init__(self, crash: tuple[str, str] = _DRIVER_CRASH) -> None:
        self._crash, self._lock = crash, threading.Lock()
        self._process: multiprocessing.process.BaseProcess | None = None

    def call(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        """Calls `function` there. Every failure is a StyleError.

        The options `progress` and `cancel` are relayed. A cancel holds for the rest of the process's life.
        """
        relayed = {name: options.pop(name) for name in ("progress", "cancel") if name in options}
        with self._lock:
            if not self._process:
                self._start()
            try:
                self._pipe.send((functools.partial(function, *arguments, **options), set(relayed), own_names.copy()))
                reply = self._wait(**relayed)
            except (EOFError, OSError):
                self.close()
                raise StyleError(self._crash[0], fix=self._crash[1]) from None
        if isinstance(reply, StyleError):
            raise reply
        return reply

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.join()

    def _start(self) -> None:
        (self._pipe, their_pipe), (their_cancels, self._cancels) = _PROCESSES.Pipe(), _PROCESSES.Pipe(duplex=False)
        process = _PROCESSES.Process(target=_serve, args=(their_pipe, their_cancels), daemon=True)
        with their_pipe, their_cancels:
            process.start()
        self._process = process

    def _wait(self, progress: Any = None, cancel: threading.Event | None = None) -> Any:
        """Relays events until the call's result or error comes."""
        while True:
            if cancel and cancel.is_set():
                self._cancels.send("cancel")
                cancel = None
            if self._pipe.poll(_POLL_SECONDS):
                if not isinstance(reply := self._pipe.recv(), Progress):
                    return reply
                progress(reply)


def run_job(function: Callable[..., Any], **options: Any) -> Any:
    """Calls `function` in a process of its own, whose low priority lets previews and other programs come first."""
    with contextlib.closing(Worker(_JOB_CRASH)) as worker:
        worker.call(_lower_priority)
        return worker.call(function, **options)


def _serve(pipe: Any, cancels: Any) -> None:
    """The other process's side of `Worker.call`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the studio too, which ends its processes in order
    allow_large_files()
    cancel, sending = threading.Event(), threading.Lock()

    def listen() -> None:
        with contextlib.suppress(EOFError, OSError):
            while cancels.recv():
                cancel.set()
        os._exit(0)  # the studio was killed, and must find nothing running when it starts again

    def send(message: object) -> None:
        with sending, contextlib.suppress(OSError):
            pipe.send(message)

    threading.Thread(target=listen, daemon=True).start()
    reporting = {"progress": send, "cancel": cancel}
    with in_page_words(), contextlib.suppress(EOFError, OSError):
        while True:
            work, relayed, names = pipe.recv()
            own_names.clear()
            own_names.update(names)
            try:
                send(work(**{name: reporting[name] for name in relayed}))
            except Cancelled as error:
                send(error)
            except Exception as error:  # as a plain StyleError, since its subclasses cannot all be unpickled
                send(StyleError(str(explain(error)), getattr(error, "option", None)))


def _lower_priority() -> None:
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, _BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(15)  # on Linux it holds only for this thread, and for those that it starts
