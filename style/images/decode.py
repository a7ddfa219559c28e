"""Opens picture files by their content and turns them upright."""

import contextlib
import errno
import io
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from style import formats
from style.errors import StyleError, named, reason, shown
from style.formats import Format
from style.images import colour
from style.images.readers import open_image, stated_size
from style.images.readers.base import (
    MAX_METADATA_BYTES,
    MAX_PIXELS,
    LibraryImage,
    NotRead,
    Size,
    check_memory,
    check_size,
)
from style.options import fields
from style.system import clutter
from style.system.files import ReadError

_AGAIN = "Copy or export it again."
# How decoders refuse an intact file, and one that is above a limit of their own.
_UNSUPPORTED = re.compile("unsupported|not supported|cannot handle|no decoding plugin", re.IGNORECASE)
_TOO_LARGE = re.compile("too large|too big|too much|security limit", re.IGNORECASE)


def allow_large_files() -> None:
    """Raises Pillow's process-wide limits to ours, and silences the decoders' warnings. For the commands only."""
    Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = MAX_PIXELS, MAX_METADATA_BYTES
    warnings.filterwarnings("ignore", module="PIL|tifffile")
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)


@contextlib.contextmanager
def reading(path: Path, format: str | None = None, size: Size = (0, 0)) -> Iterator[None]:
    """Turns a decoder's failure into a message. `size` is that of the picture which it was to decode."""
    try:
        yield
    except (StyleError, MemoryError):
        raise
    except Exception as error:  # decoders fail with many types
        check_memory(size)  # most decoders report a lack of memory as they do damage
        raise _explain(error, path, format) from error


def _explain(error: Exception, path: Path, format: str | None) -> StyleError:
    if isinstance(error, NotRead):
        fault, fix = f"is {error.kind}, so it cannot be painted", error.fix
    elif isinstance(error, OSError) and error.errno and clutter.is_in_cloud(path):
        fault, fix = "is only in the cloud, and could not be fetched", "Download it first."
    elif isinstance(error, OSError) and error.errno and (error.filename or error.errno != errno.EINVAL):
        return ReadError(path, error)  # EINVAL comes from a seek to a damaged offset
    elif isinstance(error, Image.DecompressionBombError) or _TOO_LARGE.search(reason(error)):
        fault, fix = "has more pixels or metadata than the decoder of its format allows", "Export a smaller copy first."
    elif format and _UNSUPPORTED.search(reason(error)):
        fault, fix = f"is a kind of {format} that is not read", NotRead.fix
    else:
        fault, fix = "is damaged or cut off", _AGAIN
    return StyleError(f"{shown(path)} {fault}.", fix=fix, file=path)


@contextlib.contextmanager
def opened(path: Path, data: bytes | None = None) -> Iterator[Image.Image]:
    """The file with only its header read, for `decode`. Given its `data`, `path` only names it."""
    with contextlib.ExitStack() as stack:
        with reading(path):
            file: BinaryIO = stack.enter_context(open(path, "rb")) if data is None else io.BytesIO(data)
            start = file.read(4096)
            known = _format_of(start, path)
            check_size(size := stated_size(start, known), file=path)
        with reading(path, known.name, size):
            file.seek(0)
            image = open_image(file, known, path)
        yield image


def _format_of(start: bytes, path: Path) -> Format:
    if not start:
        raise StyleError(f"{shown(path)} is empty.", fix=_AGAIN, file=path)
    known = formats.sniff(start)
    if path.suffix.lower() in formats.RAW_EXTENSIONS and (not known or known.name == "TIFF"):
        return formats.RAW
    if not known:
        names = ", ".join(known.name for known in (*formats.FORMATS, *formats.READ_ONLY))
        cause = f"{shown(path)} is not a picture of a kind that is read."
        raise StyleError(cause, fix=f"Use one of {names}.", file=path)
    return known


def frame_count(image: Image.Image) -> int:
    """Frames or pages."""
    return getattr(image, "n_frames", 1)


def is_animation(image: Image.Image) -> bool:
    return frame_count(image) > 1 and image.format not in ("TIFF", "HEIF")


def losses(image: Image.Image) -> list[str]:
    """What decoding has left out of an opened file's frame. Each ends a sentence that begins with its name."""
    found = [image.loss] if isinstance(image, LibraryImage) and image.loss else []
    if colour.has_broken_profile(image):
        found.append("has a colour profile that is damaged or does not fit it, so its colours may be off.")
    return found


def notes(image: Image.Image, path: Path) -> list[str]:
    """What is lost when an opened file, which has been decoded, is painted as one picture."""
    found = losses(image)
    with reading(path):
        if (count := frame_count(image)) > 1:
            found.append(f"holds {count} {'frames' if is_animation(image) else 'pages'}; only one was painted.")
    return [f"{shown(path)} {loss}" for loss in found]


def fitted(size: Size, longest: int | None) -> Size:
    if longest is None:
        return size
    return max(1, round(size[0] * longest / max(size))), max(1, round(size[1] * longest / max(size)))


def orientation(image: Image.Image) -> int:
    """EXIF's number for how the pixels lie, from 1 (upright) to 8."""
    if isinstance(image, LibraryImage) and image.turn:
        return image.turn
    if image.format == "PNG":  # its EXIF may come after the pixels, whose damage must not be hidden below
        image.load()
    with contextlib.suppress(Exception):  # damaged EXIF
        if (number := image.getexif().get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(number)
    return 1


def upright_size(image: Image.Image, path: Path) -> Size:
    """The size of an opened file's picture. Ask before decoding, which may reduce a JPEG. A PNG is decoded for it."""
    with reading(path, image.format):
        return image.size[::-1] if orientation(image) > 4 else image.size


def normalised(image: Image.Image, longest: int | None = None) -> Image.Image:
    """Upright sRGB. May return `image` itself, but never changes it. `longest` is a hint at the size needed."""
    if isinstance(image, LibraryImage):
        result = image.decoded(longest)
    else:
        image.load()  # TIFF turns itself here
        result = colour.to_srgb(image)
    if (turn := orientation(image)) == 1:
        return result
    result = result.copy() if result is image else result
    result.info = {}  # Pillow would rewrite the whole EXIF block, and fails on some
    result.getexif()[ExifTags.Base.Orientation] = turn
    ImageOps.exif_transpose(result, in_place=True)
    return result


def decode(image: Image.Image, path: Path, longest: int | None = None) -> Image.Image:
    """The current frame of an opened file, normalised, and scaled so that its longest side is `longest`."""
    return decode_reduced(image, path, longest, lambda size: size)[0]


def decode_reduced(
    image: Image.Image, path: Path, longest: int | None, least: Callable[[Size], Size]
) -> tuple[Image.Image, Size]:
    """The picture that `decode` gives, and its size. But the picture may have any size down to `least` of that size.

    That saves time: JPEG decodes at a half, a quarter or an eighth, and RAW at a half.
    """
    size = fitted(upright_size(image, path), longest)
    check_size(size, f"with {named('size')},", path)
    needed = max(least(size))
    with reading(path, image.format, image.size):
        image.draft(None, fitted(image.size, needed))
        photo = normalised(image, needed)
    if isinstance(image, LibraryImage):  # LibRaw knows the size of some pictures only now
        size = fitted(upright_size(image, path), longest)
    if photo.size == size or (needed < max(size) and needed <= max(photo.size) <= max(size)):
        return photo, size
    return photo.resize(size, Image.Resampling.LANCZOS), size


def flattened(image: Image.Image) -> Image.Image:
    """RGB, on white where it was transparent."""
    if image.mode == "RGB":
        return image
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image)
    return paper


def read_rgb(path: Path, longest: int | None = None) -> Image.Image:
    with opened(path) as image:
        return flattened(decode(image, path, longest))


def read_any(picture: object, longest: int | None = None) -> Image.Image:
    """Decodes a path, an open binary file, a file's bytes, a Pillow image or a uint8 array.

    May return an image that it was given.
    """
    try:
        picture = fields.picture(picture)
    except ValueError as error:
        raise StyleError("that is not a picture.", fix=f"Pass {error}.") from None
    if isinstance(picture, Path | bytes):
        path, data = (picture, None) if isinstance(picture, Path) else (Path("the picture"), picture)
        with opened(path, data) as file:
            return decode(file, path, longest)
    if isinstance(picture, np.ndarray):
        if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in ((), (1,), (3,), (4,)):
            fix = "Pass uint8 (height, width), or with 3 or 4 channels."
            raise StyleError(f"the array is {picture.dtype} {picture.shape}.", fix=fix)
        picture = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    if not isinstance(picture, Image.Image) or 0 in picture.size:
        fix = "Pass an image, a uint8 array, a path, an open file or bytes."
        raise StyleError("expected a picture of at least 1x1 pixels.", fix=fix)
    check_size(max(picture.size, fitted(picture.size, longest)), "the picture")
    with reading(Path("the image")):
        result = normalised(picture)  # not `decode`, whose draft mode would change the caller's image
    return result.resize(fitted(result.size, longest), Image.Resampling.LANCZOS) if longest else result
