"""A whole training run, inside Chainer's Trainer."""

import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any

import chainer
import numpy as np

from style.errors import StyleError, named
from style.images.scan import same_file
from style.model import architecture, pretrained
from style.model.file import Model
from style.nn.network import Network, random_weights
from style.system.files import check_writable, file_lock
from style.system.threads import serial_blas, thread_pool, usable_cores
from style.training import initial_model, snapshot
from style.training.data import Crops, Photos, crop, read_painting
from style.training.distributed import Cluster
from style.training.extensions import Recorder
from style.training.losses.objective import LossScales, Objective
from style.training.plan import Plan
from style.training.updater import StyleUpdater, TrainChain

_IDENTITY_WARMUP_STEPS = 150  # a network from scratch first learns to copy the photo


@dataclass(frozen=True)
class Listener:
    say: Callable[[str], None]
    stepped: Callable[[int, float], None]  # steps done, share of the run done
    # Entered while steps run. Setting its event ends the run after the current step, with a snapshot.
    stopping: Callable[[], AbstractContextManager[threading.Event]]


def train(plan: Plan, listener: Listener) -> bool:
    """Whether the run reached its end and wrote the model."""
    cluster = Cluster()
    if plan.model.exists() and not plan.overwrite:
        raise StyleError(
            f"{plan.model} already exists. Choose another name with {named('output')}, or pass {named('overwrite')}."
        )
    if plan.model.is_dir():
        raise StyleError(f"{plan.model} is a folder. Choose another name with {named('output')}.")
    painting = read_painting(plan.painting, plan.style_size)
    photos = Photos(
        plan.photos, listener.say, lambda path: path.name == plan.painting.name and same_file(path, plan.painting)
    )
    with ExitStack() as stack:
        if cluster.rank == 0:
            check_writable(plan.model.parent)
            check_writable(plan.folder)
            stack.enter_context(file_lock(plan.folder / "lock", plan.folder))
        if not plan.gpus:
            stack.enter_context(serial_blas())
            stack.enter_context(thread_pool(usable_cores()))
        stack.enter_context(np.errstate(all="ignore"))  # the recorder reports a NaN
        try:
            return _train(plan, listener, cluster, painting, photos)
        except MemoryError:
            raise StyleError(
                f"out of memory. "
                f"Lower {named('batchsize')}, {named('image_size')} or {named('style_size')}; a snapshot carries on."
            ) from None


def _settings(plan: Plan) -> dict[str, Any]:
    """What must stay the same for a snapshot to carry on, by flag. Length, data, devices and sizes may change."""
    return {
        "--style_image": hashlib.sha256(plan.painting.read_bytes()).hexdigest(),
        "--style_size": plan.style_size,
        "--loss_network": plan.loss_network,
        "--lambda_feat": plan.content_weight,
        "--lambda_style": plan.style_weight,
        "--lambda_tv": plan.variation_weight,
        "--seed": plan.seed,
        "--arch": plan.architecture,
        "--initmodel": plan.initial and os.path.basename(plan.initial),
        "--from_scratch": plan.from_scratch,
        "--resume": plan.resume and plan.resume.name,
    }


def _saved_state(plan: Plan, settings: dict[str, Any]) -> snapshot.Snapshot | None:
    """The run's own snapshot comes before --resume's, so that repeating any command carries on."""
    if plan.snapshot.exists():
        own = snapshot.read(plan.snapshot)
        changed = [flag for flag, value in own.header.get("settings", {}).items() if settings.get(flag) != value]
        if not changed or (plan.resume and same_file(plan.resume, plan.snapshot)):
            return own
        if not plan.overwrite and changed != ["--resume"]:
            raise StyleError(
                f"{plan.folder} holds a run with another {changed[0]}. Repeat its command, "
                f"choose another name with {named('output')}, or pass {named('overwrite')} to start afresh."
            )
    saved = snapshot.read(plan.resume) if plan.resume else None
    if saved and not saved.header and not plan.initial:
        raise StyleError(
            f"{plan.resume} holds only an optimiser's state. Pass the model saved with it to {named('initmodel')}."
        )
    return saved


def _train(plan: Plan, listener: Listener, cluster: Cluster, painting: np.ndarray, photos: Photos) -> bool:
    settings = _settings(plan)
    saved = cluster.broadcast(_saved_state(plan, settings) if cluster.rank == 0 else None)
    named = initial_model.named_start(plan)
    weights = pretrained.vgg_from_file(plan.vgg) if plan.vgg else pretrained.from_hub(plan.loss_network)
    scales = LossScales(plan.content_weight, plan.style_weight, plan.variation_weight)
    devices = [chainer.get_device(f"@cupy:{gpu}") for gpu in plan.gpus] or [chainer.get_device("@numpy")]
    objectives = []
    for device in devices:
        with chainer.using_device(device):
            objectives.append(Objective(plan.loss_network, weights, device.send(painting), scales))

    def chain(model: Model, index: int = 0) -> TrainChain:
        return TrainChain(Network(model.architecture, model.weights), objectives[index]).to_device(devices[index])

    def held_out_loss(model: Model) -> float:
        judge, total = chain(model), 0.0
        for index in range(len(photos.held_out)):
            photo = photos.get(photos.held_out, index)
            pixels = crop(photo, plan.image_size, model.pattern, np.random.default_rng(index))
            with chainer.using_device(devices[0]), chainer.no_backprop_mode():
                total += sum(float(term.array) for term in judge.terms(devices[0].send(pixels[None])).values())
        return total / len(photos.held_out)

    if saved and saved.header:
        described = architecture.build(saved.header["architecture"], saved.header["parameters"])
        initial, origin = Model(described, random_weights(described, 0)), saved.header["start"]
    else:
        initial, name = named or cluster.broadcast(initial_model.default_start(plan, painting, held_out_loss))
        origin = {"name": name, "training": initial.about.get("training")}
    updater = StyleUpdater([chain(initial, i) for i in range(len(devices))], cluster, plan.learning_rate, plan.seed)
    if origin["name"] == initial_model.SCRATCH:
        updater.warmup_steps = min(_IDENTITY_WARMUP_STEPS, (plan.length.steps or 10**9) // 10)
    if saved:
        saved.restore(updater)
    listener.say(f"Resuming at step {updater.iteration}." if updater.iteration else f"Starting from {origin['name']}.")
    listener.say(f"Previews and the loss plot appear in {plan.folder}.")

    crops = Crops(photos, plan.image_size, initial.pattern, plan.seed, updater.samples, cluster.rank, cluster.size)
    updater.begin(
        chainer.iterators.MultithreadIterator(crops, plan.batch * len(devices), shuffle=False, n_threads=2),
        lambda run: plan.length.progress(run.samples / len(photos.training), run.iteration, run.seconds),
    )
    log = saved.header.get("log", []) if saved else []
    recorder = Recorder(plan, updater, settings, origin, log, photos, held_out_loss)
    with listener.stopping() as stop:
        folder = plan.folder if cluster.rank == 0 else os.curdir  # the Trainer creates it
        trainer = chainer.training.Trainer(
            updater, lambda _: updater.progress >= 1 or cluster.broadcast(stop.is_set()), folder
        )
        if cluster.rank == 0:
            trainer.extend(recorder, "recorder", lambda _: True)
            trainer.extend(lambda _: listener.stepped(updater.iteration, updater.progress), "progress", lambda _: True)
        trainer.run(show_loop_exception_msg=False)
        if cluster.rank == 0:
            recorder.save(finished=updater.progress >= 1)
    return updater.progress >= 1
