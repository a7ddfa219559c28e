"""Bounds the memory of the photos that are painted at once."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from style.errors import StyleError, named, shown
from style.system.memory import is_out_of_memory, release_freed_memory
from style.system.threads import thread_pool

HUGE_PIXELS = 30_000_000  # such a photo is painted alone, to bound memory


class MemoryLimiter:
    """Lets `count` photos be in memory at once, or one huge one.

    `check` may raise, to keep a photo that had to wait from starting after a stop.
    """

    def __init__(self, count: int, cores: int, check: Callable[[], None] = lambda: None) -> None:
        self.count, self._cores, self._check = count, cores, check
        self._free, self._queue = threading.Semaphore(count), threading.Lock()

    @contextlib.contextmanager
    def taken(self, pixels: int) -> Iterator[None]:
        """Waits for room, then gives this thread its share of the cores."""
        needed = self.count if pixels > HUGE_PIXELS else 1
        with self._queue:
            for _ in range(needed):
                self._free.acquire()
        try:
            self._check()
            with thread_pool(max(1, self._cores * needed // self.count)):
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
        raise StyleError(f"out of memory on {shown(source)}.", fix=fix) from None
