"""Chooses the network and weights that a new run starts from."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from style.errors import Cancelled, StyleError, named
from style.model import architecture
from style.model import file as modelfile
from style.model.architecture import BRUSHES, Architecture
from style.model.file import Model
from style.nn.network import random_weights
from style.options.train import LAMBDA_STYLE, TrainOptions
from style.predictor import predict
from style.predictor.network import with_amount
from style.predictor.quilt import make_quilt
from style.predictor.statistics import strokes_of
from style.progress import Reporter
from style.training.losses.weights import LOSS_WEIGHTS, tuning
from style.weights import catalog
from style.weights.pretrained import DEVIATION, MEAN

SCRATCH, PREDICTION, GUIDED = "scratch", "the prediction", "guided"  # snapshots store these
_UNGATED_STYLES = ("starry-night", "seurat", "scream", "udnie")

Start = tuple[Model, dict[str, Any]]  # with what the trained model will record of it


def _as_brush(model: Model, name: str, painting: np.ndarray) -> Model:
    """The same weights in another of our networks. A gate is dropped, or added with nothing passing through it."""
    target, weights = architecture.build(name, model.architecture.parameters), dict(model.weights)
    for key in ("d3/W", "d3/b"):
        weights[key] = np.zeros(target.shapes[key], np.float32)
        weights[key][: len(model.weights[key])] = model.weights[key][: len(weights[key])]
    quilt = model.quilt if name == model.architecture.name else _quilt_for(target, painting)
    return replace(model, architecture=target, weights=weights, quilt=quilt)


def _quilt_for(layers: Architecture, painting: np.ndarray) -> np.ndarray | None:
    return make_quilt(painting, layers.steered) if layers.gated else None


def _start(model: Model, name: str) -> Start:
    """A prediction also guides the run: left to the photos, training would undo its shapes and dull its colours."""
    guided = name == PREDICTION or _is_saved_prediction(model)
    return model, {"name": name, "training": model.about.get("training")} | ({GUIDED: True} if guided else {})


def _is_saved_prediction(model: Model) -> bool:
    return "prediction" in model.about and not model.about.get("training")


def _guide_amount(options: TrainOptions) -> float:
    return LOSS_WEIGHTS[tuning(options.loss_network, guided=True)].guide_amount


def named_start(options: TrainOptions, painting: np.ndarray) -> Start | None:
    """The model that `initmodel` names."""
    if options.initmodel is None:
        return None
    path = catalog.find(options.initmodel)
    model = modelfile.read(path)
    if _is_saved_prediction(model) and model.architecture.gated:
        model = replace(model, weights=with_amount(model.weights, _guide_amount(options)))
    if options.arch in BRUSHES and model.architecture.name in BRUSHES:
        model = _as_brush(model, options.arch, painting)
    if options.arch not in (None, model.architecture.name):
        raise StyleError(
            f"{path} is a {model.architecture.name} network, not {options.arch}. Leave out {named('arch')}.", "arch"
        )
    return _start(model, os.path.splitext(path.name)[0])


def default_start(
    options: TrainOptions, painting: np.ndarray, loss: Callable[[Model], float], reporter: Reporter
) -> Start:
    """The painting's predicted style, or else the nearest bundled one, which already knows how to lay strokes."""
    if options.arch in (None, "brush-flow", "brush-quilt") and not options.from_scratch:
        try:
            predicted = predict(painting, _guide_amount(options) * options.lambda_style / LAMBDA_STYLE, reporter)
            return _start(_as_brush(predicted, options.arch or predicted.architecture.name, painting), PREDICTION)
        except Cancelled:
            raise
        except StyleError as error:  # with a local VGG, training needs no network connection
            reporter.note(f"{error} Training starts from a bundled style instead.")
    network = options.arch or ("brush-swirl" if strokes_of((painting - MEAN) / DEVIATION).may_swirl else "brush")
    if not options.from_scratch and network in BRUSHES:
        models = [_as_brush(modelfile.read(catalog.path_of(name)), network, painting) for name in _UNGATED_STYLES]
        nearest = min(models, key=loss)
        return _start(nearest, nearest.name)
    layers = architecture.build(network)
    return _start(Model(layers, random_weights(layers, options.seed), quilt=_quilt_for(layers, painting)), SCRATCH)
