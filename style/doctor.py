"""Checks the CPU and each GPU step by step, and measures those that work."""

import functools
import importlib.util
import io
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from style import formats
from style.errors import StyleError, named, reason
from style.images import decode, encode
from style.images.metrics import psnr
from style.model import file as modelfile
from style.options import CPU, Device
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system import devices
from style.system.threads import thread_pool, usable_cores
from style.weights import catalog

SMALL_PHOTO, TIMED_PHOTO = 96, 1024
TIMED_SECONDS = 2.0
_LEAST_DECIBELS = 40
_DRIVER_FIX = "Update the NVIDIA driver, and report this if it stays."

Check = tuple[str, Callable[[], str]]  # its name, and a function that returns a finding or raises StyleError


class Doctor:
    """Runs the checks, and reports each finding as a line of text."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._model = modelfile.read(catalog.find(catalog.DEFAULT))
        self._photo = catalog.photos() / "mountains.jpg"
        self._working: dict[Device, Stylizer] = {}

    def examine(self, chosen: tuple[Device, ...] | None, measure: bool) -> dict[str, Any]:
        """The record of `check_devices`. With none `chosen`, every GPU is checked."""
        findings, speeds, healthy = [], {}, True
        for name, check in self._checks(chosen):
            try:
                detail = check()
            except StyleError as error:
                detail, healthy = str(error), False
            findings.append({"check": name, "ok": healthy, "detail": detail})
            self._reporter.info(f"{'ok' if healthy else 'FAILED':7}{name}: {detail}")
            if not healthy:
                break
        for device, stylizer in self._working.items() if measure else ():
            speed = speeds[str(device)] = round(self._photos_a_minute(stylizer), 1)
            self._reporter.info(
                f"{device} ({named('device')} {device.index}): {speed:.0f} photos a minute at {TIMED_PHOTO} px"
            )
        working = [
            {"index": device.index, "name": devices.device_name(device.index) if device.is_gpu else "CPU"}
            for device in self._working
        ]
        return {"ok": healthy, "checks": findings, "devices": working, "photos_per_minute": speeds}

    def _checks(self, chosen: tuple[Device, ...] | None) -> Iterator[Check]:
        """The checks in order. Run each before asking for the next."""
        yield "CPU", functools.partial(self._paints, CPU)
        yield "BLAS", _blas
        if chosen == (CPU,):
            return
        yield from devices.MACHINE_CHECKS.items()
        yield "GPUs", lambda: f"{devices.device_count()} visible"
        for device in chosen or map(Device, range(devices.device_count())):
            for name, check in devices.DEVICE_CHECKS.items():
                yield f"{device} {name}", functools.partial(check, device.index)
            yield f"{device} photo", functools.partial(self._paints, device)
            yield f"{device} graph", functools.partial(self._replays, device)

    def _paints(self, device: Device) -> str:
        photo = decode.read_rgb(self._photo, SMALL_PHOTO)
        fix = _DRIVER_FIX if device.is_gpu else "Reinstall ncnn."
        try:
            stylizer = Stylizer(self._model, device=device)
            painted = stylizer(photo)
        except StyleError:
            raise
        except Exception as error:
            raise StyleError(f"painting fails ({reason(error)[:160]}). {fix}") from error
        finding = f"paints, on {usable_cores()} core{'s' * (usable_cores() > 1)}"
        if device.is_gpu:
            agreement = psnr(painted, self._working[CPU](photo))
            if agreement < _LEAST_DECIBELS:
                raise StyleError(f"{device} paints another picture than the CPU ({agreement:.0f} dB). {fix}")
            finding = f"matches the CPU to {agreement:.0f} dB"
        self._working[device] = stylizer
        return finding

    def _replays(self, device: Device) -> str:
        """Paints a new picture with a CUDA graph that was captured for the first one's size."""
        from style.nn.graph import capture_failure

        photo = ImageOps.invert(decode.read_rgb(self._photo, SMALL_PHOTO))
        stylizer = self._working.pop(device)
        try:
            stylizer(ImageOps.mirror(photo))  # captures
            agreement = psnr(stylizer(photo), self._working[CPU](photo))
        except Exception as error:
            raise StyleError(f"a CUDA graph fails ({reason(error)[:160]}). {_DRIVER_FIX}") from error
        if agreement < _LEAST_DECIBELS:
            raise StyleError(f"a CUDA graph paints another picture than the CPU ({agreement:.0f} dB). {_DRIVER_FIX}")
        self._working[device] = stylizer
        if cause := capture_failure():
            fix = _DRIVER_FIX if importlib.util.find_spec("nvmath") else f"Run: {devices.cuda_install_line()}"
            raise StyleError(f"CUDA graphs cannot be captured ({cause}), so {device} works, but slowly. {fix}")
        return f"a replay matches the CPU to {agreement:.0f} dB"

    def _photos_a_minute(self, stylizer: Stylizer) -> float:
        """Times JPEG to JPEG in memory, one photo to a core, as in a folder run."""
        source, jpeg = io.BytesIO(), encode.options(formats.BY_EXTENSION[".jpg"], None)
        decode.read_rgb(self._photo, TIMED_PHOTO).save(source, **jpeg)

        def paint_for(duration: float) -> float:
            # perf_counter, because on Windows monotonic may not tick while a photo is painted.
            start, count = time.perf_counter(), 0
            while not count or time.perf_counter() < start + duration:
                stylizer(Image.open(io.BytesIO(source.getvalue())).convert("RGB")).save(io.BytesIO(), **jpeg)
                count += 1
            return 60 * count / (time.perf_counter() - start)

        paint_for(0)
        workers = min(usable_cores(), 16)
        with ThreadPoolExecutor(workers) as pool:
            return sum(pool.map(thread_pool(1)(paint_for), [TIMED_SECONDS] * workers))


def _blas() -> str:
    """Names the library behind NumPy's matrix products, which training on the CPU depends on."""
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    name = f"{blas['name']} {blas.get('version', 'unknown')}".removesuffix(" unknown")
    if sys.platform == "win32" and "openblas 0.3.34" in name:
        return f'{name}, which crashes on AMD Zen 4 and 5. On those, run: pip install "numpy<2.5"'
    return f"{name}, in NumPy {np.__version__}"
