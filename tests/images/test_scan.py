import os
import subprocess
import sys
from pathlib import Path

import pytest

from style.errors import StyleError
from style.images import scan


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
