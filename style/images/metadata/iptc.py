"""Reads and writes IPTC's older block (IIM), which agencies' software still reads. Pillow cannot write it."""

import struct

from style.images.metadata import lists, xmp

Fields = list[tuple[int, int, bytes]]  # record, dataset and value

RESOURCE = 0x0404  # the block's number among Photoshop's resources
_CHARACTER_SET, _UTF_8 = (1, 90), b"\x1b%G"
# The datasets of record 2 that have a twin in XMP.
_TWINS = {
    5: "dc:title",
    25: "dc:subject",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
# Those whose values differ in form, with the property whose fate they share.
_COUSINS = {55: "photoshop:DateCreated", 60: "photoshop:DateCreated", 118: "Iptc4xmpCore:CiAdrExtadr"}
_VERSION, _DATE = (2, 0), (2, 55)
_LONGEST_SEGMENT = 65_000


def parse(block: bytes) -> Fields:
    """The fields up to the first that is damaged."""
    fields, start = [], 0
    while len(block) >= start + 5 and block[start] == 0x1C:
        record, dataset, length = struct.unpack_from(">xBBH", block, start)
        start += 5
        if length & 0x8000:  # the length's own length
            start, length = start + (length & 0x7FFF), int.from_bytes(block[start : start + (length & 0x7FFF)])
        elif start + length <= len(block):
            fields.append((record, dataset, block[start : start + length]))
        start += length
    return fields


def to_xmp(fields: Fields) -> xmp.Properties:
    encoding = "utf-8" if (*_CHARACTER_SET, _UTF_8) in fields else "cp1252"
    texts: dict[str, list[str]] = {}
    for record, dataset, value in fields:
        if record == 2 and dataset in _TWINS and value:
            texts.setdefault(_TWINS[dataset], []).append(value.decode(encoding, "replace"))
        elif (record, dataset) == _DATE and len(value) == 8 and value.isdigit():
            texts[_COUSINS[dataset]] = [b"-".join([value[:4], value[4:6], value[6:]]).decode()]
    return {name: xmp.new_property(name, values) for name, values in texts.items()}


def to_bytes(fields: Fields, filter: lists.TagFilter) -> bytes:
    """A block of the fields that may leave with the picture. Empty if there are none, or too many for JPEG."""
    names = {(2, dataset): name for dataset, name in (_TWINS | _COUSINS).items()}
    kept = [field for field in fields if filter.allows(lists.XMP, names.get(field[:2], ""), field[2])]
    if not kept:
        return b""
    kept[:0] = [field for field in fields if field[:2] in (_CHARACTER_SET, _VERSION)]
    block = b"".join(struct.pack(">BBBH", 0x1C, record, dataset, len(value)) + value for record, dataset, value in kept)
    return block if len(block) <= _LONGEST_SEGMENT else b""


def jpeg_segment(block: bytes) -> bytes:
    """APP13, which holds the block as a Photoshop resource."""
    body = b"Photoshop 3.0\0" + struct.pack(">4sHHI", b"8BIM", RESOURCE, 0, len(block)) + block + bytes(len(block) % 2)
    return struct.pack(">HH", 0xFFED, 2 + len(body)) + body
