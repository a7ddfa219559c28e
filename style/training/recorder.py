"""The Trainer extension that writes a run's files and stops it at a NaN."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import chainer
import numpy as np
from PIL import Image

from style.errors import StyleError, named
from style.model import file as modelfile
from style.model.file import Model
from style.options.train import TrainOptions
from style.progress import Progress, Reporter
from style.system.files import WriteError
from style.system.replacing import replacing
from style.training import monitor, snapshot
from style.training.start import Start
from style.training.updater import StyleUpdater

LOG_STEPS = 50
SNAPSHOT_SECONDS = 30
PREVIEW_SECONDS = 45


class Recorder(chainer.training.Extension):
    """Writes snapshots, checkpoints, the log and previews. `header` goes into each snapshot."""

    def __init__(
        self,
        options: TrainOptions,
        updater: StyleUpdater,
        start: Start,
        header: dict[str, Any],
        held_out_loss: Callable[[Model], float],
        preview: Image.Image,
        reporter: Reporter,
    ) -> None:
        self._options, self._updater, self._start = options, updater, start
        self._held_out_loss, self._preview = held_out_loss, preview
        self._reporter, self._header, self._log = reporter, header, header["log"]
        self._pending: list[dict[str, float]] = []  # the loss terms of each step since the last row
        self._noted: set[str] = set()
        self._snapshot_at = self._preview_at = time.monotonic() + SNAPSHOT_SECONDS

    def __call__(self, trainer: chainer.training.Trainer) -> None:
        step, options = self._updater.iteration, self._options
        self._pending.append(trainer.observation)
        if step % LOG_STEPS == 0:
            self._flush()
        checkpoint = options.checkpoint and step % options.checkpoint == 0
        if checkpoint or time.monotonic() >= self._snapshot_at:
            arrays = self._capture()
            # The snapshot comes last: a run that is killed before it takes this step again.
            if checkpoint:
                with self._optional("checkpoint"):
                    modelfile.write(self._model(), options.folder / f"step-{step}.model")
                    snapshot.write(options.folder / f"step-{step}.state", arrays, self._header)
            if self._updater.progress < 1:  # `finish` writes the last one, after the model
                with self._optional("snapshot"):
                    snapshot.write(options.snapshot, arrays, self._header)
        if time.monotonic() >= self._preview_at:
            self._show(self._model())
        self._report()

    def finish(self) -> None:
        """Writes the model if the run has reached its end, the snapshot, and then what is for people to look at."""
        if not self._updater.iteration:
            return
        options, finished = self._options, self._updater.progress >= 1
        arrays, model = self._capture(), self._model()
        if finished:
            with replacing(options.model_path, options.overwrite, options.inputs) as temp_path:
                modelfile.write(model, temp_path)
        with self._optional("snapshot") if finished else contextlib.nullcontext():
            snapshot.write(options.snapshot, arrays, self._header)
        self._show(model)

    @contextlib.contextmanager
    def _optional(self, kind: str) -> Iterator[None]:
        """Turns a failed write into one note: a file that is open in a viewer must not end the run."""
        try:
            yield
        except WriteError as error:
            if kind not in self._noted:
                self._noted.add(kind)
                self._reporter.note(f"{error.cause} Training goes on.")

    def _show(self, model: Model) -> None:
        options, updater, started = self._options, self._updater, time.monotonic()
        self._flush()
        if self._log:
            self._log[-1]["held_out"] = round(self._held_out_loss(model), 4)
        with self._optional("model"):
            modelfile.write(model, options.folder / "latest.model")
        with self._optional("log"):
            monitor.write_log(options.folder / "log.csv", self._log)
        with self._optional("plot"):
            monitor.write_plot(options.folder / "loss.png", self._log)
        with self._optional("preview"):
            path = options.folder / "previews" / f"{updater.iteration:07}.jpg"
            monitor.write_preview(path, model, self._preview, options.device[0])
            self._report(path)
        now = time.monotonic()  # previews take a twentieth of the run at most
        self._preview_at = now + max(PREVIEW_SECONDS, updater.seconds / 10, 20 * (now - started))

    def _report(self, preview: Path | None = None) -> None:
        updater = self._updater
        self._reporter.send(
            Progress("advance", done=updater.iteration, unit="steps", share=updater.progress, picture=preview)
        )

    def _model(self) -> Model:
        updater = self._updater
        counts = {"steps": updater.iteration, "crops": updater.samples, "minutes": round(updater.seconds / 60, 1)}
        training = {**self._header["training"], **counts, "start": self._header["start"]}
        about = {"credit": self._options.credit, "training": training}
        weights, statistics = updater.averaged_weights(), updater.network.statistics
        return replace(self._start.model, weights=weights, statistics=statistics, about=about)

    def _flush(self) -> None:
        """Turns the pending steps into one row of the log."""
        if not self._pending:
            return
        row = {"step": self._updater.iteration, "minutes": round(self._updater.seconds / 60, 2)}
        for key in self._pending[-1]:
            row[key] = round(float(np.mean([step[key] for step in self._pending if key in step])), 4)
        self._pending.clear()
        if not all(map(math.isfinite, row.values())):
            raise self._diverged()
        self._log.append(row)

    def _capture(self) -> dict[str, np.ndarray]:
        """The arrays of a snapshot, once they and the log are known to be finite."""
        self._flush()
        self._snapshot_at = time.monotonic() + SNAPSHOT_SECONDS
        arrays = snapshot.capture(self._updater, self._start)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise self._diverged()
        self._header["training"]["steps"] = self._updater.iteration
        return arrays

    def _diverged(self) -> StyleError:
        kept = " The last good snapshot is kept." if self._options.snapshot.exists() else ""
        fix = f"Repeat the command with a lower {named('lr')}."
        return StyleError(f"the loss became NaN by step {self._updater.iteration}.{kept}", fix=fix, kind="diverged")
