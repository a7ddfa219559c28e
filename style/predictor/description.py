"""Measures a painting: all that the predictor knows of it."""

from dataclasses import dataclass

import numpy as np

from style.predictor import resnet
from style.predictor import statistics as statistics
from style.predictor.quilt import SIDE, quilt_and_contrast
from style.system.threads import parallel_map
from style.weights.pretrained import DEVIATION, MEAN, Weights

_DEEP = ("1.3.middle", "2.2.middle", "2.4.middle")
_LAYERS = {"fine": ("stem", "1.1.middle", *_DEEP), "coarse": ("stem", *_DEEP)}  # at full and half size
LAYERS = [f"{scale}-{name}" for scale, names in _LAYERS.items() for name in names]
_COLOUR_GRID = np.stack(np.meshgrid(*[np.linspace(16, 240, 5, dtype="f")] * 3, indexing="ij"), -1).reshape(-1, 3)


@dataclass(frozen=True)
class Description:
    covariances: dict[str, np.ndarray]  # of ResNet's features, by scale and layer
    summary: np.ndarray  # log means and deviations of those features, then 240 figures of colour and strokes
    # The predicted network works in whitened colours. These give the painting's back, before the tanh.
    colour_matrix: np.ndarray
    colour_mean: np.ndarray
    quilt: np.ndarray
    relief: float  # the gain that gives the quilt the contrast of the painting's brushwork
    steered: bool = True  # a grid must stay upright, so its quilt is not turned to follow the photo


def describe(painting: np.ndarray, weights: Weights) -> Description:
    """Describes uint8 RGB together with its mirror image, so that no diagonal is favoured."""
    picture = (painting - MEAN) / DEVIATION
    ours, mirrored = parallel_map(lambda each: _moments(each, weights), [picture, picture[:, ::-1]])
    features = {}
    for key in LAYERS:
        mean, product = ((a + b) / 2 for a, b in zip(ours[key], mirrored[key], strict=True))
        features[key] = mean, product - np.outer(mean, mean)
    return describe_from(painting, features, SIDE)


def describe_from(painting: np.ndarray, features: dict[str, tuple[np.ndarray, np.ndarray]], side: int) -> Description:
    """Describes a painting, given the mean and covariance of its features in each of LAYERS, and the quilt's side."""
    picture = (painting - MEAN) / DEVIATION
    covariances = {key: covariance for key, (_, covariance) in features.items()}
    summary = [np.log(part + 0.02) for mean, covariance in features.values() for part in (mean, deviations(covariance))]
    half = statistics.halved(picture)
    unsquashed = np.arctanh(((half * DEVIATION + MEAN) / 127.5 - 1).clip(-0.96, 0.96))
    values, vectors = np.linalg.eigh(np.cov(unsquashed.reshape(-1, 3).T) + 1e-3 * np.eye(3))
    strokes = statistics.strokes_of(picture)
    quilt, contrast = quilt_and_contrast(painting, not strokes.on_a_grid, side)
    return Description(
        covariances,
        np.concatenate([*summary, _colours(half), [strokes.length, strokes.squareness]]).astype(np.float32),
        (vectors * values**0.5 @ vectors.T).astype(np.float32),
        unsquashed.mean((0, 1), float).astype(np.float32),
        quilt,
        (contrast + 1) / 140,
        not strokes.on_a_grid,
    )


def deviations(covariance: np.ndarray) -> np.ndarray:
    return np.sqrt(covariance.diagonal().clip(0))


def _moments(picture: np.ndarray, weights: Weights) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each layer read, the mean of its features and of their outer products."""
    found = {}
    for scale, layers in _LAYERS.items():
        for name, feature in resnet.features(weights, picture if scale == "fine" else statistics.halved(picture)):
            if name in layers:
                flat = feature.reshape(-1, feature.shape[2])
                found[f"{scale}-{name}"] = np.ones(len(flat), "f") @ flat / len(flat), flat.T @ flat / len(flat)
            if name == layers[-1]:
                break
    return found


def _colours(half: np.ndarray) -> np.ndarray:
    colours = statistics.halved(statistics.halved(half)).reshape(-1, 3)
    distances = np.square((colours * DEVIATION + MEAN)[:, None] - _COLOUR_GRID).sum(2)
    histogram = np.sqrt(np.exp(distances.clip(0, 1e5) / (-2 * 28**2)).mean(0))
    independence = statistics.hue_independence(colours @ statistics.OPPONENTS)
    quantiles = statistics.colour_quantiles(colours).ravel()
    return np.concatenate([quantiles, histogram, [independence]])
