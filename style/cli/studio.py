"""Open the studio: a page in the browser for trying styles, and for painting photos, folders and clips."""

import argparse
import contextlib
import html
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path

from style.cli import console, flags
from style.system.extras import require
from style.system.files import remove

_REDIRECT_SECONDS = 60  # for a browser to start


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument(
        "--port", type=flags.number(int, 0, 65_535), help="default: 8741 or the next free one; 0 takes any free one"
    )
    parser.add_argument("--no_browser", action="store_true", help="only print the page's address")


def run(args: argparse.Namespace) -> int:
    for module in ("starlette", "uvicorn"):
        require(module, "studio", "the studio")
    from style.web.server import Server

    server = Server(args.port)
    console.say(f"The studio is at {server.address}")
    console.say("Leave this window open while you work. Ctrl-C quits.")
    with contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        if not args.no_browser:
            _open_in_browser(server.address, stack)
        server.run()
    console.say("The studio has stopped. Your photos, settings and unfinished job will be there next time.")
    return 0


def _open_in_browser(address: str, stack: contextlib.ExitStack) -> None:
    """Opens the page without showing its token to other users, who on Linux can read every program's arguments.

    There the browser gets a private file that leads on to the page. It lies in the home folder, unhidden, as that is
    all that a browser from a snap may read, and it goes after a minute or with `stack`.
    """
    if sys.platform not in ("win32", "darwin"):
        try:
            descriptor, name = tempfile.mkstemp(".html", "chainer-style-", Path.home())
        except OSError:
            return  # the address is printed
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(address)}">')
        address, removal = Path(name).as_uri(), threading.Timer(_REDIRECT_SECONDS, remove, [Path(name)])
        stack.callback(remove, Path(name))
        stack.callback(removal.cancel)
        removal.start()
    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()  # some wait until they are closed
