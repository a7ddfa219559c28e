"""Sews a seamless square of a painting's brushwork, without its subject."""

import numpy as np
from PIL import Image, ImageFilter

from style.model.painting_statistics import LUMA, blurred

_CELLS, _STEP, _OVERLAP = 12, 48, 16  # patches above 64 px bring ghosts of objects along
_PATCH = _STEP + _OVERLAP
_CANDIDATES = 5  # for each cell
_CHOSEN = 101  # fewer than the cells, since a painting may have little of one kind of brushwork
_BLOTTED_SHARE = 0.07
_COLOUR_STEP = 4  # coarser levels make a model file a fifth smaller


def make_quilt(painting: np.ndarray) -> np.ndarray:
    """uint8 (side, side, 4) around 128: the detail of brightness, then what that leaves of red, green and blue."""
    return quilt_and_contrast(painting)[0]


def quilt_and_contrast(painting: np.ndarray) -> tuple[np.ndarray, float]:
    """The quilt, and the contrast that its brushwork has in the painting, as a deviation in levels."""
    random = np.random.RandomState(0)  # its stream never changes
    lacking = [(0, max(0, 2 * _PATCH - side)) for side in painting.shape[:2]]
    painting = np.pad(painting, [*lacking, (0, 0)], "symmetric")
    detail, fine = (painting - _blur(painting, radius) for radius in (9, 3))
    places = random.uniform(0.04, (0.9, 0.96), (_CANDIDATES * _CELLS**2, 2))  # signatures are near the edges
    corners = (places * np.subtract(painting.shape[:2], _PATCH)).astype(int)
    evened = _evened(detail, random)
    corners = _brushwork(detail, fine, _without_blots(evened, corners))
    patches, contrast = _cut(evened, corners), np.median(_cut(detail @ LUMA, corners, 2).std((1, 2)))
    side, ends = _CELLS * _STEP, np.minimum(np.arange(_PATCH), np.arange(_PATCH)[::-1]) + 0.5
    # Squares of overlapping ramps add up to 1, which keeps the contrast of unrelated patches.
    ramp = np.sin(np.pi / 2 * np.minimum(ends / _OVERLAP, 1), dtype=np.float32)
    window, quilt = np.outer(ramp, ramp)[..., None], np.zeros((side + _OVERLAP, side + _OVERLAP, 4), np.float32)
    for index, patch in enumerate(patches):
        top, left = (_STEP * place for place in divmod(index, _CELLS))
        quilt[top : top + _PATCH, left : left + _PATCH] += window * patch[:, :: random.choice([-1, 1])]
    quilt[:_OVERLAP] += quilt[side:]
    quilt[:, :_OVERLAP] += quilt[:, side:]
    return as_levels(quilt[:side, :side]), float(contrast)


def as_levels(detail: np.ndarray) -> np.ndarray:
    """(side, side, 4) around 0, scaled to the contrast that networks expect of a quilt."""
    levels = 42 / detail[..., 0].std() * detail
    levels[..., 1:] = np.round(levels[..., 1:] / _COLOUR_STEP) * _COLOUR_STEP
    return (levels + 128).clip(0, 255).astype(np.uint8)


def _blur(painting: np.ndarray, radius: float) -> np.ndarray:
    return np.asarray(Image.fromarray(painting).filter(ImageFilter.GaussianBlur(radius)), np.float32)


def _evened(detail: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Brightness and colour, with weak and strong areas brought nearer in contrast."""
    light = detail @ LUMA
    grained = light + 0.7 * random.standard_normal(light.shape).astype(np.float32)  # a blank area still has texture
    detail = np.dstack([grained, detail - light[..., None]])
    energy = blurred(np.square(detail) @ np.array([1, 1 / 3, 1 / 3, 1 / 3], np.float32), 14).clip(0)
    return detail / np.sqrt(energy + 0.12 * energy.mean())[..., None]


def _cut(picture: np.ndarray, corners: np.ndarray, step: int = 1) -> np.ndarray:
    return np.array([picture[top : top + _PATCH : step, left : left + _PATCH : step] for top, left in corners])


def _without_blots(evened: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Leaves out the corners of the patches with the strongest blots in any channel, such as a sun or a seal."""
    blots = _cut(evened, corners, 2).reshape(len(corners), 8, _PATCH // 16, 8, _PATCH // 16, 4).sum(2).sum(3)
    largest = np.square(blots).max((1, 2))
    return corners[(largest <= np.quantile(largest, 1 - _BLOTTED_SHARE, 0)).all(1)]


def _brushwork(detail: np.ndarray, fine: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The corners of those patches, one for each cell, that hold most of one kind of brushwork and least of objects."""
    fine, coarse = (_cut(np.square(each) @ LUMA + 2, corners, 2) for each in (fine, detail - fine))
    energies = np.log([fine.mean((1, 2)), coarse.mean((1, 2))])
    # Kurtosis is high where one outline lies on a calm patch, and objects have more coarse detail than strokes have.
    kurtosis = np.square(fine + coarse).mean((1, 2)) / (fine + coarse).mean((1, 2)) ** 2
    unlike = np.log(kurtosis) + 0.5 * energies[1] - 0.36 * energies[0]
    # A few patches of another kind would stand out in a sky.
    usual = np.median(energies[:, np.argsort(unlike)[:_CHOSEN]], 1, keepdims=True)
    unlike += 0.5 * np.abs(energies - usual).mean(0)
    return np.resize(corners[np.sort(np.argsort(unlike)[:_CHOSEN])], (_CELLS**2, 2))
