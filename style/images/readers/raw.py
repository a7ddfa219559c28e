"""Camera RAW, through LibRaw, with the camera's white balance and orientation."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image
from PIL.ExifTags import IFD, Base

from style.images.readers.base import LibraryImage, NotRead
from style.system.extras import require

_SRGB_CURVE = 2.4, 12.92
_CLIPPED = 0.001  # the share of pixels that brightening may burn out; LibRaw's 1% takes a white dress


class RawImage(LibraryImage):
    upright = True

    def __init__(self, file: BinaryIO, path: Path) -> None:
        require("rawpy", "raw", f"{path}, a camera RAW file,")
        file.seek(0)
        self._data = file.read()  # LibRaw cannot open every Windows path
        with self._opened() as raw:
            size = raw.sizes.width, raw.sizes.height
        super().__init__("camera RAW", size)
        self._shot: Any = None
        # Editors keep a RAW file's rating and rights beside it.
        for sidecar in (path.with_name(stem + end) for stem in (path.name, path.stem) for end in (".xmp", ".XMP")):
            with contextlib.suppress(OSError):
                self.info.setdefault("xmp", sidecar.read_bytes())

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        import rawpy

        try:
            with rawpy.RawPy() as raw:
                raw.open_buffer(io.BytesIO(self._data))
                yield raw
        except rawpy.LibRawFileUnsupportedError as error:
            fix = "Upgrade rawpy, or export it as JPEG or TIFF."
            raise NotRead("a camera RAW file that is damaged or unknown to LibRaw", fix) from error
        except rawpy.LibRawError as error:
            raise ValueError(error.args[0].decode() if isinstance(error.args[0], bytes) else error) from error

    def decoded(self, longest: int | None) -> Image.Image:
        half = longest is not None and 2 * longest <= max(self.size)  # needs no demosaicing
        with self._opened() as raw:
            pixels = raw.postprocess(use_camera_wb=True, gamma=_SRGB_CURVE, auto_bright_thr=_CLIPPED, half_size=half)
            self._shot = getattr(raw, "other", None)  # Intel Macs have a rawpy without it
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGB")

    def getexif(self) -> Image.Exif:
        """The file's own where it is laid out as a TIFF. Otherwise, after `decoded`, the little that LibRaw gives."""
        exif, order = Image.Exif(), self._data[:2]
        if order in (b"II", b"MM") and self._data[6:10] != b"HEAP":
            # Olympus and Panasonic change only the magic number.
            exif.load((b"II*\0" if order == b"II" else b"MM\0*") + self._data[4:])
        elif shot := self._shot:
            exif.update({Base.Artist: shot.artist.encode()} if shot.artist else {})
            details = {
                Base.DateTimeOriginal: shot.timestamp.year > 1970 and f"{shot.timestamp:%Y:%m:%d %H:%M:%S}",
                Base.ISOSpeedRatings: round(shot.iso_speed),
                Base.ExposureTime: shot.shutter_speed,
                Base.FNumber: shot.aperture,
                Base.FocalLength: shot.focal_length,
            }
            exif[IFD.Exif] = {tag: value for tag, value in details.items() if value}
        return exif
