"""What the routes share: bodies within their limits, parameters, queues and replies."""

import contextlib
import functools
import json
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

from PIL import Image
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from style.errors import StyleError, named
from style.options import fields
from style.web.previews import encoded
from style.web.sources import Source
from style.web.studio import Studio

MAX_UPLOAD_BYTES = 4 * 10**9  # a 200-megapixel TIFF with four float channels is 3.2 GB
MAX_JSON_BYTES = 10**5


class TooLarge(StyleError):
    """A body is over its limit."""


class Call:
    """One request, with its body read. A route's function takes one, in a worker thread."""

    def __init__(self, request: Request) -> None:
        self.studio: Studio = request.app.state.studio
        self.query, self.path = request.query_params, request.path_params
        self.tab = request.headers.get("x-tab")
        self.json: dict[str, Any] = {}
        self.upload = Path()  # holds the body, for a route that takes a file

    @property
    def source(self) -> Source:
        sources = self.studio.sources
        return sources.for_sample(self.path["sample"]) if "sample" in self.path else sources[self.path["id"]]

    def uploaded_source(self, name: str) -> Source:
        """The body as a file that messages call `name`, for as long as the caller holds it."""
        source = Source.for_upload(self.upload.parent, name)
        self.upload.replace(source.path)
        return source

    def value(self, name: str, parse: fields.Parser = fields.text, default: Any = None) -> Any:
        """A parameter from the JSON body or the address."""
        return checked(name, self.json.get(name, self.query.get(name, default)), parse)


def checked(name: str, given: object, parse: fields.Parser) -> Any:
    try:
        return fields.Declaration(parse, "").checked(given)
    except ValueError as error:
        raise StyleError(f"{named(name)}: {error}.", name) from None


def route(method: str, path: str, function: Callable[[Call], Any], queue: str = "", upload: int = 0) -> Route:
    """A route under /api. It takes a file of up to `upload` bytes, or else JSON, and waits its turn in `queue`."""

    async def endpoint(request: Request) -> Response:
        call = Call(request)
        with contextlib.ExitStack() as stack:
            if upload:
                call.upload = stack.enter_context(temp_folder(call.studio)) / "upload"
                with call.upload.open("wb") as file:
                    async for chunk in _body(request, upload):
                        await run_in_threadpool(file.write, chunk)
            elif method != "GET":
                call.json = await _json(request)
            if path != "/tab":
                call.studio.check_tab(call.tab)
            work = functools.partial(function, call)
            result = await (call.studio.queues[queue].run(request, work) if queue else run_in_threadpool(work))
        return result if isinstance(result, Response) else json_reply(result)

    return Route(f"/api{path}", endpoint, methods=[method])


@contextlib.contextmanager
def temp_folder(studio: Studio) -> Iterator[Path]:
    """A folder beside the sources, so that a file can be renamed into one. The next start sweeps up leftovers."""
    (studio.folder / "sources").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=studio.folder / "sources", ignore_cleanup_errors=True) as name:
        yield Path(name)


async def _body(request: Request, limit: int) -> AsyncIterator[bytes]:
    size = f"{limit / 10**9:g} GB" if limit >= 10**9 else f"{limit / 10**6:g} MB"
    refusal = TooLarge(f"that is larger than {size}, the most that can be sent here.", fix="Use a smaller file.")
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
        if isinstance(parsed := json.loads(body or b"{}"), dict):
            return parsed
    raise StyleError("the body is not a JSON object.", fix="Send one, or nothing.")


def json_reply(content: object, status: int = 200) -> Response:
    """Escapes all but ASCII, as a file name may hold bytes that are no text."""
    return Response(json.dumps(content), status, media_type="application/json")


def picture_reply(image: Image.Image, headers: dict[str, str] | None = None) -> Response:
    data, media_type = encoded(image)
    return Response(data, headers=headers, media_type=media_type)
