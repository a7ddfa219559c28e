"""Mixes a picture that is already painted with its photo."""

import os
from typing import Any, overload

import numpy as np
from PIL import Image

from style.errors import StyleError, named
from style.images import decode
from style.options import StyleOptions, split
from style.pipeline import faces, masks, mixing
from style.system.threads import all_cores

_NotArray = Image.Image | str | os.PathLike[str] | bytes


@overload
def mix(photo: _NotArray | np.ndarray, painted: np.ndarray, **options: Any) -> np.ndarray: ...


@overload
def mix(photo: _NotArray | np.ndarray, painted: _NotArray, **options: Any) -> Image.Image: ...


def mix(photo: _NotArray | np.ndarray, painted: _NotArray | np.ndarray, **options: Any) -> Image.Image | np.ndarray:
    """Applies `strength`, `photo_colors`, `keep_colors`, `keep_skin` and `mask` as a painter would, with no network.

    `painted` is `photo` painted without those options. The result is new, has its size, and is an array if it is one.
    `faces` only limits `keep_skin` to people here: give it to the painter too.
    """
    (checked,) = split(options, StyleOptions)
    for name in checked.changed():
        if name not in (*mixing.OPTIONS, "faces"):
            raise StyleError(f"{named(name)} needs the network.", name, fix="Give it to the painter instead.")
    mask = None if checked.mask is None else masks.read(checked.mask)
    with all_cores():
        original = decode.read_any(photo)
        found = faces.find(original) if checked.faces and checked.keep_skin else None
        result = mixing.mix(decode.read_any(painted).convert("RGB"), original, checked, mask, found)
    result.info = {}  # or the caller's `save` could write its source's position
    return np.array(result) if isinstance(painted, np.ndarray) else result
