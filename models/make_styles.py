"""Trains the bundled styles again: python -m models.make_styles PAINTINGS [NAME ...] -o FOLDER

PAINTINGS is a folder that holds each recipe's painting as a JPEG. The paintings are not part of the project.
"""

import argparse
import dataclasses
import functools
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

import style
from models import drawn_quilts
from style.model import architecture
from style.model import file as modelfile
from style.options.train import LAMBDA_STYLE
from style.predictor import predict
from style.predictor.painting import read_painting
from style.progress import Reporter

LAST_STEPS = 150
ENGRAVING_SIZE = 800


def as_graphite(drawing: Image.Image) -> Image.Image:
    """Takes the yellow out of aged paper, and darkens faint lines."""
    tones = ImageOps.autocontrast(drawing.convert("L"), (0.5, 25)).point(lambda level: level**2 / 255)
    return ImageOps.colorize(tones, (30, 30, 36), (246, 243, 235))


def as_ink(scroll: Image.Image) -> Image.Image:
    """Takes the stains out of old paper, and deepens the ink."""
    return ImageOps.colorize(ImageOps.autocontrast(scroll.convert("L"), (1.5, 12)), (18, 22, 26), (238, 234, 220))


def with_full_range(painting: Image.Image) -> Image.Image:
    """Stretches a dim or hazy painting from black to white, or its style would hide the photo's light and shade."""
    return Image.blend(*(ImageOps.autocontrast(painting, 0.7, preserve_tone=tone) for tone in (True, False)), 0.6)


def graded(gamma: float, saturation: float) -> Callable[[Image.Image], Image.Image]:
    """A retouch that lightens a painting with a `gamma` below 1, and multiplies its saturation."""

    def grade(painting: Image.Image) -> Image.Image:
        return ImageEnhance.Color(painting.point(lambda level: 255 * (level / 255) ** gamma)).enhance(saturation)

    return grade


def lightened(painting: Image.Image) -> Image.Image:
    """Brings back the light tints of a painting whose scan is dark."""
    return graded(0.68, 1.1)(with_full_range(painting))


def without_spray(woodcut: Image.Image) -> Image.Image:
    """Removes small white dots, which a network would sprinkle over every dark area."""
    smooth = woodcut.filter(ImageFilter.MedianFilter(9))
    dark = smooth.convert("L").point(lambda level: 255 * (level < 85)).filter(ImageFilter.MinFilter(3))
    return Image.composite(smooth, woodcut, dark)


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
    quilt: Callable[[], np.ndarray] | None = None  # a drawn one
    steered: bool = False  # whether that is turned to follow the photo
    start: str | None = None  # a bundled style, instead of the prediction
    steps: int = 300
    content: float = 1  # higher holds the style nearer to its prediction, and keeps faces
    guided: bool = True
    last_amount: float | None = None  # of a short second run, which gives faces back

    @property
    def credit(self) -> str:
        return (
            f"{self.work}; public domain. Trained on Flickr photos under CC BY 2.0, from COCO and the NIPS 2017 "
            "adversarial development set. Model: MIT, the chainer-style authors."
        )


RECIPES = {
    "pencil": Recipe(
        "macke-elisabeth-gerhardt-sketch", "Elisabeth Gerhardt, August Macke", 650, 1.1, as_graphite, content=2
    ),
    "pen-and-ink": Recipe("macke-strollers", "Strollers, August Macke", 520, 0.9, content=1.2),
    "engraving": Recipe(
        "durer-adam-and-eve",
        "Adam and Eve, Albrecht Dürer, 1504",
        ENGRAVING_SIZE,
        0.8,
        in_lines,
        drawn_quilts.engraved_lines,
        steps=450,
        guided=False,
        last_amount=0.2,
    ),
    "ink-wash": Recipe(
        "huang-gongwang-fuchun-mountains",
        "Dwelling in the Fuchun Mountains, Huang Gongwang, 1350",
        900,
        1.6,
        as_ink,
        functools.partial(drawn_quilts.washes, tint=0),
        content=4,
    ),
    "watercolour": Recipe(
        "cross-cap-negre",
        "Cap Nègre, Henri-Edmond Cross, 1909",
        700,
        1.25,
        graded(1.5, 1.1),
        drawn_quilts.washes,
        steps=100,
        content=8,
    ),
    "pastel": Recipe(
        "degas-blue-dancers", "Blue Dancers, Edgar Degas, about 1897", 750, 1.4, lightened, steps=100, content=6
    ),
    "impressionist": Recipe(
        "monet-impression-sunrise",
        "Impression, Sunrise, Claude Monet, 1872",
        850,
        1.4,
        with_full_range,
        steps=100,
        content=20,
    ),
    "fauve": Recipe("derain-charing-cross-bridge", "Charing Cross Bridge, André Derain, 1906", 600, 1.1),
    "cubist": Recipe(
        "gris-glass-and-checkerboard",
        "Glass and Checkerboard, Juan Gris, about 1917",
        330,
        2.4,
        with_full_range,
        content=1.8,
        quilt=drawn_quilts.facets,
    ),
    "mosaic": Recipe(
        "ravenna-justinian-mosaic",
        "Emperor Justinian, San Vitale, Ravenna",
        800,
        1.6,
        quilt=drawn_quilts.tesserae,
        steps=450,
        guided=False,
    ),
    "stained-glass": Recipe(
        "chartres-annunciation-window",
        "The Annunciation, Chartres Cathedral",
        600,
        0.45,
        quilt=drawn_quilts.leaded_glass,
        steps=450,
        guided=False,
    ),
    "embroidery": Recipe(
        "morris-strawberry-thief",
        "Strawberry Thief, William Morris, 1883",
        700,
        0.75,
        graded(0.7, 1.5),
        drawn_quilts.stitches,
        steered=True,
        steps=100,
        content=20,
    ),
    "cezanne": Recipe(
        "cezanne-mont-sainte-victoire",
        "Mont Sainte-Victoire, Paul Cézanne, about 1904",
        800,
        1.4,
        lightened,
        steps=100,
        content=8,
    ),
    "gauguin": Recipe(
        "gauguin-tahitian-women-on-the-beach",
        "Tahitian Women on the Beach, Paul Gauguin, 1891",
        700,
        0.8,
        content=0.6,
    ),
    "palette-knife": Recipe(
        "kandinsky-landscape",
        "Landscape, Wassily Kandinsky, 1913",
        500,
        2.2,
        graded(1.3, 1.4),
        drawn_quilts.knife_strokes,
        steered=True,
        content=4,
    ),
    "delaunay": Recipe(
        "delaunay-portrait-of-metzinger",
        "Portrait of Jean Metzinger, Robert Delaunay, 1906",
        650,
        0.9,
        graded(1.3, 1.1),
        content=2,
    ),
    "art-nouveau": Recipe("mucha-zodiac", "Zodiac, Alphonse Mucha, 1896", 800, 0.7),
    "expressionist": Recipe(
        "kirchner-street-berlin", "Street, Berlin, Ernst Ludwig Kirchner, 1913", 650, 1.4, graded(0.6, 1.3), content=1.3
    ),
    "great-wave": Recipe(
        "great-wave",
        "The Great Wave off Kanagawa, Katsushika Hokusai, about 1831",
        700,
        0.6,
        without_spray,
        start="great-wave",
        steps=450,
    ),
    "mondrian": Recipe(
        "mondrian-composition",
        "Composition, Piet Mondrian, 1916",
        600,
        0.65,
        graded(0.62, 1.2),
        drawn_quilts.rectangles,
        steps=150,
        content=4,
    ),
}


def make(recipe: Recipe, paintings: Path, target: Path, scratch: Path) -> None:
    painting, start = paintings / f"{recipe.painting}.jpg", recipe.start
    if recipe.retouch:
        with Image.open(painting) as original:
            recipe.retouch(original).save(painting := scratch / f"{recipe.painting}.png")
    if start is None:
        model = predict(read_painting(painting, recipe.style_size), recipe.amount, Reporter())
        if recipe.quilt:
            layers = architecture.build("brush-flow" if recipe.steered else "brush-quilt")
            model = dataclasses.replace(model, architecture=layers, quilt=recipe.quilt())
        about = {"prediction": {"style_size": recipe.style_size, "amount": recipe.amount}} if recipe.guided else {}
        modelfile.write(dataclasses.replace(model, about=about), Path(start := str(scratch / "prediction.model")))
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
        lambda_feat=recipe.content,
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
