"""The predictor's loss on paintings that it never saw, beside that of the same styles after training.

The loss is that of training with no guide, against ResNet-50, on eight fixed crops of held-out photos.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import style
from benchmarks.common import print_table
from style.model import file as modelfile
from style.nn.network import Network
from style.predictor import predict
from style.predictor.painting import read_painting
from style.progress import Reporter
from style.training.chain import TrainChain
from style.training.data import Photos, crop
from style.training.losses.objective import LossScales, Objective
from style.weights import catalog, pretrained


def loss(model: modelfile.Model, objective: Objective, photos: Photos) -> float:
    random = np.random.default_rng(0)
    chosen = (photos.get(photos.held_out, index % len(photos.held_out)) for index in range(8))
    crops = np.stack([crop(photo, 192, model.pattern, random) for photo in chosen])
    return float(TrainChain(Network(model.architecture, model.weights), objective)(crops).array)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paintings", type=Path, nargs="*")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--keep", type=Path, help="a folder for the trained styles")
    flags, rows = parser.parse_args(), []
    photos = Photos(catalog.training_photos(), print, lambda _: False)
    for painting in flags.paintings or sorted(catalog.photos().with_name("paintings").glob("*.jpg")):
        pixels = read_painting(painting, 600)
        with tempfile.TemporaryDirectory() as scratch:
            target = Path(flags.keep or scratch, f"{painting.stem}.model")
            style.train(painting, target, steps=flags.steps, loss_network="resnet50")
            models = predict(pixels, 1, Reporter()), modelfile.read(target)
        objective = Objective("resnet50", pretrained.from_hub("resnet50"), pixels, LossScales())
        rows.append((painting.stem, *(loss(model, objective, photos) for model in models)))
    print_table(("painting", "predicted", f"after {flags.steps} steps"), rows)


if __name__ == "__main__":
    main()
