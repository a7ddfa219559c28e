"""Routes for the one long job: a folder, a clip or a training."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image
from starlette.responses import FileResponse
from starlette.routing import Route

import style
from style.api.files import plan_files
from style.errors import StyleError, shown
from style.images.decode import read_any
from style.options import ModelOptions, fields
from style.system.extras import require
from style.web.background import BackgroundJob
from style.web.routes.requests import Call, route
from style.web.settings import Settings
from style.web.wording import Refusal

_FILE_MANAGER_SECONDS = 2  # one that still runs after this long has opened
_PICTURE_SIDE = 1000
_NAME_LETTERS = 50  # of a style's name, which leaves room for "-refined" and a number


def _change(path: str, function: Callable[[Call], None], queue: str = "") -> Route:
    """A route that starts or changes the job, and then gives it."""

    def answer(call: Call) -> dict[str, Any] | None:
        function(call)
        return call.jobs.describe()

    return route("POST", path, answer, queue)


def _new_job(call: Call) -> BackgroundJob:
    source, output = call.source, Path(os.path.abspath(call.value("output", fields.path)))
    if source.kind != "folder" and source.kind != "clip":
        raise StyleError(f"{shown(source.path)} is no folder or clip.", fix="Save it instead.")
    call.jobs.check_free()
    arguments = {**call.settings.arguments(source), "inputs": str(source.path), "output": str(output)}
    if source.kind == "folder":
        arguments["output"] += os.sep  # makes even a name such as "2024.jpg" a folder
    return BackgroundJob(source.kind, source.name, arguments)


def _plan(job: BackgroundJob) -> dict[str, Any]:
    """How many files the job would paint, keep and replace. It refuses a job that cannot succeed."""
    if job.kind == "refine":
        return {"replaced": 0, "must_replace": False}
    return plan_files(**{name: value for name, value in job.arguments.items() if name not in ("device", "engine")})


def _may_replace(call: Call, job: BackgroundJob) -> bool:
    """Whether the request agrees to replace all that the job would. Refuses a job that cannot run without that."""
    plan, agreed = _plan(job), call.value("replace", fields.number(int, 0), 0)
    replaces, too_few = 0 < plan["replaced"] <= agreed, 0 < agreed < plan["replaced"]
    if (too_few or (plan["must_replace"] and not replaces)) and not job.arguments.get("overwrite"):
        what = "has other files already" if job.kind == "folder" else "is there already"
        raise StyleError(f"{shown(job.output.name)} {what}.", "output", fix="Choose another name.")
    return replaces


def paint(call: Call) -> None:
    job = _new_job(call)
    overwrite = _may_replace(call, job)
    # The preview also proves the style and the device. A folder's first photo is known to be readable.
    frame = call.source.frame() if job.kind == "folder" else call.frame()
    call.jobs.start(job, call.previews.preview(frame, call.settings, {}), overwrite)


def refine(call: Call) -> None:
    info = next((info for info in style.styles() if info.name == call.path["name"]), None)
    if info is None or info.painting is None:
        raise StyleError("only a style that was made from a painting can be refined.", fix="Add its painting first.")
    require("chainer", "train", "refining")
    arguments = {
        "painting": str(info.painting),
        "initmodel": str(info.path),
        "output": str(call.jobs.folder / "refined.model"),
        "minutes": call.value("minutes", fields.number(float, 0.001, 24 * 60), 3),
        "device": call.value("device", fields.number(int, -1), -1),
    }
    first = None
    if call.json.get("source"):
        frame, arguments["preview"] = call.frame(call.sources[call.json["source"]]), str(call.folder / "preview.png")
        call.folder.mkdir()
        call.previews.photo(frame).save(arguments["preview"], compress_level=1)
        first = call.previews.preview(frame, Settings.parse({"model": info.name}, call.sources), {})
    refined_name = f"{info.name.removesuffix('-refined')[:_NAME_LETTERS]}-refined"
    call.jobs.start(BackgroundJob("refine", refined_name, arguments), first)


def resume(call: Call) -> None:
    job, device = call.jobs.current, {}
    if "device" in call.json:
        device["device"] = call.value("device", fields.number(int, -1))
        device |= {} if job.kind == "refine" else {"engine": ModelOptions(engine=call.json.get("engine")).engine}
    if job.can_resume:
        call.jobs.resume(device, _may_replace(call, job))


def reveal(call: Call) -> None:
    """Opens the output's folder in the system's file manager."""
    job = call.jobs.current
    folder = job.output if job.kind == "folder" else job.output.parent
    if not folder.is_dir():
        raise Refusal(404, f"{shown(folder)} is not there.", "It may have been moved.")
    try:
        if sys.platform == "win32":
            os.startfile(folder)
        else:
            program = "open" if sys.platform == "darwin" else "xdg-open"
            with contextlib.suppress(subprocess.TimeoutExpired):
                if subprocess.Popen([program, folder], start_new_session=True).wait(_FILE_MANAGER_SECONDS):
                    raise OSError
    except OSError:
        raise StyleError("there is no file manager to show it.", fix=f"Look in {shown(folder)}.") from None


def picture(call: Call) -> Image.Image:
    job = call.jobs.current
    if job.kind == "refine" and "preview" in job.arguments and job.latest_model.exists():
        # Training's own previews are smaller, so their strokes would differ from the page's.
        return style.load(job.latest_model, stroke="auto")(job.arguments["preview"])
    if path := job.picture:
        return read_any(Path(path), _PICTURE_SIDE)
    if job.kind != "clip":
        raise Refusal(404, "the job has written no picture yet.")
    return _frame_reached(call, job)


def _frame_reached(call: Call, job: BackgroundJob) -> Image.Image:
    """Paints the frame that a clip has come to, since an unfinished video cannot be read."""
    options = dict(job.arguments)
    path, _ = options.pop("inputs"), options.pop("output")
    settings = Settings.parse(options, call.sources)
    start, length = settings.output.start or 0, style.read_frame(path, size=64).info["clip_seconds"] or 0
    frame = style.read_frame(path, start + job.share * max(0, min(settings.output.end or length, length) - start))
    painter = call.previews.painter(settings.model)
    return painter(frame, **settings.picture.changed() | {"fit": (_PICTURE_SIDE, _PICTURE_SIDE)})


def clip(call: Call) -> FileResponse:
    job = call.jobs.current
    if job.kind != "clip" or job.state != "finished" or not os.path.isfile(job.output):
        raise Refusal(404, "there is no finished clip.")
    return FileResponse(job.output)


def sound(call: Call) -> str | None:
    """The codec of the finished clip's sound, which a browser may lack."""
    import av

    with av.open(clip(call).path) as file:
        return file.streams.audio[0].codec_context.codec.canonical_name if file.streams.audio else None


ROUTES = [
    _change("/sources/{id}/job", paint, "preview"),
    _change("/styles/{name}/refine", refine, "preview"),
    _change("/job/pause", lambda call: call.jobs.pause()),
    _change("/job/resume", resume),
    _change("/job/keep", lambda call: call.jobs.keep()),
    route("GET", "/job", lambda call: call.jobs.describe()),
    route("DELETE", "/job", lambda call: call.jobs.discard()),
    route("POST", "/job/reveal", reveal),
    route("GET", "/job/picture", picture, "thumbnail"),
    route("GET", "/job/clip", clip),
]
PAGE_ROUTES = [
    route("POST", "/sources/{id}/plan", lambda call: _plan(_new_job(call))),
    route("GET", "/job/plan", lambda call: _plan(call.jobs.current)),
    route("GET", "/job/sound", sound),
]
