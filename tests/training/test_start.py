"""What a run starts from, and how a guide holds it."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    ROOT,
    direction_of,
    load,
    narrow_weights,
    sample,
    scene,
    stripes,
)

from style.model import architecture
from style.model import file as modelfile
from style.nn.network import random_weights
from style.options.model import MEDIA
from style.training import snapshot
from style.training.chain import TrainChain
from style.training.losses.objective import LossScales, Objective
from style.weights import catalog

TINY = {"width": 8, "coarse_blocks": 1, "fine_blocks": 1}
SMALL = "--steps", 1, "--image_size", 64, "--style_size", 200
STARRY_NIGHT = ROOT / "sample_images" / "paintings" / "starry-night.jpg"


def test_by_default_the_prediction_is_refined_on_the_bundled_photos(cli, vgg, resnet, real):
    real("vgg", "threads", "preview")
    printed = cli("train", "-s", STARRY_NIGHT, "--vgg", vgg, *SMALL, "-o", "a")
    assert ("Starting from the prediction." in printed.out, printed.err.count("note")) == (True, 0)
    first = modelfile.read(Path("models/a.model"))
    assert (first.architecture.gated, first.about["training"]["photos"]) == (True, 156)
    shutil.rmtree("cache")  # the snapshot holds all that was predicted
    assert "note" not in cli("train", "-s", STARRY_NIGHT, "--vgg", vgg, *SMALL, "-o", "a", "--steps", 2).err
    assert np.array_equal(modelfile.read(Path("models/a.model")).quilt, first.quilt)


@pytest.mark.parametrize(("network", "level"), [("brush-flow", True), ("brush-quilt", False)])
def test_only_a_steered_network_gets_a_quilt_of_level_strokes(cli, vgg, resnet, network, level):
    stripes(200, 200, 90).save("upright.png")
    printed = cli("train", "-s", "upright.png", "--vgg", vgg, *SMALL, "--arch", network)
    model = modelfile.read(Path("models/upright.model"))
    assert ("Starting from the prediction." in printed.out, model.architecture.name) == (True, network)
    assert abs(np.sin(np.radians(direction_of(model.quilt[..., 0])))) == pytest.approx(0 if level else 1, abs=0.1)


@pytest.mark.parametrize(
    ("painting", "dials"), [("works/1.png", "--medium line"), ("works", "--medium flat --style_size 200 --amount 2")]
)
def test_a_run_starts_from_what_generate_shows(cli, refused, vgg, photos, painting, dials):
    Path("works").mkdir()
    sample("mountains", 100).save("works/1.png")  # so small that it chooses its own style size
    scene(90, 70).save("works/2.png")
    cli("library", "save", "mine", "-s", painting, *dials.split())
    shown = modelfile.read(catalog.find("mine"))
    command = "train", "-s", painting, "-d", photos, "--vgg", vgg, "--image_size", 32, "--steps", 1
    for name, flags in (("new", dials.split()), ("saved", ("-i", "mine"))):
        cli(*command, *flags, "-o", name)
        saved = snapshot.read(Path(f"models/{name}.training/snapshot.npz"))
        assert (saved.start.guide.digest, saved.start.guide.medium) == (shown.digest, shown.medium)
        assert saved.start.record["style_size"] == shown.about["prediction"]["style_size"] < 300
    del saved.arrays["guide/c1/W"]
    snapshot.write(saved.path, saved.arrays, saved.header)
    assert "not a training snapshot" in refused(*command, "-o", "saved")


def test_offline_with_a_local_vgg_the_medium_is_brush(cli, vgg, photos):
    printed = cli("train", "-s", STARRY_NIGHT, "--vgg", vgg, "-d", photos, *SMALL)
    assert "Starting from the prediction." in printed.out
    assert modelfile.read(Path("models/starry-night.model")).medium == "brush"
    assert "--medium names another" in printed.err
    assert "6 photos are too few" in printed.err


@pytest.mark.parametrize("name", ["vgg16", "vgg16-guided"])
def test_a_guide_takes_the_place_of_the_photo(name):
    layers, random = architecture.build("brush-flow"), np.random.default_rng(0)
    objective = Objective(name, narrow_weights("vgg16"), np.asarray(scene(32, 32)), LossScales())
    same, other = (modelfile.Model(layers, random_weights(layers, seed)) for seed in (0, 1))
    crops = random.integers(0, 256, (1, 48, 48, 7), np.uint8)
    losses = [float(TrainChain(same, objective, guide)(crops)["content"].array) for guide in (same, other, None)]
    assert losses[0] < 1e-4 * min(losses[1:])


@pytest.mark.parametrize("medium", MEDIA)
def test_a_refined_style_keeps_its_medium_statistics_and_colour_table(cli, training, medium, real):
    real("preview")
    layers, random = architecture.build("brush-quilt", TINY), np.random.default_rng(0)
    start = modelfile.Model(
        layers,
        random_weights(layers, 0),
        {"prediction": {"style_size": 200}},
        quilt=random.integers(0, 256, (8, 8, 4), np.uint8),
        statistics={norm: np.full((2, size), 0.5, "f") for norm, size in layers.norms.items()},
        palette=random.choice(np.asarray(load("painting.png")).reshape(-1, 3), (3, 3, 3)),
        medium=medium,
    )
    modelfile.write(start, Path("start.model"))
    for steps in (1, 2):  # the second goes through the snapshot
        cli(*training, "-i", "start.model", "--steps", steps)
    refined = modelfile.read(Path("models/painting.model"))
    for part in ("medium", "statistics", "palette", "quilt"):
        np.testing.assert_equal(getattr(refined, part), getattr(start, part))
    moved = np.abs(refined.weights["d3/b"] - start.weights["d3/b"]) > 0
    assert moved.tolist() == 3 * [True] + 4 * [medium != "flat"]  # a print's grain stays as faint as it is


def test_a_bundled_style_loses_the_colours_and_medium_of_its_own_painting(cli, training, tiny_model, monkeypatch):
    bundled = replace(modelfile.read(tiny_model), palette=np.zeros((2, 2, 2, 3), np.uint8), medium="wash")
    modelfile.write(bundled, Path("bundled/seurat.model"))
    monkeypatch.setattr(catalog, "path_of", lambda name: Path(f"bundled/{name}.model"))
    cli(*training, "-i", "seurat", "--steps", 1)
    trained = modelfile.read(Path("models/painting.model"))
    assert (trained.palette, trained.medium, trained.about["training"]["start"]["guided"]) == (None, "brush", False)


@pytest.mark.parametrize(
    ("flags", "start", "network"),
    [
        ("--arch brush", "seurat", "brush"),
        ("--arch brush-swirl", "starry-night", "brush-swirl"),
        ("-i seurat --arch brush-swirl", "seurat", "brush-swirl"),
        ("--from_scratch", "scratch", "brush"),
    ],
)
def test_each_network_has_one_start(cli, photos, vgg, flags, start, network):
    scene(60, 50).save("a.png")
    shared = "train", "-s", "a.png", "-d", photos, "--vgg", vgg, "--steps", 1, "--image_size", 32, "--style_size", 48
    assert f"Starting from {start}." in cli(*shared, *flags.split()).out
    assert modelfile.read(Path("models/a.model")).architecture.name == network


def test_a_saved_prediction_guides_only_a_run_on_its_own_painting(cli, vgg, photos):
    scene(90, 90).convert("RGB", (1, 0, 0, 90, 0, 0.2, 0, 0, 0, 0, 0.2, 0)).save("red.png")
    cli("library", "save", "mine", "-s", STARRY_NIGHT, "--medium", "brush", "--style_size", 200)
    for painting, guided in ((STARRY_NIGHT, True), (Path("red.png"), False)):
        cli("train", "-s", painting, "-i", "mine", "-d", photos, "--vgg", vgg, *SMALL)
        trained = modelfile.read(Path(f"models/{painting.stem}.model"))
        assert (trained.about["training"]["start"]["guided"], trained.palette is not None) == (guided, guided)
