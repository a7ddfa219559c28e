"""What an output carries beside its pixels: EXIF, XMP, IPTC, its resolution and the record of its settings."""

import contextlib
import math
from dataclasses import dataclass, field
from typing import Any

from PIL import Image, PngImagePlugin
from PIL.ExifTags import Base

from style.formats import Format
from style.images.colour import srgb_profile
from style.images.decode import orientation
from style.images.metadata import exif, iptc, xmp

Size = tuple[int, int]

_PNG_TEXTS = {"Author": "dc:creator", "Copyright": "dc:rights", "Title": "dc:title", "Description": "dc:description"}
_LONGEST_JPEG_XMP = 65_504
_SCREEN_DPI = 72  # what programs write when they know no better


@dataclass
class Metadata:
    settings: str = ""  # from `pipeline.record`
    tags: exif.Tags = field(default_factory=dict)
    properties: xmp.Properties = field(default_factory=dict)
    iptc_block: bytes = b""
    dpi: tuple[float, float] | None = None
    losses: list[str] = field(default_factory=list)  # each completes a sentence that starts with the source's name

    def packet(self) -> bytes:
        own = {xmp.SETTINGS: xmp.made(xmp.SETTINGS, [self.settings])} if self.settings else {}
        return xmp.to_bytes(self.properties | own) if self.properties or own else b""

    def trim_for(self, target: Format) -> None:
        """Drops what `target` cannot hold, and adds to `losses`."""
        if target.name in ("GIF", "BMP") and (
            self.properties.keys() & {"dc:creator", "dc:rights"}
            or any(str(self.tags.get(tag, "")).strip("\0 ") for tag in (Base.Artist, Base.Copyright))
        ):
            self.losses.append(f"names an author or rights, which {target.name} cannot hold. PNG would keep them.")
        while target.name == "JPEG" and self.properties and len(self.packet()) > _LONGEST_JPEG_XMP:
            name = max(self.properties, key=lambda name: len(xmp.to_bytes({name: self.properties[name]})))
            del self.properties[name]
            self.losses.append(f"has more XMP than JPEG holds, so {name} was dropped. PNG would keep it.")

    def save_options(self, target: Format) -> dict[str, Any]:
        """Pillow's arguments that write it."""
        if target.name == "GIF":
            return {"comment": self.settings} if self.settings else {}
        if target.name == "BMP":
            return {"dpi": self.dpi or (0, 0)}
        tags, packet = self.tags | exif.resolution_tags(self.dpi), self.packet()
        if tags and target.name == "JPEG":
            tags[Base.YCbCrPositioning] = 1  # centred; EXIF requires the tag
        chosen: dict[str, Any] = {"icc_profile": srgb_profile(), "dpi": self.dpi}
        if target.name == "TIFF":
            blocks = {Base.XMLPacket: packet, Base.IPTCNAA: self.iptc_block}
            chosen["tiffinfo"] = tags | {tag: block for tag, block in blocks.items() if block}
        else:
            chosen |= {"exif": exif.to_bytes(tags), "xmp": packet}
        if target.name == "PNG" and packet:
            chosen["pnginfo"] = PngImagePlugin.PngInfo()
            chosen["pnginfo"].add_itxt("XML:com.adobe.xmp", packet)
        if target.name == "JPEG" and self.iptc_block:
            chosen["extra"] = iptc.jpeg_segment(self.iptc_block)
        return {name: value for name, value in chosen.items() if value}


def kept(file: Image.Image, before: Size, after: Size, keep_gps: bool) -> Metadata:
    """What a copy of size `after` keeps of a file that has been decoded, and whose size was `before`."""
    result = Metadata(tags=exif.kept_tags(file, keep_gps))
    found: xmp.Properties = {}
    for packet in _packets(file):
        try:
            found = xmp.parse(packet) | found
        except ValueError:
            result.losses = ["has damaged XMP, so what only that held, such as keywords or rights, was dropped."]
    fields = iptc.parse(file.info.get("iptc") or file.info.get("photoshop", {}).get(0x0404) or b"")
    texts = {name: xmp.made(name, [file.info[key]]) for key, name in _PNG_TEXTS.items() if file.info.get(key)}
    scale = max(after) / max(before)
    turned = (before[0] > before[1]) != (after[0] > after[1])
    across, down = (new / old for new, old in zip(after, before[::-1] if turned else before, strict=True))
    result.properties = xmp.with_panorama_scaled(xmp.kept(texts | iptc.to_xmp(fields) | found, keep_gps), across, down)
    result.iptc_block = iptc.to_bytes(fields, result.properties)
    if dpi := _resolution(file):
        x, y = (min(max(round(each * scale, 2), 1), 65_535) for each in dpi)
        result.dpi = (y, x) if orientation(file) > 4 else (x, y)
    return result


def settings_of(file: Image.Image) -> str:
    """What was written as `Metadata.settings`, if anything."""
    for packet in _packets(file):
        with contextlib.suppress(ValueError, KeyError):
            return xmp.parse(packet)[xmp.SETTINGS].text or ""
    return file.info.get("comment", b"").decode("latin-1") if file.format == "GIF" else ""


def _packets(file: Image.Image) -> list[bytes | str]:
    """XMP, the most trusted first. A RAW file may have a sidecar, and a packet among its TIFF tags."""
    packets = [file.info.get("xmp")]
    with contextlib.suppress(Exception):  # damaged EXIF
        packets.append(file.getexif().get(Base.XMLPacket))
    return list(dict.fromkeys(packet for packet in packets if packet and isinstance(packet, bytes | str)))


def _resolution(file: Image.Image) -> tuple[float, float] | None:
    """EXIF's or the format's own. Where they differ, one is usually a default that nobody chose."""
    invented = file.format == "JPEG" and file.info.get("jfif_unit") not in (1, 2)  # Pillow then gives EXIF's, or 72
    given = exif.resolution(file), None if invented else file.info.get("dpi")
    valid = [dpi for dpi in given if dpi and all(0 < each < math.inf for each in dpi)]
    chosen = min(valid, key=lambda dpi: round(dpi[0]) == _SCREEN_DPI, default=None)
    # PNG and BMP count whole dots to the metre, so 300 comes back as 299.9994.
    return chosen and (_tidied(chosen[0]), _tidied(chosen[1]))


def _tidied(dpi: float) -> float:
    return round(dpi) if abs(dpi - round(dpi)) < 0.013 else dpi
