"""Routes for the styles, and for the user's library of them."""

from collections.abc import Callable
from typing import Any

from starlette.responses import FileResponse, Response
from starlette.routing import Route

import style
from style import StyleInfo
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, route
from style.weights import catalog

_MAX_STYLE_BYTES = 500 * 10**6


def library_lists() -> dict[str, Any]:
    """The records of all `styles`, and of the `removed` ones."""
    removed = [{"id": old.id, "name": old.name, "removed": old.removed.timestamp()} for old in style.removed_styles()]
    return {"styles": list(map(_describe, style.styles())), "removed": removed}


def _describe(info: StyleInfo) -> dict[str, Any]:
    record = {name: getattr(info, name) for name in ("name", "title", "credit", "kind")}
    return record | {"refinable": info.painting is not None, "changed": info.path.stat().st_mtime_ns // 10**6}


def _change(method: str, path: str, function: Callable[[Call], object], upload: int = 0) -> Route:
    """A route that changes the library. It gives the new lists, and the name of any style that `function` returns."""

    def answer(call: Call) -> dict[str, Any]:
        result = function(call)
        return {"name": result.name if isinstance(result, StyleInfo) else None, **library_lists()}

    return route(method, path, answer, upload=upload)


def keep(call: Call) -> StyleInfo:
    return style.save_style(call.previews.painter(call.settings.model), call.value("name"))


def import_file(call: Call) -> StyleInfo:
    return style.save_style(call.uploaded_source(f"{call.value('name')}.model").path, call.value("name"))


def attach(call: Call) -> StyleInfo:
    return style.attach_painting(call.path["name"], call.uploaded_source(call.value("name")).path)


def rename(call: Call) -> StyleInfo:
    renamed = style.rename_style(call.path["name"], call.value("name"))
    call.jobs.follow_rename(call.path["name"], renamed.name)
    return renamed


def export(call: Call) -> Response:
    return FileResponse(catalog.find(call.path["name"]), filename=f"{call.path['name']}.model")


ROUTES = [
    route("GET", "/styles", lambda _: library_lists()["styles"]),
    route("GET", "/styles/{name}/file", export),
    _change("POST", "/styles", keep),
    _change("POST", "/styles/import", import_file, _MAX_STYLE_BYTES),
    _change("PATCH", "/styles/{name}", rename),
    _change("DELETE", "/styles/{name}", lambda call: style.remove_style(call.path["name"])),
    _change("POST", "/styles/{name}/restore", lambda call: style.restore_style(call.path["name"])),
]
PAGE_ROUTES = [
    _change("POST", "/styles/{name}/painting", attach, MAX_UPLOAD_BYTES),
    _change("DELETE", "/removed-styles", lambda _: style.empty_removed_styles()),
]
