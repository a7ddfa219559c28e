"""Files that release 0.2.0 wrote. They are never regenerated: every later version must open them.

Its models of each kind are in test_release_0_1.py and model/test_file.py, and its studio's state is opened in web/.
"""

import json
import lzma
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, largest_difference, load, narrow_weights, scene
from video.footage import frames

import style

RELEASE = FIXTURES / "release-0.2.0"


@pytest.fixture(autouse=True)
def released_files(isolated):
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)
    shutil.copy(FIXTURES / "flow.model", ".")
    Path("photos").mkdir()
    os.utime(shutil.copy(FIXTURES / "photo.png", "photos"), (10**9, 10**9))


def check_style(info, picture, painting):
    assert largest_difference(style.load(info.name)(load("photos/photo.png")), load(picture)) <= 1
    assert np.abs(np.asarray(load(info.painting), float) - painting).mean() < 3


def test_a_library_opens_with_the_style_that_it_replaced():
    (kept,) = (each for each in style.styles() if each.kind == "library")
    assert (kept.name, kept.credit) == ("harbour", "Style 2; CC0")
    check_style(kept, "harbour.png", scene(48, 32, 2))
    style.remove_style("harbour")
    assert [each.id for each in style.removed_styles()] == ["harbour@1", "harbour@0"]
    check_style(style.restore_style("harbour@0"), "harbour-removed.png", scene(40, 32, 1))


@pytest.mark.filterwarnings("ignore::UserWarning")  # a style that has since been remade gives a folder two looks
@pytest.mark.parametrize(
    ("folder", "flags"),
    [
        ("default", "--size 32"),
        ("painting", "-s painting.png --amount 1.5 --size 32"),
        ("keep-colors", "-m flow.model --keep_colors --size 32"),
        (
            "every-option",
            "-m flow.model --blend seurat:0.25 --seed 1 --photo_colors 0.5 --keep_skin --mask mask.png --strength 0.5 "
            "--stroke 2 --fit 32x32 --dpi 300 --quality 80 --keep_gps --format jpg",
        ),
    ],
)
def test_a_finished_folder_is_not_repainted(cli, resnet, folder, flags):
    summary = json.loads(cli("generate", "photos", "-o", f"folder-{folder}", *flags.split(), "--json").out)
    assert (summary["already_finished"], summary["painted"]) == (1, 0)


def test_a_stopped_clip_carries_on():
    events = []
    style.paint_files("clip.mp4", "clip-stopped/clip.mp4", model="flow.model", progress=events.append)
    assert next(event.done for event in events if event.unit == "frames") == 12
    assert len(frames("clip-stopped/clip.mp4")) == 15


def test_a_stopped_refinement_carries_on(cli):
    Path("cache").mkdir()
    np.savez("cache/vgg16-1.npz", **narrow_weights("vgg16"))
    path = Path("models/run.training/snapshot.npz")
    path.parent.mkdir(parents=True)
    path.write_bytes(lzma.decompress(Path("snapshot.npz.xz").read_bytes()))
    with np.load(path) as archive:
        stored = {key: archive[key] for key in archive if key != "chainer-style"}
    command = "train -s painting.png -d photos -i harbour --image_size 32 --style_size 48 -o run".split()
    assert "Resuming at step 2" in cli(*command, "--steps", 2).out
    with np.load(path) as archive:
        assert all(np.array_equal(archive[key], value) for key, value in stored.items())
    assert "Resuming at step 2" in cli(*command, "--steps", 3, "--overwrite").out


def test_the_records_in_a_picture_and_a_clip_are_read():
    picture, clip = style.read_settings("record.jpg"), style.read_settings("record.mp4")
    assert picture["options"] == {"strength": 0.5, "blend": [["seurat", 0.25]], "mask": "mask.png", "size": 32}
    assert (picture["style"], picture["prediction"]) == ("painting", {"style_size": 200, "amount": 1.5})
    assert (clip["style"], clip["model"], clip["options"]) == (
        "flow",
        "3b5ac4f2f7b2c91c",
        {"strength": 0.5, "size": 32},
    )
