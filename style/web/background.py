"""Runs the one long job: a folder, a clip or a training. Its record lets a killed program carry on."""

import contextlib
import dataclasses
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from PIL import Image

import style
from style.api.library import free_name
from style.errors import Cancelled, StyleError, shown
from style.options import StyleOptions
from style.progress import Progress
from style.system.files import file_lock
from style.web import store, worker
from style.web.wording import Refusal, explain, own_names
from style.weights import catalog

_MOST_MESSAGES = 1000
_RECORD_SECONDS = 2
_CLIP_PICTURE_SECONDS = 10
_BORROWED = ("model", "style_image", "painting", "initmodel", "preview")  # arguments that name a style or a picture

State = Literal["running", "pausing", "paused", "interrupted", "failed", "finished"]


@dataclass
class BackgroundJob:
    """What a job is to do, and how far it has come. This is its stored record too."""

    kind: Literal["folder", "clip", "refine"]
    name: str  # of the folder or the clip, or of the style that training makes
    arguments: dict[str, Any]  # for `style.paint_files` or `style.train`
    state: State = "running"
    done: int = 0
    total: int | None = None
    unit: str = ""
    share: float = 0.0
    seconds_left: float | None = None
    frames: list[int] = field(default_factory=list)  # done and in all, of a clip within a folder
    picture: str | None = None  # the latest output or training preview; a clip that is under way has none
    pictures: int = 0  # how often it has changed
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None

    def __post_init__(self) -> None:
        store.check_types(self)
        for name in ("output", "painting" if self.kind == "refine" else "inputs"):
            os.fspath(self.arguments[name])  # raises if a stored record lacks it

    @property
    def output(self) -> Path:
        return Path(self.arguments["output"])

    @property
    def is_active(self) -> bool:
        return self.state in ("running", "pausing")

    @property
    def can_resume(self) -> bool:
        return not self.is_active and (self.state != "finished" or bool(self.failures))

    @property
    def latest_model(self) -> Path:
        """What a training has learnt so far."""
        return self.output.with_suffix(".training") / "latest.model"

    @property
    def keepable(self) -> bool:
        """Whether this is a training that stopped early, and has learnt something."""
        return self.kind == "refine" and self.can_resume and self.latest_model.exists()

    def end(self, state: State, error: str | None = None) -> None:
        self.state, self.error, self.seconds_left, self.frames = state, error, None, []
        self.share = 1.0 if state == "finished" else self.share

    def save_style(self, model: str | Path) -> None:
        """Puts a trained model in the library under the job's name, or gives the job the next free one."""
        self.name = style.save_style(model, free_name(self.name), painting=self.arguments["painting"]).name

    def count(self, result: dict[str, Any]) -> None:
        """Takes the result of `paint_files`. A source that ends early was painted so far, which is only a warning."""
        cut_off = [each["error"] for each in result["failed"] if each.get("partial")]
        self.warnings += cut_off
        self.failures = [message for message in self.failures if message not in cut_off]
        if self.kind == "folder":
            whole = result["painted"] + result["already_finished"]
            self.done, self.total, self.unit = whole + len(cut_off), whole + len(result["failed"]), "photos"
            if not self.done:
                self.share = 0.0
                raise StyleError("nothing in it could be painted.")


class Jobs:
    """Holds at most one job. While it does, other studios are kept out of its `folder`."""

    def __init__(self, records: store.Store) -> None:
        self._store, self.folder = records, records.folder / "job"
        records.folder.mkdir(parents=True, exist_ok=True)
        self._lock, self._folder_lock, self._cancel = threading.RLock(), contextlib.ExitStack(), threading.Event()
        self._thread: threading.Thread | None = None
        self._job: BackgroundJob | None = None
        self._recorded = self._pictured = 0.0

    @property
    def current(self) -> BackgroundJob:
        if self._job is None:
            raise Refusal(404, "there is no job.", "Start one first.")
        return self._job

    def describe(self) -> dict[str, Any] | None:
        """The record that the routes give."""
        with self._lock:
            if self._job is None:
                return None
            record = dataclasses.asdict(self._job)
            del record["picture"]
            return {"output": record.pop("arguments")["output"], "keepable": self._job.keepable, **record}

    def check_free(self) -> None:
        """Refuses a new job while the present one has work that can be carried on."""
        job = self._job
        if job and job.state != "finished" and (job.state != "failed" or job.done or job.keepable):
            other = "Discard" if job.kind == "refine" else "Leave the rest"
            fix = "Wait for it." if job.is_active else f"Open it, and press “Carry on” or “{other}”."
            raise StyleError(f"{shown(job.name)} is not finished.", fix=fix)

    def start(self, job: BackgroundJob, preview: Image.Image | None, overwrite: bool = False) -> None:
        """Starts `job`, which shows `preview` until it has written a picture. `overwrite` holds until it stops."""
        with self.owning_folder():
            self.check_free()
            self._forget()
            self.folder.mkdir(exist_ok=True)
            job.arguments |= {name: self._copy(job.arguments[name], name) for name in job.arguments.keys() & _BORROWED}
            if blend := StyleOptions(blend=job.arguments.get("blend") or ()).blend:
                job.arguments["blend"] = [(self._copy(name, "blend"), weight) for name, weight in blend]
            if preview:
                job.picture, job.pictures = str(self.folder / "first.png"), 1
                preview.save(job.picture, compress_level=1)
            self._job = job
            self._launch(job, overwrite)

    def pause(self) -> None:
        with self._lock:
            if self.current.state == "running":
                self.current.state = "pausing"
                self._cancel.set()

    def resume(self, device: dict[str, Any], overwrite: bool) -> None:
        """Carries on, with the arguments in `device` in place of its own."""
        with self._lock:
            if self.current.can_resume:
                self.current.arguments |= device
                self._launch(self.current, overwrite)

    def keep(self) -> None:
        """Ends a stopped training, and keeps the style as it is now."""
        with self._lock:
            job = self.current
            if not job.keepable:
                raise StyleError("there is nothing to keep yet.", fix="Carry on, and pause when you like the picture.")
            job.save_style(job.latest_model)
            job.end("finished")
            self._record(job)

    def follow_rename(self, old: str, new: str) -> None:
        """Keeps a finished training's name that of its style."""
        with self._lock:
            if (job := self._job) and (job.kind, job.state, job.name) == ("refine", "finished", old):
                job.name = new
                self._record(job)

    def discard(self) -> None:
        """Stops and forgets the job. What it wrote for the user stays."""
        self._stop()
        with self._lock:
            if self._job and not self._job.is_active:
                self._forget()
                self._folder_lock.close()

    def close(self) -> None:
        """Pauses the job, and leaves it to the next studio."""
        self._stop()
        self._folder_lock.close()

    @contextlib.contextmanager
    def owning_folder(self) -> Iterator[BackgroundJob | None]:
        """Takes the folder, and yields the job, which an earlier program may have left. With none, it is given up."""
        with self._lock:
            try:
                if self._job is None:
                    self._adopt()
                yield self._job
            finally:
                if self._job is None:
                    self._folder_lock.close()

    def _adopt(self) -> None:
        try:
            self._folder_lock.enter_context(file_lock(self.folder.with_suffix(".lock"), self.folder))
        except StyleError:
            raise StyleError("another studio has a job.", fix="Use that one, or quit it.") from None
        self._job = self._store.read(self.folder / "job.json", BackgroundJob, self.folder, "an unfinished job")
        if self._job and self._job.is_active:
            self._job.end("interrupted")

    def _forget(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._job = None

    def _copy(self, name: str, argument: str) -> str:
        """Gives the job its own copy of a style or a picture, which may then be closed, renamed or deleted."""
        path = catalog.find(name) if argument in ("model", "blend") else Path(name)
        if path == catalog.path_of(name):
            return name
        copy = shutil.copytree if path.is_dir() else shutil.copy
        return str(copy(path, Path(tempfile.mkdtemp(dir=self.folder), path.name)))

    def _stop(self) -> None:
        """Pauses the job, and waits until it has stopped."""
        self._cancel.set()
        if self._thread:
            self._thread.join()

    def _launch(self, job: BackgroundJob, overwrite: bool) -> None:
        job.state, job.error, job.failures, job.warnings = "running", None, [], []
        self._record(job)
        self._pictured, self._cancel = time.monotonic(), threading.Event()
        arguments = job.arguments | {"progress": self._report, "cancel": self._cancel}
        arguments |= {"overwrite": True} if overwrite else {}
        self._thread = threading.Thread(target=self._run, args=(job, arguments), name="job", daemon=True)
        self._thread.start()

    def _run(self, job: BackgroundJob, arguments: dict[str, Any]) -> None:
        state: State = "finished"
        failure = None
        try:
            if job.kind == "refine":
                job.save_style(worker.run_job(style.train, **arguments)["model"])
            else:
                own_names[Path(arguments["inputs"])] = job.name
                job.count(worker.run_job(style.paint_files, **arguments))
        except Cancelled:
            state = "paused"
        except Exception as error:  # whatever it is, the page must learn that the job has ended
            state, failure = "failed", str(explain(error))
        with self._lock:
            job.end(state, failure)
            self._record(job)

    def _report(self, event: Progress) -> None:
        with self._lock:
            job, unit, now = self.current, self.current.unit, time.monotonic()
            if event.picture:
                job.picture, job.pictures = str(event.picture), job.pictures + 1
            if event.kind in ("error", "warning", "note"):
                messages = {"error": job.failures, "warning": job.warnings, "note": job.notes}[event.kind]
                if len(messages) < _MOST_MESSAGES and event.message not in messages:
                    messages.append(event.message)
            elif (job.kind, event.unit) == ("folder", "frames"):
                job.frames = [event.done, event.total] if event.total else [event.done]
            elif event.kind == "advance":
                job.done, job.total, job.unit, job.frames = event.done, event.total, event.unit, []
                job.share, job.seconds_left = event.share, event.seconds_left
                if job.kind == "clip" and now >= self._pictured + _CLIP_PICTURE_SECONDS:
                    job.picture, job.pictures, self._pictured = None, job.pictures + 1, now
            if now > self._recorded + _RECORD_SECONDS or job.unit != unit:
                self._record(job)

    def _record(self, job: BackgroundJob) -> None:
        self._recorded = time.monotonic()
        with contextlib.suppress(StyleError):  # a full disk here must not end a job that writes to another
            store.write_record(self.folder / "job.json", dataclasses.asdict(job))
