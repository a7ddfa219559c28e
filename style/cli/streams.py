"""Lets `-` stand for standard input and standard output, by way of temporary files."""

import contextlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from style import formats
from style.cli import console
from style.cli.flags import UsageError
from style.errors import PathLike, StyleError, reason
from style.options import fields
from style.system.files import short_path
from style.system.scan import expand

DASH = "-"
# A pipe has no name to tell a clip by. These begin MP4 and MOV, Matroska and WebM, AVI, FLV, and MPEG's two streams.
_CLIP_START = re.compile(
    rb"....(ftyp|moov|wide)|\x1a\x45\xdf\xa3|RIFF....AVI |FLV|\0\0\x01\xba|(....)?G.{187,191}G", re.DOTALL
)


class Streams(contextlib.ExitStack):
    """Holds the temporary files until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._names: dict[str, str] = {}

    def _temp_path(self, name: str, shown: str) -> Path:
        path = Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))) / name
        self._names[str(path)] = shown
        return path

    def shown(self, path: PathLike) -> str:
        """A file's name for messages, in which a temporary file is the stream that it stands for."""
        return self._names.get(os.fspath(path)) or short_path(path)

    def read_input(self) -> Path:
        """Copies standard input to a file."""
        if sys.stdin.isatty():
            raise UsageError("- reads standard input, and nothing is piped into it. Name a file instead.")
        start = sys.stdin.buffer.read(200)
        if not start:
            raise StyleError("standard input is empty.", fix="Check the command before the pipe.")
        is_clip = _CLIP_START.match(start) and not formats.sniff(start)
        path = self._temp_path("stdin.mp4" if is_clip else "stdin", "standard input")
        with open(path, "wb") as file:
            file.write(start)
            shutil.copyfileobj(sys.stdin.buffer, file)
        return path

    def output_path(self, sources: list[Any], format: str | None, frames: bool) -> Path:
        """The file that stands for standard output. Its format is `format`, or else the source's."""
        if sys.stdout.isatty():
            raise UsageError("-o - would write a picture to the terminal. Pipe it to a program, or add > FILE.")
        first, *rest = expand(list(map(fields.path, sources)))
        if (rest or first.is_dir()) and not frames:
            raise UsageError("-o - takes one picture or clip. Pass a folder to -o for several.")
        if (known := formats.of_content(first)) and known in formats.FORMATS:
            ending = known.extensions[0]
        else:
            ending = ".mp4" if frames or formats.is_video(first) else ".jpg"
        return self._temp_path(f"stdout.{format}" if format else f"stdout{ending}", "standard output")

    def write_output(self, path: Path) -> None:
        try:
            with open(path, "rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        except OSError as error:
            console.discard(sys.stdout)
            raise StyleError(f"cannot write standard output: {reason(error)}.", fix="Check where it leads.") from error
