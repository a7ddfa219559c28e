"""Redraws the pictures in the docs: python -m docs.make_images [FOLDER]

The gallery and the stroke picture come from the bundled styles. The two pictures in training.md need a FOLDER with
the models that it describes: night-cafe.model, and one for each of SETTINGS.
"""

import sys
from pathlib import Path

from PIL import Image, ImageOps

import style
from style.images.contact_sheet import contact_sheet
from style.model import catalog
from style.model import file as modelfile
from style.options import StyleOptions
from style.pipeline.stylizer import Stylizer

IMAGES = Path(__file__).parent / "images"
SUBJECTS = ("mountains", "dandelions", "stream", "room", "dogs", "mountains")  # one for each of catalog.NAMES
SETTINGS = {  # model: caption
    "small": "--style_size 400",
    "light": "--lambda_style 2",
    "straight": "--arch brush",
    "large": "--style_size 1500",
    "heavy": "--lambda_style 30",
}


def photo(name: str, size: tuple[int, int]) -> Image.Image:
    return ImageOps.fit(Image.open(catalog.photos() / f"{name}.jpg"), size)


def save(name: str, panels: dict[str, Image.Image], columns: int) -> None:
    contact_sheet(panels, columns).save(IMAGES / f"{name}.jpg", quality=86)


def gallery() -> None:
    pairs = zip(catalog.NAMES, SUBJECTS, strict=True)
    save("gallery", {name: style.load(name)(photo(what, (900, 675))).resize((600, 450)) for name, what in pairs}, 3)


def strokes() -> None:
    model, large = modelfile.read(catalog.path_of(catalog.DEFAULT)), photo("mountains", (4000, 3000))
    painted = {stroke: Stylizer(model, StyleOptions(stroke=stroke))(large) for stroke in (1, "auto")}
    whole = {f"--stroke {stroke}": picture.resize((640, 480)) for stroke, picture in painted.items()}
    close = {f"{stroke}, pixel for pixel": picture.crop((1500, 550, 2140, 1030)) for stroke, picture in painted.items()}
    save("stroke", whole | close, 2)


def training(folder: Path) -> None:
    paint = style.load(folder / "night-cafe.model")
    painting = Image.open(catalog.photos().with_name("paintings") / "night-cafe.jpg")
    panels = {name: paint(photo(name, (900, 675))).resize((600, 450)) for name in ("mountains", "dogs")}
    save("new-style", {"the painting": ImageOps.fit(painting, (600, 450))} | panels, 3)

    models = {caption: folder / f"{name}.model" for name, caption in SETTINGS.items()}
    models["--arch brush-swirl (the bundled style)"] = catalog.path_of("starry-night")
    view = photo("mountains", (900, 675))
    save("settings", {text: style.load(path)(view).crop((0, 0, 600, 450)) for text, path in models.items()}, 3)


if __name__ == "__main__":
    gallery()
    strokes()
    for folder in sys.argv[1:]:
        training(Path(folder))
