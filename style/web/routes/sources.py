"""Routes that open and close photos, paintings, clips and folders."""

import contextlib
import os
import shutil
from typing import Any

from PIL import Image
from starlette.responses import FileResponse, Response

import style
from style.errors import StyleError
from style.options import fields
from style.web import store
from style.web.previews import THUMBNAIL_WIDTH, Choice, Frame, cropped, encoded
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, route
from style.web.settings import Settings
from style.web.sources import NotFound, Source

_MAX_MASK_BYTES = 20 * 10**6


def upload_photo(call: Call) -> dict[str, Any]:
    return _opened(call, _uploaded(call, painting=False))


def upload_painting(call: Call) -> dict[str, Any]:
    return _opened(call, _uploaded(call, painting=True))


def _uploaded(call: Call, painting: bool) -> Source:
    source = call.studio.sources.for_upload(call.value("name", default="the picture"), painting)
    os.replace(call.upload, source.path)
    return source


def open_path(call: Call) -> dict[str, Any]:
    sources = call.studio.sources
    if "sample" in call.json:
        return _opened(call, sources.for_sample(call.value("sample")))
    return _opened(call, sources.for_path(call.value("path", fields.path)))


def _opened(call: Call, source: Source) -> dict[str, Any]:
    """Adds a source once it has proved readable, and a painting once it has given a style."""
    previews = call.studio.previews
    try:
        with source.named_in_errors():
            if source.kind == "clip":
                source.seconds = float(style.read_frame(source.path, size=64).info["clip_seconds"] or 0)
            if source.kind == "painting":
                options = {"style_image": source.path, "device": call.query.get("device")}
                previews.painter(Choice.of(Settings.parse(options, call.studio.sources)))
                icon = cropped(previews.read(source.path, 3 * THUMBNAIL_WIDTH), 2 * THUMBNAIL_WIDTH)
            else:
                icon = cropped(_first_picture(call, source))
        store.write_bytes(source.folder / "icon", encoded(icon)[0])
    except BaseException:
        if source.uploaded:
            shutil.rmtree(source.folder, ignore_errors=True)
        raise
    call.studio.sources.add(source)
    return source.described()


def _first_picture(call: Call, source: Source) -> Image.Image:
    """A folder is shown from its first readable photo."""
    while len(source.photos) > 1:
        with contextlib.suppress(StyleError):
            return call.studio.previews.photo(Frame.of(source))
        del source.photos[0]
    return call.studio.previews.photo(Frame.of(source))


def close(call: Call) -> None:
    call.studio.sources.close(call.path["id"])


def restore(call: Call) -> dict[str, Any]:
    return call.studio.sources.restore(call.path["id"]).described()


def icon(call: Call) -> Response:
    data = (call.source.folder / "icon").read_bytes()
    return Response(data, media_type="image/png" if data.startswith(b"\x89PNG") else "image/jpeg")


def mask(call: Call) -> Response:
    if call.source.mask is None:
        raise NotFound("this photo has no mask.")
    return FileResponse(call.source.mask)


def store_mask(call: Call) -> None:
    if call.source.kind != "photo":
        raise StyleError("only a single photo can have a mask. Open one.", "mask")
    call.source.set_mask(call.upload.read_bytes())


def download(call: Call) -> dict[str, Any] | None:
    event = call.studio.previews.download
    return {"done": event.done, "total": event.total, "unit": event.unit} if event else None


ROUTES = [
    route("POST", "/uploads", upload_photo, "open", MAX_UPLOAD_BYTES),
    route("POST", "/paintings", upload_painting, "painting", MAX_UPLOAD_BYTES),
    route("GET", "/paintings/download", download),
    route("POST", "/sources", open_path, "open"),
    route("DELETE", "/sources/{id}", close),
    route("POST", "/sources/{id}/restore", restore),
    route("GET", "/sources/{id}/icon", icon),
    route("GET", "/sources/{id}/mask", mask),
    route("PUT", "/sources/{id}/mask", store_mask, upload=_MAX_MASK_BYTES),
]
