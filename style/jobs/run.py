"""Decides whether a call paints one file, a folder or a clip, and carries it out."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from style import formats
from style.errors import StyleError, named
from style.images.scan import check_not_original, expand
from style.jobs import clip
from style.jobs.checks import check_single, is_animation
from style.jobs.file import MemoryLimiter, memory_errors, paint_file
from style.jobs.unused import overridden_options, unused_options
from style.options import ModelOptions, OutputOptions, fields
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.files import atomic_write, long_path
from style.system.mpi import rank_and_count
from style.system.threads import usable_cores


def _path(value: object, option: str) -> Path:
    try:
        return fields.path(value)
    except ValueError:
        raise StyleError(f"{named(option)}: expected a path, not {value!r}.", option) from None


class Job:
    """One call of `paint_files`. `load` gives a stylizer for each device, up to a number, after the checks."""

    def __init__(
        self,
        load: Callable[[int | None], list[Stylizer]],
        model: ModelOptions,
        output: OutputOptions,
        reporter: Reporter,
    ) -> None:
        self._load, self._model, self._output, self._reporter = load, model, output, reporter
        self._extension = output.format and f".{output.format}"
        self._device = ""

    def run(self, inputs: Any, output: Any) -> dict[str, Any]:
        """Returns the record that --json prints."""
        started = time.monotonic()
        listed = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes) else [inputs]
        sources = expand([_path(each, "inputs") for each in listed])
        if not sources:
            raise StyleError(f"{named('inputs')} is empty. Pass a photo, a folder or a clip.", "inputs")
        if self._output.watch:
            self._check_watchable(sources)
        out = _path(output, "output") if output else None
        into_folder = bool(
            out and (os.path.isdir(long_path(out)) or fields.name_or_path(output).endswith(("/", os.sep)))
        )
        self._reporter.check()
        with memory_errors(sources[0]):
            if clip.handles(sources, out, into_folder, self._output):
                self._check_not_the_painting(out)
                summary = clip.run(self._stylizer, sources, out, into_folder, self._output, self._reporter)
            elif len(sources) > 1 or sources[0].is_dir() or into_folder:
                summary = self._folder(sources, out or Path("out"), into_folder)
            else:
                summary = self._file(sources[0], out or self._default_name(sources[0]))
        empty = {"painted": 0, "already_finished": 0, "skipped": 0, "failed": []}
        return {"device": self._device, **empty, **summary, "seconds": round(time.monotonic() - started, 3)}

    def _check_watchable(self, sources: list[Path]) -> None:
        if file := next((source for source in sources if not source.is_dir()), None):
            raise StyleError(f"{named('watch')} needs folders, and {file} is a file. Pass its folder.", "watch")
        if self._output.frames or rank_and_count()[1] > 1:
            other = named("frames") if self._output.frames else "mpiexec"
            raise StyleError(f"{named('watch')} does not go with {other}. Leave out one of them.", "watch")

    def _check_not_the_painting(self, out: Path | None) -> None:
        if out and isinstance(self._model.style_image, Path):
            check_not_original(out, [self._model.style_image])

    def _stylizers(self, most: int | None = None) -> list[Stylizer]:
        stylizers = self._load(most)
        model = stylizers[0].model
        self._device = "; ".join(stylizer.engine.description for stylizer in stylizers)
        self._reporter.info(f"{self._device}, style {model.name} ({model.architecture.name} network)")
        for note in overridden_options(stylizers[0].options):
            self._reporter.note(note)
        if len(stylizers) < len(self._model.device):
            self._reporter.note(f"only {stylizers[0].device} is used: several GPUs can share only a folder of photos.")
        return stylizers

    def _stylizer(self) -> Stylizer:
        return self._stylizers(1)[0]

    def _default_name(self, source: Path) -> Path:
        if self._extension:
            return Path(f"out{self._extension}")
        known = formats.of_content(source)
        return Path(f"out{known.extensions[0]}" if known and is_animation(source) else "out.jpg")

    def _file(self, source: Path, out: Path) -> dict[str, Any]:
        if self._extension and not out.suffix:
            out = out.with_suffix(self._extension)
        formats.of_output(out)
        check_single([source], out, self._output)
        self._check_not_the_painting(out)
        stylizer, limiter = self._stylizer(), MemoryLimiter(1, usable_cores(), self._reporter.check)
        if isinstance(stylizer.options.mask, Path):
            check_not_original(out, [stylizer.options.mask])
        for note in unused_options(self._output, [(source, out)], in_folder=False):
            self._reporter.note(note)
        with atomic_write(out) as temp_path:
            result = paint_file(stylizer, source, out, temp_path, self._output, limiter, self._reporter.frames)
        for note in result.notes:
            self._reporter.note(note)
        return {"painted": 1, "output": str(out)}

    def _folder(self, inputs: list[Path], out: Path, into_folder: bool) -> dict[str, Any]:
        from style.jobs.folder import paint_folder

        if not into_folder and (out.suffix.lower() in formats.BY_EXTENSION or formats.is_video(out)):
            other = f", or add {named('frames')} to make one clip" if formats.is_video(out) else ""
            raise StyleError(
                f"several inputs need a folder, and {out} names a file. Pass a folder to {named('output')}{other}."
            )
        summary = paint_folder(self._stylizers(), inputs, out, self._output, self._reporter, self._model.style_image)
        return {
            "painted": summary.painted,
            "already_finished": summary.already_finished,
            "skipped": summary.skipped,
            "failed": [{"file": str(path), "error": message} for path, message in summary.failed],
            "output": str(out),
        }
