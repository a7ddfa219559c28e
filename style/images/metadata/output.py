"""What an output carries beside its pixels: EXIF, XMP, IPTC, its resolution and the record of its settings."""

from dataclasses import dataclass, field
from typing import Any

from PIL import PngImagePlugin
from PIL.ExifTags import Base

from style.formats import Format
from style.images.colour import srgb_profile
from style.images.metadata import exif, iptc, xmp
from style.images.readers.base import Tags

_LONGEST_JPEG_XMP = 65_504


@dataclass
class Metadata:
    settings: str = ""  # from `pipeline.record`
    tags: Tags = field(default_factory=dict)
    properties: xmp.Properties = field(default_factory=dict)
    iptc_block: bytes = b""
    dpi: tuple[float, float] | None = None
    notes: list[str] = field(default_factory=list)  # on what was to be kept, and could not be

    def packet(self) -> bytes:
        own = {xmp.SETTINGS: xmp.new_property(xmp.SETTINGS, [self.settings])} if self.settings else {}
        return xmp.to_bytes(self.properties | own) if self.properties or own else b""

    def trim_for(self, target: Format, name: str) -> None:
        """Drops what `target` cannot hold, with a note that calls the source `name`."""
        if not target.tags and (
            self.properties.keys() & {"dc:creator", "dc:rights"}
            or any(exif.text(self.tags, tag) for tag in (Base.Artist, Base.Copyright))
        ):
            self.notes.append(
                f"{name} names an author or rights, which {target.name} cannot hold. PNG would keep them."
            )
        while target.name == "JPEG" and self.properties and len(self.packet()) > _LONGEST_JPEG_XMP:
            largest = max(self.properties, key=lambda key: len(xmp.to_bytes({key: self.properties[key]})))
            del self.properties[largest]
            self.notes.append(f"{name} has more XMP than JPEG holds, so {largest} was dropped. PNG would keep it.")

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
