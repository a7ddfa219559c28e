"""One source file to one output file."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

from style.errors import StyleError
from style.images import decode, encode, formats
from style.images.formats import Format
from style.images.metadata import kept_exif
from style.pipeline.stylizer import Stylizer
from style.progress import FileResult, FrameProgress, OutputOptions
from style.system.extras import require
from style.system.threads import thread_pool

LARGE_PIXELS = 6_000_000  # from here on, strokes of the usual size look like noise
HUGE_PIXELS = 30_000_000  # such a photo is painted alone, to bound memory


class MemoryLimiter:
    """Lets `count` photos be in memory at once, or one huge one."""

    def __init__(self, count: int, cores: int) -> None:
        self.count, self._cores = count, cores
        self._free, self._queue = threading.Semaphore(count), threading.Lock()

    @contextlib.contextmanager
    def taken(self, pixels: int) -> Iterator[None]:
        """Waits for room, then gives this thread its share of the cores."""
        needed = self.count if pixels > HUGE_PIXELS else 1
        with self._queue:
            for _ in range(needed):
                self._free.acquire()
        try:
            with thread_pool(max(1, self._cores * needed // self.count)):
                yield
        finally:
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
    """Write to `temp_path` the file that the caller will rename to `name`."""
    try:
        if formats.is_video(name) or (formats.is_video(source) and not formats.of_content(source)):
            require("av", "video", "video")
            from style.video.clips import paint_clip

            with limiter.taken(0):
                return paint_clip(stylizer, source, name, temp_path, output, progress)
        return _paint_picture(stylizer, source, formats.of_output(name), temp_path, output, limiter, progress)
    except MemoryError:
        raise StyleError(f"out of memory on {source}. Close other programs or lower --size.") from None


def _paint_picture(
    stylizer: Stylizer,
    source: Path,
    target: Format,
    temp_path: Path,
    output: OutputOptions,
    limiter: MemoryLimiter,
    progress: FrameProgress,
) -> FileResult:
    with decode.opened(source) as file:
        size = decode.fitted(file.size, output.size)
        encode.check_fits(size, target, source)
        pixels, notes = size[0] * size[1], list[str]()
        with decode.reading(source):
            frames, animated = decode.frame_count(file), decode.is_animation(file)
        with limiter.taken(max(pixels, file.width * file.height)):
            if animated and target.animated:
                from style.video.animations import paint_animation

                paint_animation(stylizer, file, source, temp_path, target, output, progress)
                return FileResult(pixels, notes)
            if frames > 1:
                notes.append(f"{source} holds {frames} {'frames' if animated else 'pages'}; only one was painted.")
            exif = kept_exif(file, output.keep_gps)
            photo = decode.decode(file, source, output.size)
            if photo is not file:
                file.close()  # frees its pixels
            if photo.mode == "RGBA" and not target.alpha:
                notes.append(f"{source} is on white, as {target.name} has no transparency. PNG would keep it.")
            encode.encode(stylizer(photo), temp_path, target, output.quality, exif)
    return FileResult(pixels, notes)
