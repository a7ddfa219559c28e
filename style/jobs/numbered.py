"""Paints a clip into a folder of numbered frames, so that a stop leaves no seam."""

from pathlib import Path

from PIL import Image

from style import formats
from style.errors import StyleError
from style.images import encode
from style.jobs import clip
from style.jobs.job import Forecast, Job, Summary
from style.jobs.look import Differences, Look, find_checkpoint, kept_file, other_look, report_earlier_version
from style.pipeline.stylizer import Stylizer
from style.system.files import leftovers, remove
from style.system.journal import PROGRESS_FOLDER, Journal, Record, locked_journal, stamp
from style.system.replacing import check_replaceable, is_vacant, replacing_in_folder
from style.video import resume
from style.video.sequence import Sink, paint_sequence
from style.video.source import FrameSource

_PART = {"start", "end"}  # parts of one clip may share a folder


class _FrameFiles(Sink):
    """Names frames after their number in the source, so that parts fit together, and records them in the journal."""

    def __init__(self, job: Job, stylizer: Stylizer, source: FrameSource, journal: Journal) -> None:
        self._job, self._stylizer, self._source, self._journal = job, stylizer, source, journal
        self._look = Look(stylizer, job.style, stylizer.options, job.output)
        self._first = round(source.first_time * source.rate) + 1
        self._format = formats.of_output(self.path(0))
        self._facts = {"source": stamp(source.path), "origin": ["", source.path.name, 0], **self._look.facts(True)}
        encode.check_fits(stylizer.output_size(source.first.size), self._format, source.path)

    def path(self, index: int) -> Path:
        return self._journal.folder / f"{self._source.path.stem}_{self._first + index:06}.{self._job.output.format}"

    def _records(self, path: Path, verify: bool = False) -> list[Record]:
        """The records by which a frame's file is one that we painted from this source."""
        records = self._journal.records_of(Path(path.name), verify)
        return [self._look.upgraded(each, path, True) for each in records if each["source"] == self._facts["source"]]

    def _differences(self, record: Record) -> Differences:
        return {name: words for name, words in self._look.differences(record, True).items() if name not in _PART}

    def _is_replaceable(self, path: Path) -> bool:
        return any(not self._differences(each) for each in self._records(path, verify=True))

    def finished(self, count: int) -> list[Record]:
        """A record for each of the first `count` frames that is there in this look."""
        found = (
            [each for each in self._records(self.path(n)) if not self._look.differences(each, True)]
            for n in range(count)
        )
        return [records[-1] for records in found if records]

    def earlier_version(self, finished: list[Record]) -> str | None:
        return next(filter(None, map(self._look.earlier_version, finished)), None)

    def in_the_way(self) -> list[Path]:
        """The files that only `overwrite` replaces."""
        paths = [path for path in map(self.path, range(self._source.count)) if not is_vacant(path)]
        for path in paths:
            check_replaceable(path, True, self._job.references)
        return [path for path in paths if not self._is_replaceable(path)]

    def refusal(self, paths: list[Path]) -> StyleError:
        """Why the run does not replace the files that are in the way."""
        if ours := [self._differences(records[-1]) for path in paths if (records := self._records(path, verify=True))]:
            return other_look(self._journal.folder, ours, len(paths) - len(ours))
        return kept_file(paths[0], "was edited or made from another file")

    def holds(self, count: int) -> bool:
        return len(self.finished(count)) == count

    def write(self, index: int, image: Image.Image) -> None:
        path, output = self.path(index), self._job.output
        if (records := self._records(path)) and self.earlier_version(records) and not output.overwrite:
            return  # what an earlier version finished is kept
        with replacing_in_folder(self._journal, path, self._facts, output.overwrite, self._is_replaceable) as temp_path:
            clip.write_frame(image, temp_path, self._format, self._source, self._stylizer, output)


def paint(job: Job) -> Summary:
    folder, output, reporter, stylizer = job.target.path, job.output, job.reporter, job.load_stylizer()
    with locked_journal(folder) as journal, clip.open_source(job) as source:
        files, work = _FrameFiles(job, stylizer, source, journal), folder / PROGRESS_FOLDER / source.path.name
        for path in leftovers(map(files.path, range(source.count))):
            remove(path)
        finished = files.finished(source.count)
        unfinished = len(finished) < source.count
        if unfinished and (paths := files.in_the_way()) and not output.overwrite:
            raise files.refusal(paths)
        if (version := files.earlier_version(finished)) and not (unfinished and output.overwrite):
            report_earlier_version(reporter, version, len(finished), folder, unfinished)
        if unfinished:
            checkpoint = find_checkpoint(job, stylizer, work, source.fingerprint(1), output.format)
            paint_sequence(stylizer, source, files, output, reporter, checkpoint)
            source.note_silence("numbered frames")
        resume.discard(work)
    if damage := clip.report_on(source, reporter):
        reporter.error(damage.message)
    return Summary(painted=int(unfinished), already_finished=int(not unfinished), failed=[damage] if damage else [])


def forecast(job: Job) -> Forecast:
    with clip.open_source(job) as source:
        files = _FrameFiles(job, job.load_stylizer(), source, Journal(job.target.path))
        finished, replaced = len(files.finished(source.count)), len(files.in_the_way())
        return Forecast(source.count - finished - replaced, finished, replaced, replaced > 0)
