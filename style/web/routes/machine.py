"""Routes for the studio as a whole, and for this computer's folders and devices."""

import contextlib
from pathlib import Path
from typing import Any

import platformdirs
from PIL import Image

import style
from style import formats
from style.images.decode import read_any
from style.options import ModelOptions, StyleOptions, fields
from style.options.model import DEFAULT_STYLE, MEDIA, USUAL_STYLE_SIZE
from style.version import __version__
from style.web import browse
from style.web.previews import THUMBNAIL_WIDTH, cropped
from style.web.routes.library import library_lists
from style.web.routes.requests import MAX_UPLOAD_BYTES, STROKE_SCALES, Call, route
from style.web.worker import Worker
from style.weights import catalog

_EXAMPLE_WIDTH = 200
_FORMAT_NAMES = {"WEBP": "WebP", "HEIF": "HEIC", "WEBM": "WebM"}


def state(call: Call) -> dict[str, Any]:
    return {
        "version": __version__,
        **library_lists(),
        "default_style": DEFAULT_STYLE,
        "samples": [path.stem for path in style.sample_photos()],
        "sources": [source.describe() for source in call.sources.all()],
        "settings": call.studio.settings(),
        "job": call.jobs.describe(),
        "max_upload_bytes": MAX_UPLOAD_BYTES,
    }


def claim(call: Call) -> dict[str, Any]:
    """Makes the caller the one tab in use. Gives the state, what the controls offer, and any word of old records."""
    call.studio.claim(call.tab or "")
    reply = {**state(call), "sliders": _sliders(), "formats": _formats(), "media": MEDIA}
    reply["notices"], call.studio.store.notices = call.studio.store.notices, []
    return reply


def _sliders() -> dict[str, Any]:
    """The range of each option that is a number, and where its slider rests."""
    usual = vars(StyleOptions()) | {"style_size": USUAL_STYLE_SIZE, "amount": 1}
    declared = StyleOptions.declarations() | ModelOptions.declarations()
    sliders = {name: {"range": each.range, "usual": usual.get(name)} for name, each in declared.items() if each.range}
    return sliders | {"stroke_scale": {"range": STROKE_SCALES, "usual": 1}}


def _formats() -> dict[str, Any]:
    """What the save dialog offers."""

    def entry(ending: str, name: str, lossy: bool, codec: str | None = None) -> dict[str, Any]:
        return {"ending": ending[1:], "name": _FORMAT_NAMES.get(name, name), "lossy": lossy, "codec": codec}

    clips = [entry(ending, ending[1:].upper(), True) for ending in formats.CONTAINERS]
    pictures = [entry(each.extensions[0], each.name, each.lossy) for each in formats.FORMATS]
    return {"pictures": pictures, "clips": [*clips, entry(".mov", "ProRes 422", False, "prores422")]}


def pulse(call: Call) -> dict[str, Any]:
    """The job, and a stamp that changes with the styles and the open sources."""
    styles = tuple((path, path.stat().st_mtime_ns) for path in catalog.styles().values())
    others = [source.id for source in call.sources.all()] + [each.id for each in style.removed_styles()]
    return {"job": call.jobs.describe(), "stamp": str(hash((*styles, *others)))}


def folders(call: Call) -> dict[str, Any]:
    pictures = platformdirs.user_pictures_path()
    return browse.listing(call.value("path", fields.path, pictures if pictures.is_dir() else Path.home()))


def free_name(call: Call) -> str:
    return browse.free_name(call.value("path", fields.path), call.value("name"), call.value("ending"))


def example(call: Call) -> Image.Image:
    """A small picture of a photo, by which to know its folder."""
    return cropped(read_any(call.value("path", fields.path), THUMBNAIL_WIDTH), _EXAMPLE_WIDTH)


def devices(measure: bool) -> dict[str, Any]:
    with contextlib.closing(Worker()) as worker:
        return worker.call(style.check_devices, measure=measure)


ROUTES = [
    route("GET", "/state", state),
    route("PUT", "/settings", lambda call: call.studio.store_settings(call.json)),
    route("GET", "/folders", folders),
    route("GET", "/folders/example", example, "thumbnail"),
    route("GET", "/devices", lambda _: devices(measure=False), "devices"),
]
PAGE_ROUTES = [
    route("POST", "/tab", claim),
    route("GET", "/pulse", pulse),
    route("GET", "/folders/free", free_name),
    route("GET", "/devices/speeds", lambda _: devices(measure=True), "devices"),
]
