"""A whole training run: set-up, resuming, and the loop in Chainer's Trainer."""

import contextlib
import gc
import os
from collections.abc import Iterator
from typing import Any

import chainer
import chainer.functions as F
import numpy as np

from style.errors import Cancelled, StyleError, named, shown
from style.images import decode
from style.model.file import Model
from style.nn.graph import free_idle_memory
from style.options.model import USUAL_STYLE_SIZE
from style.options.train import FULL_MINUTES, REFINING_MINUTES, TrainOptions
from style.predictor.painting import read_painting, works_of
from style.progress import Reporter
from style.system.files import check_writable, file_lock, same_file
from style.system.memory import is_out_of_memory
from style.system.replacing import check_replaceable, is_vacant
from style.system.threads import serial_blas, thread_pool, usable_cores
from style.training import monitor, provenance, resume, snapshot
from style.training.chain import TrainChain
from style.training.data import JITTER, Crops, Photos, crop
from style.training.distributed import Cluster
from style.training.losses.objective import LossScales, Objective
from style.training.losses.weights import tuning
from style.training.recorder import Recorder
from style.training.snapshot import Snapshot
from style.training.start import SCRATCH, Start, choose_start
from style.training.statistics import measure_statistics
from style.training.updater import StyleUpdater
from style.weights import catalog, pretrained

_COPYING_STEPS = 150  # a network from scratch first learns to copy the photo
_FEW_PHOTOS = 50
# A network that has far to go learns faster and keeps more contrast with each crop's own statistics, so it stores them
# only after this share of its run.
_STORING_PROGRESS = 0.9
_MEASURED_CROPS = 24
_SMALLER_STEPS = (4, 256), (1, 256), (1, 192), (1, 128), (1, 64)  # batch and crop size


def train(options: TrainOptions, reporter: Reporter) -> dict[str, Any]:
    """Trains and writes the model. Cancelling raises Cancelled once a snapshot is written."""
    cluster, target = Cluster(), options.model_path
    check_replaceable(target, options.overwrite, options.inputs)
    run = Run(options, reporter if cluster.rank == 0 else Reporter(cancel=reporter.cancel), cluster)
    with contextlib.ExitStack() as stack:
        if cluster.rank == 0:
            check_writable(target.parent)
            check_writable(options.folder)
            stack.enter_context(file_lock(options.folder / "lock", options.folder))
        if not options.device[0].is_gpu:
            stack.enter_context(serial_blas())
            stack.enter_context(thread_pool(usable_cores()))
        stack.enter_context(np.errstate(all="ignore"))  # the recorder reports a NaN
        stack.callback(run.close)
        with _suppressing_lack_of_memory():
            return run.carry_out()
        raise StyleError("out of memory.", fix=run.advise_smaller_settings(), kind="training_memory")


@contextlib.contextmanager
def _suppressing_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise


class Run:
    """Reads the painting and finds the photos when it is made, so that bad input fails before any download."""

    _start: Start

    def __init__(self, options: TrainOptions, reporter: Reporter, cluster: Cluster) -> None:
        self._options, self._reporter, self._cluster = options, reporter, cluster
        self._devices = [chainer.get_device(device.chainer_name) for device in options.device]
        read_painting(options.style_image, options.style_size or USUAL_STYLE_SIZE)
        works = works_of(options.style_image)
        self._photos = Photos(
            options.dataset or catalog.training_photos(),
            reporter.info,
            lambda path: any(path.name == work.name and same_file(path, work) for work in works),
        )
        own_preview = options.preview and decode.read_rgb(options.preview, monitor.PREVIEW_SIDE)
        self._preview = own_preview or self._photos.get(self._photos.held_out, 0)
        self._objectives: list[Objective] = []  # one for each device

    def carry_out(self) -> dict[str, Any]:
        options, reporter, cluster = self._options, self._reporter, self._cluster
        saved, self._start = cluster.broadcast(self._find_start)
        header = snapshot.header_for(self._start, resume.settings_of(options, saved), saved)
        self._objectives = self._make_objectives(header["settings"])
        updater = self._make_updater(header["optimizer"], saved)
        if updater.progress >= 1 and not is_vacant(options.model_path):
            longer = " or ".join(map(named, ("minutes", "steps")))
            reporter.info(f"This run is already finished, so nothing was trained or changed. Raise {longer} to go on.")
            updater.finalize()
        else:
            if updater.progress < 1:
                before = {"steps": updater.iteration, **header["training"]}
                header["training"] = provenance.of_run(options, len(self._photos.training), before)
            if cluster.rank == 0:
                resume.keep_replaced(options, saved, reporter)
            self._announce(updater.iteration)
            recorder = Recorder(options, updater, self._start, header, self.held_out_loss, self._preview, reporter)
            self._loop(updater, recorder)
        return {"model": str(options.model_path), "steps": updater.iteration, "minutes": round(updater.seconds / 60, 2)}

    def _find_start(self) -> tuple[Snapshot | None, Start]:
        saved = resume.saved_state(self._options, self._reporter)
        return saved, (saved and saved.start) or choose_start(self._options, self._reporter)

    def _make_objectives(self, settings: dict[str, Any]) -> list[Objective]:
        options, objectives = self._options, []
        if options.vgg:
            weights = pretrained.vgg_from_file(options.vgg)
        else:
            weights = pretrained.from_hub(options.loss_network, self._reporter)
        size = settings["--style_size"] or self._start.record.get("style_size", USUAL_STYLE_SIZE)
        painting = read_painting(options.style_image, size)
        name = tuning(options.loss_network, self._start.guide is not None, self._start.model.medium)
        scales = LossScales(settings["--lambda_feat"], settings["--lambda_style"], settings["--lambda_tv"])
        for device in self._devices:
            with chainer.using_device(device):
                objectives.append(Objective(name, weights, device.send(painting), scales))
        return objectives

    def _make_updater(self, optimizer: str, saved: Snapshot | None) -> StyleUpdater:
        """An updater that is ready for its next step."""
        options, photos, cluster, model = self._options, self._photos, self._cluster, self._start.model
        chains = [TrainChain(model, objective, self._start.guide) for objective in self._objectives]
        updater = StyleUpdater(chains, cluster, options.lr, options.seed, muon=optimizer == "muon")
        if self._start.record["name"] == SCRATCH:
            updater.copying_steps = min(_COPYING_STEPS, (options.steps or 10**9) // 10)
        if saved:
            saved.restore(updater)
        samples = range(updater.samples + cluster.rank, 2**31 - 1, cluster.size)  # each rank's part of every batch
        crops = Crops(photos, options.crop, model.pattern, options.seed, samples)
        batch = options.batch * len(self._devices)
        readers = max(2, min(batch, usable_cores()))  # a GPU must not wait for its crops
        minutes = REFINING_MINUTES if self._start.guide else FULL_MINUTES
        updater.begin(
            chainer.iterators.MultithreadIterator(crops, batch, shuffle=False, n_threads=readers),
            lambda now: options.share_done(now.samples / len(photos.training), now.iteration, now.seconds, minutes),
        )
        return updater

    def _announce(self, step: int) -> None:
        reporter, count = self._reporter, len({*self._photos.training, *self._photos.held_out})
        if count < _FEW_PHOTOS:
            reporter.note(
                f"{count} photos are too few, and the style may suit only them. "
                f"Use {_FEW_PHOTOS} or more, or leave out {named('dataset')} to use the bundled ones."
            )
        reporter.info(f"Resuming at step {step}." if step else f"Starting from {self._start.record['name']}.")
        if self._start.guide:
            reporter.info(f"The medium is {self._start.model.medium}.")
        reporter.info(f"Previews and the loss plot appear in {shown(self._options.folder)}.")

    def _loop(self, updater: StyleUpdater, recorder: Recorder) -> None:
        reporter, cluster = self._reporter, self._cluster
        trainer = chainer.training.Trainer(
            updater,
            lambda _: updater.progress >= 1 or cluster.broadcast(lambda: reporter.cancelled),
            self._options.folder if cluster.rank == 0 else os.curdir,  # the Trainer creates it
        )
        trainer.extend(lambda _: self._store_statistics_when_due(updater), "statistics", lambda _: True)
        if cluster.rank == 0:
            trainer.extend(recorder, "recorder", lambda _: True)
        trainer.run(show_loop_exception_msg=False)
        if cluster.rank == 0:
            recorder.finish()
        if updater.progress < 1:
            latest = self._options.folder / "latest.model"
            raise Cancelled(f"stopped. The style so far is {shown(latest)}." if latest.exists() else "stopped.")

    def _store_statistics_when_due(self, updater: StyleUpdater) -> None:
        options, network = self._options, updater.network
        if updater.progress >= _STORING_PROGRESS and not (network.statistics or network.architecture.upstream_layout):
            crops = Crops(self._photos, options.crop, self._start.model.pattern, options.seed, range(_MEASURED_CROPS))
            statistics = measure_statistics(network, crops[:])
            for chain in updater.chains:
                chain.network.store_statistics(statistics)

    def held_out_loss(self, model: Model) -> float:
        """The mean loss on a fixed crop of each held-out photo."""
        photos, device, losses = self._photos, self._devices[0], []
        with chainer.using_device(device), chainer.no_backprop_mode():
            chain = TrainChain(model, self._objectives[0], self._start.guide)
            for index in range(len(photos.held_out)):
                photo = photos.get(photos.held_out, index)
                pixels = crop(photo, self._options.crop, model.pattern, np.random.default_rng(index))
                losses.append(float(F.add(*chain(device.send(pixels[None])).values()).array))
        return float(np.mean(losses))

    def advise_smaller_settings(self) -> str:
        """Tries a step with smaller settings after running out of memory, and names the first that fit."""
        options, device = self._options, self._devices[0]
        if not self._objectives:
            return f"Close other programs, or lower {named('style_size')}."
        model = self._start.model
        for batch, size in _SMALLER_STEPS:
            if batch <= options.batch and size <= options.crop and (batch, size) != (options.batch, options.crop):
                self._free_memory()
                shape = batch, size + JITTER, size + JITTER, model.architecture.channels
                with _suppressing_lack_of_memory(), chainer.using_device(device):
                    chain = TrainChain(model, self._objectives[0], self._start.guide)
                    F.add(*chain(device.xp.zeros(shape, np.uint8)).values()).backward()
                    return f"{named('batchsize')} {batch} {named('image_size')} {size} fit; a snapshot carries on."
        return "Even the smallest crops do not fit. Close other programs; a snapshot carries on."

    def close(self) -> None:
        self._objectives = []
        self._free_memory()

    def _free_memory(self) -> None:
        """Frees the arrays of finished or failed steps, and gives their memory back to each GPU."""
        gc.collect()
        for device in self._options.device:
            if device.is_gpu:
                free_idle_memory(device.index)
