"""The scripts in models/ that make the bundled weights."""

import dataclasses
import functools

import numpy as np
import pytest
from helpers import ROOT, load, scene

from models import make_styles, train_media, train_reader
from models.media_training import trainer
from style.model import file as modelfile
from style.options.model import MEDIA
from style.pipeline.stylizer import Stylizer
from style.predictor import bases
from style.weights import catalog

PHOTOS = sorted(catalog.training_photos().glob("*.jpg"))[:1]


def test_the_gradient_of_the_loss():
    random = np.random.default_rng(0)
    output, target, change = (
        random.normal(size=(1, 20, 20, 7)),
        random.normal(size=(1, 20, 20, 5)),
        random.normal(size=(1, 20, 20, 7)),
    )
    loss = functools.partial(trainer.plane_loss, target=np.abs(target), lines=np.array([0, 1, 0, 1, 1]))
    above, below = (loss(output + step * change)[0] for step in (1e-6, -1e-6))
    assert (above - below) / 2e-6 == pytest.approx(np.vdot(loss(output)[1], change), rel=1e-4)


@pytest.mark.parametrize("medium", MEDIA)
def test_each_base_network_is_near_its_target(medium):
    base = modelfile.read(catalog.media_folder() / f"{medium}.model")
    pool = list(trainer.examples(medium, PHOTOS, 1, [train_media.NO_QUILT[:, :, None]]))
    shrunk = train_media.as_base(dataclasses.replace(base, about={"another": "style"}), medium)
    near, far = (next(trainer.Trainer(each, pool).run(1)) for each in (base, shrunk))
    assert pool[0].shape[2] == 4 + len(bases.PLANES[medium])
    assert near < 0.6 * far


def test_new_statistics_leave_the_picture_as_it_is(monkeypatch):
    monkeypatch.setenv("CHAINER_STYLE_INT8", "0")
    monkeypatch.setattr(trainer, "_MEASURED_CROPS", 2)
    base = modelfile.read(catalog.media_folder() / "flat.model")
    measured = trainer.Trainer(base, list(trainer.examples("flat", PHOTOS, 1, train_media.quilts("flat")))).model()
    before, after = (np.asarray(Stylizer(each)(scene(64, 48)), int) for each in (base, measured))
    assert not np.allclose(measured.statistics["c2n"], base.statistics["c2n"], rtol=0.05)
    assert np.abs(before - after).max() <= 2


def test_the_reader_learns_media_that_differ():
    random = np.random.default_rng(0)
    labels = random.integers(len(MEDIA), size=200)
    textures = 5 + random.normal(size=(len(MEDIA), 30))[labels] + random.normal(size=(200, 30))
    weights, bias = train_reader.fit(textures[:150], labels[:150])
    assert ((textures[150:] @ weights.T + bias).argmax(1) == labels[150:]).mean() > 0.9


def test_a_recipe_gives_the_bundled_style():
    model = make_styles.predict(make_styles.STYLES["cartoon"], load(ROOT / "sample_images/paintings/night-cafe.jpg"))
    bundled = modelfile.read(catalog.path_of("cartoon"))
    np.testing.assert_allclose(model.weights["d3/W"], bundled.weights["d3/W"], atol=1e-3)
    assert np.abs(model.palette.astype(int) - bundled.palette).mean() < 0.5
