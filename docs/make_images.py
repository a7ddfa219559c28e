"""Redraws the gallery and the stroke picture from the bundled styles: python -m docs.make_images"""

from pathlib import Path

from PIL import Image, ImageOps

import style
from style import bundled, engines, modelfile
from style.contact_sheet import contact_sheet
from style.stylizer import Look, Stylizer

IMAGES = Path(__file__).parent / "images"
SUBJECTS = ("mountains", "stream", "dandelions", "room", "dandelions", "dogs")  # one for each of bundled.NAMES


def photo(name: str, size: tuple[int, int]) -> Image.Image:
    return ImageOps.fit(Image.open(bundled.photos() / f"{name}.jpg"), size)


def main() -> None:
    pairs = zip(bundled.NAMES, SUBJECTS, strict=True)
    gallery = {name: style.load(name)(photo(subject, (900, 675))).resize((600, 450)) for name, subject in pairs}
    contact_sheet(gallery, 3).save(IMAGES / "gallery.jpg", quality=88)

    model, large = modelfile.read(bundled.path_of(bundled.DEFAULT)), photo("mountains", (4000, 3000))
    painted = {stroke: Stylizer(model, engines.create(model), Look(stroke=stroke))(large) for stroke in (1, "auto")}
    panels = {f"--stroke {stroke}": picture.resize((640, 480)) for stroke, picture in painted.items()}
    panels |= {
        f"{stroke}, pixel for pixel": picture.crop((1500, 550, 2140, 1030)) for stroke, picture in painted.items()
    }
    contact_sheet(panels, 2).save(IMAGES / "stroke.jpg", quality=88)


if __name__ == "__main__":
    main()
