"""The Trainer extension that writes a run's files and stops it at a NaN."""

import math
import time
from collections.abc import Callable
from typing import Any

import chainer
import numpy as np

from style.errors import StyleError, named
from style.model import file as modelfile
from style.model import pretrained
from style.model.file import Model
from style.system.devices import device_name
from style.system.mpi import rank_and_count
from style.training import monitor, snapshot
from style.training.data import Crops, Photos
from style.training.dead_channels import reset_dead_channels
from style.training.plan import Plan
from style.training.updater import StyleUpdater
from style.version import __version__

LOG_STEPS = 50  # only then does the host wait for a GPU
SNAPSHOT_SECONDS = 30
PREVIEW_SECONDS = 120
_PROBE_CROPS, _PROBE_SIZE = 8, 112  # what shows which channels are silent


class Recorder(chainer.training.Extension):
    def __init__(
        self,
        plan: Plan,
        updater: StyleUpdater,
        settings: dict[str, Any],
        origin: dict[str, Any],
        log: list[dict[str, float]],
        photos: Photos,
        held_out_loss: Callable[[Model], float],
    ) -> None:
        self._plan, self._updater, self._origin, self._log = plan, updater, origin, log
        self._photos, self._held_out_loss = photos, held_out_loss
        described = updater.network.architecture
        self._header: dict[str, Any] = {"architecture": described.name, "parameters": described.parameters}
        self._header.update(settings=settings, start=origin, log=log)
        self._pending: list[dict[str, Any]] = []
        self._snapshot_at = time.monotonic() + SNAPSHOT_SECONDS
        self._preview_at = self._snapshot_at

    def __call__(self, trainer: chainer.training.Trainer) -> None:
        step, plan = self._updater.iteration, self._plan
        terms = trainer.observation.items()
        self._pending.append({key[5:]: value.array for key, value in terms if key.startswith("main/")})
        if step % LOG_STEPS == 0:
            self._flush()
        if plan.checkpoint and step % plan.checkpoint == 0:
            arrays = self._snapshot()
            snapshot.write(plan.folder / f"step-{step}.state", arrays, self._header)
            modelfile.write(self.model(), plan.folder / f"step-{step}.model")
        if time.monotonic() >= self._preview_at:
            self.save()
        elif time.monotonic() >= self._snapshot_at:
            self._snapshot()

    def save(self, finished: bool = False) -> None:
        """The snapshot, the model if it is `finished`, then everything that is for people to look at."""
        if not self._updater.iteration:
            return
        self._snapshot()
        plan, model = self._plan, self.model()
        if finished:
            modelfile.write(model, plan.model)
        self._log[-1]["held_out"] = round(self._held_out_loss(model), 4)
        modelfile.write(model, plan.folder / "latest.model")
        monitor.write_log(plan.folder, self._log)
        photo = self._photos.get(self._photos.held_out, 0)
        monitor.write_preview(plan.folder, model, photo, self._updater.iteration, plan.gpus[0] if plan.gpus else -1)
        self._preview_at = time.monotonic() + max(PREVIEW_SECONDS, self._updater.seconds / 10)

    def model(self) -> Model:
        plan, updater = self._plan, self._updater
        training = {
            "command": plan.command,
            "version": __version__,
            "loss_network": f"vgg16 from {plan.vgg.name}" if plan.vgg else pretrained.HUB_NAMES[plan.loss_network],
            "photos": len(self._photos.training),
            "steps": updater.iteration,
            "crops": updater.samples,
            "minutes": round(updater.seconds / 60, 1),
            "devices": ([device_name(gpu) for gpu in plan.gpus] or ["CPU"]) * rank_and_count()[1],
            "start": self._origin,
        }
        about = {"credit": plan.credit, "training": training}
        model = Model(updater.network.architecture, updater.averaged_weights(), about)
        if model.architecture.upstream_layout:
            return model
        crops = Crops(self._photos, _PROBE_SIZE, model.pattern, plan.seed, 0)
        return reset_dead_channels(model, np.stack(crops[:_PROBE_CROPS]))

    def _flush(self) -> None:
        """Turns the pending steps into one row of the log."""
        if not self._pending:
            return
        row = {"step": self._updater.iteration, "minutes": round(self._updater.seconds / 60, 2)}
        with chainer.using_device(self._updater.network.device):
            for key in self._pending[-1]:
                values = [step[key] for step in self._pending if key in step]
                row[key] = round(float(sum(values)) / len(values), 4)
        self._pending.clear()
        if not all(map(math.isfinite, row.values())):
            raise self._diverged()
        self._log.append(row)

    def _snapshot(self) -> dict[str, np.ndarray]:
        self._flush()
        arrays = snapshot.capture(self._updater)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise self._diverged()
        snapshot.write(self._plan.snapshot, arrays, self._header)
        self._snapshot_at = time.monotonic() + SNAPSHOT_SECONDS
        return arrays

    def _diverged(self) -> StyleError:
        kept = "The last good snapshot is kept: repeat" if self._plan.snapshot.exists() else "Repeat"
        return StyleError(
            f"the loss became NaN by step {self._updater.iteration}. {kept} the command with a lower {named('lr')}."
        )
