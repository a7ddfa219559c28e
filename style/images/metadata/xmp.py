"""Reads and writes XMP, and chooses the properties that a painted copy keeps."""

import contextlib
import copy
import re
from fnmatch import fnmatchcase
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

Properties = dict[str, Element]  # by names such as "dc:rights"

SETTINGS = "chainerStyle:Settings"
_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "exif": "http://ns.adobe.com/exif/1.0/",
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
# Only what is listed is kept, since the rest may hold a location, a preview, local paths or edits already applied.
_KEPT = """dc:creator dc:contributor dc:publisher dc:rights dc:title dc:description dc:subject xmp:Rating xmp:Label
    xmp:CreateDate xmpRights:* exif:DateTimeOriginal photoshop:AuthorsPosition photoshop:CaptionWriter photoshop:Credit
    photoshop:DateCreated photoshop:Headline photoshop:Instructions photoshop:Source photoshop:TransmissionReference
    lr:hierarchicalSubject Iptc4xmpCore:CreatorContactInfo Iptc4xmpCore:*Accessibility Iptc4xmpExt:PersonInImage
    Iptc4xmpExt:Event plus:* cc:* MicrosoftPhoto:Rating GPano:*""".split()
_LOCATION = """exif:GPS* photoshop:City photoshop:State photoshop:Country Iptc4xmpCore:Location Iptc4xmpCore:CountryCode
    Iptc4xmpExt:Location*""".split()
_ARRAYS = {"dc:creator": "Seq", "dc:subject": "Bag", "dc:title": "Alt", "dc:rights": "Alt", "dc:description": "Alt"}
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"

for _prefix, _uri in _NAMESPACES.items():  # some viewers look for GPano by its prefix
    ElementTree.register_namespace(_prefix, _uri)


def parse(packet: bytes | str) -> Properties:
    """The properties in known namespaces. Raises ValueError if the packet is damaged."""
    try:
        root = ElementTree.fromstring(packet.strip("\0 \r\n") if isinstance(packet, str) else packet.strip(b"\0 \r\n"))
        ElementTree.tostring(root)  # fails if it is nested too deep to be written again
    except (ElementTree.ParseError, RecursionError, LookupError) as error:
        raise ValueError(error) from error
    found: Properties = {}
    for description in next(root.iter(_tag("rdf:RDF")), ()):
        for tag, value in description.attrib.items():  # the short form of a simple property
            SubElement(description, tag).text = value
        for element in description:
            uri, _, name = element.tag[1:].partition("}")
            if uri in _PREFIXES:
                found.setdefault(f"{_PREFIXES[uri]}:{name}", element)
    return found


def kept(properties: Properties, keep_gps: bool) -> Properties:
    patterns = [*_KEPT, *(_LOCATION if keep_gps else ())]
    return {name: value for name, value in properties.items() if any(fnmatchcase(name, each) for each in patterns)}


def made(name: str, texts: list[str]) -> Element:
    """A property with these values, of which a simple property takes the first."""
    element, kind = Element(_tag(name)), _ARRAYS.get(name)
    texts = [re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", text) for text in texts]  # XML cannot hold these
    if not kind:
        element.text = texts[0]
        return element
    array = SubElement(element, _tag(f"rdf:{kind}"))
    for text in texts[:1] if kind == "Alt" else texts:
        SubElement(array, _tag("rdf:li"), {_LANGUAGE: "x-default"} if kind == "Alt" else {}).text = text
    return element


def with_panorama_scaled(properties: Properties, across: float, down: float) -> Properties:
    """GPano places a picture on its sphere in pixels, which must follow the picture's size."""
    result = dict(properties)
    for name, element in properties.items():
        if found := re.fullmatch("GPano:(?:Cropped|FullPano|LargestValid).*?(Width|Left|Height|Top).*", name):
            scale = across if found[1] in ("Width", "Left") else down
            with contextlib.suppress(ValueError, OverflowError):
                result[name] = made(name, [str(round(float(element.text or "") * scale))])
    return result


def to_bytes(properties: Properties) -> bytes:
    root = Element(_tag("x:xmpmeta"))
    description = SubElement(SubElement(root, _tag("rdf:RDF")), _tag("rdf:Description"), {_tag("rdf:about"): ""})
    for element in map(copy.copy, properties.values()):
        element.tail = "\n"
        description.append(element)
    body = ElementTree.tostring(root, "unicode")
    return f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n{body}\n<?xpacket end="w"?>'.encode()


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"
