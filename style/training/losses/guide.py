"""Holds a picture to that of the style that its run started from, which keeps the photo's light and the medium."""

from dataclasses import dataclass

from style.nn.arrays import Array
from style.training.losses.perceptual import Scored, cell_mean, cells_of

# Pictures here run from -1 to 1.
_CALM = 3e-4  # the variance of a plain area
_SKIN_REDNESS = 0.12  # by how much skin's red exceeds its green, at least
_SKIN_HUE = 3  # how many times more its hue counts


@dataclass(frozen=True)
class Hold:
    """The weights of the errors in a cell's mean grey, in its mean hue, and in the marks within it."""

    light: float
    hue: float
    marks: float
    hides_pattern: bool = False  # from the network in training, which would turn up the paper's grain into speckle


HOLDS = {
    "brush": Hold(light=150, hue=9, marks=0.2),
    "flat": Hold(light=900, hue=400, marks=0.35, hides_pattern=True),
    "line": Hold(light=300, hue=30, marks=0.8),
    "wash": Hold(light=400, hue=60, marks=1),
}


def _grey(colours: Array) -> Array:
    return colours.sum(-1, keepdims=True) / 3


def guide_loss(painted: Array, wanted: Array, photos: Array, hold: Hold) -> Scored:
    """The weighted squared error from the `wanted` pictures.

    The error in the marks is relative to those that are wanted there. So a flat plane, a smooth wash and blank paper
    stay as they are, while strokes and outlines are free to change. Hue counts more where a photo has skin's colour.
    """
    error, marks, colours = cells_of(painted - wanted), cells_of(wanted), cell_mean(cells_of(photos))
    marks = marks - cell_mean(marks)
    busy = _grey(cell_mean(marks * marks)) + _CALM
    red, green, blue = (colours[..., channel, None] for channel in range(3))
    skin = ((red - green) / _SKIN_REDNESS).clip(0, 1) * ((green - blue) / _SKIN_REDNESS + 1).clip(0, 1)
    broad = cell_mean(error)
    weighted = hold.light * _grey(broad) + hold.hue * (1 + _SKIN_HUE * skin) * (broad - _grey(broad))
    weighted = weighted + (error - broad) * (hold.marks / busy)
    return (weighted * error).sum() / error.size, weighted * (2 / error.size)
