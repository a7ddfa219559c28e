"""Fast neural style transfer. The public API is `load`, `StyleError` and `__version__`; submodules are private."""

from __future__ import annotations

from typing import TYPE_CHECKING

from style.errors import StyleError
from style.version import __version__

if TYPE_CHECKING:
    import os
    from collections.abc import Callable

    from PIL.Image import Image

__all__ = ["StyleError", "__version__", "load"]


def load(model: str | os.PathLike[str] | None = None, device: int | str = "cpu") -> Callable[[Image], Image]:
    """A function that paints Pillow images.

    `model` is a style's name or a model file, by default the default style. `device` is "cpu" or a GPU's number;
    as with -g, a negative number is the CPU. The function takes an image of any mode and returns a new one,
    upright and in sRGB: RGBA if anything was transparent, otherwise RGB. Both raise StyleError for bad input.
    """
    from style.api import painter  # late, so that --help need not wait for NumPy

    return painter(model, device)
