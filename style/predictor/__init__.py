"""A painting in, an ordinary model out, with no training and without Chainer.

Each medium has a base network that is the same for all paintings. The painting supplies a mix of that network's
planes, a quilt and a colour table.
"""

import hashlib

from style.model.file import Model
from style.predictor import bases, media
from style.predictor.painting import Painting
from style.predictor.reader import read_medium
from style.progress import Reporter
from style.system.threads import all_cores

VERSION = 5  # goes up when the same painting would give another model


def predict(painting: Painting, medium: str | None, amount: float | None, reporter: Reporter) -> Model:
    """The model for a painting, by default in the medium that it shows. Strokes have the size that they have there."""
    amount = amount or 1.0
    with all_cores():
        medium = medium or read_medium(painting.works, reporter)
        model = bases.build(medium, media.RECIPES[medium](painting, amount))
    # Weights differ in their last bits between machines, so folder progress goes by this instead.
    identity = hashlib.sha256(f"{VERSION} {medium} {amount} {[work.shape for work in painting.works]}".encode())
    for work in painting.works:
        identity.update(work.tobytes())
    model.about["identity"] = identity.hexdigest()
    model.about["prediction"] = {"medium": medium, "style_size": painting.size, "amount": amount}
    return model
