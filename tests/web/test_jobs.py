import os
import sys
from pathlib import Path

import numpy as np
import pytest
import web_job
from helpers import largest_difference, load, scene

import style
from style.images.metrics import psnr
from style.web import worker


@pytest.fixture
def many(photos):
    """More photos than are begun at once, and one that is damaged."""
    (photos / "9.jpg").write_bytes((photos / "0.jpg").read_bytes()[:700])
    return photos


def start(studio, source, output="painted", status=200, **options):
    return studio("POST", f"{source}/job", {"output": output, "options": {"stroke": 1, **options}}, status=status)


def test_a_folder_pauses_and_counts_on_where_it_stopped(studio, many, hold):
    hold(2)
    source = studio.open(many)
    start(studio, source)
    assert studio.job_when(lambda job: job["done"] == 2)["total"] == 7
    assert studio("GET", f"{source}/preview", model="udnie", stroke=1, at=3).image.size == (67, 48)
    studio("POST", "/job/pause")
    assert studio.job_when()["state"] == "paused"
    assert "not finished" in start(studio, source, "other", status=400).error
    early = {path: path.stat().st_mtime_ns for path in Path("painted").glob("*.jpg")}
    assert 2 <= len(early) < 6

    hold(len(early) + 1)
    studio("POST", "/job/resume")
    assert studio.job_when(lambda job: job["done"] == len(early) + 1)["total"] == 7
    studio("POST", "/job/pause")
    studio.job_when()
    studio("POST", "/job/resume")
    job = studio.job_when()
    assert (job["state"], job["done"], job["total"]) == ("finished", 6, 7)
    assert len(job["failures"]) == 1 and job["failures"][0].startswith("“9.jpg” is damaged")
    assert early == {path: path.stat().st_mtime_ns for path in early}

    scene(60, 40).save(many / "9.jpg")
    studio("POST", "/job/resume")
    job = studio.job_when()
    assert (job["done"], job["failures"]) == (7, [])
    assert studio("GET", "/job/picture").image.size == (1000, 667)


def test_quitting_pauses_and_the_job_keeps_its_painting(serve, many, painting, hold, cli):
    hold(1)
    studio = serve()
    opened = studio("POST", "/paintings", painting).json["id"]
    start(studio, studio.open(many), painting=opened, format="png")
    studio.job_when(lambda job: job["done"] == 1)
    studio("DELETE", f"/sources/{opened}")
    studio.stop()
    studio = serve()
    assert studio("GET", "/job").json["state"] == "paused"
    studio("POST", "/job/resume")
    assert studio.job_when()["done"] == 6
    cli("generate", many / "5.jpg", "-s", painting, "-o", "5.png")
    assert largest_difference(load("5.png"), load("painted/5.png")) <= 1


def test_an_uploaded_clip_that_was_closed_is_still_finished_and_played(serve, clip, hold):
    hold(1)
    studio = serve()
    source = studio.upload(clip)
    assert "there already" in start(studio, source, str(clip), status=400).error
    assert [
        studio("POST", f"{source}/command", {"output": name}).json["exists"] for name in (str(clip), "out.mp4")
    ] == [True, False]
    start(studio, source, "out.mp4")
    assert "no finished clip" in studio("GET", "/job/clip", status=404).error
    studio("DELETE", source)
    studio.stop()
    studio = serve()
    studio("POST", "/job/resume")
    job = studio.job_when()
    assert (job["state"], job["done"], job["unit"]) == ("finished", 10, "frames")
    part = studio.raw("GET", f"/api/job/clip?token={studio.token}", headers={"Range": "bytes=4-11"})
    assert (part.status, part.body) == (206, Path("out.mp4").read_bytes()[4:12])


def test_an_unfinished_clip_shows_the_frame_that_it_has_reached(studio, clip, hold, monkeypatch):
    monkeypatch.setattr("style.web.background._CLIP_PICTURE_SECONDS", 0)
    hold(7)
    start(studio, studio.open(clip), "out.mp4", photo_colors=1, blend="udnie:0.5")
    studio.job_when(lambda job: job["done"] == 7)
    red, _, blue = np.asarray(studio("GET", "/job/picture").image).mean((0, 1))
    assert blue > red + 50


def test_a_warning_is_kept_apart_from_the_notes(studio, photos, monkeypatch):
    monkeypatch.setattr(style, "paint_files", web_job.warn)
    start(studio, studio.open(photos))
    job = studio.job_when()
    assert (job["warnings"], job["notes"], job["failures"]) == (["a warning"], ["a note"], [])


def test_a_crash_ends_only_the_job(studio, photos, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(style, "paint_files", web_job.crash)
        start(studio, studio.open(photos))
        assert "ended unexpectedly" in studio.job_when()["error"]
    studio("POST", "/job/resume")
    assert studio.job_when()["done"] == 6


def test_a_job_gives_way_to_the_studio():
    if web_job.priority()["low"] >= 19:
        pytest.skip("the tests themselves have the lowest priority")
    assert worker.run_job(web_job.priority)["low"] > web_job.priority()["low"]


def test_a_job_that_cannot_start_says_why_and_touches_no_photo(studio, photos, photo, clip):
    before = {path: path.read_bytes() for path in photos.iterdir()}
    assert "no folder or clip" in start(studio, studio.upload(photo), status=400).error
    assert "nobody" in start(studio, studio.open(photos), status=400, model="nobody").error
    assert "original" in start(studio, studio.open(photos), str(photos), status=400).error
    assert "“From”" in start(studio, studio.open(clip), "late.mp4", status=400, start=30).error
    assert before == {path: path.read_bytes() for path in photos.iterdir()}
    assert "no job" in studio("POST", "/job/pause", status=404).error


def test_a_second_studio_leaves_the_closed_clip_that_the_first_is_painting(serve, clip, hold):
    first = serve()
    source = first.upload(clip)
    hold(1)
    start(first, source, "out.mp4")
    first("DELETE", source)
    first("POST", "/job/pause")
    first.job_when()
    serve()
    first("POST", "/job/resume")
    assert first.job_when()["state"] == "finished"


def test_a_job_that_fails_to_start_does_not_keep_other_studios_out(serve, photos, monkeypatch):
    first, second = serve(), serve()
    with monkeypatch.context() as patch:
        patch.setattr("style.web.background.Jobs._copy", lambda *_: Path("gone").read_bytes())
        assert "gone" in start(first, first.open(photos), status=400, model="udnie").error
    monkeypatch.setattr(style, "paint_files", web_job.warn)
    start(second, second.open(photos))


def test_two_studios_do_not_share_a_job(serve, photos):
    first, second = serve(), serve()
    start(first, first.open(photos))
    assert "another studio" in start(second, second.open(photos), "other", status=400).error
    first("DELETE", "/job")
    start(second, second.open(photos), "other")
    assert second.job_when()["done"] == 6


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for the file manager is a shell script")
def test_the_output_folder_is_shown_in_the_file_manager_or_named(studio, photos, monkeypatch, tmp_path):
    monkeypatch.setattr(style, "paint_files", web_job.warn)
    monkeypatch.setattr("style.web.routes.jobs._FILE_MANAGER_SECONDS", 60)
    start(studio, studio.open(photos))
    studio.job_when()
    Path("painted").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no file manager" in studio("POST", "/job/reveal", status=400).error
    for exit_status, status in ((3, 400), (0, 200)):
        for name in ("open", "xdg-open"):
            Path(name).write_text(f'#!/bin/sh\necho "$1" >shown\nexit {exit_status}\n')
            Path(name).chmod(0o755)
        studio("POST", "/job/reveal", status=status)
    assert Path("shown").read_text() == f"{tmp_path / 'painted'}\n"


def test_replacing_needs_the_count_and_is_never_carried_on(studio, photos, hold):
    source, body = studio.open(photos), {"output": "painted", "options": {"stroke": 1, "model": "udnie"}}
    style.paint_files(photos, "painted", stroke=1)
    first = {path: path.read_bytes() for path in Path("painted").glob("*.jpg")}
    assert studio("POST", f"{source}/plan", body).json["replaced"] == 6
    for agreed in (0, 5):
        assert "other files" in studio("POST", f"{source}/job", body | {"replace": agreed}, status=400).error
    assert first == {path: path.read_bytes() for path in first}
    hold(1)
    studio("POST", f"{source}/job", body | {"replace": 6})
    studio.job_when(lambda job: job["done"] == 1)
    studio("POST", "/job/pause")
    studio.job_when()
    left = studio("GET", "/job/plan").json["replaced"]
    assert left == sum(path.read_bytes() == data for path, data in first.items()) > 0
    studio("POST", "/job/resume", status=400)
    studio("POST", "/job/resume", {"replace": left})
    assert studio.job_when()["done"] == 6 and all(path.read_bytes() != data for path, data in first.items())


def test_new_photos_do_not_start_to_join_a_folder_in_another_look(studio, photos, photo):
    style.paint_files(photo, "painted/", stroke=1)
    assert "other files" in start(studio, studio.open(photos), status=400, model="udnie").error
    assert studio("GET", "/job").json is None


def test_a_file_that_appears_at_a_clips_output_is_kept(studio, clip, hold):
    Path("n.mp4").write_text("mine")
    assert "there already" in start(studio, studio.open(clip), "n", status=400, format="mp4").error
    hold(1)
    start(studio, studio.open(clip), "out.mp4")
    studio("POST", "/job/pause")
    studio.job_when()
    Path("out.mp4").write_text("mine")
    assert "there already" in studio("POST", "/job/resume", status=400).error
    assert Path("n.mp4").read_text() == Path("out.mp4").read_text() == "mine"


def test_a_paused_job_outlives_its_styles_names(studio, photos, tiny_model, hold):
    for name in ("mine", "second"):
        style.save_style(tiny_model, name)
    hold(1)
    start(studio, studio.open(photos), model="mine", blend={"second": 0.5})
    studio("POST", "/job/pause")
    studio.job_when()
    studio("PATCH", "/styles/mine", {"name": "renamed"})
    studio("DELETE", "/styles/second")
    studio("POST", "/job/resume")
    job = studio.job_when()
    assert (job["state"], job["done"], job["warnings"]) == ("finished", 6, [])


def test_a_job_that_painted_nothing_has_failed_and_blocks_no_other(studio, photos, monkeypatch):
    source = studio.open(photos)
    with monkeypatch.context() as patch:
        patch.setattr(style, "paint_files", web_job.fail_all)
        start(studio, source)
        job = studio.job_when()
    assert (job["state"], job["done"], job["error"]) == ("failed", 0, "nothing in it could be painted.")
    (photos / "5.jpg").write_bytes(b"no longer a photo")
    studio("POST", f"{source}/job", {"output": "other", "at": 5, "options": {"stroke": 1}})
    assert studio.job_when()["done"] == 5


def test_a_folder_of_clips_shows_its_frames_and_a_cut_off_one_counts_as_painted(studio, clip, hold):
    import av

    Path("clips").mkdir()
    with av.open(str(clip)) as whole, av.open("clips/cut.mp4", "w", options={"movflags": "faststart"}) as copy:
        stream = copy.add_stream_from_template(whole.streams.video[0])
        for packet in (each for each in whole.demux() if each.size):
            packet.stream = stream
            copy.mux(packet)
    os.truncate("clips/cut.mp4", os.path.getsize("clips/cut.mp4") - 60)
    hold(3)
    start(studio, studio.open(Path("clips").absolute()), clips=True)
    assert studio.job_when(lambda job: job["frames"][:1] == [3])["total"] == 1
    studio("POST", "/job/pause")
    studio.job_when()
    studio("POST", "/job/resume")
    job = studio.job_when()
    assert (job["state"], job["done"], job["failures"], job["frames"]) == ("finished", 1, [], [])
    assert job["warnings"][0].startswith("“cut.mp4” ")


def test_refining_ends_in_a_new_style_and_keeps_the_old(studio, photo, painting, tiny_model, loss_network):
    old = style.save_style(tiny_model, "mine", painting=painting).path.read_bytes()
    style.save_style(tiny_model, "mine-refined")
    studio("POST", "/styles/mine/refine", {"minutes": 0.002, "source": studio.upload(photo).split("/")[-1]})
    job = studio.job_when()
    assert (job["state"], job["name"], job["pictures"]) == ("finished", "mine-refined-2", 2), job
    found = {info.name: info for info in style.styles()}
    assert found["mine"].path.read_bytes() == old and found["mine-refined-2"].painting
    assert largest_difference(style.load("mine")(photo), style.load("mine-refined-2")(photo)) > 0
    assert psnr(studio("GET", "/job/picture").image, style.load("mine-refined-2", stroke="auto")(photo)) > 30
    studio("PATCH", "/styles/mine-refined-2", {"name": "better"})
    assert studio("GET", "/job").json["name"] == "better"


def test_refining_without_its_extra_is_refused_at_once(studio, painting, tiny_model, monkeypatch):
    style.save_style(tiny_model, "mine", painting=painting)
    monkeypatch.setitem(sys.modules, "chainer", None)
    assert studio("POST", "/styles/mine/refine", {}, status=400).error.startswith("refining needs chainer")
    assert studio("GET", "/job").json is None
