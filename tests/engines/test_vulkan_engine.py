"""What is particular to Vulkan. test_engines.py holds its pictures to Chainer's."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import ncnn
import numpy as np
import pytest
from helpers import finish, load, scene, start

from style import engines
from style.api.devices import check_devices
from style.engines import vulkan_engine
from style.engines.ncnn_graph import Pass
from style.errors import StyleError
from style.images.metrics import psnr
from style.model import file as modelfile
from style.options import Device
from style.system import devices, vulkan

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 4), np.uint8)


@pytest.fixture(autouse=True)
def exact_cpu(monkeypatch):
    monkeypatch.setenv("CHAINER_STYLE_INT8", "0")


@pytest.fixture
def model(tiny_model):
    """With stored statistics."""
    plain = replace(modelfile.read(tiny_model), statistics=None)
    return replace(plain, statistics=engines.create(plain)(PIXELS)[1])


@pytest.fixture
def cards(monkeypatch):
    """Pretends that ncnn finds devices of these types, and that CuPy is not installed."""

    def install(**types):
        found = [SimpleNamespace(type=lambda t=kind: t, device_name=lambda n=name: n) for name, kind in types.items()]
        monkeypatch.setattr(ncnn, "get_gpu_count", lambda: len(found))
        monkeypatch.setattr(ncnn, "get_gpu_info", found.__getitem__)
        monkeypatch.setattr(vulkan, "_all_gpus", vulkan._all_gpus.__wrapped__)

    monkeypatch.setattr(devices, "has_cupy", lambda: False)
    return install


def test_cards_are_numbered_from_the_strongest_kind(cards, refused, photos):
    cards(llvmpipe=3, Iris=1, Radeon=0)
    assert [(gpu.name, gpu.handle) for gpu in vulkan.gpus(software=True)] == [
        ("Radeon", 2),
        ("Iris", 1),
        ("llvmpipe", 0),
    ]
    assert "there is no GPU 2. Use -g 0 (Radeon) or -g 1 (Iris)." in refused("generate", photos, "-g", 2)


@pytest.mark.parametrize(("types", "flags"), [({}, "-g 0"), ({"llvmpipe": 3}, "-g 0"), ({}, "--engine vulkan")])
def test_without_a_card_nothing_falls_back(cards, refused, photos, types, flags):
    cards(**types)
    assert "no graphics card" in refused("generate", photos, *flags.split())
    assert not Path("out").exists()


def test_cupy_is_preferred_where_it_is_installed(monkeypatch):
    for installed, name in ((True, "chainer"), (False, "vulkan")):
        monkeypatch.setattr(devices, "has_cupy", lambda answer=installed: answer)
        assert engines.default_for(Device(0)) == name


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_cpu_does_not_start_vulkan(photos, tiny_model):
    report = "import atexit; atexit.register(lambda: print('libvulkan' in open('/proc/self/maps').read()))"
    status, text = finish(start("generate", photos / "0.jpg", "-m", tiny_model, before=report))
    assert (status, text.split()[-1]) == (0, "False")


def test_the_first_line_names_the_card_and_the_driver_is_silent(vulkan_gpu, cli, photos, tiny_model):
    status, text = finish(start("generate", photos, "-m", tiny_model, "-o", "gpu", "--engine", "vulkan"))
    assert status == 0
    assert f"GPU 0 ({vulkan_gpu.name}), Vulkan engine" in text.splitlines()[0]
    assert text.count(vulkan_gpu.name) == 1
    cli("generate", photos, "-m", tiny_model, "-o", "cpu")
    assert all(psnr(load(f"gpu/{path.name}"), load(f"cpu/{path.name}")) > 35 for path in photos.iterdir())


@pytest.mark.parametrize("wrong", [(True,), (True, False)])
def test_a_device_that_paints_wrongly_tries_float32_and_is_then_refused(vulkan_gpu, model, monkeypatch, wrong):
    paint = vulkan_engine._Network.__call__
    monkeypatch.setattr(
        vulkan_engine._Network, "__call__", lambda self, *a: paint(self, *a) / (1 + (self.half in wrong))
    )
    if False in wrong:
        with pytest.raises(StyleError, match=r"another picture than the CPU .* newest driver"):
            engines.create(model, "vulkan")
    else:
        assert psnr(engines.create(model, "vulkan")(PIXELS)[0], engines.create(model)(PIXELS)[0]) > 55


def test_a_photo_that_overflows_float16_is_painted_in_float32(vulkan_gpu, model, monkeypatch):
    engine, paint = engines.create(model, "vulkan"), vulkan_engine._Network.__call__
    overflow = {True: np.nan, False: 0}
    monkeypatch.setattr(vulkan_engine._Network, "__call__", lambda self, *a: paint(self, *a) + overflow[self.half])
    assert psnr(engine(PIXELS)[0], engines.create(model)(PIXELS)[0]) > 55


def test_a_device_that_is_lost_gives_one_line(vulkan_gpu, model, monkeypatch):
    engine, lost = engines.create(model, "vulkan"), SimpleNamespace(input=lambda *_: 0, extract=lambda *_: -1)
    monkeypatch.setattr(engine._network._net, "start", lambda _: Pass(lost))
    with pytest.raises(StyleError, match="has stopped working"):
        engine(PIXELS)


def test_a_small_card_paints_in_smaller_tiles(vulkan_gpu, model, monkeypatch, cli):
    modelfile.write(model, Path("m.model"))
    scene(480, 420).save("photo.png")
    cli("generate", "photo.png", "-m", "m.model", "-o", "cpu.png")
    engine = engines.create(model, "vulkan")
    monkeypatch.setattr(ncnn, "get_gpu_device", lambda _: SimpleNamespace(get_heap_budget=lambda: 50))
    with pytest.raises(MemoryError):
        engine(np.zeros((424, 480, 4), np.uint8))
    cli("generate", "photo.png", "-m", "m.model", "-o", "gpu.png", "--engine", "vulkan")
    assert psnr(load("gpu.png"), load("cpu.png")) > 45


def test_threads_share_an_engine(vulkan_gpu, model):
    engine, pictures = engines.create(model, "vulkan"), [PIXELS, PIXELS[::-1], PIXELS[:16]]
    expected = [engine(pixels)[0] for pixels in pictures]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal([painted for painted, _ in pool.map(engine, pictures * 4)], expected * 4)


def test_doctor_checks_the_device(vulkan_gpu):
    report = check_devices(0, engine="vulkan", measure=False)
    assert report["ok"]
    assert report["checks"][-1]["check"] == "Vulkan GPU 0 steered photo"
    assert [(each["index"], each["engine"], each["name"]) for each in report["devices"]] == [
        (-1, "ncnn", "CPU"),
        (0, "vulkan", vulkan_gpu.name),
    ]
