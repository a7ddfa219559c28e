"""Renews held paint when a model without stored statistics changes its look, as in a fade or a flash.

Such a model uses each frame's own statistics, and so paints even unchanged areas differently.
"""

import numpy as np

from style.model.statistics import Statistics
from style.video.resume import Arrays

_PREFIX = "statistics/"
_SAME_LOOK, _OTHER_LOOK = 0.08, 0.2  # distances below which paint is held, and above which it is all renewed
_LEAST_SHARE = 1 / 12  # paint is renewed in any case, and so takes on the new statistics


class HeldStatistics:
    """Those that the held paint was painted with. It begins with what `state` gave, or with nothing."""

    def __init__(self, state: Arrays) -> None:
        self._held = {key.removeprefix(_PREFIX): values for key, values in state.items() if key.startswith(_PREFIX)}

    def state(self) -> Arrays:
        return {_PREFIX + name: values for name, values in self._held.items()}

    def follow(self, measured: Statistics) -> float:
        """Takes the next frame's statistics, and returns the share of its paint that the whole frame needs."""
        if not self._held or not measured:
            self._held = measured
            return 0
        distance = np.mean([_distance(self._held[name], values) for name, values in measured.items()])
        share = min(1, max(0, (float(distance) - _SAME_LOOK) / (_OTHER_LOOK - _SAME_LOOK)))
        step = max(share, _LEAST_SHARE)
        self._held = {name: old + step * (measured[name] - old) for name, old in self._held.items()}
        return share


def _distance(held: np.ndarray, measured: np.ndarray) -> float:
    """How far one layer's means and deviations have moved, in deviations."""
    (held_mean, held_variance), (mean, variance) = held, measured
    apart = np.abs(mean - held_mean) + np.abs(np.sqrt(np.abs(variance)) - np.sqrt(np.abs(held_variance)))
    return np.mean(apart / np.sqrt(np.abs(variance + held_variance) / 2 + 1e-6))
