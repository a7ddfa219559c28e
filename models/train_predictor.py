"""Trains the predictor further: python -m models.train_predictor PAINTINGS HELD_OUT... -o FOLDER

PAINTINGS is a folder of a thousand paintings or more, and HELD_OUT are others, on which the loss is printed. The same
command carries on after a stop. FOLDER/predictor.npz replaces models/predictor.npz; raise the predictor's version then.
"""

import argparse
import dataclasses
import statistics
import time
from pathlib import Path

from style.images.scan import scan
from style.predictor import network
from style.predictor.painting import read_painting
from style.system.threads import all_cores, serial_blas
from style.training.data import Photos
from style.training.predictor.trainer import PredictorTrainer, Settings
from style.weights import catalog, pretrained

SNAPSHOT_SECONDS = 180


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="paintings")
    parser.add_argument("held_out", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, default=Path("out"))
    parser.add_argument("-d", "--dataset", type=Path, default=catalog.training_photos())
    parser.add_argument("--start", type=Path, default=catalog.predictor_path())
    for field in dataclasses.fields(Settings):
        parser.add_argument(f"--{field.name}", type=type(field.default), default=field.default)
    arguments = parser.parse_args()
    settings = Settings(**{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Settings)})
    paintings = [path for path, _ in scan([arguments.folder]).pictures]
    photos, snapshot = Photos(arguments.dataset, print, lambda _: False), arguments.output / "snapshot.npz"
    trainer = PredictorTrainer(
        network.read(arguments.start), paintings, photos, pretrained.from_hub("resnet50"), settings
    )
    if snapshot.exists():
        trainer.load(snapshot)
    with all_cores(), serial_blas():
        held_out = [trainer.example(read_painting(path, 600)) for path in arguments.held_out]

        def report() -> None:
            losses = [trainer.held_out_loss(example) for example in held_out]
            print(f"step {trainer.step}: {statistics.mean(losses):.2f}", [round(x, 1) for x in losses], flush=True)

        report()
        saved = time.monotonic()
        for step in trainer.run():
            if step == settings.steps or time.monotonic() - saved > SNAPSHOT_SECONDS:
                trainer.save(snapshot)
                trainer.predictor.write(arguments.output / "predictor.npz")
                report()
                saved = time.monotonic()


if __name__ == "__main__":
    main()
