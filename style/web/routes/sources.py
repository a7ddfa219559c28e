"""Routes that open and close photos, paintings, clips and folders."""

import contextlib
import functools
import os
import shutil
from typing import Any

from PIL import Image
from starlette.responses import Response

import style
from style.errors import StyleError
from style.images.decode import read_any
from style.options import fields
from style.web import store
from style.web.previews import THUMBNAIL_WIDTH, Choice, Frame, cropped, encoded
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, route
from style.web.sources import NotFound, Source

_MAX_MASK_BYTES = 20 * 10**6


def upload(painting: bool, call: Call) -> dict[str, Any]:
    source = Source.for_upload(call.studio.sources.new_folder(), call.value("name", default="the picture"), painting)
    source.folder.mkdir()
    os.replace(call.upload, source.path)
    return _add(call, source)


def open_path(call: Call) -> dict[str, Any]:
    sources = call.studio.sources
    if "sample" in call.json:
        return _add(call, sources.for_sample(call.value("sample")))
    return _add(call, sources.for_path(call.value("path", fields.path)))


def _add(call: Call, source: Source) -> dict[str, Any]:
    """Adds a source once it has proved readable, and a painting once it has given a style."""
    try:
        if source.kind == "clip":
            source.seconds = float(style.read_frame(source.path, size=64).info["clip_seconds"] or 0)
        if source.kind == "painting":
            call.studio.previews.painter(Choice(source.path, None))
            icon = cropped(read_any(source.path, 3 * THUMBNAIL_WIDTH), 2 * THUMBNAIL_WIDTH)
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


def mask(option: str, call: Call) -> Response:
    if option not in call.source.masks:
        raise NotFound("this photo has no mask.")
    return Response(call.source.masks[option].read_bytes(), media_type="image/png")


def store_mask(option: str, call: Call) -> None:
    if call.source.kind != "photo":
        raise StyleError("only a single photo can have a mask.", "mask", fix="Open one.")
    call.source.set_mask(option, call.upload.read_bytes())


def reading(call: Call) -> dict[str, Any]:
    """What a painting decides by itself: its medium, and where its dials rest."""
    model = call.studio.previews.painter(Choice(call.source.path, None)).model
    return {"medium": model.medium, **model.about["prediction"]}


def download(call: Call) -> dict[str, Any] | None:
    event = call.studio.previews.download
    return {"done": event.done, "total": event.total, "unit": event.unit} if event else None


ROUTES = [
    route("POST", "/uploads", functools.partial(upload, False), "open", MAX_UPLOAD_BYTES),
    route("POST", "/paintings", functools.partial(upload, True), "painting", MAX_UPLOAD_BYTES),
    route("GET", "/paintings/download", download),
    route("POST", "/sources", open_path, "open"),
    route("DELETE", "/sources/{id}", close),
    route("POST", "/sources/{id}/restore", restore),
    route("GET", "/sources/{id}/icon", icon),
    route("GET", "/sources/{id}/mask", functools.partial(mask, "mask")),
    route("PUT", "/sources/{id}/mask", functools.partial(store_mask, "mask"), upload=_MAX_MASK_BYTES),
]
PAGE_ROUTES = [
    route("GET", "/sources/{id}/detail-mask", functools.partial(mask, "detail")),
    route("PUT", "/sources/{id}/detail-mask", functools.partial(store_mask, "detail"), upload=_MAX_MASK_BYTES),
    route("GET", "/sources/{id}/reading", reading, "painting"),
]
