"""Test photos, timing and tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageOps

from style.weights import catalog

SIZE = 1024, 768
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # time start-up as users have it, with compiled modules


def samples() -> list[Path]:
    return sorted(catalog.photos().glob("*.jpg"))


def make_photos(folder: Path, count: int, size: tuple[int, int] = SIZE) -> Path:
    folder.mkdir(parents=True)
    originals = samples()[:count]
    for index, path in enumerate(originals):
        ImageOps.fit(Image.open(path), size).save(folder / f"{index:04}.jpg", quality=90)
    for index in range(len(originals), count):
        (folder / f"{index:04}.jpg").write_bytes((folder / f"{index % len(originals):04}.jpg").read_bytes())
    return folder


def best_of(count: int, work: Callable[[], object]) -> float:
    """Seconds, after one call to warm up."""
    times = []
    for _ in range(count + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times[1:])


class Run:
    """A Python process, run to its end. Its resident memory is sampled from /proc, so only Linux reports it."""

    def __init__(self, *arguments: object, folder: Path | None = None) -> None:
        start, before = time.perf_counter(), os.times()
        self.megabytes: list[float] = []
        self.peak = 0.0
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
            while process.poll() is None:
                self._sample(process.pid)
                time.sleep(0.01)
            self.seconds = time.perf_counter() - start
            self.output = process.communicate()[0]
        self.processor_seconds = sum(os.times()[2:4]) - sum(before[2:4])
        if process.returncode:
            raise SystemExit(f"{arguments} failed:\n{self.output}")

    def _sample(self, pid: int) -> None:
        try:
            status = dict(line.split(":", 1) for line in Path("/proc", str(pid), "status").read_text().splitlines())
            self.megabytes.append(int(status["VmRSS"].split()[0]) / 1024)
            self.peak = max(self.peak, self.megabytes[-1], int(status.get("VmHWM", "0").split()[0]) / 1024)
        except (OSError, KeyError):
            pass

    @property
    def reported(self) -> float:
        """The number on the last line of its output."""
        return float(self.output.split()[-1])


def generate(*arguments: object) -> Run:
    return Run("-m", "style", "generate", *arguments)


def print_table(header: tuple[str, ...], rows: list[tuple]) -> None:
    print(f"\n{os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    for row in (header, ("---",) * len(header), *rows):
        print("| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
