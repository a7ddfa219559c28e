"""Routes that paint one picture: previews, details and saved files."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

import style
from style.errors import StyleError
from style.options import fields
from style.options.output import PICTURE_FORMATS
from style.progress import Progress
from style.web.command import command_line
from style.web.previews import THUMBNAIL_WIDTH, Frame
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, picture_reply, route, temp_folder
from style.web.settings import Settings, from_query
from style.web.sources import Source


def frame_of(call: Call, source: Source) -> Frame:
    return Frame.of(source, call.value("at", fields.number(float, 0), 0))


def settings_of(call: Call) -> Settings:
    """The options of a request: under "options" in its JSON, or else in its address."""
    given = call.json.get("options", {}) if call.json else from_query(call.query, "at", "box", "name", "width")
    return Settings.parse(given, call.studio.sources)


@contextlib.contextmanager
def own_names(source: Source, settings: Settings) -> Iterator[None]:
    """Makes messages give the user's names for the photo and the painting."""
    with source.named_in_errors(), (settings.painting or source).named_in_errors():
        yield


def photo(call: Call) -> Response:
    with call.source.named_in_errors():
        frame, previews = frame_of(call, call.source), call.studio.previews
        return picture_reply(previews.photo(frame), {"X-Full-Size": "{}x{}".format(*previews.size(frame))})


def preview(call: Call) -> Response:
    with own_names(call.source, settings := settings_of(call)):
        return picture_reply(call.studio.previews.preview(frame_of(call, call.source), settings))


def thumbnail(call: Call) -> Response:
    width = call.value("width", fields.number(int, 32, 1024), THUMBNAIL_WIDTH)
    with own_names(call.source, settings := settings_of(call)):
        return picture_reply(call.studio.previews.thumbnail(frame_of(call, call.source), settings, width))


def detail(call: Call) -> Response:
    source, box = call.source, call.value("box", _box)
    with own_names(source, settings := settings_of(call)):
        return picture_reply(call.studio.previews.detail(frame_of(call, source), settings, source.mask, box))


def _box(value: Any) -> tuple[int, ...]:
    if not isinstance(value, str) or value.count(",") != 3:
        raise ValueError("left, top, right and bottom, such as 0,0,800,600")
    return tuple(map(fields.number(int, 0), value.split(",")))


def command(call: Call) -> dict[str, Any]:
    source, settings = call.source, settings_of(call)
    arguments = {**settings.arguments(source), "output": call.value("output", fields.name_or_path)}
    if settings.painting:
        arguments["style_image"] = settings.painting.name
    if source.kind != "folder":
        arguments.pop("format", None)  # the output's ending says it
    line = command_line(source.name if source.uploaded else str(source.path), arguments)
    return {"command": line, "exists": source.kind != "photo" and os.path.exists(arguments["output"])}


def save(call: Call) -> Response:
    source, settings = call.source, settings_of(call)
    if source.kind != "photo":
        raise StyleError(f"{source.name} is no single photo. Paint it as a job.")
    return _painted_file(call, source, settings, settings.arguments(source))


def paint(call: Call) -> Response:
    """Paints the body as `generate` would, and keeps nothing."""
    settings, source = settings_of(call), call.studio.sources.for_upload(call.value("name", default="the photo"))
    try:
        call.upload.replace(source.path)
        return _painted_file(call, source, settings, settings.values)
    finally:
        shutil.rmtree(source.folder, ignore_errors=True)


def _painted_file(call: Call, source: Source, settings: Settings, arguments: dict[str, Any]) -> Response:
    ending, notes = str(arguments.get("format", "jpg")).lower().lstrip("."), []
    if ending not in PICTURE_FORMATS:
        raise StyleError(f"{ending} is a format for clips. Choose one such as jpg or png.", "format")

    def collect(event: Progress) -> None:
        if event.kind == "note":
            notes.append(source.with_own_name(event.message).replace(str(output), "the picture"))

    with contextlib.ExitStack() as stack, own_names(source, settings):
        output: Path = stack.enter_context(temp_folder(call.studio)) / f"painted.{ending}"
        style.paint_files(source.path, output, progress=collect, **arguments)
        headers = {"X-Notes": json.dumps(notes)}
        return FileResponse(output, headers=headers, background=BackgroundTask(stack.pop_all().close))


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
