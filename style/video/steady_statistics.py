"""Renews held paint when a model without stored statistics changes its look, as in a fade or a flash.

Such a model uses each frame's own statistics, and so paints even unchanged areas differently.
"""

import numpy as np

from style.model.statistics import Statistics
from style.video.resume import Arrays

_PREFIX = "statistics/"
_SAME_LOOK, _OTHER_LOOK = 0.08, 0.2  # distances below which paint is held, and above which it is all renewed
_LEAST_SHARE = 1 / 12  # paint is renewed in any case, and so takes on the new statistics


def follow_statistics(measured: Statistics, last: Arrays) -> tuple[float, Arrays]:
    """The share of new paint that the whole frame needs, and its state: the statistics of the held paint."""
    now = {_PREFIX + name: values for name, values in measured.items()}
    if not now or now.keys() - last.keys():
        return 0, now
    distance = np.mean([_distance(last[key], values) for key, values in now.items()])
    share = min(1, max(0, (float(distance) - _SAME_LOOK) / (_OTHER_LOOK - _SAME_LOOK)))
    step = max(share, _LEAST_SHARE)
    return share, {key: last[key] + step * (values - last[key]) for key, values in now.items()}


def _distance(held: np.ndarray, measured: np.ndarray) -> float:
    """How far one layer's means and deviations have moved, in deviations."""
    (held_mean, held_variance), (mean, variance) = held, measured
    apart = np.abs(mean - held_mean) + np.abs(np.sqrt(np.abs(variance)) - np.sqrt(np.abs(held_variance)))
    return np.mean(apart / np.sqrt(np.abs(variance + held_variance) / 2 + 1e-6))
