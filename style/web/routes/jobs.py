"""Routes for the one long job: a folder, a clip or a training."""

import os
from pathlib import Path
from typing import Any

from starlette.responses import FileResponse, Response

import style
from style.errors import StyleError
from style.options import fields
from style.web import browse
from style.web.job import Job
from style.web.routes.pictures import arguments_of, frame_of, settings_of
from style.web.routes.requests import Call, picture_reply, route, temp_folder
from style.web.sources import NotFound

_PICTURE_SIDE = 1280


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
    arguments = {**arguments_of(call, source, settings_of(call)), "inputs": str(source.path), "output": target}
    call.studio.jobs.start(Job(source.kind, source.name, arguments), copied=("style_image",))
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
        if call.json.get("source"):
            arguments["preview"] = str(folder / "preview.png")
            photo = call.studio.previews.photo(frame_of(call, call.studio.sources[call.json["source"]]))
            photo.save(folder / "preview.png", compress_level=1)
        job = Job("refine", f"{info.name.removesuffix('-refined')[:50]}-refined", arguments)
        call.studio.jobs.start(job, copied=("painting", "initmodel", "preview"))
    return described(call)


def pause(call: Call) -> dict[str, Any] | None:
    call.studio.jobs.pause()
    return described(call)


def resume(call: Call) -> dict[str, Any] | None:
    call.studio.jobs.resume(call.value("device", fields.number(int, -1)) if "device" in call.json else None)
    return described(call)


def discard(call: Call) -> None:
    call.studio.jobs.discard()


def picture(call: Call) -> Response:
    path = call.studio.jobs.current.picture
    if path is None:
        raise NotFound("the job has written no picture yet.")
    read = style.read_frame if browse.is_clip(path) else None
    return picture_reply(
        read(path, size=_PICTURE_SIDE) if read else call.studio.previews.read(Path(path), _PICTURE_SIDE)
    )


def clip(call: Call) -> Response:
    job = call.studio.jobs.current
    if job.kind != "clip" or job.state != "finished" or not os.path.isfile(job.arguments["output"]):
        raise NotFound("there is no finished clip.")
    return FileResponse(job.arguments["output"])


ROUTES = [
    route("POST", "/sources/{id}/job", paint),
    route("POST", "/styles/{name}/refine", refine),
    route("GET", "/job", described),
    route("POST", "/job/pause", pause),
    route("POST", "/job/resume", resume),
    route("DELETE", "/job", discard),
    route("GET", "/job/picture", picture),
    route("GET", "/job/clip", clip),
]
