"""Any Pillow mode and colour space as 8-bit sRGB."""

import functools
import io
import struct
from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags, Image

if TYPE_CHECKING:
    from PIL import ImageCms

_D50 = np.array([0.9642, 1.0, 0.8249])
_D65 = np.array([0.9505, 1.0, 1.0891])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
# Spaces that files name without embedding a profile: xy of red, green and blue, then ICC's parametric curve.
_SPACES = {
    "adobe": (((0.64, 0.33), (0.21, 0.71), (0.15, 0.06)), (563 / 256, 1, 0, 0, 0)),
    "p3": (((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)), _SRGB_CURVE),
    "bt2020": (((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)), _SRGB_CURVE),
}
_NCLX_PRIMARIES = {9: "bt2020", 12: "p3"}
# How solid SWOP inks and their overprints look in sRGB, indexed by cyan, magenta and yellow.
_SWOP = np.array(
    [
        [[(255, 255, 255), (255, 242, 0)], [(236, 0, 140), (237, 28, 36)]],
        [[(0, 174, 239), (0, 166, 80)], [(46, 48, 146), (54, 54, 57)]],
    ],
    np.float32,
)
_SWOP_BLACK = 0.87  # the share of light that solid black takes away


def to_srgb(image: Image.Image) -> Image.Image:
    """RGB, or RGBA if any pixel is not opaque. May return `image` itself, but never changes it."""
    profile = image.info.get("icc_profile") or _named_profile(image)
    colour, alpha = _split(image)
    colour = _managed(colour, profile)
    if alpha is None or alpha.getextrema() == (255, 255):
        return colour
    colour = colour.copy() if colour is image else colour
    colour.putalpha(alpha)
    return colour


def _split(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """8-bit L, RGB, CMYK or LAB, and the alpha channel."""
    key = image.info.get("transparency")
    if image.mode.startswith("I") or image.mode == "F":
        values = np.asarray(image)
        alpha = None if key is None else Image.fromarray(values != key).convert("L")
        return _scaled_grey(values, getattr(image, "tag_v2", {})), alpha
    if image.mode in ("RGBa", "La"):
        image = image.convert(image.mode.upper())
    grey = image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        if isinstance(key, tuple) and max(key) > 255:  # Pillow narrows 16-bit pixels but not their key
            image = image.copy()
            image.info["transparency"] = tuple(level >> 8 for level in key)
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        return image.convert("L" if grey else "RGB"), image.getchannel("A")
    if image.mode in ("L", "RGB", "CMYK", "LAB"):
        return image, None
    return image.convert("L" if grey else "RGB"), None


def _scaled_grey(values: np.ndarray, tiff_tags: dict) -> Image.Image:
    if values.dtype.kind == "f":
        white = next((level for level in (1.0, 255.0) if np.nanmax(values) <= 2 * level), 65535.0)
    else:
        bits = tiff_tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
        if bits == 32:
            values, bits = (values, 16) if 0 <= values.min() <= values.max() < 2**16 else (values.view(np.uint32), 32)
        white = 2.0**bits - 1
    levels = np.empty(values.shape, np.uint8)
    for top in range(0, len(values), 256):
        levels[top : top + 256] = np.clip(np.nan_to_num(values[top : top + 256] * (255 / white)) + 0.5, 0, 255)
    return Image.fromarray(levels)


def _managed(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile or image.mode == "LAB":
        from PIL import ImageCms

        try:
            return _transform(profile, image.mode).apply(image)
        except (ImageCms.PyCMSError, OSError):
            pass  # viewers, too, ignore a profile that is broken or made for other channels
    if image.mode == "CMYK":
        return _printed(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@functools.lru_cache(8)
def _transform(profile: bytes | None, mode: str) -> "ImageCms.ImageCmsTransform":
    from PIL import ImageCms

    source = ImageCms.createProfile("LAB") if mode == "LAB" or not profile else io.BytesIO(profile)
    # Without the one-pixel cache, threads can share a transform.
    return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE)


def _printed(image: Image.Image) -> Image.Image:
    """CMYK without a profile, as a SWOP press would roughly print it."""
    result = Image.new("RGB", image.size)
    for top in range(0, image.height, 64):
        inks = np.asarray(image.crop((0, top, image.width, top + 64)), np.float32)[..., None] / 255
        colour = _SWOP.reshape(1, 1, -1)
        for ink in range(3):
            without, solid = np.split(colour, 2, axis=2)
            colour = without + (solid - without) * inks[:, :, ink]
        result.paste(Image.fromarray((colour * (1 - _SWOP_BLACK * inks[:, :, 3]) + 0.5).astype(np.uint8)), (0, top))
    return result


def _named_profile(image: Image.Image) -> bytes | None:
    """The profile of a space that HEIF's colour box or a camera's EXIF only names."""
    if space := _NCLX_PRIMARIES.get((image.info.get("nclx_profile") or {}).get("color_primaries", 0)):
        return build_profile(space)
    exif = image.getexif()
    details = exif.get_ifd(ExifTags.IFD.Exif)
    colour_space = details.get(ExifTags.Base.ColorSpace)
    if colour_space == 0xFFFF and ExifTags.IFD.Interop in details:
        colour_space = exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex)
    return build_profile("adobe") if colour_space in ("R03", 2) else None


@functools.cache
def build_profile(space: str) -> bytes:
    """The smallest ICC profile for one of `_SPACES`; Pillow can create only sRGB."""
    primaries, curve = _SPACES[space]
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in primaries]).T
    adaptation = np.linalg.inv(_BRADFORD) @ np.diag((_BRADFORD @ _D50) / (_BRADFORD @ _D65)) @ _BRADFORD
    colourants = (adaptation @ (xyz * np.linalg.solve(xyz, _D65))).T

    def fixed(numbers: object) -> bytes:
        return np.round(np.array(numbers) * 65536).astype(">i4").tobytes()

    tags = {b"wtpt": b"XYZ " + bytes(4) + fixed(_D50)}
    for channel, colourant in zip((b"r", b"g", b"b"), colourants, strict=True):
        tags[channel + b"XYZ"] = b"XYZ " + bytes(4) + fixed(colourant)
        tags[channel + b"TRC"] = b"para" + struct.pack(">IHH", 0, 3, 0) + fixed(curve)
    end, table = 132 + 12 * len(tags), b""
    for name, data in tags.items():
        table += name + struct.pack(">II", end, len(data))
        end += len(data)
    header = struct.pack(">I4xI12s12x4s28x12s48xI", end, 4 << 24, b"mntrRGB XYZ ", b"acsp", fixed(_D50), len(tags))
    return header + table + b"".join(tags.values())
