"""Makes small picture files of kinds that Pillow does not write."""

import io
import struct

import numpy as np
import tifffile
from helpers import scene
from PIL import Image

from style.images import decode

COLOURS = np.array([(200, 40, 40), (40, 160, 70), (50, 70, 200), (224, 172, 140), (118,) * 3, (255,) * 3], np.uint8)
BARS = np.tile(COLOURS.repeat(16, 0), (32, 1, 1))
FADE = np.tile(np.linspace(128, 255, 96).astype(np.uint8)[:, None], (32, 1, 1))
SCENE = BARS.repeat(2, 0)  # what the RAW files show


def read(path, longest=None):
    return np.asarray(decode.read_any(path, longest))


def linear(levels):
    codes = levels / 255
    return np.where(codes < 0.04045, codes / 12.92, ((codes + 0.055) / 1.055) ** 2.4)


def deepened(levels, dtype):
    return (levels * ((1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max) / 255)).astype(dtype)


def encoded(format, picture=None, **options):
    file = io.BytesIO()
    (scene(32, 32) if picture is None else Image.fromarray(picture)).save(file, format, **options)
    return file.getvalue()


def odd_tiff(tags, data=b"", **options):
    """A TIFF, by default of the bars, with other values in some tags of its first page."""
    file = io.BytesIO(data)
    if not data:
        tifffile.imwrite(file, BARS, **options)
        file.seek(0)
    page = tifffile.TiffFile(file).pages.first
    for name, value in tags.items():
        page.tags[name].overwrite(value)
    return file.getvalue()


def psd(samples, mode, resources=(), version=1, palette=b"", layers=b""):
    """An uncompressed Photoshop file."""
    height, width, channels = samples.shape
    blocks = b"".join(
        struct.pack(">4sH4pI", b"8BIM", code, b"ab", len(data)) + data + bytes(len(data) % 2)
        for code, data in resources
    )
    header = struct.pack(">4sH6xHIIHH", b"8BPS", version, channels, height, width, 8 * samples.itemsize, mode)
    sections = len(palette).to_bytes(4) + palette + len(blocks).to_bytes(4) + blocks
    planes = np.moveaxis(samples, 2, 0).astype(samples.dtype.newbyteorder(">")).tobytes()
    return header + sections + len(layers).to_bytes(4 * version) + layers + bytes(2) + planes


def write_dng(path, orientation=1, levels=SCENE, white=60_000, preview=None, more_tags=(), **options):
    """`levels` as a sensor with sRGB's primaries would record them under a coloured light."""
    neutral = np.array([0.5, 1, 0.625])
    light = (linear(levels) * neutral * white).clip(0, 65535).astype("u2")
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    from_xyz = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]
    camera = [
        (271, "s", 0, "Maker"),
        (272, "s", 0, "Box"),
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, [part for value in from_xyz for part in (value, 10_000)]),
        (50728, "2I", 3, [part for value in neutral for part in (int(value * 1000), 1000)]),
        *more_tags,
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 65535)]
    with tifffile.TiffWriter(path) as tiff:
        if preview is not None:
            as_jpeg = {"compression": "jpeg", "rowsperstrip": len(preview)}
            tiff.write(preview, subfiletype=1, subifds=1, extratags=camera, metadata=None, **as_jpeg)
        tiff.write(
            mosaic,
            photometric="cfa",
            extratags=sensor + (camera if preview is None else [*more_tags]),
            metadata=None,
            **options,
        )
    return path
