import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helpers import load
from PIL import Image

import style
from style.images.metrics import psnr


def own_styles(studio):
    return [each["name"] for each in studio("GET", "/styles").json if each["kind"] == "library"]


def test_a_kept_painting_outlives_the_program_and_is_found_by_name(serve, photo, painting, cli):
    studio = serve()
    options = {"painting": studio("POST", "/paintings", painting).json["id"], "amount": 2.5}
    preview = studio("GET", f"{studio.upload(photo)}/preview", stroke=1, **options).image
    studio("POST", "/styles", {"name": "Été bleu", "options": options})
    studio.stop()
    assert own_styles(serve()) == ["Été bleu"]
    cli("generate", photo, "-m", "Été bleu", "-o", "out.png")
    assert psnr(preview, load("out.png")) > 30


def test_a_painting_that_gives_no_style_is_refused_by_name(studio, resnet):
    Image.new("RGB", (80, 80), "red").save("flat.png")
    message = studio("POST", "/paintings", Path("flat.png"), name="wall.png", status=400).error
    assert message.startswith("“wall.png” is one flat colour")
    assert studio("GET", "/state").json["sources"] == []


def test_the_download_for_paintings_shows_its_progress_and_blocks_no_preview(studio, photo, painting, monkeypatch):
    original, started, release = style.from_painting, threading.Event(), threading.Event()

    def downloading(*arguments, progress, **options):
        progress(style.Progress("advance", done=40, total=102, unit="MB"))
        started.set()
        release.wait(60)
        return original(*arguments, **options)

    monkeypatch.setattr(style, "from_painting", downloading)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(studio, "POST", "/paintings", painting)
        started.wait(60)
        studio("GET", f"{studio.upload(photo)}/preview", stroke=1)
        assert studio("GET", "/paintings/download").json == {"done": 40, "total": 102, "unit": "MB"}
        release.set()
    assert studio("GET", "/paintings/download").json is None


def test_bad_names_and_files_leave_the_library_as_it_was(studio, tiny_model):
    studio("POST", "/styles/import", tiny_model, name="mine")
    assert "already has" in studio("POST", "/styles/import", tiny_model, name="MINE", status=400).error
    assert "cut.model" in studio("POST", "/styles/import", tiny_model.read_bytes()[:99], name="cut", status=400).error
    assert "bundled" in studio("PATCH", "/styles/mine", {"name": "seurat"}, status=400).error
    assert "no style named seurat" in studio("DELETE", "/styles/seurat", status=400).error
    assert "painting" in studio("POST", "/styles/mine/refine", status=400).error
    assert own_styles(studio) == ["mine"]


def test_a_style_that_was_replaced_elsewhere_is_painted_afresh(studio, photo, tiny_model):
    source, pictures = studio.upload(photo), []
    for model in (tiny_model, "seurat"):
        style.save_style(model, "mine", overwrite=True)
        pictures.append(studio("GET", f"{source}/preview", model="mine", stroke=1).body)
    assert pictures[0] != pictures[1] == studio("GET", f"{source}/preview", model="seurat", stroke=1).body
