"""What Pillow leaves out of HEIF and AVIF: AVIF's colour space, and the depth that HDR needs."""

from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from style.images import colour
from style.images.readers.base import LibraryImage


def with_colour_space(image: Image.Image, file: BinaryIO) -> Image.Image:
    """`image` with "nclx_profile" in its info, or an `HdrImage` in its place."""
    import pillow_heif

    file.seek(0)
    data = file.read()
    if image.format == "AVIF" and b"meta" not in data[:256]:  # only a sequence, which libheif does not open
        return image
    container = pillow_heif.open_heif(data, convert_hdr_to_8bit=False)  # it parses AVIF, but cannot decode it
    if "nclx_profile" in container.info:
        image.info["nclx_profile"] = container.info["nclx_profile"]
    still = image.format == "HEIF" or not getattr(image, "is_animated", False)
    return HdrImage(image, container, data) if still and colour.hdr_codes(image) else image


class HdrImage(LibraryImage):
    """At Pillow's 8 bits, a tone-mapped sky would show bands."""

    def __init__(self, image: Image.Image, container: Any, data: bytes) -> None:
        super().__init__(str(image.format), image.size)
        self.info, self._container, self._data = image.info, container, data
        self.n_frames = getattr(image, "n_frames", 1)

    def decoded(self, longest: int | None) -> Image.Image:
        if self.format == "AVIF":
            import imagecodecs

            samples, white = imagecodecs.avif_decode(self._data), 2 ** self._container.info["bit_depth"] - 1
        else:
            samples = np.asarray(self._container)
            white = np.iinfo(samples.dtype).max
        samples = np.atleast_3d(samples)
        alpha: colour.Alpha = "premultiplied" if self._container.premultiplied_alpha else "straight"
        mode = "RGB" if samples.shape[2] > 2 else "L"
        return colour.from_samples(samples, mode, white, self, alpha if samples.shape[2] > len(mode) else None)
