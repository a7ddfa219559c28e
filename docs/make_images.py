"""Redraws the gallery and the pictures of styles.md and training.md: python -m docs.make_images [NAME ...]

The names are `gallery`, which is the default, `media`, and `refining`, which trains for six minutes.
"""

import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

import style
from style.images.contact_sheet import contact_sheet
from style.weights import catalog

DOCS = Path(__file__).parent
SUBJECTS = DOCS / "subjects" / "portrait.jpg", catalog.photos() / "mountains.jpg", DOCS / "subjects" / "street.jpg"
PAINTINGS = catalog.photos().with_name("paintings")
HEIGHT = 400
GALLERY = """# Gallery

Each bundled style with default flags, on the same three [photos](../sample_images/README.md). Give a name to `-m`.
All the paintings are in the public domain. [How the styles were made](../models/README.md) lists their faults.

![The three photos](images/styles/photos.jpg)
"""


def save(name: str, picture: Image.Image) -> None:
    path = DOCS / "images" / f"{name}.jpg"
    path.parent.mkdir(exist_ok=True)
    picture.save(path, quality=80, optimize=True)


def strip(pictures: list[Image.Image]) -> Image.Image:
    """The pictures side by side, at one height."""
    scaled = [ImageOps.contain(picture, (9 * HEIGHT, HEIGHT), Image.Resampling.LANCZOS) for picture in pictures]
    row, left = Image.new("RGB", (sum(picture.width + 6 for picture in scaled) - 6, HEIGHT), "white"), 0
    for picture in scaled:
        row.paste(picture, (left, 0))
        left += picture.width + 6
    return row


def gallery() -> None:
    text, thumbnails = GALLERY, {}
    save("styles/photos", strip([Image.open(subject) for subject in SUBJECTS]))
    for index, each in enumerate(each for each in style.styles() if each.kind == "bundled"):
        painted = list(map(style.load(each.name), SUBJECTS))
        save(f"styles/{each.name}", strip(painted))
        text += f"\n## {each.name}\n\n{each.title}\n\n![{each.name}](images/styles/{each.name}.jpg)\n"
        subject = painted[index % 3]
        thumbnails[each.name] = ImageOps.fit(subject, (250, 220), Image.Resampling.LANCZOS, centering=(0.5, 0.08))
    save("gallery", contact_sheet(thumbnails, 7))
    (DOCS / "gallery.md").write_text(text, "utf-8")


def panel(picture: Image.Image) -> Image.Image:
    return ImageOps.fit(picture, (480, 440), Image.Resampling.LANCZOS, centering=(0.5, 0.2))


def media() -> None:
    painters = {
        "brush: The Starry Night": style.from_painting(PAINTINGS / "starry-night.jpg"),
        "flat: The Great Wave": style.load("great-wave"),
        "line: a pencil drawing by Macke": style.load("pencil"),
        "wash: a watercolour by Cross": style.load("watercolour"),
    }
    panels = [(caption, panel(paint(subject))) for subject in SUBJECTS[:2] for caption, paint in painters.items()]
    save("media", contact_sheet(panels, 4))


def refining() -> None:
    photo, panels = SUBJECTS[1], []
    for name in ("starry-night", "night-cafe"):
        painting = PAINTINGS / f"{name}.jpg"
        with tempfile.TemporaryDirectory() as scratch:
            result = style.train(painting, Path(scratch, f"{name}.model"))
            print(result)
            trained = style.load(result["model"])(photo)
        pictures = Image.open(painting), style.from_painting(painting)(photo), trained
        panels += zip(("the painting", "predicted", "trained"), map(panel, pictures), strict=True)
    save("refining", contact_sheet(panels, 3))


if __name__ == "__main__":
    makers = {"gallery": gallery, "media": media, "refining": refining}
    for chosen in sys.argv[1:] or ["gallery"]:
        makers[chosen]()
