import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from helpers import largest_difference, load
from images.samples import BARS, COLOURS, FADE, deepened, psd, read
from PIL import Image
from PIL.ExifTags import Base

from style.images import colour


@pytest.mark.parametrize(("dtype", "version"), [("u1", 1), ("u2", 1), ("f4", 1), ("u2", 2)])
def test_photoshop_files(dtype, version):
    assert largest_difference(read(psd(deepened(BARS, dtype), 3, version=version)), BARS) <= 1
    assert largest_difference(read(psd(deepened(BARS[..., :1], dtype), 1))[..., 2], BARS[..., 0]) <= 1


def test_photoshops_colour_and_transparency():
    on_white = np.rint(BARS * (FADE / 255) + 255 - FADE).astype("u1")
    assert largest_difference(read(psd(np.dstack([on_white, FADE]), 3)), np.dstack([BARS, FADE])) <= 2
    assert read(psd(np.array([[[0, 255, 255, 255]]], "u1"), 4))[0, 0].tolist() == [0, 174, 239]
    assert largest_difference(read(psd(np.array([[[138, 209, 198]]], "u1"), 9))[0, 0], (255, 0, 0)) <= 8
    wide = psd(np.array([[[234, 51, 35]]], "u1"), 3, [(1039, colour.build_profile(12))])
    assert largest_difference(read(wide)[0, 0], (255, 0, 0)) <= 2


def test_a_photoshop_file_keeps_its_rights_and_resolution(cli):
    resolution = struct.pack(">IHHIHH", 300 << 16, 1, 1, 300 << 16, 1, 1)
    Path("a.psd").write_bytes(psd(BARS, 3, [(1005, resolution), (1028, b"\x1c\x02\x74\0\x04Mine")]))
    cli("generate", "a.psd", "--strength", 0)
    assert load("out.jpg").info["dpi"] == (300, 300)
    assert b">Mine<" in load("out.jpg").info["xmp"]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("compression", [1, 2, 3])
def test_each_compression(compression, dtype, version):
    samples = deepened(BARS, dtype)
    rows = np.moveaxis(samples, 2, 0).reshape(-1, 96)
    if compression == 3 and dtype == "f4":
        rows = rows.astype(">f4").view("u1").reshape(-1, 96, 4).transpose(0, 2, 1).reshape(-1, 4 * 96)
    if compression == 3:
        rows = np.diff(rows, prepend=rows.dtype.type(0))
    rows = [row.astype(row.dtype.newbyteorder(">")).tobytes() for row in rows]
    packed = [imagecodecs.packbits_encode(row) for row in rows]
    lengths = [len(row).to_bytes(2 * version) for row in packed]
    data = b"".join(lengths + packed) if compression == 1 else zlib.compress(b"".join(rows))
    file = psd(samples, 3, version=version)[: -samples.nbytes - 2] + compression.to_bytes(2) + data
    assert largest_difference(read(file), BARS) <= 1


def test_a_bitmap():
    data = bytearray(psd(np.array([[[0b10100000]]], "u1"), 0))
    struct.pack_into(">IH", data, 18, 3, 1)  # the width and depth
    assert read(data)[0, :, 0].tolist() == [0, 255, 0]


def test_an_indexed_file_keeps_its_transparent_colour():
    palette = np.resize(COLOURS, (256, 3)).T.tobytes()
    found = read(psd(np.array([[[0], [2]]], "u1"), 2, [(1047, b"\0\2")], palette=palette))
    assert (found[0, 0].tolist(), found[0, 1, 3]) == ([*COLOURS[0], 255], 0)


def test_the_orientation_is_applied():
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    assert largest_difference(read(psd(BARS, 3, [(1058, exif.tobytes()[6:])])), np.rot90(BARS, -1)) == 0


@pytest.mark.parametrize(
    ("count", "identifiers", "transparent"), [(-1, [], True), (1, [], False), (0, [3], False), (0, [0], True)]
)
def test_an_extra_channel_is_transparency_or_a_selection(count, identifiers, transparent):
    resources = [(1053, np.array(identifiers, ">u4").tobytes())]
    found = read(psd(np.dstack([BARS, FADE]), 3, resources, layers=struct.pack(">Ih", 2, count)))
    assert found.shape[2] == 3 + transparent


def test_what_is_not_read_cannot_spoil_a_file():
    """Photoshop 2.5's short print flags, layers of an unknown form, and more channels than today's Photoshop allows."""
    samples = np.dstack([BARS, *[FADE] * 54])
    assert largest_difference(read(psd(samples, 3, [(1011, bytes(7))], layers=b"\0\0\0\7\0\1other")), BARS) == 0
