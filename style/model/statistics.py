"""The statistics that norm layers measure, and how to measure them in part of a picture."""

from dataclasses import dataclass, field

import numpy as np

# For each norm layer by name, float32 (2, channels): the mean and the variance of its input.
Statistics = dict[str, np.ndarray]

FEWEST_CELLS = 16  # fewer give no usable variance


@dataclass(frozen=True)
class Region:
    """The part of a picture that is measured."""

    cells: np.ndarray  # bool, one for each square whose side is the architecture's `multiple`
    # A variance is at least this share of the whole picture's, about the same mean. Otherwise a channel that is
    # silent in the region would blow up in the rest, and spill over.
    floor: float = 0.3
    bias: Statistics = field(default_factory=dict)  # added to what is measured, before the floor

    def moments(self, norm: str, inside: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """A norm's statistics, from those measured inside the region and on the whole picture. All may be CuPy's."""
        moments = inside + self.bias.get(norm, 0)
        moments[1] = moments[1].clip(self.floor * (whole[1] + (whole[0] - moments[0]) ** 2), None)
        return moments


def region_of(cells: np.ndarray | None) -> Region | None:
    """The region that `cells` mark, or None, which counts everything, if they are too few."""
    return Region(cells) if cells is not None and cells.sum() >= FEWEST_CELLS else None


def pooled(shares: list[tuple[int, Statistics]]) -> Statistics:
    """The statistics of a whole, from the size and statistics of each part."""
    weights, whole = [size for size, _ in shares], {}
    for name in shares[0][1]:
        means, variances = np.array([measured[name] for _, measured in shares], float).swapaxes(0, 1)
        mean = np.average(means, 0, weights)
        whole[name] = np.array([mean, np.average(variances + (means - mean) ** 2, 0, weights)], np.float32)
    return whole
