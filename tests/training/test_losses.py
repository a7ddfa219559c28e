import numpy as np
import pytest
from nn.gradients import check, noise
from PIL import Image

from style.pipeline.palette import Palette
from style.training.colour_table import ColourTable, to_unit
from style.training.losses import perceptual
from style.training.losses.colour import HistogramLoss, NearestColourLoss
from style.training.losses.guide import HOLDS, guide_loss


def test_loss_gradients():
    x, other = noise(2, 6, 5, 3), noise(2, 6, 5, 3, seed=1)
    palette = HistogramLoss(other)
    for function in (
        lambda x: perceptual.StyleLoss(other)(x, np.zeros((4, 3)), 1)[:2],
        lambda x: palette(x, np.zeros((1, palette.shares.size)), 1)[:2],
        lambda x: perceptual.content_loss(x, other, 0.1),
        perceptual.variation_loss,
        lambda x: perceptual.outlier_loss(x, 1),
    ):
        assert function(x)[0] > 0
        check(lambda x, function=function: perceptual.Loss(3, function)(x), x)
    assert NearestColourLoss(other)(x[..., 1:], other)[0] > 0
    check(lambda x: perceptual.Loss(3, NearestColourLoss(other), other)(x), x[..., 1:])


def test_a_missing_rare_colour_costs_more_than_as_much_of_a_common_one():
    def colours(blue, yellow, black):
        return np.repeat([[-1, -1, 1.0], [2, 2, -1], [-2, -2, -2]], [blue, yellow, black], 0)[None, None]

    target = HistogramLoss(colours(49, 2, 49))
    running_error = np.zeros((1, target.shares.size))
    missing, wrong = (target(each, running_error, 1)[0] for each in (colours(50, 0, 50), colours(47, 2, 51)))
    assert missing > wrong


def test_style_loss_is_zero_for_the_painting_and_ignores_the_features_scale():
    painting, x, running_error = noise(1, 9, 9, 4), noise(1, 9, 9, 4, seed=1), np.zeros((5, 4))
    assert perceptual.StyleLoss(painting)(painting, running_error, 1)[0] == pytest.approx(0)
    values = [perceptual.StyleLoss(painting * k)(x * k, running_error, 1)[0] for k in (1, 300)]
    assert values[0] == pytest.approx(values[1], rel=1e-4)


def test_crops_that_are_right_on_average_are_pushed_only_by_their_own_share():
    crops, loss = np.array([-1.0, 1.0]).reshape(2, 1, 1, 1), perceptual.StyleLoss(np.zeros((1, 1, 1, 1)))
    _, whole, step = loss(crops, np.zeros((2, 1)), 1)
    assert not step.any()
    np.testing.assert_allclose(loss(crops, np.zeros((2, 1)), 0.2)[1], 0.2 * whole)


def test_a_photos_colours_take_the_nearest_pigments_however_rare():
    grey, green, red = [0, 0, 0], [0, -1.5, 0], [0, 1.5, 0.5]
    pigments = NearestColourLoss(np.repeat(np.float32([grey, green, red]), [900, 5, 95], 0).reshape(1, 10, 100, 3))
    photo = np.float32([[0.5, 0.1, 0], [0, -0.8, 0.3], [-1, 0.9, 0]]).reshape(1, 1, 3, 3)
    np.testing.assert_allclose(pigments.hues_for(photo)[0, 0], np.array([grey, green, red])[:, 1:], atol=0.05)


def test_a_two_tone_painting_ignores_the_photos_hues():
    light, hues = noise(1, 9, 9, 1), noise(1, 4, 4, 2)
    assert NearestColourLoss(light * [1, 0.3, 0.8])(hues, noise(1, 4, 4, 3))[0] == 0


@pytest.mark.parametrize("shape", [(32, 32), (40, 72)])
def test_the_grid_loss_sees_only_what_repeats_every_four_pixels(shape):
    grid = np.tile(noise(1, 4, 4, 3), (1, shape[0] // 4, shape[1] // 4, 1))
    assert perceptual.grid_loss(grid)[0] == pytest.approx(grid.var((1, 2)).mean())
    assert perceptual.grid_loss(noise(1, *shape, 3))[0] < 0.03
    check(lambda x: perceptual.Loss(3, perceptual.grid_loss)(x), noise(2, *shape, 3))


@pytest.mark.parametrize("side", [2, 5])
def test_the_colour_table_is_the_one_that_paints(side):
    random = np.random.default_rng(side)
    palette, pixels = (
        random.integers(0, 256, (side,) * 3 + (3,), np.uint8),
        random.integers(0, 256, (9, 7, 3), np.uint8),
    )
    pixels[0, :2] = (0, 0, 0), (255, 255, 255)
    found = (ColourTable(to_unit(palette))(to_unit(pixels)).array + 1) * 127.5
    assert np.abs(found - Palette(palette)(Image.fromarray(pixels))).mean() < 1
    check(lambda x: ColourTable(to_unit(palette).astype(float))(x), np.tanh(noise(2, 4, 5, 3)))


def test_the_guides_gradient():
    painted, wanted, photos = np.tanh(noise(3, 2, 8, 16, 3))
    check(lambda x: perceptual.Loss(3, guide_loss, wanted, photos + np.array([0.3, 0, 0]), HOLDS["brush"])(x), painted)


def test_a_guide_holds_plain_areas_light_and_skin_hardest():
    def cost(wanted, change, photo=(0, 0, 0)):
        return guide_loss(wanted + change, wanted, plain + photo, HOLDS["brush"])[0]

    plain, speckle, greener = np.zeros((1, 8, 8, 3)), 0.05 * noise(1, 8, 8, 3, seed=1), np.array([-0.1, 0.1, 0])
    assert cost(plain, speckle) > 20 * cost(0.2 * noise(1, 8, 8, 3), speckle)
    assert cost(plain, 0.1) > 5 * cost(plain, greener)
    for skin in ((0.8, 0.55, 0.4), (-0.3, -0.55, -0.65)):
        assert cost(plain, greener, skin) > 3 * cost(plain, greener, (0, 0.2, 0.8))
