"""Routes that paint one picture: previews, details and saved files."""

import functools
import hashlib
import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

from PIL import Image
from starlette.responses import FileResponse, Response

import style
from style import formats
from style.errors import StyleError, shown
from style.options import fields
from style.options.command import as_arguments, command_line
from style.progress import Progress
from style.web import store
from style.web.previews import THUMBNAIL_WIDTH
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, picture_reply, route
from style.web.settings import uses_gpu
from style.web.sources import Source


def photo(call: Call) -> Response:
    frame = call.frame()
    return picture_reply(call.previews.photo(frame), {"X-Full-Size": "{}x{}".format(*call.previews.size(frame))})


def preview(call: Call) -> Image.Image:
    masks = {option: path for option, path in call.source.masks.items() if option != "mask"}  # the page lays that on
    return call.previews.preview(call.frame(), call.settings, masks)


def thumbnail(call: Call) -> Image.Image:
    width = call.value("width", fields.number(int, 32, 1024), THUMBNAIL_WIDTH)
    return call.previews.thumbnail(call.frame(), call.settings.model, width)


def detail(call: Call) -> Image.Image:
    return call.previews.detail(call.frame(), call.settings, call.source.masks, call.value("box", _box))


def _box(value: Any) -> tuple[int, ...]:
    if not isinstance(value, str) or value.count(",") != 3:
        raise ValueError("left, top, right and bottom, such as 0,0,800,600")
    return tuple(map(fields.number(int, 0), value.split(",")))


def command(call: Call) -> dict[str, Any]:
    """The command that makes the same file."""
    source, settings = call.source, call.settings
    arguments = {**settings.arguments(source), "output": call.value("output", fields.name_or_path)}
    arguments |= {option: _lasting_copy(call, path) for option, path in source.masks.items()}
    if settings.painting:
        arguments["style_image"] = settings.painting.name
    if source.kind != "folder":
        arguments.pop("format", None)  # the output's ending says it
    name = source.name if source.uploaded else str(source.path)
    words = "generate", f"./{name}" if name.startswith("-") else name, *as_arguments(arguments)
    exists = source.kind != "photo" and os.path.exists(arguments["output"])
    return {"command": command_line(*_program(), *words), "exists": exists}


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
    if call.source.kind != "photo":
        raise StyleError(f"{shown(call.source.path)} is no single photo.", fix="Paint it as a job.")
    return _painted_file(call, call.source, call.settings.arguments(call.source))


def paint(call: Call) -> Response:
    """Paints the body as `generate` would, and keeps nothing."""
    return _painted_file(call, call.uploaded_source(call.value("name", default="the photo")), call.settings.values)


def _painted_file(call: Call, source: Source, arguments: dict[str, Any]) -> Response:
    output = call.folder / f"painted.{call.settings.output.format or 'jpg'}"
    if output.suffix not in formats.BY_EXTENSION:
        raise StyleError(f"{output.suffix[1:]} is a format for clips.", "format", fix="Choose one such as jpg or png.")
    on_gpu, events = functools.partial(call.previews.gpu.call, style.paint_files), list[Progress]()
    paint_files = on_gpu if uses_gpu(call.settings.model) else style.paint_files
    paint_files(source.path, output, progress=events.append, **arguments)
    notes = [event.message for event in events if event.kind == "note"]
    return FileResponse(output, headers={"X-Notes": json.dumps(notes)})


ROUTES = [
    route("GET", "/sources/{id}/photo", photo, "preview"),
    route("GET", "/sources/{id}/preview", preview, "preview"),
    route("GET", "/sources/{id}/thumbnail", thumbnail, "thumbnail"),
    route("GET", "/samples/{sample}/photo", photo, "preview"),
    route("GET", "/samples/{sample}/preview", preview, "preview"),
    route("GET", "/samples/{sample}/thumbnail", thumbnail, "thumbnail"),
    route("GET", "/sources/{id}/detail", detail, "full size"),
    route("POST", "/sources/{id}/command", command),
    route("POST", "/sources/{id}/save", save, "full size"),
    route("POST", "/paint", paint, "full size", MAX_UPLOAD_BYTES),
]
