"""Routes that open and close photos, paintings, clips and folders."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps
from starlette.responses import FileResponse, Response

import style
from style.errors import StyleError
from style.options import fields
from style.web import store
from style.web.previews import THUMBNAIL_SIZE, Frame, encoded
from style.web.routes.pictures import settings_of
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, picture_reply, route
from style.web.sources import NotFound, Source

_MAX_MASK_BYTES = 20 * 10**6


def upload(call: Call) -> dict[str, Any]:
    kind = call.value("kind", fields.choice("photo", "painting"), "photo")
    source = call.studio.sources.for_upload(call.value("name", default=kind), kind == "painting")
    os.replace(call.upload, source.path)
    return _opened(call, source)


def open_path(call: Call) -> dict[str, Any]:
    path = _sample(call.value("sample")) if "sample" in call.json else call.value("path", fields.path)
    return _opened(call, call.studio.sources.for_path(path))


def _opened(call: Call, source: Source) -> dict[str, Any]:
    """Adds a source once it has proved readable."""
    try:
        with source.named_in_errors():
            if source.kind == "clip":
                source.seconds = float(style.read_frame(source.path, size=64).info["clip_seconds"] or 0)
            icon = ImageOps.fit(_first_picture(call, source), THUMBNAIL_SIZE)
        store.write_bytes(source.folder / "icon", encoded(icon)[0])
    except BaseException:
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


def sample(call: Call) -> Response:
    return picture_reply(call.studio.previews.thumbnail(Frame(_sample(call.path["name"])), settings_of(call)))


def _sample(name: str) -> Path:
    for path in style.sample_photos():
        if path.stem == name:
            return Path(path)
    raise NotFound(f"there is no sample {name}.")


ROUTES = [
    route("POST", "/uploads", upload, "open", MAX_UPLOAD_BYTES),
    route("POST", "/sources", open_path, "open"),
    route("DELETE", "/sources/{id}", close),
    route("POST", "/sources/{id}/restore", restore),
    route("GET", "/sources/{id}/icon", icon),
    route("GET", "/sources/{id}/mask", mask),
    route("PUT", "/sources/{id}/mask", store_mask, upload=_MAX_MASK_BYTES),
    route("GET", "/samples/{name}", sample, "thumbnail"),
]
