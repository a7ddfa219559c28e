"""The base network of each medium, and how a recipe turns it into a model.

A base network's last layer gives planes, such as simplified colours or outlines. A recipe mixes them into what a gate
reads, and that mix is folded into the layer.
"""

from dataclasses import dataclass

import numpy as np

from style.model import architecture
from style.model import file as modelfile
from style.model.file import Model
from style.weights import catalog

COLOUR_RANGE = 0.9  # the colour planes end at tanh = ±this, so that outlines and bare paper can lie beyond them
WASH_LIGHTENING = 0.7  # the power by which the wash network raises a photo's tones
_RGB = "red", "green", "blue"
LINES = "few", "many", "bold", "loose"
# Beside colours and lines: covered is where the quilt may show; form is 1 on shaded things, and 0 in a sky; blend
# softens the colours; shade is the depth of hatching; skin is where that lies on a face.
PLANES = {
    "brush": (*_RGB, "covered", "few", "blend", "form"),
    "flat": (*_RGB, "few", "many", "bold"),
    "line": ("few", "many", "bold", "loose", "shade", "covered", "skin"),
    "wash": (*_RGB, "few", "covered", "form", "blend"),
}
_OUTPUTS = 7  # of the last layer: three colours, three gains and the tint

Mix = dict[str, float]  # how much of each plane; "one" is a constant


@dataclass(frozen=True)
class Recipe:
    """All that a painting gives to its model."""

    light: Mix  # added to the colour planes
    gain: Mix  # of the quilt's brightness
    tint: Mix  # of the quilt's colour
    quilt: np.ndarray
    palette: np.ndarray
    steered: bool = False


def build(medium: str, recipe: Recipe) -> Model:
    base, planes = modelfile.read(catalog.media_folder() / f"{medium}.model"), PLANES[medium]
    mixes = [*(recipe.light | {colour: 1} for colour in _RGB), *[recipe.gain] * 3, recipe.tint]
    matrix = np.zeros((_OUTPUTS, _OUTPUTS), np.float32)
    matrix[:, : len(planes)] = [[mix.get(plane, 0) for plane in planes] for mix in mixes]
    # As a model file rounds it, so that saving a style changes nothing.
    kernel = np.tensordot(matrix, base.weights["d3/W"], 1).astype(np.float16).astype(np.float32)
    bias = matrix @ base.weights["d3/b"] + np.array([mix.get("one", 0) for mix in mixes], np.float32)
    return Model(
        architecture.build("brush-flow" if recipe.steered else "brush-quilt"),
        base.weights | {"d3/W": kernel, "d3/b": bias},
        quilt=recipe.quilt,
        statistics=base.statistics,
        palette=recipe.palette,
        medium=medium,
    )
