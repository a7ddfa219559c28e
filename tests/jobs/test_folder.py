import errno
import json
import os
import platform
import shutil
import signal
import sys
import threading
from pathlib import Path

import pytest
from helpers import FIXTURES, finish, largest_difference, load, scene, start, two_ranks, wait_for

import style
from style.images import encode
from style.jobs import clip, memory, photo
from style.jobs.job import Failure
from style.progress import Reporter
from style.system.files import file_lock, long_path, temp_path_for


@pytest.fixture
def paint(cli, photos, tiny_model):
    def run(*flags, status=0):
        return json.loads(cli("generate", photos, "-m", tiny_model, "--json", *flags, status=status).out)

    return run


def files(folder="out"):
    return sorted(
        p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file() and ".chainer" not in str(p)
    )


def test_a_messy_tree_is_mirrored(paint, photos):
    (photos / "été 日本").mkdir()
    scene(9, 30).save(photos / "été 日本" / "a b.PNG")
    scene(5, 5).save(photos / "unnamed", "WEBP")
    for name in ("broken.jpg", "._0.jpg", ".DS_Store", "Thumbs.db", "notes.txt"):
        (photos / name).write_text("not a picture")
    summary = paint(status=1)
    assert (summary["painted"], summary["skipped"]) == (8, 1)
    (failure,) = summary["failed"]
    assert (Path(failure["file"]).name, failure["error"].count("broken.jpg")) == ("broken.jpg", 1)
    assert files() == [*(f"{n}.jpg" for n in range(6)), "unnamed.webp", "été 日本/a b.PNG"]
    assert (load("out/été 日本/a b.PNG").format, load("out/été 日本/a b.PNG").size) == ("PNG", (9, 30))


def test_photos_that_the_scan_passes_over_are_noted(cli, photos):
    (photos / ".away.jpg.icloud").touch()
    Path("only/Photos Library.photoslibrary").mkdir(parents=True)
    assert "only in iCloud" in cli("generate", photos, "--strength", 0).err
    assert "an app's library" in cli("generate", "only", status=1).err


def test_progress_counts_what_is_already_finished(photos):
    events = []
    style.paint_files([photos / "0.jpg", photos / "1.jpg"], "out", strength=0)
    style.paint_files(photos, "out", strength=0, progress=events.append)
    assert [(event.done, event.total) for event in events if event.kind == "advance"] == [(n, 6) for n in range(2, 7)]


def test_a_folder_gives_the_same_pictures_as_single_runs(paint, cli, photos, tiny_model):
    paint("--format", "png")
    cli("generate", photos / "3.jpg", "-m", tiny_model, "-o", "one.png")
    assert largest_difference(load("one.png"), load("out/3.png")) == 0


def test_several_paths_and_wildcards(cli, photos):
    shutil.copytree(photos, "more")
    cli("generate", photos / "[01].jpg", "more", "more/../photos/0.jpg", "more/0.jpg", "--strength", 0)
    assert files() == ["0.jpg", "1.jpg", *(f"more/{n}.jpg" for n in range(6))]


def test_originals_are_never_overwritten(refused, photos):
    before = (photos / "0.jpg").read_bytes()
    for source, out in (
        (photos, photos),
        (photos, "photos/new/.."),
        (photos / "0.jpg", photos),
        (photos / "0.jpg", "photos/../photos/0.jpg"),
    ):
        assert "original" in refused("generate", source, "-o", out, "--overwrite")
    assert (photos / "0.jpg").read_bytes() == before


def test_files_made_or_edited_elsewhere_are_kept(paint):
    Path("out").mkdir()
    Path("out/0.jpg").write_text("someone's photo")
    assert paint(status=1)["painted"] == 5
    Path("out/1.jpg").write_text("retouched")
    assert len(paint(status=1)["failed"]) == 2
    assert (Path("out/0.jpg").read_text(), Path("out/1.jpg").read_text()) == ("someone's photo", "retouched")
    assert paint("--overwrite")["painted"] == 2


def test_outputs_inside_the_input_are_not_read_back(paint, photos):
    assert [paint("-o", photos / name)["painted"] for name in ("a", "a", "b")] == [6, 0, 6]


def test_bad_places_fail_before_the_work(refused, photos):
    Path("file").touch()
    Path("empty").mkdir()
    assert "a file is in the way" in refused("generate", photos, "-o", "file/out")
    assert "names a file" in refused("generate", photos, "-o", "a.jpg")
    assert "no pictures" in refused("generate", "empty")
    Path("out/.chainer-style").mkdir(parents=True)
    with file_lock(Path("out/.chainer-style/lock-0"), Path("out")):
        assert "another run" in refused("generate", photos)


def test_only_what_changed_is_redone(paint, photos):
    assert [paint()["painted"], paint()["painted"]] == [6, 0]
    scene(30, 30, 2).save(photos / "2.jpg")
    Path("out/4.jpg").unlink()
    os.utime("out/5.jpg", (1, 1))
    assert paint()["painted"] == 2
    for change in (["--quality", 50], ["--keep_colors"], ["-m", FIXTURES / "model-1.model"], []):
        assert paint(*change, "--overwrite")["painted"] == 6


def test_a_full_disk_stops_the_run_and_loses_nothing(paint, refused, photos, tiny_model, monkeypatch):
    real, allowed = encode.encode, threading.Semaphore(2)

    def filling(image, path, *rest, **more):
        if not allowed.acquire(blocking=False):
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        real(image, path, *rest, **more)

    with monkeypatch.context() as patch:
        patch.setattr(encode, "encode", filling)
        assert "No space" in refused("generate", photos, "-m", tiny_model)
    assert len(files()) == 2
    with open("out/.chainer-style/progress-0.jsonl", "a") as journal:
        journal.write('\n{"format": 1, "outp')
    assert [paint()["painted"], paint()["painted"]] == [4, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("kind", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_run_carries_on(paint, photos, tiny_model, kind, status):
    held_after_three = """
import os, time, style.images.encode as module
real, free = module.encode, [True] * 3
def encode(*arguments):
    real(*arguments)
    try:
        free.pop()
    except IndexError:
        while not os.path.exists("go"):
            time.sleep(0.01)
module.encode = encode
"""
    for number in range(6, 12):
        scene(64, 48, number).save(photos / f"{number}.jpg")
    process = start("generate", photos, "-m", tiny_model, before=held_after_three)
    wait_for(lambda: len(list(Path("out").glob("*.jpg"))) == 3 and any(Path("out").glob(".*.part")), process)
    process.send_signal(getattr(signal, kind))
    Path("go").touch()
    assert finish(process)[0] == status
    finished = len([load(path) for path in Path("out").glob("*.jpg")])
    summary = paint()
    assert (summary["already_finished"], summary["painted"]) == (finished, 12 - finished)
    assert len(files()) == 12


def test_ranks_share_a_folder_and_any_number_resumes_it(paint, monkeypatch):
    monkeypatch.setenv("PMI_SIZE", "3")
    for rank in "02":
        monkeypatch.setenv("PMI_RANK", rank)
        assert paint()["painted"] == 2
    monkeypatch.delenv("PMI_SIZE")
    assert (paint()["painted"], len(files())) == (2, 6)


def test_two_ranks_share_a_folder(photos, tiny_model):
    status, printed = two_ranks("generate", photos, "-m", tiny_model)
    assert (status, printed.count("Painted 3"), len(files())) == (0, 2, 6)


def test_progress_format_1_is_understood(cli, refused):
    shutil.copytree(FIXTURES / "progress-1", "out")
    os.utime(shutil.copy(FIXTURES / "photo.png", "."), (10**9, 10**9))
    command = "generate", "photo.png", "-m", FIXTURES / "model-1.model", "-o", "out", "--strength", 0.5
    assert json.loads(cli(*command, "--json").out)["already_finished"] == 1
    Path("out/.chainer-style/progress-1.jsonl").write_text('{"format": 4}')
    assert "newer" in refused(*command)


def test_progress_format_3_is_understood(cli):
    shutil.copytree(FIXTURES / "progress-3", "out")
    shutil.copy(FIXTURES / "photo.png", ".")
    command = "generate", "photo.png", "-m", FIXTURES / "model-1.model", "-o", "out", "--fit", "16x16", "--json"
    assert json.loads(cli(*command).out)["already_finished"] == 1
    load("photo.png").rotate(180).save("photo.png")
    assert json.loads(cli(*command).out)["painted"] == 1


def test_a_huge_photo_is_painted_alone():
    limiter, entered = memory.MemoryLimiter(4), threading.Event()

    def small():
        with limiter.taken(1, Reporter()):
            entered.set()

    with limiter.taken(memory.HUGE_PIXELS + 1, Reporter()):
        threading.Thread(target=small).start()
        assert not entered.wait(0.1)
    assert entered.wait(30)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="glibc keeps freed memory for the thread that had it")
def test_the_memory_of_a_huge_photo_is_given_back_for_the_next():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    with memory.MemoryLimiter(2).taken(memory.HUGE_PIXELS + 1, Reporter()):
        blocks = [os.urandom(8) * 8000 for _ in range(2000)]
        full = resident()
        blocks = blocks[::50]  # with blocks in use among the freed ones, `free` gives nothing back
    assert resident() < full - 80e6


def test_an_animation_counts_all_its_frames(photos, monkeypatch):
    scene(20, 10).save(photos / "a.png", append_images=[scene(20, 10, seed) for seed in range(1, 50)])
    asked, real = [], memory.MemoryLimiter.taken
    monkeypatch.setattr(memory.MemoryLimiter, "taken", lambda *given: asked.append(given[1]) or real(*given))
    style.paint_files(photos, strength=0)
    assert max(asked) >= 50 * 20 * 10


def test_cancel_begins_no_more_photos_and_loses_none(photos, tiny_model, monkeypatch):
    monkeypatch.setattr("style.jobs.folder.batch.usable_cores", lambda: 2)
    cancel, real = threading.Event(), photo.decode.decode_reduced
    monkeypatch.setattr(photo.decode, "decode_reduced", lambda *arguments: cancel.set() or real(*arguments))
    with pytest.raises(style.Cancelled):
        style.paint_files(photos, "out", tiny_model, cancel=cancel)
    kept = len(files())
    assert kept in (1, 2)
    assert style.paint_files(photos, "out", tiny_model)["already_finished"] == kept


def test_a_rerun_clears_what_a_killed_run_left(paint):
    paint()
    temp_path_for(Path("out/3.jpg")).with_suffix(".0123abcd.part").write_bytes(b"half")
    assert (paint()["painted"], len(files())) == (0, 6)


def test_paths_longer_than_260_characters(cli):
    deep = Path("in", *["long name " * 5 + "x"] * 6)
    long_path(deep).mkdir(parents=True)
    scene(9, 9).save(long_path(deep / "a.jpg"))
    for _ in range(2):
        summary = json.loads(cli("generate", "in", "--strength", 0, "--json").out)
    assert (summary["already_finished"], load(long_path("out" / deep.relative_to("in") / "a.jpg")).size) == (1, (9, 9))
    for source in (deep / "a.jpg", deep / "*.jpg"):
        assert "?" not in cli("generate", source, "--strength", 0, "-o", deep / "new" / "b.png").out
    assert "Painted 1 " in cli("generate", deep / "new", "--strength", 0, "-o", deep / "other").out


def test_a_folder_may_be_named_like_a_file(paint):
    assert (paint("-o", "trip.mov/", "--strength", 0)["painted"], len(files("trip.mov"))) == (6, 6)


def test_a_source_that_ends_early_keeps_its_output_and_fails_until_it_is_replaced(paint, photos, monkeypatch):
    real, painted = clip.paint, []

    def cut_off(job, *rest):
        painted.append(real(job, *rest))
        return Failure(job.target.source, "a.gif ends early.", partial=True)

    scene(32, 32).save(photos / "a.gif", append_images=[scene(32, 32, 1)])
    with monkeypatch.context() as patch:
        patch.setattr(clip, "paint", cut_off)
        for _ in range(2):
            (failure,) = paint(status=1)["failed"]
            assert "a.gif ends early" in failure["error"] and failure["partial"]
            assert (len(files()), len(painted)) == (7, 1)
    scene(9, 9, 2).save(photos / "a.gif")
    assert paint()["painted"] == 1


@pytest.mark.parametrize("fault", [MemoryError(), style.StyleError("too hard."), ZeroDivisionError()], ids=repr)
def test_any_fault_names_its_photo_and_spares_the_rest(paint, monkeypatch, fault):
    def checksum(path):
        if path.name == "2.jpg":
            raise fault
        return 0

    monkeypatch.setattr("style.jobs.folder.plan.checksum", checksum)
    summary = paint("--strength", 0, status=1)
    (failure,) = summary["failed"]
    assert (summary["painted"], failure["error"].count("2.jpg")) == (5, 1)
    assert ("Please report" in failure["error"]) == isinstance(fault, ZeroDivisionError)
