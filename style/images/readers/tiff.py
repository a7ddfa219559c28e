"""TIFF, through tifffile: Pillow scrambles or refuses many deep files, and those with extra channels."""

import contextlib
import io
import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base

from style.images import colour
from style.images.readers.base import MAX_PIXELS, LibraryImage, NotRead, check_size, tiff_pages
from style.images.readers.raw import RawImage

_WHITE_IS_ZERO, _PALETTE, _YCBCR, _SIGNED_LAB = 0, 3, 6, 8
_MODES = {_WHITE_IS_ZERO: "L", 1: "L", 2: "RGB", 5: "CMYK", _SIGNED_LAB: "LAB", 9: "LAB"}  # by photometric
_SENSOR_DATA = (32803, 34892)
_ALPHAS: dict[int, colour.Alpha] = {1: "premultiplied", 2: "straight"}  # 0 is a saved selection or a spot colour
_MOST_CHANNELS = 5  # at the limit of pixels: CMYK and alpha
_SMALL_SEGMENT = 1 << 20  # pixels
_BLOCKS = {"xmp": Base.XMLPacket, "iptc": Base.IPTCNAA, "icc_profile": Base.InterColorProfile}


def open_tiff(file: BinaryIO, path: Path) -> LibraryImage:
    """Most RAW files are TIFFs too, whose first page is only a preview."""
    import tifffile

    tiff = tifffile.TiffFile(file)
    if not tiff.pages:
        raise EOFError("it has no page")
    page = tiff.pages.first
    if page.is_dng or any(each.keyframe.photometric in _SENSOR_DATA for each in [page, *(page.pages or ())]):
        return RawImage(file, path)
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise NotRead(f"a TIFF with {getattr(page.compression, 'name', page.compression)} compression")
    if page.photometric not in (*_MODES, _PALETTE, _YCBCR):
        raise NotRead(f"a TIFF with {getattr(page.photometric, 'name', page.photometric)} colour")
    if page.dtype is None or page.dtype.kind == "c" or page.imagedepth > 1:
        raise NotRead("a TIFF of scientific data")
    check_size((page.imagewidth, page.imagelength), file=path)
    check_size((page.tilewidth, page.tilelength * page.tiledepth), "a tile of", path)
    if max(page.size, math.prod(page.chunks)) > _MOST_CHANNELS * MAX_PIXELS:
        raise NotRead(f"a TIFF with {page.samplesperpixel} channels, too many for its size")
    return TiffImage(file, page)


class TiffImage(LibraryImage):
    """The first page."""

    def __init__(self, file: BinaryIO, page: Any) -> None:
        super().__init__("TIFF", (page.imagewidth, page.imagelength), _MODES.get(page.photometric, "RGB"))
        self._file, self._page = file, page
        self.n_frames = sum(not each.is_reduced for each in tiff_pages(page.parent)) or 1
        self.info = {key: page.tags[code].value for key, code in _BLOCKS.items() if code in page.tags}
        # Pillow is right on these, and also undoes their chroma subsampling. It turns them as it loads them.
        self._by_pillow = page.photometric in (_PALETTE, _YCBCR) or page.bitspersample == 1
        if self._by_pillow:
            self.turn = 1
            self._size = self.size[::-1] if page.tags.valueof(Base.Orientation) in (5, 6, 7, 8) else self.size

    def getexif(self) -> Image.Exif:
        exif, tiff = Image.Exif(), self._page.parent
        exif.bigtiff, exif.endian = tiff.is_bigtiff, tiff.byteorder
        exif.load_from_fp(self._file, self._page.offset)
        return exif

    def decoded(self, longest: int | None) -> Image.Image:
        page = self._page
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > page.parent.filehandle.size:
            raise EOFError("its end is missing")
        _check_segments(page)
        if self._by_pillow:
            self._file.seek(0)
            return colour.to_srgb(TiffImagePlugin.TiffImageFile(self._file))
        samples = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, 2).reshape(self.height, self.width, -1)
        mode, bits = _MODES[page.photometric], int(np.max(page.bitspersample))
        white = colour.white_level(samples, bits)
        if page.photometric == _WHITE_IS_ZERO:
            samples[..., 0] = white - samples[..., 0]
        elif page.photometric == _SIGNED_LAB:
            samples[..., 1:3] ^= 1 << (bits - 1)
        extras = page.extrasamples or (2,) * (samples.shape[2] - len(mode))  # some writers leave the tag out
        return colour.from_samples(samples, mode, white, self, _ALPHAS.get(extras[0]) if extras else None)


def _check_segments(page: Any) -> None:
    """A strip or tile that is a JPEG or the like has a size of its own, which tifffile would decode unchecked."""
    import tifffile

    if page.compression in tifffile.TIFF.IMAGE_COMPRESSIONS:
        for segment, _ in page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts):
            with contextlib.suppress(UnidentifiedImageError), Image.open(io.BytesIO(segment or b"")) as image:
                if image.width * image.height > max(4 * math.prod(page.chunks), _SMALL_SEGMENT):
                    raise ValueError("a segment is larger than its place")
