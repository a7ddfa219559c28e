"""All that a source says about itself, in its own blocks and in its sidecars."""

import contextlib
import json
import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image
from PIL.ExifTags import IFD, Base

from style.errors import named, reason, shown
from style.formats import Format
from style.images import decode
from style.images.metadata import exif, iptc, lists, xmp
from style.images.metadata.output import Metadata
from style.images.readers.base import MAX_METADATA_BYTES, Size, Tags, exif_tags
from style.images.sidecars import sidecars_of
from style.options import OutputOptions
from style.system.files import long_path

_PNG_TEXTS = {"Author": "dc:creator", "Copyright": "dc:rights", "Title": "dc:title", "Description": "dc:description"}
_SCREEN_DPI = 72  # what programs write when they know no better
_HALF_A_DOT = 0.013  # to the metre, in dots per inch
_LOST = "so what only that held, such as keywords or rights, was dropped"


@dataclass
class Original:
    path: Path
    size: Size  # upright
    tags: Tags = field(default_factory=dict)
    properties: xmp.Properties = field(default_factory=dict)
    iptc_fields: iptc.Fields = field(default_factory=list)
    dpi: tuple[float, float] | None = None
    notes: list[str] = field(default_factory=list)  # on what could not be read

    @property
    def is_360(self) -> bool:
        """Whether it is a panorama whose left and right edges meet."""
        projection, shown_width, full_width = (
            xmp.texts_of(self.properties, f"GPano:{name}")
            for name in ("ProjectionType", "CroppedAreaImageWidthPixels", "FullPanoWidthPixels")
        )
        closed = shown_width == full_width if shown_width and full_width else abs(self.size[0] - 2 * self.size[1]) <= 1
        return closed and projection in (["equirectangular"], ["cylindrical"])

    def for_output(self, size: Size, target: Format, output: OutputOptions, settings: str) -> Metadata:
        """What a painted copy of this size and format carries. `settings` is its record."""
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        filter = lists.TagFilter(output)
        result = Metadata(
            tags=exif.filter_tags(self.tags, filter),
            properties=xmp.with_panorama_scaled(xmp.filter_properties(self.properties, filter), across, down),
            iptc_block=iptc.to_bytes(self.iptc_fields, filter),
            notes=self.notes_for(filter),
        )
        if output.metadata != "none":
            result.settings = settings
            if self.dpi:
                x, y = (min(max(round(each * max(size) / max(self.size), 2), 1), 65_535) for each in self.dpi)
                result.dpi = x, y
        if output.dpi:
            result.dpi = output.dpi, output.dpi
        result.trim_for(target, shown(self.path))
        return result

    def notes_for(self, filter: lists.TagFilter) -> list[str]:
        """Says what an output lacks although it is on a list, once `filter` has chosen for it."""
        dropped = f"{shown(self.path)} has a position in a caption, keyword or comment, so that is left out."
        notes = [f"{dropped} {named('keep_gps')} would keep it."] if filter.dropped_text else []
        return notes if filter.level == "none" else self.notes + notes

    def add_xmp(self, packets: list[bytes | str]) -> None:
        """Adds its own packets, the most trusted last, and then its sidecars."""
        for packet in packets:
            try:
                self.properties |= xmp.parse(packet)
            except ValueError:
                self.notes = [f"{shown(self.path)} has damaged XMP, {_LOST}."]
        for sidecar in reversed(sidecars_of(self.path)):
            self._add_sidecar(sidecar)

    def _add_sidecar(self, sidecar: Path) -> None:
        try:
            with open(long_path(sidecar), "rb") as file:
                content = file.read(MAX_METADATA_BYTES)
            if sidecar.suffix == ".json":
                self._add_takeout(content)
            elif content:
                self.properties |= xmp.parse(content)
        except OSError as error:
            self.notes.append(f"cannot read {shown(sidecar)} ({reason(error)}), {_LOST}.")
        except ValueError:
            limit = f"{MAX_METADATA_BYTES >> 20} MB"
            self.notes.append(f"{shown(sidecar)} is damaged or larger than {limit}, {_LOST}.")

    def _add_takeout(self, content: bytes) -> None:
        """Takes the date and caption from Google Takeout's JSON, where the photo has none. Other JSON has no effect."""
        with contextlib.suppress(ValueError, LookupError, TypeError, OverflowError, OSError, RecursionError):
            facts = json.loads(content)
            taken = datetime.fromtimestamp(int(facts["photoTakenTime"]["timestamp"]), UTC)
            details = self.tags.setdefault(IFD.Exif, {})
            if Base.DateTimeOriginal not in details:
                details |= {Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}", Base.OffsetTimeOriginal: "+00:00"}
            if facts["description"]:
                self.properties.setdefault("dc:description", xmp.new_property("dc:description", [facts["description"]]))


def read(file: Image.Image, path: Path) -> Original:
    """Reads the metadata of a file that `decode.opened` gave. Call it before decoding, which may change the size."""
    original = Original(path, decode.upright_size(file, path), exif_tags(file))
    in_jpeg = file.info.get("photoshop", {}).get(iptc.RESOURCE, b"")
    original.iptc_fields = iptc.parse(file.info.get("iptc") or in_jpeg)
    texts = {name: xmp.new_property(name, [file.info[key]]) for key, name in _PNG_TEXTS.items() if file.info.get(key)}
    original.properties = texts | iptc.to_xmp(original.iptc_fields)
    original.add_xmp(_packets(file, original.tags))
    if dpi := _resolution(file, original.tags):
        original.dpi = dpi[::-1] if original.tags.get(Base.Orientation) in (5, 6, 7, 8) else dpi
    return original


def settings_of(file: Image.Image) -> str:
    """What was written as `Metadata.settings`, if anything."""
    for packet in _packets(file, exif_tags(file)):
        with contextlib.suppress(ValueError, KeyError):
            return xmp.parse(packet)[xmp.SETTINGS].text or ""
    return file.info.get("comment", b"").decode("latin-1") if file.format == "GIF" else ""


def _packets(file: Image.Image, tags: Tags) -> list[bytes | str]:
    """XMP, the most trusted last."""
    packets = tags.get(Base.XMLPacket), file.info.get("xmp")
    return [packet for packet in packets if packet and isinstance(packet, bytes | str)]


def _resolution(file: Image.Image, tags: Tags) -> tuple[float, float] | None:
    """EXIF's or the format's own. Where they differ, one is usually a default that nobody chose."""
    invented = file.format == "JPEG" and file.info.get("jfif_unit") not in (1, 2)  # Pillow then gives EXIF's, or 72
    given = exif.resolution(tags), None if invented else file.info.get("dpi")
    valid = [dpi for dpi in given if dpi and all(0 < each < math.inf for each in dpi)]
    chosen = min(valid, key=lambda dpi: round(dpi[0]) == _SCREEN_DPI, default=None)
    # PNG and BMP count whole dots to the metre, so 300 comes back as 299.9994.
    return chosen and tuple(round(each) if abs(each - round(each)) < _HALF_A_DOT else each for each in chosen)
