"""cuBLAS's handles and matrix products, in NumPy. Alpha and beta are on the host."""

import ctypes
from dataclasses import dataclass, field

import numpy as np

from simulator import log, memory, streams

_TYPES = {0: np.dtype("f4"), 1: np.dtype("f8"), 2: np.dtype("f2")}  # cudaDataType
_COMPUTE_16F = 64, 65


@dataclass
class Handle:
    device: int = field(default_factory=streams.device)
    stream: int = 0
    workspace: tuple[int, int] = 0, 0  # address and size


class Matrices:
    """A stack of matrices of this shape, each stored by columns, or by rows if `turned`."""

    def __init__(self, shape, turned, address, kind, leading, step):
        self.address, self.dtype, self.leading, self.step, self.turned = address, _TYPES[kind], leading, step, turned
        self.stored = shape[::-1] if turned else shape

    def nbytes(self, count):
        rows, columns = self.stored
        return self.dtype.itemsize * ((count - 1) * self.step + self.leading * (columns - 1) + rows)

    def __getitem__(self, index):
        size = self.dtype.itemsize
        buffer = (ctypes.c_char * self.nbytes(1)).from_address(self.address + index * self.step * size)
        stored = np.ndarray(self.stored, self.dtype, buffer, 0, (size, size * self.leading))
        return stored.T if self.turned else stored


def create():
    streams.unsafe_call()
    return streams.new_handle(Handle())


def destroy(handle):
    streams.synchronize_device(streams.objects[handle].device)


def set_stream(handle, stream):
    streams.objects[handle].stream, streams.objects[handle].workspace = stream, (0, 0)


def set_workspace(handle, address, size):
    if address % 256:
        log.fault("cublas:workspace", "misaligned")
    streams.objects[handle].workspace = address, size


def gemm(handle, *arguments):
    """Takes the arguments of cublasGemmEx."""
    head, a, b, (beta, *c), rest = arguments[:6], arguments[6:9], arguments[9:12], arguments[12:16], arguments[16:]
    gemm_strided_batched(handle, *head, *a, 0, *b, 0, beta, *c, 0, 1, *rest)


def gemm_strided_batched(handle, a_turned, b_turned, m, n, k, alpha, *arguments):
    """Takes the arguments of cublasGemmStridedBatchedEx."""
    a, b = Matrices((m, k), a_turned, *arguments[:4]), Matrices((k, n), b_turned, *arguments[4:8])
    beta, c, (count, *method) = arguments[8], Matrices((m, n), False, *arguments[9:13]), arguments[13:]
    name, handle, wide = f"cublas:gemm {a.dtype}", streams.objects[handle], np.promote_types(c.dtype, "f4")
    scalar = np.dtype("f2") if method and method[0] in _COMPUTE_16F else wide
    alpha, beta = (np.frombuffer(ctypes.string_at(each, scalar.itemsize), scalar)[0] for each in (alpha, beta))
    if any(each.leading < each.stored[0] for each in (a, b, c)):
        log.fault(name, "leading dimension too small")
        return
    if not handle.device == streams.stream(handle.stream).device == streams.device():
        log.fault(name, "handle or stream of another device")

    @np.errstate(all="ignore")  # a GPU overflows in silence
    def work():
        for index in range(count if log.launched(name) else 0):
            product = alpha * (a[index].astype(wide) @ b[index].astype(wide))
            c[index][...] = product + beta * c[index] if beta else product

    spans = [handle.workspace, *((each.address, each.nbytes(count)) for each in (a, b, c))]
    memory.submit(name, handle.stream, work, [(*span, streams.device()) for span in spans])
