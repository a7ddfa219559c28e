"""Draws the small pictures that pin each look: python -m models.draw_looks

Run it only when a look is meant to change, and look at what it drew. tests/predictor/test_looks.py compares with them.
"""

import functools
import os
from collections.abc import Callable
from pathlib import Path

from PIL import Image

import style
from style import predictor
from style.options.model import MEDIA
from style.weights import catalog

FOLDER = Path(__file__).parents[1] / "tests" / "fixtures" / "looks"
_PAINTING = catalog.photos().with_name("paintings") / "night-cafe.jpg"

# A prediction's name has the predictor's version, so that it cannot change while folders take it for the same.
LOOKS: dict[str, Callable[[], style.Painter]] = {
    **{name: functools.partial(style.load, catalog.path_of(name)) for name in catalog.NAMES},
    **{
        f"predicted-{predictor.VERSION}-{medium}": functools.partial(style.from_painting, _PAINTING, medium=medium)
        for medium in MEDIA
    },
}


def draw(name: str) -> Image.Image:
    return LOOKS[name]()(FOLDER / "photo.png")


if __name__ == "__main__":
    os.environ["CHAINER_STYLE_INT8"] = "0"
    for each in LOOKS:
        draw(each).save(FOLDER / f"{each}.png", optimize=True)
