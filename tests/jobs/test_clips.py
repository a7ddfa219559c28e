"""Clips among the photos of a folder."""

import io
import json
import sys
from pathlib import Path

import av
import pytest
from helpers import largest_difference, load, scene


@pytest.fixture
def paint(cli):
    """Makes a photo, an animation and a clip of 2 s. Gives the numbers painted, finished and skipped, and the notes."""
    Path("in/day").mkdir(parents=True)
    frames = [scene(32, 32, seed) for seed in range(4)]
    frames[0].save("in/photo.jpg")
    frames[0].save("in/dance.gif", append_images=frames[1:], duration=500)
    cli("generate", "in/dance.gif", "-o", "in/day/walk.mkv", "--strength", 0)

    def run(*flags, status=0):
        out, err = cli("generate", "in", "--strength", 0, "--json", *flags, status=status)
        run.notes = [line for line in err.splitlines() if line.startswith("note: ")]
        return tuple(json.loads(out)[key] for key in ("painted", "already_finished", "skipped"))

    return run


def frame_count(path):
    with av.open(path) as clip:
        return len(list(clip.decode(video=0)))


def test_clips_are_painted_only_when_asked_for_and_only_once(paint):
    assert paint() == (2, 0, 1)
    assert "only with --clips" in paint.notes[0]
    assert (paint("--clips"), paint("--clips"), paint.notes) == ((1, 2, 0), (0, 3, 0), [])
    assert frame_count("out/day/walk.mkv") == 4
    assert largest_difference(load("out/dance.gif").convert("RGB"), load("in/dance.gif").convert("RGB")) < 32
    assert [path.name for path in Path("out/day").iterdir()] == ["walk.mkv"]


def test_options_for_clips_leave_the_pictures_alone(paint):
    assert paint("--clips", "--start", 1, "--keep_gps") == (3, 0, 0)
    assert (frame_count("out/day/walk.mkv"), frame_count("out/dance.gif"), paint.notes) == (2, 4, [])
    assert paint("--clips", "--format", "mp4", "--keep_gps") == (1, 2, 0)
    assert frame_count("out/day/walk.mp4") == 4


def test_a_clip_that_has_grown_is_painted_again_and_another_is_not(paint, cli):
    paint("--clips")
    with open("in/day/walk.mkv", "ab") as clip:
        clip.write(b"\xec\x81\0")  # Matroska's padding
    assert paint("--clips") == (1, 2, 0)
    cli("generate", "in/dance.gif", "-o", "in/day/walk.mkv", "--strength", 0, "--end", 1, "--overwrite")
    assert (paint("--clips", status=1), frame_count("out/day/walk.mkv")) == ((0, 2, 0), 4)


def test_a_damaged_clip_does_not_stop_the_rest(paint):
    Path("in/a.mp4").write_text("no clip")
    assert paint("--clips", status=1) == (3, 0, 0)
    assert sorted(path.name for path in Path("out").iterdir()) == [".chainer-style", "dance.gif", "day", "photo.jpg"]


@pytest.mark.parametrize("name", ["a.mov", "a.webm"])
def test_a_piped_clip_is_known_by_its_content(paint, cli, monkeypatch, name):
    cli("generate", "in/dance.gif", "-o", name, "--strength", 0)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(name).read_bytes())))
    cli("generate", "-", "--strength", 0)
    assert frame_count("out.mp4") == 4
