import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import scene

from style.errors import StyleError
from style.images import decode
from style.system import scan


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("trip [2024]/*.png", ["a [1].png", "a.png", "b.png"]),
        ("trip [2024]/[ab].png", ["a.png", "b.png"]),
        ("*[2024]/a [1].png", ["a [1].png"]),
        ("trip [2024]/*[1].png", ["a [1].png"]),
    ],
)
def test_wildcards_beside_brackets(pattern, expected):
    make("trip 2/a.png", *(f"trip [2024]/{name}.png" for name in ("a", "b", "a [1]", "._a")))
    assert scan.expand([Path(pattern)]) == [Path("trip [2024]", name) for name in expected]
    assert scan.expand([Path.cwd() / pattern]) == [Path.cwd() / "trip [2024]" / name for name in expected]


def test_a_wildcard_that_matches_nothing_is_named():
    make("a.png")
    with pytest.raises(StyleError, match=r"no file or folder \*\.jpg"):
        scan.expand([Path("*.png"), Path("*.jpg")])


@pytest.mark.skipif(sys.platform not in ("win32", "darwin"), reason="only Windows and macOS have the attribute")
def test_files_with_the_hidden_attribute_are_passed_over():
    make("p/a.jpg", "p/b.jpg")
    hide = ["attrib", "+h"] if sys.platform == "win32" else ["chflags", "hidden"]
    subprocess.run([*hide, Path("p/b.jpg")], check=True)
    assert [source for source, _ in scan.scan([Path("p")]).pictures] == scan.expand([Path("p/*")]) == [Path("p/a.jpg")]


@pytest.mark.skipif(sys.platform == "win32", reason="makes a path of over 260 characters, and a link")
def test_depth_is_limited_and_a_loop_is_not_followed():
    make("p/a.jpg", "p/" + "d/" * scan.DEEPEST + "b.jpg", "p/" + "d/" * (scan.DEEPEST + 50) + "c.jpg")
    os.symlink("..", "p/d/up")
    found = scan.scan([Path("p")])
    assert [source.name for source, _ in found.pictures] == ["a.jpg", "b.jpg"]
    assert ["more than 100 folders deep" in message for _, message in found.unreadable] == [True]


CLUTTER = "#recycle", "@Recycle", "$RECYCLE.BIN", "#snapshot", "@Recently-Snapshot", "2020/@eaDir", "A Previews.lrdata"


@pytest.mark.parametrize("inputs", ["nas", "nas/*"])
def test_bins_snapshots_and_previews_are_passed_over(inputs):
    own = ["#1 dad/a.jpg", "2020/a.jpg", "@home/a.jpg", "Recycled/a.jpg"]
    make(*(f"nas/{name}" for name in own), *(f"nas/{name}/a.jpg" for name in CLUTTER), "nas/2020/MVI_1.THM")
    found = scan.scan(sorted(Path().glob(inputs)))  # as a shell expands it
    assert ([place.as_posix() for _, place in found.pictures], found.others, found.notes) == (own, [], [])
    assert len(scan.scan([Path("nas/#recycle")]).pictures) == 1


def test_libraries_and_photos_in_the_cloud_get_a_note(cli):
    stubs = [f"p/.{name}.icloud" for name in ("a.jpg", "b.HEIC", "c.jpg", "d.jpg", "e.pdf")]
    make("p/Photos Library.photoslibrary/resources/derivatives/a.jpeg", *stubs)
    scene(8, 8).save("p/here.jpg")
    notes = cli("generate", "p", "-o", "out", "--strength", 0).err
    assert "Photos Library.photoslibrary is an app's library" in notes
    assert f"only in iCloud, and so passed over: {Path('p/a.jpg')}, " in notes and "c.jpg and 1 more" in notes
    assert [path.name for path in Path("out").rglob("*.jp*g")] == ["here.jpg"]


def test_a_file_in_the_cloud_is_fetched_only_if_it_is_named_as_a_picture(monkeypatch):
    Path("p").mkdir()
    for name in ("p/a.jpg", "p/backup.dat"):
        scene(8, 8).save(name, "JPEG")
    monkeypatch.setattr("style.system.clutter.is_in_cloud", lambda path: True)
    assert scan.scan([Path("p")]).others == [Path("p/backup.dat")]
    with pytest.raises(StyleError, match="only in the cloud"), decode.reading(Path("p/a.jpg")):
        raise OSError(errno.EINVAL, "Invalid argument")
