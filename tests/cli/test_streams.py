import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, largest_difference, load, scene

posix = pytest.mark.skipif(sys.platform == "win32", reason="redirects as POSIX does")


@pytest.fixture(autouse=True)
def photo(isolated):
    scene(40, 30).save("a.png")


def generate(*arguments, launcher=(), **how):
    command = [*launcher, sys.executable, ROOT / "generate.py", "--strength", "0", *arguments]
    return subprocess.run(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **how}, timeout=120)


def test_a_picture_goes_through_pipes():
    done = generate("-", "-o", "-", input=Path("a.png").read_bytes())
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(b"\x89PNG") and done.stdout.endswith(b"IEND\xaeB`\x82")
    assert largest_difference(load(io.BytesIO(done.stdout)), load("a.png")) == 0
    assert b"Wrote standard output" in done.stderr
    assert sorted(os.listdir()) == ["a.png", "home"]


@pytest.mark.parametrize(("data", "words"), [(b"", "standard input is empty"), (b"text", "error: standard input is")])
def test_bad_input_is_called_standard_input(refused, monkeypatch, data, words):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert words in refused("generate", "-")


def test_a_folder_cannot_go_to_standard_output(refused, photos):
    assert "one picture" in refused("generate", photos, "-o", "-", status=2)


@posix
def test_closed_streams_do_not_stop_the_work():
    done = generate("a.png", launcher=["sh", "-c", '"$@" <&- >&-', "sh"])
    assert (done.returncode, done.stderr, load("out.jpg").size) == (0, b"", (40, 30))


def test_a_reader_that_has_left_does_not_stop_the_work():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = generate("a.png", stdout=pipe)
    assert (done.returncode, b"Traceback" in done.stderr, load("out.jpg").size) == (1, False, (40, 30))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "wb") as full:
        done = generate("a.png", "-o", "-", "--quiet", stdout=full)
    (line,) = done.stderr.decode().splitlines()
    assert (done.returncode, "cannot write standard output: No space" in line) == (1, True)


def test_piped_names_are_utf8_in_any_code_page(cli, monkeypatch):
    piped = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", piped)
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    cli("generate", "a.png", "--strength", 0, "-o", "Лето.png")
    assert "Wrote Лето.png".encode() in piped.buffer.getvalue()
