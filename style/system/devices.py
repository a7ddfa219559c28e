"""Checks, step by step, that a CUDA device can work. Each failure names its fix."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Iterator

from style.errors import StyleError, named, reason
from style.system.extras import install_line
from style.system.memory import is_out_of_memory

DRIVER_FIX = "Install the newest driver from https://www.nvidia.com/drivers."
_CUPYS = "cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x"
# CUDA 12's wheels have other names, so these stay beside them, and CuPy loads these first.
_CUDA_13_WHEELS = "nvidia-cuda-nvrtc", "nvidia-cublas", "nvidia-cuda-runtime"
_OLDEST_FOR_CUDA_13 = 7, 5  # compute capability: the GTX 16 series
_CAPABILITY_ATTRIBUTES = 75, 76  # major and minor


class NeedsInstall(StyleError):
    """A fault that is mended by following `advice`, if there is any, and then running `command`."""

    def __init__(self, cause: str, advice: str = "") -> None:
        self.advice, self.command = advice, cuda_install_line()
        super().__init__(cause, fix=f"{advice} Run: {self.command}".strip(), kind="gpu_install")


def _driver() -> ctypes.CDLL | None:
    with contextlib.suppress(OSError):
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    return None


def driver_version() -> int:
    """The newest CUDA that the driver supports, as 1000 · major + 10 · minor; 0 without a driver."""
    version = ctypes.c_int(0)
    if driver := _driver():
        driver.cuDriverGetVersion(ctypes.byref(version))
    return version.value


def capabilities() -> list[tuple[int, int]]:
    """Each card's compute capability, which the driver tells without CuPy."""
    driver, count, found = _driver(), ctypes.c_int(0), []
    if not driver or driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return []
    for index in range(count.value):
        card, major, minor = ctypes.c_int(0), ctypes.c_int(0), ctypes.c_int(0)
        driver.cuDeviceGet(ctypes.byref(card), index)
        for value, attribute in zip((major, minor), _CAPABILITY_ATTRIBUTES, strict=True):
            driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, card)
        found.append((major.value, minor.value))
    return found


def has_cupy() -> bool:
    return importlib.util.find_spec("cupy") is not None


def installed(names: tuple[str, ...]) -> dict[str, str]:
    """The version of each of these distributions that is installed."""
    import importlib.metadata  # slow to import

    found = {}
    for name in names:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def _needs_cuda_12() -> bool:
    """Drivers that report CUDA 13 still serve cards that its compiler has dropped."""
    return 0 < driver_version() < 13000 or any(each < _OLDEST_FOR_CUDA_13 for each in capabilities())


def cuda_install_line() -> str:
    return install_line("cuda12" if _needs_cuda_12() else "cuda13")


def _reinstall(cause: str) -> NeedsInstall:
    unfit = installed(_CUPYS + (_CUDA_13_WHEELS if _needs_cuda_12() else ()))
    return NeedsInstall(cause, f"First uninstall {' '.join(unfit)}." if unfit else "")


def _no_gpu(cause: str, advice: str) -> StyleError:
    return StyleError(cause, fix=f"{advice} To use the CPU, leave out {named('device')}.", kind="no_gpu")


def check_packages() -> str:
    if sys.platform == "darwin":
        raise _no_gpu("macOS has no CUDA.", "Its GPU can paint, through Vulkan, but not train.")
    missing = [name for name in ("chainer", "cupy") if importlib.util.find_spec(name) is None]
    if missing and not driver_version():
        raise _no_gpu("CUDA needs an NVIDIA card, and no NVIDIA driver was found.", f"With such a card: {DRIVER_FIX}")
    if missing:
        raise NeedsInstall(f"CUDA needs {' and '.join(missing)}, not installed here.")
    return "Chainer and CuPy are installed"


def check_cupy() -> str:
    found = installed(_CUPYS)
    if len(found) > 1:
        raise _reinstall("several CuPy packages are installed, and they overwrite each other.")
    for name, version in found.items():
        if int(version.split(".")[0]) < 14:
            raise _reinstall(f"{name} {version} is too old: CuPy 14 is needed.")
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
            advice = f"{DRIVER_FIX} Any other card paints with {named('engine')} vulkan."
            raise _no_gpu("no NVIDIA driver was found.", advice) from error
        if version < 12000:
            cause = f"the NVIDIA driver supports only {name}, and CUDA 12 is needed."
            raise StyleError(cause, fix=DRIVER_FIX, kind="gpu_driver") from error
        if version < 13000 and "cupy-cuda13x" in installed(_CUPYS):
            raise _reinstall("cupy-cuda13x needs a CUDA 13 driver, and this one is older.") from error
        raise
    return f"supports {name}" if version else "works"


def check_compiler() -> str:
    """CuPy takes whichever NVRTC it finds first, which may be left from another version of CUDA."""
    import cupy

    with _failing_as("CUDA's compiler does not load", _reinstall):
        (major, minor), wanted = cupy.cuda.nvrtc.getVersion(), cupy.cuda.driver.get_build_version() // 1000
    if major != wanted:
        unfit = " ".join(installed(_CUPYS + _CUDA_13_WHEELS))
        raise NeedsInstall(
            f"CuPy is for CUDA {wanted}, but loads CUDA {major}'s compiler.", f"First uninstall {unfit}."
        )
    return f"NVRTC {major}.{minor}"


def device_count() -> int:
    import cupy

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    advice = (
        "Check that `nvidia-smi` lists the card." if visible is None else f"Check CUDA_VISIBLE_DEVICES={visible!r}."
    )
    with _failing_as("CUDA finds no GPU", lambda cause: _no_gpu(cause, advice)):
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
        fix = f"Use {named('device')} 0{f' to {count - 1}' if count > 1 else ''}."
        raise StyleError(f"there is no GPU {index}: CUDA sees {count}{among}.", "device", fix=fix, kind="gpu_index")
    return device_name(index)


def check_kernel(index: int) -> str:
    import cupy

    with _failing_as(f"GPU {index} cannot compile and run a kernel", _reinstall), cupy.cuda.Device(index):
        if (cupy.arange(4, dtype="f") * 2).get().tolist() != [0, 2, 4, 6]:
            raise RuntimeError("wrong result")
    return "compiles and runs"


def check_product(index: int) -> str:
    import cupy

    with _failing_as(f"cuBLAS fails on GPU {index}", _reinstall), cupy.cuda.Device(index):
        ones = cupy.ones((8, 8), "f")
        if (ones.dot(ones).get() != 8).any():
            raise RuntimeError("wrong result")
    return "cuBLAS multiplies"


MACHINE_CHECKS = {"packages": check_packages, "cupy": check_cupy, "driver": check_driver}
DEVICE_CHECKS = {"device": check_index, "kernel": check_kernel, "matrix product": check_product}


@functools.cache
def check_device(index: int) -> None:
    """Runs the quick checks that come before any work on a CUDA device."""
    for check in MACHINE_CHECKS.values():
        check()
    for device_check in DEVICE_CHECKS.values():
        device_check(index)


@contextlib.contextmanager
def _failing_as(failure: str, refusal: Callable[[str], StyleError]) -> Iterator[None]:
    """Turns any error into the one that `refusal` makes from its cause."""
    try:
        yield
    except Exception as error:  # CuPy fails with many types, ImportError among them
        cause = f"{failure} ({reason(error)[:160]})."
        if is_out_of_memory(error):
            fix = "Its memory is full: close the programs that `nvidia-smi` lists."
            raise StyleError(cause, fix=fix, kind="gpu_memory") from error
        raise refusal(cause) from error
