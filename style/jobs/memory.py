"""Bounds the memory of the photos that are painted at once."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

from style.errors import StyleError, named, shown
from style.progress import Reporter
from style.system.memory import is_out_of_memory, release_freed_memory
from style.system.threads import thread_pool, usable_cores

HUGE_PIXELS = 30_000_000  # such a photo is painted alone, to bound memory


class MemoryLimiter:
    """Lets `count` photos be in memory at once, or one huge one."""

    def __init__(self, count: int = 1) -> None:
        self._count, self._cores = count, usable_cores()
        self._free, self._queue = threading.Semaphore(count), threading.Lock()

    @contextlib.contextmanager
    def taken(self, pixels: int, reporter: Reporter) -> Iterator[None]:
        """Waits for room, then gives this thread its share of the cores, unless the run has been stopped meanwhile."""
        needed = self._count if pixels > HUGE_PIXELS else 1
        with self._queue:
            for _ in range(needed):
                self._free.acquire()
        try:
            reporter.check()
            with thread_pool(max(1, self._cores * needed // self._count)):
                yield
        finally:
            if pixels > HUGE_PIXELS:
                release_freed_memory()
            self._free.release(needed)


@contextlib.contextmanager
def memory_errors(source: Path) -> Iterator[None]:
    """Turns a lack of memory into a message."""
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        fix = f"Close other programs or lower {named('size')}."
        raise StyleError(f"out of memory on {shown(source)}.", fix=fix, file=source) from None
