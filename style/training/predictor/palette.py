"""Says which of a painting's colours each colour of a photo should take.

A histogram loss needs many crops of one painting to average out its noise, and the predictor gets two. This is a fixed
target instead: the optimal transport from the colours of photos at large to the painting's (Cuturi, 2013).
"""

import numpy as np

from style.predictor.statistics import OPPONENTS
from style.training.losses.colour import clusters, distances

_RANKS = np.linspace(0, 1, 33)
_RANK_SHARE = 0.6  # of the brightness; matching ranks alone would flatten a face in a dark painting
_SKIN_SHARE = 0.8
_CAST = 0.4  # the share of a photo's mean hue that is taken off
_LIGHT_WEIGHT, _SOFTNESS, _ROUNDS = 1.0, 0.15, 12
# A picture that is only as vivid as its painting looks duller, since a fixed target averages.
_SATURATION, _RARE_COLOURS, _HUE_GAIN, _CONTRAST = 1.3, 0.55, 1.15, 0.62


def photo_colours(photo: np.ndarray) -> np.ndarray:
    """(pixels, 4) for float RGB: the rank of each brightness, its standard score, and two of hue."""
    colours = photo.reshape(-1, 3) @ OPPONENTS
    light, hues = colours[:, 0], colours[:, 1:]
    score = (light - light.mean()) / (light.std() + 0.05)
    rank = 1 / (1 + np.exp((np.quantile(score, _RANKS)[:, None] - score).clip(-5, 5) / 0.1))  # soft, for flat skies
    hues = hues - _CAST * hues.mean(0)
    hues /= (np.square(hues).sum(1, keepdims=True) + 0.004) ** 0.2  # most colours of a photo are near grey
    return np.column_stack([rank.mean(0), score, hues / (np.square(hues).mean() + 0.02) ** 0.4])


class Palette:
    def __init__(self, painting: np.ndarray, photos: np.ndarray) -> None:
        """`painting` is small float RGB, and `photos` the `photo_colours` of many."""
        colours = painting.reshape(-1, 3) @ OPPONENTS
        self._light, self._mean, covariance = np.quantile(colours[:, 0], _RANKS), colours.mean(0), np.cov(colours.T)
        self._deviation = covariance[0, 0] ** 0.5 + 0.02
        self._tint = covariance[0, 1:] / self._deviation**2  # the part of the hue that brightness sets
        free = np.trace(covariance[1:, 1:]) - self._tint @ covariance[0, 1:] + 0.003
        self._saturation = _SATURATION * (free / photos[:, 2:].var(0).sum()) ** 0.5
        self._skin_share = np.interp(free**0.5, (0.07, 0.18), (0, _SKIN_SHARE))  # none in a two-tone picture
        self._metric = np.array([_LIGHT_WEIGHT / self._deviation, free**-0.5, free**-0.5])
        self._centres = clusters(colours * self._metric)
        shares = np.bincount(distances(colours * self._metric, self._centres).argmin(1), minlength=len(self._centres))
        self._pull = shares = (shares + 1) ** _RARE_COLOURS / ((shares + 1) ** _RARE_COLOURS).sum()
        moved = self._moved(photos)
        for _ in range(_ROUNDS):
            self._pull = self._pull * shares / (self._nearness(moved).mean(0) + 1e-4)

    def __call__(self, photo: np.ndarray, skin: np.ndarray) -> np.ndarray:
        """Float RGB in the painting's colours. Where `skin` is 1, some of its own hue stays."""
        colours = self._moved(photo_colours(photo))
        nearest = self._nearness(colours) @ (self._centres / self._metric)
        colours[:, 1:] = (self._mean + _HUE_GAIN * (nearest - self._mean))[:, 1:]
        colours[:, 1:] += self._skin_share * skin.reshape(-1, 1) * (photo.reshape(-1, 3) @ OPPONENTS - colours)[:, 1:]
        colours[:, 0] += (colours[:, 0] - self._light[12]) * max(0, (_CONTRAST / self._deviation) ** 0.6 - 1)
        return (colours @ np.linalg.inv(OPPONENTS)).clip(-1, 1).reshape(photo.shape).astype(np.float32)

    def _moved(self, photo: np.ndarray) -> np.ndarray:
        """`photo_colours` as opponent colours with the painting's brightness, mean hue and spread of hues."""
        linear = (self._mean[0] + self._deviation * photo[:, 1]).clip(self._light[0], self._light[-1])
        light = linear + _RANK_SHARE * (np.interp(photo[:, 0], _RANKS, self._light) - linear)
        hues = self._mean[1:] + (light - self._mean[0])[:, None] * self._tint + self._saturation * photo[:, 2:]
        return np.column_stack([light, hues])

    def _nearness(self, colours: np.ndarray) -> np.ndarray:
        apart = distances(colours * self._metric, self._centres)
        weights = np.exp((apart.min(1, keepdims=True) - apart) / (2 * _SOFTNESS)) * self._pull + 1e-30
        return weights / weights.sum(1, keepdims=True)
