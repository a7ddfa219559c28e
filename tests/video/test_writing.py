"""What goes out: containers, codecs, timing, and all that a clip holds besides its picture."""

import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from av.stream import Disposition
from helpers import largest_difference, load, scene, stylizer
from PIL import Image
from video.footage import (
    MS,
    OLD_PYAV,
    UNPAINTED,
    frames,
    make_clip,
    needs_new_pyav,
    number_of,
    numbered,
    numbers,
    sound,
    subtitles,
)

import style
from style.images.metrics import psnr
from style.video.metadata import add_frames_to_timecode

TIMES = [0, 40, 80, 200, 210, 400, 440, 900]  # milliseconds
NTSC = Fraction(30000, 1001)


@pytest.mark.parametrize(
    ("out", "flags", "picture", "audio"),
    [
        ("o.mp4", (), ("h264", "avc1"), "aac"),
        ("o.mov", (), ("h264", "avc1"), "pcm_s16le"),
        ("o.mkv", (), ("h264", None), "pcm_s16le"),
        ("o.webm", (), ("vp9", None), "opus"),
        ("o.mov", ("--codec", "prores422"), ("prores", "apch"), "pcm_s16le"),
        ("o.mov", ("--codec", "prores4444"), ("prores", "ap4h"), "pcm_s16le"),
    ],
)
def test_each_format_keeps_frames_timing_colour_and_sound(cli, out, flags, picture, audio):
    make_clip("a.mov", times=TIMES, sounds=[("pcm_s16le", "mono")])
    notes = cli("generate", "a.mov", "-o", out, *flags, *UNPAINTED).err
    assert ("sound track 1 of a.mov (pcm_s16le) is converted" in notes) == (audio != "pcm_s16le")
    assert [time - frames(out)[0][0] for time, _ in frames(out)] == TIMES
    assert sound(out)[0] == pytest.approx(0.2, abs=0.01) and sound(out)[1] == pytest.approx(0.94, abs=0.025)
    assert psnr(style.read_frame(out), scene(64, 48)) > 29
    with av.open(out) as clip:
        codec = clip.streams.video[0].codec_context
        assert (codec.name, picture[1] and codec.codec_tag, codec.colorspace) == (*picture, 1)
        assert clip.streams.audio[0].codec_context.codec.canonical_name == audio


def test_a_clip_is_painted(cli):
    cli("generate", make_clip("a.mp4", [scene(128, 96)] * 2), "--quality", 100)
    assert psnr(style.read_frame("out.mp4"), stylizer()(style.read_frame("a.mp4"))) > 22


@pytest.mark.parametrize(("size", "expected"), [((640, 338), (640, 338)), ((65, 47), (66, 48)), ((1, 1), (2, 2))])
def test_sizes(cli, size, expected):
    cli("generate", make_clip("a.mkv", [scene(*size)], pixels="yuv444p"), *UNPAINTED)
    picture = style.read_frame("out.mp4")
    assert picture.size == expected
    assert psnr(picture.crop((0, 0, *size)), scene(*size)) > 28


def test_rounded_times_go_back_on_the_grid(cli):
    cli("generate", make_clip("a.mkv", numbered(40), rate=NTSC), "-o", "o.mov", *UNPAINTED)
    with av.open("o.mov") as clip:
        assert {packet.duration * packet.time_base for packet in clip.demux() if packet.size} == {1 / NTSC}


def test_wrong_names_are_refused(refused):
    make_clip("a.mp4")
    scene(16, 16).save("a.png")
    assert "cannot write a video as b.avi" in refused("generate", "a.mp4", "-o", "b.avi")
    assert "cannot write a picture as b.mp4" in refused("generate", "a.png", "-o", "b.mp4")
    assert "End the name in .mov" in refused("generate", "a.mp4", "-o", "b.mp4", "--codec", "prores422")
    assert "For numbered frames" in refused("generate", "a.mp4", "-o", "f/%04d.png")
    assert "a.mp4" in refused("generate", "a.mp4", "-o", "a.mp4")
    assert sorted(path.name for path in Path().iterdir()) == ["a.mp4", "a.png"]


def test_transparency_is_kept_or_goes_on_white(cli):
    picture = Image.new("RGBA", (64, 48), (0, 0, 255, 0))
    picture.paste((200, 60, 30, 255), (16, 16, 48, 32))
    make_clip("a.mov", [picture] * 2, codec="qtrle", pixels="argb")
    for out in ("o.mov", "o.webm"):
        assert "white" not in cli("generate", "a.mov", "-o", out).err
        assert largest_difference(style.read_frame(out).getchannel("A"), picture.getchannel("A")) <= 16
    assert "goes on white" in cli("generate", "a.mov").err
    assert min(frames("out.mp4")[0][1].getpixel((2, 2))) > 248


@pytest.mark.parametrize(
    ("timecode", "count", "rate", "expected"),
    [
        ("01:00:00:24", 1, 25, "01:00:01:00"),
        ("23:59:59:23", 2, Fraction(24000, 1001), "00:00:00:01"),
        ("00:00:59;29", 1, NTSC, "00:01:00;02"),
        ("00:09:59;29", 1, NTSC, "00:10:00;00"),
        ("00:00:00;00", 107_892, NTSC, "01:00:00;00"),
        ("00:01:59;59", 1, 2 * NTSC, "00:02:00;04"),
        ("soon", 1, 25, None),
    ],
)
def test_timecodes_count_on(timecode, count, rate, expected):
    assert add_frames_to_timecode(timecode, count, rate) == expected


def test_prores_has_a_timecode_track_that_follows_the_start(cli):
    make_clip("a.mov", numbered(12), rate=NTSC, prepare=lambda clip: clip.metadata.update(timecode="10:00:59;25"))
    for source, expected in (("a.mov", "10:01:00;03"), (make_clip("b.mp4"), "00:00:00:05")):
        assert not cli("generate", source, "--start", 0.2, "--codec", "prores422", *UNPAINTED).err
        with av.open("out.mov") as clip:
            assert [stream.metadata["timecode"] for stream in clip.streams.data] == [expected]


@pytest.mark.parametrize("out", ["o.mp4", "o.mov", "o.mkv", "o.webm"])
def test_languages_the_default_track_and_surround_are_kept(cli, out):
    def prepare(clip):
        clip.metadata.update(location="+48.8577+002.2950/", title="Sea")
        for stream, language in zip(clip.streams.audio, ("eng", "jpn"), strict=True):
            stream.metadata["language"], stream.disposition = language, int(language == "jpn")

    make_clip("a.mkv", sounds=[("aac", "stereo"), ("flac", "5.1(side)")], prepare=prepare)
    cli("generate", "a.mkv", "-o", out, *UNPAINTED)
    with av.open(out) as clip:
        tracks = [
            (each.language, Disposition.default in each.disposition, each.channels) for each in clip.streams.audio
        ]
        assert tracks == [("eng", False, 2), ("jpn", True, 6)]
        tags = {key.lower(): value for key, value in clip.metadata.items()}
        assert tags["title"] == "Sea" and not any("location" in key for key in tags)
    assert sound(out, 1)[0] == pytest.approx(sound("a.mkv", 1)[0], abs=0.01)


@pytest.mark.parametrize("route", [["o.mkv"], ["o.webm"], ["o.mp4", "p.mov", "q.mkv"]])
def test_subtitles_are_kept_and_follow_the_start(cli, route):
    times = "00:00:00,000 --> 00:00:00,100", "00:00:00,100 --> 00:00:00,400", "00:00:00,600 --> 00:00:02,000"
    texts = "gone", "Grüße & <i>more</i>", "two\nlines"
    make_clip("a.mkv", numbered(25), cues=list(map("\n".join, zip(times, texts, strict=True))))
    notes = cli("generate", "a.mkv", "-o", route[0], "--start", 0.2, "--end", 0.8, *UNPAINTED).err
    assert ("converted to plain text" in notes) == (route[0] != "o.mkv")
    for source, out in zip(route, route[1:], strict=False):  # noqa: RUF007
        cli("generate", source, "-o", out, *UNPAINTED)
    for out in route:
        assert subtitles(out) == [(0, 0.2, "Grüße & more"), (0.4, 0.2, "two\nlines")]


@needs_new_pyav
@pytest.mark.parametrize("out", ["o.mkv", "o.mp4"])
def test_chapters_are_kept_and_follow_the_start(cli, out):
    chapters = [
        {"id": n + 1, "start": 300 * n, "end": 300 * n + 300, "time_base": MS, "metadata": {"title": title}}
        for n, title in enumerate(("one", "two", "three"))
    ]
    make_clip("a.mkv", numbered(25), prepare=lambda clip: clip.set_chapters(chapters))
    assert not cli("generate", "a.mkv", "-o", out, "--start", 0.4, *UNPAINTED).err
    assert not cli("generate", out, "-o", "again.mkv", *UNPAINTED).err
    with av.open("again.mkv") as clip:
        found = [(each["metadata"]["title"], each["start"] * each["time_base"]) for each in clip.chapters()]
    assert found == [("two", 0), ("three", Fraction(1, 5))]


def test_chapters_that_cannot_be_copied_get_a_note(cli):
    """A Nero chapter list, put in as bytes since PyAV 15 writes none."""
    with av.open(make_clip("a.mp4")) as clip, av.open("b.mp4", "w") as copy:  # its moov box comes last
        stream = copy.add_stream_from_template(clip.streams[0])
        for packet in (packet for packet in clip.demux() if packet.size):
            packet.stream = stream
            copy.mux(packet)
    data, chapters = bytearray(Path("b.mp4").read_bytes()), struct.pack(">I4s4xB8x4p", 25, b"chpl", 1, b"one")
    moov = data.rindex(b"moov") - 4
    struct.pack_into(">I", data, moov, len(data) - moov + len(chapters))
    Path("b.mp4").write_bytes(data + chapters)
    notes = cli("generate", "b.mp4", "-o", "o.mkv", *UNPAINTED).err
    assert (b"one" in Path("o.mkv").read_bytes()[:1000], "chapters of b.mp4" in notes) == (not OLD_PYAV, OLD_PYAV)


def test_sound_that_cannot_be_written_does_not_cost_the_picture(cli, monkeypatch):
    def fail(*_):
        raise av.InvalidDataError(1, "bad packet")

    monkeypatch.setattr("style.video.tracks.Track.write", fail)
    make_clip("a.mp4", numbered(5), sounds=[("aac", "mono")])
    assert "sound or subtitles that cannot be converted" in cli("generate", "a.mp4", *UNPAINTED, status=1).err
    assert numbers("out.mp4") == [0, 1, 2, 3, 4]


def test_numbered_frames_become_a_clip_in_order(cli):
    Path("film").mkdir()
    for number in (1, 2, 10):
        numbered(11)[number].save(f"film/f{number}.png")
    cli("generate", "film", "--frames", "--fps", 29.97, "-o", "a.mp4", *UNPAINTED)
    cli("generate", "film", "--frames", "--fps", 10, "-o", "a.gif", *UNPAINTED)
    assert numbers("a.mp4") == numbers("a.gif") == [1, 2, 10]
    with av.open("a.mp4") as clip:
        assert clip.streams.video[0].average_rate == NTSC


def test_a_clip_becomes_numbered_frames(cli, refused):
    command = "generate", make_clip("a.mov", numbered(6), sounds=[("aac", "mono")]), "-o", "frames/", "--format", "png"
    assert "has sound" in cli(*command, "--start", 0.12, *UNPAINTED).err
    assert [path.name for path in sorted(Path("frames").glob("*.png"))] == [f"a_00000{n}.png" for n in (4, 5, 6)]
    cli(*command, *UNPAINTED)
    assert [number_of(load(path)) for path in sorted(Path("frames").glob("*.png"))] == list(range(6))
    assert "1 already finished" in cli(*command, *UNPAINTED).out
    scene(8, 8).save("frames/a_000002.png")
    assert "a_000002.png was edited" in refused(*command, *UNPAINTED)
    cli(*command, "--overwrite", *UNPAINTED)
    assert number_of(load("frames/a_000002.png")) == 1
    assert not [path for path in Path("frames").rglob("*") if path.suffix in (".part", ".resume")]


@pytest.mark.parametrize(("out", "options"), [("o.mp4", {}), ("o/", {}), ("o/", {"format": "jpg"}), ("o.gif", {})])
def test_progress_counts_frames_however_the_output_is_given(out, options):
    events = []
    style.paint_files(make_clip("a.ts"), out, progress=events.append, strength=0, **options)
    assert [(each.done, each.total) for each in events if each.unit == "frames"] == [(n, 10) for n in range(11)]


def test_a_folder_run_paints_its_clips(cli):
    Path("in").mkdir()
    make_clip("in/a.ts", numbered(4))
    scene(16, 16).save("in/b.png")
    cli("generate", "in", "-o", "out", "--clips", "--mask", "in/b.png", *UNPAINTED)
    assert numbers("out/a.mp4") == [0, 1, 2, 3]
    assert sorted(path.name for path in Path("out").iterdir()) == [".chainer-style", "a.mp4"]
    assert np.shape(frames("out/a.mp4")[0][1]) == (48, 64, 3)


@pytest.mark.parametrize("out", ["o.mp4", "o.mov", "o.webm", "o.gif", "o.webp", "o.jpg"])
def test_every_output_records_its_settings(out):
    style.paint_files(make_clip("a.mp4", numbered(2)), out, strength=0, seed=7)
    assert style.read_settings(out)["options"] == {"strength": 0, "seed": 7}
