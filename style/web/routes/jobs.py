"""Routes for the one long job: a folder, a clip or a training."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from PIL import Image
from starlette.responses import FileResponse, Response

import style
from style.api.files import plan_files
from style.errors import StyleError, shown
from style.images.decode import read_any
from style.options import ModelOptions, fields
from style.web.background import Job
from style.web.previews import Choice, Frame
from style.web.routes.pictures import frame_of, settings_of
from style.web.routes.requests import Call, picture_reply, route, temp_folder
from style.web.settings import Settings
from style.web.sources import NotFound

_FILE_MANAGER_SECONDS = 2  # one that still runs after this long has opened
_PICTURE_SIDE = 1000


def described(call: Call) -> dict[str, Any] | None:
    return call.studio.jobs.described()


def _new_job(call: Call) -> Job:
    source, output = call.source, Path(os.path.abspath(call.value("output", fields.path)))
    if source.kind != "folder" and source.kind != "clip":
        raise StyleError(f"{shown(source.path)} is no folder or clip.", fix="Save it instead.")
    call.studio.jobs.check_free()
    arguments = {**settings_of(call).arguments(source), "inputs": str(source.path), "output": str(output)}
    if source.kind == "folder":
        arguments["output"] += os.sep  # makes even a name such as "2024.jpg" a folder
    return Job(source.kind, source.name, arguments)


def _plan(job: Job) -> dict[str, Any]:
    """How many files the job would paint, keep and replace. It refuses a job that cannot succeed."""
    if job.kind == "refine":
        return {"replaced": 0, "must_replace": False}
    return plan_files(**{name: value for name, value in job.arguments.items() if name not in ("device", "engine")})


def _may_replace(call: Call, job: Job) -> bool:
    """Whether the request agrees to replace all that the job would. Refuses a job that cannot run without that."""
    plan, agreed = _plan(job), call.value("replace", fields.number(int, 0), 0)
    if plan["replaced"] > agreed and (agreed or plan["must_replace"]) and not job.arguments.get("overwrite"):
        what = "has other files already" if job.kind == "folder" else "is there already"
        raise StyleError(f"{shown(Path(job.arguments['output']).name)} {what}.", "output", fix="Choose another name.")
    return bool(agreed and plan["replaced"])


def paint(call: Call) -> dict[str, Any] | None:
    job, source, previews = _new_job(call), call.source, call.studio.previews
    overwrite = _may_replace(call, job)
    # The preview also proves the style and the device. A folder's first photo is known to be readable.
    frame = Frame.of(source) if job.kind == "folder" else frame_of(call, source)
    call.studio.jobs.start(job, previews.preview(frame, settings_of(call), {}), overwrite)
    return described(call)


def refine(call: Call) -> dict[str, Any] | None:
    info = next((info for info in style.styles() if info.name == call.path["name"]), None)
    if info is None or info.painting is None:
        raise StyleError("only a style that was made from a painting can be refined.", fix="Add its painting first.")
    arguments = {
        "painting": str(info.painting),
        "initmodel": str(info.path),
        "output": str(call.studio.jobs.folder / "refined.model"),
        "minutes": call.value("minutes", fields.number(float, 0.001, 24 * 60), 3),
        "device": call.value("device", fields.number(int, -1), -1),
    }
    with temp_folder(call.studio) as folder:
        previews, first = call.studio.previews, None
        if call.json.get("source"):
            arguments["preview"] = str(folder / "preview.png")
            frame = frame_of(call, call.studio.sources[call.json["source"]])
            previews.photo(frame).save(folder / "preview.png", compress_level=1)
            first = previews.preview(frame, Settings.parse({"model": info.name}, call.studio.sources), {})
        job = Job("refine", f"{info.name.removesuffix('-refined')[:50]}-refined", arguments)
        call.studio.jobs.start(job, first)
    return described(call)


def pause(call: Call) -> dict[str, Any] | None:
    call.studio.jobs.pause()
    return described(call)


def resume(call: Call) -> dict[str, Any] | None:
    job, device = call.studio.jobs.current, {}
    if "device" in call.json:
        device["device"] = call.value("device", fields.number(int, -1))
        device |= {} if job.kind == "refine" else {"engine": ModelOptions(engine=call.json.get("engine")).engine}
    if job.can_resume:
        call.studio.jobs.resume(device, _may_replace(call, job))
    return described(call)


def keep(call: Call) -> dict[str, Any] | None:
    call.studio.jobs.keep()
    return described(call)


def reveal(call: Call) -> None:
    """Opens the output's folder in the system's file manager."""
    job = call.studio.jobs.current
    folder = Path(job.arguments["output"]) if job.kind == "folder" else Path(job.arguments["output"]).parent
    if not folder.is_dir():
        raise NotFound(f"{shown(folder)} is not there.", fix="It may have been moved.")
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


def discard(call: Call) -> None:
    call.studio.jobs.discard()


def picture(call: Call) -> Response:
    job = call.studio.jobs.current
    if job.kind == "refine" and "preview" in job.arguments and job.latest_model.exists():
        # Training's own previews are smaller, so their strokes would differ from the page's.
        return picture_reply(style.load(job.latest_model, stroke="auto")(job.arguments["preview"]))
    if path := job.picture:
        return picture_reply(read_any(Path(path), _PICTURE_SIDE))
    if job.kind != "clip":
        raise NotFound("the job has written no picture yet.")
    return picture_reply(_frame_reached(call, job))


def _frame_reached(call: Call, job: Job) -> Image.Image:
    """Paints the frame that a clip has come to, since an unfinished video cannot be read."""
    options = dict(job.arguments)
    path, _ = options.pop("inputs"), options.pop("output")
    settings = Settings.parse(options, call.studio.sources)
    start, length = settings.output.start or 0, style.read_frame(path, size=64).info["clip_seconds"] or 0
    frame = style.read_frame(path, start + job.share * max(0, min(settings.output.end or length, length) - start))
    painter = call.studio.previews.painter(Choice.of(settings))
    return painter(frame, **settings.picture.changed() | {"fit": (_PICTURE_SIDE, _PICTURE_SIDE)})


def clip(call: Call) -> FileResponse:
    job = call.studio.jobs.current
    if job.kind != "clip" or job.state != "finished" or not os.path.isfile(job.arguments["output"]):
        raise NotFound("there is no finished clip.")
    return FileResponse(job.arguments["output"])


def sound(call: Call) -> str | None:
    """The codec of the finished clip's sound, which a browser may lack."""
    import av

    with av.open(clip(call).path) as file:
        return file.streams.audio[0].codec_context.codec.canonical_name if file.streams.audio else None


ROUTES = [
    route("POST", "/sources/{id}/job", paint, "preview"),
    route("POST", "/styles/{name}/refine", refine, "preview"),
    route("GET", "/job", described),
    route("POST", "/job/pause", pause),
    route("POST", "/job/resume", resume),
    route("POST", "/job/keep", keep),
    route("POST", "/job/reveal", reveal),
    route("DELETE", "/job", discard),
    route("GET", "/job/picture", picture, "thumbnail"),
    route("GET", "/job/clip", clip),
]
PAGE_ROUTES = [
    route("POST", "/sources/{id}/plan", lambda call: _plan(_new_job(call))),
    route("GET", "/job/plan", lambda call: _plan(call.studio.jobs.current)),
    route("GET", "/job/sound", sound),
]
