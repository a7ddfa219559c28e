"""Routes for the styles, and for the user's library of them."""

from typing import Any

from starlette.responses import FileResponse, Response

import style
from style.web.previews import Choice
from style.web.routes.pictures import settings_of
from style.web.routes.requests import MAX_UPLOAD_BYTES, Call, route
from style.weights import catalog

_MAX_STYLE_BYTES = 500 * 10**6


def list_styles(_: Call | None = None) -> list[dict[str, Any]]:
    return [
        {
            "name": info.name,
            "title": info.title,
            "credit": info.credit,
            "kind": info.kind,
            "refinable": info.painting is not None,
            "changed": info.path.stat().st_mtime_ns // 10**6,
        }
        for info in style.styles()
    ]


def library_lists() -> dict[str, Any]:
    removed = [
        {"id": each.id, "name": each.name, "removed": each.removed.timestamp()} for each in style.removed_styles()
    ]
    return {"styles": list_styles(), "removed": removed}


def _changed(name: str | None) -> dict[str, Any]:
    return {"name": name, **library_lists()}


def keep(call: Call) -> dict[str, Any]:
    painter = call.studio.previews.painter(Choice.of(settings_of(call)))
    return _changed(style.save_style(painter, call.value("name")).name)


def import_file(call: Call) -> dict[str, Any]:
    source = call.uploaded_source(f"{call.value('name')}.model")
    return _changed(style.save_style(source.path, call.value("name")).name)


def attach(call: Call) -> dict[str, Any]:
    source = call.uploaded_source(call.value("name"))
    return _changed(style.attach_painting(call.path["name"], source.path).name)


def rename(call: Call) -> dict[str, Any]:
    name = style.rename_style(call.path["name"], call.value("name")).name
    call.studio.jobs.follow_rename(call.path["name"], name)
    return _changed(name)


def remove(call: Call) -> dict[str, Any]:
    style.remove_style(call.path["name"])
    return _changed(None)


def restore(call: Call) -> dict[str, Any]:
    return _changed(style.restore_style(call.path["name"]).name)


def empty_removed(_: Call) -> dict[str, Any]:
    style.empty_removed_styles()
    return _changed(None)


def export(call: Call) -> Response:
    return FileResponse(catalog.find(call.path["name"]), filename=f"{call.path['name']}.model")


ROUTES = [
    route("GET", "/styles", list_styles),
    route("POST", "/styles", keep),
    route("POST", "/styles/import", import_file, upload=_MAX_STYLE_BYTES),
    route("PATCH", "/styles/{name}", rename),
    route("DELETE", "/styles/{name}", remove),
    route("POST", "/styles/{name}/restore", restore),
    route("GET", "/styles/{name}/file", export),
]
PAGE_ROUTES = [
    route("POST", "/styles/{name}/painting", attach, upload=MAX_UPLOAD_BYTES),
    route("DELETE", "/removed-styles", empty_removed),
]
