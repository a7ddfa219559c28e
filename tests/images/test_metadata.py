import struct
from pathlib import Path

import pytest
from helpers import load, scene
from PIL import Image, ImageCms, IptcImagePlugin, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from style import formats
from style.images import decode, metadata
from style.images.metadata import iptc, xmp

formats.load_codec(formats.BY_EXTENSION[".heic"])

WITH_METADATA = ["jpg", "png", "webp", "tif", "avif", "heic"]
PACKET = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xap="http://ns.adobe.com/xap/1.0/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
  xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" xmlns:drone="http://www.dji.com/drone-dji/1.0/"
  xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" xap:Rating="4" exif:GPSLatitude="59,54.6N"
  photoshop:City="Oslo" drone:GpsLatitude="59.91" crs:RawFileName="/home/secret.nef"/>
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"
  xmlns:ext="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" GPano:ProjectionType="equirectangular"
  GPano:FullPanoWidthPixels="64" GPano:CroppedAreaTopPixels="8" GPano:PoseHeadingDegrees="90">
<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">© Åse &amp; 李</rdf:li></rdf:Alt></dc:rights>
<dc:subject><rdf:Bag><rdf:li>fjord</rdf:li><rdf:li>boat</rdf:li></rdf:Bag></dc:subject>
<ext:LocationShown><rdf:Bag><rdf:li ext:City="Bergen"/></rdf:Bag></ext:LocationShown>
<GPano:CroppedAreaImageWidthPixels>64</GPano:CroppedAreaImageWidthPixels>
</rdf:Description></rdf:RDF></x:xmpmeta>   <?xpacket end="w"?>\0""".encode()


@pytest.fixture
def copied(cli):
    def run(source, out, *flags):
        cli("generate", source, "--strength", 0, "-o", out, *flags)
        return load(out)

    return run


def texts(image):
    properties = xmp.parse(image.info["xmp"])
    return {name: "|".join(filter(str.strip, element.itertext())) for name, element in properties.items()}


def save_with_xmp(name, packet=PACKET):
    png = PngImagePlugin.PngInfo()
    png.add_itxt("XML:com.adobe.xmp", packet.rstrip(b"\0"))
    scene(64, 32).save(name, xmp=packet, pnginfo=png, tiffinfo={700: packet})


def save_with_iptc(fields, **options):
    block = b"".join(struct.pack(">BBBH", 0x1C, *key, len(value)) + value for *key, value in fields)
    scene(64, 32).save("a.jpg", extra=iptc.jpeg_segment(block), **options)


@pytest.mark.parametrize("extension", WITH_METADATA)
def test_rights_keywords_and_rating_survive_and_location_does_not(copied, extension):
    save_with_xmp(f"a.{extension}")
    result = copied(f"a.{extension}", f"b.{extension}")
    found = texts(result)
    assert (found["dc:rights"], found["dc:subject"], found["xmp:Rating"]) == ("© Åse & 李", "fjord|boat", "4")
    assert b"<GPano:ProjectionType>equirectangular<" in result.info["xmp"]
    for secret in (b"59,54", b"59.91", b"Oslo", b"Bergen", b"secret"):
        assert secret not in Path(f"b.{extension}").read_bytes()
    assert "sRGB" in ImageCms.getProfileDescription(ImageCms.core.profile_frombytes(result.info["icc_profile"]))


def test_keep_gps_keeps_location_in_every_block(copied):
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {GPS.GPSAreaInformation: b"Harbour"}
    save_with_iptc([(2, 92, b"Quay")], xmp=PACKET, exif=exif)
    copied("a.jpg", "with.jpg", "--keep_gps")
    copied("a.jpg", "without.jpg")
    for place in (b"Harbour", b"\x04Quay", b">Quay<", b"59,54.6N", b"Oslo", b"Bergen"):
        assert place in Path("with.jpg").read_bytes()
        assert place not in Path("without.jpg").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("extension", ["jpg", "tif", "webp"])
def test_iptc_is_kept_and_copied_into_xmp(copied, extension, encoding):
    fields = [(2, 80, "Åse".encode(encoding)), (2, 25, b"sea"), (2, 25, b"sky"), (2, 120, b"<a>\x07"), (2, 90, b"Oslo")]
    save_with_iptc([(1, 90, b"\x1b%G")] * (encoding == "utf-8") + fields)
    copied("a.jpg", "between.tif")
    result = copied("between.tif", f"b.{extension}")
    assert [texts(result)[f"dc:{name}"] for name in ("creator", "subject", "description")] == ["Åse", "sea|sky", "<a>"]
    assert b"Oslo" not in Path(f"b.{extension}").read_bytes()
    if extension != "webp":
        kept = IptcImagePlugin.getiptcinfo(result)
        assert (kept[2, 80], kept[2, 25]) == ("Åse".encode(encoding), [b"sea", b"sky"])


@pytest.mark.parametrize("extension", WITH_METADATA)
def test_exif_text_keeps_its_accents(copied, extension):
    exif = Image.Exif()
    exif.update({Base.Copyright: "© José".encode(), Base.XPKeywords: "båt\0".encode("utf-16-le")})
    scene(16, 16).save("a.jpg", exif=exif)
    copied("a.jpg", f"b.{extension}")
    assert "© José\0".encode() in Path(f"b.{extension}").read_bytes()
    assert "båt".encode("utf-16-le") in Path(f"b.{extension}").read_bytes()


def test_a_pngs_own_text_becomes_xmp(copied):
    png = PngImagePlugin.PngInfo()
    png.add_text("Copyright", "© Ann")
    scene(9, 9).save("a.png", pnginfo=png)
    assert texts(copied("a.png", "b.jpg"))["dc:rights"] == "© Ann"


@pytest.mark.parametrize("flags", [("--size", 32), ("--fit", "32x32")])
def test_a_panoramas_pixels_follow_its_size(copied, flags):
    save_with_xmp("a.jpg")
    found = texts(copied("a.jpg", "b.jpg", *flags))
    names = "FullPanoWidthPixels", "CroppedAreaImageWidthPixels", "CroppedAreaTopPixels", "PoseHeadingDegrees"
    assert [found[f"GPano:{name}"] for name in names] == ["32", "32", "4", "90"]


def dpi_of(image):
    exif = image.getexif()
    dpi = image.info.get("dpi") or (exif[Base.XResolution], exif[Base.YResolution])
    return tuple(round(float(each)) for each in dpi)


@pytest.mark.parametrize("extension", [*WITH_METADATA, "bmp"])
def test_resolution_is_kept_scaled_or_set(copied, extension):
    scene(64, 32).save("a.jpg", dpi=(300, 300))
    assert dpi_of(copied("a.jpg", f"b.{extension}")) == (300, 300)
    assert dpi_of(copied(f"b.{extension}", "c.jpg", "--size", 16)) == (75, 75)
    assert dpi_of(copied("a.jpg", f"d.{extension}", "--size", 16, "--dpi", 240)) == (240, 240)


def test_resolution_turns_with_the_photo_and_is_not_invented(copied):
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.XResolution: 100, Base.YResolution: 50, Base.ResolutionUnit: 3})
    scene(64, 32).save("a.jpg", exif=exif, dpi=(72, 72))
    assert dpi_of(copied("a.jpg", "b.jpg")) == (127, 254)
    exif = Image.Exif()
    exif[Base.Model] = "Box"
    scene(9, 9).save("c.jpg", exif=exif)
    scene(9, 9).save("c.tif")
    assert "dpi" not in copied("c.jpg", "d.png").info | copied("c.tif", "e.png").info


@pytest.mark.parametrize("packet", [PACKET[:700], b"<a>" * 5000 + b"</a>" * 5000, b"\xff\xfe"], ids=range(3))
def test_damaged_xmp_is_noted_and_the_photo_painted(cli, packet):
    scene(9, 9).save("a.jpg", xmp=packet)
    assert "damaged XMP" in cli("generate", "a.jpg", "--strength", 0).err
    assert load("out.jpg").size == (9, 9)


def test_what_a_format_cannot_hold_is_noted(cli):
    save_with_xmp("a.png", PACKET.replace(b"fjord", b"f" * 70_000))
    assert "dc:subject was dropped" in cli("generate", "a.png", "--strength", 0).err
    assert texts(load("out.jpg"))["dc:rights"] == "© Åse & 李"
    assert "BMP cannot hold" in cli("generate", "a.png", "--strength", 0, "-o", "b.bmp").err


def test_more_exif_than_jpeg_holds_loses_its_longest_values(copied):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.LensModel: "23mm", **{50_000 + n: "x" * 3000 for n in range(30)}}
    scene(8, 8).save("a.png", exif=exif)
    assert copied("a.png", "b.jpg", "--metadata", "all").getexif().get_ifd(IFD.Exif)[Base.LensModel] == "23mm"


@pytest.mark.parametrize(
    ("details", "level"), [({}, "default"), ({}, "none"), ({Base.DateTimeOriginal: "1"}, "default")]
)
def test_the_date_of_the_last_edit_is_kept_only_as_the_only_date(copied, details, level):
    exif = Image.Exif()
    exif.update({Base.DateTime: "2020:01:02 03:04:05", IFD.Exif: details})
    scene(8, 8).save("a.jpg", exif=exif)
    kept = copied("a.jpg", "b.jpg", "--metadata", level).getexif()
    assert (Base.DateTime in kept) == (level == "default" and not details)


@pytest.mark.parametrize("sidecar", ["a.jpg.xmp", "a.xmp", "a.XMP"])
def test_a_sidecar_counts_for_any_picture_and_wins(cli, copied, sidecar):
    save_with_xmp("a.jpg", PACKET.replace(b"dc:subject", b"dc:title"))
    Path(sidecar).write_bytes(PACKET.replace(b'Rating="4"', b'Rating="2"'))
    found = texts(copied("a.jpg", "b.jpg"))
    assert (found["xmp:Rating"], found["dc:subject"], found["dc:title"]) == ("2", "fjord|boat", "fjord|boat")
    for content in (b"", PACKET.replace(b'Rating="4"', b'Rating="1"').decode().encode("utf-16")):
        Path(sidecar).write_bytes(content)
        assert not cli("generate", "a.jpg", "-o", "c.jpg", "--strength", 0).err
    assert texts(load("c.jpg"))["xmp:Rating"] == "1"
    Path(sidecar).write_bytes(PACKET[:700])
    assert f"{sidecar} is damaged".lower() in cli("generate", "a.jpg", "--strength", 0).err.lower()


@pytest.mark.parametrize("sidecar", ["a.jpg.json", "a.jpg.supplemental-metadata.json"])
def test_google_takeout_gives_a_date_and_a_caption(copied, sidecar):
    scene(9, 9).save("a.jpg")
    Path(sidecar).write_text('{"photoTakenTime": {"timestamp": "1500000000"}, "description": "Quay"}')
    result = copied("a.jpg", "b.jpg")
    assert result.getexif().get_ifd(IFD.Exif)[Base.DateTimeOriginal] == "2017:07:14 02:40:00"
    assert texts(result)["dc:description"] == "Quay"
    Path(sidecar).write_text('["another program"]')
    assert not copied("a.jpg", "c.jpg").getexif()


@pytest.mark.parametrize(
    ("change", "expected"),
    [((b"", b""), True), ((b'WidthPixels="64"', b'WidthPixels="99"'), False), ((b"equi", b""), False)],
)
def test_only_a_closed_panorama_is_360(change, expected):
    save_with_xmp("a.jpg", PACKET.replace(*change))
    with decode.opened(Path("a.jpg")) as file:
        assert metadata.read(file, Path("a.jpg")).is_360 == expected
