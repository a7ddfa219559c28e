"""What comes in: containers, colour, shape, parts and damage."""

import json
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import largest_difference, load, scene
from PIL import Image
from video.footage import UNPAINTED, cut_off, frames, make_clip, number_of, numbered, numbers, sound, turn

import style
from style.images.metrics import psnr

CONTAINERS = [
    ("a.mp4", "libx264", "aac"),
    ("a.mkv", "libx264", "flac"),
    ("a.ts", "libx264", "aac"),
    ("a.mts", "libx264", "ac3"),
    ("a.flv", "flv", "aac"),
    ("a.vob", "mpeg2video", "ac3"),
    ("a.avi", "mpeg4", "pcm_s16le"),
    ("b.avi", "libx264", "mp2"),
    ("a.wmv", "wmv2", "wmav2"),
]


def files_here():
    """All but the data folder, in which the program lists what it wrote."""
    return sorted(path.name for path in Path().iterdir() if path.name != "home")


def totals(*arguments, **options):
    events = []
    style.paint_files(*arguments, progress=events.append, strength=0, **options)
    return [(event.done, event.total) for event in events if event.unit == "frames"]


@pytest.mark.parametrize(("name", "codec", "audio"), CONTAINERS)
def test_every_container_gives_each_frame_once_in_whole_and_in_part(name, codec, audio):
    make_clip(name, numbered(75), codec=codec, sounds=[(audio, "stereo")], beep=2.2, gop_size=12)
    beep = sound(name)[0] if name != "b.avi" else 2.2  # AVI has no times for reordered frames
    assert totals(name, "all.mp4") == [(done, 75) for done in range(76)]
    assert [(time, number_of(picture)) for time, picture in frames("all.mp4")] == [(40 * n, n) for n in range(75)]
    assert totals(name, "part.mp4", start=2, end="0:02.6")[-1] == (15, 15)
    assert [(time, number_of(picture)) for time, picture in frames("part.mp4")] == [(40 * n, 50 + n) for n in range(15)]
    assert sound("all.mp4")[0] == pytest.approx(beep, abs=0.015)
    assert sound("part.mp4") == pytest.approx((beep - 2, 0.6), abs=0.035)
    assert [number_of(style.read_frame(name, time)) for time in (0, 1.39, 1.4, 99)] == [0, 34, 35, 74]
    assert style.read_frame(name).info["clip_seconds"] == pytest.approx(3, abs=0.25)


@pytest.mark.parametrize(("name", "format"), [("a.h264", "h264"), ("recording.dat", "mpegts")])
def test_a_stream_without_times_or_with_an_unknown_ending(cli, name, format):
    cli("generate", make_clip(name, numbered(30), format=format), "-o", "out.mp4", "--start", 1, *UNPAINTED)
    assert numbers("out.mp4") == [25, 26, 27, 28, 29]


def test_joined_recordings_play_on_with_their_sound_in_step(cli):
    make_clip("1.ts", numbered(60)[:30], sounds=[("mp2", "stereo")], beep=9)
    make_clip("2.ts", numbered(60)[30:], sounds=[("mp2", "stereo")], beep=0.5)
    Path("a.ts").write_bytes(Path("1.ts").read_bytes() + Path("2.ts").read_bytes())
    cli("generate", "a.ts", *UNPAINTED)
    assert numbers("out.mp4") == list(range(60))
    assert sound("out.mp4")[0] - frames("out.mp4")[30][0] / 1000 == pytest.approx(sound("2.ts")[0], abs=0.025)


def test_parts_join_up_wherever_they_are_divided(cli):
    make_clip("a.mkv", numbered(20), rate=Fraction(30000, 1001))
    for time in np.random.default_rng(0).uniform(0.05, 0.6, 4):
        cli("generate", "a.mkv", "--end", time, "-o", "1.mp4", *UNPAINTED)
        cli("generate", "a.mkv", "--start", time, "-o", "2.mp4", *UNPAINTED)
        assert numbers("1.mp4") + numbers("2.mp4") == list(range(20))


def test_a_long_frame_is_divided(cli):
    make_clip("a.mp4", numbered(5), times=[0, 40, 80, 5000, 5040])
    cli("generate", "a.mp4", "--start", 1, "--end", 3, *UNPAINTED)
    with av.open("out.mp4") as clip:
        assert (numbers("out.mp4"), clip.duration) == ([2], 2_000_000)


def test_a_still(cli, refused):
    make_clip("a.mp4", numbered(10))
    cli("generate", "a.mp4", "--start", 0.13, "-o", "at.png", *UNPAINTED)
    assert "middle at 0.20 s" in cli("generate", "a.mp4", "--format", "jpg", *UNPAINTED).err
    assert (number_of(load("at.png")), number_of(load("out.jpg"))) == (3, 5)
    for out in ("late.png", "late.mp4"):
        assert "a.mp4 ends at 0.40 s" in refused("generate", "a.mp4", "--start", 5, "-o", out)
    assert "no frame of a.mp4 begins" in refused("generate", "a.mp4", "--start", 0.05, "--end", 0.06)
    assert files_here() == ["a.mp4", "at.png", "out.jpg"]


@pytest.mark.parametrize("tags", [{}, {"colorspace": 1}, {"colorspace": 6, "color_range": 2}, {"colorspace": 9}])
def test_colours_do_not_shift(cli, tags):
    cli("generate", make_clip("a.mp4", [Image.new("RGB", (64, 48), (200, 60, 30))], **tags), *UNPAINTED)
    assert largest_difference(style.read_frame("a.mp4").getpixel((9, 9)), (200, 60, 30)) <= 3
    assert largest_difference(frames("out.mp4")[-1][1].getpixel((9, 9)), (200, 60, 30)) <= 4


def test_display_p3_is_converted():
    make_clip("a.mov", [Image.new("RGB", (64, 48), (183, 67, 43))], color_primaries=12)
    assert largest_difference(style.read_frame("a.mov").getpixel((9, 9)), (199, 56, 31)) <= 4


# Paper white and BT.709's red as 8-bit signals, from the tables of ITU-R BT.2408 and BT.2111.
@pytest.mark.parametrize(("transfer", "white", "red"), [(18, 191, (180, 68, 33)), (16, 148, (136, 83, 56))])
def test_hdr_is_tone_mapped(cli, transfer, white, red):
    picture = Image.new("RGB", (64, 48), red)
    picture.paste((white,) * 3, (32, 0, 64, 48))
    make_clip("a.mov", [picture], pixels="yuv420p10le", colorspace=9, color_primaries=9, color_trc=transfer)
    assert "tone-mapped" in cli("generate", "a.mov", *UNPAINTED).err
    for result in frames("out.mp4")[0][1], style.read_frame("a.mov"):
        assert min(result.getpixel((50, 9))) >= 205
        assert result.getpixel((9, 9))[0] - max(result.getpixel((9, 9))[1:]) > 0.75 * 255


def test_interlaced_video_loses_its_comb(cli):
    fields = np.zeros((12, 96, 160, 3), np.uint8)
    for index, field in enumerate(fields):
        field[:, 10 * index : 10 * index + 30] = 255
    woven = fields[::2].copy()
    woven[:, ::2] = fields[1::2, ::2]
    make_clip("a.mts", list(map(Image.fromarray, woven)), options={"x264-params": "bff=1", "crf": "5"})
    assert "deinterlaced" in cli("generate", "a.mts", *UNPAINTED).err
    assert [time for time, _ in frames("out.mp4")] == [0, 40, 80, 120, 160, 200]
    for (_, picture), field in zip(frames("out.mp4")[:-1], fields[::2], strict=False):
        assert psnr(picture, Image.fromarray(field)) > 25


def test_frames_that_change_size_are_fitted(cli):
    for name, size in (("1.ts", (96, 64)), ("2.ts", (64, 96))):
        make_clip(name, [Image.new("RGB", size, "white")] * 20)
    Path("a.ts").write_bytes(Path("1.ts").read_bytes() + Path("2.ts").read_bytes())
    assert "several sizes" in cli("generate", "a.ts", "--fit", "48x48").err
    first, last = (frames("out.mp4")[index][1].convert("L").point(lambda level: level > 20) for index in (0, -1))
    assert (first.getbbox(), last.getbbox()) == ((0, 0, 48, 32), (13, 0, 34, 32))


def test_wide_pixels_become_square():
    make_clip("a.mp4", sample_aspect_ratio=Fraction(3, 2))
    assert (style.read_frame("a.mp4").size, style.read_frame("a.mp4", size=48).size) == ((96, 48), (48, 24))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_phones_rotation_is_applied(cli, rotation, mirrored):
    cli("generate", turn(make_clip("a.mp4"), rotation, mirrored), *UNPAINTED)
    expected = scene(64, 48).rotate(rotation, expand=True)
    expected = expected.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else expected
    assert psnr(frames("out.mp4")[0][1], expected) > 25


def noisy(count):
    """Numbered frames of even cost, so that half of the file is half of the clip."""
    noise = np.random.default_rng(0).integers(0, 60, (count, 48, 64, 3), np.uint8)
    return [
        Image.fromarray(np.asarray(frame) // 4 * 3 + each) for frame, each in zip(numbered(count), noise, strict=True)
    ]


@pytest.mark.parametrize(("name", "codec", "audio"), [each for each in CONTAINERS if each[0][-2:] not in ("ts", "ob")])
def test_a_cut_off_clip_is_painted_as_far_as_it_goes_and_fails(cli, name, codec, audio):
    cut_off(make_clip(name, noisy(50), codec=codec, sounds=[(audio, "mono")]), 0.55)
    printed = cli("generate", name, "--json", *UNPAINTED, status=1)
    found = numbers("out.mp4")
    assert 10 < len(found) < 35 and found[:-3] == list(range(len(found) - 3))
    message = json.loads(printed.out)["failed"][0]["error"]
    assert f"error: {message}" in printed.err
    where, stated = map(float, message.removeprefix(f"{name} ends at ").partition(" s.")[0].split(" of "))
    assert (where, stated) == pytest.approx((len(found) / 25, 2), abs=0.17)
    assert files_here() == [name, "out.mp4"]
    cli("generate", name, "--end", 0.2, *UNPAINTED)  # the part that was asked for is whole


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("kept", [0, 0.02])
def test_a_clip_without_a_frame_is_named_and_leaves_nothing(refused, name, kept):
    assert f"{name} is damaged" in refused("generate", cut_off(make_clip(name), kept))
    assert files_here() == [name]


def test_a_subtitle_that_outlasts_the_picture_is_no_damage_and_hides_none(cli):
    cli("generate", make_clip("a.mkv", noisy(20), cues=["00:00:00,100 --> 00:00:03,000\nlate"]), *UNPAINTED)
    assert numbers("out.mp4") == list(range(20))
    assert "of 3.00 s" in cli("generate", cut_off("a.mkv", 0.6), *UNPAINTED, status=1).err


def test_damage_in_the_middle_costs_only_those_frames(cli):
    data = bytearray(Path(make_clip("a.mov", numbered(30), codec="mjpeg", pixels="yuvj420p")).read_bytes())
    start = data.index(b"\xff\xd8", data.index(b"mdat") + (len(data) - data.index(b"mdat")) // 2)
    end = data.index(b"\xff\xd8", start + 2)
    data[start:end] = bytes(end - start)
    Path("a.mov").write_bytes(data)
    assert "cannot be decoded cleanly after 0.6" in cli("generate", "a.mov", *UNPAINTED, status=1).err
    assert [time // 40 for time, _ in frames("out.mp4")] == numbers("out.mp4") and len(numbers("out.mp4")) == 29


@pytest.mark.parametrize(("name", "codec", "audio"), CONTAINERS[:3] + CONTAINERS[5:7])
def test_scrambled_bytes_give_a_clip_or_a_message(name, codec, audio):
    clean = Path(make_clip(name, numbered(8), codec=codec, sounds=[(audio, "stereo")])).read_bytes()
    random, written = np.random.default_rng(0), 0
    for _ in range(5):
        data = np.frombuffer(clean, np.uint8).copy()
        data[random.integers(len(data), size=12)] = random.integers(256, size=12)
        Path(name).write_bytes(data)
        try:
            style.paint_files(name, "out.mp4", strength=0, size=64)
            written += bool(frames("out.mp4"))
        except style.StyleError as error:
            assert name in str(error)
    assert written
