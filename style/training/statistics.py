"""Measures the statistics that a trained style stores."""

import chainer
import numpy as np

from style.model.statistics import Statistics
from style.nn.network import Network

# A channel that has sunk below ELU's range hardly varies. Its norm would multiply by hundreds, and a sharp detail that
# wakes it would show as a bright speck. So a variance is at least this share of its layer's median.
_LEAST_VARIANCE = 0.02
_BATCH = 8  # with no gradient to keep, these take less memory than a step on one


def measure_statistics(network: Network, crops: list[np.ndarray]) -> Statistics:
    """The mean of each uint8 crop's own statistics, in a network that has none stored."""
    measured = []
    with chainer.using_device(network.device), chainer.no_backprop_mode():
        for start in range(0, len(crops), _BATCH):
            _, moments = network(network.from_pixels(network.device.send(np.stack(crops[start : start + _BATCH]))))
            measured.append({name: chainer.cuda.to_cpu(each) for name, each in moments.items()})
    statistics = {name: np.hstack([each[name] for each in measured]).mean(1) for name in measured[0]}
    for _, variance in statistics.values():
        variance.clip(_LEAST_VARIANCE * np.median(variance), None, out=variance)
    return statistics
