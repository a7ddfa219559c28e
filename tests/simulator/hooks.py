"""Swaps the C entry points of CuPy 14.2 and nvmath-python, which Cython lists in __pyx_capi__, for the simulator's."""

import ctypes
import importlib.util
import os
import re
import sys
import traceback

from cupy_backends.cuda.api import driver, runtime

from simulator import blas, kernels, log, memory, streams

_DEVICES, _CUDA_VERSION = 2, 13000
_EXECUTION_FAILED = 13  # of cuBLAS
# By cudaDeviceAttr: the limits of blocks and grids, shared memory, a warp, the processors, and compute capability 8.0.
_ATTRIBUTES = {
    1: 1024,
    2: 1024,
    3: 1024,
    4: 64,
    5: 2**31 - 1,
    6: 65535,
    7: 65535,
    8: 49152,
    10: 32,
    16: 4,
    39: 2048,
    75: 8,
}

# A ctypes callback cannot raise, so each entry point becomes C that calls a Python function.
_PROLOGUE = """
void *PyObject_CallFunction(void *, char *, ...); long PyLong_AsLong(void *);
void Py_DecRef(void *), PyGILState_Release(int); int PyGILState_Ensure(void);
"""
_STUB = """
void *function_{name};
long stub_{name}({parameters}int skip_dispatch, int *optional) {{
    int state = PyGILState_Ensure();
    void *result = {call};
    long value = {value};
    PyGILState_Release(state);
    return value;
}}
"""
_api = ctypes.pythonapi
_api.PyCapsule_GetName.restype, _api.PyCapsule_GetName.argtypes = ctypes.c_char_p, [ctypes.py_object]
_api.PyCapsule_SetPointer.argtypes = [ctypes.py_object, ctypes.c_void_p]
_called_from_c = []  # keeps them alive


def install():
    """Call it before CuPy is imported."""
    assert "cupy" not in sys.modules
    kernels.CACHE.mkdir(0o700, exist_ok=True)
    os.environ.update(CUPY_COMPILE_WITH_PTX="1", CUPY_ACCELERATORS="", CUPY_CACHE_DIR=str(kernels.CACHE / "cupy"))
    _patch_runtime()
    _patch(
        driver,
        moduleLoadData=kernels.load_module,
        moduleGetFunction=kernels.get_function,
        launchKernel=kernels.launch,
        moduleUnload=_nothing,
        funcGetAttribute=lambda attribute, _: 1024 if attribute == 0 else 0,  # the most threads in a block
    )
    _patch_cublas()
    if importlib.util.find_spec("nvmath"):
        _patch_nvmath()
    use_pools(False)


def use_pools(wanted):
    """Turns CuPy's default pools of device and pinned memory on or off."""
    import cupy

    cupy.cuda.set_allocator(cupy.get_default_memory_pool().malloc if wanted else None)
    cupy.cuda.set_pinned_memory_allocator(cupy.get_default_pinned_memory_pool().malloc if wanted else None)


def _nothing(*_):
    return None


def _patch_runtime():
    _patch(
        runtime,
        getDeviceCount=lambda: _DEVICES,
        getDevice=streams.device,
        setDevice=streams.set_device,
        deviceGetAttribute=lambda attribute, _: _ATTRIBUTES.get(attribute, 0),
        deviceCanAccessPeer=lambda *_: 0,
        deviceSynchronize=streams.synchronize_device,
        driverGetVersion=lambda: _CUDA_VERSION,
        runtimeGetVersion=lambda: _CUDA_VERSION,
        malloc=lambda size: memory.allocate(size, streams.device()),
        hostAlloc=lambda size, _: memory.allocate(size, memory.HOST),
        memGetInfo=lambda: (memory.capacity - memory.held(streams.device()), memory.capacity),
        memcpyPeer=lambda target, _, source, __, size: memory.copy(target, source, size),
        memcpyPeerAsync=lambda target, _, source, __, size, stream: memory.copy(target, source, size, 3, stream),
        pointerGetAttributes=memory.attributes,
        pointerGetMemoryType=lambda address: memory.attributes(address).type,
        streamGetFlags=lambda handle: streams.stream(handle).non_blocking,
        streamSynchronize=streams.synchronize,
        streamQuery=streams.returning_status(streams.synchronize),
        streamWaitEvent=streams.wait,
        streamBeginCapture=streams.begin_capture,
        streamEndCapture=streams.end_capture,
        streamIsCapturing=streams.is_capturing,
        eventRecord=streams.record,
        eventSynchronize=streams.synchronize_event,
        eventQuery=streams.returning_status(streams.synchronize_event),
        graphInstantiate=lambda graph: streams.new_handle(streams.objects[graph]),
        graphLaunch=streams.replay,
        **dict.fromkeys(("free", "freeHost"), memory.free),
        **dict.fromkeys(("memcpy", "memcpyAsync"), memory.copy),
        **dict.fromkeys(("memset", "memsetAsync"), memory.fill),
        **dict.fromkeys(("streamCreate", "streamCreateWithFlags", "streamCreateWithPriority"), streams.create),
        **dict.fromkeys(("eventCreate", "eventCreateWithFlags"), lambda *_: streams.new_handle()),
        **dict.fromkeys(("graphDestroy", "graphExecDestroy"), streams.destroy_graph),
        **dict.fromkeys(("_ensure_context", "streamDestroy", "eventDestroy", "graphUpload"), _nothing),
    )


def _patch_cublas():
    from cupy_backends.cuda.libs import cublas  # only now, as it takes the runtime's entry points when imported

    refusing = cublas.setStream  # CuPy's own, which raises during a capture

    def set_stream(handle, stream):
        (refusing if streams.is_capturing(stream) else blas.set_stream)(handle, stream)

    def on_current_stream(product):
        def call(handle, *arguments):
            set_stream(handle, sys.modules["cupy"].cuda.get_current_stream().ptr)
            product(handle, *arguments)

        return call

    _patch(
        cublas,
        create=blas.create,
        destroy=blas.destroy,
        setStream=set_stream,
        setMathMode=_nothing,
        getMathMode=lambda _: 0,
        gemmEx=on_current_stream(blas.gemm),
        sgemmEx=on_current_stream(blas.gemm),
        gemmStridedBatchedEx=on_current_stream(blas.gemm_strided_batched),
    )


def _patch_nvmath():
    """Its real wrappers still check the arguments."""
    from nvmath.bindings._internal import cublas as bindings

    def create(address):
        ctypes.c_size_t.from_address(address).value = blas.create()

    def with_status(function):
        return lambda *arguments: _EXECUTION_FAILED if streams.returning_status(function)(*arguments) else 0

    functions = {
        "Create": create,
        "Destroy": blas.destroy,
        "SetStream": blas.set_stream,
        "SetWorkspace": blas.set_workspace,
        "SetMathMode": _nothing,
        "GemmEx": blas.gemm,
        "GemmStridedBatchedEx": blas.gemm_strided_batched,
    }
    _patch(
        bindings,
        _inspect_function_pointer=lambda _: 0,  # or building a cuBLASError would look for the driver
        **{f"_cublas{name}": with_status(function) for name, function in functions.items()},
    )


def _patch(module, **functions):
    """Replaces these functions of a Cython module, for its callers in Python and in C."""
    capsules = {name: module.__pyx_capi__[name] for name in functions if name in module.__pyx_capi__}
    stubs = [_stub(name, _api.PyCapsule_GetName(capsule).decode()) for name, capsule in capsules.items()]
    library = kernels.compile_c(_PROLOGUE + "".join(stubs))
    vars(module).update(functions)
    for name, capsule in capsules.items():
        _called_from_c.append(_guarded(functions[name]))
        ctypes.c_void_p.in_dll(library, f"function_{name}").value = id(_called_from_c[-1])
        _api.PyCapsule_SetPointer(capsule, ctypes.cast(library[f"stub_{name}"], ctypes.c_void_p))


def _guarded(function):
    def from_c(*arguments):
        try:
            return function(*arguments)
        except BaseException as error:
            if type(error) in (runtime.CUDARuntimeError, driver.CUDADriverError, RuntimeError):
                raise  # a refusal; anything else is the simulator's own failure
            traceback.print_exc()
            os._exit(log.FAULT_STATUS)

    return from_c


def _stub(name, signature):
    """The C for an entry point with Cython's signature, which may end in one optional int."""
    returned, declared = signature[:-1].split("(", 1)
    declared, _, optional = declared.partition("int __pyx_skip_dispatch")
    codes = "".join(_code(each) for each in declared.split(",") if each.strip() not in ("", "void"))
    parameters = "".join(f"{'int' if code == 'i' else 'long'} a{index}, " for index, code in enumerate(codes))
    passed = "".join(f", a{index}" for index in range(len(codes)))
    call = f'PyObject_CallFunction(function_{name}, "({codes})"{passed})'
    if optional:
        call = f'optional ? PyObject_CallFunction(function_{name}, "({codes}i)"{passed}, optional[1]) : {call}'
    on_error = -1 if returned.strip() == "int" else 0
    number = f"result ? PyLong_AsLong(result) : {on_error}; Py_DecRef(result)"
    return _STUB.format(
        name=name, parameters=parameters, call=call, value="(long)result" if _code(returned) == "O" else number
    )


def _code(c_type):
    """Its letter in a format of PyObject_CallFunction."""
    if re.search("PyObject|__pyx_obj", c_type):
        return "O"
    return "l" if re.search(r"\*|size_t|ptr_t|LONG|(Handle|Stream)_t", c_type) else "i"
