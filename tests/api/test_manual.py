"""The examples in docs/api.md run, in order."""

import re
import shutil

import av
from helpers import ROOT, scene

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
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text("utf-8"), re.DOTALL)
    names = {}
    for example in examples:
        exec(example, names)
    assert names["result"]["steps"] == 1
    assert names["stop"].is_set()


def test_every_public_name_is_in_the_manual():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in style.__all__ if not re.search(rf"\b{name}\b", text)] == ["__version__"]
