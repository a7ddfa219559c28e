"""A painting in, an ordinary model out, in NumPy alone."""

import hashlib

import numpy as np

from style.model import architecture
from style.model.file import Model
from style.predictor import network
from style.predictor.description import describe
from style.predictor.painting import without_haze
from style.progress import Reporter
from style.system.threads import all_cores
from style.weights import catalog, pretrained

AMOUNTS = 0.5, 3.0  # what the predictor was trained on
_VERSION = 3  # goes up when the same painting would give another model


def predict(painting: np.ndarray, amount: float, reporter: Reporter) -> Model:
    """The model for a uint8 RGB painting. Its strokes have the size that they have in `painting`."""
    resnet, amount = pretrained.from_hub("resnet50", reporter), float(np.clip(amount, *AMOUNTS))
    with all_cores():
        description = describe(without_haze(painting), resnet)
    weights = network.predicted_weights(network.read(catalog.predictor_path()), description, amount)
    weights = network.vivid(weights, description, amount)
    for key, value in weights.items():  # as a model file rounds them, so that saving a style changes nothing
        weights[key] = value.astype(np.float16 if key.endswith("/W") else np.float32).astype(np.float32)
    # Weights differ in their last bits between machines, so folder progress goes by this instead.
    identity = hashlib.sha256(f"{_VERSION} {painting.shape} {amount}".encode() + painting.tobytes()).hexdigest()
    layers = network.ARCHITECTURE if description.steered else architecture.build("brush-quilt")
    return Model(layers, weights, {"identity": identity}, quilt=description.quilt)
