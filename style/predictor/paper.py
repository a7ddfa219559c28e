"""The parts of a quilt that are drawn and not cut from the painting: paper, and uneven pigment."""

import numpy as np

from style.predictor.quilt import SIDE, as_levels
from style.predictor.statistics import blurred

_PRINT_SIDE = 192  # a grain has no shapes by which a short period would show
_TOOTH = 0.65  # this and other sizes of noise are deviations in pixels
_BLOOM_SIZES = 30, 19
_PIGMENTS = np.array([(-0.55, 0, 0.6), (0.45, -0.3, 0.25)])  # blue against ochre, and rose against green


def noise(random: np.random.RandomState, sigma: float, side: int = SIDE) -> np.ndarray:
    """A seamless square with a deviation of 1."""
    values = blurred(random.standard_normal((side, side)).astype(np.float32), sigma)
    return (values - values.mean()) / values.std()


def grain(side: int = SIDE) -> np.ndarray:
    """(side, side, 1): the tooth of paper."""
    return noise(np.random.RandomState(0), _TOOTH, side)[..., None]


def drawing_paper() -> np.ndarray:
    """(SIDE, SIDE, 1): the tooth, and the uneven pressure of a hand."""
    random = np.random.RandomState(2)
    return 0.85 * grain() + (0.3 * noise(random, 7) + 0.45 * noise(random, 24))[..., None]


def print_paper() -> np.ndarray:
    return as_levels(grain(_PRINT_SIDE) * (1, 0, 0, 0))


def wash_paper(strokes: np.ndarray) -> np.ndarray:
    """Its brightness is how thinly the pigment lies. Its colour is the finer `strokes`, grain, and a drift of hue."""
    random = np.random.RandomState(1)
    fringe = 0.3 * noise(random, 1.8) + 0.35 * noise(random, 4.5)
    thinness = 0.55 * fringe + 0.55 * noise(random, 11) + 0.6 * noise(random, 26)
    for size in _BLOOM_SIZES:
        thinness += _blooms(random, size, fringe)
    hues = np.dstack([noise(random, 22), noise(random, 14)]) @ _PIGMENTS
    touch, tooth = strokes[..., :1], grain()
    broad = blurred(touch[..., 0], 3.2)[..., None]
    thinness = 0.9 * (thinness - thinness.mean())[..., None] + 0.62 * broad + 0.1 * tooth
    colour = 0.7 * strokes[..., 1:] + 0.55 * (touch - 0.4 * broad) + 0.3 * tooth + 0.75 * hues
    return as_levels(np.dstack([thinness, colour]))


def _blooms(random: np.random.RandomState, size: float, fringe: np.ndarray) -> np.ndarray:
    """Where water ran back into a drying wash, and pushed its pigment to a ragged edge."""
    inside = size * (noise(random, size) + 0.22 * fringe + 0.2 * noise(random, 8) - 0.4)
    bloom = np.where(inside > 0, 1 - np.exp(-inside.clip(0) / 2.5), -0.7 * np.exp(inside.clip(None, 0) / 3))
    return 0.85 * bloom * (0.5 + 0.6 * noise(random, 30)).clip(0, 1)  # most of its edge fades out
