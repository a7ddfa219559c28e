"""Reads a painting's medium from the textures that ResNet-50 finds in it."""

import functools
import math

import numpy as np
from PIL import Image

from style.errors import StyleError, shown
from style.options.model import MEDIA
from style.predictor import resnet
from style.progress import Reporter
from style.system.archive import DamagedArchive, open_archive
from style.system.threads import parallel_map
from style.weights import catalog, pretrained

_SIZE = 240  # a painting is read with the area of this square, as many that the reader was fitted to are no larger


def read_medium(works: list[np.ndarray], reporter: Reporter) -> str:
    """The medium that some uint8 RGB pictures show, taken together."""
    weights = pretrained.from_hub("resnet50-shallow", reporter)
    textures = np.mean(parallel_map(lambda work: measure_textures(work, weights), works), 0)
    return MEDIA[np.argmax(_stored("weights") @ textures + _stored("bias"))]


def measure_textures(work: np.ndarray, weights: pretrained.Weights) -> np.ndarray:
    """The logarithms of each feature's mean and deviation."""
    scale = _SIZE / math.sqrt(work.shape[0] * work.shape[1])
    size = max(16, round(work.shape[1] * scale)), max(16, round(work.shape[0] * scale))
    picture = (
        np.asarray(Image.fromarray(work).resize(size, Image.Resampling.LANCZOS)) - pretrained.MEAN
    ) / pretrained.DEVIATION
    moments = [(each.mean((0, 1)), each.std((0, 1))) for _, each in resnet.features(weights, picture)]
    return np.log(np.concatenate(moments, 1).ravel() + 0.02)


def typical_colours() -> np.ndarray:
    """uint8 (count, 3): a sample of the colours of photos, as a network meets them."""
    return _stored("colours")


@functools.cache
def _stored(key: str) -> np.ndarray:
    path = catalog.media_folder() / "reader.npz"
    try:
        with open_archive(path) as archive:
            return archive[key]
    except (OSError, DamagedArchive) as error:
        raise StyleError(f"{shown(path)} is missing or damaged.", fix="Install chainer-style again.") from error
