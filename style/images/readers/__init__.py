"""Opens a picture file with the library that reads its format. Nothing is decoded or inflated beyond a limit."""

import struct
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageFile, JpegImagePlugin

from style import formats
from style.formats import Format
from style.images.readers import heif, png, tiff
from style.images.readers.base import Size, check_size
from style.images.readers.jpeg_xl import JpegXlImage
from style.images.readers.psd import PsdImage
from style.images.readers.raw import RawImage


def open_image(file: BinaryIO, known: Format, path: Path) -> Image.Image:
    """A Pillow file or a `LibraryImage`, with its size and metadata. `path` need not exist."""
    image = _open(file, known, path)
    if 0 in image.size:
        raise ValueError("it has no pixels")
    check_size(image.size, file=path)
    return image


def stated_size(start: bytes, known: Format) -> Size:
    """The size in the header, for formats whose opening makes an animation's canvas or fails without saying why."""
    if known.name == "PNG" and start[12:16] == b"IHDR":
        return struct.unpack_from(">II", start, 16)
    if known.name == "GIF":
        return struct.unpack_from("<HH", start, 6)
    if known.name == "WEBP" and start[12:16] == b"VP8X":
        return 1 + int.from_bytes(start[24:27], "little"), 1 + int.from_bytes(start[27:30], "little")
    if known.name == "WEBP" and start[12:16] == b"VP8 ":
        return int.from_bytes(start[26:28], "little") % 2**14, int.from_bytes(start[28:30], "little") % 2**14
    if known.name == "WEBP" and start[12:16] == b"VP8L":
        height, width = divmod(int.from_bytes(start[21:25], "little") % 2**28, 2**14)
        return width + 1, height + 1
    if known.name == "AVIF" and b"ispe" in start[:-12]:
        return struct.unpack_from(">II", start, start.index(b"ispe") + 8)
    return 0, 0


def _open(file: BinaryIO, known: Format, path: Path) -> Image.Image:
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
            return JpegXlImage(file, path)
        case "camera RAW":
            return RawImage(file, path)
    return _open_with_pillow(file, known)


def _open_with_pillow(file: BinaryIO, known: Format) -> ImageFile.ImageFile:
    """Unlike Image.open, keeps the cause of a failure, and leaves the size limit to the caller."""
    formats.load_codec(known)
    return Image.OPEN[known.name][0](file, "")
