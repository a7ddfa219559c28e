"""Checks the CPU and each GPU step by step, and measures those that work.

A GPU is examined in a process of its own, which prints its records as JSON lines, since a driver may crash or hang.
"""

import functools
import importlib.util
import io
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from style import engines, formats
from style.errors import StyleError, named, reason, spelling
from style.images import decode, encode
from style.images.metrics import psnr
from style.model import file as modelfile
from style.options import CPU, Device
from style.options.model import DEFAULT_STYLE
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system import devices, vulkan
from style.system.threads import thread_pool, usable_cores
from style.weights import catalog

SMALL_PHOTO, TIMED_PHOTO = 96, 1024
TIMED_SECONDS = 2.0
PATIENCE_SECONDS = 300  # for one GPU, whose kernels may have to be compiled
STEERED_STYLE = "impressionist"  # it also runs the gate and the turned quilt
_MOST_GRADIENT_ERROR = 0.05
_GRAPH_FIX = f"{devices.DRIVER_FIX} Until then, set CHAINER_STYLE_CUDA_GRAPHS=0."

Record = dict[str, Any]  # a finding, a device that works, or the count of GPUs
Checks = dict[str, Callable[[], str]]  # by name: each returns what it found, or raises StyleError


def examine(chosen: tuple[Device, ...] | None, engine: str | None, measure: bool, reporter: Reporter) -> Record:
    """Returns the record of `check_devices`."""
    findings, working = [], []
    for record in _records(chosen, engine, measure):
        if "check" in record:
            findings.append(record)
            advice = " ".join([record["fix"], f"Run: {record['command']}" if record["command"] else ""]).strip()
            reporter.info(
                f"{'ok' if record['ok'] else 'FAILED':7}{record['check']}: {record['detail']} {advice}".strip()
            )
        else:
            working.append(record)
    speeds = {_label(each["engine"], each["index"]): each["photos_per_minute"] for each in working if measure}
    fastest = max(working, key=lambda each: each["photos_per_minute"]) if speeds else None
    for each in working:
        each["fastest"] = each is fastest
        if measure:
            verdict = ", the fastest" if each is fastest and len(working) > 1 else ""
            speed = f"{each['photos_per_minute']:.0f} photos a minute at {TIMED_PHOTO} px{verdict}"
            reporter.info(
                f"{each['name']} ({named('device')} {each['index']} {named('engine')} {each['engine']}): {speed}"
            )
    return {
        "ok": all(each["ok"] for each in findings),
        "checks": findings,
        "devices": working,
        "photos_per_minute": speeds,
    }


def _records(chosen: tuple[Device, ...] | None, engine: str | None, measure: bool) -> Iterator[Record]:
    yield from _examine_device("ncnn", CPU.index, False, measure)
    if engine == "ncnn" or (chosen == (CPU,) and engine != "vulkan"):
        return
    main, software = engine or engines.default_for(Device(0)), engine == "vulkan"
    everything = not chosen and not engine
    for name in dict.fromkeys([main, "vulkan"] if everything else [main]):
        count = 0
        for record in _isolated(_label(name), _survey, name, software, name == main):
            count = record.get("count", count)
            if "check" in record:
                yield record
        for index in [max(device.index, 0) for device in chosen] if chosen and count else range(count):
            yield from _isolated(_label(name, index), _examine_device, name, index, software, measure)
    if everything and main == "vulkan" and devices.driver_version():
        detail = "not installed. Only training on the NVIDIA card needs it."
        yield _finding("CUDA", detail) | {"command": devices.cuda_install_line()}


def _label(engine: str, index: int | None = None) -> str:
    if index is None:
        return "Vulkan" if engine == "vulkan" else "CUDA"
    return f"Vulkan GPU {index}" if engine == "vulkan" else str(Device(index))


def _isolated(label: str, examination: Callable[..., Iterator[Record]], *arguments: object) -> Iterator[Record]:
    """The records of `examination`, run in another process, and a failure if that does not end well."""
    request = json.dumps([examination.__name__, arguments, {option: named(option) for option in ("device", "engine")}])
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    command, ended = [sys.executable, "-P", "-m", __name__, request], False
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env={**os.environ, "PYTHONPATH": paths}, **streams) as child:
        watchdog, start = threading.Timer(PATIENCE_SECONDS, child.kill), time.perf_counter()
        watchdog.start()
        try:
            for line in child.stdout or ():
                if ended := line.strip() == b"end":
                    break
                if line.startswith(b'{"'):  # drivers print too
                    yield json.loads(line)
        finally:
            watchdog.cancel()
            child.kill()
    if not ended:
        what = "crashed" if time.perf_counter() - start < PATIENCE_SECONDS else "stopped answering"
        yield _failure(label, StyleError(f"the driver {what}.", fix=vulkan.DRIVER_FIX, kind="gpu_driver"))


def _finding(check: str, detail: str) -> Record:
    return {"check": check, "ok": True, "detail": detail, "fix": "", "command": "", "kind": None}


def _failure(check: str, error: StyleError) -> Record:
    fix, command = (error.advice, error.command) if isinstance(error, devices.NeedsInstall) else (error.fix, "")
    return _finding(check, error.cause) | {"ok": False, "fix": fix, "command": command, "kind": error.kind}


def _run(checks: Checks, fix: str) -> Generator[Record, None, bool]:
    """Yields the findings up to the first failure, and returns whether all passed. `fix` is for unforeseen errors."""
    for name, check in checks.items():
        try:
            yield _finding(name, check())
        except Exception as error:  # drivers and their libraries fail with many types
            unforeseen = StyleError(f"it fails ({reason(error)[:160]}).", fix=fix, kind="gpu_driver")
            yield _failure(name, error if isinstance(error, StyleError) else unforeseen)
            return False
    return True


def _survey(engine: str, software: bool, required: bool) -> Iterator[Record]:
    """Checks what an engine's GPUs need, and counts them. Having none is a failure only if they are `required`."""
    count = devices.device_count if engine == "chainer" else lambda: len(vulkan.gpus(software))
    checks: Checks = {**devices.MACHINE_CHECKS, "compiler": devices.check_compiler} if engine == "chainer" else {}
    findings = list(_run({**checks, _label(engine): lambda: f"{count()} visible"}, vulkan.DRIVER_FIX))
    yield from findings if required or findings[-1]["ok"] else [_finding(_label(engine), "no card")]
    if findings[-1]["ok"]:
        yield {"count": count()}


def _examine_device(engine: str, index: int, software: bool, measure: bool) -> Iterator[Record]:
    """Checks one device, and lists it if it paints well."""
    device, label = Device(index), _label(engine, index)

    @functools.cache
    def stylizer(style: str, on_cpu: bool = False) -> Stylizer:
        model = modelfile.read(catalog.find(style))
        return Stylizer(model) if on_cpu else Stylizer(model, device=device, engine=engine)

    def name() -> str:
        if engine == "vulkan":
            return vulkan.find(index, software).name
        return devices.device_name(index) if device.is_gpu else "CPU"

    def paints(style: str, *changes: Callable[[Image.Image], Image.Image]) -> str:
        """Paints a photo, and again after each of `changes`."""
        photo = _photo(SMALL_PHOTO)
        painted = stylizer(style)(photo)
        if not device.is_gpu:
            return f"paints, on {usable_cores()} cores" if usable_cores() > 1 else "paints, on 1 core"
        for change in changes:
            painted = stylizer(style)(photo := change(photo))
        if (agreement := psnr(painted, stylizer(style, True)(photo))) < engines.LEAST_DECIBELS:
            cause = f"it paints another picture than the CPU ({agreement:.0f} dB)."
            raise StyleError(cause, fix=_GRAPH_FIX if changes else vulkan.DRIVER_FIX, kind="gpu_driver")
        return f"matches the CPU to {agreement:.0f} dB"

    checks: Checks = {"CPU": lambda: paints(DEFAULT_STYLE), "BLAS": _blas}
    if device.is_gpu:
        quick = {"device": lambda _: name()} if engine == "vulkan" else devices.DEVICE_CHECKS
        checks = {f"{label} {step}": functools.partial(check, index) for step, check in quick.items()}
        checks[f"{label} photo"] = lambda: paints(DEFAULT_STYLE)
        checks[f"{label} steered photo"] = lambda: paints(STEERED_STYLE)
    if engine == "chainer":  # the second photo of a size is captured, and the third replayed
        devices.check_cupy()  # sets CuPy up in this process
        checks[f"{label} replay"] = lambda: paints(DEFAULT_STYLE, ImageOps.invert, ImageOps.mirror)
    if not (yield from _run(checks, vulkan.DRIVER_FIX if device.is_gpu else "Reinstall ncnn.")):
        return
    speed = round(_photos_a_minute(stylizer(DEFAULT_STYLE)), 1) if measure else None
    yield {"index": index, "engine": engine, "name": name(), "photos_per_minute": speed}
    if engine == "chainer":
        learns = functools.partial(_learns, stylizer(STEERED_STYLE).model, device)
        yield from _run({f"{label} training": learns, f"{label} graphs": _captures}, devices.DRIVER_FIX)


def _photo(longest: int) -> Image.Image:
    return decode.read_rgb(catalog.photos() / "mountains.jpg", longest)


def _learns(model: modelfile.Model, device: Device) -> str:
    from style.engines.chainer_engine import gradient

    found, expected = gradient(model, device), gradient(model, CPU)
    if not (error := np.linalg.norm(found - expected) / np.linalg.norm(expected)) < _MOST_GRADIENT_ERROR:
        cause = f"its gradient differs from the CPU's by {error:.0%}."
        raise StyleError(cause, fix=devices.DRIVER_FIX, kind="gpu_driver")
    return f"a gradient matches the CPU's to {error:.1%}"


def _captures() -> str:
    from style.nn import graph

    if cause := graph.failure():
        cause = f"CUDA graphs do not work ({cause}), so the GPU is slower than it could be."
        if not importlib.util.find_spec("nvmath"):
            raise devices.NeedsInstall(cause)
        raise StyleError(cause, fix=devices.DRIVER_FIX, kind="gpu_driver")
    return "in use" if graph.enabled() else "turned off"


def _photos_a_minute(stylizer: Stylizer) -> float:
    """Times JPEG to JPEG in memory, one photo to a core, as in a folder run."""
    source, jpeg = io.BytesIO(), encode.options(formats.BY_EXTENSION[".jpg"], None)
    _photo(TIMED_PHOTO).save(source, **jpeg)

    def paint_for(duration: float) -> int:
        # perf_counter, because on Windows monotonic may not tick while a photo is painted.
        start, count = time.perf_counter(), 0
        while not count or time.perf_counter() < start + duration:
            stylizer(Image.open(io.BytesIO(source.getvalue())).convert("RGB")).save(io.BytesIO(), **jpeg)
            count += 1
        return count

    paint_for(0)
    workers, start = min(usable_cores(), 16), time.perf_counter()
    with ThreadPoolExecutor(workers) as pool:
        return 60 * sum(pool.map(thread_pool(1)(paint_for), [TIMED_SECONDS] * workers)) / (time.perf_counter() - start)


def _blas() -> str:
    """Names the library behind NumPy's matrix products, which training on the CPU depends on."""
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    name = f"{blas['name']} {blas.get('version', 'unknown')}".removesuffix(" unknown")
    if sys.platform == "win32" and "openblas 0.3.34" in name:
        return f'{name}, which crashes on AMD Zen 4 and 5. On those, run: pip install "numpy<2.5"'
    return f"{name}, in NumPy {np.__version__}"


def _answer(request: str) -> None:
    """The other side of `_isolated`."""
    os.environ["CHAINER_STYLE_INT8"] = "0"  # a GPU is held to the CPU's exact picture
    examination, arguments, words = json.loads(request)
    with spelling(lambda option: words.get(option, option)):
        for record in (_survey if examination == _survey.__name__ else _examine_device)(*arguments):
            os.write(1, f"\n{json.dumps(record)}\n".encode())
    os.write(1, b"\nend\n")


if __name__ == "__main__":
    _answer(sys.argv[1])
