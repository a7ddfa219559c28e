"""Recognises a lack of memory."""


def is_out_of_memory(error: BaseException) -> bool:
    """Whether `error` means that there was no memory for an object, a thread's stack or a library."""
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, RuntimeError) and "can't start new thread" in str(error))
        or (isinstance(error, ImportError) and "failed to map segment" in str(error))
    )
