import csv
import json
import os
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
    finish,
    flipped_bits,
    load,
    random_model,
    scene,
    start,
    wait_for,
)
from PIL import Image, ImageOps
from stock_network import StockNetwork
from training import quick

import style
from style.model import file as modelfile
from style.pipeline import light
from style.predictor.painting import read_painting
from style.training import data, recorder, snapshot
from style.training.losses import objective


def weights(name):
    return np.concatenate([w.ravel() for w in modelfile.read(Path(f"models/{name}.model")).weights.values()])


def state(name):
    return snapshot.read(Path(f"models/{name}.training/snapshot.npz")).arrays


def changed(command, flag, value):
    """The command with another value for a flag, which may be refused if it is given twice."""
    place = command.index(flag) if flag in command else len(command)
    return *command[:place], flag, value, *command[place + 2 :]


def test_a_run_learns_and_writes_its_files(cli, training, tmp_path, monkeypatch, real):
    real("preview", "monitor", "vgg")
    monkeypatch.setattr(recorder, "LOG_STEPS", 10)
    assert cli(*training, "--steps", 45, "-b", 2, "--credit", "Me").out.startswith("CPU, Chainer")
    folder = Path("models/painting.training")
    log = list(csv.DictReader((folder / "log.csv").read_text().splitlines()))
    assert float(log[3]["style"]) < 0.5 * float(log[0]["style"])  # before statistics are stored
    assert float(log[-1]["held_out"]) > 0
    assert load(folder / "loss.png").width > 100
    assert load(folder / "previews" / "0000045.jpg").width == 768
    about = modelfile.read(Path("models/painting.model")).about
    assert (about["credit"], about["training"]["crops"], about["training"]["photos"]) == ("Me", 90, 5)
    assert tmp_path.name not in json.dumps(about)
    cli("generate", "painting.png", "-m", "painting")


def test_a_run_ends_with_the_statistics_that_its_style_paints_with(cli, training):
    cli(*training, "--steps", 10, "-c", 1)
    early, late, last = (modelfile.read(Path(f"models/painting.training/step-{n}.model")) for n in (8, 9, 10))
    assert early.statistics is None
    assert last.digest == modelfile.read(Path("models/painting.model")).digest != late.digest
    np.testing.assert_equal(last.statistics, late.statistics)
    trained_with = state("painting")["updater/student/network/d2n/moments"]
    np.testing.assert_array_equal(last.statistics["d2n"], trained_with[:, 0])


def test_crops_go_through_the_tone_curve():
    dusk = np.full((48, 48, 3), 40, np.uint8)
    cropped = data.crop(Image.fromarray(dusk), 32, None, np.random.default_rng(0))
    np.testing.assert_array_equal(cropped, light.even_out(dusk))
    assert cropped.min() > 50


def test_a_seed_repeats_a_run(cli, training, real):
    real("threads")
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
    command = *training, "--steps", 16, "-c", 4
    process = start(*command, before=quick.IN_A_PROCESS)
    wait_for(Path("models/painting.training/snapshot.npz").exists, process)
    process.send_signal(getattr(signal, kind))
    assert finish(process)[0] == status
    assert not Path("models/painting.model").exists()
    assert "Resuming at step" in cli(*command).out
    cli(*command, "-o", "whole")
    assert np.array_equal(weights("painting"), weights("whole"))


def test_a_nan_keeps_the_last_good_snapshot(cli, training, monkeypatch):
    real, calls = objective.variation_loss, iter(range(99))
    monkeypatch.setattr(objective, "variation_loss", lambda x: real(x * (np.nan if next(calls) >= 3 else 1)))
    assert "NaN" in cli(*training, "--steps", 9, "-c", 2, status=1).err
    assert state("painting")["updater/iteration"] == 2
    assert not Path("models/painting.model").exists()


def test_nothing_is_overwritten_unasked(cli, refused, training):
    path = Path("models/painting.model")
    cli(*training, "--steps", 1)
    first = path.read_bytes()
    assert "Resuming at step 1" in cli(*training, "--steps", 2).out
    assert Path("models/painting.replaced-1.model").read_bytes() == first
    assert "another --lambda_style" in refused(*training, "--lambda_style", 9)
    assert "never overwritten" in refused(*training, "-i", path, "--overwrite")
    path.write_bytes(b"someone's model")
    assert "--overwrite" in refused(*training, "--steps", 3)
    assert "Starting" in cli(*training, "--steps", 1, "--lambda_style", 9, "--overwrite").out
    assert Path("models/painting.replaced-2.model").read_bytes() == b"someone's model"


def test_a_model_that_appears_during_the_run_is_kept(cli, training, monkeypatch):
    path, real = Path("models/painting.model"), objective.variation_loss
    monkeypatch.setattr(objective, "variation_loss", lambda x: path.write_bytes(b"someone's model") and real(x))
    assert "--overwrite" in cli(*training, "--steps", 1, status=1).err
    assert path.read_bytes() == b"someone's model"


@pytest.mark.parametrize("fatal", ["step-2.model", "step-2.state", "step-3.model"])
def test_a_run_that_dies_between_two_writes_loses_no_model(cli, training, monkeypatch, fatal):
    command, real = (*training, "-c", 1), os.replace

    def die(source, target):
        if Path(target).name == fatal:
            raise SystemExit
        real(source, target)

    cli(*command, "--steps", 1)
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(os, "replace", die)
        cli(*command, "--steps", 3)
    cli(*command, "--steps", 3)
    assert len(list(Path("models/painting.training").glob("step-?.?????"))) == 6
    assert np.array_equal(weights("painting"), weights("painting.training/step-3"))


def test_bad_input_fails_before_the_first_step(refused, training, tiny_model, real):
    real("vgg")
    Path("empty").mkdir()
    Path("file").touch()
    scene(900, 33).save("thin.png")
    for flags, words in (
        (["-d", "empty"], "no readable photos"),
        (["-d", "nowhere"], "no file or folder"),
        (["-o", "file/a"], "a file is in the way"),
        (["--image_size", 100], "Use 104"),
        (["-s", "file"], "is empty"),
        (["-s", "thin.png"], "too narrow"),
        (["--vgg", tiny_model], "VGG16"),
        (["--arch", "upstream"], "Leave out --arch"),
        (["-r", tiny_model], "Pass it to -i"),
        (["--medium", "flat"], "does not go with -i"),
        (["-r", "file"], "is damaged"),
        (["-r", "nowhere"], "Check its name"),
    ):
        assert words in refused(*changed(training, *flags))


def test_a_corrupt_photo_is_named_once(cli, training, photos):
    (photos / "3.jpg").write_text("no")
    assert cli(*training, "-e", 2).out.count("3.jpg is") == 1


@pytest.mark.parametrize("mode", ["RGBA", "L", "P"])
def test_paintings_keep_their_proportions(mode):
    scene(400, 100).convert(mode).save("a.png")
    assert read_painting(Path("a.png"), 100).shape == (50, 200, 3)


@pytest.mark.parametrize("seed", range(10))
def test_any_photo_gives_a_crop(seed):
    random = np.random.default_rng(seed)
    photo = scene(*random.integers(1, 2 + 70 * seed, 2).tolist())
    assert data.crop(photo, 32, random_model("brush-flow").pattern, random).shape == (48, 48, 7)


def test_overwriting_keeps_the_finished_run(cli, training):
    cli(*training, "--steps", 1, "--lambda_style", 9, "-c", 1)
    folder = Path("models/painting.training")
    paths = Path("models/painting.model"), folder / "snapshot.npz", folder / "step-1.model", folder / "step-1.state"
    before = [path.read_bytes() for path in paths]
    printed = cli(*training, "--steps", 1, "--overwrite", "-c", 1).out
    assert "had another --lambda_style" in printed
    assert printed.count("is kept as") == 4
    assert [path.with_stem(f"{path.stem}.replaced-1").read_bytes() for path in paths] == before


def test_only_what_was_trained_is_recorded(cli, training, photos):
    cli(*training, "--steps", 1)
    before = Path("models/painting.model").read_bytes()
    shutil.copytree(photos, "other", ignore=shutil.ignore_patterns("[012].jpg"))
    other = changed(training, "-d", "other")
    assert "nothing was trained" in cli(*other, "--steps", 1, "--overwrite").out
    assert Path("models/painting.model").read_bytes() == before
    Path("models/painting.model").unlink()
    cli(*other, "--steps", 1)
    assert modelfile.read(Path("models/painting.model")).about["training"]["photos"] == 5
    cli(*other, "--steps", 2, "--overwrite")
    record = modelfile.read(Path("models/painting.model")).about["training"]
    assert (record["photos"], [(each["photos"], each["steps"]) for each in record["earlier"]]) == (3, [(5, 1)])


def test_a_log_or_preview_that_cannot_be_written_costs_nothing(cli, training, real):
    real("preview", "monitor")
    for name in ("log.csv", "loss.png", "previews/0000001.jpg"):
        Path("models/painting.training", name, "in the way").mkdir(parents=True)
    assert cli(*training, "--steps", 1).err.count("Training goes on") == 3
    assert Path("models/painting.model").exists()


def test_running_out_of_memory_names_values_that_fit(cli, training, monkeypatch):
    real = objective.variation_loss

    def limited(pixels):
        if pixels[..., 0].size > 100**2:
            raise MemoryError
        return real(pixels)

    monkeypatch.setattr(objective, "variation_loss", limited)
    assert "-b 1 --image_size 64 fit" in cli(*training, "-b", 2, "--image_size", 128, status=1).err


def test_python_reports_previews_and_can_be_cancelled(training, photos, vgg, tiny_model, real):
    real("preview")
    scene(30, 60).save("mine.png")
    cancel, events = threading.Event(), []
    options = {"dataset": photos, "vgg": vgg, "initmodel": tiny_model, "image_size": 32, "style_size": 48, "steps": 4}

    def watch(event):
        events.append(event)
        if event.done == 2:
            cancel.set()

    with pytest.raises(style.Cancelled):
        style.train("painting.png", progress=watch, cancel=cancel, preview="mine.png", **options)
    assert [load(event.picture).size for event in events if event.picture] == [(24, 48)]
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


def test_upstreams_command_line(cli, photos, vgg, real):
    real("preview")
    scene(60, 50).save("p.png")
    shared = "train", "-s", "p.png", "-d", photos, "--vgg", vgg, "--image_size", 32, "--style_size", 48
    flags = "-g -1 -b 1 -o up -e 0.4 -l 1e-3 -c 1 --lambda_tv 1e-5 --lambda_feat 2 --lambda_style 3 --arch upstream"
    cli(*shared, *flags.split())
    trained = modelfile.read(Path("models/up.training/step-2.model"))
    assert (trained.architecture.name, trained.statistics) == ("upstream", None)
    chainer.serializers.load_npz("models/up.model", StockNetwork())  # as upstream's program does

    stock = StockNetwork(weights=random_model("upstream").weights)
    optimizer = chainer.optimizers.Adam().setup(stock)
    for _ in range(3):
        optimizer.update(lambda: chainer.functions.sum(stock(np.ones((1, 3, 8, 8), np.float32))))
    chainer.serializers.save_npz("old.state", optimizer)
    cli(*shared, "-i", "up", "-r", "old.state", "--steps", 1)
    assert state("p")["updater/optimizer/network/c1/W/t"] == 4


def test_snapshot_format_1_resumes(cli, refused, training, real):
    real("vgg")
    assert "Resuming at step 2" in cli(*training, "-r", FIXTURES / "snapshot-1.npz", "--steps", 2).out
    old, new = snapshot.read(FIXTURES / "snapshot-1.npz"), state("painting")
    assert new.keys() == old.arrays.keys()
    assert all(np.array_equal(value, new[key]) for key, value in old.arrays.items())
    assert "Resuming at step 2" in cli(*training, "-r", FIXTURES / "snapshot-1.npz", "--steps", 3, "-o", "on").out
    snapshot.write(Path("new.npz"), {}, {"format": snapshot.FORMAT + 1})
    assert "newer" in refused(*training, "-r", "new.npz", "-o", "new")


def test_snapshot_format_2_resumes(cli, training, real):
    real("vgg")
    stored = FIXTURES / "snapshot-2.npz"
    assert "Resuming at step 2" in cli(*training, "-r", stored, "--steps", 2).out
    old, new = snapshot.read(stored), state("painting")
    assert (old.header["optimizer"], new.keys()) == ("muon", old.arrays.keys())
    assert all(np.array_equal(value, new[key]) for key, value in old.arrays.items())
    assert np.array_equal(modelfile.read(Path("models/painting.model")).quilt, old.arrays["quilt"])
    assert "Resuming at step 2" in cli(*training, "-r", stored, "--steps", 3, "-o", "on").out


def test_a_run_of_format_2_keeps_the_size_and_weight_that_it_chose(cli, refused, training, real):
    real("vgg")
    old, own = snapshot.read(FIXTURES / "snapshot-2.npz"), Path("models/painting.training/snapshot.npz")
    cli(*training, "--steps", 1)
    settings = snapshot.read(own).header["settings"] | {"--lambda_style": 1.3}
    snapshot.write(own, old.arrays, old.header | {"settings": settings})
    assert "another --style_size" in refused(*changed(training, "--style_size", 64))
    for steps in (3, 4):
        assert f"Resuming at step {steps - 1}" in cli(*training[:-2], "--steps", steps).out
    assert snapshot.read(own).header["settings"] == settings
    assert modelfile.read(Path("models/painting.model")).statistics


def test_a_scans_margin_is_not_learnt():
    ImageOps.expand(Image.open(ROOT / "sample_images/paintings/starry-night.jpg"), 150, "white").save("scan.png")
    assert (read_painting(Path("scan.png"), 100).min(2) > 250).mean() < 0.01
