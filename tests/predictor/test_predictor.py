import json
from pathlib import Path

import chainer
import numpy as np
import pytest
from helpers import ROOT, direction_of, finish, largest_difference, load, scene, start, stripes
from PIL import Image, ImageDraw, ImageOps

import style
from style.predictor import network, painting, predict
from style.predictor.description import describe
from style.predictor.quilt import make_quilt, quilt_and_contrast
from style.predictor.resnet import features
from style.progress import Reporter
from style.training.losses.networks import ResNet50
from style.weights import catalog, pretrained

pytestmark = pytest.mark.usefixtures("resnet")
STARRY_NIGHT = ROOT / "sample_images" / "paintings" / "starry-night.jpg"


@pytest.mark.parametrize("seed", range(3))
def test_the_numpy_resnet_is_the_loss_network(seed):
    random, weights = np.random.default_rng(seed), pretrained.from_hub("resnet50")
    picture = random.standard_normal((*random.integers(16, 60, 2), 3), np.float32)
    ours = dict(features(weights, picture))
    for name, feature in ResNet50(weights, np)(chainer.Variable(picture[None]), ours).items():
        np.testing.assert_allclose(ours[name], feature.array[0], rtol=1e-3, atol=1e-3)


def test_numpy_and_chainer_predict_the_same():
    description = describe(np.asarray(scene(64, 64)), pretrained.from_hub("resnet50"))
    arrays = network.read(catalog.predictor_path())
    variables = {key: each if key in network.FIXED else chainer.Variable(each) for key, each in arrays.items()}
    ours = network.predicted_weights(arrays, description, 1.5)
    assert {key: each.shape for key, each in ours.items()} == network.ARCHITECTURE.shapes
    for key, variable in network.predicted_weights(variables, description, 1.5, chainer.functions).items():
        np.testing.assert_allclose(ours[key], variable.array, atol=1e-4)


def test_a_dim_painting_gains_contrast_about_its_own_mean_colour():
    description = describe(np.asarray(scene(64, 64)) // 4 + 60, pretrained.from_hub("resnet50"))
    plain = network.predicted_weights(network.read(catalog.predictor_path()), description, 1)
    plain["d3/b"][:3] = description.colour_mean
    vivid = network.vivid(plain, description, 1)
    np.testing.assert_allclose(vivid["d3/b"][:3], description.colour_mean, atol=1e-6)
    assert 1.3 < vivid["d3/W"][:3].std() / plain["d3/W"][:3].std() <= 2


def test_a_painting_gives_its_colours_without_chainer():
    scene(64, 48).save("a.png")
    command = "generate", "a.png", "-s", STARRY_NIGHT, "--style_size", 200, "-o", "b.png"
    assert finish(start(*command, before="sys.modules['chainer'] = None"))[0] == 0
    red, _, blue = np.asarray(load("b.png")).mean((0, 1))
    assert blue > red + 15


def test_a_saved_prediction_paints_the_same_and_dials_change_it(cli):
    photo, paint = scene(64, 48), style.from_painting(STARRY_NIGHT, style_size=200)
    cli("library", "save", "mine", "-s", STARRY_NIGHT, "--style_size", 200)
    assert style.load("mine")(photo) == paint(photo)
    for dials in ({"style_size": 240}, {"style_size": 200, "amount": 3}):
        assert largest_difference(style.from_painting(STARRY_NIGHT.read_bytes(), **dials)(photo), paint(photo)) > 10


def test_a_greater_amount_gives_clearly_stronger_strokes_in_a_sky():
    photo = scene(160, 120)
    photo.paste((120, 160, 220), (0, 0, 160, 70))
    skies = (
        np.asarray(style.from_painting(STARRY_NIGHT, style_size=200, amount=each)(photo))[:50] for each in (0.5, 3)
    )
    least, most = (sky.std((0, 1)).mean() for sky in skies)
    assert most > 1.6 * least


def test_a_folder_in_a_predicted_style_carries_on(cli, photos):
    command = "generate", photos, "-s", STARRY_NIGHT, "--style_size", 200, "--json"
    painted = [json.loads(cli(*command, *more).out)["painted"] for more in ((), (), ("--amount", 0.6))]
    assert painted == [6, 0, 6]


@pytest.mark.parametrize("seed", range(5))
def test_a_margin_is_cropped_away(seed):
    random, original = np.random.default_rng(seed), load(STARRY_NIGHT)
    scan = ImageOps.expand(original, tuple(random.integers(0, 200, 4).tolist()), (250, 248, 240))
    scan = Image.fromarray((np.asarray(scan) + random.normal(0, 2, (*scan.size[::-1], 3))).clip(0, 255).astype("u1"))
    cropped = painting.without_margin(scan)
    assert 0.95 < cropped.width / original.width <= 1.005
    assert 0.95 < cropped.height / original.height <= 1.005


def test_a_thumbnail_is_not_blown_up_into_blur():
    assert painting.prepare(load(STARRY_NIGHT).resize((100, 100)), None)[1] <= 250


@pytest.mark.parametrize(
    ("picture", "words"),
    [
        (Image.new("RGB", (300, 300), "teal"), "one flat colour"),
        (scene(20, 300), "too small"),
        (Image.new("RGBA", (300, 300)), "transparent"),
    ],
)
def test_what_cannot_be_a_style_is_refused(refused, picture, words):
    picture.save("p.png")
    assert words in refused("generate", STARRY_NIGHT, "-s", "p.png")
    assert not Path("out.jpg").exists()


@pytest.mark.parametrize("shape", [(32, 500), (150, 170)])
def test_the_quilt_has_even_contrast_and_no_seam(shape):
    light = make_quilt(np.asarray(load(STARRY_NIGHT).resize(shape)), True)[..., 0].astype(float)
    assert light.std() == pytest.approx(42, abs=2)
    for plane in (light, light.T):
        assert np.abs(plane[0] - plane[-1]).mean() < 1.5 * np.abs(np.diff(plane, axis=0)).mean()


def test_faint_brushwork_gets_dabs_in_the_paintings_hues():
    random = np.random.default_rng(0)
    warmth = np.asarray(Image.fromarray(random.normal(0, 1, (9, 9)).astype("f")).resize((500, 500)))[..., None]

    def dab_colours(grain, hue):
        painting = 128 + random.normal(0, grain, (500, 500, 1)) + hue * warmth * (1, 0, -1)
        quilt = make_quilt(painting.clip(0, 255).astype(np.uint8), True)
        return quilt[..., 1:].reshape(48, 12, 48, 12, 3).mean((1, 3)).std((0, 1))

    red, green, blue = dab_colours(grain=10, hue=15)
    assert min(red, blue) > 3 * green
    assert red > 3 * dab_colours(grain=40, hue=15)[0]
    assert dab_colours(grain=10, hue=0).max() < 1


def test_the_quilt_leaves_out_a_sun():
    grey = load(STARRY_NIGHT).convert("L").convert("RGB").resize((700, 600))
    ImageDraw.Draw(grey).ellipse((330, 280, 360, 310), "red")
    assert make_quilt(np.asarray(grey), True)[..., 1].max() < 150


def test_the_quilt_holds_brushwork_and_not_objects():
    random = np.random.default_rng(0)
    picture = Image.fromarray(random.normal(128, 10, (600, 600, 1)).repeat(3, 2).astype(np.uint8))
    for left, top in random.integers(0, 570, (25, 2)):
        ImageDraw.Draw(picture).ellipse((left, top, left + 24, top + 24), outline="red", width=3)
    quilt, contrast = quilt_and_contrast(np.asarray(picture), True)
    assert (quilt[..., 1] > 200).mean() < 2e-4
    assert contrast == pytest.approx(10, abs=1)


@pytest.mark.parametrize("degrees", [-60, 0, 35, 90])
def test_predicted_strokes_follow_the_photo_whichever_way_the_paintings_ran(degrees):
    faint = Image.blend(Image.new("RGB", (160, 160), (90, 130, 190)), stripes(160, 160, degrees), 0.06)
    paint = style.from_painting(STARRY_NIGHT, style_size=300)
    first, second = (np.asarray(paint(faint, seed=seed).convert("L"), float) for seed in (1, 2))
    assert abs(np.sin(np.radians(direction_of(first - second) - degrees))) < 0.25


def test_a_painting_on_a_grid_keeps_its_lines_upright():
    model = predict(np.asarray(stripes(200, 200, 90)), 1, Reporter())
    assert model.architecture.name == "brush-quilt"
    assert abs(direction_of(model.quilt[..., 0])) > 88


def test_a_hazy_painting_is_sharpened_and_a_clear_one_is_not():
    clear = np.asarray(load(STARRY_NIGHT).resize((400, 320)))
    hazy = clear // 4 + 100
    assert np.array_equal(painting.without_haze(clear), clear)
    before, after = (np.abs(np.diff(each.astype(int), axis=0)).mean() for each in (hazy, painting.without_haze(hazy)))
    assert after > 2.5 * before
    assert painting.without_haze(hazy).mean() == pytest.approx(hazy.mean(), abs=1)
