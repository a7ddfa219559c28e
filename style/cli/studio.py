"""Open the studio: a page in the browser for trying styles, and for painting photos, folders and clips."""

import argparse
import contextlib
import threading
import webbrowser

from style.cli import console, flags
from style.system.extras import require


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
    if not args.no_browser:  # in a thread, as some browsers' commands wait until they are closed
        threading.Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        server.run()
    console.say("The studio has stopped. Your photos, settings and unfinished job will be there next time.")
    return 0
