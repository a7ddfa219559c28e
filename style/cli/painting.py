"""Carries out `generate`: decides between one file and a folder, and tells the user what happens."""

import argparse
import glob
import json
import os
import time
from fractions import Fraction
from pathlib import Path
from typing import Any

from style import engines
from style.cli import console, flags
from style.errors import StyleError
from style.images import decode, formats
from style.images.scan import check_exists, check_not_original, scan
from style.jobs.file import LARGE_PIXELS, MemoryLimiter, paint_file
from style.model import catalog
from style.model import file as modelfile
from style.pipeline.stylizer import StyleOptions, Stylizer
from style.progress import FileResult, OutputOptions
from style.system.extras import require
from style.system.files import atomic_write, check_writable
from style.system.mpi import rank_and_count
from style.system.threads import thread_pool, usable_cores


def _expanded(paths: list[Path]) -> list[Path]:
    """Windows leaves wildcards to the program."""
    found = []
    for path in paths:
        found += [path] if os.path.exists(path) else [Path(name) for name in sorted(glob.glob(str(path)))] or [path]
    for path in found:
        check_exists(path)
    return found


class Painting:
    def __init__(self, args: argparse.Namespace) -> None:
        self._flags = args
        self._say = console.warn if args.json else console.say
        self._output = OutputOptions(args.size, args.quality, args.keep_gps, not args.no_steady, args.frames)
        self._extension = args.format and f".{args.format}"
        self._hinted = args.stroke != 1 or args.strength == 0
        self._started = time.monotonic()

    def run(self) -> int:
        args = self._flags
        inputs = _expanded(args.input)
        out = flags.path(args.out) if args.out else None
        many = len(inputs) > 1 or inputs[0].is_dir()
        if out and args.frames and formats.is_video(out):
            summary = self._frames_to_clip(inputs, out)
        elif many or (out and (os.path.isdir(out) or args.out.endswith(("/", os.sep)))):
            summary = self._folder(inputs, out or Path("out"))
        else:
            summary = self._file(inputs[0], out or self._default_name(inputs[0]))
        if args.json:
            empty = {"painted": 0, "already_finished": 0, "skipped": 0, "failed": []}
            seconds = round(time.monotonic() - self._started, 3)
            console.say(json.dumps({"device": self._device, **empty, **summary, "seconds": seconds}))
        return 1 if summary.get("failed") else 0

    def _stylizers(self, most: int | None = None) -> list[Stylizer]:
        args = self._flags
        path = catalog.find(args.model)
        model = modelfile.read(path, args.arch)
        look = StyleOptions(args.padding, args.median_filter, args.keep_colors, args.strength, args.stroke)
        stylizers = [Stylizer(model, engines.create(model, args.engine, gpu), look) for gpu in args.gpu[:most] or [-1]]
        self._device = "; ".join(stylizer.engine.description for stylizer in stylizers)
        self._say(f"{self._device}, style {path.stem} ({model.architecture.name} network)")
        return stylizers

    def _default_name(self, source: Path) -> Path:
        if self._extension:
            return Path(f"out{self._extension}")
        if formats.is_video(source):
            return Path("out.mp4")
        known = formats.of_content(source)
        if known and known.animated:
            with decode.opened(source) as file, decode.reading(source):
                if decode.is_animation(file):
                    return Path(f"out{known.extensions[0]}")
        return Path("out.jpg")

    def _check_single(self, sources: list[Path], out: Path) -> None:
        if (
            self._extension
            and formats.BY_EXTENSION.get(out.suffix.lower()) is not formats.BY_EXTENSION[self._extension]
        ):
            raise StyleError(f"--format {self._flags.format} does not agree with {out.name}. Leave out one of them.")
        check_not_original(out, sources)
        if rank_and_count()[1] > 1:
            raise StyleError("ranks can share only a folder of pictures. Run this without mpiexec.")
        check_writable(out.parent)

    def _file(self, source: Path, out: Path) -> dict[str, Any]:
        if self._extension and not out.suffix:
            out = out.with_suffix(self._extension)
        if not formats.is_video(source):
            formats.of_output(out)
        self._check_single([source], out)
        stylizer = self._stylizers(1)[0]
        with console.Progress("frames") as progress, atomic_write(out) as temp_path:
            painted = paint_file(
                stylizer, source, out, temp_path, self._output, MemoryLimiter(1, usable_cores()), progress.count
            )
        self._remark(painted)
        return self._wrote(out)

    def _frames_to_clip(self, inputs: list[Path], out: Path) -> dict[str, Any]:
        require("av", "video", "video")
        from style.video.frames import frame_order, paint_frames_as_clip

        frames = sorted((source for source, _ in scan(inputs).pictures), key=frame_order)
        if not frames:
            raise StyleError(f"there are no pictures in {inputs[0]}. Pass the folder that holds the frames.")
        self._check_single(frames, out)
        stylizer, rate = self._stylizers(1)[0], Fraction(self._flags.fps).limit_denominator(1001)
        with console.Progress("frames") as progress, atomic_write(out) as temp_path, thread_pool(usable_cores()):
            paint_frames_as_clip(stylizer, frames, out, temp_path, rate, self._output, progress.count)
        return self._wrote(out)

    def _wrote(self, out: Path) -> dict[str, Any]:
        self._say(f"Wrote {out} in {console.duration(time.monotonic() - self._started)}.")
        return {"painted": 1, "output": str(out)}

    def _folder(self, inputs: list[Path], out: Path) -> dict[str, Any]:
        from style.jobs.folder import paint_folder
        from style.jobs.plan import Summary

        if not out.is_dir() and (out.suffix.lower() in formats.BY_EXTENSION or formats.is_video(out)):
            other = ", or add --frames to make one clip" if formats.is_video(out) else ""
            raise StyleError(f"several inputs need a folder, and {out} names a file. Pass a folder to -o{other}.")
        stylizers = self._stylizers()
        with console.Progress("photos") as progress:

            def report(summary: Summary, result: FileResult | str | None) -> None:
                if isinstance(result, str):
                    console.warn(f"error: {result}")
                elif result:
                    self._remark(result)
                if summary.to_do:
                    progress.count(summary.done, summary.to_do)

            summary = paint_folder(stylizers, inputs, out, self._output, report, self._extension, self._flags.overwrite)
        counts = (
            (summary.already_finished, "already finished"),
            (len(summary.failed), "failed"),
            (len(summary.others), "skipped as not pictures"),
        )
        rest = "".join(f", {count} {what}" for count, what in counts if count)
        self._say(
            f"Painted {summary.painted} into {out} in {console.duration(time.monotonic() - self._started)}{rest}."
        )
        if video := next(filter(formats.is_video, summary.others), None):
            console.warn(f"note: videos such as {video} are painted only when you name them.")
        return {
            "painted": summary.painted,
            "already_finished": summary.already_finished,
            "skipped": len(summary.others),
            "failed": [{"file": str(path), "error": message} for path, message in summary.failed],
            "output": str(out),
        }

    def _remark(self, painted: FileResult) -> None:
        for note in painted.notes:
            console.warn(f"note: {note}")
        if painted.pixels >= LARGE_PIXELS and not self._hinted:
            self._hinted = True
            console.warn("hint: strokes look tiny on a photo this large. --stroke auto enlarges them, and is faster.")
