import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, finish, largest_difference, load, sample, start, stylizer
from video.footage import UNPAINTED, frames, make_clip, numbered, numbers, sound

import style
from style.errors import Cancelled
from style.images.metrics import psnr
from style.jobs import look
from style.model import file as modelfile
from style.system.files import file_lock
from style.system.threads import thread_pool
from style.video import resume
from style.video.temporal import TemporalStylizer


def pan(count):
    photo = sample(longest=300)
    return [photo.crop((2 * n, 80, 2 * n + 96, 144)) for n in range(count)]


def paint(*arguments, stop_at=None, unit="frames", **options):
    """Returns the first count that was reported, and the notes."""
    events, cancel = [], threading.Event()

    def progress(event):
        events.append(event)
        if event.unit == unit and event.done == stop_at:
            cancel.set()

    try:
        with thread_pool(1):  # sharing out such small frames only costs time
            style.paint_files(*arguments, progress=progress, cancel=cancel, **options)
        assert stop_at is None
    except Cancelled:
        assert stop_at
    notes = " ".join(event.message for event in events if event.kind == "note")
    return next(event.done for event in events if event.unit == unit), notes


def litter():
    return [path for path in Path().rglob(".*") if path.name != ".chainer-style"]


@pytest.mark.parametrize(
    ("source", "out", "options"),
    [("a.mp4", "o.mp4", {}), ("a.ts", "o.webm", {"start": 0.4}), ("a.avi", "o.mov", {"codec": "prores422"})],
)
def test_a_stopped_clip_carries_on_and_ends_as_if_never_stopped(source, out, options):
    make_clip(source, pan(26), rate=5, sounds=[("ac3", "stereo")], beep=4.5, gop_size=6)
    paint(source, f"whole/{out}", **options)
    assert [paint(source, out, stop_at=stop_at, **options)[0] for stop_at in (13, 21, None)] == [0, 13, 21]
    for (time, frame), (due, expected) in zip(frames(out), frames(f"whole/{out}"), strict=True):
        assert time == due
        assert frame == expected if out == "o.mov" else psnr(frame, expected) > 26  # the key frames differ
    assert sound(out) == sound(f"whole/{out}") and not litter()


def test_a_clip_in_a_painting_s_style_with_a_blend_carries_on(resnet):
    make_clip("a.mp4", numbered(12, (32, 24)), rate=5)
    sample(longest=90).save("painting.png")
    options = {"style_image": "painting.png", "blend": "pencil:0.4", "seed": 3}
    assert [paint("a.mp4", "o.mp4", stop_at=stop_at, **options) for stop_at in (11, None)] == [(0, ""), (11, "")]


@pytest.mark.parametrize(("overwrite", "begins"), [(False, 12), (True, 0)])
def test_a_clip_that_an_earlier_version_of_its_style_began(monkeypatch, tiny_model, overwrite, begins):
    make_clip("a.mp4", numbered(14, (32, 24)), rate=5)
    paint("a.mp4", "o.mp4", tiny_model, stop_at=12)
    monkeypatch.setitem(look._EARLIER_IDENTITIES, "seurat", modelfile.read(tiny_model).identity)
    events = []
    style.paint_files("a.mp4", "o.mp4", "seurat", overwrite=overwrite, progress=events.append)
    assert next(event.done for event in events if event.unit == "frames") == begins
    assert (any(event.kind == "warning" for event in events), len(frames("o.mp4"))) == (not overwrite, 14)


def test_a_killed_run_carries_on_and_leaves_no_litter(cli):
    make_clip("a.mp4", numbered(120), sounds=[("aac", "mono")], beep=4.4)
    dying = "import os, style.progress as p; p.Reporter.frames = lambda _, done, total: done == 70 and os._exit(9)"
    assert finish(start("generate", "a.mp4", *UNPAINTED, before=dying))[0] == 9
    assert "Carrying on after frame 50 of 120" in cli("generate", "a.mp4", *UNPAINTED).out
    assert numbers("out.mp4") == list(range(120))
    assert sound("out.mp4")[0] == pytest.approx(4.4, abs=0.01)
    assert sorted(path.name for path in Path().iterdir()) == ["a.mp4", "home", "out.mp4"]


def test_a_clip_in_a_folder_carries_on():
    make_clip("a.mp4", numbered(25), rate=5)
    assert [paint("a.mp4", "o/", stop_at=stop_at, strength=0)[0] for stop_at in (22, None)] == [0, 22]
    assert numbers("o/a.mp4") == list(range(25)) and not litter()


def test_numbered_frames_carry_on_without_a_seam():
    make_clip("a.mp4", pan(13), rate=5)
    Path("in").mkdir()
    for index, picture in enumerate(pan(6)):
        picture.save(f"in/{index}.png")
    for source, options, stop in (("a.mp4", {"format": "png"}, 12), ("in", {"frames": True, "unit": "photos"}, 3)):
        paint(source, f"whole/{stop}/", **options)
        paint(source, f"o/{stop}/", stop_at=stop, **options)
        assert paint(source, f"o/{stop}/", **options)[0] == stop
    for path in Path("whole").glob("*/*.png"):
        assert largest_difference(load(path), load("o" / path.relative_to("whole"))) == 0
    assert [len(list(Path(each).glob("*/*.png"))) for each in ("whole", "o")] == [19, 19] and not litter()


def test_a_forgotten_flag_destroys_nothing_and_another_source_is_not_mixed_in():
    make_clip("a.mp4", numbered(15), rate=5)
    paint("a.mp4", "o.mp4", stop_at=12, strength=0, quality=80)
    begins, note = paint("a.mp4", "o.mp4", stop_at=11, strength=0)
    assert begins == 0 and "other settings" in note
    shutil.move("a.mp4", "moved.mp4")
    assert paint("moved.mp4", "o.mp4", stop_at=13, strength=0, quality=80) == (12, "")
    paint(make_clip("moved.mp4", numbered(30)[15:], rate=5), "o.mp4", strength=0, quality=80)
    assert numbers("o.mp4") == list(range(15, 30)) and not litter()


@pytest.mark.parametrize("spoilt", ["state.npz", "00000000.mkv"])
def test_damaged_stored_work_is_painted_again(spoilt):
    paint(make_clip("a.mp4", numbered(15), rate=5), "o.mp4", stop_at=12, strength=0)
    (path,) = Path().glob(f".*/*/{spoilt}")
    path.write_bytes(path.read_bytes()[:-200])
    begins, note = paint("a.mp4", "o.mp4", strength=0)
    assert (begins, numbers("o.mp4")) == (0, list(range(15))) and "starts again" in note


def test_an_output_that_cannot_be_put_in_place_costs_no_frame(refused):
    make_clip("a.mp4", numbered(7))

    def block(event):
        if event.done == 7:
            Path("o.mp4").mkdir()

    with pytest.raises(style.StyleError, match=r"cannot write o\.mp4"):
        style.paint_files("a.mp4", "o.mp4", progress=block, strength=0)
    Path("o.mp4").rmdir()
    assert (paint("a.mp4", "o.mp4", strength=0)[0], numbers("o.mp4")) == (7, list(range(7)))


def test_a_damaged_frame_can_be_replaced_without_loss(refused):
    Path("in").mkdir()
    for index, picture in enumerate(numbered(14)):
        picture.save(f"in/{index}.png")
    whole = Path("in/12.png").read_bytes()
    Path("in/12.png").write_bytes(whole[:60])
    assert "12.png is damaged" in refused("generate", "in", "--frames", "--fps", 5, "-o", "o.mp4", *UNPAINTED)
    Path("in/12.png").write_bytes(whole)
    assert (paint("in", "o.mp4", frames=True, fps=5, strength=0)[0], numbers("o.mp4")) == (10, list(range(14)))


def test_two_runs_do_not_share_stored_work(refused):
    folder = resume.folder_for(Path("out.mp4"))
    folder.mkdir()
    with file_lock(folder / "lock", folder):
        assert "another run is writing to out.mp4" in refused("generate", make_clip("a.mp4"))
        assert folder.exists()


def test_format_1_opens_and_a_later_one_is_refused():
    checkpoint = resume.Checkpoint(Path("o.mp4"), [])
    checkpoint.folder.mkdir(parents=True)
    shutil.copy(FIXTURES / "resume-1.npz", checkpoint.folder / resume.STATE_FILE)
    facts, arrays = checkpoint.load()
    assert (facts["format"], arrays.pop("spans").tolist()[:2]) == (1, [[0, 0.2], [0.2, 0.2]])
    painter = TemporalStylizer(stylizer())
    painter.restore(arrays)
    painter(pan(11)[10])
    assert painter.state["count"] == 11
    checkpoint.save({"format": 2}, {"spans": np.zeros(1)})
    with pytest.raises(style.StyleError, match="Update chainer-style"):
        checkpoint.load()
