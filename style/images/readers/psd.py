"""Photoshop's PSD and PSB, through psd-tools."""

from typing import BinaryIO

import numpy as np
from PIL import Image

from style.images import colour
from style.images.readers.base import LibraryImage, NotRead

_MODES = {"BITMAP": "L", "GRAYSCALE": "L", "DUOTONE": "L", "INDEXED": "RGB", "RGB": "RGB", "CMYK": "CMYK", "LAB": "LAB"}
_BLOCKS = {"iptc": 1028, "icc_profile": 1039, "exif": 1058, "xmp": 1060}
_RESOLUTION = 1005


class PsdImage(LibraryImage):
    """The merged picture that Photoshop saves beside the layers."""

    upright = True

    def __init__(self, file: BinaryIO) -> None:
        from psd_tools import PSDImage

        self._document = document = PSDImage.open(file)
        super().__init__("PSD", document.size)
        if document.color_mode.name not in _MODES:
            raise NotRead("a Photoshop file in Multichannel mode")
        if not document.has_preview():
            raise NotRead("a Photoshop file without a merged picture", "Save it with Maximize Compatibility on.")
        resources = document.image_resources
        self.info = {key: resources.get_data(code) for key, code in _BLOCKS.items() if code in resources}
        if resolution := resources.get_data(_RESOLUTION):
            self.info["dpi"] = resolution.horizontal / 65536, resolution.vertical / 65536

    def decoded(self, longest: int | None) -> Image.Image:
        from psd_tools.api.utils import get_transparency_index, has_transparency

        document, mode = self._document, _MODES[self._document.color_mode.name]
        samples, alpha = document.numpy(), has_transparency(document)
        assert samples is not None
        if alpha:
            samples[..., len(mode)] = samples[..., get_transparency_index(document)]
        if mode == "CMYK":
            samples[..., :4] = 1 - samples[..., :4]
        white = 1 if document.depth == 32 else 255
        if white > 1:
            samples = np.rint(samples * white, out=samples).astype(np.uint8)
        return colour.from_samples(samples, mode, white, self, "straight" if alpha else None)
