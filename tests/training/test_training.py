import csv
import json
import re
import shutil
import signal
import sys
import threading
from pathlib import Path

import chainer
import numpy as np
import pytest
from helpers import (
    FIXTURES,
    ROOT,
    direction_of,
    finish,
    flipped_bits,
    largest_difference,
    load,
    narrow_weights,
    random_model,
    sample,
    scene,
    start,
    stripes,
    wait_for,
)
from PIL import Image, ImageOps
from stock_network import StockNetwork

import style
from style import engines
from style.model import architecture
from style.model import file as modelfile
from style.nn.network import Network, random_weights
from style.predictor.painting import read_painting
from style.training import data, recorder, snapshot
from style.training.chain import TrainChain
from style.training.dead_channels import reset_dead_channels
from style.training.losses import perceptual
from style.training.losses.objective import LossScales, Objective
from style.training.losses.weights import LOSS_WEIGHTS
from style.weights import catalog

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent)


def weights(name):
    return np.concatenate([w.ravel() for w in modelfile.read(Path(f"models/{name}.model")).weights.values()])


def state(name):
    return snapshot.read(Path(f"models/{name}.training/snapshot.npz")).arrays


def test_a_run_learns_and_writes_its_files(cli, training, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "LOG_STEPS", 10)
    assert cli(*training, "--steps", 60, "-b", 2, "--credit", "Me").out.startswith("CPU, Chainer")
    folder = Path("models/painting.training")
    log = list(csv.DictReader((folder / "log.csv").read_text().splitlines()))
    assert float(log[-1]["style"]) < 0.8 * float(log[0]["style"])
    assert float(log[-1]["held_out"]) > 0
    assert load(folder / "loss.png").width > 100
    assert load(folder / "previews" / "0000060.jpg").width == 768
    about = modelfile.read(Path("models/painting.model")).about
    assert (about["credit"], about["training"]["crops"], about["training"]["photos"]) == ("Me", 120, 5)
    assert tmp_path.name not in json.dumps(about)
    cli("generate", "painting.png", "-m", "painting")


def test_a_seed_repeats_a_run(cli, training):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli(*training, "--steps", 3, "-o", name, "--seed", seed)
    assert np.array_equal(weights("a"), weights("b"))
    assert not np.array_equal(weights("a"), weights("c"))


def test_lengths(cli, training):
    cli(*training, "-e", 2, "-b", 2, "-o", "a")
    cli(*training, "--minutes", 0.001, "-o", "b")
    assert state("a")["updater/iteration"] == 5
    assert state("b")["updater/seconds"] >= 0.06


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("kind", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_run_ends_as_if_never_stopped(cli, training, kind, status):
    command = *training, "--steps", 30, "-c", 4
    process = start(*command)
    wait_for(Path("models/painting.training/snapshot.npz").exists, process)
    process.send_signal(getattr(signal, kind))
    assert finish(process)[0] == status
    assert not Path("models/painting.model").exists()
    assert "Resuming at step" in cli(*command).out
    cli(*command, "-o", "whole")
    assert np.array_equal(weights("painting"), weights("whole"))


def test_a_nan_keeps_the_last_good_snapshot(cli, training, monkeypatch):
    real, calls = perceptual.variation, iter(range(99))
    monkeypatch.setattr(perceptual, "variation", lambda x: real(x * (np.nan if next(calls) >= 3 else 1)))
    assert "NaN" in cli(*training, "--steps", 9, "-c", 2, status=1).err
    assert state("painting")["updater/iteration"] == 2
    assert not Path("models/painting.model").exists()


def test_nothing_is_overwritten_unasked(cli, refused, training):
    cli(*training, "--steps", 1)
    assert "already exists" in refused(*training, "--steps", 2)
    assert "Resuming at step 1" in cli(*training, "--steps", 2, "--overwrite").out
    Path("models/painting.model").unlink()
    assert "another --lambda_style" in refused(*training, "--lambda_style", 9)
    assert "Starting" in cli(*training, "--steps", 1, "--lambda_style", 9, "--overwrite").out


def test_bad_input_fails_before_the_first_step(refused, training, tiny_model):
    Path("empty").mkdir()
    Path("file").touch()
    scene(900, 2).save("thin.png")
    for flags, words in (
        (["-d", "empty"], "no readable photos"),
        (["-d", "nowhere"], "no file or folder"),
        (["-o", "file/a"], "a file is in the way"),
        (["--image_size", 100], "Use 104"),
        (["-s", "file"], "not a picture"),
        (["-s", "thin.png"], "too narrow"),
        (["--vgg", tiny_model], "VGG16"),
        (["--arch", "upstream"], "Leave out --arch"),
        (["-r", tiny_model], "Pass it to -i"),
        (["-r", "file"], "cannot read the snapshot"),
    ):
        assert words in refused(*training, *flags)


def test_a_corrupt_photo_is_named_once(cli, training, photos):
    (photos / "3.jpg").write_text("no")
    assert cli(*training, "-e", 2).out.count("3.jpg is damaged") == 1


@pytest.mark.parametrize("mode", ["RGBA", "L", "P"])
def test_paintings_keep_their_proportions(mode):
    scene(400, 100).convert(mode).save("a.png")
    assert read_painting(Path("a.png"), 100).shape == (50, 200, 3)


@pytest.mark.parametrize("seed", range(10))
def test_any_photo_gives_a_crop(seed):
    random = np.random.default_rng(seed)
    photo = scene(*random.integers(1, 2 + 70 * seed, 2).tolist())
    assert data.crop(photo, 32, random_model("brush-flow").pattern, random).shape == (48, 48, 7)


SMALL = "--steps", 1, "--image_size", 64, "--style_size", 200
STARRY_NIGHT = ROOT / "sample_images" / "paintings" / "starry-night.jpg"


def test_by_default_the_prediction_is_refined_on_the_bundled_photos(cli, vgg, resnet):
    printed = cli("train", "-s", STARRY_NIGHT, "--vgg", vgg, *SMALL, "-o", "a")
    assert ("Starting from the prediction." in printed.out, "too few" in printed.err) == (True, False)
    first = modelfile.read(Path("models/a.model"))
    assert (first.architecture.name, first.about["training"]["photos"]) == ("brush-flow", 156)
    shutil.rmtree("cache")  # the snapshot holds the quilt
    cli("train", "-s", STARRY_NIGHT, "--vgg", vgg, *SMALL, "-o", "a", "--steps", 2, "--overwrite")
    assert np.array_equal(modelfile.read(Path("models/a.model")).quilt, first.quilt)


@pytest.mark.parametrize(("network", "level"), [("brush-flow", True), ("brush-quilt", False)])
def test_only_a_steered_network_gets_a_quilt_of_level_strokes(cli, vgg, resnet, network, level):
    stripes(200, 200, 90).save("upright.png")
    printed = cli("train", "-s", "upright.png", "--vgg", vgg, *SMALL, "--arch", network)
    model = modelfile.read(Path("models/upright.model"))
    assert ("Starting from the prediction." in printed.out, model.architecture.name) == (True, network)
    assert abs(np.sin(np.radians(direction_of(model.quilt[..., 0])))) == pytest.approx(0 if level else 1, abs=0.1)


@pytest.mark.parametrize("dials", [(), ("--style_size", 200, "--amount", 2)])
def test_a_run_starts_from_what_generate_shows_and_keeps_it_as_its_guide(cli, refused, vgg, resnet, dials):
    sample("mountains", 100).save("p.png")  # so small that it chooses its own style size
    cli("library", "save", "mine", "-s", "p.png", *dials)
    shown = modelfile.read(catalog.find("mine"))
    command = "train", "-s", "p.png", "--vgg", vgg, "--image_size", 32, "--overwrite"
    for name, flags, steps in (("new", dials, 1), ("new", dials, 2), ("saved", ("-i", "mine"), 1)):
        cli(*command, *flags, "-o", name, "--steps", steps)
        saved = snapshot.read(Path(f"models/{name}.training/snapshot.npz"))
        np.testing.assert_equal(saved.start.guide.weights, shown.weights)
        assert saved.start.record["style_size"] == shown.about["prediction"]["style_size"] < 300
    del saved.arrays["guide/c1/W"]
    snapshot.write(saved.path, saved.arrays, saved.header)
    assert "not a training snapshot" in refused(*command, "-o", "saved")


@pytest.mark.parametrize("name", ["vgg16", "vgg16-guided"])
def test_a_guide_takes_the_place_of_the_photo(name):
    layers, random = architecture.build("brush-flow"), np.random.default_rng(0)
    objective = Objective(name, narrow_weights("vgg16"), np.asarray(scene(32, 32)), LossScales())
    same, other = (Network(layers, random_weights(layers, seed)) for seed in (0, 1))
    crops = random.integers(0, 256, (1, 48, 48, 7), np.uint8)
    losses = [float(TrainChain(same, objective, guide).terms(crops)["content"].array) for guide in (same, other, None)]
    assert losses[0] < 1e-4 * min(losses[1:])


def test_a_guides_broad_colours_and_strokes_are_weighed_apart():
    objective = Objective("vgg16-guided", narrow_weights("vgg16"), np.asarray(scene(32, 32)), LossScales(content=2))
    output, weights = chainer.Variable(np.zeros((1, 16, 16, 3), np.float32)), LOSS_WEIGHTS["vgg16-guided"]
    cast = np.full(output.shape, 0.1, np.float32)
    stripes = cast * np.tile(np.float32([1, -1]), 8)[:, None]
    for wanted, weight in ((cast, weights.guide), (stripes, weights.guide_strokes)):
        assert float(objective.guide_loss(output, wanted).array) == pytest.approx(2 * weight * 0.1**2, rel=1e-4)


def test_offline_with_a_local_vgg_starts_from_a_bundled_style(cli, vgg, photos):
    printed = cli("train", "-s", STARRY_NIGHT, "--vgg", vgg, "-d", photos, *SMALL)
    assert "Starting from starry-night." in printed.out
    assert "HF_HUB_OFFLINE" in printed.err
    assert "6 photos are too few" in printed.err


def test_overwriting_keeps_the_finished_run(cli, training):
    cli(*training, "--steps", 2, "--lambda_style", 9)
    paths = Path("models/painting.model"), Path("models/painting.training/snapshot.npz")
    before = [path.read_bytes() for path in paths]
    printed = cli(*training, "--steps", 1, "--overwrite").out
    assert "had another --lambda_style" in printed
    assert printed.count("is kept as") == 2
    assert [path.with_stem(f"{path.stem}.replaced-1").read_bytes() for path in paths] == before


def test_only_what_was_trained_is_recorded(cli, training, photos):
    cli(*training, "--steps", 1)
    before = Path("models/painting.model").read_bytes()
    shutil.copytree(photos, "other", ignore=shutil.ignore_patterns("[012].jpg"))
    assert "nothing was trained" in cli(*training, "--steps", 1, "-d", "other", "--overwrite").out
    assert Path("models/painting.model").read_bytes() == before
    Path("models/painting.model").unlink()
    cli(*training, "--steps", 1, "-d", "other")
    assert modelfile.read(Path("models/painting.model")).about["training"]["photos"] == 5
    cli(*training, "--steps", 2, "-d", "other", "--overwrite")
    record = modelfile.read(Path("models/painting.model")).about["training"]
    assert (record["photos"], [(each["photos"], each["steps"]) for each in record["earlier"]]) == (3, [(5, 1)])


def test_a_log_or_preview_that_cannot_be_written_costs_nothing(cli, training):
    for name in ("log.csv", "loss.png", "previews/0000001.jpg"):
        Path("models/painting.training", name, "in the way").mkdir(parents=True)
    assert cli(*training, "--steps", 1).err.count("Training goes on") == 3
    assert Path("models/painting.model").exists()


def test_running_out_of_memory_names_values_that_fit(cli, training, monkeypatch):
    real = perceptual.variation

    def limited(pixels):
        if pixels[..., 0].size > 100**2:
            raise MemoryError
        return real(pixels)

    monkeypatch.setattr(perceptual, "variation", limited)
    assert "-b 1 --image_size 64 fit" in cli(*training, "-b", 2, "--image_size", 128, status=1).err


def test_python_reports_previews_and_can_be_cancelled(training, photos, vgg, tiny_model):
    scene(30, 60).save("mine.png")
    cancel, events = threading.Event(), []
    options = {"dataset": photos, "vgg": vgg, "initmodel": tiny_model, "image_size": 32, "style_size": 48, "steps": 4}

    def watch(event):
        events.append(event)
        if event.done == 2:
            cancel.set()

    with pytest.raises(style.Cancelled):
        style.train("painting.png", progress=watch, cancel=cancel, preview="mine.png", **options)
    assert [load(event.picture).size for event in events if event.picture] == [(384, 768)]
    result = style.train("painting.png", **options)
    assert (Path(result["model"]), result["steps"]) == (Path("models/painting.model"), 4)


@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_snapshot_is_named_or_reads_the_same(seed):
    whole, refusals = snapshot.read(FIXTURES / "snapshot-1.npz"), 0
    for damaged in flipped_bits((FIXTURES / "snapshot-1.npz").read_bytes(), seed, 25):
        Path("a.npz").write_bytes(damaged)
        try:
            arrays = snapshot.read(Path("a.npz")).arrays
        except style.StyleError:
            refusals += 1
        else:
            assert all(np.array_equal(arrays[key], whole.arrays[key]) for key in arrays.keys() & whole.arrays.keys())
    assert refusals > 5


def test_a_dead_channel_is_woken_without_changing_the_picture(tiny_model):
    model, crops = modelfile.read(tiny_model), np.random.default_rng(0).integers(0, 256, (2, 32, 32, 4), np.uint8)
    model.weights["d2/b"][3] = -60
    woken = reset_dead_channels(model, crops)
    before, after = (engines.create(each)(crops[0]) for each in (model, woken))
    assert largest_difference(after[0], before[0]) <= 1
    assert before[1]["d2n"][1, 3] < 1e-6 < 0.01 < after[1]["d2n"][1, 3]


def test_upstreams_command_line(cli, photos, vgg):
    scene(60, 50).save("p.png")
    shared = "train", "-s", "p.png", "-d", photos, "--vgg", vgg, "--image_size", 32, "--style_size", 48
    flags = "-g -1 -b 1 -o up -e 0.4 -l 1e-3 -c 1 --lambda_tv 1e-5 --lambda_feat 2 --lambda_style 3 --arch upstream"
    cli(*shared, *flags.split())
    assert modelfile.read(Path("models/up.training/step-2.model")).architecture.name == "upstream"

    stock = StockNetwork(weights=random_model("upstream").weights)
    optimizer = chainer.optimizers.Adam().setup(stock)
    for _ in range(3):
        optimizer.update(lambda: chainer.functions.sum(stock(np.ones((1, 3, 8, 8), np.float32))))
    chainer.serializers.save_npz("old.state", optimizer)
    cli(*shared, "-i", "up", "-r", "old.state", "--steps", 1)
    assert state("p")["updater/optimizer/network/c1/W/t"] == 4


def test_snapshot_format_1_resumes(cli, refused, training):
    assert "Resuming at step 2" in cli(*training, "-r", FIXTURES / "snapshot-1.npz", "--steps", 2).out
    old = snapshot.read(FIXTURES / "snapshot-1.npz")
    assert state("painting").keys() == old.arrays.keys()
    assert all(np.array_equal(value, state("painting")[key]) for key, value in old.arrays.items())
    assert "Resuming at step 2" in cli(*training, "-r", FIXTURES / "snapshot-1.npz", "--steps", 3, "-o", "on").out
    snapshot.write(Path("new.npz"), {}, {"format": snapshot.FORMAT + 1})
    assert "newer" in refused(*training, "-r", "new.npz", "-o", "new")


def test_snapshot_format_2_resumes(cli, training):
    stored = FIXTURES / "snapshot-2.npz"
    assert "Resuming at step 2" in cli(*training, "-r", stored, "--steps", 2).out
    old, new = snapshot.read(stored), state("painting")
    assert (old.header["optimizer"], new.keys()) == ("muon", old.arrays.keys())
    assert all(np.array_equal(value, new[key]) for key, value in old.arrays.items())
    assert np.array_equal(modelfile.read(Path("models/painting.model")).quilt, old.arrays["quilt"])
    assert "Resuming at step 2" in cli(*training, "-r", stored, "--steps", 3, "-o", "on").out


def two_ranks(*arguments, before=""):
    if not MPIEXEC:
        pytest.skip("needs mpi4py and mpich: uv run --group ci pytest")
    launcher = MPIEXEC, "-launcher", "fork", "-iface", "lo", "-n", "2"
    return finish(
        start(*arguments, launcher=launcher, before=before, UCX_TLS="self,sm", FI_PROVIDER="tcp", FI_TCP_IFACE="lo")
    )


def test_two_ranks_equal_one_with_the_doubled_batch_and_resume(cli, training):
    status, printed = two_ranks(*training, "--steps", 2, "-o", "two")
    assert (status, printed.count("Wrote")) == (0, 1)
    assert "Resuming at step 2" in two_ranks(*training, "--steps", 4, "-o", "two", "--overwrite")[1]
    cli(*training, "--steps", 4, "-b", 2, "-o", "one")
    for key in ("optimizer/network/c2/W/m", "optimizer/network/d3/W/v", "student/objective/palette", "samples"):
        one, two = (state(name)[f"updater/{key}"] for name in ("one", "two"))
        assert np.linalg.norm(one - two) < 0.01 * np.linalg.norm(one)


def test_a_failing_rank_ends_the_job(training):
    sabotage = """
import os, style.nn, style.training.losses.perceptual
def fail(x): raise MemoryError
if os.environ["PMI_RANK"] == "1": style.training.losses.perceptual.variation = fail
"""
    status, printed = two_ranks(*training, "--steps", 999, before=sabotage)
    assert status != 0
    assert "out of memory" in printed
    assert not Path("models/painting.model").exists()


def test_a_rank_without_its_gpu_ends_the_job(training):
    status, printed = two_ranks(*training, before="import os; sys.argv += ['-g', '99'] * int(os.environ['PMI_RANK'])")
    assert status != 0
    assert re.search("error: .*(GPU|NVIDIA|CUDA)", printed)


def test_two_ranks_share_a_folder(photos):
    status, printed = two_ranks("generate", photos)
    assert (status, printed.count("Painted 3"), len(list(Path("out").glob("*.jpg")))) == (0, 2, 6)


def test_a_scans_margin_is_not_learnt():
    ImageOps.expand(Image.open(ROOT / "sample_images/paintings/starry-night.jpg"), 150, "white").save("scan.png")
    assert (read_painting(Path("scan.png"), 100).min(2) > 250).mean() < 0.01
