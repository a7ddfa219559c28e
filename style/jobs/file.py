"""Paints one source file into one output file."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from style import formats
from style.errors import StyleError, named
from style.images import decode
from style.jobs.clip import paint_into
from style.jobs.picture import paint_picture
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.progress import FileResult, FrameProgress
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


def paint_file(
    stylizer: Stylizer,
    source: Path,
    name: Path,
    temp_path: Path,
    output: OutputOptions,
    limiter: MemoryLimiter,
    progress: FrameProgress,
) -> FileResult:
    """Writes to `temp_path` the file that the caller will rename to `name`."""
    with memory_errors(source):
        if formats.is_video(name) or formats.is_clip(source):
            with limiter.taken(0):
                return paint_into(stylizer, source, name, temp_path, output, progress)
        target = formats.of_output(name)
        with decode.opened(source) as file:
            size = decode.fitted(file.size, stylizer.options.size)
            with decode.reading(source):
                animated = decode.is_animation(file) and target.animated
                frames = decode.frame_count(file) if animated else 1  # an animation is held whole
            with limiter.taken(max(frames * size[0] * size[1], file.width * file.height)):
                if not animated:
                    return paint_picture(stylizer, file, source, temp_path, target, output)
                return paint_into(stylizer, source, name, temp_path, output, progress)


@contextlib.contextmanager
def memory_errors(source: Path) -> Iterator[None]:
    """Turns a lack of memory into a message."""
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise StyleError(f"out of memory on {source}. Close other programs or lower {named('size')}.") from None
