"""Runs work on a CUDA stream, and replays it as a CUDA graph when it comes again.

A replay is one call from Python however many kernels it holds. It repeats the captured addresses and Python numbers,
so all that changes between runs must be among the inputs, or be kept in device arrays that are changed in place.
"""

import contextlib
import logging
import math
import os
import threading
import traceback
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from chainer.backends.cuda import cupy

from style.errors import reason
from style.nn import blas
from style.nn.arrays import Array
from style.system import threads
from style.system.memory import is_out_of_memory

MOST_KEYS = 12  # that a stream remembers
_ALIGNMENT = 256

Work = Callable[..., Sequence[Array]]  # from device arrays to device arrays

_failures: list[str] = []
_retired: list[tuple[int, Any]] = []  # pools that are no longer used but may hold memory, each with its device
_retiring = threading.Lock()


def failure() -> str | None:
    """Why this process has given up CUDA graphs, if it has."""
    return _failures[0] if _failures else None


def enabled() -> bool:
    return not _failures and os.environ.get("CHAINER_STYLE_CUDA_GRAPHS") != "0"


def free_idle_memory(device: int) -> None:
    """Gives back what CuPy's own pool, and those that streams have retired, keep of a device's memory.

    A pool never frees its blocks by being dropped, nor those that a traceback still holds, so this is called again.
    """
    with _retiring, cupy.cuda.Device(device):
        for entry in [entry for entry in _retired if entry[0] == device]:
            entry[1].free_all_blocks()
            if not entry[1].total_bytes():
                _retired.remove(entry)
        cupy.get_default_memory_pool().free_all_blocks()


def _give_up(error: Exception) -> None:
    """Turns graphs off for good, unless the error is only a lack of memory, which it raises again."""
    if is_out_of_memory(error):
        raise error
    cause = reason(error)[:160]
    _failures.append(cause)
    if _failures[0] is cause:  # of threads that fail together, one says so
        logging.getLogger("style").warning(
            "note: going on without CUDA graphs, which is slower (%s). `chainer-style doctor` names the fix.", cause
        )


class _Transfer:
    """Arrays laid end to end in pinned host memory, which the GPU copies without the host's help."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self._layout, size = [], 0
        for array in arrays:
            self._layout.append((slice(size, size + array.nbytes), array.dtype, array.shape))
            size += array.nbytes + -array.nbytes % _ALIGNMENT
        size = max(size, 1)
        # Not from CuPy's pool, which rounds up to a power of two and keeps every block.
        memory = cupy.cuda.PinnedMemoryPointer(cupy.cuda.PinnedMemory(size, cupy.cuda.runtime.hostAllocPortable), 0)
        self._bytes = np.frombuffer(memory, np.uint8, size)
        self.arrays = self._split(self._bytes)

    def _split(self, memory: Array) -> list[Array]:
        return [memory[span].view(dtype).reshape(shape) for span, dtype, shape in self._layout]

    def upload(self, stream: Any) -> list[Array]:
        memory = cupy.empty(self._bytes.size, np.uint8)
        kind = cupy.cuda.runtime.memcpyHostToDevice  # CuPy's own methods refuse to copy during a capture
        cupy.cuda.runtime.memcpyAsync(blas.address(memory), self._bytes.ctypes.data, memory.size, kind, stream.ptr)
        return self._split(memory)

    def download(self, arrays: Sequence[Array], stream: Any) -> None:
        for source, target in zip(arrays, self.arrays, strict=True):
            source = cupy.ascontiguousarray(source)
            kind = cupy.cuda.runtime.memcpyDeviceToHost
            cupy.cuda.runtime.memcpyAsync(target.ctypes.data, blas.address(source), target.nbytes, kind, stream.ptr)


@dataclass
class _Task:
    work: Work  # holds on to the arrays that its graph reads
    inputs: _Transfer
    outputs: _Transfer | None = None  # known after the first run
    graph: Any = None


class Stream:
    """A CUDA stream with its cuBLAS handle, memory pool and graphs. One thread uses it at a time.

    Its graphs never run together, so they share the pool as scratch memory. Therefore an array that `work` makes must
    not outlive the run, unless it is made before the first capture.
    """

    def __init__(self, device: int, memory_limit: float = math.inf) -> None:
        """Once new shapes have grown the pool past `memory_limit` bytes, it is emptied and the graphs are dropped."""
        self._device, self._limit = device, memory_limit
        self._cublas: blas.Cublas | None = None
        self.replays = 0
        with cupy.cuda.Device(device):
            self._stream = cupy.cuda.Stream(non_blocking=True)  # so that other threads may work during a capture
            # Waiting on the stream itself would spin, and take a core from the photos that are being decoded.
            self._done = cupy.cuda.Event(block=True, disable_timing=True)
            if enabled():
                try:
                    self._cublas = blas.Cublas(self._stream.ptr)
                except Exception as error:  # a missing package or library, of many types
                    _give_up(error)
        self._renew()

    def clear(self) -> None:
        """Drops the graphs, and frees their memory."""
        with _retiring, cupy.cuda.Device(self._device):
            _retired.append((self._device, self._pool))
            self._blocks.clear()
            self._renew()
        free_idle_memory(self._device)

    def _renew(self) -> None:
        blocks: list[Any] = []

        def allocate(size: int) -> Any:
            # A pool frees its idle blocks when memory runs out, though graphs still use them. This list prevents it.
            blocks.append(cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0))
            return blocks[-1]

        self._tasks: dict[Hashable, _Task] = {}  # the least recently used comes first
        self._blocks, self._pool = blocks, cupy.cuda.MemoryPool(allocate)

    @property
    def held_bytes(self) -> int:
        return sum(block.mem.size for block in self._blocks)

    def run(self, key: Hashable, work: Work, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Uploads `inputs`, calls `work` with them, and returns its results on the host.

        Equal keys, with inputs of equal shapes, promise the same work. It runs plainly the first time, which compiles
        its kernels; it is captured the second time, and replayed from then on.
        """
        key = key, *((array.shape, array.dtype) for array in inputs)
        if self._blocks:
            with contextlib.suppress(MemoryError):  # what other shapes held is now free for a second try
                return self._run(key, work, inputs)
        return self._run(key, work, inputs)

    def _run(self, key: Hashable, work: Work, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        blocks = len(self._blocks)
        if key not in self._tasks:
            if _retired:
                free_idle_memory(self._device)
            with cupy.cuda.Device(self._device):  # new work may read what the default stream is still uploading
                cupy.cuda.get_current_stream().synchronize()
        try:
            with self._current():
                task = self._tasks.pop(key, None) or _Task(work, _Transfer(inputs))
                for target, source in zip(task.inputs.arrays, inputs, strict=True):
                    target[...] = source
                try:
                    if not self._replay(task):
                        self._enqueue(task)
                finally:
                    self._done.record(self._stream)
                    self._done.synchronize()
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            traceback.clear_frames(error.__traceback__)  # they hold the work's arrays
            self.clear()
            raise MemoryError(reason(error)) from None
        self._tasks[key] = task
        if len(self._tasks) > MOST_KEYS:
            del self._tasks[next(iter(self._tasks))]
        assert task.outputs
        results = [array.copy() for array in task.outputs.arrays]
        if len(self._blocks) > blocks and self.held_bytes > self._limit:
            self.clear()
        return results

    def _replay(self, task: _Task) -> bool:
        """Launches the graph of a task that has run before, and says whether it did."""
        if not task.outputs or not enabled():
            return False
        try:
            task.graph = task.graph or self._capture(task)
            task.graph.launch(self._stream)
        except Exception as error:  # CuPy, the driver and cuBLAS each refuse with their own types
            _give_up(error)
            return False
        self.replays += 1
        return True

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        token = blas.current.set(self._cublas)
        try:
            with cupy.cuda.Device(self._device), self._stream, threads.thread_pool(1):
                yield
        finally:
            blas.current.reset(token)

    def _enqueue(self, task: _Task) -> None:
        with cupy.cuda.using_allocator(self._pool.malloc):
            results = task.work(*task.inputs.upload(self._stream))
            task.outputs = task.outputs or _Transfer(results)
            task.outputs.download(results, self._stream)

    def _capture(self, task: _Task) -> Any:
        """Returns the task's graph. Nothing runs meanwhile."""
        self._stream.begin_capture()
        try:
            self._enqueue(task)
        except BaseException:
            with contextlib.suppress(Exception):  # the first error is the cause
                self._stream.end_capture()
            raise
        return self._stream.end_capture()


class HostStream:
    """Stands in for a Stream on the CPU, where work simply runs."""

    def run(self, key: Hashable, work: Work, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        return list(work(*inputs))

    def clear(self) -> None:
        pass
