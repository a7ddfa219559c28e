import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import finish, largest_difference, load, scene, start

import style


def test_every_kind_of_picture_gives_the_same_result(tiny_model):
    photo, paint = scene(40, 30), style.load(tiny_model, strength=0.8)
    photo.save("a.png")
    expected = paint(photo)
    for picture in ("a.png", Path("a.png"), Path("a.png").read_bytes()):
        assert paint(picture) == expected
    array = paint(np.asarray(photo)[:, ::-1][:, ::-1])
    assert (array.dtype, array.flags.writeable, largest_difference(array, expected)) == (np.uint8, True, 0)
    assert [paint(np.full(shape, 9, np.uint8)).shape[2] for shape in ((5, 6), (5, 6, 1), (5, 6, 4))] == [3, 3, 4]


def test_python_and_the_command_line_agree(cli, tiny_model):
    scene(60, 40).save("a.png")
    cli("generate", "a.png", "-m", tiny_model, "-o", "b.png", "--stroke", 2, "--keep_colors", "--size", 50, "--seed", 3)
    painted = style.load(tiny_model, stroke=2, keep_colors=True, size=50, seed=3)("a.png")
    assert largest_difference(painted, load("b.png")) == 0


def test_options_are_overridden_for_one_call(tiny_model):
    photo, paint = scene(40, 30), style.load(tiny_model, strength=0.5, stroke=2)
    before = paint(photo)
    assert paint(photo, strength=1) == style.load(tiny_model, stroke=2)(photo) != before
    assert paint(photo) == before


def test_a_pickled_painter_needs_no_file(tiny_model):
    Path("a.model").write_bytes(tiny_model.read_bytes())
    paint = style.load("a.model", strength=0.5)
    pickled = pickle.dumps(paint)
    Path("a.model").unlink()
    assert pickle.loads(pickled)(scene(40, 30)) == paint(scene(40, 30))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("stroke", value) for value in (0, -1, "big", True, np.zeros(2))),
        *(("strength", value) for value in (5, float("nan"), [1])),
        *(("device", value) for value in ("tpu", (0, 0), 0.5, (0, 1))),
        *(("blend", value) for value in (3, "seurat", {"seurat": 0.7, "udnie": 0.7})),
        ("padding", 1.5),
        ("keep_colors", "no"),
        ("fit", "12"),
        ("mask", 3),
        ("amount", 1),
        ("strenght", 1),
        ("quality", 90),
    ],
)
def test_a_wrong_option_is_named(name, value):
    with pytest.raises(style.StyleError, match=f"`{name}`") as caught:
        style.load(**{name: value})
    assert caught.value.option == name
    assert "--" not in str(caught.value)


def test_the_command_line_names_the_flag(refused):
    assert "--stroke" in refused("generate", "a.jpg", "--stroke", 0, status=2)


@pytest.mark.parametrize(
    "picture",
    [None, b"", b"text", "nothing.jpg", np.zeros((4, 4, 3)), np.zeros((4, 4, 2), "u1"), np.zeros((0, 4), "u1")],
)
def test_a_wrong_picture_is_a_style_error(picture, tiny_model):
    with pytest.raises(style.StyleError):
        style.load(tiny_model)(picture)


def test_a_cancelled_folder_carries_on(photos, tiny_model):
    for number in range(6, 40):
        scene(64, 48, number).save(photos / f"{number}.jpg")
    cancel = threading.Event()
    with pytest.raises(style.Cancelled):
        style.paint_files(photos, "out", tiny_model, progress=lambda event: event.done and cancel.set(), cancel=cancel)
    record = style.paint_files([photos], "out", tiny_model)
    assert record["already_finished"] >= 1
    assert record["already_finished"] + record["painted"] == 40


def test_importing_is_instant():
    check = "import style; assert 'numpy' not in sys.modules and 'PIL' not in sys.modules"
    assert finish(start("--version", before=check))[0] == 0
