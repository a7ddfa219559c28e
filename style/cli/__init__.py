"""The commands: flags, messages, progress and exit codes. Nothing outside this package prints or exits."""

import importlib
import os
import sys

from style.cli import console
from style.cli.flags import Parser, UsageError, spelt
from style.errors import Cancelled, StyleError, reason, spelling
from style.system import mpi
from style.version import __version__

COMMANDS = {
    "generate": "paint photos, folders or videos",
    "train": "learn a new style from one painting",
    "styles": "list the styles, or try them all on a photo",
    "doctor": "check the GPU and measure each device",
    "export": "write a style as an ONNX file",
}
FAILED, BAD_USAGE, INTERRUPTED = 1, 2, 130


def main(arguments: list[str] | None = None, command: str | None = None) -> int:
    """Runs `command`, or the one that `arguments` begins with, and returns the exit status."""
    console.prepare()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we share the cores ourselves, and its idle threads spin
    try:
        with spelling(spelt):
            return _run(sys.argv[1:] if arguments is None else arguments, command)
    except UsageError as error:
        message, status = f"error: {error}", BAD_USAGE
    except (KeyboardInterrupt, Cancelled):
        message, status = "Stopped. Finished work is kept; run the same command to carry on.", INTERRUPTED
    except StyleError as error:
        message, status = f"error: {error}", FAILED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return FAILED
    except OSError as error:
        message, status = f"error: {error.filename or 'a file'}: {reason(error)}. Check the path and the disk.", FAILED
    except Exception:
        if "mpi4py.MPI" not in sys.modules:
            raise
        sys.excepthook(*sys.exc_info())
        message, status = "error: this rank failed.", FAILED
    console.warn(message)
    mpi.abort(status)
    return status


def _run(arguments: list[str], command: str | None) -> int:
    program = f"{command}.py"
    if command is None:
        listing = "commands:\n" + "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items())
        parser = Parser("chainer-style", "Fast neural style transfer.", listing)
        parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those below; each has --help")
        parser.add_argument("--version", action="version", version=__version__)
        command, arguments = parser.parse_args(arguments[:1] or ["--help"]).command, arguments[1:]
        program = f"chainer-style {command}"
    module = importlib.import_module(f"style.cli.{command}")
    parser = Parser(program, module.__doc__, getattr(module, "EXAMPLES", None))
    parser.add_argument("--version", action="version", version=__version__)
    module.add_flags(parser)
    flags = parser.parse_intermixed_args(arguments)
    from style.images.decode import allow_large_files

    allow_large_files()
    return int(module.run(flags))
