import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import largest_difference, load, scene
from PIL import Image

import style
from style.images import contact_sheet
from style.images.metrics import psnr
from style.weights import catalog


@pytest.fixture
def sheet(cli, monkeypatch):
    """Runs `styles`, and returns its captioned pictures and number of columns."""
    scene(80, 53).save("a.png")
    real, calls = contact_sheet.contact_sheet, []
    monkeypatch.setattr(contact_sheet, "contact_sheet", lambda *arguments: calls.append(arguments) or real(*arguments))
    return lambda *arguments: cli("styles", *arguments) and calls.pop()


def test_the_list_names_every_style(cli, tiny_model):
    style.save_style(tiny_model, "mine")
    lines = cli("styles").out.splitlines()
    assert [line.split()[0] for line in lines] == [*catalog.NAMES, "mine"]
    assert lines[-1].endswith("(your library)")


def test_each_picture_is_what_generate_would_paint(sheet, monkeypatch, tiny_model):
    monkeypatch.setattr(catalog, "NAMES", ("seurat",))
    Path("models").mkdir()
    shutil.copy(tiny_model, "models/mine.model")
    Path("models/broken.model").touch()
    cells, _ = sheet("a.png", "--stroke", 2, "--keep_colors")
    assert [caption for caption, _ in cells] == ["a.png", "seurat", "mine"]
    assert largest_difference(cells[2][1], style.load(tiny_model, stroke=2, keep_colors=True)("a.png")) == 0
    assert load("styles.jpg").width > 2 * 80


def test_a_wildcard_gives_a_column_to_each_photo_but_the_last_sheet(sheet, tiny_model):
    scene(30, 40).save("b.jpg")
    for _ in range(2):
        cells, columns = sheet("*.*g", "-m", tiny_model)
        assert ([caption for caption, _ in cells], columns) == (["a.png", "b.jpg", "tiny", "tiny"], 2)


def test_a_grid_of_strengths_and_strokes(sheet, tiny_model):
    cells, columns = sheet("a.png", "-m", tiny_model, "--strengths", "0.5,1", "--strokes", "1,2,3", "--fit", "80x80")
    assert (len(cells), columns, cells[2][0]) == (6, 2, "--strength 0.5 --stroke 2")
    assert largest_difference(cells[2][1], style.load(tiny_model, stroke=2, strength=0.5)("a.png")) <= 1
    assert len(sheet("a.png", "-m", tiny_model, "--grid")[0]) == 9
    assert sheet("a.png", "-m", tiny_model, "--strokes", "auto:16")[0][0][0] == "--strength 0.5 --stroke auto:16"


def test_a_clip_gives_its_middle_frame(sheet, cli, tiny_model):
    pytest.importorskip("av")
    Path("frames").mkdir()
    for number in range(6):
        Image.new("RGB", (32, 32), (40 * number,) * 3).save(f"frames/{number}.png")
    cli("generate", "frames", "--frames", "--fps", 1, "--strength", 0, "-o", "clip.mp4")
    for flags, level in (([], 120), (["--start", 5], 200)):
        assert sheet("clip.mp4", "-m", tiny_model, *flags)[0][0][1].getpixel((9, 9))[0] == pytest.approx(level, abs=4)


def test_a_clips_frame_gets_the_strokes_of_a_clip(sheet, cli, tiny_model):
    pytest.importorskip("av")
    Path("frames").mkdir()
    scene(1280, 720).save("frames/1.png")
    cli("generate", "frames", "--frames", "--strength", 0, "-o", "clip.mp4")
    cli("generate", "clip.mp4", "-m", tiny_model, "--start", 0, "-o", "still.png")
    shown = sheet("clip.mp4", "-m", tiny_model)[0][1][1]
    assert psnr(np.asarray(shown), np.asarray(Image.open("still.png").resize(shown.size))) > 24


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--keep_skin", 2, "Name a photo"),
        ("a.png -o a.png", 1, "is an original"),
        ("a.png --strengths 0.5,2", 2, "from 0 to 1"),
        ("a.png --stroke 1 --strokes 1,2", 2, "does not go with"),
    ],
)
def test_mistakes_get_one_line(sheet, refused, flags, status, words):
    assert words in refused("styles", *flags.split(), status=status)
