"""Checks, step by step, that a GPU can work. Each failure names its fix."""

import contextlib
import ctypes
import functools
import importlib.metadata
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Iterator

from style.errors import StyleError, named, reason
from style.system.extras import install_line

_DRIVER_PAGE = "https://www.nvidia.com/drivers"


def driver_version() -> int:
    """The newest CUDA that the driver supports, as 1000 · major + 10 · minor; 0 without a driver."""
    version = ctypes.c_int(0)
    with contextlib.suppress(OSError):
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuDriverGetVersion(
            ctypes.byref(version)
        )
    return version.value


def installed_cupys() -> dict[str, str]:
    """Distribution name: version."""
    found = {}
    for name in ("cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def cuda_install_line() -> str:
    return install_line("cuda12" if 0 < driver_version() < 13000 else "cuda13")


def _reinstall() -> str:
    return f"Uninstall {' and '.join(installed_cupys())}, then run: {cuda_install_line()}"


def _use_cpu() -> str:
    return f"{named('device')} to use the CPU."


def check_packages() -> str:
    if sys.platform == "darwin":
        raise StyleError(f"macOS has no CUDA. Leave out {_use_cpu()}")
    missing = [name for name in ("chainer", "cupy") if importlib.util.find_spec(name) is None]
    if missing:
        raise StyleError(f"the GPU needs {' and '.join(missing)}, not installed here. Run: {cuda_install_line()}")
    return "Chainer and CuPy are installed"


def check_cupy() -> str:
    found = installed_cupys()
    if len(found) > 1:
        raise StyleError(f"several CuPy packages are installed, and they overwrite each other. {_reinstall()}")
    for name, version in found.items():
        if int(version.split(".")[0]) < 14:
            raise StyleError(f"{name} {version} is too old: CuPy 14 is needed. {_reinstall()}")
    os.environ.setdefault("CUPY_TF32", "1")  # tensor cores for float32 products; CuPy reads it once
    with _failing_as("CuPy does not import", _reinstall), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import cupy
    return f"{next(iter(found), 'cupy')} {cupy.__version__}"


def check_driver() -> str:
    """Asks CuPy for the devices. If that fails, the driver's version may explain it."""
    version = driver_version()
    name = f"CUDA {version // 1000}.{version % 1000 // 10}"
    try:
        device_count()
    except StyleError as error:
        if not version:
            cause = f"no NVIDIA driver was found. Install one from {_DRIVER_PAGE}, or leave out {_use_cpu()}"
        elif version < 12000:
            cause = f"the NVIDIA driver supports only {name}, and CUDA 12 is needed. Update it at {_DRIVER_PAGE}."
        elif version < 13000 and "cupy-cuda13x" in installed_cupys():
            cause = f"cupy-cuda13x needs a CUDA 13 driver, and this one is older. {_reinstall()}"
        else:
            raise
        raise StyleError(cause) from error
    return f"supports {name}" if version else "works"


def device_count() -> int:
    import cupy

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    fix = "Check that `nvidia-smi` lists the card" if visible is None else f"Check CUDA_VISIBLE_DEVICES={visible!r}"
    with _failing_as("CUDA finds no GPU", lambda: f"{fix}, or leave out {_use_cpu()}"):
        if not (count := cupy.cuda.runtime.getDeviceCount()):
            raise RuntimeError("0 devices")
    return int(count)


def device_name(index: int) -> str:
    import cupy

    try:
        return str(cupy.cuda.runtime.getDeviceProperties(index)["name"].decode())
    except Exception:  # only a label
        return "CUDA device"


def check_index(index: int) -> str:
    count = device_count()
    if index >= count:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        among = "" if visible is None else f" among CUDA_VISIBLE_DEVICES={visible}"
        choices = f"{named('device')} 0" + f" to {count - 1}" * (count > 1)
        raise StyleError(f"there is no GPU {index}: CUDA sees {count}{among}. Use {choices}.", "device")
    return device_name(index)


def check_kernel(index: int) -> str:
    import cupy

    def fix() -> str:
        if int(cupy.cuda.Device(index).compute_capability) < 75 and "cupy-cuda13x" in installed_cupys():
            return f"CUDA 13 dropped this card. Uninstall cupy-cuda13x, then run: {install_line('cuda12')}"
        return f"CuPy's compiler wheels are missing or do not fit. Run: {cuda_install_line()}"

    with _failing_as(f"GPU {index} cannot compile and run a kernel", fix), cupy.cuda.Device(index):
        if (cupy.arange(4, dtype="f") * 2).get().tolist() != [0, 2, 4, 6]:
            raise RuntimeError("wrong result")
    return "compiles and runs"


def check_product(index: int) -> str:
    import cupy

    with _failing_as(f"cuBLAS fails on GPU {index}", lambda: f"Run: {cuda_install_line()}"), cupy.cuda.Device(index):
        ones = cupy.ones((8, 8), "f")
        if (ones.dot(ones).get() != 8).any():
            raise RuntimeError("wrong result")
    return "cuBLAS multiplies"


MACHINE_CHECKS = {"packages": check_packages, "cupy": check_cupy, "driver": check_driver}
DEVICE_CHECKS = {"device": check_index, "kernel": check_kernel, "matrix product": check_product}


@functools.cache
def check_device(index: int) -> None:
    """Runs the quick checks that come before any work on a GPU."""
    for check in MACHINE_CHECKS.values():
        check()
    for device_check in DEVICE_CHECKS.values():
        device_check(index)


@contextlib.contextmanager
def _failing_as(cause: str, fix: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # CuPy fails with many types, ImportError among them
        detail = reason(error)[:160]
        full = isinstance(error, MemoryError) or "MemoryAllocation" in detail or "OUT_OF_MEMORY" in detail
        advice = "Its memory is full: close the programs that `nvidia-smi` lists." if full else fix()
        raise StyleError(f"{cause} ({detail}). {advice}") from error
