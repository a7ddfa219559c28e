"""Writes numbered frames into an output folder, so that a stop leaves no seam."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from style import formats
from style.errors import StyleError, named
from style.images import encode
from style.images.metadata import Metadata
from style.jobs.checks import check_one_rank
from style.jobs.settings import Settings, settings_digest
from style.options import OutputOptions
from style.pipeline.record import settings_text
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.files import atomic_write, check_writable, file_lock, leftovers, long_path, remove
from style.system.journal import PROGRESS_FOLDER, Journal, Record, stamp
from style.system.mpi import rank_and_count
from style.video import resume
from style.video.sequence import Sink, paint_sequence
from style.video.source import Source
from style.video.temporal import TemporalStylizer


def frame_metadata(stylizer: Stylizer, output: OutputOptions) -> Metadata:
    """What a picture that was a clip's frame carries."""
    return Metadata(settings=settings_text(stylizer, output), dpi=(output.dpi, output.dpi) if output.dpi else None)


class _FrameFiles(Sink):
    """Names frames after their number in the source, so that parts fit together, and records them in the journal."""

    def __init__(self, source: Source, journal: Journal, stylizer: Stylizer, output: OutputOptions) -> None:
        settings, self._metadata = Settings(stylizer, output).for_file(clip=True), frame_metadata(stylizer, output)
        self._source, self._journal, self._settings, self._output = source, journal, settings, output
        self._first = round(source.first_time * source.rate) + 1
        self._target = formats.of_output(self.name(0))
        self._facts = {"source": stamp(source.path), "origin": ["", source.path.name, 0], **settings.facts()}

    def name(self, index: int) -> Path:
        return Path(f"{self._source.path.stem}_{self._first + index:06}.{self._output.format}")

    def _records(self, index: int) -> list[Record]:
        """The records by which this frame's file is one that we painted from this source."""
        records = self._journal.records_of(self.name(index))
        return [record for record in records if record["source"] == self._facts["source"]]

    def check_free(self, index: int) -> None:
        path = self._journal.folder / self.name(index)
        if not self._output.overwrite and os.path.lexists(long_path(path)) and not self._records(index):
            raise StyleError(
                f"{path} was edited or made from another file, so it is kept. "
                f"Choose another folder with {named('output')}, or pass {named('overwrite')}."
            )

    def _is_finished(self, index: int) -> bool:
        return any(map(self._settings.accepts, self._records(index)))

    def holds(self, count: int) -> bool:
        return all(map(self._is_finished, range(count)))

    def write(self, index: int, image: Image.Image) -> None:
        self.check_free(index)
        if image.mode == "RGBA" and not self._target.alpha:
            self._source.note(f"is on white, as {self._target.name} has no transparency. PNG would keep it.")
        with atomic_write(self._journal.folder / self.name(index), tidy=False) as temp_path:
            encode.encode(image, temp_path, self._target, self._output.quality, self._metadata)
            self._journal.record(self.name(index), temp_path, self._facts)


def paint_numbered(stylizer: Stylizer, source: Source, folder: Path, output: OutputOptions, reporter: Reporter) -> bool:
    """Paints a clip into numbered pictures. Returns False if they were all there already."""
    check_one_rank()
    encode.check_fits(stylizer.output_size(source.first.size), formats.BY_EXTENSION[f".{output.format}"], source.path)
    check_writable(folder)
    check_writable(folder / PROGRESS_FOLDER)
    work = folder / PROGRESS_FOLDER / source.path.name
    with file_lock(folder / PROGRESS_FOLDER / "lock-0", folder):
        files = _FrameFiles(source, Journal(folder), stylizer, output)
        for path in leftovers(folder / files.name(index) for index in range(source.count)):
            remove(path)
        if unfinished := not files.holds(source.count):
            for index in range(source.count):
                files.check_free(index)
            key: list[object] = [settings_digest(stylizer, output), source.fingerprint(1), output.format]
            paint_sequence(stylizer, source, files, output, reporter, resume.Checkpoint(work, key))
            source.note_silence("numbered frames")
        resume.discard(work)
    return unfinished


class _StoringStylizer(TemporalStylizer):
    """Stores what it holds after each frame, and begins with what a stopped run stored."""

    def __init__(self, stylizer: Stylizer, output: OutputOptions, checkpoint: resume.Checkpoint) -> None:
        super().__init__(stylizer, not output.no_steady)
        self._checkpoint = checkpoint
        if stored := checkpoint.load():
            self.restore(stored[1])

    def __call__(self, frame: Image.Image) -> Image.Image:
        painted = super().__call__(frame)
        if self.state:
            self._checkpoint.save({}, self.state)
        return painted


@contextlib.contextmanager
def steadied(stylizer: Stylizer, folder: Path, output: OutputOptions) -> Iterator[Any]:
    """With `frames`, a stylizer that carries on from a stopped run into `folder` without a jump. Else `stylizer`."""
    if not output.frames:
        yield stylizer
        return
    work = folder / PROGRESS_FOLDER / f"frames-{rank_and_count()[0]}"
    yield _StoringStylizer(stylizer, output, resume.Checkpoint(work, [settings_digest(stylizer, output)]))
    resume.discard(work)
