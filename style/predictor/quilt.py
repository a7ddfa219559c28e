"""Sews a seamless square of a painting's brushwork, without its subject."""

import numpy as np
from PIL import Image, ImageFilter

from style.model.painting_statistics import LUMA, blurred

_CELLS, _STEP, _OVERLAP = 12, 48, 16  # patches above 64 px bring ghosts of objects along
_PATCH = _STEP + _OVERLAP
_CANDIDATES = 3  # for each cell
_BLOTTED_SHARE = 0.07
_COLOUR_STEP = 4  # coarser levels make a model file a fifth smaller


def make_quilt(painting: np.ndarray) -> np.ndarray:
    """uint8 (side, side, 4) around 128: the detail of brightness, then what that leaves of red, green and blue."""
    random = np.random.RandomState(0)  # its stream never changes
    patches = _patches(_even_detail(painting, random), random)
    side, ends = _CELLS * _STEP, np.minimum(np.arange(_PATCH), np.arange(_PATCH)[::-1]) + 0.5
    # Squares of overlapping ramps add up to 1, which keeps the contrast of unrelated patches.
    ramp = np.sin(np.pi / 2 * np.minimum(ends / _OVERLAP, 1), dtype=np.float32)
    window, quilt = np.outer(ramp, ramp)[..., None], np.zeros((side + _OVERLAP, side + _OVERLAP, 4), np.float32)
    for index, patch in enumerate(patches):
        top, left = (_STEP * place for place in divmod(index, _CELLS))
        quilt[top : top + _PATCH, left : left + _PATCH] += window * patch[:, :: random.choice([-1, 1])]
    quilt[:_OVERLAP] += quilt[side:]
    quilt[:, :_OVERLAP] += quilt[:, side:]
    return as_levels(quilt[:side, :side])


def as_levels(detail: np.ndarray) -> np.ndarray:
    """(side, side, 4) around 0, scaled to the contrast that networks expect of a quilt."""
    levels = 42 / detail[..., 0].std() * detail
    levels[..., 1:] = np.round(levels[..., 1:] / _COLOUR_STEP) * _COLOUR_STEP
    return (levels + 128).clip(0, 255).astype(np.uint8)


def _even_detail(painting: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """The painting less its blur, with weak and strong areas brought nearer in contrast."""
    lacking = [(0, max(0, 2 * _PATCH - side)) for side in painting.shape[:2]]
    painting = np.pad(painting, [*lacking, (0, 0)], "symmetric")
    detail = painting - np.asarray(Image.fromarray(painting).filter(ImageFilter.GaussianBlur(9)), np.float32)
    light = detail @ LUMA
    grained = light + 0.7 * random.standard_normal(light.shape).astype(np.float32)  # a blank area still has texture
    detail = np.dstack([grained, detail - light[..., None]])
    energy = blurred(np.square(detail) @ np.array([1, 1 / 3, 1 / 3, 1 / 3], np.float32), 14).clip(0)
    return detail / np.sqrt(energy + 0.3 * energy.mean())[..., None]


def _patches(detail: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """One patch for each cell: the most even of several, from away from the edges, where signatures are."""
    room = np.subtract(detail.shape[:2], _PATCH)
    corners = (room * random.uniform((0.04, 0.04), (0.9, 0.96), (_CANDIDATES * _CELLS**2, 2))).astype(int)
    patches = np.array([detail[top : top + _PATCH, left : left + _PATCH] for top, left in corners])
    # Kurtosis is high where one outline or one small object lies on a calm patch.
    squares = np.einsum("pyxc,pyxc->pyx", patches, patches)
    unevenness = np.square(squares).mean((1, 2)) / squares.mean((1, 2)) ** 2.5
    # A sun or a seal fills too much of its patch to show in that, so those with the strongest blots are left out.
    blots = patches.reshape(len(patches), 8, _PATCH // 8, 8, _PATCH // 8, 4).mean((2, 4))
    largest = np.square(blots).max((1, 2))  # in each channel
    unevenness[(largest > np.quantile(largest, 1 - _BLOTTED_SHARE, 0)).any(1)] = np.inf
    return patches[np.sort(np.argsort(unevenness)[: _CELLS**2])]
