"""Runs the one long job: a folder, a clip or a training. Its record lets a killed program carry on."""

import contextlib
import dataclasses
import logging
import os
import shutil
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from PIL import Image

import style
from style.api.library import free_name
from style.errors import Cancelled, StyleError, reason, shown
from style.options import StyleOptions
from style.progress import Progress
from style.system.files import file_lock
from style.web import store, worker
from style.web.sources import NotFound
from style.weights import catalog

_MOST_MESSAGES = 1000
_RECORD_SECONDS = 2
_CLIP_PICTURE_SECONDS = 10
_BORROWED = ("model", "style_image", "painting", "initmodel", "preview")  # arguments that name a style or a picture

State = Literal["running", "pausing", "paused", "interrupted", "failed", "finished"]


@dataclass
class Job:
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
    def is_active(self) -> bool:
        return self.state in ("running", "pausing")

    @property
    def can_resume(self) -> bool:
        return not self.is_active and (self.state != "finished" or bool(self.failures))

    @property
    def latest_model(self) -> Path:
        """What a training has learnt so far."""
        return Path(self.arguments["output"]).with_suffix(".training") / "latest.model"


class Jobs:
    """Holds at most one job. Its files are in `folder`, which one studio at a time may use."""

    def __init__(self, records: store.Store) -> None:
        self._store, self.folder = records, records.folder / "job"
        records.folder.mkdir(parents=True, exist_ok=True)
        self._file_lock: contextlib.ExitStack | None = None
        self._lock, self._cancel = threading.RLock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._job: Job | None = None
        self._recorded = self._pictured = 0.0
        with contextlib.suppress(StyleError):
            self._adopt()
        if self._job is None:
            self._release()

    @property
    def current(self) -> Job:
        if self._job is None:
            raise NotFound("there is no job.", fix="Start one first.")
        return self._job

    @property
    def input(self) -> Path | None:
        """The folder or the clip that is being painted."""
        return Path(self._job.arguments["inputs"]) if self._job and self._job.kind != "refine" else None

    def described(self) -> dict[str, Any] | None:
        with self._lock:
            if self._job is None:
                return None
            record = dataclasses.asdict(self._job)
            keepable = self._half_trained() is not None
        del record["picture"]
        return {"output": record.pop("arguments")["output"], "keepable": keepable, **record}

    def check_free(self) -> None:
        """Refuses a new job while the present one has work that can be carried on."""
        job = self._job
        if job and job.state != "finished" and (job.state != "failed" or job.done or self._half_trained()):
            other = "Discard" if job.kind == "refine" else "Leave the rest"
            fix = "Wait for it." if job.is_active else f"Open it, and press “Carry on” or “{other}”."
            raise StyleError(f"{shown(job.name)} is not finished.", fix=fix)

    def start(self, job: Job, preview: Image.Image | None, overwrite: bool = False) -> None:
        """Starts `job`, which shows `preview` until it has written a picture. `overwrite` holds until it stops."""
        with self._lock:
            self._adopt()
            self.check_free()
            shutil.rmtree(self.folder, ignore_errors=True)
            self._job = None
            self.folder.mkdir(exist_ok=True)
            job.arguments |= {name: self._copy(job.arguments[name], name) for name in job.arguments.keys() & _BORROWED}
            if blend := StyleOptions(blend=job.arguments.get("blend") or ()).blend:
                job.arguments["blend"] = [(self._copy(name, "blend"), weight) for name, weight in blend]
            if preview:
                job.picture, job.pictures = str(self.folder / "first.png"), 1
                preview.save(job.picture, compress_level=1)
            self._job = job
            self._launch(job, overwrite)

    def _copy(self, name: str, argument: str) -> str:
        """Gives the job its own copy of a style or a picture, which may then be closed, renamed or deleted."""
        path = catalog.find(name) if argument in ("model", "blend") else Path(name)
        if path == catalog.path_of(name):
            return name
        copy = shutil.copytree if path.is_dir() else shutil.copy
        return str(copy(path, Path(tempfile.mkdtemp(dir=self.folder), path.name)))

    def pause(self) -> None:
        with self._lock:
            if self.current.state == "running":
                self.current.state = "pausing"
                self._cancel.set()

    def resume(self, device: dict[str, Any], overwrite: bool) -> None:
        """Carries on, with the arguments in `device` in place of its own."""
        with self._lock:
            job = self.current
            if job.can_resume:
                job.arguments |= device
                self._launch(job, overwrite)

    def keep(self) -> None:
        """Ends a stopped training, and keeps the style as it is now."""
        with self._lock:
            job, model = self.current, self._half_trained()
            if model is None:
                raise StyleError("there is nothing to keep yet.", fix="Carry on, and pause when you like the picture.")
            _keep_refined(job, model)
            self._end(job, "finished")

    def discard(self) -> None:
        """Stops and forgets the job. What it wrote for the user stays."""
        self._stop()
        with self._lock:
            if self._job and not self._job.is_active:
                shutil.rmtree(self.folder, ignore_errors=True)
                self._job = None
                self._release()

    def close(self) -> None:
        """Pauses the job, and leaves it to the next studio."""
        self._stop()
        self._release()

    def _half_trained(self) -> Path | None:
        job = self.current
        if job.kind != "refine" or job.is_active or job.state == "finished":
            return None
        return job.latest_model if job.latest_model.exists() else None

    def follow_rename(self, old: str, new: str) -> None:
        """Keeps a finished training's name that of its style."""
        with self._lock:
            if (job := self._job) and (job.kind, job.state, job.name) == ("refine", "finished", old):
                job.name = new
                self._record(job)

    def _stop(self) -> None:
        """Pauses the job, and waits until it has stopped."""
        self._cancel.set()
        if self._thread:
            self._thread.join()

    def _adopt(self) -> None:
        """Takes the job folder, and with it any job that an earlier program left."""
        if self._file_lock:
            return
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(file_lock(self.folder.with_suffix(".lock"), self.folder))
            except StyleError:
                raise StyleError("another studio has a job.", fix="Use that one, or quit it.") from None
            self._job = self._store.read(self.folder / "job.json", Job, self.folder, "an unfinished job")
            self._file_lock = stack.pop_all()
        if self._job and self._job.is_active:
            self._job.state, self._job.seconds_left, self._job.frames = "interrupted", None, []

    def _release(self) -> None:
        if self._file_lock:
            self._file_lock.close()
        self._file_lock = None

    def _launch(self, job: Job, overwrite: bool) -> None:
        job.state, job.error, job.failures, job.warnings = "running", None, [], []
        self._record(job)
        self._pictured, self._cancel = time.monotonic(), threading.Event()
        arguments = job.arguments | ({"overwrite": True} if overwrite else {})
        self._thread = threading.Thread(target=self._run, args=(job, arguments, self._cancel), name="job", daemon=True)
        self._thread.start()

    def _run(self, job: Job, arguments: dict[str, Any], cancel: threading.Event) -> None:
        try:
            if job.kind == "refine":
                _keep_refined(job, worker.run(style.train, arguments, {}, self._report, cancel)["model"])
            else:
                names = {Path(arguments["inputs"]): job.name}
                self._take_result(job, worker.run(style.paint_files, arguments, names, self._report, cancel))
        except Cancelled:
            self._end(job, "paused")
        except Exception as error:  # whatever it is, the page must learn that the job has ended
            if not isinstance(error, StyleError | OSError):
                logging.getLogger(__name__).exception("the job failed")
            self._end(job, "failed", reason(error))
        else:
            self._end(job, "finished")

    def _take_result(self, job: Job, result: dict[str, Any]) -> None:
        """Counts what was painted. A source that ends early is painted as far as it goes, which is only a warning."""
        with self._lock:
            cut_off = [each["error"] for each in result["failed"] if each.get("partial")]
            job.warnings += cut_off
            job.failures = [message for message in job.failures if message not in cut_off]
            if job.kind == "folder":
                whole = result["painted"] + result["already_finished"]
                job.done, job.total, job.unit = whole + len(cut_off), whole + len(result["failed"]), "photos"
                if not job.done:
                    job.share = 0.0
                    raise StyleError("nothing in it could be painted.")

    def _end(self, job: Job, state: State, error: str | None = None) -> None:
        with self._lock:
            job.state, job.error, job.seconds_left, job.frames = state, error, None, []
            job.share = 1.0 if state == "finished" else job.share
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

    def _record(self, job: Job) -> None:
        self._recorded = time.monotonic()
        with contextlib.suppress(StyleError):  # a full disk here must not end a job that writes to another
            store.write_record(self.folder / "job.json", dataclasses.asdict(job))


def _keep_refined(job: Job, model: str | Path) -> None:
    """Puts a trained model in the library under the job's name, or gives the job the next free one."""
    job.name = style.save_style(model, free_name(job.name), painting=job.arguments["painting"]).name
