"""Reads and writes XMP."""

import codecs
import contextlib
import copy
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from style.images.metadata import lists

Properties = dict[str, Element]  # by names such as "dc:rights"

SETTINGS = "chainerStyle:Settings"
_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "plus": "http://ns.useplus.org/ldf/xmp/1.0/",
    "cc": "http://creativecommons.org/ns#",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "chainerStyle": "urn:chainer-style:xmp/",
}
_PREFIXES = {uri: prefix for prefix, uri in _NAMESPACES.items()}
_ARRAYS = {"dc:creator": "Seq", "dc:subject": "Bag", "dc:title": "Alt", "dc:rights": "Alt", "dc:description": "Alt"}
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_STRUCTURE = {f"rdf:{name}" for name in ("Alt", "Bag", "Seq", "li", "Description", "value", "parseType", "resource")}
_DEEPEST = 50  # elements within elements; a list of structures needs 7

for _prefix, _uri in _NAMESPACES.items():  # some viewers look for GPano by its prefix
    ElementTree.register_namespace(_prefix, _uri)


def parse(packet: bytes | str) -> Properties:
    """The properties in known namespaces. Raises ValueError if the packet is damaged."""
    if isinstance(packet, bytes) and packet.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        packet = packet.decode("utf-16")  # or its zero bytes would be taken for padding
    try:
        root = ElementTree.fromstring(packet.strip("\0 \r\n") if isinstance(packet, str) else packet.strip(b"\0 \r\n"))
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(error) from error
    level = [root]
    for _ in range(_DEEPEST):
        level = [child for element in level for child in element]
    if level:
        raise ValueError("it is nested too deep")
    found: Properties = {}
    for description in next(root.iter(_tag("rdf:RDF")), ()):
        for tag, value in description.attrib.items():  # the short form of a simple property
            SubElement(description, tag).text = value
        for element in description:
            if name := _name(element.tag):
                found.setdefault(name, element)
    return found


def filter_properties(properties: Properties, filter: lists.TagFilter) -> Properties:
    """The properties that may leave with the picture, each with only those of its fields that may."""

    def pruned(element: Element, field: str) -> Element | None:
        """`field` names the nearest element around it that is no mere list or structure."""
        field = field if _name(element.tag) in _STRUCTURE else _name(element.tag)
        if not filter.allows(lists.XMP, field, element.text):
            return None
        if lists.XMP.position.match(field):
            return element
        result = Element(element.tag)
        result.text = element.text
        for tag, value in element.items():
            if filter.allows(lists.XMP, field if tag == _LANGUAGE or _name(tag) in _STRUCTURE else _name(tag), value):
                result.set(tag, value)
        result.extend(kept for child in element if (kept := pruned(child, field)) is not None)
        return result

    return {name: kept for name, element in properties.items() if (kept := pruned(element, name)) is not None}


def new_property(name: str, texts: list[str]) -> Element:
    """A property with these values, of which a simple property takes the first."""
    element, kind = Element(_tag(name)), _ARRAYS.get(name)
    texts = [re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", text) for text in texts]  # not in XML
    if not kind:
        element.text = texts[0]
        return element
    array = SubElement(element, _tag(f"rdf:{kind}"))
    for text in texts[:1] if kind == "Alt" else texts:
        SubElement(array, _tag("rdf:li"), {_LANGUAGE: "x-default"} if kind == "Alt" else {}).text = text
    return element


def texts_of(properties: Properties, name: str) -> list[str]:
    """A property's values. Of translations, only the first."""
    texts = [text.strip() for text in properties[name].itertext() if text.strip()] if name in properties else []
    return texts[:1] if _ARRAYS.get(name) == "Alt" else texts


def with_panorama_scaled(properties: Properties, across: float, down: float) -> Properties:
    """GPano places a picture on its sphere in pixels, which must follow the picture's size."""
    result = dict(properties)
    for name, element in properties.items():
        if found := re.fullmatch("GPano:(?:Cropped|FullPano|LargestValid).*?(Width|Left|Height|Top).*", name):
            scale = across if found[1] in ("Width", "Left") else down
            with contextlib.suppress(ValueError, OverflowError):
                result[name] = new_property(name, [str(round(float(element.text or "") * scale))])
    return result


def to_bytes(properties: Properties) -> bytes:
    root = Element(_tag("x:xmpmeta"))
    description = SubElement(SubElement(root, _tag("rdf:RDF")), _tag("rdf:Description"), {_tag("rdf:about"): ""})
    for element in map(copy.copy, properties.values()):
        element.tail = "\n"
        description.append(element)
    body = ElementTree.tostring(root, "unicode")
    return f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n{body}\n<?xpacket end="w"?>'.encode()


def _name(tag: str) -> str:
    """Undoes `_tag`. Empty for an unknown namespace."""
    uri, _, local = tag[1:].partition("}")
    return f"{_PREFIXES[uri]}:{local}" if uri in _PREFIXES else ""


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"
