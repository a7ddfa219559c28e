"""Stand-ins that the studio's other processes can import, since the tests' patches do not reach those."""

import ctypes
import functools
import os
import pickle

import style.progress
from style import engines, predictor
from style.jobs.folder import batch
from style.model import file as modelfile
from style.options import CPU, strokes
from style.progress import Progress, Reporter
from style.web import worker
from style.weights import catalog

AUTO_PIXELS = 30_000
MADE = {}


def once(key, make, *arguments):
    if key not in MADE:
        MADE[key] = make(*arguments)
    return MADE[key]


def make_models_once(patch):
    """Every test shows the same few styles, and making one takes longer than all else."""
    read, create, predict = modelfile.read, engines.create, predictor.predict

    def read_once(path, arch=None):
        return once((path, arch), read, path, arch) if path == catalog.path_of(path.stem) else read(path, arch)

    def create_once(model, engine=None, device=CPU):
        return once((model.digest, engine, device), create, model, engine, device)

    def predict_once(*arguments):
        return once(pickle.dumps([each for each in arguments if not isinstance(each, Reporter)]), predict, *arguments)

    patch(modelfile, "read", read_once)
    patch(engines, "create", create_once)
    patch(predictor, "predict", predict_once)


def serve(environment, *pipes):
    """Stands in for `worker._serve` in a process that was forked from an older one."""
    os.environ.clear()
    os.environ.update(environment)
    worker._serve(*pipes)


def small(function, hold, *, progress, cancel, **arguments):
    """Calls `function` with a small `auto` and one photo at a time. After `hold` of them it waits to be paused."""
    strokes.AUTO_PIXELS, batch.usable_cores = AUTO_PIXELS, lambda: 1
    style.progress._LEAST_RATE_SECONDS = 0.01  # so that the time left is known at once

    def report(event):
        progress(event)
        if event.done == hold:
            cancel.wait(120)

    return function(progress=report, cancel=cancel, **arguments)


def holding(run_job, counts):
    """A stand-in for `run_job`, whose next job waits after the last of `counts` photos or frames."""

    def held(function, **arguments):
        return run_job(functools.partial(small, function, counts.pop() if counts else None), **arguments)

    return held


def devices(measure):
    speeds = {-1: ("CPU", 60), 99: ("Test card", 900)}
    found = [
        {"index": i, "name": name, "engine": "vulkan", "photos_per_minute": n, "fastest": n > 60}
        for i, (name, n) in speeds.items()
    ]
    failed = {"check": "GPU 100", "ok": False, "detail": "the driver is old.", "fix": "Update it.", "command": "update"}
    return {"devices": found, "checks": [failed]}


def warn(*, progress, **_):
    for kind in ("warning", "note"):
        progress(Progress(kind, f"a {kind}"))
    return {"painted": 1, "already_finished": 0, "failed": []}


def fail_all(**_):
    return {"painted": 0, "already_finished": 0, "failed": [{"file": "0.jpg", "error": "it is damaged."}]}


def crash(*_, **__):
    os._exit(9)


def priority(**_):
    """A number that is larger for a process that gives way."""
    if os.name != "nt":
        return {"low": os.nice(0)}
    return {"low": ctypes.windll.kernel32.GetPriorityClass(ctypes.c_void_p(-1)) == 0x4000}
