"""Routes that open and close photos, paintings, clips and folders."""

import contextlib
from functools import partial
from typing import Any

from PIL import Image
from starlette.responses import Response

import style
from style.errors import StyleError
from style.images.decode import read_any
from style.options import ModelOptions, fields
from style.web import store
from style.web.previews import THUMBNAIL_WIDTH, cropped, encoded
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, route
from style.web.sources import Source
from style.web.wording import Refusal

_MAX_MASK_BYTES = 20 * 10**6


def upload(call: Call, is_painting: bool = False) -> dict[str, Any]:
    return _add(call, call.uploaded_source(call.value("name", default="the picture"), is_painting))


def open_path(call: Call) -> dict[str, Any]:
    if "sample" in call.json:
        return _add(call, call.sources.for_sample(call.value("sample")))
    return _add(call, call.sources.for_path(call.value("path", fields.path)))


def _add(call: Call, source: Source) -> dict[str, Any]:
    """Adds a source once it has proved readable, and a painting once it has given a style."""
    if source.kind == "clip":
        source.seconds = float(style.read_frame(source.path, size=64).info["clip_seconds"] or 0)
    if source.kind == "painting":
        call.previews.painter(ModelOptions(style_image=source.path))
        icon = cropped(read_any(source.path, 3 * THUMBNAIL_WIDTH), 2 * THUMBNAIL_WIDTH)
    else:
        icon = cropped(_first_picture(call, source))
    store.write_bytes(source.folder / "icon", encoded(icon)[0])
    call.sources.add(source)
    return source.describe()


def _first_picture(call: Call, source: Source) -> Image.Image:
    """What a source is shown with first. A folder forgets the photos before its first readable one."""
    while len(source.photos) > 1:
        with contextlib.suppress(StyleError):
            return call.previews.photo(source.frame())
        del source.photos[0]
    return call.previews.photo(source.frame())


def icon(call: Call) -> Response:
    data = (call.source.folder / "icon").read_bytes()
    return Response(data, media_type="image/png" if data.startswith(b"\x89PNG") else "image/jpeg")


def mask(option: str, call: Call) -> Response:
    if option not in call.source.masks:
        raise Refusal(404, "this photo has no mask.")
    return Response(call.source.masks[option].read_bytes(), media_type="image/png")


def store_mask(option: str, call: Call) -> None:
    call.source.set_mask(option, call.upload.read_bytes())


def reading(call: Call) -> dict[str, Any]:
    """What a painting decides by itself: its medium, and where its dials rest."""
    model = call.previews.painter(ModelOptions(style_image=call.source.path)).model
    return {"medium": model.medium, **model.about["prediction"]}


ROUTES = [
    route("POST", "/uploads", upload, "open", MAX_UPLOAD_BYTES),
    route("POST", "/paintings", partial(upload, is_painting=True), "painting", MAX_UPLOAD_BYTES),
    route("GET", "/paintings/download", lambda call: call.previews.download),
    route("POST", "/sources", open_path, "open"),
    route("DELETE", "/sources/{id}", lambda call: call.sources.close(call.source)),
    route("POST", "/sources/{id}/restore", lambda call: call.sources.restore(call.path["id"]).describe()),
    route("GET", "/sources/{id}/icon", icon),
    route("GET", "/sources/{id}/mask", partial(mask, "mask")),
    route("PUT", "/sources/{id}/mask", partial(store_mask, "mask"), upload=_MAX_MASK_BYTES),
]
PAGE_ROUTES = [
    route("GET", "/sources/{id}/detail-mask", partial(mask, "detail")),
    route("PUT", "/sources/{id}/detail-mask", partial(store_mask, "detail"), upload=_MAX_MASK_BYTES),
    route("GET", "/sources/{id}/reading", reading, "painting"),
]
