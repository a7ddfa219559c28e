"""JPEG XL, through libjxl. The binding gives even the size only by decoding."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, JpegImagePlugin

from style.images import colour
from style.images.readers.base import LibraryImage
from style.system.extras import require


def open_jpeg_xl(file: BinaryIO, path: Path) -> Image.Image:
    """A repacked JPEG opens as that JPEG."""
    require("pillow_jxl", "jxl", f"{path}, a JPEG XL file,")
    import pillow_jxl

    try:
        is_jpeg, header, data, profile, boxes = pillow_jxl.Decoder()(file.read())
    except RuntimeError as error:  # its text is advice on building libjxl
        raise ValueError("libjxl cannot decode it") from error
    return JpegImagePlugin.JpegImageFile(io.BytesIO(data)) if is_jpeg else JpegXlImage(header, data, profile, boxes)


class JpegXlImage(LibraryImage):
    upright = True

    def __init__(self, header: Any, data: bytes, profile: bytes, boxes: list[Any]) -> None:
        import imagecodecs

        super().__init__("JPEG XL", (header.width, header.height))
        self._header, self._data, self.info = header, data, {"icc_profile": bytes(profile)}
        for box in boxes:
            kind, content = bytes(box.box_type), bytes(box.data)
            if kind == b"brob" and content[:4] in (b"Exif", b"xml "):
                kind, content = content[:4], bytes(imagecodecs.brotli_decode(content[4:]))
            if kind == b"Exif":  # it should begin with an offset, which some writers leave out
                self.info["exif"] = content[4 + int.from_bytes(content[:4]) :] or content
            elif kind == b"xml ":
                self.info["xmp"] = content

    def decoded(self, longest: int | None) -> Image.Image:
        alpha = self._header.has_alpha_channel
        mode = "RGB" if self._header.mode.startswith("RGB") else "L"
        shape = self.height, self.width, len(mode) + alpha
        dtype = {1: "u1", 2: "u2", 4: "f4"}[len(self._data) // int(np.prod(shape))]
        samples = np.frombuffer(self._data, dtype).reshape(shape)
        white = 1 if dtype == "f4" else np.iinfo(dtype).max
        return colour.from_samples(samples, mode, white, self, "straight" if alpha else None)
