import csv
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from helpers import largest_difference, load, scene
from PIL import Image, ImageOps, ImageStat
from PIL.ExifTags import GPS, IFD, Base

from style import formats
from style.errors import StyleError
from style.images import colour, decode
from style.images.metrics import psnr
from style.jobs.folder.names import output_names
from style.options import OutputOptions

formats.load_codec(formats.BY_EXTENSION[".heic"])


@pytest.fixture
def decoded(cli):
    def run(source, *flags, out="decoded.png"):
        cli("generate", source, "--strength", 0, "-o", out, *flags)
        return load(out)

    return run


@pytest.mark.parametrize("known", formats.FORMATS, ids=lambda known: known.name)
def test_every_format_is_read_by_content_and_written(decoded, known):
    photo = scene(64, 48)
    photo.save("photo.DAT", known.name, quality=95) if known.name != "TIFF" else photo.save("photo.DAT", "TIFF")
    result = decoded("photo.DAT", out=f"out{known.extensions[0].upper()}")
    assert result.format == known.name
    assert psnr(result.convert("RGB"), photo) > 28


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tif", "avif", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(decoded, extension, orientation):
    photo, exif = scene(64, 48), Image.Exif()
    exif[Base.Orientation] = orientation
    photo.save(f"a.{extension}", exif=exif.tobytes())
    photo.getexif()[Base.Orientation] = orientation
    expected, result = ImageOps.exif_transpose(photo), decoded(f"a.{extension}")
    assert result.size == expected.size
    assert psnr(result, expected) > 25
    assert Base.Orientation not in result.getexif()
    assert decoded(f"a.{extension}", "--size", 16).size == (expected.width // 4, expected.height // 4)


def test_wide_gamut_becomes_srgb(decoded):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.ColorSpace: 0xFFFF, IFD.Interop: {1: "R03"}}
    # sRGB's pure green and red, as published for these spaces.
    Image.new("RGB", (8, 8), (144, 255, 60)).save("adobe.jpg", exif=exif, quality=100)
    Image.new("RGB", (8, 8), (234, 51, 35)).save("p3.png", icc_profile=colour.build_profile(12))
    assert largest_difference(decoded("adobe.jpg").getpixel((0, 0))[1:], (255, 0)) <= 8
    assert largest_difference(decoded("p3.png").getpixel((0, 0)), (255, 0, 0)) <= 2
    assert decoded("p3.png").info["icc_profile"] == colour.srgb_profile()


@pytest.mark.parametrize("name", ["a.png", "a.tif", "moving.png"])
def test_a_broken_profile_is_ignored_with_a_note(cli, name):
    frames = {"save_all": True, "append_images": [scene(9, 9, 1)]} if name == "moving.png" else {}
    scene(9, 9).save(name, icc_profile=b"nonsense", **frames)
    assert "has a colour profile that is damaged" in cli("generate", name, "-o", "b.png", "--strength", 0).err
    assert largest_difference(load("b.png"), scene(9, 9)) == 0
    scene(9, 9).convert("L").save("grey.png", icc_profile=colour.build_profile(12))
    assert not cli("generate", "grey.png", "--strength", 0).err


@pytest.mark.parametrize(("least", "expected"), [(290, (201, 301)), (302, (401, 601)), (20, (51, 76))])
def test_a_jpeg_is_decoded_no_larger_than_needed(least, expected):
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    scene(601, 401).save("a.jpg", exif=exif)
    with decode.opened(Path("a.jpg")) as file:
        photo, size = decode.decode_reduced(file, Path("a.jpg"), None, lambda size: decode.fitted(size, least))
    assert (photo.size, size) == (expected, (401, 601))
    assert psnr(photo, decode.read_any("a.jpg").resize(photo.size)) > 30


def test_an_open_file_is_read_like_its_bytes():
    scene(9, 7).save("a.png")
    with open("a.png", "rb") as file:
        assert largest_difference(decode.read_any(file), scene(9, 7)) == 0
    with open("a.png") as file, pytest.raises(StyleError, match="binary mode"):
        decode.read_any(file)


def test_cmyk_without_a_profile_looks_printed(decoded):
    Image.new("CMYK", (8, 70), (255, 0, 0, 0)).save("a.tif")
    assert decoded("a.tif").getcolors() == [(560, (0, 174, 239))]


@pytest.mark.parametrize(
    ("name", "dtype", "white"), [("a.png", "<u2", 65535), ("a.tif", ">u2", 65535), ("a.tif", "f", 1)]
)
def test_deep_grey_is_scaled(decoded, name, dtype, white):
    Image.fromarray((np.arange(256)[None] * white / 255).astype(dtype)).save(name)
    assert np.asarray(decoded(name))[0, :, 1].tolist() == list(range(256))


def test_grey_progressive_and_phone_jpegs(cli, decoded):
    photo = scene(64, 48)
    photo.convert("L").save("grey.jpg", progressive=True)
    assert psnr(decoded("grey.jpg"), photo.convert("L").convert("RGB")) > 35
    photo.save("phone.jpg", "MPO", save_all=True, append_images=[scene(8, 8, 1)])
    assert psnr(decoded("phone.jpg"), photo) > 28
    assert cli("generate", "phone.jpg").err == ""


@pytest.mark.parametrize("extension", ["png", "webp", "tif", "gif", "avif", "heic"])
def test_transparency_is_kept(cli, extension):
    photo = scene(64, 64).convert("RGBA")
    photo.paste((0, 0, 0, 0), (0, 0, 32, 64))
    photo.save("a.png")
    cli("generate", "a.png", "-o", f"out.{extension}")
    assert largest_difference(load(f"out.{extension}").convert("RGBA").getchannel("A"), photo.getchannel("A")) <= 8


def test_colour_keys_are_transparency(decoded):
    Image.fromarray(np.array([[1000, 50_000]], np.uint16)).save("grey.png", transparency=1000)
    Image.fromarray(np.array([[[1, 2, 3], [4, 5, 6]]], np.uint8)).save("rgb.png", transparency=(1, 2, 3))
    for name in ("grey.png", "rgb.png"):
        assert np.asarray(decoded(name))[0, :, 3].tolist() == [0, 255]


def test_jpeg_puts_transparency_on_white_and_says_so(cli):
    Image.new("RGBA", (16, 16)).save("a.png")
    assert "no transparency" in cli("generate", "a.png").err
    assert load("out.jpg").getcolors() == [(256, (255, 255, 255))]


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tif", "avif", "heic"])
@pytest.mark.parametrize("keep_gps", [False, True])
def test_camera_data_is_kept_and_gps_only_on_request(cli, extension, keep_gps):
    exif = Image.Exif()
    exif.update({Base.Model: "Box", Base.Orientation: 6, IFD.GPSInfo: {GPS.GPSLatitudeRef: "N"}})
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2020:01:02 03:04:05", Base.MakerNote: b"old preview"}
    scene(64, 48).save("a.jpg", exif=exif)
    cli("generate", "a.jpg", "-o", f"out.{extension}", *["--keep_gps"] * keep_gps)
    with Image.open(f"out.{extension}") as result:
        kept = result.getexif()
        assert (kept[Base.Model], kept.get(Base.Orientation, 1), result.size) == ("Box", 1, (48, 64))
        assert kept.get_ifd(IFD.Exif)[Base.DateTimeOriginal] == "2020:01:02 03:04:05"
        assert bool(kept.get_ifd(IFD.GPSInfo)) == keep_gps
    assert b"old preview" not in Path(f"out.{extension}").read_bytes()


def test_extra_pages_are_named(cli):
    scene(8, 8).save("pages.tif", save_all=True, append_images=[scene(4, 4)])
    assert "2 pages" in cli("generate", "pages.tif").err


def png_header(width, height):
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT"
    body = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    Path("big.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    return Path("big.png")


def test_size_limits_are_checked_on_the_header(refused):
    for side in (18_000, 100_000):
        assert "300 megapixels" in refused("generate", png_header(side, side))
    assert "WEBP stops at 16383" in refused("generate", png_header(17_000, 9), "-o", "a.webp")
    with decode.opened(png_header(16_320, 12_240)) as phone:
        assert phone.width == 16_320


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tif", "bmp", "gif", "avif", "heic"])
def test_cut_off_files_are_named(refused, extension):
    path = Path(f"a.{extension}")
    scene(200, 150).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert f"{path} is damaged" in refused("generate", path)
    assert not Path("out.jpg").exists()


def mean_colour(pixels):
    return ImageStat.Stat(Image.fromarray(pixels)).mean[:3]


def test_photos_in_the_wild(cli, reference):
    folder = reference / "photos-in-the-wild"
    cli("generate", folder, "--strength", 0, "--format", "tif")
    rows, grids = (
        {row["file"]: row for row in csv.DictReader((folder / name).read_text().splitlines(), delimiter="\t")}
        for name in ("expected.tsv", "expected_grid.tsv")
    )
    assert len(rows) == 75
    for (file, row), name in zip(
        rows.items(), output_names([(folder / f, Path(f)) for f in rows], OutputOptions(format="tif")), strict=True
    ):
        pixels = np.asarray(load("out" / name).convert("RGBA"))
        height, width = int(row["height"]), int(row["width"])
        assert (pixels.shape[:2], pixels[..., 3].min() < 255) == ((height, width), row["has_alpha"] == "1"), file
        tolerance, *cells = list(grids[file].values())[1:] if file in grids else [3]
        means = [float(row[f"mean_{channel}"]) for channel in "rgb"]
        assert largest_difference(mean_colour(pixels), means) <= int(tolerance), file
        for index, cell in enumerate(cells):
            i, j = divmod(index, 3)
            found = pixels[height * i // 3 : height * (i + 1) // 3, width * j // 3 : width * (j + 1) // 3]
            assert largest_difference(mean_colour(found), list(map(float, cell.split(",")))) <= int(tolerance), file
