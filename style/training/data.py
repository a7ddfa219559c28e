"""Training crops. Sample k depends only on the seed and k, so a run's data position is one number."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path

import chainer
import numpy as np
from PIL import Image

from style.errors import StyleError, named, shown
from style.images import decode
from style.model import patterns
from style.options import StyleOptions
from style.pipeline import light
from style.system.scan import scan

JITTER = 16  # crops are this much larger than what the losses see
_SHORT_SIDES = 288, 640  # photos are scaled to between these, at random
_HELD_OUT = 4


class Photos:
    """The photos of a folder, decoded on demand. One that fails is reported once, and its neighbour stands in."""

    def __init__(self, folder: Path, warn: Callable[[str], None], leave_out: Callable[[Path], bool]) -> None:
        found = scan([folder])
        for _, message in found.unreadable:
            warn(message)
        paths = [path for path, _ in found.pictures if not leave_out(path)]
        self._folder, self._warn = folder, warn
        self._bad: set[Path] = set()
        self._lock = threading.Lock()
        self._read = functools.lru_cache(400)(self._decode)
        self.training = paths
        self.get(paths, 0)
        # Small sets cannot spare a photo, and then the held-out loss is measured on training photos.
        self.held_out = paths[:: max(1, len(paths) // _HELD_OUT)][: min(_HELD_OUT, max(1, len(paths) // 5))]
        self.training = [path for path in paths if path not in self.held_out] if len(paths) >= 5 else paths

    def get(self, paths: list[Path], index: int) -> Image.Image:
        for path in paths[index:] + paths[:index] + self.training:
            if path not in self._bad:
                try:
                    return self._read(path)
                except StyleError as error:
                    with self._lock:
                        if path not in self._bad:
                            self._bad.add(path)
                            self._warn(f"skipped: {error}")
        fix = f"Pass a folder of photos with {named('dataset')}."
        raise StyleError(f"there are no readable photos in {shown(self._folder)}.", fix=fix)

    @staticmethod
    def _decode(path: Path) -> Image.Image:
        with decode.opened(path) as file:
            longest = round(max(file.size) * _SHORT_SIDES[1] / min(file.size))
            return decode.flattened(decode.decode(file, path, longest if longest < max(file.size) else None)).copy()


def square_box(picture: Image.Image, side: float, place: np.ndarray) -> tuple[float, float, float, float]:
    """A square inside a picture. `place` is across and down, from 0 at the first edge to 1 at the other."""
    left, top = place * np.subtract(picture.size, side)
    return left, top, min(picture.width, left + side), min(picture.height, top + side)  # sums may round past the edge


def crop(photo: Image.Image, size: int, pattern: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    """uint8 (size + JITTER, size + JITTER, channels) at a random scale and place, mirrored half the time.

    It has been through the default tone curve, as what is painted has.
    """
    side = size + JITTER
    low, high = _SHORT_SIDES
    covered = min(photo.size) * min(1, side / (low * (high / low) ** random.random()))
    box = square_box(photo, covered, random.random(2))
    square = photo.resize((side, side), Image.Resampling.BICUBIC, box)
    pixels = np.asarray(light.apply_curve(square, light.measure(photo), StyleOptions.photo_light))
    pixels = pixels[:, :: random.choice([1, -1])]
    return pixels if pattern is None else patterns.with_pattern(pixels, pattern, *random.integers(0, len(pattern), 2))


class Crops(chainer.dataset.DatasetMixin):
    """These `samples` of an endless stream, which is reshuffled every epoch."""

    def __init__(self, photos: Photos, size: int, pattern: np.ndarray | None, seed: int, samples: range) -> None:
        self._photos, self._size, self._pattern, self._seed, self._samples = photos, size, pattern, seed, samples
        self._order = functools.lru_cache(2)(
            lambda epoch: np.random.default_rng([seed, 0, epoch]).permutation(len(photos.training))
        )

    def __len__(self) -> int:
        return len(self._samples)

    def get_example(self, i: int) -> np.ndarray:
        sample = self._samples[i]
        epoch, place = divmod(sample, len(self._photos.training))
        photo = self._photos.get(self._photos.training, int(self._order(epoch)[place]))
        return crop(photo, self._size, self._pattern, np.random.default_rng([self._seed, 1, sample]))
