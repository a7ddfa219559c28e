"""Routes for the studio as a whole, and for this computer's folders and devices."""

from pathlib import Path
from typing import Any

import platformdirs
from starlette.responses import Response

import style
from style.options import fields
from style.options.model import DEFAULT_STYLE
from style.version import __version__
from style.web import browse, store
from style.web.previews import THUMBNAIL_WIDTH, cropped
from style.web.routes.library import list_styles
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, picture_reply, route


def state(call: Call) -> dict[str, Any]:
    return {
        "version": __version__,
        "styles": list_styles(call),
        "default_style": DEFAULT_STYLE,
        "samples": [path.stem for path in style.sample_photos()],
        "sources": [source.described() for source in call.studio.sources.all()],
        "settings": store.read_record(call.studio.folder / "settings.json") or {},
        "job": call.studio.jobs.described(),
        "max_upload_bytes": MAX_UPLOAD_BYTES,
    }


def store_settings(call: Call) -> None:
    store.write_record(call.studio.folder / "settings.json", call.json)


def folders(call: Call) -> dict[str, Any]:
    pictures = platformdirs.user_pictures_path()
    return browse.listing(call.value("path", fields.path, pictures if pictures.is_dir() else Path.home()))


def example(call: Call) -> Response:
    """A small picture of a photo, by which to know its folder."""
    return picture_reply(cropped(call.studio.previews.read(call.value("path", fields.path), THUMBNAIL_WIDTH), 200))


def devices(call: Call) -> dict[str, Any]:
    return dict(style.check_devices(measure=False))


ROUTES = [
    route("GET", "/state", state),
    route("PUT", "/settings", store_settings),
    route("GET", "/folders", folders),
    route("GET", "/folders/example", example, "thumbnail"),
    route("GET", "/devices", devices),
]
