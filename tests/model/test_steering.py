import numpy as np
import pytest
from helpers import direction_of, scene, stripes
from PIL import Image, ImageDraw

from style.model.steering import TURNS, turned, turns_of


@pytest.mark.parametrize("turn", range(TURNS))
def test_lines_in_a_photo_choose_the_copy_that_runs_along_them(turn):
    degrees = turn * 180 / TURNS
    assert (np.asarray(turns_of(stripes(120, 96, degrees)))[12:-12, 12:-12] == turn).all()
    pattern = turned(np.asarray(stripes(96, 96, 0).convert("RGBA")))
    assert abs(np.sin(np.radians(direction_of(pattern[:, :, turn, 0]) - degrees))) < 0.05


def test_every_copy_is_seamless_and_keeps_its_contrast():
    waves = np.asarray(stripes(96, 96, 0).convert("L")) // 2 + np.asarray(stripes(96, 96, 90).convert("L")) // 2
    for copy in turned(np.dstack([waves] * 4))[..., 0].transpose(2, 0, 1).astype(float):
        assert copy.std() == pytest.approx(waves.std(), rel=0.1)
        for lines in (copy, copy.T):
            assert np.abs(lines[0] - lines[-1]).mean() < 1.8 * np.abs(np.diff(lines, axis=0)).mean()


def test_an_edge_turns_the_flat_area_beside_it():
    photo = Image.new("RGB", (200, 200), "white")
    ImageDraw.Draw(photo).rectangle((0, 0, 60, 200), "black")
    assert (np.asarray(turns_of(photo))[:, 20:110] == TURNS // 2).all()


def test_a_flat_sky_gets_gentle_waves_that_sensor_noise_hardly_moves():
    flat = np.full((400, 600, 3), 150.0)
    noisy = flat + np.random.default_rng(0).normal(0, 3, flat.shape)
    calm, shaken = (np.asarray(turns_of(Image.fromarray(each.astype(np.uint8)))) for each in (flat, noisy))
    assert set(np.unique(calm)) == {TURNS - 1, 0, 1}
    assert (calm == shaken).mean() > 0.9


def test_the_waves_move_with_the_pattern():
    whole, part = turns_of(Image.new("RGB", (400, 300))), turns_of(Image.new("RGB", (200, 100)), 120, 80)
    assert (np.asarray(whole)[120:220, 80:280] == np.asarray(part)).mean() > 0.98


@pytest.mark.parametrize("seed", range(8))
def test_any_size_of_photo_and_quilt_works(seed):
    random = np.random.default_rng(seed)
    size, side = tuple(random.integers(1, 2 + 9 * seed, 2).tolist()), 1 + 5 * seed
    turns = turns_of(scene(*size))
    assert (turns.size, turns.getextrema()[1] < TURNS) == (size, True)
    assert turned(random.integers(0, 256, (side, side, 4), np.uint8)).shape == (side, side, TURNS, 4)
