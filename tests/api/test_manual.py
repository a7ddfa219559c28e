"""The examples in docs/api.md run, in order."""

import re
import shutil
from pathlib import Path

import av
import pytest
from helpers import ROOT, largest_difference, load, scene
from training.quick import CHANGES

import style


def write_clip(path):
    with av.open(path, "w") as clip:
        stream = clip.add_stream("mpeg4", 25, width=64, height=48)
        for frame in [*(av.VideoFrame.from_image(scene(64, 48, seed)) for seed in range(5)), None]:
            clip.mux(stream.encode(frame))


def test_the_examples_run(photos, resnet, vgg, monkeypatch):
    shutil.copy(photos / "0.jpg", "photo.jpg")
    scene(80, 80, 9).save("painting.jpg")
    write_clip("clip.mp4")
    train, quick = style.train, {"steps": 1, "vgg": vgg, "image_size": 32, "style_size": 48, "dataset": photos}
    monkeypatch.setitem(vars(style), "train", lambda *given, **options: train(*given, **options, **quick))
    for change in (*CHANGES["monitor"], *CHANGES["vgg"]):
        monkeypatch.setattr(*change)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text("utf-8"), re.DOTALL)
    names = {}
    for example in examples:
        exec(example, names)
    assert names["result"]["steps"] == 1
    assert names["stop"].is_set()


def test_an_open_binary_file_does_wherever_bytes_do(tiny_model):
    scene(210, 200).save("a.png")
    data, paint = Path("a.png").read_bytes(), style.load(tiny_model, size=24)
    quick = {"size": 24, "medium": "line", "style_size": 200}
    with open("a.png", "rb") as file:  # one file serves every call
        assert paint(file, mask=file) == paint(data, mask=data)
        assert style.mix(file, file, strength=0.5, mask=file) == style.mix(data, data, strength=0.5, mask=data)
        style.paint_files("a.png", "b.png", style_image=file, **quick)
        assert largest_difference(style.from_painting(file, **quick)(data), load("b.png")) == 0
        assert style.save_style(tiny_model, "mine", painting=file).painting
    with open("a.png") as text, pytest.raises(style.StyleError, match="binary"):
        paint(text)


def test_every_public_name_is_in_the_manual():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in style.__all__ if not re.search(rf"\b{name}\b", text)] == ["__version__"]
