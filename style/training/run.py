"""A whole training run: set-up, resuming, and the loop in Chainer's Trainer."""

import contextlib
import os
from typing import Any, cast

import chainer
import numpy as np

from style.errors import Cancelled, StyleError, named
from style.images import decode
from style.images.scan import same_file
from style.model.file import Model
from style.nn.network import Network
from style.options.train import FULL_MINUTES, LAMBDA_FEAT, LAMBDA_STYLE, LAMBDA_TV, REFINING_MINUTES, TrainOptions
from style.predictor.painting import read_painting
from style.progress import Progress, Reporter
from style.system.files import check_writable, file_lock
from style.system.threads import serial_blas, thread_pool, usable_cores
from style.training import initial_model, monitor, record, resume
from style.training.data import JITTER, Crops, Photos, crop
from style.training.distributed import Cluster
from style.training.extensions import Recorder
from style.training.losses.objective import LossScales, Objective
from style.training.losses.weights import tuning
from style.training.updater import StyleUpdater, TrainChain
from style.weights import catalog, pretrained

_IDENTITY_WARMUP_STEPS = 150  # a network from scratch first learns to copy the photo
_FEW_PHOTOS = 50


def train(options: TrainOptions, reporter: Reporter) -> dict[str, Any]:
    """Trains and writes the model. Cancelling raises Cancelled once a snapshot is written."""
    cluster, target = Cluster(), options.model_path
    if target.is_dir():
        raise StyleError(f"{target} is a folder. Choose another name with {named('output')}.", "output")
    if target.exists() and not options.overwrite:
        fix = f"Choose another name with {named('output')}, or pass {named('overwrite')}."
        raise StyleError(f"{target} already exists. {fix}", "output")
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
        with contextlib.suppress(MemoryError):  # leaving the block frees the failed step's arrays
            return run.carry_out()
        raise StyleError(f"out of memory. {run.smaller_settings()}")


class Run:
    """Reads the painting and finds the photos when it is made, so that bad input fails before any download."""

    def __init__(self, options: TrainOptions, reporter: Reporter, cluster: Cluster) -> None:
        self._options, self._reporter, self._cluster = options, reporter, cluster
        self._devices = [chainer.get_device(device.chainer_name) for device in options.device]
        source = options.style_image
        self._painting = read_painting(source, options.style_size)
        self._photos = Photos(
            options.dataset or catalog.training_photos(),
            reporter.info,
            lambda path: path.name == source.name and same_file(path, source),
        )
        self._preview = options.preview and decode.read_rgb(options.preview, monitor.PREVIEW_SIDE)
        self._objectives: dict[tuple[str, int], Objective] = {}  # by tuning and device
        self._loss_network: pretrained.Weights = {}
        self._initial: Model | None = None
        self._guide: Model | None = None

    def carry_out(self) -> dict[str, Any]:
        options, reporter, cluster = self._options, self._reporter, self._cluster
        settings = resume.settings_of(options)
        saved = cluster.broadcast(resume.saved_state(options, settings, reporter) if cluster.rank == 0 else None)
        start = saved.start() if saved and saved.header else initial_model.named_start(options, self._painting)
        if options.vgg:
            self._loss_network = pretrained.vgg_from_file(options.vgg)
        else:
            self._loss_network = pretrained.from_hub(options.loss_network, reporter)
        if not start and cluster.rank == 0:
            start = initial_model.default_start(options, self._painting, self.held_out_loss, reporter)
        initial, origin = cast(initial_model.Start, cluster.broadcast(start))
        self._initial, self._guide = initial, initial if origin.get(initial_model.GUIDED) else None
        # A snapshot goes on with the optimiser that it began with.
        muon = saved.header.get("optimizer") == "muon" if saved else not initial.architecture.upstream_layout
        chains = [self._chain(initial, index) for index in range(len(self._devices))]
        updater = StyleUpdater(chains, cluster, options.lr, options.seed, muon)
        if origin["name"] == initial_model.SCRATCH:
            updater.warmup_steps = min(_IDENTITY_WARMUP_STEPS, (options.steps or 10**9) // 10)
        if saved:
            saved.restore(updater)
        self._begin(updater, initial, REFINING_MINUTES if self._guide else FULL_MINUTES)
        if updater.progress >= 1 and options.model_path.exists():
            longer = " or ".join(map(named, ("minutes", "steps")))
            reporter.info(f"This run is already finished, so nothing was trained or changed. Raise {longer} to go on.")
            updater.finalize()
        else:
            before = saved.header if saved else {}
            header: dict[str, Any] = {"settings": settings, "start": origin, "optimizer": "muon" if muon else "adam"}
            header |= {"log": before.get("log", []), "training": before.get("training", {})}
            if updater.progress < 1:
                trained = {"steps": updater.iteration, **header["training"]}
                header["training"] = record.of_run(options, len(self._photos.training), trained)
            if cluster.rank == 0:
                resume.keep_replaced(options, saved, reporter)
            self._announce(updater.iteration, origin["name"])
            self._loop(updater, Recorder(options, updater, initial, header, self, reporter))
        return {"model": str(options.model_path), "steps": updater.iteration, "minutes": round(updater.seconds / 60, 2)}

    def _objective(self, index: int) -> Objective:
        """Made at its first use, because its weights depend on whether the run is guided."""
        options, device = self._options, self._devices[index]
        name = tuning(options.loss_network, self._guide is not None)
        if (name, index) not in self._objectives:
            scales = LossScales(
                options.lambda_feat / LAMBDA_FEAT, options.lambda_style / LAMBDA_STYLE, options.lambda_tv / LAMBDA_TV
            )
            with chainer.using_device(device):
                self._objectives[name, index] = Objective(name, self._loss_network, device.send(self._painting), scales)
        return self._objectives[name, index]

    def _chain(self, model: Model, index: int = 0) -> TrainChain:
        network, device = Network(model.architecture, model.weights), self._devices[index]
        guide = Network(self._guide.architecture, self._guide.weights).to_device(device) if self._guide else None
        return TrainChain(network, self._objective(index), guide).to_device(device)

    def _begin(self, updater: StyleUpdater, initial: Model, default_minutes: float) -> None:
        options, photos, cluster = self._options, self._photos, self._cluster
        crops = Crops(photos, options.crop, initial.pattern, options.seed, updater.samples, cluster.rank, cluster.size)
        batch = options.batch * len(self._devices)
        readers = max(2, min(batch, usable_cores()))  # a GPU must not wait for its crops
        updater.begin(
            chainer.iterators.MultithreadIterator(crops, batch, shuffle=False, n_threads=readers),
            lambda now: options.share_done(
                now.samples / len(photos.training), now.iteration, now.seconds, default_minutes
            ),
        )

    def _announce(self, step: int, start: str) -> None:
        reporter, count = self._reporter, len({*self._photos.training, *self._photos.held_out})
        if count < _FEW_PHOTOS:
            reporter.note(
                f"{count} photos are too few, and the style may suit only them. "
                f"Use {_FEW_PHOTOS} or more, or leave out {named('dataset')} to use the bundled ones."
            )
        reporter.info(f"Resuming at step {step}." if step else f"Starting from {start}.")
        reporter.info(f"Previews and the loss plot appear in {self._options.folder}.")

    def _loop(self, updater: StyleUpdater, recorder: Recorder) -> None:
        reporter, cluster = self._reporter, self._cluster
        trainer = chainer.training.Trainer(
            updater,
            lambda _: updater.progress >= 1 or cluster.broadcast(reporter.cancelled),
            self._options.folder if cluster.rank == 0 else os.curdir,  # the Trainer creates it
        )

        def advance(_: object) -> None:
            reporter.send(Progress("advance", done=updater.iteration, unit="steps", share=updater.progress))

        if cluster.rank == 0:
            trainer.extend(recorder, "recorder", lambda _: True)
            trainer.extend(advance, "progress", lambda _: True)
        trainer.run(show_loop_exception_msg=False)
        if cluster.rank == 0:
            recorder.finish()
        if updater.progress < 1:
            latest = self._options.folder / "latest.model"
            raise Cancelled("stopped." + f" The style so far is {latest}." * latest.exists())

    def held_out_loss(self, model: Model) -> float:
        """The mean loss on a fixed crop of each held-out photo."""
        chain, photos, device, total = self._chain(model), self._photos, self._devices[0], 0.0
        for index in range(len(photos.held_out)):
            photo = photos.get(photos.held_out, index)
            pixels = crop(photo, self._options.crop, model.pattern, np.random.default_rng(index))
            with chainer.using_device(device), chainer.no_backprop_mode():
                total += sum(float(term.array) for term in chain.terms(device.send(pixels[None])).values())
        return total / len(photos.held_out)

    def sample_crops(self, model: Model, count: int, size: int) -> np.ndarray:
        return np.stack(Crops(self._photos, size, model.pattern, self._options.seed, 0)[:count])

    def preview_photo(self) -> Any:
        return self._preview or self._photos.get(self._photos.held_out, 0)

    def smaller_settings(self) -> str:
        """Advice after running out of memory. It tries a step with smaller settings, and names the first that fit."""
        options, device = self._options, self._devices[0]
        if not self._initial or not self._objectives:
            return f"Close other programs, or lower {named('style_size')} to {min(600, options.style_size // 2)}."
        for batch, size in ((4, 256), (1, 256), (1, 192), (1, 128), (1, 64)):
            if batch <= options.batch and size <= options.crop and (batch, size) != (options.batch, options.crop):
                shape = batch, size + JITTER, size + JITTER, self._initial.architecture.channels
                with contextlib.suppress(MemoryError), chainer.using_device(device):
                    self._chain(self._initial)(device.xp.zeros(shape, np.uint8)).backward()
                    return f"{named('batchsize')} {batch} {named('image_size')} {size} fit; a snapshot carries on."
        return "Even the smallest crops do not fit. Close other programs; a snapshot carries on."
