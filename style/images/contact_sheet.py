"""Several pictures side by side, each with a caption."""

import math

from PIL import Image, ImageDraw, ImageFont

_GAP, _CAPTION = 12, 36


def contact_sheet(pictures: dict[str, Image.Image], columns: int | None = None) -> Image.Image:
    columns = columns or math.ceil(math.sqrt(len(pictures)))
    width = max(160, *(picture.width for picture in pictures.values())) + _GAP
    height = max(picture.height for picture in pictures.values()) + _CAPTION
    sheet = Image.new("RGB", (columns * width + _GAP, math.ceil(len(pictures) / columns) * height + _GAP), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(22)
    for index, (caption, picture) in enumerate(pictures.items()):
        left, top = _GAP + index % columns * width, _GAP + index // columns * height
        sheet.paste(picture, (left, top))
        draw.text((left, top + picture.height + 4), caption, "black", font)
    return sheet
