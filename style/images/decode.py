"""Opens picture files by their content and turns them upright."""

import contextlib
import io
import logging
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from style import formats
from style.errors import StyleError, named, reason
from style.formats import Format
from style.images.colour import to_srgb
from style.images.readers import open_image
from style.images.readers.base import LibraryImage, NotRead

MAX_PIXELS = 300_000_000
_EXPORT = "Export it as JPEG or PNG first."
_UNSUPPORTED = "unsupported|not supported|cannot handle|no decoding plugin"  # how decoders refuse an intact file


def allow_large_files() -> None:
    """Raises Pillow's process-wide limit to MAX_PIXELS, and silences the decoders' warnings. For the commands only."""
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.filterwarnings("ignore", module="PIL|psd_tools|tifffile")
    for library in ("psd_tools", "tifffile"):
        logging.getLogger(library).setLevel(logging.CRITICAL)


def check_size(size: tuple[int, int], name: object = "the picture") -> None:
    if size[0] * size[1] > MAX_PIXELS:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise StyleError(f"{name} is {size[0]}x{size[1]}, above the limit of {limit}. Scale it down first.")


@contextlib.contextmanager
def reading(path: Path, format: str | None = None) -> Iterator[None]:
    """Turns a decoder's failure into a message."""
    try:
        yield
    except (StyleError, MemoryError):
        raise
    except NotRead as error:
        kind, fix = (*error.args, _EXPORT)[:2]
        raise StyleError(f"{path} is {kind}, which cannot be painted. {fix}") from error
    except Image.DecompressionBombError as error:
        raise StyleError(f"{path} is above Pillow's limit of pixels for its format. Scale it down first.") from error
    except Exception as error:  # decoders fail with many types
        if isinstance(error, OSError) and error.errno and error.filename:
            raise StyleError(f"cannot read {path}: {reason(error)}. Check its name and permissions.") from error
        if format and re.search(_UNSUPPORTED, reason(error), re.IGNORECASE):
            raise StyleError(f"{path} is a kind of {format} that is not read ({reason(error)}). {_EXPORT}") from error
        raise StyleError(f"{path} is damaged ({reason(error)}). Copy or export it again.") from error


@contextlib.contextmanager
def opened(path: Path, data: bytes | None = None) -> Iterator[Image.Image]:
    """The file with only its header read, for `decode`. Given its `data`, `path` only names it."""
    with contextlib.ExitStack() as stack:
        with reading(path):
            file: BinaryIO = stack.enter_context(open(path, "rb")) if data is None else io.BytesIO(data)
            known = _format_of(file, path)
        with reading(path, known.name):
            image = open_image(file, known, path)
        check_size(image.size, path)
        yield image


def _format_of(file: BinaryIO, path: Path) -> Format:
    start = file.read(1024)
    file.seek(0)
    known = formats.sniff(start)
    if start and path.suffix.lower() in formats.RAW_EXTENSIONS and (not known or known.name == "TIFF"):
        return formats.RAW
    if known:
        return known
    if kind := formats.kind_not_read(start, path):
        raise NotRead(kind)
    names = ", ".join(known.name for known in (*formats.FORMATS, *formats.READ_ONLY))
    raise StyleError(f"{path} is damaged or not a picture. Use one of {names}.")


def frame_count(image: Image.Image) -> int:
    """Frames or pages."""
    return getattr(image, "n_frames", 1)


def is_animation(image: Image.Image) -> bool:
    return frame_count(image) > 1 and image.format not in ("TIFF", "HEIF")


def fitted(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    if longest is None:
        return size
    return max(1, round(size[0] * longest / max(size))), max(1, round(size[1] * longest / max(size)))


def orientation(image: Image.Image) -> int:
    """EXIF's number for how the pixels lie, from 1 (upright) to 8."""
    with contextlib.suppress(Exception):  # damaged EXIF
        if (number := image.getexif().get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(number)
    return 1


def normalised(image: Image.Image, longest: int | None = None) -> Image.Image:
    """Upright sRGB. May return `image` itself, but never changes it. `longest` is a hint at the size needed."""
    if isinstance(image, LibraryImage):
        result, turn = image.decoded(longest), 1 if image.upright else orientation(image)
    else:
        image.load()  # TIFF turns itself here
        result, turn = to_srgb(image), orientation(image)
    if turn == 1:
        return result
    result = result.copy() if result is image else result
    result.info = {}  # Pillow would rewrite the whole EXIF block, and fails on some
    result.getexif()[ExifTags.Base.Orientation] = turn
    ImageOps.exif_transpose(result, in_place=True)
    return result


def decode(image: Image.Image, path: Path, longest: int | None = None) -> Image.Image:
    """The current frame of an opened file, normalised, and scaled so that its longest side is `longest`."""
    size = fitted(image.size, longest)
    check_size(size, f"with {named('size')}, {path}")
    with reading(path, image.format):
        if longest:
            image.draft(None, size)  # JPEG can decode at a half, a quarter or an eighth
        result = normalised(image, longest)
    if not longest:
        return result
    turned = (result.width > result.height) != (size[0] > size[1])
    return result.resize(size[::-1] if turned else size, Image.Resampling.LANCZOS)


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
    """Decodes a path, a file's bytes, a Pillow image or a uint8 array. May return an image that it was given."""
    if isinstance(picture, str | os.PathLike | bytes | bytearray | memoryview):
        data = None if isinstance(picture, str | os.PathLike) else bytes(picture)
        path = Path(os.path.expanduser(picture)) if isinstance(picture, str | os.PathLike) else Path("the picture")
        with opened(path, data) as file:
            return decode(file, path, longest)
    if isinstance(picture, np.ndarray):
        if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in ((), (1,), (3,), (4,)):
            raise StyleError(
                f"the array is {picture.dtype} {picture.shape}. Pass uint8 (height, width), or with 3 or 4 channels."
            )
        picture = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    if not isinstance(picture, Image.Image) or 0 in picture.size:
        raise StyleError("expected a picture of at least 1x1 pixels. Pass an image, a uint8 array, a path or bytes.")
    check_size(picture.size)
    size = fitted(picture.size, longest)
    check_size(size)
    with reading(Path("the image")):
        result = normalised(picture)  # not `decode`, whose draft mode would change the caller's image
    return result.resize(fitted(result.size, longest), Image.Resampling.LANCZOS) if longest else result
