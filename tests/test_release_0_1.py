"""Files that release 0.1.0 wrote. They are never regenerated: every later version must open them."""

import json
import lzma
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, largest_difference, load, narrow_weights

import style

RELEASE = FIXTURES / "release-0.1.0"
MODEL = FIXTURES / "model-1.model"


def unpack(name, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    Path(target).write_bytes(lzma.decompress((RELEASE / f"{name}.xz").read_bytes()))
    return target


@pytest.fixture(autouse=True)
def source_folder(isolated):
    Path("photos").mkdir()
    os.utime(shutil.copy(FIXTURES / "photo.png", "photos"), (10**9, 10**9))


@pytest.mark.parametrize("kind", ["brush", "brush-swirl", "upstream", "upstream-early", "upstream-resize"])
def test_each_kind_of_model_paints_the_same(kind):
    painted = style.load(unpack(f"{kind}.model", "a.model"))(load(FIXTURES / "photo.png"))
    assert largest_difference(painted, load(RELEASE / f"{kind}.png")) <= 1


@pytest.mark.parametrize(
    ("folder", "model", "flags"),
    [
        (
            "every-option",
            MODEL,
            "--padding 8 --median_filter 3 --keep_colors --strength 0.5 --stroke 2 --size 32 --quality 80 --keep_gps "
            "--no_steady --frames --format jpg",
        ),
        ("auto-stroke", MODEL, "--stroke auto --size 32"),
        ("bundled", "great-wave", "--size 32"),
    ],
)
def test_a_finished_folder_is_not_repainted(cli, folder, model, flags):
    shutil.copytree(RELEASE / f"folder-{folder}", "out")
    summary = json.loads(cli("generate", "photos", "-m", model, *flags.split(), "--json").out)
    assert (summary["already_finished"], summary["painted"]) == (1, 0)


@pytest.mark.parametrize("network", ["vgg16", "resnet50"])
def test_a_stopped_run_carries_on(cli, network, tmp_path):
    (tmp_path / "cache").mkdir()
    np.savez(tmp_path / "cache" / f"{network}-1.npz", **narrow_weights(network))
    path = unpack(f"snapshot-{network}.npz", "models/run.training/snapshot.npz")
    with np.load(path) as archive:
        stored = {key: archive[key] for key in archive if key.startswith("updater/")}
    flags = "-d photos --image_size 32 --style_size 48 --lambda_style 7 --lambda_feat 2 --lambda_tv 2e-6 --seed 3"
    command = "train", "-s", FIXTURES / "photo.png", "-i", MODEL, "--loss_network", network, "--arch", "brush-swirl"
    assert "Resuming at step 2" in cli(*command, *flags.split(), "-o", "run", "--steps", 2).out
    with np.load(path) as archive:
        assert all(np.array_equal(archive[key], value) for key, value in stored.items())
    assert "Resuming at step 2" in cli(*command, *flags.split(), "-o", "run", "--steps", 3, "--overwrite").out


def test_the_released_call_keeps_its_argument_names():
    photo = load(FIXTURES / "photo.png")
    assert style.load(model=MODEL, device="cpu")(image=photo) == style.load(MODEL, -1)(photo)
