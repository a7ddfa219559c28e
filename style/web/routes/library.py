"""Routes for the styles, and for the user's library of them."""

import contextlib
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

import style
from style.errors import StyleError
from style.web.previews import Choice
from style.web.routes.pictures import settings_of
from style.web.routes.requests import Call, route, temp_folder

_MAX_STYLE_BYTES = 500 * 10**6


def list_styles(call: Call) -> list[dict[str, Any]]:
    """Lists the styles, and drops cached painters if a file has changed, as the command line may have done."""
    found = style.styles()
    files = [(info.name, info.path, info.path.stat().st_mtime_ns) for info in found]
    if not set(call.studio.style_files) <= set(files):
        call.studio.previews.forget_styles()
    call.studio.style_files = files
    return [
        {
            "name": info.name,
            "title": info.title,
            "credit": info.credit,
            "kind": info.kind,
            "refinable": info.painting is not None,
            "changed": modified // 10**6,
        }
        for info, (_, _, modified) in zip(found, files, strict=True)
    ]


def _changed(call: Call, name: str | None) -> dict[str, Any]:
    return {"name": name, "styles": list_styles(call)}


def keep(call: Call) -> dict[str, Any]:
    painter = call.studio.previews.painter(Choice.of(settings_of(call)))
    return _changed(call, style.save_style(painter, call.value("name")).name)


def import_file(call: Call) -> dict[str, Any]:
    name, path = call.value("name"), call.upload.replace(call.upload.with_suffix(".model"))
    try:
        return _changed(call, style.save_style(path, name).name)
    except StyleError as error:
        raise StyleError(str(error).replace(str(path), f"{name}.model"), error.option) from None


def rename(call: Call) -> dict[str, Any]:
    return _changed(call, style.rename_style(call.path["name"], call.value("name")).name)


def remove(call: Call) -> dict[str, Any]:
    style.remove_style(call.path["name"])
    return _changed(call, None)


def restore(call: Call) -> dict[str, Any]:
    return _changed(call, style.restore_style(call.path["name"]).name)


def export(call: Call) -> Response:
    with contextlib.ExitStack() as stack:
        path = stack.enter_context(temp_folder(call.studio)) / "style.model"
        style.export_style(call.path["name"], path)
        return FileResponse(
            path, filename=f"{call.path['name']}.model", background=BackgroundTask(stack.pop_all().close)
        )


ROUTES = [
    route("GET", "/styles", list_styles),
    route("POST", "/styles", keep),
    route("POST", "/styles/import", import_file, upload=_MAX_STYLE_BYTES),
    route("PATCH", "/styles/{name}", rename),
    route("DELETE", "/styles/{name}", remove),
    route("POST", "/styles/{name}/restore", restore),
    route("GET", "/styles/{name}/file", export),
]
