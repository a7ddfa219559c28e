"""Any pixels and colour space as 8-bit sRGB."""

import contextlib
import functools
import io
from typing import Any, Literal

import numpy as np
from PIL import ExifTags, Image, ImageCms

from style.images import hdr

Alpha = Literal["straight", "premultiplied", "on white"]

_BAND_PIXELS = 1 << 16
_UNCALIBRATED, _ADOBE_RGB = 0xFFFF, (2, "R03")  # how EXIF names colour spaces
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
    colour, alpha = _split_alpha(image)
    if hdr_codes(image):
        colour = from_samples(np.asarray(colour.convert("RGB")), "RGB", 255, image)
    else:
        colour = _apply_profile(colour, _profile_of(image))
    return colour if alpha is None else _with_alpha(colour.copy() if colour is image else colour, alpha)


def from_samples(
    samples: np.ndarray, mode: str, white: float, header: Image.Image, alpha: Alpha | None = None
) -> Image.Image:
    """Like `to_srgb`, for an array (height, width, channels) from 0 to `white`, in the colour space of `header`.

    The channels are those of `mode` (L, RGB, CMYK, or LAB with a neutral of half), then `alpha`, then any others.
    """
    (height, width, _), count = samples.shape, len(mode)
    profile, codes = _profile_of(header), hdr_codes(header)
    result, opacity = Image.new("RGB", (width, height)), Image.new("L", (width, height) if alpha else (0, 0))
    rows = max(1, _BAND_PIXELS // width)
    for top in range(0, height, rows):
        values = np.divide(samples[top : top + rows, :, : count + bool(alpha)], white, dtype=np.float32)
        values = np.nan_to_num(values, copy=False) if samples.dtype.kind == "f" else values
        colour = values[..., :count]
        if alpha:
            opacity.paste(_eight_bit(values[..., count:], "L"), (0, top))
        if alpha == "on white":
            colour = colour - (1 - values[..., count:])
        if alpha in ("premultiplied", "on white"):
            colour = colour / np.maximum(values[..., count:], 1e-6)
        if codes:
            band = _eight_bit(hdr.tone_mapped(np.broadcast_to(colour, (*colour.shape[:2], 3)), *codes), "RGB")
        elif samples.dtype.kind == "f" and profile and mode in ("L", "RGB"):
            band = _floats_to_srgb(colour, mode, profile)
        else:
            band = _apply_profile(_eight_bit(colour, mode), profile)
        result.paste(band, (0, top))
    return _with_alpha(result, opacity) if alpha else result


def white_level(samples: np.ndarray, bits: int) -> float:
    """The value of white. Files of floats or 32-bit integers do not say, and come in several scales."""
    if samples.dtype.kind == "f":
        typical = np.nan_to_num(samples[::4, ::4], posinf=0, neginf=0).mean(dtype=float)  # highlights may be far above
        return next((level for level in (1.0, 255.0) if typical <= 2 * level), 65535.0)
    if bits == 32 and 0 <= samples.min() <= samples.max() < 2**16:
        return 65535
    return int(2 ** (bits - (samples.dtype.kind == "i")) - 1)


def hdr_codes(image: Image.Image) -> tuple[int, int] | None:
    """The transfer curve and primaries of an HDR picture, from HEIF's colour box or an ICC profile's cicp tag."""
    box = image.info.get("nclx_profile") or {}
    codes = box.get("transfer_characteristics", 0), box.get("color_primaries", 0)
    tag = bytes(image.info.get("icc_profile") or b"").partition(b"cicp\0\0\0\0")[2]
    codes = (tag[1], tag[0]) if len(tag) >= 4 else codes
    return codes if codes[0] in (hdr.PQ, hdr.HLG) else None


def has_broken_profile(image: Image.Image) -> bool:
    """Whether the embedded profile is ignored, as it is damaged or made for other channels."""
    if not image.info.get("icc_profile") or hdr_codes(image) or not (profile := _profile_of(image)):
        return False
    # Many programs give grey pixels an RGB profile, or the reverse, which changes little.
    modes = [image.mode] if image.mode in ("CMYK", "LAB") else ["RGB", "L"]
    return not any(_transform(profile, mode) for mode in modes)


@functools.cache
def srgb_profile() -> bytes:
    """The profile that outputs carry. Its date is fixed, so that equal pictures give equal files."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile[:24] + np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes() + profile[36:]


@functools.cache
def build_profile(primaries: int | None) -> bytes:
    """An ICC profile for one of `hdr.PRIMARIES` with sRGB's curve, or for None, Adobe RGB."""
    import imagecodecs

    if primaries is None:
        return bytes(imagecodecs.cms_profile("adobergb"))
    codes = np.linspace(0, 1, 1024, dtype=np.float32)
    curve = np.where(codes < 0.04045, codes / 12.92, ((codes + 0.055) / 1.055) ** 2.4)
    corners = np.ravel(hdr.PRIMARIES[primaries]).tolist()
    return bytes(imagecodecs.cms_profile("rgb", whitepoint=hdr.D65, primaries=corners, transferfunction=curve))


def _profile_of(image: Image.Image) -> bytes | None:
    """The embedded profile, or that of a space which HEIF's colour box or a camera's EXIF only names."""
    if profile := image.info.get("icc_profile"):
        return None if profile == srgb_profile() else bytes(profile)
    primaries = (image.info.get("nclx_profile") or {}).get("color_primaries")
    if primaries != hdr.SRGB and primaries in hdr.PRIMARIES:
        return build_profile(primaries)
    colour_space = None
    with contextlib.suppress(Exception):  # damaged EXIF
        exif = image.getexif()
        details = exif.get_ifd(ExifTags.IFD.Exif)
        colour_space = details.get(ExifTags.Base.ColorSpace)
        if colour_space == _UNCALIBRATED and ExifTags.IFD.Interop in details:
            colour_space = exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex)
    return build_profile(None) if colour_space in _ADOBE_RGB else None


def _eight_bit(values: np.ndarray, mode: str) -> Image.Image:
    """An image, from floats between 0 and 1."""
    levels = (values * 255 + 0.5).clip(0, 255).astype(np.uint8)
    if mode == "LAB":
        levels[..., 1:] ^= 128  # Pillow takes these as signed
    return Image.frombytes(mode, levels.shape[1::-1], levels.tobytes())


def _with_alpha(colour: Image.Image, alpha: Image.Image) -> Image.Image:
    if alpha.getextrema() != (255, 255):
        colour.putalpha(alpha)
    return colour


def _split_alpha(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """8-bit L, RGB, CMYK or LAB, and the alpha channel."""
    key = image.info.get("transparency")
    if image.mode.startswith("I") or image.mode == "F":
        values = np.asarray(image)
        alpha = None if key is None else Image.fromarray(values != key).convert("L")
        white = white_level(values, 8 * values.itemsize)
        return from_samples(values[..., None], "L", white, Image.Image()).convert("L"), alpha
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


def _apply_profile(image: Image.Image, profile: bytes | None) -> Image.Image:
    """RGB in sRGB. As in viewers, a profile that is broken or made for other channels is ignored."""
    if (profile or image.mode == "LAB") and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    if image.mode == "CMYK":
        return _simulate_print(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _floats_to_srgb(values: np.ndarray, mode: str, profile: bytes) -> Image.Image:
    """Applies the profile before rounding: floats usually hold linear light, whose shadows 8 bits would lose."""
    import imagecodecs

    source = np.ascontiguousarray(values[..., 0] if mode == "L" else values).clip(0, 1)
    spaces: dict[str, Any] = {"colorspace": "gray" if mode == "L" else "rgb", "outcolorspace": "rgb"}
    try:
        return Image.fromarray(imagecodecs.cms_transform(source, profile, srgb_profile(), outdtype="u1", **spaces))
    except imagecodecs.CmsError:
        return _eight_bit(values, mode)


@functools.lru_cache(8)
def _transform(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    source = ImageCms.createProfile("LAB") if mode == "LAB" or not profile else io.BytesIO(profile)
    flags = ImageCms.Flags.NOCACHE  # without the one-pixel cache, threads can share a transform
    try:
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags)
    except (ImageCms.PyCMSError, OSError):
        return None


def _simulate_print(image: Image.Image) -> Image.Image:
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
