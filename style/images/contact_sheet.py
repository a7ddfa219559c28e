"""Lays out several pictures side by side, each with a caption."""

import math

from PIL import Image, ImageDraw, ImageFont

_GAP, _CAPTION, _LONGEST_CAPTION = 12, 36, 40


def contact_sheet(
    pictures: dict[str, Image.Image] | list[tuple[str, Image.Image]], columns: int | None = None
) -> Image.Image:
    """Returns an RGB sheet of captioned pictures, row by row. By default it has as many columns as rows."""
    pairs = pictures.items() if isinstance(pictures, dict) else pictures
    cells = [(caption[:_LONGEST_CAPTION].replace("\n", " "), picture) for caption, picture in pairs]
    columns, font = columns or math.ceil(math.sqrt(len(cells))), ImageFont.load_default(22)
    width = max(max(picture.width, math.ceil(font.getlength(caption))) for caption, picture in cells) + _GAP
    height = max(picture.height for _, picture in cells) + _CAPTION
    sheet = Image.new("RGB", (columns * width + _GAP, math.ceil(len(cells) / columns) * height + _GAP), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (caption, picture) in enumerate(cells):
        left, top = _GAP + index % columns * width, _GAP + index // columns * height
        sheet.paste(picture, (left, top), picture if picture.mode == "RGBA" else None)
        draw.text((left, top + picture.height + 4), caption, "black", font)
    return sheet
