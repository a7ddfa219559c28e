"""Camera RAW, through LibRaw, with the camera's white balance, crop and orientation, and the tones of its preview."""

import contextlib
import functools
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, JpegImagePlugin
from PIL.ExifTags import IFD, Base

from style.errors import shown
from style.images import colour, hdr
from style.images.readers import raw_tags
from style.images.readers.base import LibraryImage, NotRead, check_size, tiff_pages
from style.system.extras import require

Box = tuple[int, int, int, int]  # left, top, right and bottom

_ORIENTATIONS = 1, 2, 4, 3, 5, 8, 6, 7  # by LibRaw's flip
_CLIPPED = 0.001  # the share of pixels that brightening may burn out; LibRaw's 1% takes a white dress
_SAMPLE_SIDE = 256  # of the copies whose tones are compared
_KNOTS = 33  # of the tone curve
_FULL_SIZE = 0.9  # a preview with this share of the picture's length can stand in for it
_FIX = "Export it as JPEG or TIFF first."


class RawImage(LibraryImage):
    def __init__(self, file: BinaryIO, path: Path) -> None:
        require("rawpy", "raw", f"{shown(path)}, a camera RAW file,", path)
        import rawpy

        file.seek(0)
        self._data = file.read()  # LibRaw cannot open every Windows path
        self._is_whole, sensor = _tiff_layout(self._data)
        try:
            with _libraw(self._data) as raw:
                self._sizes = sizes = raw.sizes
        except rawpy.LibRawFileUnsupportedError as error:
            doubt = "" if self._is_whole else "cut off, or "
            raise NotRead(f"{doubt}a camera RAW file of a kind that is not read", _FIX) from error
        check_size((sizes.raw_width, sizes.raw_height), file=path)
        self._box = left, top, right, bottom = _crop(sizes, sensor)
        super().__init__("camera RAW", (right - left, bottom - top))
        self.turn = _ORIENTATIONS[sizes.flip % 8]

    def decoded(self, longest: int | None) -> Image.Image:
        import rawpy

        step = 2 if longest is not None and 2 * longest <= max(self.size) else 1  # half needs no demosaicing
        try:
            with _libraw(self._data) as raw:
                linear = {"gamma": (1, 1), "no_auto_bright": True, "output_bps": 16}
                light = raw.postprocess(use_camera_wb=True, half_size=step == 2, user_flip=0, **linear)
        except rawpy.LibRawUnsufficientMemoryError as error:
            raise MemoryError from error
        except rawpy.LibRawError as error:
            if self._is_whole or isinstance(error, rawpy.LibRawFileUnsupportedError):
                return self._full_preview()
            raise
        if not self._is_whole and _reads_past_end(self._data):
            raise EOFError
        if light.shape[:2] != (-(-self._sizes.height // step), -(-self._sizes.width // step)):
            self._size = light.shape[1] * step, light.shape[0] * step  # its pixels were oblong, or lay diagonally
        else:
            left, top, right, bottom = (edge // step for edge in self._box)
            light = light[top:bottom, left:right]
        levels = self._tone_curve(light)[light]
        return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels).convert("RGB")

    def _tone_curve(self, light: np.ndarray) -> np.ndarray:
        """The level for each 16-bit value: by the preview's histogram or, without one, brightened until it is white."""
        step = max(1, max(light.shape) // _SAMPLE_SIDE)
        sample, values = light[::step, ::step] / 65535, np.linspace(0, 1, 65536)
        levels = None
        with contextlib.suppress(Exception):  # no preview, or a damaged one
            preview = self._preview()
            preview.draft(None, (_SAMPLE_SIDE, _SAMPLE_SIDE))
            levels = np.asarray(colour.to_srgb(preview))
        if levels is None or levels.std((0, 1)).max() < 1:  # some programs store a blank one
            brightest = np.quantile(sample, 1 - _CLIPPED, axis=(0, 1)).max()
            stops = float(np.nan_to_num(self._tags.get(Base.BaselineExposure, 0) * 1.0).clip(-8, 8))
            curve = 255 * hdr.srgb_codes(values * max(2**stops, 1 / max(brightest, 1e-3)))
        else:
            shares = (np.arange(_KNOTS) + 0.5) / _KNOTS
            knots = np.quantile(hdr.srgb_codes(sample), shares), np.quantile(levels, shares)
            curve = np.interp(hdr.srgb_codes(values), [0, *knots[0], 1], [0, *knots[1], 255])
        return (curve + 0.5).clip(0, 255).astype(np.uint8)

    def _preview(self) -> Image.Image:
        """The largest that the file holds, not yet decoded."""
        with _libraw(self._data) as raw:
            data = raw.extract_thumb().data
        preview = JpegImagePlugin.JpegImageFile(io.BytesIO(data)) if isinstance(data, bytes) else Image.fromarray(data)
        check_size(preview.size, "the preview")
        return preview

    def _full_preview(self) -> Image.Image:
        """Stands in for sensor data that LibRaw cannot decode, such as JPEG XL, Nikon's HE or GoPro's."""
        with contextlib.suppress(Exception):  # no preview, or a damaged one
            if max((preview := self._preview()).size) >= _FULL_SIZE * max(self.size):
                preview.load()
                self.loss = "has sensor data that cannot be decoded, so the camera's full-size preview was painted."
                self.turn = 1 if (preview.width > preview.height) != (self.width > self.height) else self.turn
                self._size = preview.size
                return colour.to_srgb(preview)
        raise NotRead("a camera RAW file whose kind of compression is not read", _FIX)

    @functools.cached_property
    def _tags(self) -> dict[int, Any]:
        """The file's own EXIF, with its gaps filled from its preview's, and then from the little that LibRaw gives."""
        found = []
        with contextlib.suppress(Exception):  # damaged
            found.append(raw_tags.own_tags(self._data))
        with contextlib.suppress(Exception):  # no preview
            found.append(raw_tags.preview_tags(self._preview()))
        if not any(Base.ISOSpeedRatings in tags[IFD.Exif] for tags in found):
            with contextlib.suppress(Exception), _libraw(self._data) as raw:  # Intel Macs have a rawpy without this
                found.append(raw_tags.libraw_tags(raw))
        return raw_tags.merged(found)

    def getexif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.update(self._tags)
        return exif


@contextlib.contextmanager
def _libraw(data: bytes) -> Iterator[Any]:
    import rawpy

    with rawpy.RawPy() as raw:
        raw.open_buffer(io.BytesIO(data))
        yield raw


def _tiff_layout(data: bytes) -> tuple[bool, Any]:
    """Whether this is a TIFF with every byte that it lists, and the tags of its sensor data if it is a DNG.

    Raises EOFError for a DNG that lacks bytes, since its list is exact.
    """
    import tifffile

    if data[:4] not in (b"II*\0", b"MM\0*"):
        return False, None
    try:
        tiff = tifffile.TiffFile(io.BytesIO(data))
        pages = [each for page in tiff_pages(tiff) for each in (page, *(page.pages or ()))]
        end = max(sum(strip) for page in pages for strip in zip(page.dataoffsets, page.databytecounts, strict=True))
        sensor = next(page.tags for page in pages if not page.subfiletype) if pages[0].is_dng else None
    except Exception:  # tifffile fails with many types
        return False, None
    if sensor is not None and end > len(data):
        raise EOFError
    return 0 < end <= len(data), sensor


def _crop(sizes: Any, sensor: Any) -> Box:
    """The part of LibRaw's picture that the camera framed. LibRaw misses a DNG's crop where that touches an edge."""
    corner = np.array([sizes.crop_left_margin - sizes.left_margin, sizes.crop_top_margin - sizes.top_margin])
    size, whole = np.array([sizes.crop_width, sizes.crop_height]), np.array([sizes.width, sizes.height])

    def numbers(name: str, default: Any) -> np.ndarray:
        values = np.array(sensor.valueof(name, default), float)
        return values if len(values) == len(default) else values[::2] / values[1::2].clip(1)  # fractions

    if sensor is not None:
        corner, size = numbers("DefaultCropOrigin", (0, 0)), numbers("DefaultCropSize", whole)
        top, left, bottom, right = numbers("DefaultUserCrop", (0, 0, 1, 1))  # such as a square, or a digital zoom
        corner, size = corner + size * (left, top), size * (right - left, bottom - top)
    start, end = np.rint([corner, corner + size]).clip(0, whole).astype(int).tolist()
    return (*start, *end) if min(np.subtract(end, start)) > 1 else (0, 0, sizes.width, sizes.height)


def _reads_past_end(data: bytes) -> bool:
    """Whether the picture depends on bytes after the file's end. Some of LibRaw's decoders do not notice that."""

    def checksum(filler: bytes) -> int | None:
        with contextlib.suppress(Exception), _libraw(data + 4096 * filler) as raw:  # a few formats begin at their end
            return zlib.crc32(np.ascontiguousarray(raw.raw_image_visible).data)
        return None

    return checksum(b"\0") != checksum(b"\x11")
