"""Fills every tag and track of a clip with a marked value, and looks for the marks in the bytes of its painted copy."""

import io
import re
from pathlib import Path

import av
import pytest
from helpers import scene
from PIL import Image
from PIL.ExifTags import Base
from video.footage import MS, OLD_PYAV, UNPAINTED, make_clip, numbered, subtitles

import style
from style.images.metadata import xmp

TAGS = """title artist copyright description keywords rating make model credits
    comment album genre serial_number owner_name software people
    location LATITUDE Longitude gps_altitude recording_location com.apple.quicktime.location.name drone.lat""".split()
KEPT = {*TAGS[:9], "soundtitle", "speech", "chaptertitle"}
OTHERS = {*TAGS[10:16], "chapternote", "notes"}
POSITION = {*TAGS[16:], "telemetry", "chapterlocation"}
ATTACHED = {"still": "still.ttf", "route": "route.gpx", "notes": "notes.txt", "font": "sans.otf"}
ABSENT = {*ATTACHED, "chaptertitle", "chapternote", "chapterlocation"} if OLD_PYAV else set()  # it cannot write them


def marks_in(path):
    return {each.decode() for each in re.findall(rb"MARK:([\w.]+):", Path(path).read_bytes())}


def marked_clip():
    def prepare(clip):
        clip.metadata.update({key: f"MARK:{key}:" for key in TAGS})
        clip.streams.video[0].metadata.update(lens_serial="MARK:picturetag:")
        clip.streams.audio[0].metadata.update(title="MARK:soundtitle:", device="MARK:soundtag:")
        if OLD_PYAV:
            return
        tags = {name: f"MARK:chapter{name}:" for name in ("title", "note", "location")}
        clip.set_chapters([{"id": 1, "start": 0, "end": 300, "time_base": MS, "metadata": tags}])
        still = io.BytesIO()
        scene(8, 8).save(still, "JPEG", comment="MARK:still:")
        clip.add_attachment("still.ttf", "font/ttf", still.getvalue())
        clip.add_attachment("route.gpx", "text/xml", b'<trkpt lat="48.8577" lon="2.2950"/>MARK:route:')
        clip.add_attachment("notes.txt", "text/plain", b"MARK:notes:")
        clip.add_attachment("sans.otf", "application/octet-stream", b"OTTO\0MARK:font:")

    log = [f"00:00:00,{n}00 --> 00:00:00,{n}90\nMARK:telemetry: [latitude: 48.8577]" for n in (1, 2)]
    speech = ["00:00:00,100 --> 00:00:00,300\nMARK:speech:"]
    return make_clip("a.mkv", sounds=[("aac", "mono")], cues=speech, more_cues=log, prepare=prepare)


@pytest.mark.parametrize("ending", ["mkv", "mp4", "mov", "webm"])
def test_each_container_keeps_just_what_is_listed(cli, ending):
    font = {"font"} if ending == "mkv" else set()
    notes = cli("generate", marked_clip(), "-o", f"b.{ending}", *UNPAINTED).err
    assert marks_in(f"b.{ending}") == (KEPT | font) - ABSENT
    assert re.search(r"subtitle track 3 of a.mkv \(subrip\) is left out, as it holds positions", notes)
    for mark in {"still", "route", "notes"} - ABSENT:
        assert f"the attachment {ATTACHED[mark]} of a.mkv is left out" in notes
    cli("generate", "a.mkv", "-o", f"c.{ending}", "--metadata", "none", *UNPAINTED)
    assert (marks_in(f"c.{ending}"), style.read_settings(f"c.{ending}")) == ({"speech"} | (font - ABSENT), None)


@pytest.mark.parametrize(
    ("flags", "more"),
    [
        (["--metadata", "all"], OTHERS),
        (["--keep_gps"], POSITION),
        (["--metadata", "all", "--keep_gps"], OTHERS | POSITION | {"still", "route"}),
    ],
)
def test_all_keeps_more_and_only_keep_gps_a_position(cli, flags, more):
    cli("generate", marked_clip(), "-o", "b.mkv", *flags, *UNPAINTED)
    assert marks_in("b.mkv") == (KEPT | {"font"} | more) - ABSENT


@pytest.mark.parametrize("out", ["b.webp", "b.apng", "b.jpg", "frames/a_000001.png"])
def test_a_clips_animation_still_and_frames_keep_its_credits(cli, out):
    cli("generate", marked_clip(), "-o", *(["frames/", "--format", "png"] if "/" in out else [out]), *UNPAINTED)
    assert marks_in(out) == set(TAGS[:9])


def test_a_font_that_cannot_be_copied_gets_a_note(cli):
    """The attachment is put in as bytes, since PyAV 15 writes none."""

    def element(kind, content):
        return bytes.fromhex(kind) + bytes([0x80 | len(content)]) + content

    fields = {"466e": b"sans.otf", "4660": b"font/otf", "465c": b"OTTO\0MARK:font:", "46ae": b"\1"}
    attachments = element("1941a469", element("61a7", b"".join(map(element, fields, fields.values()))))
    data = bytearray(Path(make_clip("a.mkv")).read_bytes())
    size, cluster = data.index(bytes.fromhex("18538067")) + 4, data.index(bytes.fromhex("1f43b675"))
    data[cluster:cluster] = attachments
    data[size : size + 8] = (int.from_bytes(data[size : size + 8]) + len(attachments)).to_bytes(8)
    Path("a.mkv").write_bytes(data)
    notes = cli("generate", "a.mkv", "-o", "b.mkv", *UNPAINTED).err
    assert (marks_in("b.mkv") == {"font"}, "sans.otf of a.mkv is left out" in notes) == (not OLD_PYAV, OLD_PYAV)


def test_ordinary_subtitles_lose_only_a_line_with_a_position(cli):
    lines = "The GPS says turn left.", "Meet me at 48.8577, 2.2950", r"{\pos(10.1234,20.5678)}Fine."
    cues = [f"00:00:00,{n}00 --> 00:00:00,{n}90\n{line}" for n, line in enumerate(lines)]
    assert (
        "loses its lines with a position"
        in cli("generate", make_clip("a.mkv", cues=cues), "-o", "b.mkv", *UNPAINTED).err
    )
    assert [text for *_, text in subtitles("b.mkv")] == ["The GPS says turn left.", "Fine."]


@pytest.mark.parametrize(("source", "line"), [("a.mp4", "GPS (2.295, 48.857, 19)"), ("a.mkv", r"Here\NGPS 48.857")])
def test_a_position_is_found_beside_the_codes_of_its_subtitle_format(cli, source, line):
    """MP4 puts a line's length before it, which here is the letter A. The other is a line break."""
    make_clip("0.mkv", cues=[f"00:00:00,100 --> 00:00:00,200\n{line.ljust(ord('A'), '.')}"])
    cli("generate", "0.mkv", "-o", source, "--keep_gps", *UNPAINTED)
    assert "holds positions" in cli("generate", source, "-o", "b.mkv", *UNPAINTED).err
    assert (b"48.857" in Path(source).read_bytes(), b"48.857" in Path("b.mkv").read_bytes()) == (True, False)


def test_a_phones_position_is_kept_only_on_request(cli):
    tags = {"com.apple.quicktime.location.ISO6709": "-33.8568+151.2153+004.000/", "com.apple.quicktime.model": "Box"}
    make_clip("a.mkv", prepare=lambda clip: clip.metadata.update(tags))
    for out, place in (("b.mp4", b"loci"), ("b.mov", b"-33.8568"), ("b.jpg", b"33,51.4080S")):
        cli("generate", "a.mkv", "-o", out, *UNPAINTED)
        cli("generate", "a.mkv", "-o", f"with-{out}", "--keep_gps", *UNPAINTED)
        written = Path(out).read_bytes()
        assert (b"Box" in written, place in written, place in Path(f"with-{out}").read_bytes()) == (True, False, True)


def test_credits_pass_from_an_animation_to_a_clip_and_on_in_its_xmp(cli):
    exif, (first, second) = Image.Exif(), numbered(2)
    exif[Base.Artist] = "Åse".encode()
    packet = xmp.to_bytes({"cc:license": xmp.new_property("cc:license", ["MARK:licence:"])})
    first.save("a.webp", save_all=True, append_images=[second], exif=exif, xmp=packet)
    cli("generate", "a.webp", "-o", "b.mp4", *UNPAINTED)
    cli("generate", "b.mp4", "-o", "c.mov", *UNPAINTED)
    with av.open("c.mov") as clip:
        assert (clip.metadata["artist"], marks_in("c.mov")) == ("Åse", {"licence"})


def test_a_360_clip_gets_a_note(cli):
    data = bytearray(Path(make_clip("a.m4v", format="mp4")).read_bytes())  # its moov box comes last
    facts = "StitchingSoftware>a", "Spherical>true", "Stitched>true", "ProjectionType>equirectangular"
    content = bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + "".join(f"<GSpherical:{x}" for x in facts).encode()
    moov, track = data.rindex(b"moov") - 4, data.rindex(b"trak") - 4
    end = track + int.from_bytes(data[track : track + 4])
    data[end:end] = (8 + len(content)).to_bytes(4) + b"uuid" + content
    for start in (moov, track):
        data[start : start + 4] = (int.from_bytes(data[start : start + 4]) + 8 + len(content)).to_bytes(4)
    Path("a.m4v").write_bytes(data)
    assert "is a 360° clip" in cli("generate", "a.m4v", *UNPAINTED).err
