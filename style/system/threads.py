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

_owner = threading.local()


@contextlib.contextmanager
def thread_pool(count: int) -> Iterator[None]:
    previous = getattr(_owner, "team", (1, None))
    with ThreadPoolExecutor(count) as pool:
        _owner.team = count, pool
        try:
            yield
        finally:
            _owner.team = previous


@contextlib.contextmanager
def serial() -> Iterator[None]:
    """Keeps work in the calling thread. GPU work needs this: the current device and stream belong to a thread."""
    previous, _owner.team = getattr(_owner, "team", (1, None)), (1, None)
    try:
        yield
    finally:
        _owner.team = previous


def all_cores() -> contextlib.AbstractContextManager:
    """A pool of every usable core, unless this thread has been given its share already."""
    return contextlib.nullcontext() if getattr(_owner, "team", (1, None))[1] else thread_pool(usable_cores())


def serial_blas() -> contextlib.AbstractContextManager:
    """For bands that hold matrix products: BLAS's own threads would fight ours."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def cores() -> int:
    return getattr(_owner, "team", (1, None))[0]


def parts(length: int, count: int) -> list[slice]:
    """`range(length)` as at most `count` near-equal slices."""
    count = max(1, min(count, length))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if cores() == 1 or len(items) == 1:
        return [work(item) for item in items]
    pool: ThreadPoolExecutor = _owner.team[1]
    shares = pool.map(lambda share: list(map(work, share)), [items[part] for part in parts(len(items), cores())])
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
