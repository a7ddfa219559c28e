"""Makes small video files, and reads them back."""

import io
import itertools
import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import scene
from PIL import Image

from style.video.pyav15 import plain_text

MS = Fraction(1, 1000)
UNPAINTED = "--strength", 0
OLD_PYAV = av.__version__.startswith("15.")
needs_new_pyav = pytest.mark.skipif(OLD_PYAV, reason="PyAV 15 cannot write this")


def numbered(count, size=(64, 48)):
    """Frames that show their index as eight bars."""
    bits = [np.unpackbits(np.array([[index]], np.uint8), axis=1) * 255 for index in range(count)]
    return [Image.fromarray(row).resize(size, Image.Resampling.NEAREST).convert("RGB") for row in bits]


def number_of(picture):
    return int(np.packbits(np.asarray(picture.convert("L").resize((8, 1), Image.Resampling.BOX)) > 127)[0])


def make_clip(
    name,
    pictures=None,
    *,
    codec="libx264",
    pixels="yuv420p",
    rate=25,
    times=None,
    sounds=(),
    beep=0.2,
    cues=(),
    more_cues=(),
    options=None,
    prepare=None,
    format=None,
    **tags,
):
    """`times` are milliseconds. Each sound is (codec, layout), and is silent until `beep`. Cues are SubRip's text."""
    pictures = pictures or [scene(64, 48)] * len(times or range(10))
    time_base = MS if times else 1 / Fraction(rate)
    flags = {"movflags": "faststart"} if name.endswith((".mp4", ".mov")) else {}
    with av.open(name, "w", format, options=flags) as clip:
        video = clip.add_stream(codec, rate, options or {}, width=pictures[0].width, height=pictures[0].height)
        video.pix_fmt, video.codec_context.time_base = pixels, time_base
        for key, value in tags.items():
            setattr(video.codec_context, key, value)
        audios = [clip.add_stream(sound, 48_000, layout=layout) for sound, layout in sounds]
        for audio in audios:
            audio.bit_rate = 96_000 * audio.channels
        files = ["".join(f"1\n{cue}\n\n" for cue in each).encode() for each in (cues, more_cues) if each]
        texts = [av.open(io.BytesIO(file), format="srt") for file in files]
        subtitles = [clip.add_stream_from_template(text.streams[0]) for text in texts]
        if prepare:
            prepare(clip)
        packets = []
        for time, picture in zip(times or itertools.count(), pictures, strict=False):
            frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgba" if picture.mode == "RGBA" else "rgb24")
            frame = frame.reformat(
                format=pixels,
                dst_colorspace={1: 1, 9: 9}.get(tags.get("colorspace"), 5),
                dst_color_range=tags.get("color_range", 1),
            )
            frame.pts, frame.time_base = time, time_base
            packets += video.encode(frame)
        packets += video.encode(None)
        samples = np.arange(round((time * time_base + 1 / Fraction(rate)) * 48_000))
        wave = (np.sin(samples / 10) * (samples >= beep * 48_000) / 2).astype("f")
        for audio in audios:
            for start in range(0, len(wave), 1024):
                part = np.tile(wave[start : start + 1024], (audio.channels, 1))
                frame = av.AudioFrame.from_ndarray(part, "fltp", audio.layout.name)
                frame.sample_rate, frame.pts, frame.time_base = 48_000, start, Fraction(1, 48_000)
                packets += audio.encode(frame)
            packets += audio.encode(None)
        for text, stream in zip(texts, subtitles, strict=True):
            for packet in (packet for packet in text.demux() if packet.size):
                packet.stream = stream
                packets.append(packet)
        clip.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return name


def frames(name):
    """Each frame's time in milliseconds, and its picture."""
    with av.open(str(name)) as clip:
        return [
            (round(frame.time * 1000), Image.fromarray(frame.to_ndarray(format="rgb24", dst_colorspace="ITU601")))
            for frame in clip.decode(video=0)
        ]


def numbers(name):
    return [number_of(picture) for _, picture in frames(name)]


def sound(name, track=0):
    """When the beep begins and ends, in seconds after the first frame."""
    with av.open(name) as clip:
        resampler, loud, time = av.AudioResampler("flt", "mono"), [], 0
        for frame in clip.decode(audio=track):
            time = time if frame.time is None else frame.time
            for mono in resampler.resample(frame):
                times = time + np.flatnonzero(np.abs(mono.to_ndarray()[0]) > 0.15) / frame.sample_rate
                loud += [*times[:1], *times[-1:]]
            time += frame.samples / frame.sample_rate
    with av.open(name) as clip:
        zero = round(next(clip.decode(video=0)).time, 3)
    return loud[0] - zero, loud[-1] - zero


def subtitles(name):
    with av.open(name) as clip:
        return [
            (
                float(packet.pts * packet.time_base),
                float(packet.duration * packet.time_base),
                plain_text(cue.ass).decode(),
            )
            for packet in clip.demux(subtitles=0)
            if packet.size
            for cue in packet.decode()
            if plain_text(cue.ass)
        ]


def turn(name, degrees, mirrored):
    """Sets the display matrix of an MP4 file's first track: anticlockwise, and then mirrored."""
    cos, sin = (round(f(np.radians(degrees))) << 16 for f in (np.cos, np.sin))
    flip, data = -1 if mirrored else 1, bytearray(Path(name).read_bytes())
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, flip * cos, -sin, 0, flip * sin, cos)
    Path(name).write_bytes(data)
    return name


def cut_off(name, share):
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: int(len(data) * share)])
    return name
