"""Chooses what a new run starts from: a style, by default the painting's prediction, or random weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from style.errors import Cancelled, StyleError, named
from style.model import architecture
from style.model.architecture import BRUSHES, Architecture
from style.model.file import Model
from style.nn.network import random_weights
from style.options import ModelOptions
from style.options.model import USUAL_STYLE_SIZE
from style.options.train import TrainOptions
from style.predictor.painting import read_painting
from style.predictor.quilt import make_quilt
from style.progress import Reporter

SCRATCH, PREDICTION = "scratch", "the prediction"  # snapshots store these names
_UNPREDICTED = {"brush": "seurat", "brush-swirl": "starry-night"}  # the style that each of these networks starts from
_OFFLINE_STYLE = "starry-night"

ResolveModel = Callable[[ModelOptions, Reporter], Model]


@dataclass(frozen=True)
class Start:
    """The model that a run starts from, and the record that snapshots and the trained model keep of it."""

    model: Model
    record: dict[str, Any]

    @property
    def guide(self) -> Model | None:
        """The model whose picture the losses keep in place of the photo's."""
        return self.model if self.record.get("guided") else None


def choose_start(options: TrainOptions, resolve: ResolveModel, reporter: Reporter) -> Start:
    """`resolve` is the call by which `generate` gets its model."""
    if options.from_scratch or (options.arch == "upstream" and not options.initmodel):
        size = options.style_size or USUAL_STYLE_SIZE
        layers = architecture.build(options.arch or "brush")
        model = Model(layers, random_weights(layers, options.seed), quilt=_make_quilt(layers, options, size))
        return Start(model, {"name": SCRATCH, "style_size": size})
    model, name = _starting_style(options, resolve, reporter)
    match model.about:
        case {"prediction": {"style_size": int(predicted_size)}}:
            size = options.style_size or predicted_size
        case _:
            size = options.style_size or USUAL_STYLE_SIZE
    if options.arch not in (None, model.architecture.name):
        model = _change_network(model, options, size)
    # Left to the photos, training would undo a prediction's shapes, dull its colours, and turn any medium into dabs.
    guided = model.medium != "brush" or ("prediction" in model.about and not model.about.get("training"))
    if not guided:  # the weights have far to go, and the table may hold the colours of another painting
        model = replace(model, statistics=None, palette=None)
    return Start(model, {"name": name, "style_size": size, "guided": guided, "training": model.about.get("training")})


def _starting_style(options: TrainOptions, resolve: ResolveModel, reporter: Reporter) -> tuple[Model, str]:
    """The style to start from, and its name."""
    name = options.initmodel or _UNPREDICTED.get(options.arch or "")
    if not name:
        try:
            return resolve(options.prediction, reporter), PREDICTION
        except StyleError as error:
            if isinstance(error, Cancelled) or not options.vgg or options.medium:
                raise
            # With a local VGG, training needs no download.
            reporter.note(f"{error.cause} Training starts from a bundled style instead.")
            name = _OFFLINE_STYLE
    model = resolve(ModelOptions(model=name), reporter)
    return model, model.name


def _change_network(model: Model, options: TrainOptions, style_size: int) -> Model:
    """The same weights in the network that `arch` names. A gate is dropped, or added with nothing passing through."""
    if options.arch not in BRUSHES or model.architecture.name not in BRUSHES or model.medium != "brush":
        cause = f"{model.name} is a {model.architecture.name} network, which cannot become {options.arch}."
        raise StyleError(cause, "arch", fix=f"Leave out {named('arch')}.")
    layers, weights = architecture.build(options.arch, model.architecture.parameters), dict(model.weights)
    for key in ("d3/W", "d3/b"):
        weights[key] = np.zeros(layers.shapes[key], np.float32)
        shared = min(len(weights[key]), len(model.weights[key]))
        weights[key][:shared] = model.weights[key][:shared]
    return replace(model, architecture=layers, weights=weights, quilt=_make_quilt(layers, options, style_size))


def _make_quilt(layers: Architecture, options: TrainOptions, style_size: int) -> np.ndarray | None:
    return make_quilt(read_painting(options.style_image, style_size), layers.steered) if layers.gated else None
