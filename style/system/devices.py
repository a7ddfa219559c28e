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

from style.errors import StyleError, reason
from style.system.extras import install_line

_DRIVER_PAGE = "https://www.nvidia.com/drivers"


def driver_version() -> int:
    """The newest CUDA that the driver supports, as 1000 · major + 10 · minor; 0 without a driver."""
    version = ctypes.c_int(0)
    if "cupy" in sys.modules:
        with contextlib.suppress(Exception):
            return int(sys.modules["cupy"].cuda.runtime.driverGetVersion())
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


def _install() -> str:
    return install_line("cuda12" if 0 < driver_version() < 13000 else "cuda13")


def _reinstall() -> str:
    return f"Uninstall {' and '.join(installed_cupys())}, then run: {_install()}"


def check_packages() -> str:
    if sys.platform == "darwin":
        raise StyleError("macOS has no CUDA. Leave out -g to use the CPU.")
    missing = [name for name in ("chainer", "cupy") if importlib.util.find_spec(name) is None]
    if missing:
        raise StyleError(f"the GPU needs {' and '.join(missing)}, not installed here. Run: {_install()}")
    return "Chainer and CuPy are installed"


def check_driver() -> str:
    version = driver_version()
    if not version:
        raise StyleError(
            f"no NVIDIA driver was found. Install one from {_DRIVER_PAGE}, or leave out -g to use the CPU."
        )
    name = f"CUDA {version // 1000}.{version % 1000 // 10}"
    if version < 12000:
        raise StyleError(f"the NVIDIA driver supports only {name}, and CUDA 12 is needed. Update it at {_DRIVER_PAGE}.")
    return f"supports {name}"


def check_cupy() -> str:
    found = installed_cupys()
    if len(found) > 1:
        raise StyleError(f"several CuPy packages are installed, and they overwrite each other. {_reinstall()}")
    for name, version in found.items():
        if int(version.split(".")[0]) < 14:
            raise StyleError(f"{name} {version} is too old: CuPy 14 is needed. {_reinstall()}")
        if name == "cupy-cuda13x" and driver_version() < 13000:
            raise StyleError(f"{name} needs a CUDA 13 driver, and this one is older. {_reinstall()}")
    os.environ.setdefault("CUPY_TF32", "1")  # tensor cores for float32 products; CuPy reads it once
    with _failing_as("CuPy does not import", _reinstall), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import cupy
    return f"{next(iter(found), 'cupy')} {cupy.__version__}"


def device_count() -> int:
    import cupy

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    fix = "Check that `nvidia-smi` lists the card" if visible is None else f"Check CUDA_VISIBLE_DEVICES={visible!r}"
    with _failing_as("CUDA finds no GPU", lambda: f"{fix}, or leave out -g to use the CPU."):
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
        raise StyleError(
            f"there is no GPU {index}: CUDA sees {count}{among}. Use -g 0{f' to {count - 1}' * (count > 1)}."
        )
    return device_name(index)


def check_kernel(index: int) -> str:
    import cupy

    def fix() -> str:
        if int(cupy.cuda.Device(index).compute_capability) < 75 and "cupy-cuda13x" in installed_cupys():
            return f"CUDA 13 dropped this card. Uninstall cupy-cuda13x, then run: {install_line('cuda12')}"
        return f"CuPy's compiler wheels are missing or do not fit. Run: {_install()}"

    with _failing_as(f"GPU {index} cannot compile and run a kernel", fix), cupy.cuda.Device(index):
        if (cupy.arange(4, dtype="f") * 2).get().tolist() != [0, 2, 4, 6]:
            raise RuntimeError("wrong result")
    return "compiles and runs"


def check_product(index: int) -> str:
    import cupy

    with _failing_as(f"cuBLAS fails on GPU {index}", lambda: f"Run: {_install()}"), cupy.cuda.Device(index):
        ones = cupy.ones((8, 8), "f")
        if (ones.dot(ones).get() != 8).any():
            raise RuntimeError("wrong result")
    return "cuBLAS multiplies"


MACHINE_CHECKS = {"packages": check_packages, "driver": check_driver, "cupy": check_cupy}
DEVICE_CHECKS = {"device": check_index, "kernel": check_kernel, "matrix product": check_product}


@functools.cache
def check_device(index: int) -> None:
    """The quick checks that -g runs before any work."""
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
