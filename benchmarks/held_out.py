"""The predictor's loss on paintings that it never saw, beside that of the same styles after training.

Both are ResNet-50's, which is what the predictor was trained against, on eight fixed crops of held-out photos.
"""

import argparse
import tempfile
from pathlib import Path

import style
from benchmarks.common import print_table
from style.model import catalog, pretrained
from style.model import file as modelfile
from style.predictor import network
from style.predictor.painting import read_painting
from style.training.data import Photos
from style.training.predictor import PredictorTrainer, Settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paintings", type=Path, nargs="*")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--keep", type=Path, help="a folder for the trained styles")
    flags, rows = parser.parse_args(), []
    photos, start = Photos(catalog.training_photos(), print, lambda _: False), network.read(catalog.predictor_path())
    trainer = PredictorTrainer(start, [], photos, pretrained.from_hub("resnet50"), Settings(crop=192))
    for painting in flags.paintings or sorted(catalog.photos().with_name("paintings").glob("*.jpg")):
        with tempfile.TemporaryDirectory() as scratch:
            target = Path(flags.keep or scratch, f"{painting.stem}.model")
            style.train(painting, target, steps=flags.steps, loss_network="resnet50")
            trained = modelfile.read(target).weights
        example = trainer.example(read_painting(painting, 600))
        rows.append((painting.stem, trainer.held_out_loss(example), trainer.held_out_loss(example, trained)))
    print_table(("painting", "predicted", f"after {flags.steps} steps"), rows)


if __name__ == "__main__":
    main()
