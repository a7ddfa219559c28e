"""Shares one photo's work among cores.

NumPy, Pillow and ncnn all release the GIL, so whole bands of work go to threads. Outside `thread_pool`, and
inside a band, work runs in the calling thread.
"""

import contextlib
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Current(threading.local):
    pool: tuple[int, ThreadPoolExecutor | None] = 1, None  # this thread's workers, and how many they are


_current = _Current()


@contextlib.contextmanager
def thread_pool(count: int) -> Iterator[None]:
    """Gives the calling thread `count` workers for `parallel_map`. With one, work stays in the calling thread."""
    previous = _current.pool
    with ThreadPoolExecutor(count) as pool:
        _current.pool = count, pool
        try:
            yield
        finally:
            _current.pool = previous


def all_cores() -> contextlib.AbstractContextManager:
    """A pool of every usable core, unless this thread has been given its share already."""
    return contextlib.nullcontext() if _current.pool[1] else thread_pool(usable_cores())


def serial_blas() -> contextlib.AbstractContextManager:
    """Holds BLAS to one thread. In bands that hold matrix products, its own threads would compete with ours."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def cores() -> int:
    """How many workers the calling thread has."""
    return _current.pool[0]


def parts(length: int, count: int) -> list[slice]:
    """`range(length)` as at most `count` near-equal slices."""
    count = max(1, min(count, length))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` of each item, in order, on this thread's pool if it has one."""
    count, pool = _current.pool
    if pool is None or count == 1 or len(items) == 1:
        return [work(item) for item in items]
    shares = pool.map(lambda share: list(map(work, share)), [items[part] for part in parts(len(items), count)])
    return [result for share in shares for result in share]


def _container_quota(root: Path = Path("/sys/fs/cgroup")) -> float:
    """The cgroup's CPU limit in cores, or infinity."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((root / name).read_text() for name in files).split())
        except (OSError, ValueError):  # no such cgroup version, or "max"
            continue
        if quota > 0:
            return quota / period
    return math.inf


def usable_cores() -> int:
    """Cores left after affinity and container limits, divided among the MPI ranks of this machine."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ranks = int(os.environ.get("MPI_LOCALNRANKS") or os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE") or 1)
    return max(1, min(cores, math.ceil(min(os.cpu_count() or cores, _container_quota()) / ranks)))
