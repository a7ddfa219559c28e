"""Strokes stay with the scene, keep their contrast, and leave no trace of what has gone."""

import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from helpers import largest_difference, load, random_model, sample, scene, stylizer
from PIL import Image, ImageDraw
from video.footage import make_clip

import style
from benchmarks.flicker import SCENES, Scene, Shot, contrast
from style.images.metrics import psnr
from style.model import file as modelfile
from style.system.threads import thread_pool
from style.video.temporal import TemporalStylizer
from style.weights import catalog

SIZE = 208, 120


def painted(painter, pictures, steady=True):
    with thread_pool(1):  # sharing out such small frames only costs time
        return [np.asarray(frame) for frame in TemporalStylizer(painter, steady).each(iter(pictures))]


def both_ways(painter, pictures):
    pictures = list(pictures)
    return painted(painter, pictures), painted(painter, pictures, steady=False)


@pytest.mark.parametrize("name", SCENES)
def test_each_kind_of_shot_meets_its_target(name):
    shot = Shot(SCENES[name], (288, 162))
    steady, plain = both_ways(stylizer(), shot.frames(10))
    assert shot.flicker(steady) < shot.scene.target * shot.flicker(plain)
    assert contrast(steady) > 0.85 * contrast(plain)
    if shot.scene.subject_speed:
        assert shot.ghost(steady, plain) < 0.1 < shot.ghost([plain[0]] * 4 + plain[:-4], plain)


@pytest.mark.parametrize(
    ("name", "options"), [("mosaic", {}), ("pencil", {"seed": 5}), ("seurat", {"blend": "mosaic:0.5", "seed": 7})]
)
def test_quilts_blends_and_seeds_follow_the_camera(name, options):
    painter = stylizer(modelfile.read(catalog.path_of(name)), **options)
    shot = Shot(Scene(lambda n: (5.3 * n, -3.1 * n, 0, 1), 0), SIZE)
    steady, plain = both_ways(painter, shot.frames(5))
    assert shot.flicker(steady) < 0.3 * shot.flicker(plain) and contrast(steady) > 0.85 * contrast(plain)
    assert largest_difference(steady[0], painter(next(shot.frames(1)))) == 0


def test_a_painting_is_a_style_for_a_clip_and_its_still(cli, resnet):
    scene(90, 70, 3).save("painting.png")
    command = "generate", make_clip("a.mp4", list(Shot(SCENES["pan with zoom"], SIZE).frames(2))), "-s", "painting.png"
    cli(*command, "-o", "o.apng")
    cli(*command, "--start", 0, "-o", "still.png")
    assert load("o.apng").n_frames == 2 and largest_difference(load("o.apng"), load("still.png")) == 0
    assert psnr(load("still.png"), style.read_frame("a.mp4")) < 30


@pytest.mark.parametrize(
    "camera", [lambda n: (0, 0, 0, 1.012**n), lambda n: (0, 0, 0, 1.25 * 0.99**n), lambda n: (0, 0, 0.5 * n, 1)]
)
def test_a_new_canvas_shows_no_jump(camera):
    shot, painter = Shot(Scene(camera, 0), SIZE), TemporalStylizer(stylizer())
    steady, upright = [], []
    for frame in painter.each(shot.frames(14)):
        steady.append(np.asarray(frame))
        upright.append(np.array_equal(painter.state["to_canvas"][:2, :2], np.eye(2)))
    assert any(upright[2:]) and not all(upright[2:])
    jump = np.abs(steady[0].astype(float) - stylizer(seed=1)(next(shot.frames(1)))).mean()  # to other strokes
    assert max(shot.changes(steady)) < 0.45 * jump  # mostly at the edges, which are much of so small a frame


def test_a_long_pan_stays_sharp(tiny_model):
    painter = stylizer(modelfile.read(tiny_model))
    pictures = list(Shot(Scene(lambda n: (0.37 * n, 0.11 * n, 0, 1), 0), (112, 64)).frames(300))
    assert contrast(painted(painter, pictures)[-4:]) > 0.85 * contrast(painted(painter, pictures[-4:], steady=False))


def test_a_nearer_plane_keeps_its_strokes():
    far, near = sample(longest=300), sample("dandelions", 400)
    pictures = [far.crop((n, 40, n + 208, 200)) for n in range(7)]
    for n, picture in enumerate(pictures):
        picture.paste(near.crop((4 * n, 120, 4 * n + 208, 180)), (0, 100))
    steady, plain = (np.array(frames, float) for frames in both_ways(stylizer(), pictures))
    for rows, speed in ((np.s_[:80], 1), (np.s_[115:], 4)):
        change = [np.abs(each[1:, rows, :-speed] - each[:-1, rows, speed:]).mean() for each in (steady, plain)]
        assert change[0] < 0.6 * change[1]


def transitions():
    day, room = sample().resize(SIZE), sample("room").resize(SIZE)
    black, white, title = Image.new("RGB", SIZE), Image.new("RGB", SIZE, "white"), Image.new("RGB", SIZE)
    ImageDraw.Draw(title).text((40, 40), "THE END", font_size=30)
    return {
        "fade": [black, black, *(Image.blend(black, day, share) for share in (0.01, 0.03, 0.06, 0.1, 0.2, 0.5, 1))],
        "dark scene": [black, black, *[Image.blend(black, room, 0.08)] * 3],
        "title": [black, title, title, black, day],
        "flash": [room, Image.blend(room, white, 0.7), white, room, room],
        "dissolve": [Image.blend(day, room, n / 8) for n in range(9)],
    }


@pytest.mark.parametrize("name", ["fade", "dark scene", "title", "flash", "dissolve"])
def test_transitions_do_not_change_the_look(name):
    pictures = transitions()[name]
    for picture, steady, plain in zip(pictures, *both_ways(stylizer(), pictures), strict=True):
        assert largest_difference(steady.mean((0, 1)), plain.mean((0, 1))) < 8
        assert steady.std() == pytest.approx(plain.std(), rel=0.1)
        if np.max(picture) > 10:  # a fainter picture counts as noise
            assert psnr(*(Image.fromarray(frame).reduce(8) for frame in (steady, plain))) > 27


def test_a_cut_starts_afresh():
    after = sample("room").resize(SIZE)
    assert largest_difference(painted(stylizer(), [sample().resize(SIZE), after])[1], stylizer()(after)) == 0


def test_a_moving_thing_leaves_no_ghost():
    pictures = [sample().resize(SIZE) for _ in range(10)]
    for n, picture in enumerate(pictures):
        picture.paste((250, 240, 30), (20 + 14 * n, 70, 44 + 14 * n, 94))
    steady, plain = (Image.fromarray(frames[-1][70:94, 30:120]) for frames in both_ways(stylizer(), pictures))
    assert psnr(steady, plain) > 28


def test_frames_and_animations_are_held_without_the_video_extra(cli, monkeypatch):
    shot = Shot(SCENES["still"], SIZE)
    first, *rest = pictures = list(shot.frames(5))
    first.save("a.png", append_images=rest)
    Path("film").mkdir()
    for number, picture in enumerate(pictures):
        picture.save(f"film/{number}.png")
    monkeypatch.setitem(sys.modules, "av", None)
    cli("generate", "film", "-o", "steady", "--frames")
    cli("generate", "film", "-o", "plain", "--frames", "--no_steady")
    cli("generate", "a.png")
    steady, plain = ([np.asarray(load(f"{name}/{n}.png")) for n in range(5)] for name in ("steady", "plain"))
    assert shot.flicker(steady) < 0.15 * shot.flicker(plain)
    with Image.open("out.png") as animation:
        animation.seek(4)
        assert largest_difference(animation.convert("RGB"), steady[4]) == 0


def test_frames_of_any_size_and_transparency_in_any_order(tiny_model):
    random, painter = np.random.default_rng(0), stylizer(modelfile.read(tiny_model))
    photo, pictures = sample("dandelions", 400).convert("RGBA"), []
    photo.paste((0, 0, 0, 0), (20, 0, 30, 99))
    for width, height in [(1, 1), (2, 200), (300, 3), (49, 260), *random.integers(1, 140, (10, 2)).tolist()]:
        for n in range(3):
            pictures.append(photo.crop((3 * n, n, 3 * n + width, n + height)).convert(random.choice(["RGB", "RGBA"])))
            pictures[-1].paste("red", (9 * n, 9, 9 * n + 20, 40))
    one_by_one = TemporalStylizer(painter)
    for picture, result in zip(pictures, painted(painter, pictures), strict=True):
        assert result.shape == np.shape(picture) and largest_difference(result, one_by_one(picture)) == 0


@pytest.mark.parametrize(
    ("size", "options", "expected"),
    [
        ((640, 360), {}, (640, 360)),
        ((1280, 720), {}, (960, 540)),
        ((2160, 3840), {}, (540, 960)),
        ((1920, 1080), {"stroke": 1}, (1920, 1080)),
        ((1920, 1080), {"stroke": "auto"}, (1333, 750)),
        ((1920, 1080), {"model": random_model("upstream")}, (1920, 1080)),
    ],
)
def test_large_frames_get_larger_strokes_by_default(size, options, expected):
    painter = stylizer(**options)
    painter.stylize = Mock(side_effect=InterruptedError)
    with pytest.raises(InterruptedError):
        TemporalStylizer(painter, steady=False)(Image.new("RGB", size))
    assert painter.stylize.call_args.args[0].size == expected


def test_a_fault_in_reading_comes_after_the_earlier_frames_and_ends_every_thread():
    def pictures():
        yield from [scene(32, 24)] * 5
        raise style.StyleError("damaged")

    before, results = threading.active_count(), []
    with pytest.raises(style.StyleError, match="damaged"):
        results.extend(TemporalStylizer(stylizer()).each(pictures()))
    assert (len(results), threading.active_count()) == (5, before)
