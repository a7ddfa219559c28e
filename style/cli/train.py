"""Learn a new style from one painting. Stop at any time; the same command carries on."""

import argparse
import contextlib
import signal
import threading
from collections.abc import Iterator

import style
from style.cli import console, flags
from style.options.command import quoted
from style.options.train import TrainOptions
from style.system.mpi import rank_and_count

EXAMPLES = """examples:
  %(prog)s -s painting.jpg --preview my_photo.jpg
  %(prog)s -s painting.jpg -d my_photos/ -o bold --style_size 900 --minutes 10 -g 0"""


def add_flags(parser: flags.Parser) -> None:
    parser.usage = "%(prog)s -s PAINTING [-o NAME] [--minutes N] [more flags]"
    flags.add_options(parser, TrainOptions, "style_image", "output", "preview", "minutes", "device", "overwrite")
    look = "medium", "style_size", "amount", "lambda_style", "lambda_feat", "initmodel", "dataset", "credit"
    flags.add_options(parser.add_argument_group("the style"), TrainOptions, *look)
    flags.add_other_options(parser, {"the run, and upstream's flags": TrainOptions})


@contextlib.contextmanager
def _stopping_gently() -> Iterator[threading.Event]:
    """The first Ctrl-C or termination sets the event; a second one interrupts at once."""
    stop = threading.Event()

    def ask(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    previous = {kind: signal.signal(kind, ask) for kind in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for kind, handler in previous.items():
            signal.signal(kind, handler)


def run(args: argparse.Namespace) -> int:
    options = flags.given(args, TrainOptions)
    if "style_image" not in options:
        raise flags.UsageError("there is no painting to learn from. Give one with -s.")
    say = console.say if rank_and_count()[0] == 0 else lambda _: None
    try:
        with console.Display() as display, _stopping_gently() as stop:
            model = style.train(options.pop("style_image"), progress=display, cancel=stop, **options)["model"]
    except style.Cancelled as stopped:
        say(f"Training {stopped} The same command carries on.")
        return 130
    say(f"The style is {model}. Paint with: -m {quoted(model)}")
    return 0
