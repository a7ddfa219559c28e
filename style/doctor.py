"""Checks the CPU and each GPU step by step, and measures those that work."""

import functools
import io
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from style.errors import StyleError, reason
from style.images import decode, encode, formats
from style.images.metrics import psnr
from style.model import catalog
from style.model import file as modelfile
from style.options import Device
from style.pipeline.stylizer import Stylizer
from style.system import devices
from style.system.threads import thread_pool, usable_cores

SMALL_PHOTO, TIMED_PHOTO = 96, 1024
_LEAST_DECIBELS = 40

Check = tuple[str, Callable[[], str]]  # its name, and a function that returns a finding or raises StyleError


class Doctor:
    def __init__(self) -> None:
        self._model = modelfile.read(catalog.find(catalog.DEFAULT))
        self._photo = catalog.photos() / "mountains.jpg"
        self.working: dict[int, Stylizer] = {}  # by the number that -g takes

    def checks(self, gpus: tuple[int, ...]) -> Iterator[Check]:
        """Run each before asking for the next. With no `gpus`, all of them are checked."""
        yield "CPU", functools.partial(self._paints, -1)
        yield from devices.MACHINE_CHECKS.items()
        yield "GPUs", lambda: f"{devices.device_count()} visible"
        for index in gpus or range(devices.device_count()):
            for name, check in {**devices.DEVICE_CHECKS, "photo": self._paints}.items():
                yield f"GPU {index} {name}", functools.partial(check, index)

    def _paints(self, index: int) -> str:
        photo = decode.read_rgb(self._photo, SMALL_PHOTO)
        fix = "Update the NVIDIA driver, and report this if it stays." if index >= 0 else "Reinstall ncnn."
        try:
            stylizer = Stylizer(self._model, device=Device(index))
            painted = stylizer(photo)
        except StyleError:
            raise
        except Exception as error:
            raise StyleError(f"painting fails ({reason(error)[:160]}). {fix}") from error
        finding = f"paints, on {usable_cores()} core{'s' * (usable_cores() > 1)}"
        if index >= 0:
            agreement = psnr(painted, self.working[-1](photo))
            if agreement < _LEAST_DECIBELS:
                raise StyleError(f"GPU {index} paints another picture than the CPU ({agreement:.0f} dB). {fix}")
            finding = f"matches the CPU to {agreement:.0f} dB"
        self.working[index] = stylizer
        return finding

    def photos_a_minute(self, index: int, seconds: float = 2.0) -> float:
        """JPEG to JPEG in memory, one photo to a core, as in a folder run."""
        source, jpeg = io.BytesIO(), encode.options(formats.BY_EXTENSION[".jpg"], None)
        decode.read_rgb(self._photo, TIMED_PHOTO).save(source, **jpeg)

        def paint_for(duration: float) -> float:
            start, count = time.monotonic(), 0
            while not count or time.monotonic() < start + duration:
                self.working[index](Image.open(io.BytesIO(source.getvalue())).convert("RGB")).save(io.BytesIO(), **jpeg)
                count += 1
            return 60 * count / (time.monotonic() - start)

        paint_for(0)
        workers = min(usable_cores(), 16)
        with ThreadPoolExecutor(workers) as pool:
            return sum(pool.map(thread_pool(1)(paint_for), [seconds] * workers))
