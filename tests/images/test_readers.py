import struct
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import flipped_bits, largest_difference, load, scene
from images.samples import BARS, COLOURS, FADE, deepened, encoded, linear, odd_tiff, psd, read, write_dng
from PIL import Image, PngImagePlugin
from PIL.ExifTags import Base

import style
from style.images import colour, decode, hdr
from style.images.metrics import psnr


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_tiffs_of_every_depth_and_layout(dtype, planar, channels):
    random = np.random.default_rng([channels, planar, *dtype.encode()])
    colours = BARS if channels > 2 else BARS[..., :1]
    levels = np.dstack([colours, FADE])[..., :channels]
    samples = np.squeeze(np.moveaxis(deepened(levels, dtype), 2, 0) if planar else deepened(levels, dtype))
    tifffile.imwrite(
        "a.tif",
        samples,
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig=None if channels == 1 else "separate" if planar else "contig",
        extrasamples=None if channels % 2 else ["unassalpha"],
        compression=str(random.choice(["none", "lzw", "zlib", "packbits"])),
        byteorder=str(random.choice(["<", ">"])),
        bigtiff=random.random() < 0.3,
        tile=(16, 16) if random.random() < 0.5 else None,
    )
    expected = np.dstack([np.broadcast_to(colours, BARS.shape), FADE])[..., : 4 - channels % 2]
    assert largest_difference(read("a.tif"), expected) <= 1


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_cmyk_tiff_with_alpha(dtype):
    inks = deepened(np.tile(np.array([255, 0, 0, 0, 100]), (8, 8, 1)), dtype)
    tifffile.imwrite("a.tif", inks, photometric="separated", extrasamples=["unassalpha"])
    assert read("a.tif")[0, 0].tolist() == [0, 174, 239, 100]


def test_a_tiffs_extra_channel_may_be_premultiplied_or_a_selection():
    premultiplied = deepened(np.dstack([BARS * (FADE / 255), FADE]), "u2")
    tifffile.imwrite("a.tif", premultiplied, photometric="rgb", extrasamples=["assocalpha"])
    assert largest_difference(read("a.tif"), np.dstack([BARS, FADE])) <= 1
    tifffile.imwrite("b.tif", np.dstack([BARS, FADE]), photometric="rgb", extrasamples=["unspecified"])
    assert largest_difference(read("b.tif"), BARS) == 0


def test_tiffs_in_lab_in_a_palette_and_inverted():
    lab = np.tile(np.array([54.29 * 655.35, 80.8 * 256, 69.9 * 256]).astype("u2"), (4, 4, 1))  # sRGB's red
    tifffile.imwrite("lab.tif", lab, photometric="cielab")
    assert largest_difference(read("lab.tif")[0, 0], (255, 0, 0)) <= 10
    Image.fromarray(BARS).quantize().save("palette.tif")
    assert largest_difference(read("palette.tif"), BARS) == 0
    tifffile.imwrite("inverted.tif", 65535 - deepened(BARS[..., 0], "u2"), photometric="miniswhite")
    assert largest_difference(read("inverted.tif")[..., 1], BARS[..., 0]) == 0


def test_linear_floats_keep_their_shadows_and_may_pass_white():
    ramp = np.arange(256).reshape(1, -1, 1).repeat(3, 2).repeat(4, 0)
    corners = np.ravel(hdr.PRIMARIES[1]).tolist()
    profile = imagecodecs.cms_profile("rgb", whitepoint=hdr.D65, primaries=corners, gamma=1.0)
    light = linear(ramp).astype("f4")
    light[:, -1], light[0, 0] = 30, np.nan
    tifffile.imwrite("a.tif", light, photometric="rgb", iccprofile=profile)
    assert largest_difference(read("a.tif"), ramp) <= 1


def hdr_codes(transfer, gain=1):
    """The bars in BT.2020, with white at `gain` times 203 nits."""
    to_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])  # BT.2087
    nits = 203 * gain * linear(BARS) @ to_2020.T
    if transfer == hdr.PQ:
        power = (nits / 10_000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    light = nits / 1000 * (nits / 1000 @ (0.2627, 0.678, 0.0593))[..., None] ** (-1 / 6)
    return np.where(
        light < 1 / 12, np.sqrt(3 * light), 0.17883 * np.log(np.maximum(12 * light - 0.28467, 0.1)) + 0.5599
    )


@pytest.mark.parametrize("transfer", [hdr.PQ, hdr.HLG])
@pytest.mark.parametrize("kind", ["heic", "avif", "8-bit heic", "icc", "png"])
def test_hdr_photos_keep_their_colours(transfer, kind):
    codes = hdr_codes(transfer)
    if kind == "avif":
        deep = np.rint(codes * 1023).astype("u2")
        data = imagecodecs.avif_encode(deep, 99, speed=10, bitspersample=10, primaries=9, transfer=transfer, matrix=9)
        Path("a").write_bytes(data)
    elif kind == "png":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([9, transfer, 0, 1]))
        Image.fromarray(np.rint(codes * 255).astype("u1")).save("a", "PNG", pnginfo=chunks)
    elif kind == "icc":
        profile = colour.build_profile(9) + b"cicp" + bytes([0, 0, 0, 0, 9, transfer, 0, 1])
        Image.fromarray(np.rint(codes * 255).astype("u1")).save("a", "PNG", icc_profile=profile)
    else:
        mode, samples = ("RGB;16", codes * 65535) if kind == "heic" else ("RGB", np.rint(codes * 255))
        box = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
        data = samples.astype("u2" if kind == "heic" else "u1").tobytes()
        pillow_heif.encode(mode, (96, 32), data, "a", quality=-1, chroma=444, **box)
    found = read("a")[16, 8::16]
    tolerance = 3 if kind in ("heic", "avif") else 15  # one step of 8-bit PQ is large in a saturated colour
    assert largest_difference(found[[0, 1, 2, 4]], COLOURS[[0, 1, 2, 4]]) <= tolerance
    assert largest_difference(found[[3, 5]], [(219, 168, 136), (231, 231, 231)]) <= tolerance


def test_hdr_highlights_roll_off():
    whites = [hdr.tone_mapped(hdr_codes(hdr.PQ, gain), hdr.PQ, 9)[0, -1, 1] for gain in (1, 2, 5, 49)]
    assert whites == sorted(set(whites))
    assert 0.99 < whites[-1] < 1


def test_an_avif_may_only_name_its_space():
    red = np.tile(np.array([234, 51, 35], np.uint8), (16, 16, 1))  # sRGB's red in Display P3
    assert largest_difference(read(imagecodecs.avif_encode(red, 99, primaries=12, transfer=13))[0, 0], (255, 0, 0)) <= 9


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("channels", [2, 3, 4])
def test_jpeg_xl(dtype, channels):
    levels = np.dstack([BARS if channels > 2 else BARS[..., :1], FADE])[..., :channels]
    data = imagecodecs.jpegxl_encode(deepened(levels, dtype), lossless=True, effort=1)
    # This encoder marks deep pictures as linear.
    expected = levels[..., 0] if dtype == "u1" else np.interp(levels[..., 0] / 255, linear(np.arange(256)), range(256))
    assert largest_difference(read(data)[..., 0], expected) <= 2
    assert channels == 3 or largest_difference(read(data)[..., 3:], FADE) == 0


def test_an_animated_jpeg_xl_gets_a_note(cli):
    frames = np.stack([BARS, BARS[:, ::-1]])
    Path("a.jxl").write_bytes(imagecodecs.jpegxl_encode(frames, lossless=True, effort=1))
    assert "only its last frame was painted" in cli("generate", "a.jxl", "-o", "b.png", "--strength", 0).err
    assert largest_difference(load("b.png"), frames[-1]) == 0


def test_jpeg_xl_keeps_its_metadata_and_may_be_a_repacked_jpeg(cli):
    import pillow_jxl  # noqa: F401

    exif = Image.Exif()
    exif.update({Base.Artist: "Ann", Base.Orientation: 6})
    scene(40, 30).save("a.jxl", exif=exif.tobytes(), compress_metadata=True, use_container=True)
    scene(40, 30).save("b.jpg", exif=exif)
    Path("b.jxl").write_bytes(imagecodecs.jpegxl_encode_jpeg(Path("b.jpg").read_bytes()))
    cli("generate", "a.jxl", "b.jxl", "--strength", 0)
    assert (load("out/a.png").size, load("out/a.png").getexif()[Base.Artist]) == ((40, 30), "Ann")
    assert largest_difference(load("out/b.png"), read("b.jpg")) == 0


@pytest.mark.parametrize(("kind", "name", "module"), [("dng", "camera RAW", "rawpy"), ("jxl", "JPEG XL", "pillow_jxl")])
def test_a_missing_extra_gives_the_install_line(refused, monkeypatch, kind, name, module):
    Path(f"a.{kind}").write_bytes(whole_file(kind))
    monkeypatch.setitem(sys.modules, module, None)
    assert f"{name} file, needs {module}, which is not installed. Run: " in refused("generate", f"a.{kind}")
    assert refused("generate", f"a.{kind}", "-o", "out/").count(f"a.{kind}") == 1


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: encoded("PDF"), "not a picture of a kind that is read. Use one of JPEG, PNG"),
        (lambda: encoded("JPEG2000"), "not a picture of a kind that is read"),
        (lambda: b"", "is empty"),
        (lambda: odd_tiff({"Compression": 32809}), "TIFF with THUNDERSCAN compression"),
        (lambda: odd_tiff({"PhotometricInterpretation": 32845}), "TIFF with LOGLUV colour"),
        (lambda: bytes(imagecodecs.jpeg8_encode(BARS.astype("u2") * 16, bitspersample=12)), "JPEG that is not read"),
        (lambda: psd(BARS, 7), "Multichannel"),
        (lambda: psd(BARS, 3, [(1057, struct.pack(">IBIII", 1, 0, 0, 0, 1))]), "Maximize Compatibility"),
    ],
)
def test_an_intact_file_that_is_not_read_is_called_by_its_name(refused, make, name):
    Path("a.jpg").write_bytes(make())
    line = refused("generate", "a.jpg")
    assert name in line
    assert "damaged" not in line


def whole_file(kind):
    if kind == "dng":
        write_dng("whole.dng")
        return Path("whole.dng").read_bytes()
    if kind == "psd":
        return psd(BARS, 3, [(1039, colour.build_profile(None))])
    pixels = np.asarray(scene(64, 48))
    if kind == "jxl":
        return bytes(imagecodecs.jpegxl_encode(pixels, effort=1))
    tifffile.imwrite("whole.tif", pixels, compression=kind.split(".")[0])
    return Path("whole.tif").read_bytes()


@pytest.mark.parametrize("kind", ["psd", "jxl", "dng", "lzw.tif", "jpeg.tif"])
def test_a_cut_off_file_is_refused(refused, kind):
    data = whole_file(kind)
    Path(f"a.{kind}").write_bytes(data[: len(data) * 9 // 10])
    assert "damaged" in refused("generate", f"a.{kind}")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["psd", "lzw.tif"])
def test_a_damaged_header_gives_a_picture_or_a_message(kind, monkeypatch):
    monkeypatch.setattr("style.images.readers.base.MAX_PIXELS", 10**5)
    outcomes = set()
    for data in flipped_bits(whole_file(kind), 0, 40):
        try:
            outcomes.add(decode.read_any(data).mode)
        except style.StyleError:
            outcomes.add("refused")
    assert outcomes >= {"RGB", "refused"}


def test_python_reads_above_pillows_own_limit(monkeypatch):
    data = encoded("JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert psnr(read(data), scene(32, 32)) > 25


@pytest.mark.parametrize("name", ["planar16.tif", "float.tif", "flat.psd", "photo.jxl", "pq.hif"])
def test_files_made_by_other_programs(reference, name):
    found, expected = (read(reference / "failing-inputs" / each)[32, 8::16] for each in (name, "patches.png"))
    assert largest_difference(found[:5], expected[:5]) <= 5
