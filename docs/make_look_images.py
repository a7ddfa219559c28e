"""Redraws the pictures of look.md and files.md: python -m docs.make_look_images [NAME ...]

`faces` needs the face detector. The sample photos are small, so they are enlarged to stand in for a camera's.
"""

import sys
from pathlib import Path

from PIL import Image, ImageOps

import style
from style.images.contact_sheet import contact_sheet
from style.weights import catalog

DOCS = Path(__file__).parent
LANCZOS = Image.Resampling.LANCZOS
Panels = dict[str, Image.Image]


def photo(name: str, size: tuple[int, int]) -> Image.Image:
    return ImageOps.fit(Image.open(catalog.photos() / f"{name}.jpg"), size)


def shrunk(panels: Panels, width: int = 350) -> Panels:
    return {caption: ImageOps.contain(picture, (width, 2 * width), LANCZOS) for caption, picture in panels.items()}


def stroke() -> Panels:
    large, paint = photo("mountains", (4000, 3000)), style.load()
    strokes = {"--stroke 1": 1, "the default": None, "--stroke auto:2": "auto:2"}
    return shrunk({caption: paint(large, stroke=value) for caption, value in strokes.items()})


def details() -> Panels:
    large, box = photo("mountains", (5656, 4242)), (2400, 1000, 2750, 1350)
    plain, printed = {}, {}
    for name in ("starry-night", "great-wave", "pencil", "watercolour"):
        paint = style.load(name)
        small = paint(large.resize((1155, 866), LANCZOS))
        plain[f"{name}, plainly enlarged"] = small.resize(large.size, LANCZOS).crop(box)
        printed[f"{name}, the output"] = paint(large).crop(box)
    return plain | printed


def faces() -> Panels:
    portrait = Image.open(DOCS / "subjects" / "portrait.jpg")
    paint = style.load()
    flags = {
        "no flags": {},
        "--faces": {"faces": True},
        "--faces --keep_skin": {"faces": True, "keep_skin": True},
        "--keep_skin": {"keep_skin": True},
        "--photo_colors 0.5": {"photo_colors": 0.5},
    }
    return shrunk({"the photo": portrait} | {caption: paint(portrait, **options) for caption, options in flags.items()})


def blends() -> Panels:
    view, paint = photo("mountains", (700, 525)), style.load()
    mixed = {f"--blend udnie:{weight}": paint(view, blend={"udnie": weight}) for weight in (0.5, 1)}
    seeds = {f"--seed {seed}": paint(view, seed=seed) for seed in (1, 2, 3)}
    return shrunk({"no flags": paint(view)} | mixed | seeds)


def fit() -> Panels:
    large, paint = photo("dogs", (3000, 4000)), style.load()
    shrunk_print = shrunk({"the print, shrunk": paint(large)})
    return shrunk_print | {"--fit 350x700": paint(large, fit="350x700"), "--size 467": paint(large, size=467)}


if __name__ == "__main__":
    sheets = {draw.__name__: draw for draw in (stroke, details, faces, blends, fit)}
    for name in sys.argv[1:] or sheets:
        sheet = contact_sheet(sheets[name](), 4 if name == "details" else 3)
        sheet.save(DOCS / "images" / f"{name}.jpg", quality=88, optimize=True)
