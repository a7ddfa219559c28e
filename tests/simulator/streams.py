"""Streams, events, graphs and the rules of capture. Work that is not captured runs at once.

The rules follow "CUDA Graphs" in NVIDIA's Programming Guide and the notes in cuda_runtime_api.h.
"""

import threading
from dataclasses import dataclass, field

from cupy_backends.cuda.api.runtime import CUDARuntimeError

from simulator import log

GLOBAL, RELAXED = 0, 2  # modes of capture
PER_THREAD = 2  # the handles below it are the legacy stream's
ILLEGAL_STATE = 401
UNSUPPORTED, INVALIDATED, MERGE, UNMATCHED, UNJOINED, ISOLATION, IMPLICIT, CAPTURED_EVENT, WRONG_THREAD = range(
    900, 909
)

objects = [None] * (PER_THREAD + 1)  # by handle
_lock = threading.RLock()
_captures = set()


class _Thread(threading.local):
    def __init__(self):
        self.device, self.streams = 0, {}


_thread = _Thread()


def device():
    return _thread.device


def set_device(index):
    _thread.device = index


@dataclass(eq=False)
class Capture:
    streams: list  # the one that began it comes first
    mode: int
    thread: int = field(default_factory=threading.get_ident)
    nodes: list = field(default_factory=list)
    valid: bool = True


@dataclass
class Stream:
    non_blocking: int = 0
    device: int = field(default_factory=device)
    capture: Capture | None = None
    after: int = 0  # a bit for each node of the capture that its next work follows


@dataclass
class Event:
    capture: Capture | None
    after: int


def new_handle(thing=None):
    """An event's handle holds None until it is recorded."""
    with _lock:
        objects.append(thing)
        return len(objects) - 1


def create(flags=0, priority=0):
    return new_handle(Stream(flags))


def stream(handle):
    if handle == PER_THREAD:
        return _thread.streams.setdefault(device(), Stream())
    return objects[handle] if handle > PER_THREAD else Stream()


def refuse(status, *spoilt, kind=CUDARuntimeError):
    for capture in spoilt:
        capture.valid = False
    error = kind.__new__(kind, *CUDARuntimeError(status).args)  # the driver's class would ask the driver for its text
    error.status = status
    raise error


def returning_status(function):
    def call(*arguments):
        try:
            function(*arguments)
        except CUDARuntimeError as error:
            return error.status
        return 0

    return call


def unsafe_call():
    """What NVIDIA calls a potentially unsafe call, such as cudaMalloc."""
    me = threading.get_ident()
    if found := [
        each for each in _captures.copy() if each.mode == GLOBAL or (each.mode != RELAXED and each.thread == me)
    ]:
        refuse(UNSUPPORTED, *found)


def _blocked_by(handle):
    """The captures that using this stream would depend on."""
    if handle >= PER_THREAD:
        return []
    return [
        capture
        for capture in _captures.copy()
        if any(each.device == device() and not each.non_blocking for each in capture.streams)
    ]


def _capture_of(handle, kind=CUDARuntimeError):
    """The capture that work on this stream belongs to, or None."""
    if found := _blocked_by(handle):
        refuse(IMPLICIT, *found, kind=kind)
    if (capture := stream(handle).capture) and not capture.valid:
        refuse(INVALIDATED, kind=kind)
    return capture


def enqueue(handle, work, kind=CUDARuntimeError):
    if capture := _capture_of(handle, kind):
        stream(handle).after |= 1 << len(capture.nodes)
        capture.nodes.append(work)
    else:
        work()


def _refuse_if_capturing(handle):
    if capture := _capture_of(handle):
        refuse(UNSUPPORTED, capture)


def synchronize(handle):
    _refuse_if_capturing(handle)
    unsafe_call()


def synchronize_device(index=None):
    index = device() if index is None else index
    if found := [capture for capture in _captures.copy() if any(each.device == index for each in capture.streams)]:
        refuse(UNSUPPORTED, *found)


def synchronize_event(handle):
    if (event := objects[handle]) and event.capture:
        refuse(CAPTURED_EVENT, event.capture)
    unsafe_call()


def record(event_handle, handle):
    objects[event_handle] = Event(_capture_of(handle), stream(handle).after)


def wait(handle, event_handle, flags=0):
    capture, waiting, event = _capture_of(handle), stream(handle), objects[event_handle]
    if not event or not event.capture:
        if event and capture and not flags:
            refuse(ISOLATION, capture)
        return
    if event.capture not in _captures or handle < PER_THREAD:
        refuse(IMPLICIT if handle < PER_THREAD else CAPTURED_EVENT, event.capture)
    if not capture:  # a fork
        waiting.capture, waiting.after = event.capture, 0
        event.capture.streams.append(waiting)
    elif capture is not event.capture:
        refuse(MERGE, capture, event.capture)
    waiting.after |= event.after


def is_capturing(handle):
    if _blocked_by(handle):
        refuse(IMPLICIT)
    if (capture := stream(handle).capture) and not capture.valid:
        raise RuntimeError("the stream was capturing, but an error has invalidated the capture sequence")
    return bool(capture)


def begin_capture(handle, mode=RELAXED):
    if handle < PER_THREAD:
        refuse(UNSUPPORTED)
    if (origin := stream(handle)).capture:
        refuse(ILLEGAL_STATE)
    origin.capture, origin.after = Capture([origin], mode), 0
    _captures.add(origin.capture)


def end_capture(handle):
    origin = stream(handle)
    if not (capture := origin.capture):
        refuse(ILLEGAL_STATE)
    if origin is not capture.streams[0]:
        refuse(UNMATCHED, capture)
    if capture.mode != RELAXED and capture.thread != threading.get_ident():
        refuse(WRONG_THREAD, capture)
    _captures.remove(capture)
    for each in capture.streams:
        each.capture = None
    if not capture.valid or origin.after != (1 << len(capture.nodes)) - 1:
        refuse(UNJOINED if capture.valid else INVALIDATED)
    return new_handle(capture.nodes)


def replay(graph, handle):
    _refuse_if_capturing(handle)
    before = log.launches.total()
    for work in objects[graph]:
        work()
    log.replays.append(log.launches.total() - before)


def destroy_graph(graph):
    objects[graph] = None
