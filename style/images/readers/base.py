"""What the readers share: their limits, their refusals, and a picture whose pixels are not yet decoded."""

import contextlib
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD

from style.errors import StyleError, shown

Size = tuple[int, int]
Tags = dict[int, Any]  # of EXIF; a directory's value is the `Tags` in it

MAX_PIXELS = 300_000_000
MAX_METADATA_BYTES = 32 << 20  # of one block, once it is inflated
EXIF_DIRECTORIES = IFD.Exif, IFD.GPSInfo
_BYTES_A_PIXEL = 24  # about what the hungriest decoder takes
XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")  # begins the `uuid` box in which the MP4 family keeps XMP


@dataclass
class NotRead(Exception):
    """An intact file of a `kind` that is not read."""

    kind: str
    fix: str = "Export it as JPEG or PNG first."


class LibraryImage(Image.Image):
    """The size and metadata of a file whose pixels another library than Pillow decodes.

    `info` has Pillow's keys, and "iptc".
    """

    turn: int | None = None  # how the pixels of `decoded` lie, by EXIF's numbers, if the file's EXIF does not say
    loss = ""  # what `decoded` leaves out, as the end of a sentence that names the file

    def __init__(self, format: str, size: Size, mode: str = "RGB") -> None:
        super().__init__()
        self.format, self._size, self._mode = format, size, mode

    def decoded(self, longest: int | None) -> Image.Image:
        """The pixels in sRGB, as RGB or RGBA. They may be scaled down, but not below `longest`."""
        raise NotImplementedError


def check_size(size: Size, what: str = "", file: Path | None = None) -> None:
    """Refuses too many pixels. The message's subject is `what`, followed by the name of the `file`."""
    if size[0] * size[1] > MAX_PIXELS:
        subject = f"{what} {shown(file)}".lstrip() if file else what
        cause = f"{subject} is {size[0]}x{size[1]}, above the limit of {MAX_PIXELS // 10**6} megapixels."
        raise StyleError(cause, fix="Scale it down first.", file=file)


def check_memory(size: Size) -> None:
    """Raises MemoryError unless there is room to decode a picture of this size. The trial touches no page."""
    np.empty(size[0] * size[1] * _BYTES_A_PIXEL, np.uint8)


def exif_tags(image: Image.Image) -> Tags:
    """EXIF's first directory, with those of the camera's details and of the position, as far as they are whole."""
    tags: Tags = {directory: {} for directory in EXIF_DIRECTORIES}
    with contextlib.suppress(Exception):  # Pillow fails with many types
        exif = image.getexif()
        tags |= {tag: exif[tag] for tag in exif if tag not in EXIF_DIRECTORIES}
        for directory in EXIF_DIRECTORIES:
            tags[directory] |= exif[directory] if isinstance(exif.get(directory), dict) else exif.get_ifd(directory)
    return tags


def tiff_pages(tiff: Any) -> list[Any]:
    """Those of an opened TIFF. Its chain may lead back into itself, which tifffile would follow for ever."""
    pages: dict[int, Any] = {}
    for page in tiff.pages:
        if page.offset in pages:
            break
        pages[page.offset] = page
    return list(pages.values())


def boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The kind and content of each box in a file of the MP4 family. Raises EOFError at one that is cut off."""
    while len(data) >= 8:
        (length, kind), start = struct.unpack_from(">I4s", data), 8
        if length == 1:
            length, start = int.from_bytes(data[8:16]), 16
        length = length or len(data)
        if not start <= length <= len(data):
            raise EOFError
        yield kind, data[start:length]
        data = data[length:]
