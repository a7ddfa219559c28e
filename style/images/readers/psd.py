"""Photoshop's PSD and PSB. Only the merged picture is read, so that neither layers nor spare channels take memory."""

import os
import struct
import zlib
from typing import BinaryIO

import numpy as np
from PIL import Image

from style.images import colour
from style.images.readers.base import LibraryImage, NotRead

_MODES = {0: "L", 1: "L", 2: "P", 3: "RGB", 4: "CMYK", 8: "L", 9: "LAB"}  # 0 is Bitmap, and 8 Duotone
_DTYPES = {1: "u1", 8: "u1", 16: ">u2", 32: ">f4"}  # by depth
_BLOCKS = {"iptc": 1028, "icc_profile": 1039, "exif": 1058, "xmp": 1060}
_RESOLUTION, _TRANSPARENT_INDEX, _ALPHA_IDENTIFIERS, _VERSION_INFO = 1005, 1047, 1053, 1057
_PLAIN, _PACKBITS, _ZIP, _ZIP_OF_DIFFERENCES = range(4)


class PsdImage(LibraryImage):
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._end = file, file.seek(0, os.SEEK_END)
        file.seek(0)
        version, self._channels, height, width, self._depth, mode = struct.unpack(">4xH6xHIIHH", self._read(26))
        if mode not in _MODES:
            raise NotRead("a Photoshop file in Multichannel mode")
        super().__init__("PSD", (width, height), _MODES[mode])
        self._wide = 4 * version  # PSB's lengths have twice the bytes
        self._palette = self._read(self._number(4))
        self._resources = resources = _resources(self._read(self._number(4)))
        if resources.get(_VERSION_INFO, b"")[4:5] == b"\0":
            raise NotRead("a Photoshop file without a merged picture", "Save it with Maximize Compatibility on.")
        self.info = {key: resources[code] for key, code in _BLOCKS.items() if code in resources}
        if len(resources.get(_RESOLUTION, b"")) >= 12:
            self.info["dpi"] = tuple(each / 65536 for each in struct.unpack_from(">I4xI", resources[_RESOLUTION]))
        length = self._number(self._wide)
        self._start = file.tell() + length
        self._layers = int.from_bytes(self._read(2), signed=True) if length and self._number(self._wide) else 0

    def _read(self, count: int) -> bytes:
        if self._file.tell() + count > self._end:
            raise EOFError
        return self._file.read(count)

    def _number(self, width: int) -> int:
        return int.from_bytes(self._read(width))

    def _transparency_channel(self) -> int | None:
        """The index of the channel that holds it, if any. Other extra channels are selections and spot colours."""
        first, stored = len(self.mode), self._resources.get(_ALPHA_IDENTIFIERS, b"")
        identifiers = np.frombuffer(stored, ">u4", len(stored) // 4).tolist()  # of the last channels
        if self._channels <= first or self._layers > 0:
            return None
        if self._layers < 0 or not identifiers:  # a negative count of layers says so
            return first
        return self._channels - len(identifiers) + identifiers.index(0) if 0 in identifiers else None

    def _plane(self, channel: int) -> np.ndarray:
        import imagecodecs

        self._file.seek(self._start)
        compression, length = self._number(2), self.height * -(-self.width * self._depth // 8)
        if compression == _PLAIN:
            self._file.seek(channel * length, os.SEEK_CUR)
            data = self._read(length)
        elif compression == _PACKBITS:
            table = self._read(self._channels * self.height * self._wide // 2)
            lengths = np.frombuffer(table, f">u{self._wide // 2}").reshape(self._channels, -1).sum(1).tolist()
            self._file.seek(sum(lengths[:channel]), os.SEEK_CUR)
            data = bytes(imagecodecs.packbits_decode(self._read(lengths[channel]), out=length))
        elif compression in (_ZIP, _ZIP_OF_DIFFERENCES):
            inflater = zlib.decompressobj()
            data = inflater.decompress(self._file.read(), length)
            for _ in range(channel):
                data = inflater.decompress(inflater.unconsumed_tail, length)
        else:
            raise ValueError("unknown compression")
        rows = np.frombuffer(data, np.uint8, length).reshape(self.height, -1)
        if self._depth == 1:
            return np.unpackbits(~rows, 1, self.width) * np.uint8(255)
        if compression == _ZIP_OF_DIFFERENCES and self._depth == 32:  # the floats' first bytes come first
            rows = rows.cumsum(1, np.uint8).reshape(self.height, 4, -1).transpose(0, 2, 1).reshape(self.height, -1)
        elif compression == _ZIP_OF_DIFFERENCES:
            return rows.view(_DTYPES[self._depth]).cumsum(1, f"u{self._depth // 8}")
        return np.ascontiguousarray(rows).view(_DTYPES[self._depth])

    def decoded(self, longest: int | None) -> Image.Image:
        if self.mode == "P":
            image = Image.fromarray(self._plane(0))
            image.putpalette(np.frombuffer(self._palette, np.uint8, 768).reshape(3, -1).T.tobytes())
            image.info = self.info.copy()
            if _TRANSPARENT_INDEX in self._resources:
                image.info["transparency"] = int.from_bytes(self._resources[_TRANSPARENT_INDEX])
            return colour.to_srgb(image)
        alpha = self._transparency_channel()
        samples = np.dstack([self._plane(channel) for channel in [*range(len(self.mode)), *filter(None, [alpha])]])
        white = 1 if self._depth == 32 else np.iinfo(samples.dtype).max
        if self.mode == "CMYK":
            samples[..., :4] = white - samples[..., :4]
        kind: colour.Alpha = "on white" if self.mode in ("L", "RGB") else "straight"
        return colour.from_samples(samples, self.mode, white, self, kind if alpha else None)


def _resources(data: bytes) -> dict[int, bytes]:
    """The image resources by their numbers. Each has a padded name, and padded content."""
    found, start = {}, 0
    while start + 12 <= len(data):
        code, name_length = struct.unpack_from(">4xHB", data, start)
        start += 12 + name_length // 2 * 2
        length = int.from_bytes(data[start - 4 : start])
        found[code] = data[start : start + length]
        start += length + length % 2
    return found
