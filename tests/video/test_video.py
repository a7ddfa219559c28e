from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import largest_difference, load, sample, scene, stylizer
from PIL import Image, ImageSequence

from style.images.metrics import psnr
from style.video.temporal import TemporalStylizer

TIMES = [0, 40, 80, 200, 210, 400, 440, 900]  # milliseconds


def make_clip(name, picture=None, sound="aac", codec="libx264", rotation=0, mirrored=False, times=TIMES, **tags):
    picture = picture or scene(64, 48)
    with av.open(name, "w", options={"movflags": "faststart"} if name.endswith("mp4") else {}) as clip:
        clip.metadata["location"] = "+48.8577+002.2950/"
        video = clip.add_stream(codec, 25)
        video.width, video.height = picture.size
        video.pix_fmt = "yuv444p" if picture.width % 2 else "yuv420p"
        video.codec_context.time_base = Fraction(1, 1000)
        for key, value in tags.items():
            setattr(video.codec_context, key, value)
        if rotation or mirrored:
            video.set_display_rotation(rotation, hflip=mirrored)
        audio = clip.add_stream(sound, 48_000, layout="mono") if sound else None
        for time in times:
            frame = av.VideoFrame.from_image(picture).reformat(
                format=video.pix_fmt,
                dst_colorspace="ITU709" if tags.get("colorspace") == 1 else "ITU601",
                dst_color_range=tags.get("color_range", 1),
            )
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            clip.mux(video.encode(frame))
        clip.mux(video.encode(None))
        if audio:
            tone = av.AudioFrame.from_ndarray(np.sin(np.arange(48_000, dtype="f") / 20)[None] / 2, "flt", "mono")
            tone.sample_rate, tone.pts = 48_000, 0
            clip.mux(audio.encode(tone))
            clip.mux(audio.encode(None))
    return name


def frames(name):
    with av.open(name) as clip:
        return [(round(frame.time * 1000), frame.to_image()) for frame in clip.decode(video=0)]


def tone(name):
    with av.open(name) as clip:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in clip.decode(audio=0)])
    return len(samples) / 48_000, np.abs(np.fft.rfft(samples[:40_000])).argmax()


@pytest.mark.parametrize(
    ("source", "codec", "sound", "out"),
    [
        ("a.mp4", "libx264", "aac", "out.mp4"),
        ("a.mov", "libx264", "pcm_s16le", "out.mp4"),
        ("a.webm", "libvpx-vp9", "libopus", "out.mov"),
        ("a.mp4", "libx264", "aac", "out.mkv"),
    ],
)
def test_frames_timing_and_sound_are_kept(cli, source, codec, sound, out):
    cli("generate", make_clip(source, codec=codec, sound=sound), "-o", out)
    times = [time for time, _ in frames(out)]
    assert [time - times[0] for time in times] == TIMES
    assert tone(out) == pytest.approx(tone(source), abs=0.05)
    assert psnr(frames(out)[0][1], stylizer()(frames(source)[0][1])) > 18
    with av.open(out) as clip:
        assert (clip.streams.video[0].name, clip.streams.video[0].pix_fmt, clip.streams.audio[0].name) == (
            "h264",
            "yuv420p",
            "aac",
        )
        assert not any("location" in key.lower() for key in clip.metadata)


@pytest.mark.parametrize(("size", "expected"), [((640, 338), (640, 338)), ((65, 47), (66, 48))])
def test_sizes(cli, size, expected):
    cli("generate", make_clip("a.mkv", scene(*size), sound=None, times=[0]), "--strength", 0)
    picture = frames("out.mp4")[0][1]
    assert picture.size == expected
    assert psnr(picture.crop((0, 0, *size)), scene(*size)) > 28


@pytest.mark.parametrize("tags", [{}, {"colorspace": 1}, {"colorspace": 6, "color_range": 2}])
def test_colours_do_not_shift(cli, tags):
    cli("generate", make_clip("a.mp4", Image.new("RGB", (64, 48), (200, 60, 30)), **tags), "--strength", 0)
    assert largest_difference(frames("out.mp4")[-1][1].getpixel((9, 9)), (200, 60, 30)) <= 3


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_phones_rotation_is_applied(cli, rotation, mirrored):
    cli("generate", make_clip("a.mp4", rotation=rotation, mirrored=mirrored), "--strength", 0)
    expected = scene(64, 48).rotate(rotation, expand=True)
    expected = expected.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else expected
    assert psnr(frames("out.mp4")[0][1], expected) > 25


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_a_damaged_clip_is_named_and_leaves_nothing(cli, name, kept, tmp_path):
    path = Path(make_clip(name, sound=None, times=range(0, 8000, 40)))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    assert f"{name} is damaged" in cli("generate", name, "--strength", 0, status=1).err
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_pictures_and_clips_are_not_mixed_up(refused):
    scene(16, 16).save("a.png")
    assert "cannot write a video" in refused("generate", make_clip("a.mp4"), "-o", "b.png")
    assert "cannot write a picture" in refused("generate", "a.png", "-o", "b.mp4")


@pytest.mark.parametrize("extension", ["gif", "webp", "png"])
@pytest.mark.parametrize("loop", [0, 3])
def test_animations_keep_frames_delays_looping_and_transparency(cli, extension, loop):
    pictures = [Image.new("RGBA", (60, 40)) for _ in range(3)]
    for index, picture in enumerate(pictures):
        picture.paste(scene(20, 40, index), (20 * index, 0))
        picture.paste((0, 0, 0, 0), (0, 10, 60, 14))
    options = {"disposal": 2} if extension == "gif" else {}
    pictures[0].save(
        f"a.{extension}", save_all=True, append_images=pictures[1:], duration=[50, 120, 300], loop=loop, **options
    )
    cli("generate", f"a.{extension}")
    with Image.open(f"out.{extension}") as result:
        assert result.info["loop"] == loop
        found = [frame.convert("RGBA") for frame in ImageSequence.Iterator(result)]
    assert [frame.info["duration"] for frame in found] == [50, 120, 300]
    for frame, picture in zip(found, pictures, strict=True):
        assert largest_difference(frame.getchannel("A"), picture.getchannel("A")) == 0


def test_a_gif_that_plays_once_still_does(cli):
    scene(16, 16).save("a.gif", save_all=True, append_images=[scene(16, 16, 1)])
    cli("generate", "a.gif")
    cli("generate", "a.gif", "-o", "out.webp")
    assert ("loop" in load("out.gif").info, load("out.webp").info["loop"]) == (False, 1)


def test_numbered_frames_become_a_clip_in_order(cli):
    Path("film").mkdir()
    for number in (1, 2, 10):
        Image.new("RGB", (32, 32), (20 * number,) * 3).save(f"film/f{number}.png")
    cli("generate", "film", "--frames", "--fps", 10, "--strength", 0, "-o", "a.mp4")
    assert [(time, round(picture.getpixel((0, 0))[0] / 20)) for time, picture in frames("a.mp4")] == [
        (0, 1),
        (100, 2),
        (200, 10),
    ]


def flicker(pictures):
    return np.abs(np.diff(np.array(pictures, float), axis=0)).mean()


def test_a_noisy_still_scene_is_held(cli):
    Path("film").mkdir()
    photo, random = np.asarray(sample(longest=200)), np.random.default_rng(0)
    for number in range(6):
        Image.fromarray((photo + random.normal(0, 3, photo.shape)).clip(0, 255).astype("u1")).save(f"film/{number}.png")
    cli("generate", "film", "-o", "steady", "--frames")
    cli("generate", "film", "-o", "plain")
    steady, plain = (flicker([load(f"{name}/{n}.png") for n in range(6)]) for name in ("steady", "plain"))
    assert steady < plain / 3


def test_a_cut_starts_afresh():
    painter, after = TemporalStylizer(stylizer()), sample("room").resize((200, 150))
    painter(sample().resize((200, 150)))
    assert largest_difference(painter(after), stylizer()(after)) == 0


def test_a_moving_thing_leaves_no_ghost():
    painter = TemporalStylizer(stylizer())
    for left in range(20, 201, 12):
        frame = sample(longest=320)
        frame.paste((250, 240, 30), (left, 150, left + 30, 180))
        before = painter._statistics
        shown = painter(frame)
    trail = 150, 150, 230, 180
    assert psnr(shown.crop(trail), stylizer().paint(frame, before)[0].crop(trail)) > 30
