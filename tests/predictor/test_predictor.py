import json

import numpy as np
import pytest
from helpers import ROOT, direction_of, finish, largest_difference, load, scene, start, stripes
from PIL import Image

import style
from style.predictor import painting, predict
from style.progress import Reporter

BRUSH = "--medium", "brush", "--style_size", 200  # with the medium given, nothing is downloaded
STARRY_NIGHT = ROOT / "sample_images" / "paintings" / "starry-night.jpg"


def test_a_painting_gives_its_colours_without_chainer():
    scene(64, 48).save("a.png")
    command = "generate", "a.png", "-s", STARRY_NIGHT, *BRUSH, "-o", "b.png"
    assert finish(start(*command, before="sys.modules['chainer'] = None"))[0] == 0
    red, _, blue = np.asarray(load("b.png")).mean((0, 1))
    assert blue > red + 15


def test_a_saved_prediction_paints_the_same_and_dials_change_it(cli):
    photo, paint = scene(64, 48), style.from_painting(STARRY_NIGHT, medium="brush", style_size=200)
    cli("library", "save", "mine", "-s", STARRY_NIGHT, *BRUSH)
    assert style.load("mine")(photo) == paint(photo)
    for dials in ({"style_size": 240}, {"style_size": 200, "amount": 3}):
        assert (
            largest_difference(
                style.from_painting(STARRY_NIGHT.read_bytes(), medium="brush", **dials)(photo), paint(photo)
            )
            > 10
        )


def test_a_greater_amount_gives_clearly_stronger_strokes_in_a_sky():
    photo = scene(160, 120)
    photo.paste((120, 160, 220), (0, 0, 160, 70))
    skies = (
        np.asarray(style.from_painting(STARRY_NIGHT, medium="brush", style_size=200, amount=each)(photo))[:50]
        for each in (0.5, 3)
    )
    least, most = (sky.std((0, 1)).mean() for sky in skies)
    assert most > 1.6 * least


def test_a_folder_in_a_predicted_style_carries_on(cli, photos):
    command = "generate", photos, "-s", STARRY_NIGHT, *BRUSH, "--json"
    painted = [json.loads(cli(*command, *more).out)["painted"] for more in ((), (), ("--amount", 0.6, "--overwrite"))]
    assert painted == [6, 0, 6]


@pytest.mark.parametrize("degrees", [-60, 0, 35, 90])
def test_predicted_strokes_follow_the_photo_whichever_way_the_paintings_ran(degrees):
    faint = Image.blend(Image.new("RGB", (160, 160), (90, 130, 190)), stripes(160, 160, degrees), 0.06)
    paint = style.from_painting(STARRY_NIGHT, medium="brush", style_size=300)
    first, second = (np.asarray(paint(faint, seed=seed).convert("L"), float) for seed in (1, 2))
    assert abs(np.sin(np.radians(direction_of(first - second) - degrees))) < 0.25


def test_a_painting_on_a_grid_keeps_its_lines_upright():
    model = predict(painting.read(stripes(200, 200, 90), 200), "brush", 1, Reporter())
    assert model.architecture.name == "brush-quilt"
    assert abs(direction_of(model.quilt[..., 0])) > 88
