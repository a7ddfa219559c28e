import errno
import os
import sys
from pathlib import Path

import pytest
from helpers import load, scene

from style.errors import StyleError
from style.system import files
from style.system.files import JPEG_END, WriteError, atomic_write, open_output


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files as POSIX does")
@pytest.mark.parametrize("missing", [1, 2, 1000])
@pytest.mark.parametrize(("kind", "ending"), [("JPEG", JPEG_END), ("JPEG", b""), ("BMP", b""), ("TIFF", b"")])
def test_a_short_write_is_an_error_and_keeps_the_old_file(kind, ending, missing):
    import resource

    def write():
        with atomic_write(Path("a")) as temp_path, open_output(temp_path, ending) as file:
            scene(300, 200).save(file, kind)

    write()
    whole, limits = Path("a").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    assert load("a").size == (300, 200)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) - missing, limits[1]))
    try:
        with pytest.raises(WriteError, match="limits a file's size"):
            write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (os.listdir(), Path("a").read_bytes()) == (["a"], whole)


def test_two_writers_of_one_file_do_not_mix():
    with atomic_write(Path("a")) as first, open(first, "wb", buffering=0) as slow:
        slow.write(b"11")
        with atomic_write(Path("a")) as second:
            second.write_bytes(b"2222222")
            slow.write(b"11")
        assert Path("a").read_bytes() == b"2222222"
    assert (os.listdir(), Path("a").read_bytes()) == (["a"], b"1111")


def test_a_writer_that_was_taken_for_dead_says_so():
    with pytest.raises(StyleError, match="another run wrote a"), atomic_write(Path("a")) as first:
        first.write_bytes(b"1")
        with atomic_write(Path("a")) as second:
            second.write_bytes(b"2")
    assert (os.listdir(), Path("a").read_bytes()) == (["a"], b"2")


def test_a_rerun_removes_only_what_killed_writers_of_its_file_left():
    fixed, unrelated = files.temp_path_for(Path("a")), files.temp_path_for(Path("b"))
    for path in (fixed, fixed.with_suffix(".0123abcd.part"), unrelated):
        path.write_bytes(b"half")
    with atomic_write(Path("a")) as temp_path:
        temp_path.write_bytes(b"whole")
    assert sorted(os.listdir()) == [unrelated.name, "a"]


@pytest.mark.parametrize(("refusals", "content"), [(3, "new"), (99, "old")])
def test_a_file_that_is_held_for_a_moment_is_retried(monkeypatch, refusals, content):
    Path("a").write_text("old")
    real, left = os.replace, iter(range(refusals))

    def replace(*paths):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        real(*paths)

    monkeypatch.setattr(files.os, "replace", replace)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)
    monkeypatch.setattr(files, "WINDOWS", True)
    try:
        with atomic_write(Path("a")) as temp_path:
            temp_path.write_text("new")
    except WriteError as error:
        assert "Close the program that has it open" in str(error)
    assert (os.listdir(), Path("a").read_text()) == (["a"], content)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows keeps an open file from being replaced")
def test_a_file_that_is_really_open_on_windows():
    Path("a").write_text("old")
    with open("a"), pytest.raises(WriteError, match="Close the program"), atomic_write(Path("a")) as temp_path:
        temp_path.write_text("new")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("ENOSPC", "Free some space"),
        ("EACCES", "permissions"),
        ("EROFS", "Unlock"),
        ("EBUSY", "Close the program"),
        ("ENAMETOOLONG", "shorter name"),
        ("EINVAL", "Use a name without"),
        ("EIO", "still connected"),
    ],
)
def test_advice_follows_the_cause(code, words):
    assert words in str(WriteError(Path("a"), OSError(getattr(errno, code), "no")))


def test_names_that_windows_forbids(monkeypatch):
    monkeypatch.setattr(files, "WINDOWS", True)
    for name in ("what?.jpg", "nul.jpg", "out/COM1/a.jpg", "12:30.png"):
        with pytest.raises(WriteError, match="Windows does not allow this name"):
            files.check_name(Path(name))
    for name in ("null.jpg", "contact.jpg", "../a b (2).jpg", os.path.abspath("a.jpg")):
        files.check_name(Path(name))
