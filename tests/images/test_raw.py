import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import largest_difference, load, scene
from images.samples import COLOURS, SCENE, encoded, read, write_dng
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from style.images.readers import raw_tags
from style.images.readers.base import XMP_BOX


def test_raw_has_the_cameras_white_balance_and_orientation():
    write_dng("a.dng")
    write_dng("turned.tif", 6)
    assert largest_difference(read("a.dng")[32, 8::16], COLOURS) <= 6
    assert largest_difference(read("turned.tif")[8::16, 32], COLOURS) <= 6
    assert largest_difference(read(Path("turned.tif").read_bytes(), 48)[4::8, 16], COLOURS) <= 8


def test_raw_and_its_twin_give_two_outputs_with_camera_data_and_the_sidecars_rating(cli):
    Path("shoot").mkdir()
    write_dng("shoot/a.DNG", 6)
    scene(9, 9).save("shoot/a.jpg")
    Path("shoot/a.xmp").write_text(
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="http://ns.adobe.com/xap/1.0/">'
        '<r:Description x:Rating="4"/></r:RDF>'
    )
    cli("generate", "shoot", "--strength", 0)
    result = load("out/a.DNG.jpg")
    assert (load("out/a.jpg").size, result.size) == ((9, 9), (64, 96))
    assert (result.getexif()[Base.Model], Base.Orientation in result.getexif()) == ("Box", False)
    assert b"<xmp:Rating>4<" in result.info["xmp"]


BACKLIT = np.vstack([SCENE, np.full((8, 96, 3), 700)])  # a window, over eight times as bright as white


def test_a_raw_file_takes_the_tones_of_its_preview():
    punchy = (255 * (BACKLIT.clip(0, 255) / 255) ** 1.4).astype("u1")
    found = read(write_dng("a.dng", levels=BACKLIT, white=6000, preview=punchy))
    assert largest_difference(found[32, 8::16], punchy[32, 8::16]) <= 8


@pytest.mark.parametrize("preview", [None, np.zeros_like(SCENE)], ids=["none", "blank"])
def test_without_a_preview_it_follows_its_baseline_exposure(preview):
    write_dng("a.dng", levels=BACKLIT, white=8191, preview=preview, more_tags=[(50730, "2i", 1, (3, 1))])
    assert largest_difference(read("a.dng")[32, 8::16], COLOURS) <= 8


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_the_cameras_crop_is_applied(orientation, turns):
    write_dng("a.dng", orientation, more_tags=[(50719, "H", 2, (32, 4)), (50720, "H", 2, (64, 56))])
    for longest, step in ((None, 16), (32, 8)):
        found = np.rot90(read("a.dng", longest), -turns)
        assert found.shape == (3.5 * step, 4 * step, 3)
        assert largest_difference(found[step, step // 2 :: step], COLOURS[2:]) <= 8


def test_so_is_a_crop_that_the_photographer_chose():
    half = (51125, "2I", 4, (0, 1, 1, 2, 1, 1, 1, 1))
    assert largest_difference(read(write_dng("a.dng", more_tags=[half]))[32, 8::16], COLOURS[3:]) <= 8


def test_sensor_data_that_is_not_read_gives_way_to_a_full_size_preview(cli, refused):
    write_dng("a.dng", 6, preview=SCENE, compression="JPEGXL_DNG", tile=(64, 96))
    assert "full-size preview was painted" in cli("generate", "a.dng", "-o", "a.png", "--strength", 0).err
    assert largest_difference(np.asarray(load("a.png"))[8::16, 32], COLOURS) <= 4
    write_dng("b.dng", preview=SCENE[::2, ::2], compression="JPEGXL_DNG", tile=(64, 96))
    with tifffile.TiffFile(write_dng("gopro.gpr"), mode="r+b") as tiff:
        tiff.pages.first.tags["Compression"].overwrite(9)
    for name in ("b.dng", "gopro.gpr"):
        line = refused("generate", name)
        assert ("is not read" in line, "damaged" in line, "cut off" in line) == (True, False, False)


def test_a_dng_that_ends_after_its_preview_is_damaged(refused):
    with tifffile.TiffFile(write_dng("a.dng", preview=SCENE)) as tiff:
        end = tiff.pages.first.pages[0].dataoffsets[0]
    Path("a.dng").write_bytes(Path("a.dng").read_bytes()[:end])
    assert "a.dng is damaged or cut off" in refused("generate", "a.dng")


def panasonic():
    """An RW2 file of noise, at ISO 200. It does not say how long its data is."""
    numbers = {2: 336, 3: 224, 4: 0, 5: 0, 6: 224, 7: 336, 9: 1, 10: 12, 11: 34316, 23: 200, 45: 4}
    entries = [struct.pack("<HHII", tag, 3, 1, value) for tag, value in numbers.items()]
    entries[:0] = [struct.pack("<HHI4s", 1, 7, 4, b"0310")]
    entries += [struct.pack("<HHII", *each) for each in ((271, 2, 10, 512), (272, 2, 8, 522), (280, 4, 1, 1024))]
    header = struct.pack("<4sIH", b"IIU\0", 8, len(entries)) + b"".join(entries)
    noise = np.random.default_rng(0).integers(0, 256, 6 << 14, "u1") & 0x11
    return (header.ljust(512, b"\0") + b"Panasonic\0DMC-EX1").ljust(1024, b"\0") + noise.tobytes()


def test_an_rw2_keeps_its_iso_and_is_damaged_if_cut_off(cli, refused):
    Path("a.RW2").write_bytes(panasonic())
    cli("generate", "a.RW2", "--strength", 0)
    assert load("out.jpg").getexif().get_ifd(IFD.Exif)[Base.ISOSpeedRatings] == 200
    for kept in (0.55, 0.8):
        Path("b.RW2").write_bytes(panasonic()[: int(kept * len(panasonic()))])
        assert "b.RW2 is damaged or cut off" in refused("generate", "b.RW2")


def test_a_raf_keeps_the_exif_of_the_jpeg_inside(cli):
    exif = Image.Exif()
    exif.update({Base.Make: "FUJIFILM", Base.Model: "X-EX1", Base.Copyright: "Mine"})
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2021:04:05 06:07:08", Base.LensModel: "23mm", Base.BodySerialNumber: "7"}
    jpeg, sizes = encoded("JPEG", SCENE, exif=exif), struct.pack(">I8H", 2, 0x100, 4, 96, 128, 0x121, 4, 96, 128)
    sensor = np.random.default_rng(0).integers(0, 4000, (96, 128), "<u2").tobytes()
    places = struct.pack(">6I", 160, len(jpeg), 160 + len(jpeg), len(sizes), 160 + len(jpeg + sizes), len(sensor))
    header = (b"FUJIFILMCCD-RAW 0201FF000000X-EX1".ljust(84, b"\0") + places).ljust(160, b"\0")
    Path("a.RAF").write_bytes(header + jpeg + sizes + sensor)
    cli("generate", "a.RAF", "--strength", 0)
    kept = load("out.jpg").getexif()
    assert (kept[Base.Model], kept[Base.Copyright]) == ("X-EX1", "Mine")
    details = {Base.DateTimeOriginal: "2021:04:05 06:07:08", Base.LensModel: "23mm", Base.ColorSpace: 1}
    assert kept.get_ifd(IFD.Exif) == details


def test_the_tags_of_a_cr3_are_found():
    def box(kind, *contents):
        return struct.pack(">I4s", 8 + sum(map(len, contents)), kind) + b"".join(contents)

    def tiff(tags):
        exif = Image.Exif()
        exif.update(tags)
        return exif.tobytes()[6:]

    parts = {b"CMT1": {Base.Copyright: "Mine"}, b"CMT2": {Base.LensModel: "RF50"}, b"CMT4": {GPS.GPSLatitudeRef: "N"}}
    canon = box(b"uuid", bytes.fromhex("85c0b687820f11e08111f4ce462b6a48"), *map(box, parts, map(tiff, parts.values())))
    tags = raw_tags.own_tags(box(b"ftyp", b"crx ") + box(b"moov", canon) + box(b"uuid", XMP_BOX, b"<x/>"))
    assert tags == {**parts[b"CMT1"], IFD.Exif: parts[b"CMT2"], IFD.GPSInfo: parts[b"CMT4"], Base.XMLPacket: b"<x/>"}
