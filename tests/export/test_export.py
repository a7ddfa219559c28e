from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from helpers import largest_difference, random_model, sample, scene, stylizer

import style
from style.export import colour
from style.export.graph import OnnxGraph
from style.images.metrics import psnr
from style.loading import load_model
from style.model import architecture
from style.model import file as modelfile
from style.options.model import DEFAULT_STYLE, MEDIA, ModelOptions
from style.pipeline import light
from style.progress import Reporter
from style.weights import catalog

onnxruntime = pytest.importorskip("onnxruntime")


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setenv("CHAINER_STYLE_INT8", "0")
    monkeypatch.setattr("style.engines.ncnn_engine.FAST_BFLOAT16", False)


def in_onnx_runtime(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its idle threads spin
    session = onnxruntime.InferenceSession(path, options)
    return lambda x: session.run(["painted"], {"photo": x})[0]


def in_opencv(path):
    network = cv2.dnn.readNetFromONNX(path)

    def run(x):
        network.setInput(x)
        return network.forward()

    return run


def load_onnx(path):
    """Gives a function from a photo to the picture that each runtime paints, by its name."""
    runtimes = {"ONNX Runtime": in_onnx_runtime(path)}
    if int(cv2.__version__.split(".")[0]) >= 5:  # OpenCV 4 loads only graphs of one fixed size
        runtimes["OpenCV"] = in_opencv(path)

    def paint(photo):
        x = np.asarray(photo, np.float32).transpose(2, 0, 1)[None].copy()
        return {name: run(x)[0].transpose(1, 2, 0) for name, run in runtimes.items()}

    return paint


def with_statistics_and_table(model):
    random = np.random.default_rng(0)
    statistics = {
        norm: random.uniform(0.3, 1, (2, size)).astype("f") for norm, size in model.architecture.norms.items()
    }
    return replace(model, statistics=statistics, palette=random.integers(64, 192, (4, 4, 4, 3), np.uint8))


def check_against_ours(model, **options):
    theirs = load_onnx(str(style.export_onnx(model, "a.onnx", **options)))
    ours = stylizer(modelfile.read(catalog.find(model)), **options)
    sizes = [(1, 1), *np.random.default_rng(0).integers(2, 70, (2, 2)).tolist()]
    for photo in [sample("mountains", 64), *(scene(*size) for size in sizes)]:
        expected = ours(photo)
        for runtime, found in theirs(photo).items():
            assert found.shape == (photo.height, photo.width, 3), runtime
            assert psnr(found, expected) >= 45, runtime


@pytest.mark.parametrize("name", architecture.NAMES)
def test_every_network_paints_our_picture_at_any_size(name):
    modelfile.write(random_model(name), Path("a.model"))
    check_against_ours("a.model")


@pytest.mark.parametrize("options", [{}, {"padding": 5, "median_filter": 3}])
def test_statistics_and_a_colour_table_paint_our_picture(options):
    modelfile.write(with_statistics_and_table(random_model("brush-flow")), Path("a.model"))
    check_against_ours("a.model", **options)


@pytest.mark.parametrize("name", [DEFAULT_STYLE, "art-nouveau"])
def test_a_bundled_style_paints_our_picture(name):
    check_against_ours(name)


@pytest.mark.parametrize("medium", MEDIA)
def test_a_prediction_paints_our_picture(medium):
    modelfile.write(
        load_model(ModelOptions(style_image=sample("mountains", 90), medium=medium), Reporter()), Path("a.model")
    )
    check_against_ours("a.model")


@pytest.mark.parametrize("photo_light", [0, 0.6])
def test_the_tone_curve_is_ours(photo_light):
    graph, shape = OnnxGraph(), (1, 3, "height", "width")
    onnx.save(graph.finish(colour.even_out(graph.photo, photo_light), "curve", (shape, shape)), "a.onnx")
    theirs, day = load_onnx("a.onnx"), np.asarray(sample("mountains", 301))
    for photo in (day, day // 6, 255 - day // 3, day * 0, day | 255, np.asarray(scene(40, 30))):
        expected = light.even_out(photo, photo_light)
        for runtime, found in theirs(photo).items():
            assert largest_difference(found, expected) <= 8, runtime  # a level's rounding, on a steep curve
            assert np.abs(found - expected).mean() < 0.05, runtime


def test_conventions_and_credits_travel(cli, refused):
    cli("export", DEFAULT_STYLE)
    metadata = {entry.key: entry.value for entry in onnx.load(f"{DEFAULT_STYLE}.onnx").metadata_props}
    assert "0 to 255" in metadata["input"]
    assert "CC BY" in metadata["credit"]
    assert ".onnx" in refused("export", DEFAULT_STYLE, "-o", "photo.jpg")
    assert "Use 0 or 3" in refused("export", DEFAULT_STYLE, "--median_filter", 5)


def test_export_obeys_the_rule_for_replacing(cli, refused, tiny_model):
    path = Path("tiny.onnx")
    path.write_bytes(b"someone's network")
    assert "--overwrite" in refused("export", tiny_model)
    assert path.read_bytes() == b"someone's network"
    cli("export", tiny_model, "--overwrite")
    first = path.read_bytes()
    assert "is kept as tiny.replaced-1.onnx" in cli("export", tiny_model, "--padding", 1).out
    cli("export", tiny_model, "--padding", 2, "-o", path)
    assert [each.read_bytes() for each in Path().glob("tiny.replaced-*")] == [first]
    path.write_bytes(tiny_model.read_bytes())
    assert "never overwritten" in refused("export", path, "-o", path, "--overwrite")
