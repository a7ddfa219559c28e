"""Measures the statistics that a trained style stores."""

import chainer
import numpy as np

from style.model.statistics import Statistics
from style.nn.network import Network

# A channel that has sunk below ELU's range hardly varies. Its norm would multiply by hundreds, and a sharp detail that
# wakes it would show as a bright speck. So a variance is at least this share of its layer's median.
_LEAST_VARIANCE = 0.02


def measure_statistics(network: Network, crops: list[np.ndarray]) -> Statistics:
    """The mean of each uint8 crop's own statistics, in a network that has none stored."""
    measured = []
    with chainer.using_device(network.device), chainer.no_backprop_mode():
        for crop in crops:
            _, moments = network(network.from_pixels(network.device.send(crop[None])))
            measured.append({name: chainer.cuda.to_cpu(each)[:, 0] for name, each in moments.items()})
    statistics = {name: np.mean([each[name] for each in measured], 0) for name in measured[0]}
    for _, variance in statistics.values():
        variance.clip(_LEAST_VARIANCE * np.median(variance), None, out=variance)
    return statistics
