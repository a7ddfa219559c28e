"""Runs the one long job: a folder, a clip or a training. Its record lets a killed program carry on."""

import collections
import contextlib
import dataclasses
import logging
import os
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
from PIL import Image

import style
from style.errors import Cancelled, StyleError, reason
from style.progress import Progress
from style.web import store, worker
from style.web.sources import NotFound

_MOST_MESSAGES = 1000
_RECORD_SECONDS = 2
_RATE_SECONDS = 60  # the time left goes by the speed over this long,
_LEAST_RATE_SECONDS = 3  # and over less it would be a wild guess
_CLIP_PICTURE_SECONDS = 10


@dataclass
class Job:
    kind: str  # folder, clip or refine
    name: str  # of the folder or the clip, or of the style that training makes
    arguments: dict[str, Any]  # for `style.paint_files` or `style.train`
    state: str = "running"  # or pausing, paused, interrupted, failed, finished
    done: int = 0
    total: int | None = None
    unit: str = ""
    share: float = 0.0
    seconds_left: float | None = None
    picture: str | None = None  # the latest output or training preview; a clip that is under way has none
    pictures: int = 0  # how often it has changed
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None

    @property
    def latest_model(self) -> Path:
        """What a training has learnt so far."""
        return Path(self.arguments["output"]).with_suffix(".training") / "latest.model"

    def with_short_names(self, message: str) -> str:
        """Calls a photo by its name within the folder, and a clip by the name that the user knows."""
        if self.kind == "folder":
            return message.replace(os.path.join(self.arguments["inputs"], ""), "")
        return message.replace(self.arguments["inputs"], self.name) if self.kind == "clip" else message


class Jobs:
    """Holds at most one job. Its files are in `folder`, which one studio at a time may use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "job"
        folder.mkdir(parents=True, exist_ok=True)
        self._file_lock = filelock.FileLock(folder / "job.lock", blocking=False, thread_local=False)
        self._lock, self._cancel = threading.RLock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._job: Job | None = None
        self._recent: collections.deque[tuple[float, float]] = collections.deque()  # times and shares
        self._recorded = self._pictured = 0.0
        with contextlib.suppress(StyleError):
            self._adopt()
        if self._job is None:
            self._file_lock.release()

    @property
    def current(self) -> Job:
        if self._job is None:
            raise NotFound("there is no job. Start one first.")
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

    def start(self, job: Job, preview: Image.Image | None, copied: tuple[str, ...]) -> None:
        """Starts `job`, which shows `preview` until it has written a picture.

        The files that the arguments in `copied` name are copied, so that they may be closed or deleted.
        """
        with self._lock:
            self._adopt()
            if self._job and self._job.state != "finished":
                raise StyleError(f"{self._job.name} is not finished. Carry on with it, or discard it first.")
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(exist_ok=True)
            for name in copied:
                if path := job.arguments.get(name):
                    job.arguments[name] = str(shutil.copy(path, self.folder / f"{name}{Path(path).suffix}"))
            if preview:
                job.picture, job.pictures = str(self.folder / "first.png"), 1
                preview.save(job.picture, compress_level=1)
            self._job = job
            self._launch(job)

    def pause(self) -> None:
        with self._lock:
            if self.current.state == "running":
                self.current.state = "pausing"
                self._cancel.set()

    def resume(self, device: Any = None) -> None:
        """Carries on, on `device` if one is given."""
        with self._lock:
            job = self.current
            if job.state not in ("running", "pausing") and (job.state != "finished" or job.failures):
                job.arguments.update({} if device is None else {"device": device})
                self._launch(job)

    def keep(self) -> None:
        """Ends a stopped training, and keeps the style as it is now."""
        with self._lock:
            job, model = self.current, self._half_trained()
            if model is None:
                raise StyleError("there is nothing to keep yet. Carry on, and pause when you like the picture.")
            job.name = _keep_refined(model, job.name, job.arguments["painting"])
            self._end(job, "finished")

    def discard(self) -> None:
        """Stops and forgets the job. What it wrote for the user stays."""
        self._stop()
        with self._lock:
            if self._job and self._job.state not in ("running", "pausing"):
                shutil.rmtree(self.folder, ignore_errors=True)
                self._job = None
                self._file_lock.release()

    def close(self) -> None:
        """Pauses the job, and leaves it to the next studio."""
        self._stop()
        self._file_lock.release(force=True)

    def _half_trained(self) -> Path | None:
        job = self.current
        if job.kind != "refine" or job.state in ("running", "pausing", "finished"):
            return None
        return job.latest_model if job.latest_model.exists() else None

    def _stop(self) -> None:
        """Pauses the job, and waits until it has stopped."""
        self._cancel.set()
        if self._thread:
            self._thread.join()

    def _adopt(self) -> None:
        """Takes the job folder, and with it any job that an earlier program left."""
        if self._file_lock.is_locked:
            return
        try:
            self._file_lock.acquire()
        except filelock.Timeout:
            raise StyleError("another studio on this computer has a job. Use that studio, or quit it.") from None
        with contextlib.suppress(TypeError):
            self._job = Job(**store.read_record(self.folder / "job.json") or {})
        if self._job and self._job.state in ("running", "pausing"):
            self._job.state, self._job.seconds_left = "interrupted", None

    def _launch(self, job: Job) -> None:
        job.state, job.error, job.failures, job.warnings = "running", None, [], []
        self._recent.clear()
        self._record(job)
        self._pictured = time.monotonic()
        self._cancel = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(job, self._cancel), name="job", daemon=True)
        self._thread.start()

    def _run(self, job: Job, cancel: threading.Event) -> None:
        try:
            if job.kind == "refine":
                trained = worker.run(style.train, job.arguments, self._report, cancel)
                job.name = _keep_refined(trained["model"], job.name, job.arguments["painting"])
            else:
                result = worker.run(style.paint_files, job.arguments, self._report, cancel)
                if job.kind == "folder":
                    job.done, job.unit = result["painted"] + result["already_finished"], "photos"
                    job.total = job.done + len(result["failed"])
        except Cancelled:
            self._end(job, "paused")
        except Exception as error:  # whatever it is, the page must learn that the job has ended
            if not isinstance(error, StyleError | OSError):
                logging.getLogger(__name__).exception("the job failed")
            self._end(job, "failed", job.with_short_names(reason(error)))
        else:
            self._end(job, "finished")

    def _end(self, job: Job, state: str, error: str | None = None) -> None:
        with self._lock:
            job.state, job.error, job.seconds_left = state, error, None
            job.share = 1.0 if state == "finished" else job.share
            self._record(job)

    def _report(self, event: Progress) -> None:
        with self._lock:
            job, unit = self.current, self.current.unit
            if event.picture:
                job.picture, job.pictures = str(event.picture), job.pictures + 1
            if event.kind in ("error", "warning", "note"):
                messages = {"error": job.failures, "warning": job.warnings, "note": job.notes}[event.kind]
                if len(messages) < _MOST_MESSAGES and (message := job.with_short_names(event.message)) not in messages:
                    messages.append(message)
            elif event.kind == "advance" and (job.kind, event.unit) != ("folder", "frames"):  # of one animation
                self._advance(job, event)
            if time.monotonic() > self._recorded + _RECORD_SECONDS or job.unit != unit:
                self._record(job)

    def _advance(self, job: Job, event: Progress) -> None:
        now, recent = time.monotonic(), self._recent
        if event.unit != job.unit:
            recent.clear()
        if event.unit == job.unit == "photos" and event.total:  # a run that carries on counts only what is left
            job.total = max(job.total or 0, event.total)
            job.done = job.total - event.total + event.done
            job.share = job.done / job.total
        else:
            job.done, job.total, job.unit, job.share = event.done, event.total, event.unit, event.share
        recent.append((now, job.share))
        while len(recent) > 2 and recent[1][0] < now - _RATE_SECONDS:
            recent.popleft()
        seconds, gained = now - recent[0][0], job.share - recent[0][1]
        job.seconds_left = seconds * (1 - job.share) / gained if gained > 0 and seconds >= _LEAST_RATE_SECONDS else None
        if job.kind == "clip" and now >= self._pictured + _CLIP_PICTURE_SECONDS:
            job.picture, job.pictures, self._pictured = None, job.pictures + 1, now

    def _record(self, job: Job) -> None:
        self._recorded = time.monotonic()
        with contextlib.suppress(OSError):  # a full disk here must not end a job that writes to another
            store.write_record(self.folder / "job.json", dataclasses.asdict(job))


def _keep_refined(model: str | Path, name: str, painting: str) -> str:
    """Puts a trained model in the library under `name` or the next free one, and returns that."""
    taken = {info.name.casefold() for info in style.styles()}
    free = next(
        each for each in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 3))) if each.casefold() not in taken
    )
    return str(style.save_style(model, free, painting=painting).name)
