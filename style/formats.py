"""The formats that are read and written, their endings, and what each can hold."""

import functools
import importlib
import re
from dataclasses import dataclass
from pathlib import Path

from style.errors import StyleError


@dataclass(frozen=True)
class Format:
    name: str  # Pillow's, for those that are written
    extensions: tuple[str, ...]
    start: bytes  # a regular expression for how its files begin
    longest_side: int = 0
    alpha: bool = True
    animated: bool = False
    lossy: bool = False
    tags: bool = True  # EXIF and XMP


FORMATS = (
    Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif"), rb"\xff\xd8\xff", 65_500, alpha=False, lossy=True),
    Format("PNG", (".png", ".apng"), rb"\x89PNG", 2**31 - 1, animated=True),
    Format("WEBP", (".webp",), rb"RIFF....WEBP", 16_383, animated=True, lossy=True),
    Format("TIFF", (".tif", ".tiff"), rb"II[*+]\0|MM\0[*+]", 2**31 - 1),
    Format("BMP", (".bmp",), rb"BM.{13}\0\0\0", 2**31 - 1, alpha=False, tags=False),
    Format("GIF", (".gif",), rb"GIF8", 65_535, animated=True, tags=False),
    Format("AVIF", (".avif",), rb"....ftyp.*avi[fs]", 16_384, animated=True, lossy=True),
    Format("HEIF", (".heic", ".heif", ".hif"), rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", 16_384, lossy=True),
)
BY_EXTENSION = {extension: known for known in FORMATS for extension in known.extensions}
RAW_EXTENSIONS = frozenset(
    f".{name}"
    for name in """3fr arw bay cap cr2 cr3 crw dcr dcs dng drf eip erf fff gpr iiq k25 kdc mdc mef mos mrw nef nrw orf
    ori pef ptx pxn raf raw rw2 rwl rwz sr2 srf srw sti x3f""".split()
)
_RAW_START = rb"FUJIFILM|IIR[OS]|MMOR|IIU\0|....ftypcrx|II\*\0....CR\x02|II....HEAPCCDR|\0MRM|FOVb"
RAW = Format("camera RAW", tuple(sorted(RAW_EXTENSIONS)), _RAW_START)
READ_ONLY = Format("PSD", (".psd", ".psb"), rb"8BPS"), Format("JPEG XL", (".jxl",), rb"\xff\x0a|\0\0\0\x0cJXL "), RAW
READ_ONLY_EXTENSIONS = frozenset(extension for known in READ_ONLY for extension in known.extensions)
PICTURE_EXTENSIONS = frozenset(BY_EXTENSION) | READ_ONLY_EXTENSIONS
VIDEO_EXTENSIONS = frozenset(
    f".{name}"
    for name in """264 3g2 3gp asf avi divx dv f4v flv h264 h265 hevc insv ivf lrv m1v m2t m2ts m2v m4v mjpeg mkv mod
    mov mp4 mpe mpeg mpg mts mxf nut ogv qt rm rmvb tod ts vob webm wmv wtv y4m""".split()
)
# The videos that are written: FFmpeg's name for each ending, and the endings that can hold each value of `codec`.
CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
CODEC_ENDINGS = {
    "h264": (".mp4", ".m4v", ".mov", ".mkv"),
    "prores422": (".mov", ".mkv"),
    "prores4444": (".mov", ".mkv"),
}
ANIMATION_EXTENSIONS = (".gif", ".webp", ".apng")  # a clip gives a still for any other picture's ending


def sniff(start: bytes) -> Format | None:
    """The format of a file that begins with these bytes, of which 32 count."""
    in_order = *READ_ONLY, *FORMATS  # a CR2 begins as a TIFF does, and an AVIF may as a HEIF does
    return next((known for known in in_order if re.match(known.start, start[:32], re.DOTALL)), None)


def of_content(path: Path) -> Format | None:
    try:
        with open(path, "rb") as file:
            return sniff(file.read(32))
    except OSError:
        return None


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_EXTENSIONS


def is_clip(path: Path) -> bool:
    """Whether a source is named as a video, and is not a picture under a wrong name."""
    return is_video(path) and not of_content(path)


def of_output(path: Path) -> Format:
    if path.suffix.lower() not in BY_EXTENSION:
        endings = ", ".join(known.extensions[0] for known in FORMATS)
        raise StyleError(f"cannot write a picture as {path.name}.", "output", fix=f"End the name in one of {endings}.")
    return BY_EXTENSION[path.suffix.lower()]


@functools.cache
def load_codec(known: Format) -> None:
    """Registers one format with Pillow. Importing them all is slow."""
    if known.name == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener(thumbnails=False)
    else:
        importlib.import_module(f"PIL.{known.name.title().replace('Webp', 'WebP')}ImagePlugin")
