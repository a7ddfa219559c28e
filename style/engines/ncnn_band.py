"""One 3x3 convolution in ncnn, on NumPy arrays in ncnn's packed layout.

That layout is float32 (channels / pack, height, width, pack), where a pack fills one SIMD register.
"""

import functools

import ncnn
import numpy as np

_LAYERS = {"elu": "ELU {} 0=1.0", "relu": "ReLU {}", "tanh": "TanH {}"}


class Workspace:
    """Memory that ncnn reuses from band to band."""

    def __init__(self) -> None:
        self.blobs, self.scratch = ncnn.PoolAllocator(), ncnn.PoolAllocator()

    def net(self, layers: list[str], weights: bytes) -> ncnn.Net:
        """A chain of layers from blob 0 to blob len(layers)."""
        net = ncnn.Net()
        options = net.opt
        options.num_threads = 1  # bands go to threads instead
        options.blob_allocator, options.workspace_allocator = self.blobs, self.scratch
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
        options.use_bf16_storage = False
        lines = [layer.format(f"l{i} 1 1 {i} {i + 1}") for i, layer in enumerate(layers)]
        count = len(layers) + 1
        if net.load_param_mem("\n".join(["7767517", f"{count} {count}", "Input in 0 1 0", *lines, ""])):
            raise RuntimeError(f"ncnn rejected {layers}")
        net.load_model_mem(weights)
        return net

    def band(self, groups: int, height: int, width: int, pack: int) -> ncnn.Mat:
        return _allocated(ncnn.Mat(width, height, groups, elemsize=4 * pack, elempack=pack, allocator=self.blobs))


def _allocated(mat: ncnn.Mat) -> ncnn.Mat:
    if mat.empty():
        raise MemoryError
    return mat


def view(mat: ncnn.Mat) -> np.ndarray:
    """A packed Mat's memory. ncnn exports only unpacked Mats, so a second handle is relabelled as one."""
    pack, flat = mat.elempack, ncnn.Mat(mat)
    flat.w, flat.cstep, flat.elemsize, flat.elempack = mat.w * pack, mat.cstep * pack, 4, 1
    return np.asarray(flat).reshape(mat.c, mat.h, mat.w, pack)


def _run(net: ncnn.Net, mat: ncnn.Mat) -> ncnn.Mat:
    extractor = net.create_extractor()
    extractor.input(0, mat)
    result = ncnn.Mat()
    extractor.extract(len(net.blobs()) - 1, result, 1)  # 1: leave it packed
    return _allocated(result)


@functools.cache
def _widest_pack() -> int:
    workspace = Workspace()
    return _run(workspace.net([_LAYERS["relu"]], b""), ncnn.Mat(1, 1, 16)).elempack


def pack_for(channels: int) -> int:
    return next(pack for pack in (16, 8, 4, 1) if pack <= _widest_pack() and channels % pack == 0)


class BandConvolution:
    """Activation, unpadded 3x3 convolution, activation."""

    def __init__(
        self, workspace: Workspace, kernel: np.ndarray, bias: np.ndarray, before: str | None, after: str | None
    ) -> None:
        """`kernel` is (outputs, inputs, 3, 3)."""
        layers = [f"Convolution {{}} 0={len(kernel)} 1=3 5=1 6={kernel.size}"]
        layers = [_LAYERS[before], *layers] if before else layers
        layers += [_LAYERS[after]] if after else []
        self._weights = bytes(4) + kernel.tobytes() + bias.tobytes()  # ncnn keeps pointers into this
        self._net = workspace.net(layers, self._weights)
        self._workspace = workspace

    def __call__(self, band: ncnn.Mat, pack: int) -> np.ndarray:
        result = _run(self._net, band)
        if result.elempack != pack:
            result = _allocated(ncnn.convert_packing(result, pack, self._net.opt))
        return view(result)
