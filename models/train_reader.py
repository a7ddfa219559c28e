"""Fits what reads a painting's medium: python -m models.train_reader PAINTINGS -o FILE

PAINTINGS holds a folder of works for each medium, named after it. FILE replaces models/media/reader.npz.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from style.images import decode
from style.options.model import MEDIA
from style.pipeline.light import even_out
from style.predictor.painting import without_margin
from style.predictor.reader import measure_textures
from style.system.archive import write_archive
from style.system.scan import scan
from style.weights import catalog, pretrained

COMPONENTS, PENALTY, ROUNDS = 250, 0.05, 300
BALANCE = 0.5  # 1 would give a rare medium as much weight as a common one


def fit(textures: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights and bias of a logistic regression on the main components of `textures`."""
    centre, spread = textures.mean(0), textures.std(0) + 0.05
    _, sizes, axes = np.linalg.svd((textures - centre) / spread, full_matrices=False)
    axes, variances = axes[:COMPONENTS] / spread, sizes[:COMPONENTS, None] ** 2 / len(textures)
    x, wanted = (textures - centre) @ axes.T, np.eye(len(MEDIA))[labels]
    counted = np.bincount(labels)[labels, None] ** -BALANCE
    weights, bias = np.zeros((len(axes), len(MEDIA))), np.zeros(len(MEDIA))
    for _ in range(ROUNDS):  # steps by a bound on the curvature, which the components make diagonal
        odds = np.exp(x @ weights + bias)
        error = (odds / odds.sum(1, keepdims=True) - wanted) * counted / counted.sum()
        weights -= (x.T @ error + PENALTY * weights) / (0.5 * variances + PENALTY)
        bias -= 2 * error.sum(0)
    return (weights.T @ axes).astype(np.float32), (bias - weights.T @ axes @ centre).astype(np.float32)


def variation(work: Image.Image, medium: str, random: np.random.Generator) -> Image.Image:
    """A drawing in deeper ink on another paper, or a mirrored part of any other work with its contrast stretched."""
    if medium == "line":
        marks = ImageOps.autocontrast(work.convert("L"), tuple(random.uniform(0, (12, 40))))
        paper = random.uniform(170, 250) - random.random() * np.array([0, 28, 75])
        return ImageOps.colorize(marks, tuple(random.integers(0, 50, 3).tolist()), tuple(paper.astype(int).tolist()))
    side = random.uniform(0.55, 0.8)
    corner = random.uniform(0, 1 - side, 2)
    part = work.crop(tuple(np.ravel([corner * work.size, (corner + side) * work.size])))
    return ImageOps.autocontrast(ImageOps.mirror(part), 0.5, preserve_tone=True)


def typical_colours() -> np.ndarray:
    """25 colours of each bundled training photo, after the tone curve."""
    photos = (decode.read_rgb(path) for path, _ in scan([catalog.training_photos()]).pictures)
    small = (even_out(np.asarray(each.resize((64, 64), Image.Resampling.BOX))) for each in photos)
    return np.concatenate([each[4::12, 4::12].reshape(-1, 3) for each in small])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paintings", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    resnet, textures, labels = pretrained.from_hub("resnet50-shallow"), [], []
    random = np.random.default_rng(0)
    for label, medium in enumerate(MEDIA):
        for path, _ in scan([arguments.paintings / medium]).pictures:
            work = without_margin(decode.read_rgb(path))
            works = [work] if medium == "brush" else [work, variation(work, medium, random)]  # the others are scarce
            textures += [measure_textures(np.asarray(each), resnet) for each in works]
            labels += [label] * len(works)
    weights, bias = fit(np.array(textures), np.array(labels))
    write_archive(arguments.output, {"weights": weights, "bias": bias, "colours": typical_colours()})


if __name__ == "__main__":
    main()
