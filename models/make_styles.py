"""Trains the bundled styles again: python -m models.make_styles PAINTINGS [NAME ...] -o FOLDER

PAINTINGS is a folder that holds each recipe's painting as a JPEG. The paintings are not part of the project.
"""

import argparse
import dataclasses
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

import style
from models import drawn_quilts
from style.model import file as modelfile
from style.options.train import LAMBDA_STYLE
from style.predictor import predict
from style.predictor.painting import read_painting
from style.predictor.quilt import make_quilt
from style.progress import Reporter

LAST_STEPS = 150
ENGRAVING_SIZE = 800


def as_graphite(drawing: Image.Image) -> Image.Image:
    """Takes the yellow out of aged paper, and darkens faint lines."""
    return ImageOps.colorize(ImageOps.autocontrast(drawing.convert("L"), (0.5, 25)), (40, 40, 46), (246, 243, 235))


def with_full_range(painting: Image.Image) -> Image.Image:
    """Stretches a dim or hazy painting from black to white, or its style would hide the photo's light and shade."""
    return Image.blend(*(ImageOps.autocontrast(painting, 0.7, preserve_tone=tone) for tone in (True, False)), 0.6)


def without_spray(woodcut: Image.Image) -> Image.Image:
    """Removes small white dots, which a network would sprinkle over every dark area."""
    smooth = woodcut.filter(ImageFilter.MedianFilter(9))
    dark = smooth.convert("L").point(lambda level: 255 * (level < 85)).filter(ImageFilter.MinFilter(3))
    return Image.composite(smooth, woodcut, dark)


def quilt_beside_face(pixels: np.ndarray) -> np.ndarray:
    """The quilt of a portrait without its middle columns, which would put eyes in the sky."""
    width = pixels.shape[1]
    return make_quilt(np.delete(pixels, slice(round(0.3 * width), round(0.7 * width)), 1))


def in_lines(engraving: Image.Image) -> Image.Image:
    """Redraws a print's tones with the drawn quilt's lines, since a small scan has blurred its own to grey."""
    scale = ENGRAVING_SIZE / (engraving.width * engraving.height) ** 0.5
    tones = np.asarray(ImageOps.autocontrast(ImageOps.scale(engraving.convert("L"), scale), 1)) / 255
    lines = np.tile(drawn_quilts.engraved_lines()[..., 0], (3, 3))[: tones.shape[0], : tones.shape[1]] / 255 - 0.5
    paper = (0.5 + 2.4 * (tones**0.75 - 0.5 + 1.2 * lines)).clip(0, 1)
    return ImageOps.colorize(Image.fromarray((255 * paper).astype(np.uint8)), (28, 24, 22), (244, 238, 224))


@dataclasses.dataclass(frozen=True)
class Recipe:
    painting: str
    work: str
    style_size: int
    amount: float
    retouch: Callable[[Image.Image], Image.Image] | None = None
    quilt: Callable[[np.ndarray], np.ndarray] | None = None  # from the painting's pixels, instead of the usual one
    start: str | None = None  # a bundled style, instead of the prediction
    steps: int = 450
    last_amount: float | None = None  # of a short second run, which gives faces back

    @property
    def credit(self) -> str:
        return (
            f"{self.work}; public domain. Trained on Flickr photos under CC BY 2.0, from COCO and the NIPS 2017 "
            "adversarial development set. Model: MIT, the chainer-style authors."
        )


RECIPES = {
    "pencil": Recipe(
        "macke-elisabeth-gerhardt-sketch", "Elisabeth Gerhardt, August Macke", 700, 2.1, as_graphite, last_amount=0.75
    ),
    "pen-and-ink": Recipe("macke-strollers", "Strollers, August Macke", 600, 0.8),
    "engraving": Recipe(
        "durer-adam-and-eve",
        "Adam and Eve, Albrecht Dürer, 1504",
        ENGRAVING_SIZE,
        0.8,
        in_lines,
        lambda _: drawn_quilts.engraved_lines(),
        last_amount=0.2,
    ),
    "ink-wash": Recipe(
        "huang-gongwang-fuchun-mountains",
        "Dwelling in the Fuchun Mountains, Huang Gongwang, 1350",
        700,
        0.6,
        with_full_range,
    ),
    "watercolour": Recipe("cross-cap-negre", "Cap Nègre, Henri-Edmond Cross, 1909", 700, 0.45),
    "pastel": Recipe("degas-blue-dancers", "Blue Dancers, Edgar Degas, about 1897", 750, 0.8, with_full_range),
    "impressionist": Recipe(
        "monet-impression-sunrise", "Impression, Sunrise, Claude Monet, 1872", 1000, 1, with_full_range
    ),
    "fauve": Recipe("derain-charing-cross-bridge", "Charing Cross Bridge, André Derain, 1906", 600, 1),
    "cubist": Recipe(
        "gris-glass-and-checkerboard",
        "Glass and Checkerboard, Juan Gris, about 1917",
        330,
        0.7,
        quilt=lambda _: drawn_quilts.facets(),
    ),
    "mosaic": Recipe(
        "ravenna-justinian-mosaic",
        "Emperor Justinian, San Vitale, Ravenna",
        800,
        1.6,
        quilt=lambda _: drawn_quilts.tesserae(),
    ),
    "stained-glass": Recipe(
        "chartres-annunciation-window",
        "The Annunciation, Chartres Cathedral",
        600,
        0.45,
        quilt=lambda _: drawn_quilts.leaded_glass(),
    ),
    "cezanne": Recipe("cezanne-mont-sainte-victoire", "Mont Sainte-Victoire, Paul Cézanne, about 1904", 700, 0.9),
    "gauguin": Recipe(
        "gauguin-tahitian-women-on-the-beach",
        "Tahitian Women on the Beach, Paul Gauguin, 1891",
        700,
        1.2,
        last_amount=0.65,
    ),
    "cypresses": Recipe("van-gogh-cypresses", "Cypresses, Vincent van Gogh, 1889", 950, 0.75, with_full_range),
    "kandinsky": Recipe("kandinsky-landscape", "Landscape, Wassily Kandinsky, 1913", 600, 0.8),
    "delaunay": Recipe(
        "delaunay-portrait-of-metzinger",
        "Portrait of Jean Metzinger, Robert Delaunay, 1906",
        550,
        0.7,
        quilt=quilt_beside_face,
    ),
    "art-nouveau": Recipe("mucha-zodiac", "Zodiac, Alphonse Mucha, 1896", 700, 0.6),
    "expressionist": Recipe("kirchner-street-berlin", "Street, Berlin, Ernst Ludwig Kirchner, 1913", 650, 0.7),
    "great-wave": Recipe(
        "great-wave",
        "The Great Wave off Kanagawa, Katsushika Hokusai, about 1831",
        700,
        0.6,
        without_spray,
        start="great-wave",
    ),
    "mondrian": Recipe("mondrian-composition", "Composition, Piet Mondrian, 1916", 480, 0.6),
}


def make(recipe: Recipe, paintings: Path, target: Path, scratch: Path) -> None:
    painting, start = paintings / f"{recipe.painting}.jpg", recipe.start
    if recipe.retouch:
        with Image.open(painting) as original:
            recipe.retouch(original).save(painting := scratch / f"{recipe.painting}.png")
    if recipe.quilt:
        pixels = read_painting(painting, recipe.style_size)
        predicted = predict(pixels, recipe.amount, Reporter())
        start = str(scratch / "prediction-with-drawn-quilt.model")
        modelfile.write(dataclasses.replace(predicted, quilt=recipe.quilt(pixels), about={}), Path(start))
    if recipe.last_amount:
        _train(recipe, painting, start, first := scratch / "first-run.model")
        start, recipe = str(first), dataclasses.replace(recipe, amount=recipe.last_amount, steps=LAST_STEPS)
    _train(recipe, painting, start, target)


def _train(recipe: Recipe, painting: Path, start: str | None, target: Path) -> None:
    style.train(
        painting,
        output=str(target),
        steps=recipe.steps,
        image_size=160,
        style_size=recipe.style_size,
        lambda_style=round(LAMBDA_STYLE * recipe.amount, 2),
        initmodel=start,
        credit=recipe.credit,
        overwrite=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paintings", type=Path)
    parser.add_argument("names", nargs="*", default=list(RECIPES))
    parser.add_argument("-o", "--output", type=Path, default=Path("out"))
    arguments = parser.parse_args()
    for name in arguments.names:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            make(RECIPES[name], arguments.paintings, arguments.output / f"{name}.model", Path(scratch))


if __name__ == "__main__":
    main()
