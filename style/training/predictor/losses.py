"""The losses that only the predictor has. Without them it lays the quilt over an unchanged photo.

Pictures are (pictures, height, width, 3), from -1 to 1. Each loss returns its value and its gradient.
"""

import itertools

import numpy as np

from style.nn.windows import depth_to_space, space_to_depth
from style.predictor.statistics import LUMA
from style.training.losses.perceptual import Scored
from style.training.predictor.abstraction import smoothed

_SIDE, _DIRECTIONS, _QUANTILES = 4, 64, 512
_FAINT = 0.025  # edges weaker than this get no outline
_REACH = 2  # of a step, in pixels


def _directions() -> np.ndarray:
    """(side² · 3, count): patterns of mostly brightness, and in an eighth of them one pixel's colour."""
    random = np.random.default_rng(0)
    patterns = random.standard_normal((_SIDE, _SIDE, 1, _DIRECTIONS)).cumsum(0).cumsum(1)
    patterns -= patterns.mean((0, 1))
    patterns = patterns * (LUMA[:, None] + 0.25 * random.standard_normal((3, _DIRECTIONS)))
    colours = _DIRECTIONS // 8
    patterns[..., :colours] = 0
    patterns[1, 1, :, :colours] = random.standard_normal((3, colours))
    patterns = patterns.reshape(-1, _DIRECTIONS)
    return (patterns / np.linalg.norm(patterns, axis=0)).astype(np.float32)


_PATTERNS = _directions()


def _whole_patches(picture: np.ndarray) -> np.ndarray:
    """A view without the last rows and columns that fill no patch."""
    return picture[:, : picture.shape[1] // _SIDE * _SIDE, : picture.shape[2] // _SIDE * _SIDE]


def _projected(picture: np.ndarray) -> np.ndarray:
    return _PATTERNS.T @ space_to_depth(_whole_patches(picture), _SIDE).reshape(-1, len(_PATTERNS)).T


def _ranks(count: int, among: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) * (among / count)).astype(int)


def patch_quantiles(painting: np.ndarray) -> np.ndarray:
    """(directions, quantiles) for a float painting and its mirror image."""
    values = np.sort(_projected(np.stack([painting, painting[:, ::-1]])))
    return values[:, _ranks(_QUANTILES, values.shape[1])]


def patch_loss(picture: np.ndarray, quantiles: np.ndarray) -> Scored:
    """The sliced Wasserstein distance between small patches and the painting's (Rabin et al., 2011).

    Means and covariances accept a faint copy of the strokes. Whole distributions tell ink from grey, and a flat shape
    with a crisp edge from an even grain.
    """
    values = _projected(picture)
    wanted = np.empty_like(values)
    np.put_along_axis(wanted, values.argsort(), quantiles[:, _ranks(values.shape[1], _QUANTILES)], 1)
    spread = np.abs(quantiles - quantiles.mean(1, keepdims=True)).mean(1, keepdims=True) + 0.01
    error = (values - wanted) / spread
    distance = np.sqrt(error**2 + 0.01)
    gradient = np.zeros_like(picture)
    covered, by_patch = _whole_patches(gradient), (error / (distance * spread * error.size)).T @ _PATTERNS.T
    covered[...] = depth_to_space(by_patch.reshape(len(covered), -1, covered.shape[2] // _SIDE, len(_PATTERNS)), _SIDE)
    return distance.mean(), gradient


def slope_loss(picture: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> Scored:
    """The weighted mean absolute error of the steps down and across. Unlike a squared error, it favours crisp edges."""
    error, gradient, value = picture - wanted, np.zeros_like(picture), np.zeros(())
    for axis in (1, 2):
        along, pulled, weight = (each.swapaxes(1, axis) for each in (error, gradient, weights))
        step = along[:, _REACH:] - along[:, :-_REACH]
        size = np.sqrt(step**2 + 1e-4)
        value += (size * weight[:, _REACH:]).sum()
        pull = step / size * weight[:, _REACH:]
        pulled[:, _REACH:] += pull
        pulled[:, :-_REACH] -= pull
    return value / picture.size, gradient / picture.size


def recoloured(photo: np.ndarray, like: np.ndarray, outline: float = 0) -> np.ndarray:
    """One uint8 `photo` with the colours and outlines that bring it nearest to the picture `like`.

    Its fine outlines are at least `outline` darker than their surroundings.
    """
    red, green, blue = photo.transpose(2, 0, 1) / np.float32(127.5) - 1
    colour = (red + 2 * green + blue) / 4, 2 * (red - green), red + green - 2 * blue
    products = [a * b for a, b in itertools.combinations_with_replacement(colour, 2)]
    blurs = [smoothed(colour[0], sigma) for sigma in (0.8, 2, 4)]
    # Lines lie on the dark side of edges.
    lines = [np.tanh(14 * (wider - finer - _FAINT).clip(0)) for finer, wider in itertools.pairwise(blurs)]
    basis = np.reshape([np.ones_like(red), *colour, *products, colour[0] ** 3, *lines], (-1, red.size))
    ridge = 3e-4 * red.size * np.eye(len(basis), dtype=np.float32)
    fit = np.linalg.solve(basis @ basis.T + ridge, basis @ like.reshape(-1, 3))
    fit[-2] -= max(0, outline + fit[-2].mean())
    return (basis.T @ fit).reshape(like.shape)
