"""What a call that writes one file replaces, keeps and refuses, and what it says beforehand."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import FIXTURES, load, scene
from PIL import Image
from PIL.ExifTags import IFD, Base
from video.footage import make_clip, numbered, numbers

import style
from style.api.files import plan_files

COMMANDS = [
    ("generate a.png", "out.jpg"),
    ("generate a.png --format bmp", "out.bmp"),
    ("generate a.png --metadata none", "out.jpg"),
    ("generate a.gif", "out.gif"),
    ("generate a.gif --format mp4", "out.mp4"),
    ("styles a.png -m seurat", "styles.jpg"),
]


def shoot(seed):
    scene(32, 24, seed).save("a.png")
    scene(32, 24, seed).save("a.gif", append_images=[scene(32, 24, 9)], duration=200)


def results():
    return {path.name: path.read_bytes() for path in Path().glob("*.*") if path.stem != "a"}


@pytest.mark.parametrize(("command", "name"), COMMANDS)
def test_every_kind_of_file_follows_the_rule_for_replacing(cli, refused, command, name):
    command, kept = [*command.split(), "--strength", 0], name.replace(".", ".replaced-1.")
    shoot(0)
    Path(name).write_bytes(b"a camera's original")
    assert "made or edited elsewhere" in refused(*command) + refused(*command, "-o", name)
    assert results() == {name: b"a camera's original"}
    cli(*command, "--overwrite")
    first = results()[name]
    shoot(1)
    assert f"is kept as {kept}" in cli(*command).out
    second = results()[name]
    assert results() == {name: second, kept: first}
    shoot(2)
    cli(*command, "-o", name)
    assert results().keys() == {name, kept} and results()[name] not in (first, second)
    with open(name, "ab") as file:
        file.write(b"retouched")
    assert "made or edited elsewhere" in refused(*command, "-o", name)


@pytest.mark.parametrize(("source", "out"), [("a.png", "b.png"), ("a.gif", "b.mp4"), ("a.png", "folder/")])
def test_a_file_that_is_saved_during_the_work_is_kept(source, out):
    shoot(0)
    saved = Path(out, source) if out.endswith("/") else Path(out)

    def save(event):
        if event.kind == ("advance" if out.endswith("/") else "info"):
            saved.write_text("saved meanwhile")

    try:
        error = style.paint_files(source, out, progress=save, strength=0)["failed"][0]["error"]
    except style.StyleError as raised:
        error = str(raised)
    assert ("made or edited elsewhere" in error, saved.read_text()) == (True, "saved meanwhile")


def test_a_picture_of_a_folder_run_is_ours_too(cli):
    shoot(0)
    cli("generate", "a.png", "-o", "out/", "--strength", 0)
    cli("generate", "a.png", "-o", "out/a.png", "--strength", 0, "--size", 8)
    assert (load("out/a.png").width, sorted(os.listdir("out"))) == (8, [".chainer-style", "a.png"])


@pytest.mark.parametrize("name", ["record.jpg", "record.mp4"])
def test_the_last_releases_output_is_kept_beside_the_new_one(cli, name):
    shoot(0)
    old = Path(shutil.copy(FIXTURES / "release-0.2.0" / name, name)).read_bytes()
    cli("generate", "a.gif", "-o", name, "--strength", 0)
    assert results()[name.replace(".", ".replaced-1.")] == old != results()[name]


@pytest.mark.parametrize(
    ("out", "flags", "dated"), [("b.jpg", "", True), ("b/", "", True), ("b/", "--metadata none", False)]
)
def test_a_photo_without_exif_gives_its_copy_its_date(cli, out, flags, dated):
    shoot(0)
    os.utime("a.png", (15 * 10**8,) * 2)
    for _ in range(2):
        printed = cli("generate", "a.png", "-o", out, "--strength", 0, *flags.split()).out
    assert (Path("b/a.png" if out == "b/" else out).stat().st_mtime == 15 * 10**8) == dated
    assert out != "b/" or "1 already finished" in printed


def test_numbered_frames_in_another_look_are_kept(cli, refused):
    command = "generate", make_clip("a.mp4", numbered(4), rate=2), "-o", "f/", "--format", "png", "--strength", 0
    cli(*command, "--end", 1.5)
    cli(*command, "--start", 1)
    before = {path: path.read_bytes() for path in Path("f").glob("*.png")}
    assert "f holds 4 finished pictures painted with no --size" in refused(*command, "--size", 16)
    assert {path: path.read_bytes() for path in Path("f").glob("*.png")} == before
    assert plan_files("a.mp4", "f/", format="png", size=16, strength=0)["replaced"] == 4
    cli(*command, "--size", 16, "--overwrite")
    assert [load(path).width for path in before] == [16] * 4


@pytest.mark.parametrize(
    ("names", "given", "painted", "note"),
    [
        ("f1 f2 f10 old/f3 old/f4", "in", [0, 1, 2], "no part of the sequence: in/old/f3.png and 1 more"),
        ("f1 f2 poster", "in", [0, 1], "no part of the sequence: in/poster.png."),
        ("f1 f2 f4 f5 f9", "in", [0, 1, 2, 3, 4], "has 2 gaps, the first after number 2"),
        ("f1 f3 f5", "in", [0, 1, 2], None),
        ("a b c", "in", [0, 1, 2], None),
        ("2024-05-01_09-59-30 2024-05-01_09-59-55 2024-05-01_10-00-10", "in", [0, 1, 2], None),
        ("s1_1 s1_2 s2_1 s2_2", "in/s2_*.png", [2, 3], None),
        ("s1_1 s1_2 s2_1 s2_2", "in/*.png", [0, 1, 2, 3], "2 sequences follow each other"),
        ("s1_1 s1_2 s2_1 s2_2", "in", None, "several sequences, such as in/s1_*.png and in/s2_*.png"),
    ],
)
def test_frames_are_one_sequence(cli, names, given, painted, note):
    Path("in/old").mkdir(parents=True)
    for name, picture in zip(names.split(), numbered(5), strict=False):
        picture.save(f"in/{name}.png")
    said = cli("generate", given, "--frames", "-o", "o.mp4", "--strength", 0, status=0 if painted else 1).err
    assert note in said.replace("\\", "/") if note else said == ""
    assert numbers("o.mp4") == painted if painted else not Path("o.mp4").exists()


def test_a_clip_made_of_photos_keeps_their_camera_and_caption(cli):
    exif = Image.Exif()
    exif.update({Base.Make: "Maker", Base.ImageDescription: "Quay", IFD.Exif: {Base.LensModel: "Wide"}})
    for name in ("1.jpg", "2.jpg"):
        scene(32, 24).save(name, exif=exif)
    cli("generate", "*.jpg", "--frames", "-o", "a.mkv", "--strength", 0)
    assert all(text in Path("a.mkv").read_bytes() for text in (b"Maker", b"Quay", b"Wide"))


def test_a_plan_counts_and_refuses_but_writes_nothing(photos):
    def plan(*arguments, **options):
        before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
        found = plan_files(*arguments, strength=0, **options)
        assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before
        return found["kind"], found["new"], found["finished"], found["replaced"]

    assert plan(photos, "out") == ("folder", 6, 0, 0)
    style.paint_files(photos, "out", strength=0)
    Path("out/0.jpg").unlink()
    Path("out/1.jpg").write_text("retouched")
    os.utime(photos / "2.jpg", (1, 1))
    assert [plan(photos, "out"), plan(photos, "out", size=8)] == [("folder", 1, 4, 1), ("folder", 1, 0, 5)]
    make_clip("a.mp4", numbered(4), rate=2)
    assert plan("a.mp4", "n", format="mp4") == ("video", 1, 0, 0)
    Path("n.mp4").write_text("someone's clip")
    assert plan("a.mp4", "n", format="mp4") == ("video", 0, 0, 1)
    for arguments, options, words in [
        ((photos, photos), {}, "holds the originals"),
        (("a.mp4", "a.mp4"), {}, "is an original"),
        (("a.mp4", "b.mp4"), {"start": 9}, "no frame from 9 s"),
    ]:
        with pytest.raises(style.StyleError, match=words):
            plan(*arguments, **options)
