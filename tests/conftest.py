import gc
import os
import shutil
from pathlib import Path

import pytest
from helpers import FIXTURES, ROOT, scene, stand_in_resnet, stand_in_vgg

import style.nn  # noqa: F401
from style import engines
from style.cli import main
from style.errors import StyleError
from style.model import architecture
from style.model import file as modelfile
from style.nn.network import random_weights
from style.options import CPU
from style.system import devices

os.environ["HF_HUB_OFFLINE"] = "1"  # the hub's client reads it once, as it is imported
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the workers, which its idle threads would starve

LOADING_ONCE = "api", "cli", "images", "jobs", "system", "video", "test_docs", "test_release"
MODELS, ENGINES = {}, {}


def pytest_xdist_auto_num_workers(config):
    """The whole suite uses every core. A part of it is not worth starting workers for, unless -n asks."""
    whole = config.args_source != pytest.Config.ArgsSource.ARGS and not (
        config.option.keyword or config.option.markexpr
    )
    return None if whole else 0


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks through all the modules and tests again


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            devices.check_device(0)
        except StyleError as error:
            if os.environ.get("CHAINER_STYLE_REQUIRE_GPU"):
                raise
            pytest.skip(error.cause)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHAINER_STYLE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CHAINER_STYLE_HOME", str(tmp_path / "home"))


@pytest.fixture(autouse=True)
def styles_load_once(request, monkeypatch, tiny_model):
    """Loading a style and its engine takes longer than most tests. Those of the lower layers load their own."""
    if not request.path.relative_to(ROOT / "tests").parts[0].startswith(LOADING_ONCE):
        return
    read, create = modelfile.read, engines.create

    def read_once(path, architecture=None):
        if architecture or not (path == tiny_model or Path(path).parent in (ROOT / "models", FIXTURES)):
            return read(path, architecture)
        return MODELS.get(path) or MODELS.setdefault(path, read(path))

    def create_once(model, engine=None, device=CPU):
        if engine or device.is_gpu or model not in MODELS.values() or "CHAINER_STYLE_INT8" in os.environ:
            return create(model, engine, device)
        return ENGINES.get(model) or ENGINES.setdefault(model, create(model))

    monkeypatch.setattr(modelfile, "read", read_once)
    monkeypatch.setattr(engines, "create", create_once)


@pytest.fixture
def reference():
    """The folder of outside test data, which cannot be shipped."""
    if "CHAINER_STYLE_TEST_DATA" not in os.environ:
        pytest.skip("CHAINER_STYLE_TEST_DATA is not set")
    return Path(os.environ["CHAINER_STYLE_TEST_DATA"])


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tiny.model"
    tiny = architecture.build("brush", {"width": 8, "coarse_blocks": 1, "fine_blocks": 1})
    modelfile.write(modelfile.Model(tiny, random_weights(tiny, 0)), path)
    return path


@pytest.fixture(scope="session")
def vgg(tmp_path_factory):
    return stand_in_vgg(tmp_path_factory.mktemp("vgg") / "vgg.safetensors")


@pytest.fixture(scope="session")
def resnet_file(tmp_path_factory):
    return stand_in_resnet(tmp_path_factory.mktemp("resnet") / "resnet50-1.npz")


@pytest.fixture
def resnet(isolated, resnet_file, tmp_path):
    """Puts a stand-in for ResNet-50 in the cache, so that a painting can be given as the style."""
    (tmp_path / "cache").mkdir(exist_ok=True)
    shutil.copy(resnet_file, tmp_path / "cache")


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for seed in range(6):
        scene(64 + seed, 48, seed).save(folder / f"{seed}.jpg")
    return folder


@pytest.fixture
def cli(capsys):
    """Runs a command, checks its exit status, and returns what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        returned = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert returned == status, printed
        return printed

    return run


@pytest.fixture
def refused(cli):
    """Runs a command that must fail with one line, and returns the line."""

    def run(*arguments, status=1):
        (line,) = cli(*arguments, status=status).err.splitlines()
        assert line.startswith("error: ")
        return line

    return run


@pytest.fixture
def training(photos, vgg, tiny_model):
    """A quick training command, without its length."""
    scene(60, 50, 99).save("painting.png")
    sizes = "--image_size", 32, "--style_size", 48
    return "train", "-s", "painting.png", "-d", photos, "--vgg", vgg, "-i", tiny_model, *sizes
