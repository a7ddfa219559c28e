"""Chooses the weights that a new run starts from."""

from collections.abc import Callable

from style import architecture, bundled, modelfile
from style.errors import StyleError
from style.modelfile import Model
from style.nn.network import random_weights
from style.training.plan import Plan

SCRATCH = "scratch"


def named_start(plan: Plan) -> tuple[Model, str] | None:
    """The model of -i, with its name."""
    if plan.initial is None:
        return None
    path = bundled.find(plan.initial)
    model = modelfile.read(path)
    if plan.architecture not in (None, model.architecture.name):
        raise StyleError(f"{path} is a {model.architecture.name} network, not {plan.architecture}. Leave out --arch.")
    return model, path.stem


def default_start(plan: Plan, loss: Callable[[Model], float]) -> tuple[Model, str]:
    """The bundled style that is nearest to the painting, which already knows how to lay strokes."""
    if not plan.from_scratch and plan.architecture in (None, "brush"):
        candidates = [(modelfile.read(bundled.path_of(name)), name) for name in bundled.NAMES]
        return min(candidates, key=lambda candidate: loss(candidate[0]))
    described = architecture.build(plan.architecture or "brush")
    return Model(described, random_weights(described, plan.seed)), SCRATCH
