"""Fills every field of a photo with a marked value, and looks for the marks in the bytes of its painted copy."""

import re
import struct
from pathlib import Path

import pytest
from helpers import load, scene
from PIL import Image, PngImagePlugin, TiffTags
from PIL.ExifTags import GPS, IFD, Base

from style import formats
from style.images.metadata import iptc, lists, xmp

formats.load_codec(formats.BY_EXTENSION[".heic"])

FIRST = """Artist Copyright ImageDescription Make Model XPTitle XPAuthor XPKeywords XPSubject XPComment DateTime
    Software HostComputer DocumentName PageName ProcessingSoftware CameraSerialNumber OriginalRawFileName""".split()
DETAILS = [tag.name for tag in Base if tag >= Base.DateTimeOriginal and tag < Base.DNGVersion]
DETAILS = [name for name in DETAILS if name[:2] != "XP" and "Offset" not in name[-6:] and name != "ColorSpace"]
SIMPLE = """dc:creator dc:rights dc:title dc:description dc:subject dc:contributor dc:publisher dc:source dc:identifier
    dc:coverage xmp:Rating xmp:Label xmp:CreateDate xmp:CreatorTool xmp:Nickname xmp:Thumbnails xmpRights:UsageTerms
    cc:license photoshop:Credit photoshop:Source photoshop:Headline photoshop:Instructions photoshop:CaptionWriter
    photoshop:AuthorsPosition photoshop:TransmissionReference photoshop:City photoshop:State photoshop:Country
    photoshop:History exif:GPSLatitude exif:UserComment exif:ImageUniqueID exifEX:BodySerialNumber tiff:Model
    Iptc4xmpCore:Location Iptc4xmpExt:PersonInImage Iptc4xmpExt:Event Iptc4xmpExt:ModelAge plus:ModelReleaseID
    GPano:ProjectionType other:Title""".split()
NESTED = {
    "Iptc4xmpCore:CreatorContactInfo": "CiUrlWork CiEmailWork CiAdrExtadr CiAdrCity CiTelWork",
    "plus:Licensor": "LicensorName LicensorURL LicensorStreetAddress LicensorTelephone1",
    "Iptc4xmpExt:LocationShown": "Sublocation",
}

KEPT = """Artist Copyright ImageDescription Make Model XPTitle XPAuthor XPKeywords XPSubject DateTimeOriginal
    DateTimeDigitized OffsetTimeOriginal OffsetTimeDigitized SubsecTimeOriginal SubsecTimeDigitized LensMake LensModel
    LensSpecification FocalLength FocalLengthIn35mmFilm ShutterSpeedValue ApertureValue ExposureBiasValue ExposureMode
    MeteringMode Flash WhiteBalance
    dc-creator dc-rights dc-title dc-description dc-subject xmp-Rating xmp-Label xmp-CreateDate xmpRights-UsageTerms
    cc-license photoshop-Credit photoshop-Source photoshop-Headline tiff-Model GPano-ProjectionType CiUrlWork
    CiEmailWork LicensorName LicensorURL"""
KEPT_IPTC = "iptc5 iptc25 iptc55 iptc60 iptc80 iptc105 iptc110 iptc115 iptc116 iptc120"
POSITION = """GPSAreaInformation GPSMapDatum exif-GPSLatitude photoshop-City photoshop-State photoshop-Country
    Iptc4xmpCore-Location Sublocation iptc90 iptc92 iptc95 iptc100 iptc101 nested-GPS"""
ONLY_WITH_ALL = """BodySerialNumber LensSerialNumber CameraOwnerName ImageUniqueID UserComment SubjectLocation XPComment
    Iptc4xmpExt-PersonInImage CiAdrExtadr CiTelWork LicensorStreetAddress photoshop-Instructions iptc118"""
NEVER = "MakerNote Software HostComputer xmp-Thumbnails photoshop-History other-Title nested-other comment trailer"


def mark(name):
    return f"MARK.{name.replace(':', '-')}."


def marks_in(path):
    return {each.decode() for each in re.findall(rb"MARK\.([\w-]+)\.", Path(path).read_bytes())}


def marked_exif():
    def value(tag, directory=None):
        is_bytes = TiffTags.lookup(tag, directory).type in (TiffTags.BYTE, TiffTags.UNDEFINED)
        return mark(tag.name).encode() if is_bytes else mark(tag.name)

    exif = Image.Exif()
    exif.update({Base[name]: value(Base[name]) for name in FIRST})
    exif[IFD.Exif] = {Base[name]: value(Base[name], IFD.Exif) for name in DETAILS}
    exif[IFD.GPSInfo] = {tag: value(tag, IFD.GPSInfo) for tag in (GPS.GPSAreaInformation, GPS.GPSMapDatum)}
    return exif.tobytes()


def marked_xmp():
    body = "".join(f"<{name}>{mark(name)}</{name}>" for name in SIMPLE)
    for name, fields in NESTED.items():
        prefix = name.partition(":")[0]
        first, *rest = [(f"{prefix}:{field}", mark(field)) for field in fields.split()][::-1]
        inner = "".join(f"<{field}>{text}</{field}>" for field, text in rest)
        if prefix == "plus":
            inner += (
                f"<other:X>{mark('nested-other')}</other:X><exif:GPSAltitude>{mark('nested-GPS')}</exif:GPSAltitude>"
            )
        body += f'<{name}><rdf:Description {first[0]}="{first[1]}">{inner}</rdf:Description></{name}>'
    spaces = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in (xmp._NAMESPACES | {"other": "urn:other"}).items())
    return f"<x:xmpmeta {spaces}><rdf:RDF><rdf:Description>{body}</rdf:Description></rdf:RDF></x:xmpmeta>".encode()


def save_marked(name):
    texts = [mark(f"iptc{dataset}").encode() for dataset in range(1, 256)]
    block = b"".join(struct.pack(">BBBH", 0x1C, 2, n, len(text)) + text for n, text in enumerate(texts, 1))
    png = PngImagePlugin.PngInfo()
    png.add_itxt("XML:com.adobe.xmp", marked_xmp())
    png.add_text("parameters", mark("comment"))
    blocks = {"exif": marked_exif(), "xmp": marked_xmp(), "comment": mark("comment"), "dpi": (300, 300)}
    frames = {"save_all": True, "append_images": [scene(16, 16, 1)]} if name.startswith("moving") else {}
    scene(16, 16).save(name, extra=iptc.jpeg_segment(block), pnginfo=png, **blocks, **frames)
    with open(name, "ab") as file:  # where a phone puts a motion photo's clip
        file.write(struct.pack(">I4s", 8 + len(mark("trailer")), b"free") + mark("trailer").encode())
    return name


@pytest.fixture
def marks(cli):
    def run(source, out, *flags):
        cli("generate", save_marked(source), "--strength", 0, "-o", out, *flags)
        return marks_in(out)

    return run


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tif", "avif", "heic", "gif", "bmp"])
def test_each_format_keeps_just_what_is_listed(marks, ending):
    expected = KEPT.split() + KEPT_IPTC.split() * (ending in ("jpg", "tif"))
    assert marks("a.jpg", f"b.{ending}") == set(expected if ending not in ("gif", "bmp") else ())
    assert marks("a.jpg", f"c.{ending}", "--metadata", "none") == set()
    assert b"chainer-style" not in Path(f"c.{ending}").read_bytes()
    bare = load(f"c.{ending}")
    assert ("icc_profile" in bare.info, bare.info.get("dpi", (0,))[0] < 2) == (ending not in ("gif", "bmp"), True)


@pytest.mark.parametrize("source", ["a.png", "a.webp", "a.avif", "a.heic", "moving.webp", "moving.png", "moving.avif"])
def test_so_does_a_copy_of_each_kind_of_source(marks, source):
    assert marks(source, f"b{Path(source).suffix}") == set(KEPT.split())


def test_all_keeps_more_but_no_position(marks):
    found = marks("a.jpg", "b.jpg", "--metadata", "all")
    assert found >= {*KEPT.split(), *KEPT_IPTC.split(), *ONLY_WITH_ALL.split()}
    assert not found & {*POSITION.split(), *NEVER.split()}
    assert marks("a.jpg", "c.jpg", "--metadata", "all", "--keep_gps") == found | set(POSITION.split())


def test_keep_gps_adds_only_the_position(marks):
    assert marks("a.jpg", "b.jpg", "--keep_gps") == {*KEPT.split(), *KEPT_IPTC.split(), *POSITION.split()}


def test_a_sidecar_passes_the_same_lists(cli):
    scene(8, 8).save("a.bmp")
    Path("a.xmp").write_bytes(marked_xmp())
    cli("generate", "a.bmp", "--strength", 0, "-o", "b.png")
    assert marks_in("b.png") == {name for name in KEPT.split() if mark(name).encode() in marked_xmp()}


def test_coordinates_in_a_caption_or_keyword_go_with_a_note(cli):
    exif = Image.Exif()
    exif[Base.ImageDescription] = '{"MAPLatitude": 48.8577}'
    exif[IFD.Exif] = {Base.UserComment: b"UNICODE\0" + "48.8577, 2.2950".encode("utf-16-le")}
    packet = xmp.to_bytes({"dc:subject": xmp.new_property("dc:subject", ["tower", "geo:lat=48.8577"])})
    scene(8, 8).save("a.jpg", exif=exif, xmp=packet)
    assert "has a position in a caption" in cli("generate", "a.jpg", "--metadata", "all", "--strength", 0).err
    written = Path("out.jpg").read_bytes().replace(b"\0", b"")
    assert (b"tower" in written, written.count(b"48.8577")) == (True, 0)
    assert not cli("generate", "a.jpg", "-o", "b.jpg", "--metadata", "all", "--keep_gps", "--strength", 0).err
    assert Path("b.jpg").read_bytes().replace(b"\0", b"").count(b"48.8577") == 3


def test_a_position_in_degrees_goes_from_blocks_that_are_not_in_utf_8(cli):
    place, exif = "48°51'27.7\"N 2°17'42.0\"E", Image.Exif()
    exif[Base.XPTitle] = place.encode("utf-16-le")  # as Windows writes it
    caption = struct.pack(">BBBH", 0x1C, 2, 120, len(place)) + place.encode("cp1252")
    scene(8, 8).save("a.jpg", exif=exif, extra=iptc.jpeg_segment(caption))
    assert "has a position in a caption" in cli("generate", "a.jpg", "--strength", 0).err
    assert b"51'27.7" not in Path("out.jpg").read_bytes().replace(b"\0", b"")


@pytest.mark.parametrize(
    "text",
    [
        "[latitude: -33.856] [longtitude: 151.215]",
        "F/2.8, GPS (2.295, 48.857, 19), D 24.26m",
        "HOME(W: 73.985, N: 40.748)",
        "$GPRMC,123519,A,4807.038,N,01131.000,E",
        "N48.85770 E002.29500 45km/h",
        "+48.8577+002.2950/",
        "48°51'27.7\"N 2°17'42.0\"E",
        "N 48° 51.462",
        "N48 07.404 E11 39.259",
        "48.123N, 11.654E",
        "lat: 48,12345 lon: 11,65432",
        "48 deg 7' 24.44\" N, 11 deg 39' 15.56\" E",
        "geo:48.123,11.654",
        "48.123° N, 11.654° E",
    ],
)
def test_ways_of_writing_a_position(text):
    as_pillow_reads_it, as_comment = text.encode().decode("latin-1"), b"UNICODE\0" + text.encode("utf-16-be")
    encoded = [text.encode(encoding) for encoding in ("utf-8", "cp1252", "utf-16-le")]
    for value in text, as_pillow_reads_it, *encoded, as_comment, b"ASCII\0\0\0" + text.encode():
        assert lists.has_coordinates(value), value


@pytest.mark.parametrize(
    "text",
    [
        "The GPS says turn left.",
        "Latitude 48 is far north",
        "It is 25°C at 10.30",
        "Flat 12.500",
        "S01 E02, 1,000,000 views",
        "Series S2024 E11",
        "f/2.8, 1.5 s, 24.0 mm",
    ],
)
def test_ordinary_words_are_no_position(text):
    assert not lists.has_coordinates(text)
