"""The simulator's own rules for CUDA graphs."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from simulator.probes import require_simulator

require_simulator()

import cupy  # noqa: E402
import cupyx  # noqa: E402
from cupy.cuda import runtime  # noqa: E402
from nvmath.bindings import cublas  # noqa: E402
from simulator import log, memory  # noqa: E402

pytestmark = pytest.mark.gpu


@contextlib.contextmanager
def raises(text):
    with pytest.raises(Exception) as caught:
        yield
    assert text in f"{caught.typename}: {caught.value}"


def captured(stream, work, mode=None):
    with stream:
        stream.begin_capture(mode)
        try:
            work()
        finally:
            graph = stream.end_capture()
    return graph


def faults(graph):
    """Launches it, and takes back the faults that it was meant to make."""
    assert not log.faults
    graph.launch()
    return [log.faults.pop()[0] for _ in log.faults[:]]


def dot(blas, a, b, out):
    """C-ordered float32. cuBLAS reads columns, so it is given the transposed product."""
    (m, k), n, real = a.shape, b.shape[1], runtime.CUDA_R_32F
    one, zero = np.ones(1, "f"), np.zeros(1, "f")
    operands = b.data.ptr, real, n, a.data.ptr, real, k, zero.ctypes.data, out.data.ptr, real, n
    cublas.gemm_ex(
        blas, 0, 0, n, m, k, one.ctypes.data, *operands, cublas.ComputeType.COMPUTE_32F, cublas.GemmAlgo.DEFAULT
    )
    one[0] = np.nan  # the graph must have its own copy
    return out


@pytest.fixture(params=[0, 1])
def each_device(request):
    with cupy.cuda.Device(request.param):
        yield


def test_capture_and_replay(each_device):
    stream, side, pool = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(), cupy.cuda.MemoryPool()
    blas, workspace = cublas.create(), cupy.empty(1 << 14, "B")
    cublas.set_stream(blas, stream.ptr)
    cublas.set_workspace(blas, workspace.data.ptr, workspace.nbytes)  # after set_stream, which resets it
    x, w, scale = cupy.zeros((3, 4), "f"), cupy.arange(8, dtype="f").reshape(4, 2), np.array(2, "f")
    given, result = cupyx.zeros_pinned((3, 4), "f"), cupyx.zeros_pinned(3, "f")

    def elsewhere(work):
        return ThreadPoolExecutor(1, initializer=x.device.use).submit(work).result()

    def step():
        assert stream.is_capturing()
        runtime.memcpyAsync(x.data.ptr, given.ctypes.data, x.nbytes, runtime.memcpyHostToDevice, stream.ptr)
        total = cupy.zeros(3, "f")
        total += dot(blas, x * scale[()], w, cupy.empty((3, 2), "f")).sum(1)
        runtime.memcpyAsync(result.ctypes.data, total.data.ptr, total.nbytes, runtime.memcpyDeviceToHost, stream.ptr)

    # Nothing runs during capture. Replays see new inputs, and the old scalar.
    before = log.launches.total()
    with cupy.cuda.using_allocator(pool.malloc):
        graph = captured(stream, step)
    assert log.launches.total() == before and not stream.is_capturing()
    scale[()] = 100
    for seed in range(2):
        given[...] = np.random.default_rng(seed).random((3, 4))
        graph.launch(stream)
        stream.synchronize()
        assert np.allclose(result, (given * 2 @ w.get()).sum(1)) and log.replays[-1] == 4

    # Freed memory faults, even once its address is in use again.
    pool.free_all_blocks()
    assert len(faults(graph)) == 6
    doomed = [cupy.empty(64, "f")]
    graph, address = captured(stream, lambda: doomed[0].fill(1)), doomed[0].data.ptr
    assert not faults(graph)
    doomed.clear()
    memory.blocks[address] = memory.Block(256, x.device.id, next(memory.clock))
    assert faults(graph) == ["cupy_fill"]
    del memory.blocks[address]

    # CuPy's refusals leave the capture valid. CUDA's invalidate it.
    for text, work in (("D2H", x.get), ("H2D", lambda: cupy.asarray(given)), ("cuBLAS API", lambda: x.dot(w))):
        with raises(text):
            captured(stream, work)
    with raises("legacy"):
        cupy.cuda.Stream.null.begin_capture()
    for on, mode, text, work in (
        (stream, None, "CaptureUnsupported", stream.synchronize),
        (stream, None, "CaptureUnsupported", lambda: elsewhere(runtime.deviceSynchronize)),
        (stream, None, "CapturedEvent", lambda: stream.record().synchronize()),
        (stream, runtime.streamCaptureModeThreadLocal, "CaptureUnsupported", lambda: cupy.empty(1)),
        (stream, runtime.streamCaptureModeGlobal, "CaptureUnsupported", lambda: elsewhere(lambda: cupy.empty(1))),
        (side, None, "CUDADriverError: cudaErrorStreamCaptureImplicit", lambda: elsewhere(lambda: x.fill(1))),
        (side, None, "cuBLASError", lambda: dot(cublas.create(), x, w, cupy.empty((3, 2), "f"))),
    ):
        with raises("CaptureInvalidated"):
            captured(on, raises(text)(work), mode)
    captured(stream, lambda: elsewhere(lambda: (x + 1).get()))  # relaxed and non-blocking: other threads carry on

    def fork(join):
        side.wait_event(stream.record())
        x.data.memset_async(0, x.nbytes, side)
        if join:
            stream.wait_event(side.record())

    with raises("CaptureUnjoined"):
        captured(stream, lambda: fork(False))
    graph = captured(stream, lambda: fork(True))
    assert x.get().all() and not faults(graph) and not x.get().any()
    cublas.destroy(blas)


def test_a_kernel_that_leaves_its_array_is_a_fault():
    cupy.ElementwiseKernel("raw float32 x", "float32 y", "y = (&x[0])[i + 1]", "past")(cupy.zeros(4, "f"), size=4)
    assert log.faults.pop() == ("past", log.BAD_ADDRESS)
