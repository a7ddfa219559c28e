"""Chooses what a new run starts from: a style, by default the painting's prediction, or random weights."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from style.errors import Cancelled, StyleError, named
from style.loading import load_model
from style.model import architecture
from style.model.architecture import BRUSHES, Architecture
from style.model.file import Model
from style.nn.network import random_weights
from style.options import ModelOptions
from style.options.model import USUAL_STYLE_SIZE
from style.options.train import TrainOptions
from style.predictor import painting
from style.predictor.quilt import make_quilt
from style.progress import Reporter
from style.weights import catalog

SCRATCH, PREDICTION = "scratch", "the prediction"  # snapshots store these names
_UNPREDICTED = {"brush": "seurat", "brush-swirl": "starry-night"}  # the style that each of these networks starts from

_SAMPLED_SIZE = 400
_FOREIGN_LEVELS = 17  # a table keeps within about 12 of its own painting's colours


@dataclass(frozen=True)
class Start:
    """The model that a run starts from, and the record that snapshots and the trained model keep of it."""

    model: Model
    record: dict[str, Any]

    @property
    def guide(self) -> Model | None:
        """The model whose picture the losses keep in place of the photo's."""
        return self.model if self.record.get("guided") else None


def choose_start(options: TrainOptions, reporter: Reporter) -> Start:
    name, size = options.initmodel or _UNPREDICTED.get(options.arch or ""), options.style_size or USUAL_STYLE_SIZE
    if options.from_scratch or (options.arch == "upstream" and not name):
        layers = architecture.build(options.arch or "brush")
        model = Model(layers, random_weights(layers, options.seed), quilt=_make_quilt(layers, options, size))
        return Start(model, {"name": SCRATCH, "style_size": size})
    model = load_model(ModelOptions(model=name), reporter) if name else _predict(options, reporter)
    # Left to the photos, training would undo a prediction's shapes, dull its colours, and turn any medium into dabs.
    # But the style of another painting has to be undone.
    predicted = model.palette is not None or ("prediction" in model.about and not model.about.get("training"))
    guided = predicted and not (name and _is_of_another_painting(model, name, options))
    if guided:
        size = options.style_size or _stored_style_size(model)
    else:
        model = replace(model, statistics=None, palette=None, medium="brush")
    if options.arch not in (None, model.architecture.name):
        model = _change_network(model, options, size)
    record = {"style_size": size, "guided": guided, "training": model.about.get("training")}
    return Start(model, {"name": model.name if name else PREDICTION, **record})


def _is_of_another_painting(model: Model, name: str, options: TrainOptions) -> bool:
    """Whether it is bundled, or its colour table has colours that the painting lacks."""
    if catalog.find(name) == catalog.path_of(model.name):
        return True
    if model.palette is None:
        return False
    random = np.random.default_rng(0)
    present = random.choice(painting.read(options.style_image, _SAMPLED_SIZE).colours, 4000).astype(np.float32)
    entries = random.choice(model.palette.reshape(-1, 3), 300)
    return bool(np.median(np.linalg.norm(entries[:, None] - present, axis=2).min(1)) > _FOREIGN_LEVELS)


def _stored_style_size(model: Model) -> int:
    match model.about:
        case {"prediction": {"style_size": int(size)}} | {"training": {"start": {"style_size": int(size)}}}:
            return size
    return USUAL_STYLE_SIZE


def _predict(options: TrainOptions, reporter: Reporter) -> Model:
    """With a local VGG, training needs no download: only reading the medium does."""
    try:
        return load_model(options.prediction, reporter)
    except StyleError as error:
        if isinstance(error, Cancelled) or not options.vgg or options.prediction.medium:
            raise
        reporter.note(f"{error.cause} The medium is taken to be brush; {named('medium')} names another.")
        return load_model(replace(options.prediction, medium="brush"), reporter)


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
    return make_quilt(painting.read_painting(options.style_image, style_size), layers.steered) if layers.gated else None
