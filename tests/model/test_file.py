import dataclasses
import io
import json
import zipfile
from pathlib import Path

import chainer
import numpy as np
import pytest
from helpers import FIXTURES, flipped_bits, largest_difference, load, random_model, scene
from stock_network import StockNetwork

import style
from style.model import file as modelfile
from style.weights import catalog


def upstream_file(generation, change=lambda arrays: None):
    network = StockNetwork(generation)
    network(np.random.default_rng(0).random((1, 3, 16, 16), np.float32) * 255)  # fills the running means
    serializer = chainer.serializers.DictionarySerializer()
    serializer.save(network)
    change(serializer.target)
    return saved(serializer.target)


def saved(arrays):
    with open("a.model", "wb") as file:
        np.savez(file, **arrays)
    return Path("a.model")


def with_entry(**header):
    return saved({modelfile.ENTRY: np.frombuffer(json.dumps(header).encode(), np.uint8)})


def complaint(path):
    with pytest.raises(style.StyleError) as caught:
        modelfile.read(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("generation", ["upstream", "upstream-early", "upstream-resize"])
def test_generations_are_told_apart(generation):
    assert modelfile.read(upstream_file(generation)).architecture.name == generation


def test_the_guess_can_be_overridden():
    assert modelfile.read(upstream_file("upstream"), "upstream-early").architecture.name == "upstream-early"


def test_residual_biases_are_optional():
    assert not modelfile.read(upstream_file("upstream", lambda arrays: arrays.pop("r2/c1/b"))).weights["r2/c1/b"].any()


def test_upstreams_loader_reads_what_we_write():
    model, network = random_model("upstream"), StockNetwork()
    modelfile.write(model, Path("a.model"))
    chainer.serializers.load_npz("a.model", network)
    np.testing.assert_array_equal(network.r3.c2.W.array, model.weights["r3/c2/W"])
    assert modelfile.read(Path("a.model")).digest == model.digest


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda arrays: arrays["c2/W"].fill(np.nan), "NaN"),
        (lambda arrays: arrays.pop("d2/W"), "lacks d2/W"),
        (lambda arrays: arrays.update({"c1/W": np.zeros(3)}), "c1/W"),
        (lambda arrays: arrays.update({"c1/b": np.array([None] * 32)}), "damaged"),
    ],
)
def test_wrong_weights(change, words):
    assert words in complaint(upstream_file("upstream", change))


def test_other_files_are_named_for_what_they_are(vgg):
    assert "VGG" in complaint(saved({"conv1_1/W": np.zeros(1)}))
    assert "not a style model" in complaint(vgg)
    assert "optimiser state" in complaint(saved({"t": 1, "c1/W/m": np.zeros(1)}))
    assert "optimiser state" in complaint(FIXTURES / "snapshot-1.npz")
    assert "newer" in complaint(with_entry(format=3))
    assert "damaged" in complaint(with_entry(format=1))
    for content, words in (
        (upstream_file("upstream").read_bytes()[:50_000], "cut off"),
        (b"version https://git-lfs.github.com/spec/v1", "not a style model"),
        (b"<!DOCTYPE html>", "not a style model"),
        (b"\xff\xd8\xff", "picture"),
    ):
        Path("a.model").write_bytes(content)
        assert words in complaint(Path("a.model"))


def test_absurd_sizes_are_refused_before_allocation():
    assert "impossible" in complaint(with_entry(format=1, architecture="brush", parameters={"width": 10**9}, about={}))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)})
    with zipfile.ZipFile("a.model", "w") as archive:
        archive.writestr("c1/W.npy", header.getvalue())
    assert "damaged" in complaint(Path("a.model"))


def test_format_1_still_paints_the_same(monkeypatch):
    monkeypatch.setattr("style.engines.ncnn_engine.FAST_BFLOAT16", False)
    painted = style.load(FIXTURES / "model-1.model")(load(FIXTURES / "photo.png"))
    assert largest_difference(painted, load(FIXTURES / "model-1.png")) <= 1


@pytest.mark.parametrize("name", catalog.NAMES)
def test_bundled_styles_are_small_credited_and_leave_no_grid_on_a_gradient(name):
    about, paint = modelfile.read_about(catalog.path_of(name)), style.load(name)
    assert catalog.path_of(name).stat().st_size < 2_500_000
    assert "CC BY" in about["credit"]
    assert "/" not in about.get("training", {}).get("command", "")
    assert np.asarray(paint(scene(96, 64))).std() > 20
    gradient = np.linspace(0, 255, 384).astype(np.uint8)[:, None, None].repeat(384, 1).repeat(3, 2)
    phases = paint(gradient).reshape(96, 4, 96, 4, 3).mean((0, 2))
    assert (phases - phases.mean((0, 1))).std() < 2


@pytest.mark.parametrize("name", ["model-1.model", "quilt.model"])
@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_model_is_named_or_reads_the_same(name, seed):
    whole, refusals = modelfile.read(FIXTURES / name), 0
    for damaged in flipped_bits((FIXTURES / name).read_bytes(), seed):
        Path("a.model").write_bytes(damaged)
        try:
            assert modelfile.read(Path("a.model")).digest == whole.digest
        except style.StyleError:
            refusals += 1
    assert refusals > 10


@pytest.mark.parametrize("name", ["quilt", "flow"])
def test_a_stored_quilt_model_still_paints_the_same(name):
    painted = style.load(FIXTURES / f"{name}.model")(load(FIXTURES / "photo.png"))
    assert largest_difference(painted, load(FIXTURES / f"{name}.png")) <= 1


@pytest.mark.parametrize(
    "quilt", [None, np.zeros((4, 8, 9), "u1"), np.zeros((4, 8, 8), "f"), np.zeros((4, 0, 0), "u1")]
)
def test_a_wrong_quilt(quilt):
    with np.load(FIXTURES / "quilt.model") as archive:
        arrays = {key: archive[key] for key in archive if key != "quilt"}
    assert "quilt" in complaint(saved(arrays if quilt is None else {**arrays, "quilt": quilt}))


def format_2_model():
    model, random = modelfile.read(FIXTURES / "quilt.model"), np.random.default_rng(0)
    statistics = {norm: random.random((2, size), np.float32) for norm, size in model.architecture.norms.items()}
    return dataclasses.replace(
        model, statistics=statistics, palette=random.integers(256, size=(3, 3, 3, 3), dtype="u1")
    )


def test_statistics_table_and_medium_are_stored():
    model = dataclasses.replace(format_2_model(), medium="wash")
    modelfile.write(model, Path("a.model"))
    stored = modelfile.read(Path("a.model"))
    assert (stored.digest, stored.medium) == (model.digest, "wash")
    others = [dataclasses.replace(model, **{part: None}).digest for part in ("statistics", "palette")]
    assert len({model.digest, *others}) == 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda model: {"medium": "neon"}, "unknown medium"),
        (lambda model: {"palette": model.palette[1:]}, "colour table"),
        (lambda model: {"statistics": {key: -each for key, each in model.statistics.items()}}, "damaged"),
        (lambda model: {"statistics": {"c1n": model.statistics["c1n"]}}, "lacks c2n"),
    ],
)
def test_wrong_parts_of_format_2(change, words):
    modelfile.write(dataclasses.replace(format_2_model(), **change(format_2_model())), Path("a.model"))
    assert words in complaint(Path("a.model"))
