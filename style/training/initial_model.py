"""Chooses the network and weights that a new run starts from."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from style.errors import StyleError, named
from style.model import architecture, catalog
from style.model import file as modelfile
from style.model.architecture import BRUSHES
from style.model.file import Model
from style.nn.network import random_weights
from style.training.losses import direction
from style.training.plan import Plan

SCRATCH = "scratch"


def _as_brush(model: Model, name: str) -> Model:
    return replace(model, architecture=architecture.build(name, model.architecture.parameters))


def named_start(plan: Plan) -> tuple[Model, str] | None:
    """The model of -i, with its name."""
    if plan.initial is None:
        return None
    path = catalog.find(plan.initial)
    model = modelfile.read(path)
    if plan.architecture in BRUSHES and model.architecture.name in BRUSHES:
        model = _as_brush(model, plan.architecture)
    if plan.architecture not in (None, model.architecture.name):
        raise StyleError(
            f"{path} is a {model.architecture.name} network, not {plan.architecture}. Leave out {named('arch')}."
        )
    return model, path.stem


def default_start(plan: Plan, painting: np.ndarray, loss: Callable[[Model], float]) -> tuple[Model, str]:
    """The bundled style that is nearest to the painting, which already knows how to lay strokes."""
    network = plan.architecture or ("brush-swirl" if direction.strokes_of(painting).may_swirl else "brush")
    if not plan.from_scratch and network in BRUSHES:
        candidates = [(_as_brush(modelfile.read(catalog.path_of(name)), network), name) for name in catalog.NAMES]
        return min(candidates, key=lambda candidate: loss(candidate[0]))
    described = architecture.build(network)
    return Model(described, random_weights(described, plan.seed)), SCRATCH
