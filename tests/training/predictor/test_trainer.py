import re
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import scene

from models import train_predictor
from style.predictor import network
from style.training.data import Photos
from style.training.predictor.trainer import PredictorTrainer, Settings
from style.training.predictor.variations import vary
from style.weights import catalog, pretrained


@pytest.fixture
def trainer(resnet, photos):
    def make(start=None, **settings):
        small = Settings(paintings=1, crop=32, side=64, kept=1, **settings)
        start, paintings = start or network.read(catalog.predictor_path()), [photos / "0.jpg"]
        return PredictorTrainer(
            start, paintings, Photos(photos, print, lambda _: False), pretrained.from_hub("resnet50"), small
        )

    return make


def test_steps_lower_the_loss_and_the_result_is_a_predictor(trainer, tmp_path):
    run = trainer(steps=8, rate=0.001, renew_steps=100)
    example = run.example(run._read(0))
    before = run.held_out_loss(example)
    assert list(run.run()) == [*range(1, 9)]
    assert run.held_out_loss(example) < 0.99 * before

    run.predictor.write(tmp_path / "predictor.npz")
    written, bundled = network.read(tmp_path / "predictor.npz"), network.read(catalog.predictor_path())
    assert {key for key in bundled if np.array_equal(written[key], bundled[key])} <= {*network.FIXED}
    assert trainer(written).held_out_loss(example) == pytest.approx(run.held_out_loss(example), rel=0.01)


def test_a_snapshot_carries_on_exactly(trainer, tmp_path):
    whole, rest = (trainer(steps=4, copying_steps=2, renew_steps=2) for _ in range(2))
    for step in whole.run():
        if step == 1:
            whole.save(tmp_path / "snapshot.npz")
    rest.load(tmp_path / "snapshot.npz")
    assert list(rest.run()) == [2, 3, 4]
    for key, array in whole.predictor.arrays().items():
        np.testing.assert_array_equal(array, rest.predictor.arrays()[key])


def test_any_painting_varies_into_a_square():
    random = np.random.default_rng(0)
    for _ in range(80):
        varied = vary(scene(*random.integers(20, 120, 2).tolist()), 64, random)
        assert (varied.shape, varied.dtype) == ((64, 64, 3), np.uint8)
        assert varied.std() > 1


def test_the_command_trains_and_carries_on(resnet, photos, monkeypatch, capsys):
    small = "--paintings 1 --crop 32 --side 64 --steps 1".split()
    monkeypatch.setattr(train_predictor, "read_painting", lambda *_: np.asarray(scene(64, 64)))
    monkeypatch.setattr(sys, "argv", ["train_predictor", str(photos), "held-out.jpg", "-d", str(photos), *small])
    for _ in range(2):
        train_predictor.main()
    assert re.findall(r"step (\d)", capsys.readouterr().out) == ["0", "1", "1"]
    assert network.read(Path("out/predictor.npz")).keys() == network.read(catalog.predictor_path()).keys()
