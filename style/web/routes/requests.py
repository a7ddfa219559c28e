"""What the routes share: bodies within their limits, parameters, queues and replies."""

import asyncio
import contextlib
import functools
import json
import re
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from PIL import Image
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from style import formats
from style.errors import StyleError
from style.options import fields
from style.options.strokes import stroke_scale
from style.web.previews import encoded
from style.web.settings import Settings, from_query
from style.web.sources import Source, Still
from style.web.studio import Studio
from style.web.wording import Refusal, explain

MAX_UPLOAD_BYTES = 4 * 10**9  # a 200-megapixel TIFF with four float channels is 3.2 GB
MAX_JSON_BYTES = 10**5
STROKE_SCALES = 0.6, 3  # the ends of the page's slider


class Call:
    """One request, with its body read. A route's function takes one, in a worker thread."""

    def __init__(self, request: Request) -> None:
        self.studio: Studio = request.app.state.studio
        self.sources, self.previews, self.jobs = self.studio.sources, self.studio.previews, self.studio.jobs
        self.query, self.path, self.tab = request.query_params, request.path_params, request.headers.get("x-tab")
        self.json: dict[str, Any] = {}
        self.folder = self.sources.new_folder()  # for its files. It is deleted afterwards, unless it becomes a source
        self.upload = self.folder / "upload"  # the body, for a route that takes a file

    def value(self, name: str, parse: fields.Parser = fields.text, default: Any = None) -> Any:
        """A parameter from the JSON body or the address."""
        return fields.checked(name, self.json.get(name, self.query.get(name, default)), parse)

    def uploaded_source(self, name: str, is_painting: bool = False) -> Source:
        """The body as a source. The user's `name` for it is only shown, and never part of a path."""
        ending = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
        kind: Any = "painting" if is_painting else "clip" if formats.is_video(Path(name)) else "photo"
        source = Source(self.folder, kind, name, f"{kind}{ending[0] if ending else ''}")
        self.upload.replace(source.path)
        return source

    @functools.cached_property
    def source(self) -> Source:
        """The source or the sample that the address names."""
        return self.sources.for_sample(self.path["sample"]) if "sample" in self.path else self.sources[self.path["id"]]

    def frame(self, source: Source | None = None) -> Still:
        """The frame that `at` chooses, by default of the address's source."""
        return (source or self.source).frame(self.value("at", fields.number(float, 0), 0))

    @functools.cached_property
    def settings(self) -> Settings:
        """The options under "options" in the JSON body, or else in the address."""
        given = self.json.get("options", {}) if self.json else from_query(self.query, "at", "box", "name", "width")
        if not isinstance(given, dict):
            raise StyleError("the options are no JSON object.", "options", fix="Send them as one.")
        if "id" in self.path and "stroke_scale" in given:
            times = fields.checked("stroke_scale", given.pop("stroke_scale"), fields.number(float, *STROKE_SCALES))
            given["stroke"] = self._stroke(times)
        return Settings.parse(given, self.sources)

    def _stroke(self, times: float) -> float | str:
        """The `stroke` for the page's slider: a multiple of "auto", or for a clip of the command's default."""
        if not self.source.is_moving:
            return f"auto:{times}"
        width, height = self.previews.size(self.source.frame())
        return round(times * stroke_scale(width * height, None, is_clip=True), 4)


def route(method: str, path: str, function: Callable[[Call], Any], queue: str = "", upload: int = 0) -> Route:
    """A route under /api. It takes a file of up to `upload` bytes, or else JSON, and waits its turn in `queue`.

    `function` returns what `_reply` takes.
    """

    async def answer(request: Request, call: Call) -> Response:
        if upload:
            call.folder.mkdir(parents=True)
            with call.upload.open("wb") as file:
                async for chunk in _body(request, upload):
                    await run_in_threadpool(file.write, chunk)
        elif method != "GET":
            call.json = await _json(request)
        if path != "/tab":
            call.studio.check_tab(call.tab)
        if not queue:
            return await run_in_threadpool(lambda: _reply(function(call)))
        async with call.studio.turns[queue]:
            if await request.is_disconnected():
                raise ClientDisconnect
            return await asyncio.wrap_future(call.studio.pools[queue].submit(lambda: _reply(function(call))))

    async def endpoint(request: Request) -> Response:
        call = Call(request)
        try:
            reply = await answer(request, call)
        except ClientDisconnect:
            reply = Response(status_code=499)  # which nobody reads
        except Exception as error:
            reply = error_reply(explain(error))
        if isinstance(reply, FileResponse):  # its file may lie in the folder
            reply.background = BackgroundTask(call.sources.tidy, call.folder)
        else:
            call.sources.tidy(call.folder)
        return reply

    return Route(f"/api{path}", endpoint, methods=[method])


async def _body(request: Request, limit: int) -> AsyncIterator[bytes]:
    size = f"{limit / 10**9:g} GB" if limit >= 10**9 else f"{limit / 10**6:g} MB"
    refusal = Refusal(413, f"that is larger than {size}, the most that can be sent here.", "Use a smaller file.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    async for chunk in request.stream():
        limit -= len(chunk)
        if limit < 0:
            raise refusal
        yield chunk


async def _json(request: Request) -> dict[str, Any]:
    body = b"".join([chunk async for chunk in _body(request, MAX_JSON_BYTES)])
    with contextlib.suppress(ValueError, RecursionError):
        parsed = json.loads(body or b"{}")
        json.dumps(parsed, allow_nan=False)  # NaN is no JSON, and stored settings that held it would be set aside
        if isinstance(parsed, dict):
            return parsed
    raise StyleError("the body is not a JSON object.", fix="Send one, or nothing.")


def _reply(result: object, status: int = 200) -> Response:
    """A response as it is, an image as a picture, and all else as JSON."""
    if isinstance(result, Response):
        return result
    if isinstance(result, Image.Image):
        return picture_reply(result)
    # Not JSONResponse, which fails on a file name whose bytes are no text.
    return Response(json.dumps(result), status, media_type="application/json")


def picture_reply(image: Image.Image, headers: dict[str, str] | None = None) -> Response:
    data, media_type = encoded(image)
    return Response(data, headers=headers, media_type=media_type)


def error_reply(error: StyleError) -> Response:
    return _reply({"error": str(error), "option": error.option}, error.status if isinstance(error, Refusal) else 400)
