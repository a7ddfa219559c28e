"""Resets the channels of a trained network that have sunk below ELU's range.

A norm that measures each photo multiplies such a channel by hundreds, so a sharp detail that wakes it shows as a bright
speck or streak. Only runs from snapshots of formats 1 and 2 need this: stored statistics do not shrink with a channel.
"""

from dataclasses import replace

import chainer
import numpy as np

from style.model.architecture import ELU, Conv, Norm, flatten
from style.model.file import Model
from style.nn.network import Network

_DEAD = 0.04  # the share of its values that are above zero


def reset_dead_channels(model: Model, crops: np.ndarray) -> Model:
    """Each channel that is dead on these uint8 crops is centred on zero, and its norm's scale starts again from 0."""
    network, inputs = Network(model.architecture, model.weights), []
    with chainer.no_backprop_mode():
        _, measured = network(network.from_pixels(crops), watch=lambda x, _: inputs.append(x.array))
    by_norm, layers = dict(zip(measured, inputs, strict=True)), list(flatten(model.architecture.layers))
    weights = {key: array.copy() for key, array in model.weights.items()}
    for conv, activation, norm in zip(layers, layers[1:], layers[2:], strict=False):
        if isinstance(conv, Conv) and activation == ELU and isinstance(norm, Norm):
            values = by_norm[norm.name].reshape(-1, norm.channels)
            dead = (values > 0).mean(0) < _DEAD
            weights[f"{conv.name}/b"][dead] -= np.median(values[:, dead], 0)
            weights[f"{norm.name}/gamma"][dead] = 0
    return replace(model, weights=weights)
