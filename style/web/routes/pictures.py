"""Routes that paint one picture: previews, details and saved files."""

import contextlib
import hashlib
import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

import style
from style import formats
from style.errors import StyleError, shown
from style.options import fields
from style.options.command import as_arguments, command_line
from style.options.strokes import stroke_scale
from style.progress import Progress
from style.web import store
from style.web.previews import THUMBNAIL_WIDTH, Choice, Frame
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, checked, picture_reply, route, temp_folder
from style.web.settings import Settings, from_query
from style.web.sources import Source, own_names

STROKE_SCALES = 0.6, 3  # the ends of the page's slider


def frame_of(call: Call, source: Source) -> Frame:
    return Frame.of(source, call.value("at", fields.number(float, 0), 0))


def settings_of(call: Call) -> Settings:
    """The options of a request: under "options" in its JSON, or else in its address."""
    given = call.json.get("options", {}) if call.json else from_query(call.query, "at", "box", "name", "width")
    if not isinstance(given, dict):
        raise StyleError("the options are no JSON object.", "options", fix="Send them as one.")
    given = dict(given)
    if "id" in call.path and "stroke_scale" in given:
        times = checked("stroke_scale", given.pop("stroke_scale"), fields.number(float, *STROKE_SCALES))
        given["stroke"] = _stroke(call, times)
    return Settings.parse(given, call.studio.sources)


def _stroke(call: Call, times: float) -> float | str:
    """The `stroke` for the page's slider: a multiple of "auto" for photos, and of the command's default for a clip."""
    if not call.source.is_moving:
        return f"auto:{times}"
    width, height = call.studio.previews.size(Frame.of(call.source))
    usual = stroke_scale(width * height, None, is_clip=True)
    return round(usual * times, 4)


def photo(call: Call) -> Response:
    frame, previews = frame_of(call, call.source), call.studio.previews
    return picture_reply(previews.photo(frame), {"X-Full-Size": "{}x{}".format(*previews.size(frame))})


def preview(call: Call) -> Response:
    source = call.source
    masks = {option: path for option, path in source.masks.items() if option != "mask"}  # the page lays that one on
    return picture_reply(call.studio.previews.preview(frame_of(call, source), settings_of(call), masks))


def thumbnail(call: Call) -> Response:
    width = call.value("width", fields.number(int, 32, 1024), THUMBNAIL_WIDTH)
    return picture_reply(call.studio.previews.thumbnail(frame_of(call, call.source), settings_of(call), width))


def detail(call: Call) -> Response:
    source, box = call.source, call.value("box", _box)
    return picture_reply(call.studio.previews.detail(frame_of(call, source), settings_of(call), source.masks, box))


def _box(value: Any) -> tuple[int, ...]:
    if not isinstance(value, str) or value.count(",") != 3:
        raise ValueError("left, top, right and bottom, such as 0,0,800,600")
    return tuple(map(fields.number(int, 0), value.split(",")))


def command(call: Call) -> dict[str, Any]:
    source, settings = call.source, settings_of(call)
    arguments = {**settings.arguments(source), "output": call.value("output", fields.name_or_path)}
    arguments |= {option: _lasting_copy(call, path) for option, path in source.masks.items()}
    if settings.painting:
        arguments["style_image"] = settings.painting.name
    if source.kind != "folder":
        arguments.pop("format", None)  # the output's ending says it
    name = source.name if source.uploaded else str(source.path)
    line = command_line(
        *_program(), "generate", f"./{name}" if name.startswith("-") else name, *as_arguments(arguments)
    )
    return {"command": line, "exists": source.kind != "photo" and os.path.exists(arguments["output"])}


def _program() -> list[str]:
    """The words that start this program in any terminal, whatever its PATH."""
    script = shutil.which("chainer-style", path=sysconfig.get_path("scripts"))
    return [script] if script else [sys.executable, "-m", "style"]


def _lasting_copy(call: Call, mask: Path) -> Path:
    """A copy of a mask that is never changed or deleted, for a command that the user may keep."""
    data = mask.read_bytes()
    copy = call.studio.folder / "masks" / f"{hashlib.sha256(data).hexdigest()[:12]}.png"
    if not copy.exists():
        store.write_bytes(copy, data)
    return copy


def save(call: Call) -> Response:
    source, settings = call.source, settings_of(call)
    if source.kind != "photo":
        raise StyleError(f"{shown(source.path)} is no single photo.", fix="Paint it as a job.")
    return _painted_file(call, source, settings, settings.arguments(source))


def paint(call: Call) -> Response:
    """Paints the body as `generate` would, and keeps nothing."""
    settings, source = settings_of(call), call.uploaded_source(call.value("name", default="the photo"))
    return _painted_file(call, source, settings, settings.values)


def _painted_file(call: Call, source: Source, settings: Settings, arguments: dict[str, Any]) -> Response:
    ending = f".{settings.output.format or 'jpg'}"
    if ending not in formats.BY_EXTENSION:
        raise StyleError(f"{ending[1:]} is a format for clips.", "format", fix="Choose one such as jpg or png.")
    with contextlib.ExitStack() as stack:
        output = stack.enter_context(temp_folder(call.studio)) / f"painted{ending}"
        if Choice.of(settings).device:
            notes = call.studio.previews.gpu.call(_paint_file, own_names(), source.path, output, arguments)
        else:
            notes = _paint_file(source.path, output, arguments)
        headers = {"X-Notes": json.dumps(notes)}
        return FileResponse(output, headers=headers, background=BackgroundTask(stack.pop_all().close))


def _paint_file(photo: Path, output: Path, arguments: dict[str, Any]) -> list[str]:
    """Paints one file, and returns the notes on it."""
    events: list[Progress] = []
    style.paint_files(photo, output, progress=events.append, **arguments)
    return [event.message for event in events if event.kind == "note"]


ROUTES = [
    *(
        route("GET", f"{start}/{function.__name__}", function, queue)
        for start in ("/sources/{id}", "/samples/{sample}")
        for function, queue in ((photo, "preview"), (preview, "preview"), (thumbnail, "thumbnail"))
    ),
    route("GET", "/sources/{id}/detail", detail, "full size"),
    route("POST", "/sources/{id}/command", command),
    route("POST", "/sources/{id}/save", save, "full size"),
    route("POST", "/paint", paint, "full size", MAX_UPLOAD_BYTES),
]
