"""Serves the page and its routes on a loopback port."""

import errno
import mimetypes
import secrets
import socket
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from style.errors import StyleError, named
from style.system.folders import data_folder
from style.web.guard import HEADERS, Guard
from style.web.routes import ROUTES
from style.web.routes.requests import error_reply
from style.web.studio import Studio
from style.web.wording import Refusal, in_page_words

DEFAULT_PORT = 8741
_PORTS_TRIED = 100
_PAGE = Path(__file__).parent / "page"


class Server:
    """Listens from the moment it is made. Without a `port`, it takes the first free one from DEFAULT_PORT."""

    def __init__(self, port: int | None = None) -> None:
        self._studio, self.token = Studio(data_folder() / "studio"), secrets.token_urlsafe(24)
        self._socket = _listen(port)
        self.port: int = self._socket.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}/?token={self.token}"
        for ending, kind in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
            mimetypes.add_type(kind, ending)  # Windows's registry may say text/plain, which browsers refuse
        routes = [*ROUTES, Mount("/", StaticFiles(directory=_PAGE, html=True))]
        app = Starlette(routes=routes, exception_handlers={HTTPException: _no_such_route})
        app.state.studio = self._studio
        config = uvicorn.Config(
            Guard(app, self.port, self.token),
            headers=list(HEADERS.items()),
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serves until Ctrl-C or `stop`, and then pauses the job."""
        # A failure here is left to the first preview, which says it in the page.
        self._studio.pools["preview"].submit(self._studio.previews.warm_up)
        with in_page_words():
            try:
                self._server.run([self._socket])
            finally:
                self._studio.close()

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(port: int | None) -> socket.socket:
    for each in range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else [port]:
        try:
            listener = socket.create_server(("127.0.0.1", each))
        except OSError as error:
            why = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small replies wait 40 ms for an ACK
            return listener
    raise StyleError(f"port {each} {why}.", "port", fix=f"Give {named('port')} another number.")


def _no_such_route(_: object, error: Any) -> Response:
    return error_reply(Refusal(error.status_code, f"{error.detail.lower()}.", "See docs/studio.md for the routes."))
