import shutil
from pathlib import Path

import chainer.functions as F
import huggingface_hub
import numpy as np
import pytest

from style.errors import StyleError
from style.model import pretrained
from style.training.losses.networks import Vgg16


def test_the_hub_is_asked_once_and_only_the_needed_layers_stay(vgg, monkeypatch):
    asked = []

    def download(name, file, local_dir):
        asked.append(name)
        return shutil.copy(vgg, Path(local_dir, file))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    first, second = pretrained.from_hub("vgg16"), pretrained.from_hub("vgg16")
    assert asked == ["timm/vgg16.tv_in1k"]
    assert [path.name for path in pretrained.cache_folder().iterdir()] == ["vgg16-1.npz"]
    assert np.array_equal(first["conv4_3/W"], second["conv4_3/W"])
    np.testing.assert_allclose(first["conv2_1/W"], pretrained.vgg_from_file(vgg)["conv2_1/W"], atol=1e-3)


def test_a_failed_download_names_the_other_ways(monkeypatch):
    def download(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(StyleError, match=r"--vgg.*--loss_network resnet50"):
        pretrained.from_hub("vgg16")


def test_upstreams_vgg_gets_upstreams_preprocessing(vgg):
    stored = pretrained.vgg_from_file(vgg)
    with open("vgg16.model", "wb") as file:
        np.savez(file, **stored)
    pixels = np.random.default_rng(0).integers(0, 256, (1, 6, 6, 3)).astype(np.float32)
    expected = F.relu(F.convolution_2d(pixels.transpose(0, 3, 1, 2) - 120, stored["conv1_1/W"], stored["conv1_1/b"]))
    network = Vgg16(pretrained.vgg_from_file(Path("vgg16.model")), np)
    found = network((pixels - pretrained.MEAN) / pretrained.DEVIATION, ["conv1_1"])["conv1_1"].array
    np.testing.assert_allclose(found[:, 1:-1, 1:-1], expected.array.transpose(0, 2, 3, 1), atol=0.01)
