"""Writes pictures."""

from pathlib import Path
from typing import Any

from PIL import Image

from style import formats
from style.errors import StyleError, named, shown
from style.formats import Format
from style.images.decode import flattened
from style.images.metadata import Metadata
from style.system.files import JPEG_END, atomic_write, open_output

DEFAULT_QUALITY = 92


def check_fits(size: tuple[int, int], target: Format, source: Path) -> None:
    if max(size) > target.longest_side:
        raise StyleError(
            f"{shown(source)} would be {max(size)} px long, and {target.name} stops at {target.longest_side}.",
            fix=f"Use {named('format')} png or a smaller {named('size')}.",
            file=source,
        )


def options(target: Format, quality: int | None, metadata: Metadata | None = None) -> dict[str, Any]:
    """The arguments of Pillow's `save`."""
    quality = quality or DEFAULT_QUALITY
    chosen: dict[str, dict[str, Any]] = {
        # Strokes have hard colour edges, which chroma subsampling would smear.
        "JPEG": {"quality": quality, "subsampling": 0 if quality >= 90 else 2},
        "PNG": {"compress_level": 2},
        "WEBP": {"quality": quality, "lossless": quality == 100, "method": 2},
        "AVIF": {"quality": quality, "speed": 8},
        # x265 is near lossless from 70 up, where JPEG is at 100.
        "HEIF": {"quality": quality * 2 // 3, "enc_params": {"preset": "ultrafast"}},
    }
    return {"format": target.name, **chosen.get(target.name, {}), **(metadata or Metadata()).save_options(target)}


def convert_for(image: Image.Image, target: Format) -> Image.Image:
    """The image in a mode that `target` holds, with none of its source's metadata."""
    formats.load_codec(target)
    if not target.alpha:
        image = flattened(image)
    elif target.name == "GIF" and image.mode == "RGBA":
        hidden = image.getchannel("A").point(lambda alpha: 255 * (alpha < 128))
        image = image.convert("RGB").quantize(255)
        image.putpalette(bytes(image.getpalette() or ()).ljust(768, b"\0"))
        image.paste(255, mask=hidden)
        image.info = {"transparency": 255}
        return image
    # A file's own image object would hand its tags to the TIFF writer.
    image = image if type(image) is Image.Image else image.copy()
    image.info = {}
    return image


def encode(
    image: Image.Image, path: Path, target: Format, quality: int | None = None, metadata: Metadata | None = None
) -> None:
    with open_output(path, JPEG_END if target.name == "JPEG" else b"") as file:
        convert_for(image, target).save(file, **options(target, quality, metadata))


def save(image: Image.Image, path: Path) -> None:
    target = formats.of_output(path)
    with atomic_write(path) as temp_path:
        encode(image, temp_path, target)
