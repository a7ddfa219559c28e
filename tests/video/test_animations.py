import threading
from pathlib import Path

import av
import pytest
from helpers import largest_difference, load, scene
from PIL import Image, ImageSequence
from video.footage import UNPAINTED, frames, make_clip, number_of, numbered, numbers

from style.images.metrics import psnr
from style.video import animations


def save(name, pictures, **options):
    pictures[0].save(name, save_all=True, append_images=pictures[1:], **options)
    return name


def read(name):
    with Image.open(name) as file:
        return [frame.convert("RGBA") for frame in ImageSequence.Iterator(file)]


def delays(name):
    return [frame.info["duration"] for frame in read(name)]


@pytest.mark.parametrize("extension", ["gif", "webp", "png"])
@pytest.mark.parametrize("loop", [0, 3])
def test_animations_keep_frames_delays_looping_and_transparency(cli, extension, loop):
    pictures = [Image.new("RGBA", (60, 40)) for _ in range(3)]
    for index, picture in enumerate(pictures):
        picture.paste(scene(20, 40, index), (20 * index, 0))
        picture.paste((0, 0, 0, 0), (0, 10, 60, 14))
    options = {"disposal": 2} if extension == "gif" else {}
    cli("generate", save(f"a.{extension}", pictures, duration=[50, 120, 300], loop=loop, **options))
    assert (load(f"out.{extension}").info["loop"], delays(f"out.{extension}")) == (loop, [50, 120, 300])
    for frame, picture in zip(read(f"out.{extension}"), pictures, strict=True):
        assert largest_difference(frame.getchannel("A"), picture.getchannel("A")) == 0


def test_a_gif_that_plays_once_still_does(cli):
    cli("generate", save("a.gif", numbered(2)), *UNPAINTED)
    cli("generate", "a.gif", "-o", "out.webp", *UNPAINTED)
    assert ("loop" in load("out.gif").info, load("out.webp").info["loop"]) == (False, 1)
    assert "loops for ever" in cli("generate", "a.gif", "-o", "out.avif", *UNPAINTED).err


def test_a_gif_with_a_full_palette_shows_its_frames(cli):
    pictures = [scene(64, 48, seed) for seed in range(3)]
    cli("generate", save("a.png", pictures), "-o", "o.gif", *UNPAINTED)
    for frame, picture in zip(read("o.gif"), pictures, strict=True):
        assert psnr(frame.convert("RGB"), picture) > 25


@pytest.mark.parametrize(("source", "loop", "out"), [("a.gif", 65_535, "o.webp"), ("a.png", 100_000, "o.gif")])
def test_too_many_loops_become_the_most_that_fit(cli, source, loop, out):
    assert "times" in cli("generate", save(source, numbered(2), loop=loop), "-o", out, *UNPAINTED).err
    assert load(out).info["loop"] == 65_535


@pytest.mark.parametrize(
    ("given", "out", "expected"),
    [
        ([700_000, 40, 40], "o.gif", [655_350, 80]),
        ([40, 400_000, 400_000], "o.gif", [40, 655_350]),
        ([70_001, 40, 40], "o.png", [70_000, 80]),
        ([700_000, 40, 40], "o.webp", [700_000, 80]),
    ],
)
def test_too_long_a_delay_becomes_the_longest_that_fits(cli, given, out, expected):
    pictures = [Image.new("RGBA", (16, 16), colour) for colour in ("red", "blue", "blue")]
    pictures[2].putpixel((0, 0), (0, 0, 254, 255))  # the same once it is scaled down
    save("a.webp", pictures, duration=given, lossless=True)
    notes = cli("generate", "a.webp", "-o", out, "--size", 2, *UNPAINTED).err
    assert (delays(out), "GIF stops at 655.35" in notes) == (expected, out == "o.gif")


@pytest.mark.parametrize("out", ["o.gif", "o.webp", "o.apng"])
def test_a_clip_becomes_an_animation_of_the_same_length(cli, out):
    make_clip("a.mp4", numbered(30), rate=30, sounds=[("aac", "mono")])
    assert "has sound" in cli("generate", "a.mp4", "-o", out, *UNPAINTED).err
    assert list(map(number_of, read(out))) == list(range(30))
    assert sum(delays(out)) == pytest.approx(1000, abs=1) and load(out).info["loop"] == 0


def test_a_fast_clip_loses_frames_so_that_browsers_play_its_gif_at_speed(cli):
    assert "too fast" in cli("generate", make_clip("a.mp4", numbered(60), rate=120), "-o", "o.gif", *UNPAINTED).err
    assert min(delays("o.gif")) == 20 and sum(delays("o.gif")) == pytest.approx(500, abs=10)


def test_an_animation_becomes_a_clip_as_a_browser_plays_it(cli):
    cli("generate", save("a.gif", numbered(4), duration=[200, 0, 500, 500]), "--format", "mp4", *UNPAINTED)
    assert ([time for time, _ in frames("out.mp4")], numbers("out.mp4")) == ([0, 200, 300, 800], [0, 1, 2, 3])
    with av.open("out.mp4") as clip:
        assert clip.duration == 1_300_000


def test_a_part_of_an_animation(cli):
    cli("generate", save("a.gif", numbered(6), duration=100), "--start", 0.2, "--end", 0.4, *UNPAINTED)
    cli("generate", "a.gif", "--start", 0.35, "-o", "o.jpg", *UNPAINTED)
    assert (list(map(number_of, read("out.gif"))), number_of(load("o.jpg"))) == ([2, 3], 3)


def test_too_large_an_animation_is_refused_at_once(cli, refused, monkeypatch):
    monkeypatch.setattr("style.images.decode.MAX_PIXELS", 64 * 48 * 9)
    assert "too many for an animation" in refused("generate", make_clip("a.mp4"), "-o", "o.gif")
    save("a.gif", numbered(10))
    cli("generate", "a.gif", "--size", 32, *UNPAINTED)
    cli("generate", "a.gif", "--end", 0.001, *UNPAINTED)
    cli("generate", "a.gif", "-o", "o.mp4", *UNPAINTED)
    monkeypatch.setattr("style.jobs.clip.Animation.__init__", None)  # it would decode every frame
    assert "too many for an animation" in refused("generate", "a.gif")


def test_long_animations_of_small_frames_take_turns_in_a_folder(cli, monkeypatch):
    painted, paint, together = [], animations.paint_animation, threading.Barrier(2)

    def watched(*arguments):
        with pytest.raises(threading.BrokenBarrierError):
            together.wait(0.3)
        painted.append(paint(*arguments))

    monkeypatch.setattr("style.jobs.clip.paint_animation", watched)
    monkeypatch.setattr("style.jobs.memory.HUGE_PIXELS", 64 * 48 * 4)
    Path("in").mkdir()
    save("in/a.png", numbered(5))
    save("in/b.png", numbered(5))
    cli("generate", "in", "-o", "out", *UNPAINTED)
    assert (len(painted), len(read("out/a.png")), len(read("out/b.png"))) == (2, 5, 5)
