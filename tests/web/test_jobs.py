import os
import subprocess
import threading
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
    assert studio.job_when(lambda job: job["done"] == 2)["seconds_left"] > 0
    assert studio("GET", f"{source}/preview", model="udnie", stroke=1, at=3).image.size == (67, 48)
    studio("POST", "/job/pause")
    assert studio.job_when()["state"] == "paused"
    assert "not finished" in start(studio, source, "other", status=400).error
    early = {path: path.stat().st_mtime_ns for path in Path("painted").glob("*.jpg")}
    assert 2 <= len(early) < 6

    hold(1)
    studio("POST", "/job/resume")
    assert studio.job_when(lambda job: job["done"] == len(early) + 1)["total"] == 7
    studio("POST", "/job/pause")
    studio.job_when()
    studio("POST", "/job/resume")
    job = studio.job_when()
    assert (job["state"], job["done"], job["total"]) == ("finished", 6, 7)
    assert [failure.split(" (")[0] for failure in job["failures"]] == ["9.jpg is damaged"]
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
    monkeypatch.setattr("style.web.job._CLIP_PICTURE_SECONDS", 0)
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
    assert worker.run(web_job.priority, {}, print, threading.Event())["low"] > web_job.priority()["low"]


def test_a_job_that_cannot_start_says_why_and_touches_no_photo(studio, photos, photo):
    before = {path: path.read_bytes() for path in photos.iterdir()}
    assert "no folder or clip" in start(studio, studio.upload(photo), status=400).error
    assert "nobody" in start(studio, studio.open(photos), status=400, model="nobody").error
    start(studio, studio.open(photos), str(photos))
    job = studio.job_when()
    assert job["state"] == "failed" and job["error"]
    assert before == {path: path.read_bytes() for path in photos.iterdir()}
    studio("DELETE", "/job")
    assert "no job" in studio("POST", "/job/pause", status=404).error


def test_two_studios_do_not_share_a_job(serve, photos):
    first, second = serve(), serve()
    start(first, first.open(photos))
    assert "another studio" in start(second, second.open(photos), "other", status=400).error
    first("DELETE", "/job")
    start(second, second.open(photos), "other")
    assert second.job_when()["done"] == 6


def test_the_output_folder_is_shown_in_the_file_manager(studio, photos, monkeypatch, tmp_path):
    start(studio, studio.open(photos))
    studio.job_when()
    shown = []
    monkeypatch.setattr(os, "startfile", shown.append, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: shown.append(command[1]))
    studio("POST", "/job/reveal")
    assert shown == [tmp_path / "painted"]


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
