"""Opens picture files by their content and turns them upright."""

import contextlib
import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from style.errors import StyleError, named, reason
from style.images import formats
from style.images.colour import to_srgb

MAX_PIXELS = 300_000_000
_DNG_VERSION = 50706
_RAW_MARKS = ((0, b"FUJIFILM"), (0, b"IIRO"), (0, b"IIU\0"), (4, b"ftypcrx"), (8, b"CR\2"))
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def allow_large_files() -> None:
    """Swap Pillow's process-wide limit, which 200-megapixel phones pass, for MAX_PIXELS. For the commands only."""
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.filterwarnings("ignore", module="PIL")


def check_size(size: tuple[int, int], name: object = "the picture") -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise StyleError(f"{name} is {size[0]}x{size[1]}, above the limit of {_limit()}. Scale it down first.")


def _limit() -> str:
    return f"{MAX_PIXELS // 10**6} megapixels"


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a decoder's failure into a message."""
    try:
        yield
    except (StyleError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise StyleError(f"{path} is above the limit of {_limit()}. Scale it down first.") from error
    except UnidentifiedImageError as error:
        names = ", ".join(known.name for known in formats.FORMATS)
        raise StyleError(f"{path} is damaged or not a picture. Use one of {names}.") from error
    except Exception as error:  # decoders fail with many types
        if isinstance(error, OSError) and error.errno and error.filename:
            raise StyleError(f"cannot read {path}: {reason(error)}. Check its name and permissions.") from error
        raise StyleError(f"{path} is damaged ({reason(error)}). Copy or export it again.") from error


@contextlib.contextmanager
def opened(path: Path, data: bytes | None = None) -> Iterator[Image.Image]:
    """The file with only its header read. Given its `data`, `path` only names it."""
    with contextlib.ExitStack() as stack:
        with reading(path):
            file = stack.enter_context(open(path, "rb") if data is None else io.BytesIO(data))  # noqa: SIM115
            start = file.read(32)
            known = formats.sniff(start)
            raw = StyleError(f"{path} is a camera RAW file. Export it as JPEG or TIFF first.")
            named_raw = path.suffix.lower() in formats.RAW_EXTENSIONS and (not known or known.name == "TIFF")
            if named_raw or any(start.startswith(mark, offset) for offset, mark in _RAW_MARKS):
                raise raw
            if not known:
                raise UnidentifiedImageError
            formats.load_codec(known)
            image = Image.open(file, formats=[known.name])
            if _DNG_VERSION in getattr(image, "tag_v2", ()):
                raise raw
            check_size(image.size, path)
        yield image


def frame_count(image: Image.Image) -> int:
    """Frames or pages. A phone JPEG's second image is a gain map or preview, not a page."""
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def is_animation(image: Image.Image) -> bool:
    return frame_count(image) > 1 and image.format not in ("TIFF", "HEIF")


def fitted(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    if longest is None:
        return size
    return max(1, round(size[0] * longest / max(size))), max(1, round(size[1] * longest / max(size)))


def normalised(image: Image.Image) -> Image.Image:
    """Upright sRGB. May return `image` itself, but never changes it."""
    image.load()  # TIFF turns itself here
    try:
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged EXIF
        turn = None
    result = to_srgb(image)
    return result if turn is None else result.transpose(turn)


def decode(image: Image.Image, path: Path, longest: int | None = None) -> Image.Image:
    """The current frame of an opened file, normalised, and scaled so that its longest side is `longest`."""
    size = fitted(image.size, longest)
    check_size(size, f"with {named('size')}, {path}")
    with reading(path):
        if longest:
            image.draft(None, size)  # JPEG can decode at a half, a quarter or an eighth
        result = normalised(image)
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
