"""The picture formats that are read and written, and what each can hold."""

import functools
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from style.errors import StyleError


@dataclass(frozen=True)
class Format:
    name: str  # Pillow's
    extensions: tuple[str, ...]
    longest_side: int
    alpha: bool = True
    animated: bool = False


FORMATS = (
    Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif"), 65_500, alpha=False),
    Format("PNG", (".png", ".apng"), 2**31 - 1, animated=True),
    Format("WEBP", (".webp",), 16_383, animated=True),
    Format("TIFF", (".tif", ".tiff"), 2**31 - 1),
    Format("BMP", (".bmp",), 2**31 - 1, alpha=False),
    Format("GIF", (".gif",), 65_535, animated=True),
    Format("AVIF", (".avif",), 16_384, animated=True),
    Format("HEIF", (".heic", ".heif", ".hif"), 16_384),
)
BY_EXTENSION = {extension: known for known in FORMATS for extension in known.extensions}
RAW_EXTENSIONS = frozenset(
    f".{name}" for name in "3fr arw cr2 cr3 crw dng erf iiq mrw nef nrw orf pef raf raw rw2 rwl sr2 srw x3f".split()
)
VIDEO_EXTENSIONS = frozenset(
    f".{name}"
    for name in """264 3g2 3gp asf avi divx dv f4v flv h264 h265 hevc insv ivf lrv m1v m2t m2ts m2v m4v mjpeg mkv mod mov
    mp4 mpe mpeg mpg mts mxf nut ogv qt rm rmvb tod ts vob webm wmv wtv y4m""".split()
)

_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_STARTS = {
    b"\xff\xd8\xff": ".jpg",
    b"\x89PNG": ".png",
    b"GIF8": ".gif",
    b"II*\0": ".tif",
    b"MM\0*": ".tif",
    b"II+\0": ".tif",
    b"MM\0+": ".tif",
}


def sniff(start: bytes) -> Format | None:
    """The format of a file that begins with these 32 bytes."""
    if start[4:8] == b"ftyp" and (b"avif" in start or b"avis" in start):
        return BY_EXTENSION[".avif"]
    if start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS:
        return BY_EXTENSION[".heic"]
    if start[:4] == b"RIFF" and start[8:12] == b"WEBP":
        return BY_EXTENSION[".webp"]
    if start[:2] == b"BM" and start[15:18] == bytes(3):
        return BY_EXTENSION[".bmp"]
    return next((BY_EXTENSION[extension] for magic, extension in _STARTS.items() if start.startswith(magic)), None)


def of_content(path: Path) -> Format | None:
    try:
        with open(path, "rb") as file:
            return sniff(file.read(32))
    except OSError:
        return None


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_EXTENSIONS


def of_output(path: Path) -> Format:
    if path.suffix.lower() not in BY_EXTENSION:
        endings = ", ".join(known.extensions[0] for known in FORMATS)
        raise StyleError(f"cannot write a picture as {path.name}. End the name in one of {endings}.")
    return BY_EXTENSION[path.suffix.lower()]


@functools.cache
def load_codec(known: Format | None) -> None:
    """HEIF's library is slow to import, so only its files load it."""
    if known and known.name == "HEIF":
        import pillow_heif

        Image.init()
        pillow_heif.register_heif_opener(thumbnails=False)
