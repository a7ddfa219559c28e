import numpy as np
import pytest
from helpers import ROOT, load, sample, scene

from style.predictor.description import Description
from style.training.data import Photos
from style.training.predictor import losses
from style.training.predictor.abstraction import smoothed, underpainting
from style.training.predictor.collage import collage
from style.training.predictor.palette import Palette, photo_colours
from style.training.predictor.targets import Targets

SKIN, SKY = (224, 172, 140), (120, 160, 220)


def scaled(picture):
    return np.asarray(picture) / 127.5 - 1


def test_the_underpainting_drops_grain_and_keeps_an_edge_crisp():
    halves = np.full((64, 64, 3), 60.0)
    halves[:, 32:] = 190
    photo = (halves + np.random.default_rng(0).normal(0, 12, (64, 64, 1))).astype(np.uint8)
    drawn, gate = underpainting(photo, np.zeros((64, 64), "f"), 1)
    assert drawn[8:-8, 8:24].std() < 4
    assert (drawn[8:-8, 33].astype(int) - drawn[8:-8, 30]).min() > 100
    assert gate[:, 32].min() > gate[8:-8, 8:16].max() > 0.7


@pytest.mark.parametrize("skin", [SKIN, (110, 70, 48)])
def test_skin_takes_less_of_the_quilt_than_sky(skin):
    gates = [
        underpainting(np.full((32, 32, 3), colour, np.uint8), np.zeros((32, 32), "f"), 1)[1] for colour in (skin, SKY)
    ]
    assert gates[0].max() < 0.4 * gates[1].min()


def test_the_quilt_is_drawn_along_the_photos_lines():
    stripes = 128 + 60 * np.sin(np.arange(64) / 3)[:, None, None] * np.ones((64, 64, 3))
    quilt = smoothed(np.random.default_rng(0).normal(0, 60, (64, 64)).astype("f"), 0.5)
    seeded, plain = (underpainting(stripes.astype(np.uint8), quilt * gain, 1)[0].astype(float) for gain in (1, 0))
    down, across = (np.abs(np.diff(seeded - plain, axis=axis)).mean() for axis in (0, 1))
    assert down > 1.5 * across > 0


@pytest.mark.parametrize("seed", range(6))
def test_targets_have_the_size_of_any_collage(photos, seed):
    random, found = np.random.default_rng(seed), Photos(photos, print, lambda _: False)
    side = int(random.integers(20, 90))
    photo = collage(found, found.training, side, random)
    drawn, gate = underpainting(photo, random.normal(0, 30, (side, side)).astype("f"), random.uniform(0.5, 3))
    assert (drawn.shape, drawn.dtype, gate.shape) == ((side, side, 3), np.uint8, (side, side))
    assert 0 < gate.min() <= gate.max() <= 1


def test_a_palette_gives_the_paintings_colours_in_the_photos_order_of_light():
    photo, painting = (
        scaled(sample(longest=80)),
        scaled(load(ROOT / "sample_images/paintings/night-cafe.jpg").reduce(12)),
    )
    coloured = Palette(painting, photo_colours(photo))(photo, np.zeros(photo.shape[:2]))
    np.testing.assert_allclose(coloured.mean((0, 1)), painting.mean((0, 1)), atol=0.2)
    assert np.corrcoef(coloured.mean(2).ravel(), photo.mean(2).ravel())[0, 1] > 0.9


def test_a_grey_drawing_gives_grey_skin():
    photo = scaled(scene(40, 40))
    coloured = Palette(scaled(scene(40, 40, 1).convert("L").convert("RGB")), photo_colours(photo))(
        photo, np.ones((40, 40))
    )
    assert np.ptp(coloured, axis=2).max() < 0.01


def test_the_patch_loss_tells_ink_from_grey_of_the_same_variance():
    random = np.random.default_rng(0)
    ink, other = (np.where(random.random((64, 64, 1)) < 0.1, -1.0, 0.8).repeat(3, 2) for _ in range(2))
    grey = random.normal(ink.mean(), ink.std(), (64, 64, 1)).repeat(3, 2)
    quantiles = losses.patch_quantiles(ink)
    assert losses.patch_loss(other[None], quantiles)[0] < 0.7 * losses.patch_loss(grey[None], quantiles)[0]


@pytest.mark.parametrize("seed", range(3))
def test_gradients_are_the_slopes_of_their_losses(seed):
    random = np.random.default_rng(seed)
    picture, wanted, direction = random.normal(0, 0.4, (3, 2, *random.integers(9, 30, 2), 3))
    slopes = losses.slope_loss, wanted, random.random((*picture.shape[:3], 1))
    for loss, *target in (slopes, (losses.patch_loss, losses.patch_quantiles(wanted[0]))):
        above, below = (loss(picture + step * direction, *target)[0] for step in (1e-7, -1e-7))
        assert np.vdot(loss(picture, *target)[1], direction) == pytest.approx((above - below) / 2e-7, rel=1e-3)


def test_recolouring_finds_a_change_of_colours():
    photo = np.asarray(scene(48, 48))
    changed = 0.5 * scaled(photo)[..., ::-1] ** 2 - 0.2
    assert np.abs(losses.recoloured(photo, changed) - changed).mean() < 0.15 * changed.std()


def test_a_drawing_asks_for_outlines_and_blank_paper_and_an_even_painting_for_neither():
    random = np.random.default_rng(0)
    drawing = np.full((96, 96, 3), 0.9, "f")
    drawing[:40:4] = -0.9
    ramp = np.linspace(20, 240, 48).astype(np.uint8)[:, None, None].repeat(48, 1).repeat(3, 2)
    description = Description({}, None, None, None, np.full((8, 8, 4), 128, np.uint8), 0.1)
    ink, oil = (
        Targets(each, description, photo_colours(scaled(scene(20, 20))))
        for each in (drawing, random.normal(0, 0.1, (96, 96, 3)).astype("f"))
    )
    assert ink.outline > 0.5 > 0 > oil.outline
    on_paper, on_canvas = (each.batch([ramp], 1, np.random.default_rng(0)).gains[0] for each in (ink, oil))
    assert on_paper[-1].max() < 0.2 * on_canvas[-1].min()
    assert on_paper[0].min() > 0.5 * on_canvas[0].max()
