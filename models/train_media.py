"""Trains a medium's base network: python -m models.train_media MEDIUM -d PHOTOS -o FILE

FILE replaces models/media/MEDIUM.model. Raise the predictor's VERSION then, and draw the tests' stored pictures again.
"""

import argparse
import dataclasses
import statistics
from pathlib import Path

import numpy as np

import style.nn  # noqa: F401  (lets Chainer load)
from models.media_training.trainer import Trainer, examples
from style.model import architecture
from style.model import file as modelfile
from style.model.file import Model
from style.options.model import MEDIA
from style.system.scan import scan
from style.system.threads import serial_blas
from style.weights import catalog

REPORT_STEPS = 250
READ_QUILTS = "brush", "wash"  # their strokes push the edges of forms
NO_QUILT = np.full((1, 1, 4), 128, np.uint8)


def quilts(medium: str) -> list[np.ndarray]:
    """The patterns under the training photos: those of the bundled styles, if the medium's network reads any."""
    if medium not in READ_QUILTS:
        return [NO_QUILT[:, :, None]]
    bundled = (modelfile.read(catalog.path_of(name)) for name in catalog.NAMES)
    return [each.pattern for each in bundled if each.architecture.steered and each.medium in READ_QUILTS]


def as_base(start: Model, medium: str) -> Model:
    """Any gated model with statistics, with its last layer shrunk unless it is this medium's base already."""
    weights = dict(start.weights)
    if start.medium != medium or start.about:
        weights["d3/W"] = weights["d3/W"] * np.float32([0.3] * 3 + [0.03] * 4)[:, None, None, None]
        weights["d3/b"] = np.zeros_like(weights["d3/b"])
    return Model(architecture.build("brush-quilt"), weights, quilt=NO_QUILT, statistics=start.statistics, medium=medium)


def without_quilt_input(model: Model) -> Model:
    kernel = model.weights["c1/W"].copy()
    kernel[:, 3] = 0
    return dataclasses.replace(model, weights=model.weights | {"c1/W": kernel})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("medium", choices=MEDIA)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("-d", "--dataset", type=Path, default=catalog.training_photos())
    parser.add_argument("--start", type=Path, help="default: the medium's own base network")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--examples", type=int, default=700, help="how many targets to compute; each takes 1 MB")
    arguments = parser.parse_args()
    medium, photos = arguments.medium, [path for path, _ in scan([arguments.dataset]).pictures]
    np.random.default_rng(0).shuffle(photos)
    start = as_base(modelfile.read(arguments.start or catalog.media_folder() / f"{medium}.model"), medium)
    trainer, losses = Trainer(start, list(examples(medium, photos, arguments.examples, quilts(medium)))), []
    with serial_blas():
        for step, loss in enumerate(trainer.run(arguments.steps), 1):
            losses.append(loss)
            if step % REPORT_STEPS == 0 or step == arguments.steps:
                print(f"step {step}: {statistics.mean(losses[-REPORT_STEPS:]):.4f}", flush=True)
        model = trainer.model()
    modelfile.write(model if medium in READ_QUILTS else without_quilt_input(model), arguments.output)


if __name__ == "__main__":
    main()
