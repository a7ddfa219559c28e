import io
import json
import os
import shlex
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import web_job
from helpers import ROOT, largest_difference, load, sample, scene
from PIL import Image

import style
from style.images.metrics import psnr
from style.web import previews
from style.weights import catalog


@pytest.fixture
def passes(monkeypatch):
    """The options of each run of a network on a photo."""
    seen, original = [], style.Painter.__call__

    def counted(self, picture, **options):
        if "stroke" in options:
            seen.append(options)
        return original(self, picture, **options)

    monkeypatch.setattr(style.Painter, "__call__", counted)
    return seen


def half_mask():
    mask, file = Image.new("L", (40, 30), 255), io.BytesIO()
    mask.paste(0, (0, 0, 20, 30))
    mask.save(file, "PNG")
    return file.getvalue()


def test_one_request_paints_a_photo_as_generate_does(studio, photo, cli, tmp_path):
    painted = studio("POST", "/paint", photo, model="seurat", strength=0.8, keep_skin="true", format="png").image
    cli("generate", photo, "-m", "seurat", "--strength", 0.8, "--keep_skin", "-o", "out.png")
    assert largest_difference(painted, load("out.png")) == 0
    assert not list((tmp_path / "home").rglob("photo*"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stroke": 2.5},
        {"stroke": "auto:0.6", "seed": 3, "model": "udnie"},
        {"stroke": "auto:2", "blend": "seurat:0.4", "strength": 0.7, "photo_colors": 0.5},
    ],
)
def test_the_saved_picture_has_the_look_of_the_preview(studio, tmp_path, options):
    sample("mountains", 600).save("large.png")
    source = studio.upload(tmp_path / "large.png")
    preview, shuffled = (
        studio("GET", f"{source}/preview", **each).image.resize((200, 150)) for each in (options, options | {"seed": 9})
    )
    saved = studio("POST", f"{source}/save", {"options": {**options, "format": "png"}}).image
    assert psnr(saved.reduce(3), preview) > max(24, psnr(saved.reduce(3), shuffled) + 4)
    detail = studio("GET", f"{source}/detail", box="100,50,400,250", **options).image
    assert psnr(detail, saved.crop((100, 50, 400, 250))) > 32


def test_a_blend_of_two_media_is_zoomed_into_as_it_is_saved(studio, tmp_path):
    sample("mountains", 240).save("large.png")
    source, options = studio.upload(tmp_path / "large.png"), {"stroke": 3, "blend": f"{catalog.path_of('pencil')}:0.5"}
    saved = studio("POST", f"{source}/save", {"options": options | {"format": "png"}}).image
    assert studio("GET", f"{source}/detail", box="0,0,240,180", **options).body == previews.encoded(saved)[0]


def test_the_command_makes_the_saved_picture(studio, photo, painting, cli):
    name = "-it's $(a) `b` & c.jpg"
    source = studio.upload(photo.rename(name))
    studio("PUT", f"{source}/mask", half_mask())
    options = {"painting": studio("POST", "/paintings", painting, name=painting.name).json["id"], "amount": 2}
    options |= {
        "stroke": "auto:2",
        "blend": {"seurat": 0.25},
        "keep_skin": True,
        "seed": 1,
        "fit": "80x80",
        "format": "png",
    }
    body = {"options": options, "output": "-my picture.png"}
    saved = studio("POST", f"{source}/save", body).image
    command = studio("POST", f"{source}/command", body).json["command"]
    assert saved.size == (80, 60)
    studio("PUT", f"{source}/mask", b"")  # the command has a copy
    if os.name != "nt":
        program, _, arguments = command.partition(" generate ")
        assert os.path.isabs(shlex.split(program)[0])
        cli("generate", *shlex.split(arguments))
        assert largest_difference(saved, load("-my picture.png")) == 0


@pytest.mark.parametrize(("size", "times", "stroke"), [((640, 360), 1, "1"), ((1920, 1080), 1.5, "3")])
def test_a_clip_has_the_commands_own_stroke_times_the_slider(studio, clip, monkeypatch, size, times, stroke):
    source = studio.upload(clip)
    monkeypatch.setattr(previews.Previews, "size", lambda *_: size)
    body = {"options": {"stroke_scale": times}, "output": "out.mp4"}
    assert f" --stroke {stroke} " in studio("POST", f"{source}/command", body).json["command"]


def test_a_crashing_driver_ends_only_its_request(studio, photo, monkeypatch):
    source = studio.upload(photo)
    monkeypatch.setattr(previews, "_paint_on_gpu", web_job.crash)
    monkeypatch.setattr(style, "paint_files", web_job.crash)
    monkeypatch.setattr(style, "check_devices", web_job.crash)
    for method, route in (("GET", f"{source}/preview"), ("POST", f"{source}/save"), ("GET", "/devices")):
        assert "driver crashed" in studio(method, route, status=400, device=0).error
    assert studio("GET", f"{source}/preview").image.size == (96, 72)


def test_saving_keeps_the_author_and_the_location_only_if_asked(studio, photo):
    source = studio.upload(photo)
    for keep in (False, True):
        exif = studio("POST", f"{source}/save", {"options": {"keep_gps": keep}}).image.getexif()
        assert (exif[315], bool(exif.get_ifd(34853))) == ("A. Painter", keep)


def test_transparency_is_previewed_and_its_loss_is_noted(studio, tmp_path):
    cutout = scene(48, 36)
    cutout.putalpha(Image.linear_gradient("L").resize(cutout.size))
    cutout.save("cutout.png")
    source = studio.upload(tmp_path / "cutout.png")
    assert studio("GET", f"{source}/preview").image.mode == "RGBA"
    (note,) = json.loads(studio("POST", f"{source}/save").headers["X-Notes"])
    assert note.startswith("“cutout.png” ") and "transparency" in note


def test_mixing_and_going_back_do_not_run_the_network_again(studio, photo, passes):
    source = studio.upload(photo)
    asked = [{}, {"model": "seurat"}, {"strength": 0.5}, {"photo_colors": 1}, {"blend": "seurat:0.5"}, {}]
    pictures = [studio("GET", f"{source}/preview", **options).body for options in asked]
    assert len(passes) == 2 and len(set(pictures)) == 5


def test_a_preview_that_nobody_waits_for_is_dropped(studio, photo, passes, monkeypatch):
    source, original = studio.upload(photo), previews.Previews.preview
    started, release = threading.Event(), threading.Event()

    def slow(*arguments):
        started.set()
        release.wait(60)
        return original(*arguments)

    monkeypatch.setattr(previews.Previews, "preview", slow)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(studio, "GET", f"{source}/preview", seed=1)
        started.wait(60)
        for seed in (2, 3, 4):
            connection = studio.connect()
            connection.request("GET", f"/api{source}/preview?seed={seed}&token={studio.token}")
            connection.close()
        assert studio("GET", f"{source}/thumbnail", width=64).image.size == (64, 48), "another queue goes on"
        release.set()
    studio("GET", f"{source}/preview", seed=5)
    assert [options["seed"] for options in passes if "seed" in options] == [1, 5]


def test_bad_files_and_options_get_a_sentence_and_cost_nothing(studio, photo, tmp_path):
    source = studio.upload(photo)
    for name, data in (("empty.jpg", b""), ("cut.jpg", photo.read_bytes()[:900]), ("text.mp4", b"words")):
        message = studio("POST", "/uploads", data, name=name, status=400).error
        assert name in message and "sources" not in message
    bad = {"strength": 2, "stroke": "nan", "model": "nobody", "blend": "seurat", "at": -1, "colour": 1}
    for option, value in bad.items():
        assert studio("GET", f"{source}/preview", status=400, **{option: value}).json["option"] == option
    for options in ([1], {"format": "mp4"}, {"mask": [1]}, {"seed": 1.5}):
        assert studio("POST", f"{source}/save", {"options": options}, status=400).error
    assert "box is empty" in studio("GET", f"{source}/detail", box="200,0,300,9", status=400).error
    assert "PNG" in studio("PUT", f"{source}/mask", photo, status=400).error
    assert "no longer open" in studio("GET", "/sources/0/photo", status=404).error
    assert "no sample" in studio("GET", "/samples/nothing/photo", status=404).error
    assert [each["name"] for each in studio("GET", "/state").json["sources"]] == ["photo.jpg"]
    assert len(list((tmp_path / "home" / "studio" / "sources").iterdir())) == 1


def test_a_file_of_this_computer_is_opened_once_and_follows_its_changes(studio, photo):
    source = studio.open(photo)
    assert studio.open(photo) == source
    scene(30, 20).save(photo)
    os.utime(photo, (1, 1))
    assert studio("GET", f"{source}/photo").headers["X-Full-Size"] == "30x20"
    photo.unlink()
    assert "cannot read “photo.jpg”" in studio("GET", f"{source}/preview", status=400).error


def test_a_clip_is_previewed_at_any_moment(studio, clip):
    source = studio.upload(clip)
    colours = [np.asarray(studio("GET", f"{source}/photo", at=at).image).mean((0, 1)).argmax() for at in (0, 1.5, 99)]
    assert colours == [0, 2, 2]


def test_the_preview_with_clear_faces_is_the_saved_picture(studio, reference, tmp_path):
    (tmp_path / "cache").mkdir()
    shutil.copy(reference / "face-detector" / "face_detection_yunet_2023mar.onnx", tmp_path / "cache")
    source = studio.upload(ROOT / "docs" / "subjects" / "portrait.jpg")
    options = {"faces": True, "keep_skin": True}
    preview, plain = (studio("GET", f"{source}/preview", **each).image for each in (options, {"keep_skin": True}))
    saved = studio("POST", f"{source}/save", {"options": options | {"format": "png"}}).image
    saved = saved.resize(preview.size, Image.Resampling.LANCZOS)
    assert psnr(preview, saved) > max(28, psnr(plain, saved) + 4)


@pytest.mark.skipif("CHAINER_STYLE_REQUIRE_VULKAN" not in os.environ, reason="needs a Vulkan device")
def test_vulkan_previews_and_saves_what_the_cpu_does(studio, photo):
    source, choices = studio.upload(photo), ({"stroke": 1, "device": 0, "engine": "vulkan"}, {"stroke": 1})
    assert psnr(*(studio("GET", f"{source}/preview", **options).image for options in choices)) > 35
    assert psnr(*(studio("POST", f"{source}/save", {"options": options}).image for options in choices)) > 35


@pytest.mark.gpu
def test_cuda_previews_what_the_cpu_does(studio, photo, monkeypatch):
    # A simulated GPU is there only in this process.
    monkeypatch.setattr(previews.Worker, "call", lambda _, function, *given, **options: function(*given, **options))
    source = studio.upload(photo)
    assert psnr(*(studio("GET", f"{source}/preview", stroke=1, device=index).image for index in (0, -1))) > 35
