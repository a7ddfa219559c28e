"""The commands: flags, messages, progress and exit codes. Nothing outside this package prints or exits."""

import importlib
import os
import signal
import sys

from style.cli import console
from style.cli.flags import Parser, UsageError
from style.errors import Cancelled, StyleError, reason, spelling
from style.options.command import command_line, flag
from style.system import mpi
from style.system.files import advice, short_path
from style.system.memory import is_out_of_memory
from style.version import __version__

COMMANDS = {
    "studio": "do everything in a browser page",
    "generate": "paint photos, folders or videos",
    "train": "learn a new style from one painting",
    "styles": "list the styles, or try them all on a photo",
    "info": "print the settings that a picture was painted with",
    "library": "keep, list, share and remove your own styles",
    "doctor": "check the GPU and measure each device",
    "export": "write a style as an ONNX file",
}
FAILED, BAD_USAGE, INTERRUPTED = 1, 2, 130


def main(arguments: list[str] | None = None, command: str | None = None) -> int:
    """Runs `command`, or the one that `arguments` begins with, and returns the exit status."""
    console.prepare()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we share the cores ourselves, and its idle threads spin
    try:
        with spelling(flag, short_path):
            status = _run(sys.argv[1:] if arguments is None else arguments, command)
        for failure in console.output_failures:
            if not isinstance(failure, BrokenPipeError):  # as after `| head`, which needs no message
                console.warn(f"error: cannot write standard output: {reason(failure)}. The work itself is done.")
        return FAILED if console.output_failures else status
    except UsageError as error:
        message, status = f"error: {error}", BAD_USAGE
    except (KeyboardInterrupt, Cancelled):
        if arguments is None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # one more Ctrl-C ends the wait for busy threads
        message, status = "Stopped. Finished work is kept; run the same command to carry on.", INTERRUPTED
    except StyleError as error:
        message, status = f"error: {error}", FAILED
    except Exception as error:
        message, status = _unexpected(error), FAILED
    console.warn(message)
    mpi.abort(status)
    return status


def _unexpected(error: Exception) -> str:
    """The message for a fault of the machine. A fault of ours keeps its traceback."""
    if is_out_of_memory(error):
        return "error: out of memory. Close other programs, and run the same command again."
    if isinstance(error, OSError):
        return f"error: {error.filename or 'a file'}: {reason(error)}. {advice(error, None, 'use another place')}"
    if "mpi4py.MPI" not in sys.modules:
        raise error
    sys.excepthook(*sys.exc_info())
    return "error: this rank failed."


def _run(arguments: list[str], command: str | None) -> int:
    program = f"{command}.py"
    if command is None:
        listing = "commands:\n" + "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items())
        parser = Parser("chainer-style", "Fast neural style transfer.", listing)
        parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those below; each has --help")
        parser.add_argument("--version", action="version", version=__version__)
        if arguments and arguments[0] not in COMMANDS and os.path.exists(arguments[0]):
            meant = command_line("chainer-style", "generate", *arguments)
            raise UsageError(f"{arguments[0]} is not a command. To paint it, run: {meant}")
        command, arguments = parser.parse_args(arguments[:1] or ["--help"]).command, arguments[1:]
        program = f"chainer-style {command}"
    parser = command_parser(command, program)
    # Flags may stand between the files, but argparse cannot allow that beside subcommands.
    args = parser.parse_args(arguments) if command == "library" else parser.parse_intermixed_args(arguments)
    for note in () if getattr(args, "quiet", False) else getattr(args, "notes", ()):
        console.warn(f"note: {note}")
    from style.images.decode import allow_large_files

    allow_large_files()
    return int(args.run(args))


def command_parser(command: str, program: str = "chainer-style") -> Parser:
    """The flags of one command. What it parses holds the command's `run`."""
    module = importlib.import_module(f"style.cli.{command}")
    parser = Parser(program, module.__doc__, getattr(module, "EXAMPLES", None))
    parser.add_argument("--version", action="version", version=__version__)
    parser.set_defaults(run=module.run)
    module.add_flags(parser)
    return parser
