"""One convolution in ncnn, on NumPy arrays in ncnn's packed layout.

That layout is float32 (channels / pack, height, width, pack), where a pack fills one SIMD register.
"""

import functools
import weakref
from typing import ClassVar

import ncnn
import numpy as np
from numpy._core._multiarray_umath import __cpu_features__

_LAYERS = {"elu": "ELU {} 0=1.0", "relu": "ReLU {}", "tanh": "TanH {}"}

# Zen 5 multiplies bfloat16 at twice float32's rate. Intel's processors, which also have FP16, were not measured.
FAST_BFLOAT16 = bool(__cpu_features__.get("AVX512BF16") and not __cpu_features__.get("AVX512FP16"))

# Results are kept for a while, and the rest is reused at once, so it stays in the cache. Destroying a pool before
# one of its arrays would crash, so these last as long as the process.
_POOLS = _RESULTS, _INPUTS, _PASSING, _SCRATCH = [ncnn.PoolAllocator() for _ in range(4)]


class Workspace:
    """The memory that all engines reuse, since the system must clear fresh memory. It is freed with the last engine."""

    _shared: ClassVar["weakref.WeakValueDictionary[None, Workspace]"] = weakref.WeakValueDictionary()

    def __init__(self) -> None:
        self._pools = _POOLS

    @classmethod
    def shared(cls) -> "Workspace":
        return cls._shared.get(None) or cls._shared.setdefault(None, cls())

    def clear(self) -> None:
        """Frees what is not in use."""
        for pool in self._pools:
            pool.clear()

    __del__ = clear


def new_band(groups: int, height: int, width: int, pack: int, kept: bool = False) -> ncnn.Mat:
    """Memory for a convolution's input, or for a result that is `kept`."""
    pool = _RESULTS if kept else _INPUTS
    return _allocated(ncnn.Mat(width, height, groups, elemsize=4 * pack, elempack=pack, allocator=pool))


def _allocated(mat: ncnn.Mat) -> ncnn.Mat:
    if mat.empty():
        raise MemoryError
    return mat


def view(mat: ncnn.Mat) -> np.ndarray:
    """A packed Mat's memory. ncnn exports only unpacked Mats, so a second handle is relabelled as one."""
    pack, flat = mat.elempack, ncnn.Mat(mat)
    flat.w, flat.cstep, flat.elemsize, flat.elempack = mat.w * pack, mat.cstep * pack, 4, 1
    return np.asarray(flat).reshape(mat.c, mat.h, mat.w, pack)


def _net(layers: list[str], weights: bytes = b"", kept: bool = True, bfloat16: bool = False) -> ncnn.Net:
    """A chain of layers from blob 0 to blob len(layers), whose results are `kept` or soon dropped."""
    net = ncnn.Net()
    options = net.opt
    options.num_threads = 1  # bands go to threads instead
    options.blob_allocator, options.workspace_allocator = _RESULTS if kept else _PASSING, _SCRATCH
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
    options.use_bf16_storage = bfloat16
    lines = [layer.format(f"l{i} 1 1 {i} {i + 1}") for i, layer in enumerate(layers)]
    count = len(layers) + 1
    if net.load_param_mem("\n".join(["7767517", f"{count} {count}", "Input in 0 1 0", *lines, ""])):
        raise RuntimeError(f"ncnn rejected {layers}")
    net.load_model_mem(weights)
    return net


def _run(net: ncnn.Net, mat: ncnn.Mat, last: int) -> ncnn.Mat:
    """Returns blob `last`, and uses up `mat`: an activation works in place if nothing else holds its input."""
    extractor = net.create_extractor()
    extractor.input(0, mat)
    mat.release()
    result = ncnn.Mat()
    extractor.extract(last, result, 1)  # 1: leave it packed
    return _allocated(result)


@functools.cache
def _widest_pack() -> int:
    return _run(_net([_LAYERS["relu"]]), ncnn.Mat(1, 1, 16), 1).elempack


def pack_for(channels: int) -> int:
    return next(pack for pack in (16, 8, 4, 1) if pack <= _widest_pack() and channels % pack == 0)


class BandScale:
    """A scale and a shift for each channel, then an optional ReLU, in place and in a third of NumPy's time."""

    def __init__(self, terms: np.ndarray, rectify: bool) -> None:
        """Takes the scales and shifts as float32 (2, channels)."""
        layers = [f"Scale {{}} 0={terms.shape[1]} 1=1", *[_LAYERS["relu"]] * rectify]
        self._weights = terms.tobytes()
        self._net, self._last = _net(layers, self._weights), len(layers)

    def __call__(self, band: ncnn.Mat) -> ncnn.Mat:
        """Uses up `band`."""
        return _run(self._net, band, self._last)


class BandConvolution:
    """Activation, unpadded 3x3 convolution, activation."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray, before: str | None, after: str | None, kept: bool) -> None:
        """Takes a kernel of (outputs, inputs, 3, 3). Results that are not `kept` reuse memory in the cache."""
        extra = -len(kernel) % _widest_pack() if pack_for(len(kernel)) < 8 else 0  # whole packs take half the time
        kernel, bias = np.pad(kernel, [(0, extra), (0, 0), (0, 0), (0, 0)]), np.pad(bias, (0, extra))
        layers = [f"Convolution {{}} 0={len(kernel)} 1=3 5=1 6={kernel.size}"]
        layers = [_LAYERS[before], *layers] if before else layers
        layers += [_LAYERS[after]] if after else []
        self._weights = bytes(4) + kernel.tobytes() + bias.tobytes()  # ncnn keeps pointers into this
        self._net, self._last = _net(layers, self._weights, kept), len(layers)
        self._outputs = len(kernel) - extra

    def __call__(self, band: ncnn.Mat, pack: int) -> np.ndarray:
        """Uses up `band`."""
        return _packed(_run(self._net, band, self._last), pack, self._net)[: self._outputs // pack]


class Bfloat16Convolution:
    """An unpadded convolution with a stride in bfloat16, then an activation in float32."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray, stride: int, after: str) -> None:
        """Takes a kernel of (outputs, inputs, size, size)."""
        layer = f"Convolution {{}} 0={len(kernel)} 1={kernel.shape[2]} 3={stride} 5=1 6={kernel.size}"
        self._weights = bytes(4) + kernel.tobytes() + bias.tobytes()
        self._net, self._after = _net([layer], self._weights, kept=False, bfloat16=True), _net([_LAYERS[after]])

    def __call__(self, band: ncnn.Mat, pack: int) -> np.ndarray:
        """Uses up `band`."""
        result = _allocated(ncnn.cast_bfloat16_to_float32(_run(self._net, band, 1), self._after.opt))
        return _packed(_run(self._after, result, 1), pack, self._after)


def _packed(mat: ncnn.Mat, pack: int, net: ncnn.Net) -> np.ndarray:
    return view(mat if mat.elempack == pack else _allocated(ncnn.convert_packing(mat, pack, net.opt)))
