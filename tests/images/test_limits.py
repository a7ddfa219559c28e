"""Small files that claim much: each is refused before it is decoded or inflated, under a cap on memory."""

import json
import struct
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from helpers import finish, load, scene, start
from images.samples import BARS, encoded, odd_tiff, psd, write_dng

from style.images import decode
from style.images.readers.base import MAX_METADATA_BYTES

# On one core, or a file's message would depend on what its neighbour holds at that moment.
CAP = """import os, resource
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
resource.setrlimit(resource.RLIMIT_DATA, (450 << 20,) * 2)"""


def patched(data, after, offset, format, *values):
    data = bytearray(data)
    struct.pack_into(format, data, data.index(after) + offset, *values)
    return bytes(data)


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def jpeg_xl_header(side):
    """A square of this side, with every other field at its default."""
    return b"\xff\x0a" + (0b110 | (side - 1) << 3 | 1 << 33 | 1 << 36).to_bytes(16, "little")


def too_large():
    """Each file, with words of its refusal."""
    moving = {"save_all": True, "append_images": [scene(32, 32, 1)]}
    apng, side = encoded("PNG", disposal=1, **moving), 30_000
    header = chunk(b"IHDR", struct.pack(">II", side, side) + apng[24:29])
    yield "moving.png", apng[:8] + header + apng[33:], "300 megapixels"
    yield "moving.gif", patched(encoded("GIF", disposal=2, **moving), b"GIF", 6, "<HH", side, side), "300 megapixels"
    canvas = 2 * (side - 1).to_bytes(3, "little")
    yield "moving.webp", patched(encoded("WEBP", **moving), b"VP8X", 12, "6s", canvas), "300 megapixels"
    yield "allowed.webp", patched(encoded("WEBP"), b"VP8 ", 14, "<HH", 16_000, 16_000), "out of memory"
    yield "allowed.jpg", patched(encoded("JPEG", progressive=True), b"\xff\xc2", 5, ">HH", 8000, 8000), "out of memory"
    yield "a.jpg", patched(encoded("JPEG"), b"\xff\xc0", 5, ">HH", side, side), "300 megapixels"
    yield "a.bmp", patched(encoded("BMP"), b"BM", 18, "<II", side, side), "300 megapixels"
    yield "a.avif", patched(encoded("AVIF"), b"ispe", 8, ">II", side, side), "300 megapixels"
    yield "a.psd", patched(psd(BARS, 3), b"8BPS", 14, ">II", side, side), "300 megapixels"
    yield "a.jxl", jpeg_xl_header(17_500), "17500x17500, above the limit"
    yield "allowed.jxl", jpeg_xl_header(17_000), "out of memory"
    bloat = box(b"brob", b"xml " + imagecodecs.brotli_encode(bytes(MAX_METADATA_BYTES + 1), 1))
    yield "boxes.jxl", box(b"JXL ", b"\r\n\x87\n") + bloat, "32 MB of metadata"
    text = chunk(b"zTXt", b"Title\0\0" + zlib.compress(bytes(MAX_METADATA_BYTES + 1), 1))
    yield "text.png", encoded("PNG")[:33] + text + encoded("PNG")[33:], "more pixels or metadata"
    yield "a.tif", odd_tiff({"ImageWidth": side, "ImageLength": side}), "300 megapixels"
    yield "empty.tif", odd_tiff({"ImageWidth": 0}), "damaged"
    yield "tile.tif", odd_tiff({"TileWidth": side, "TileLength": side}, tile=(16, 16)), "a tile of"
    yield "deep.tif", odd_tiff({"ImageWidth": side, "SamplesPerPixel": side}), "30000 channels"
    yield "strip.tif", patched(odd_tiff({}, compression="jpeg"), b"\xff\xc0", 5, ">HH", 12_000, 12_000), "damaged"
    write_dng("a.dng")
    yield "a.dng", odd_tiff({"ImageWidth": side, "ImageLength": side}, Path("a.dng").read_bytes()), "300 megapixels"
    yield "a.y4m", b"YUV4MPEG2 W30000 H30000 F25:1\nFRAME\n", "not a video"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_folder_of_files_that_claim_too_much_is_refused_one_by_one():
    Path("in").mkdir()
    expected = {}
    for name, data, words in too_large():
        expected[f"in/{name}"] = words
        Path("in", name).write_bytes(data)
    # These are painted, since what would take the memory is never inflated.
    Path("in/zip.psd").write_bytes(psd(BARS, 3)[:38] + b"\0\2" + zlib.compress(bytes(MAX_METADATA_BYTES), 1))
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    scene(9, 9).save("in/entities.jpg", xmp=f'<!DOCTYPE x [<!ENTITY e0 "a">{laughs}]><x>&e10;</x>'.encode())
    scene(9, 9).save("in/sidecar.jpg")
    with open("in/sidecar.xmp", "wb") as sidecar:
        sidecar.truncate(1 << 30)
    status, text = finish(start("generate", "in", "-o", "out", "--clips", "--strength", 0, "--json", before=CAP))
    report = json.JSONDecoder().raw_decode(text, text.index('{"'))[0]
    errors = {each["file"]: each["error"] for each in report["failed"]}
    assert {name: words if words in errors[name] else errors[name] for name, words in expected.items()} == expected
    assert (status, report["painted"]) == (1, 3)
    assert "sidecar.xmp is damaged or larger than 32 MB" in text


@pytest.mark.parametrize("seed", range(6))
def test_the_size_in_a_jpeg_xl_header_is_that_of_its_pixels(seed):
    random = np.random.default_rng(seed)
    height = int(random.choice([8 * random.integers(1, 33), random.integers(1, 700)]))
    for width in height, height * 4 // 3, height * 16 // 9, 8 * int(random.integers(1, 9)), 513:
        data = imagecodecs.jpegxl_encode(
            np.zeros((height, width), "u1"), lossless=True, effort=1, usecontainer=seed % 2
        )
        with decode.opened(Path("a"), data) as file:
            assert file.size == decode.decode(file, Path("a")).size == (width, height)


def test_a_tiff_whose_pages_form_a_loop(cli):
    data = encoded("TIFF")
    first = int.from_bytes(data[4:8], "little")
    Path("a.tif").write_bytes(patched(data, b"II", first + 2 + 12 * data[first], "<I", first))
    assert not cli("generate", "a.tif", "--strength", 0).err
    assert load("out.jpg").size == (32, 32)
