"""Routes for the one long job: a folder, a clip or a training."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from PIL import Image
from starlette.responses import FileResponse, Response

import style
from style.errors import StyleError
from style.options import fields
from style.web.job import Job
from style.web.previews import Choice
from style.web.routes.pictures import frame_of, own_names, settings_of
from style.web.routes.requests import Call, picture_reply, route, temp_folder
from style.web.settings import Settings
from style.web.sources import NotFound

_PICTURE_SIDE = 1000


def described(call: Call) -> dict[str, Any] | None:
    return call.studio.jobs.described()


def paint(call: Call) -> dict[str, Any] | None:
    source, output = call.source, Path(os.path.abspath(call.value("output", fields.path)))
    if source.kind not in ("folder", "clip"):
        raise StyleError(f"{source.name} is no folder or clip. Save it instead.")
    if os.path.isfile(output):
        raise StyleError(f"{output.name} is there already. Choose another name.", "output")
    # A trailing separator makes even a name such as "2024.jpg" a folder.
    target = os.path.join(output, "") if source.kind == "folder" else str(output)
    settings = settings_of(call)
    arguments = {**settings.arguments(source), "inputs": str(source.path), "output": target}
    with own_names(source, settings):  # also proves the style and the device before the job depends on them
        preview = call.studio.previews.preview(frame_of(call, source), settings)
    call.studio.jobs.start(Job(source.kind, source.name, arguments), preview, copied=("style_image",))
    return described(call)


def refine(call: Call) -> dict[str, Any] | None:
    info = next((info for info in style.styles() if info.name == call.path["name"]), None)
    if info is None or info.painting is None:
        raise StyleError("only a style that was made from a painting can be refined. Add its painting first.")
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
            first = previews.preview(frame, Settings.parse({"model": info.name}, call.studio.sources))
        job = Job("refine", f"{info.name.removesuffix('-refined')[:50]}-refined", arguments)
        call.studio.jobs.start(job, first, copied=("painting", "initmodel", "preview"))
    return described(call)


def pause(call: Call) -> dict[str, Any] | None:
    call.studio.jobs.pause()
    return described(call)


def resume(call: Call) -> dict[str, Any] | None:
    call.studio.jobs.resume(call.value("device", fields.number(int, -1)) if "device" in call.json else None)
    return described(call)


def keep(call: Call) -> dict[str, Any] | None:
    call.studio.jobs.keep()
    return described(call)


def reveal(call: Call) -> None:
    """Opens the output's folder in the system's file manager."""
    job = call.studio.jobs.current
    folder = Path(job.arguments["output"]) if job.kind == "folder" else Path(job.arguments["output"]).parent
    if not folder.is_dir():
        raise NotFound(f"{folder} is not there. It may have been moved.")
    try:
        if sys.platform == "win32":
            os.startfile(folder)
        else:
            subprocess.Popen(["open" if sys.platform == "darwin" else "xdg-open", folder], start_new_session=True)
    except OSError:
        raise StyleError(f"there is no file manager to show it. Look in {folder}.") from None


def discard(call: Call) -> None:
    call.studio.jobs.discard()


def picture(call: Call) -> Response:
    job = call.studio.jobs.current
    if job.kind == "refine" and "preview" in job.arguments and job.latest_model.exists():
        # Training's own previews are smaller, so their strokes would differ from the page's.
        return picture_reply(style.load(job.latest_model, stroke="auto")(job.arguments["preview"]))
    if path := job.picture:
        return picture_reply(call.studio.previews.read(Path(path), _PICTURE_SIDE))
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


def clip(call: Call) -> Response:
    job = call.studio.jobs.current
    if job.kind != "clip" or job.state != "finished" or not os.path.isfile(job.arguments["output"]):
        raise NotFound("there is no finished clip.")
    return FileResponse(job.arguments["output"])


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
