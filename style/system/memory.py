"""Recognises a lack of memory, and gives freed memory back."""

import ctypes
import sys

# Python's words for a thread's stack, and those of CUDA's runtime and driver.
_SIGNS = "can't start new thread", "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY"


def is_out_of_memory(error: BaseException) -> bool:
    """Whether `error` means that there was no memory for an object, a thread's stack, a library or a GPU's work."""
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, RuntimeError) and any(sign in str(error) for sign in _SIGNS))
        or (isinstance(error, ImportError) and "failed to map segment" in str(error))
    )


def release_freed_memory() -> None:
    """Gives back to the system what glibc keeps for the thread that freed it, where no other thread can use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
