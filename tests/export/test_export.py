from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import random_model, scene, stylizer

from style.images.metrics import psnr
from style.model import architecture
from style.model import file as modelfile
from style.weights import catalog

onnxruntime = pytest.importorskip("onnxruntime")


@pytest.mark.parametrize("name", [*architecture.NAMES, catalog.DEFAULT])
def test_onnx_runtime_gives_our_picture_at_any_size(cli, name):
    path = catalog.path_of(name) if name == catalog.DEFAULT else Path("a.model")
    if name != catalog.DEFAULT:
        modelfile.write(random_model(name), path)
    cli("export", path, "-o", "a.onnx")
    onnx.checker.check_model("a.onnx", full_check=True)
    session, ours = onnxruntime.InferenceSession("a.onnx"), stylizer(modelfile.read(path))
    for size in [(1, 1), (64, 48), *np.random.default_rng(0).integers(2, 90, (3, 2)).tolist()]:
        photo = scene(*size)
        (painted,) = session.run(["painted"], {"photo": np.asarray(photo, np.float32).transpose(2, 0, 1)[None]})
        assert painted.shape == (1, 3, size[1], size[0])
        assert psnr(painted[0].transpose(1, 2, 0), ours(photo)) >= 45


def test_conventions_and_credits_travel(cli, refused):
    cli("export", catalog.DEFAULT)
    metadata = {entry.key: entry.value for entry in onnx.load(f"{catalog.DEFAULT}.onnx").metadata_props}
    assert "0 to 255" in metadata["input"]
    assert "CC BY" in metadata["credit"]
    assert ".onnx" in refused("export", catalog.DEFAULT, "-o", "photo.jpg")
