"""JPEG XL, through libjxl. The binding gives even the size only by decoding, so the header is read here."""

import io
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, JpegImagePlugin

from style.errors import shown
from style.images import colour
from style.images.readers.base import MAX_METADATA_BYTES, LibraryImage, NotRead, Size, boxes, check_memory
from style.system.extras import require

_SIGNATURE = b"\xff\x0a"  # of a bare stream
_HEADER_BYTES = 64
_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}


class JpegXlImage(LibraryImage):
    def __init__(self, file: BinaryIO, path: Path) -> None:
        require("pillow_jxl", "jxl", f"{shown(path)}, a JPEG XL file,", path)
        self._data = file.read()
        parts = [(b"jxlc", memoryview(self._data))] if self._data[:2] == _SIGNATURE else boxes(memoryview(self._data))
        start, info, is_jpeg = b"", {}, False
        for kind, content in parts:
            if kind == b"brob":
                kind, content = bytes(content[:4]), _inflated(content[4:])
            if kind in (b"jxlc", b"jxlp") and len(start) < _HEADER_BYTES:
                start += content[4 * (kind == b"jxlp") :][:_HEADER_BYTES]  # a part begins with its number
            elif kind == b"Exif":  # it should begin with an offset, which some writers leave out
                info["exif"] = bytes(content[4 + int.from_bytes(content[:4]) :] or content)
            elif kind == b"xml ":
                info["xmp"] = bytes(content)
            is_jpeg |= kind == b"jbrd"
        size, orientation, animated = _Header(start).facts()
        # libjxl turns the pixels, but not those of a repacked JPEG, which it gives back as it was.
        super().__init__("JPEG XL", size[::-1] if orientation > 4 and not is_jpeg else size)
        self.info.update(info.items())
        self.turn = None if is_jpeg else 1
        self.loss = "is an animation; only its last frame was painted." if animated else ""

    def decoded(self, longest: int | None) -> Image.Image:
        import pillow_jxl

        check_memory(self.size)  # the binding would end the process
        is_jpeg, header, data, profile, _ = pillow_jxl.Decoder()(self._data)
        if is_jpeg:
            jpeg = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
            jpeg.load()
            return colour.to_srgb(jpeg)
        self.info["icc_profile"] = bytes(profile)
        mode, alpha = "RGB" if header.mode.startswith("RGB") else "L", header.has_alpha_channel
        shape = header.height, header.width, len(mode) + alpha
        dtype = {1: "u1", 2: "u2", 4: "f4"}[len(data) // int(np.prod(shape))]
        white = 1 if dtype == "f4" else np.iinfo(dtype).max
        samples = np.frombuffer(data, dtype).reshape(shape)
        return colour.from_samples(samples, mode, white, self, "straight" if alpha else None)


def _inflated(content: memoryview) -> memoryview:
    import imagecodecs

    try:
        return memoryview(imagecodecs.brotli_decode(bytes(content), out=MAX_METADATA_BYTES))
    except imagecodecs.BrotliError as error:
        raise NotRead(f"damaged, or has over {MAX_METADATA_BYTES >> 20} MB of metadata") from error


class _Header:
    """The first fields of a stream, which are packed from the lowest bit up (ISO/IEC 18181-1, annex D)."""

    def __init__(self, start: bytes) -> None:
        self._rest = int.from_bytes(start.removeprefix(_SIGNATURE), "little")

    def facts(self) -> tuple[Size, int, bool]:
        """The stored size, the orientation, and whether it is an animation."""
        size = self._size()
        if self._bits(1) or not self._bits(1):  # all fields have their defaults, or the rarer ones do
            return size, 1, False
        orientation = 1 + self._bits(3)
        if self._bits(1):
            self._size()  # at which to show it
        if self._bits(1):  # a preview's size
            widths = (0, 0, 5, 9) if self._bits(1) else (6, 8, 10, 12)
            self._choice(widths)
            if not self._bits(3):
                self._choice(widths)
        return size, orientation, bool(self._bits(1))

    def _size(self) -> Size:
        small = self._bits(1)

        def side() -> int:
            return 8 * (1 + self._bits(5)) if small else 1 + self._choice((9, 13, 18, 30))

        height, ratio = side(), _RATIOS.get(self._bits(3))
        return height * ratio[0] // ratio[1] if ratio else side(), height

    def _choice(self, widths: tuple[int, ...]) -> int:
        return self._bits(widths[self._bits(2)])

    def _bits(self, count: int) -> int:
        self._rest, value = divmod(self._rest, 1 << count)
        return value
