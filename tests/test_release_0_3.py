"""Files in the formats that release 0.3.0 added. They are never regenerated: every later version must open them.

Its folder progress is opened in jobs/.
"""

import lzma
import shutil
from pathlib import Path

import numpy as np
from helpers import FIXTURES, largest_difference, load, narrow_weights

import style
from style.model import file as modelfile

MODEL = FIXTURES / "model-2.model"


def test_a_model_with_statistics_and_a_colour_table_paints_the_same(monkeypatch):
    monkeypatch.setenv("CHAINER_STYLE_INT8", "0")
    painted = style.load(MODEL)(load(FIXTURES / "photo.png"), photo_light=1)
    assert largest_difference(painted, load(FIXTURES / "model-2.png")) <= 2  # the table can double a rounding
    assert modelfile.read(MODEL).medium == "wash"


def test_a_stopped_run_carries_on_with_its_statistics_colour_table_and_medium(cli):
    for folder in ("cache", "photos", "models/run.training"):
        Path(folder).mkdir(parents=True)
    np.savez("cache/vgg16-1.npz", **narrow_weights("vgg16"))
    shutil.copy(FIXTURES / "photo.png", "photos")
    shutil.copy(FIXTURES / "model-1.png", "painting.png")
    shutil.copy(MODEL, "start.model")
    path = Path("models/run.training/snapshot.npz")
    path.write_bytes(lzma.decompress((FIXTURES / "snapshot-3.npz.xz").read_bytes()))
    with np.load(path) as archive:
        stored = {key: archive[key] for key in archive if key != "chainer-style"}
    command = "train -s painting.png -d photos -i start.model --image_size 32 --style_size 48 -o run --steps 2"
    assert "Resuming at step 2" in cli(*command.split()).out
    with np.load(path) as archive:
        assert all(np.array_equal(archive[key], value) for key, value in stored.items())
    trained = modelfile.read(Path("models/run.model"))
    assert trained.statistics and trained.medium == "wash" and np.array_equal(trained.palette, stored["palette"])
