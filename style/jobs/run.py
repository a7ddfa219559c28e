"""Decides whether a call paints one file, a folder or a clip, and carries it out."""

import glob
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from style.errors import StyleError, named
from style.images import decode, formats
from style.images.scan import check_exists
from style.jobs import clip
from style.jobs.file import MemoryLimiter, check_single, paint_file
from style.options import OutputOptions, fields
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.files import atomic_write
from style.system.threads import usable_cores


def _path(value: object, option: str) -> Path:
    try:
        return fields.path(value)
    except ValueError:
        raise StyleError(f"{named(option)}: expected a path, not {value!r}.", option) from None


def _expanded(paths: list[Path]) -> list[Path]:
    """Expands wildcards, which Windows leaves to the program."""
    found = []
    for path in paths:
        found += [path] if os.path.exists(path) else [Path(name) for name in sorted(glob.glob(str(path)))] or [path]
    for path in found:
        check_exists(path)
    return found


class Job:
    """One call of `paint_files`. `load` gives a stylizer for each device, up to a number, after the checks."""

    def __init__(self, load: Callable[[int | None], list[Stylizer]], output: OutputOptions, reporter: Reporter) -> None:
        self._load, self._output, self._reporter = load, output, reporter
        self._extension = output.format and f".{output.format}"
        self._device = ""

    def run(self, inputs: Any, output: Any) -> dict[str, Any]:
        """Returns the record that --json prints."""
        started = time.monotonic()
        listed = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes) else [inputs]
        sources = _expanded([_path(each, "inputs") for each in listed])
        if not sources:
            raise StyleError(f"{named('inputs')} is empty. Pass a photo, a folder or a clip.", "inputs")
        out = _path(output, "output") if output else None
        into_folder = bool(out and (os.path.isdir(out) or fields.name_or_path(output).endswith(("/", os.sep))))
        if clip.handles(sources, out, into_folder, self._output):
            summary = clip.run(lambda: self._stylizers(1)[0], sources, out, into_folder, self._output, self._reporter)
        elif len(sources) > 1 or sources[0].is_dir() or into_folder:
            summary = self._folder(sources, out or Path("out"))
        else:
            summary = self._file(sources[0], out or self._default_name(sources[0]))
        empty = {"painted": 0, "already_finished": 0, "skipped": 0, "failed": []}
        return {"device": self._device, **empty, **summary, "seconds": round(time.monotonic() - started, 3)}

    def _stylizers(self, most: int | None = None) -> list[Stylizer]:
        stylizers = self._load(most)
        model = stylizers[0].model
        self._device = "; ".join(stylizer.engine.description for stylizer in stylizers)
        self._reporter.info(f"{self._device}, style {model.name} ({model.architecture.name} network)")
        return stylizers

    def _default_name(self, source: Path) -> Path:
        if self._extension:
            return Path(f"out{self._extension}")
        known = formats.of_content(source)
        if known and known.animated:
            with decode.opened(source) as file, decode.reading(source):
                if decode.is_animation(file):
                    return Path(f"out{known.extensions[0]}")
        return Path("out.jpg")

    def _file(self, source: Path, out: Path) -> dict[str, Any]:
        if self._extension and not out.suffix:
            out = out.with_suffix(self._extension)
        formats.of_output(out)
        check_single([source], out, self._output)
        stylizer, limiter = self._stylizers(1)[0], MemoryLimiter(1, usable_cores())
        with atomic_write(out) as temp_path:
            result = paint_file(stylizer, source, out, temp_path, self._output, limiter, self._reporter.frames)
        for note in result.notes:
            self._reporter.note(note)
        return {"painted": 1, "output": str(out)}

    def _folder(self, inputs: list[Path], out: Path) -> dict[str, Any]:
        from style.jobs.folder import paint_folder

        if not out.is_dir() and (out.suffix.lower() in formats.BY_EXTENSION or formats.is_video(out)):
            other = f", or add {named('frames')} to make one clip" if formats.is_video(out) else ""
            raise StyleError(
                f"several inputs need a folder, and {out} names a file. Pass a folder to {named('output')}{other}."
            )
        summary = paint_folder(self._stylizers(), inputs, out, self._output, self._reporter)
        if video := next(filter(formats.is_video, summary.others), None):
            self._reporter.note(f"videos such as {video} are painted only when you name them.")
        return {
            "painted": summary.painted,
            "already_finished": summary.already_finished,
            "skipped": len(summary.others),
            "failed": [{"file": str(path), "error": message} for path, message in summary.failed],
            "output": str(out),
        }
