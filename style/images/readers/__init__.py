"""Opens a picture file with the library that reads its format."""

from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageFile, JpegImagePlugin

from style import formats
from style.formats import Format
from style.images.readers import heif, png, tiff
from style.images.readers.jpeg_xl import open_jpeg_xl
from style.images.readers.psd import PsdImage
from style.images.readers.raw import RawImage


def open_image(file: BinaryIO, known: Format, path: Path) -> Image.Image:
    """A Pillow file or a `LibraryImage`, with its size and metadata. `path` need not exist."""
    match known.name:
        case "JPEG":  # not as MPO: a phone's second image is a gain map or a preview
            return JpegImagePlugin.JpegImageFile(file)
        case "PNG":
            return png.with_colour_space(_open_with_pillow(file, known), file)
        case "TIFF":
            return tiff.open_tiff(file, path)
        case "HEIF" | "AVIF":
            return heif.with_colour_space(_open_with_pillow(file, known), file)
        case "PSD":
            return PsdImage(file)
        case "JPEG XL":
            return open_jpeg_xl(file, path)
        case "camera RAW":
            return RawImage(file, path)
    return _open_with_pillow(file, known)


def _open_with_pillow(file: BinaryIO, known: Format) -> ImageFile.ImageFile:
    """Unlike Image.open, keeps the cause of a failure, and leaves the size limit to the caller."""
    formats.load_codec(known)
    return Image.OPEN[known.name][0](file, "")
