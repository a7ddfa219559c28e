"""Makes the bundled styles again: python -m models.make_styles PAINTINGS [NAME ...] -o FOLDER

PAINTINGS is a folder that holds each style's painting as a JPEG. The paintings are not part of the project.
"""

import argparse
import dataclasses
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

import style
from models import drawn_quilts
from style.model import file as modelfile
from style.model.file import Model
from style.predictor import bases, media, painting
from style.predictor.palette import colour_table, in_steps, natural_table

PHOTOS_CREDIT = (
    "Trained on Flickr photos under CC BY 2.0, from COCO and the NIPS 2017 adversarial development set. "
    "Model: MIT, the chainer-style authors."
)
Retouch = Callable[[Image.Image], Image.Image]


def in_two_tones(ink: tuple[int, int, int], sheet: tuple[int, int, int], cutoff: tuple[float, float]) -> Retouch:
    """A retouch that takes the stains out of old paper, and deepens the marks on it."""
    return lambda drawing: ImageOps.colorize(ImageOps.autocontrast(drawing.convert("L"), cutoff), ink, sheet)


def graded(gamma: float = 1, saturation: float = 1, stretch: float = 0) -> Retouch:
    """A retouch that stretches a dim scan's tones, lightens it with a `gamma` below 1, and saturates."""

    def grade(scan: Image.Image) -> Image.Image:
        full = Image.blend(*(ImageOps.autocontrast(scan, 0.7, preserve_tone=tone) for tone in (True, False)), 0.5)
        scan = Image.blend(scan, full, stretch).point(lambda level: 255 * (level / 255) ** gamma)
        return ImageEnhance.Color(scan).enhance(saturation)

    return grade


@dataclasses.dataclass(frozen=True)
class Style:
    """A prediction from a painting, with `changes` to its recipe, and `steps` of training after that."""

    painting: str
    title: str
    medium: str = "brush"
    size: int = 650
    amount: float = 1
    retouch: Retouch | None = None
    changes: Callable[[], dict[str, Any]] = dict
    colours: dict[str, float] | None = None  # changes to the brush's colour transfer
    planes: float = 0  # how far the brush's tones are cut into a print's planes
    steps: int = 0


def drawn(quilt: Callable[[], np.ndarray], gain: float, steered: bool = False, **more: Any) -> Callable[[], dict]:
    """Changes that put a drawn quilt in place of the painting's."""
    return lambda: {"quilt": quilt(), "gain": {"covered": gain}, "tint": {"covered": gain}, "steered": steered, **more}


def _wave_alone(scan: Image.Image) -> Image.Image:
    """Without the grey horizon, which would take the place of the blues."""
    return graded(0.75, 1.3, 0.5)(scan.crop((0, 0, round(0.55 * scan.width), scan.height)))


def _cartoon() -> dict[str, Any]:
    vivid = np.asarray(ImageEnhance.Color(Image.fromarray(natural_table().reshape(1, -1, 3))).enhance(1.15))
    lifted = np.rint(255 * (vivid / 255) ** 0.72).astype(np.uint8).reshape(natural_table().shape)
    return {"palette": in_steps(lifted, media.INK_STEPS), "light": {"few": -2, "many": -0.3}, "gain": {"one": 0.008}}


def _oil_portrait() -> dict[str, Any]:
    return {
        "palette": natural_table(),
        "light": {"few": -0.15, "one": 0.08},
        "gain": {"covered": 0.08, "one": 0.07},
        "tint": {"covered": 0.09},
    }


def _graphite() -> dict[str, Any]:
    lines = {"few": -0.3, "many": -0.65, "loose": -0.65, "bold": -0.1}
    return {
        "light": lines | {"one": 1.3, "shade": -1.45, "covered": -0.25},
        "gain": {"one": 0.03, "covered": 0.42, "skin": -0.1, "loose": 0.3},
        "tint": {"one": 0.09, "covered": 0.2, "many": 0.3},
    }


def _pastel() -> dict[str, Any]:
    return {
        "quilt": drawn_quilts.chalk(),
        "light": {"few": -0.6, "blend": 0.5},
        "gain": {"covered": 0.16, "one": 0.14},
        "tint": {"covered": 0.2, "one": 0.1},
    }


STYLES = {
    "great-wave": Style(
        "great-wave",
        "The Great Wave off Kanagawa, Katsushika Hokusai, about 1831",
        "flat",
        retouch=_wave_alone,
        changes=lambda: {"light": {"few": -1.7, "many": -0.3}},
    ),
    "art-nouveau": Style(
        "mucha-zodiac",
        "Zodiac, Alphonse Mucha, 1896",
        "flat",
        900,
        retouch=graded(0.85, 1.5),
        changes=lambda: {"light": {"few": -1.5, "many": -0.3, "bold": -0.5}},
    ),
    "cartoon": Style("mucha-zodiac", "Planes and outlines in the photo's own colours", "flat", changes=_cartoon),
    "pencil": Style(
        "macke-elisabeth-gerhardt-sketch",
        "Elisabeth Gerhardt, August Macke",
        "line",
        retouch=in_two_tones((42, 42, 48), (246, 243, 235), (0.3, 20)),
        changes=_graphite,
    ),
    "pen-and-ink": Style("macke-strollers", "Strollers, August Macke", "line", 560, 0.7),
    "ink-wash": Style(
        "huang-gongwang-fuchun-mountains",
        "Dwelling in the Fuchun Mountains, Huang Gongwang, 1350",
        "wash",
        amount=1.3,
        retouch=in_two_tones((18, 22, 26), (240, 236, 224), (0.5, 18)),
    ),
    "watercolour": Style("cross-cap-negre", "Cap Nègre, Henri-Edmond Cross, 1909", "wash", retouch=graded(1.1, 1.35)),
    "pastel": Style(
        "degas-blue-dancers",
        "Blue Dancers, Edgar Degas, about 1897",
        retouch=graded(0.66, 1.1, 1),
        changes=_pastel,
        colours={"lift": 0.65, "vividness": 1.4},
    ),
    "impressionist": Style(
        "monet-impression-sunrise",
        "Impression, Sunrise, Claude Monet, 1872",
        size=850,
        amount=1.3,
        retouch=graded(0.7, 1.1, 1),
        colours={"lift": 0.65, "own_hue": 0.6, "vividness": 1.3},
    ),
    "oil-portrait": Style(
        "summertime",
        "Oil in the photo's own colours, with the strokes of Summertime, Mary Cassatt, about 1894",
        size=800,
        changes=_oil_portrait,
    ),
    "fauve": Style(
        "derain-charing-cross-bridge",
        "Charing Cross Bridge, André Derain, 1906",
        size=1000,
        amount=0.55,
        retouch=graded(0.9, 1.35),
        changes=lambda: {"light": {"few": -1.1}},
        colours={"vividness": 2, "lift": 0.62, "softness": 0.14, "own_hue": 0.2, "own_light": 0.7, "skin": 0.15},
        planes=0.5,
    ),
    "expressionist": Style(
        "kirchner-street-berlin",
        "Street, Berlin, Ernst Ludwig Kirchner, 1913",
        size=900,
        amount=1.4,
        retouch=graded(0.75, 1.7),
        changes=lambda: {"light": {"few": -2.2, "one": -0.1}},
        colours={
            "vividness": 2.4,
            "lift": 0.7,
            "ranks": 0.2,
            "softness": 0.16,
            "own_hue": 0.15,
            "own_light": 0.7,
            "skin": 0.1,
        },
        planes=0.6,
    ),
    "embroidery": Style(
        "morris-strawberry-thief",
        "Strawberry Thief, William Morris, 1883",
        retouch=graded(0.75, 1.6),
        changes=drawn(drawn_quilts.stitches, 0.45, True),
        colours={"lift": 0.62},
    ),
    "palette-knife": Style(
        "kandinsky-landscape",
        "Landscape, Wassily Kandinsky, 1913",
        retouch=graded(1.3, 1.3),
        changes=drawn(drawn_quilts.knife_strokes, 0.3, True),
        steps=300,
    ),
    "gauguin": Style(
        "gauguin-tahitian-women-on-the-beach", "Tahitian Women on the Beach, Paul Gauguin, 1891", size=700, steps=300
    ),
    "cezanne": Style(
        "cezanne-mont-sainte-victoire",
        "Mont Sainte-Victoire, Paul Cézanne, about 1904",
        size=800,
        retouch=graded(0.68, 1.1, 1),
        steps=100,
    ),
    "delaunay": Style(
        "delaunay-portrait-of-metzinger",
        "Portrait of Jean Metzinger, Robert Delaunay, 1906",
        retouch=graded(1.3, 1.1),
        steps=300,
    ),
    "mondrian": Style(
        "mondrian-composition",
        "Composition, Piet Mondrian, 1916",
        size=600,
        retouch=graded(0.62, 1.2),
        changes=drawn(drawn_quilts.rectangles, 0.4),
        steps=150,
    ),
    "cubist": Style(
        "gris-glass-and-checkerboard",
        "Glass and Checkerboard, Juan Gris, about 1917",
        size=330,
        retouch=graded(stretch=1),
        changes=drawn(drawn_quilts.facets, 0.4),
        steps=300,
    ),
    "mosaic": Style(
        "ravenna-justinian-mosaic",
        "Emperor Justinian, San Vitale, Ravenna",
        size=800,
        changes=drawn(drawn_quilts.tesserae, 0.4),
        steps=450,
    ),
    "stained-glass": Style(
        "chartres-annunciation-window",
        "The Annunciation, Chartres Cathedral",
        size=600,
        changes=drawn(drawn_quilts.leaded_glass, 0.6),
        steps=450,
    ),
    "engraving": Style(
        "durer-adam-and-eve",
        "Adam and Eve, Albrecht Dürer, 1504",
        "line",
        800,
        changes=lambda: {"quilt": drawn_quilts.engraved_lines(), "steered": False},
        steps=450,
    ),
}


def predict(entry: Style, scan: Image.Image) -> Model:
    work = painting.read(scan, entry.size)
    recipe = media.RECIPES[entry.medium](work, entry.amount)
    if entry.colours:
        table = colour_table(work.colours, dataclasses.replace(media.PAINT, **entry.colours))
        if entry.planes:
            table = in_steps(table, dataclasses.replace(media.INK_STEPS, share=entry.planes))
        recipe = dataclasses.replace(recipe, palette=table)
    model = bases.build(entry.medium, dataclasses.replace(recipe, **entry.changes()))
    model.about["credit"] = f"{entry.title}; public domain. {PHOTOS_CREDIT}"
    return model


def make(entry: Style, paintings: Path, target: Path) -> None:
    scan = Image.open(paintings / f"{entry.painting}.jpg").convert("RGB")
    scan = entry.retouch(scan) if entry.retouch else scan
    model = predict(entry, scan)
    if not entry.steps:
        modelfile.write(model, target)
        return
    model.about["prediction"] = {"style_size": entry.size}  # so that training is guided by it
    with tempfile.TemporaryDirectory() as scratch:
        scan.save(retouched := Path(scratch, f"{entry.painting}.png"))
        modelfile.write(model, start := Path(scratch, "prediction.model"))
        settings = {"steps": entry.steps, "image_size": 160, "credit": model.about["credit"], "overwrite": True}
        style.train(retouched, output=target, initmodel=start, **settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paintings", type=Path)
    parser.add_argument("names", nargs="*", default=list(STYLES))
    parser.add_argument("-o", "--output", type=Path, default=Path("out"))
    arguments = parser.parse_args()
    for name in arguments.names:
        print(name, flush=True)
        make(STYLES[name], arguments.paintings, arguments.output / f"{name}.model")


if __name__ == "__main__":
    main()
