"""Mixes a painted picture with its photo: colour, skin, strength and mask."""

import functools

from PIL import Image, ImageChops

from style.options import StyleOptions
from style.options.picture import AFTER_NETWORK
from style.pipeline.faces import Face
from style.pipeline.postprocess import Box, fill_hidden, in_bands, scaled_band
from style.pipeline.skin import SkinColour


def reads_photo(options: StyleOptions) -> bool:
    """Whether `mix` needs the photo's colours."""
    return not options.changed().keys().isdisjoint(AFTER_NETWORK)


def mix(
    painted: Image.Image,
    photo: Image.Image,
    options: StyleOptions,
    mask: Image.Image | None,
    faces: list[Face] | None = None,
) -> Image.Image:
    """Changes `painted`, which is RGB, in place, and gives it the photo's transparency.

    `photo` (RGB or RGBA) and `mask` (L) may have any size. Given its `faces`, only those people have skin.
    """
    colours = 1.0 if options.keep_colors else options.photo_colors
    alpha = photo.getchannel("A").resize(painted.size, Image.Resampling.LANCZOS) if photo.mode == "RGBA" else None

    def band(box: Box) -> Image.Image:
        result, original = painted.crop(box), scaled_band(photo, painted.size, box, Image.Resampling.LANCZOS)
        if colours:
            result = Image.blend(result, _in_colours_of(result, original), colours)
        if skin:
            result = skin.restore(result, original, box)
        if options.strength < 1:
            result = Image.blend(original, result, options.strength)
        if mask is not None:
            result = Image.composite(result, original, scaled_band(mask, painted.size, box, Image.Resampling.BILINEAR))
        return result

    if reads_photo(options):
        photo = photo if alpha is None else fill_hidden(photo)
        skin = SkinColour(photo, painted, faces) if options.keep_skin else None
        in_bands(painted, band)
    if alpha is not None:
        painted.putalpha(alpha)
    return painted


def _in_colours_of(painted: Image.Image, photo: Image.Image) -> Image.Image:
    """The photo's hue and saturation with the painted value, as upstream's --keep_colors has it."""
    hue, saturation, _ = photo.convert("HSV").split()
    value = functools.reduce(ImageChops.lighter, painted.split())
    return Image.merge("HSV", (hue, saturation, value)).convert("RGB")
