"""Shares one photo's work among cores.

NumPy, Pillow and ncnn all release the GIL, so whole bands of work go to threads. Outside `sharing_cores`, and
inside a band, work runs in the calling thread.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_owner = threading.local()


@contextlib.contextmanager
def sharing_cores(count: int) -> Iterator[None]:
    previous = getattr(_owner, "team", (1, None))
    with ThreadPoolExecutor(count) as pool:
        _owner.team = count, pool
        try:
            yield
        finally:
            _owner.team = previous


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


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if cores() == 1 or len(items) == 1:
        return [work(item) for item in items]
    pool: ThreadPoolExecutor = _owner.team[1]
    shares = pool.map(lambda share: list(map(work, share)), [items[part] for part in parts(len(items), cores())])
    return [result for share in shares for result in share]
