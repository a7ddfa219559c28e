"""The doctor on pretended machines. The engines' own tests run it on their devices."""

import json
import os

import numpy as np
import pytest

from style import doctor, engines
from style.api.devices import check_devices
from style.errors import StyleError
from style.system import devices, vulkan

CARDS = [vulkan.Gpu(0, "Radeon", False), vulkan.Gpu(1, "Iris", False)]


@pytest.fixture(autouse=True)
def machine(monkeypatch, tiny_model):
    """It has no CuPy and no NVIDIA driver, and is timed quickly."""
    monkeypatch.setattr(devices, "has_cupy", lambda: False)
    monkeypatch.setattr(devices, "driver_version", lambda: 0)
    monkeypatch.setattr(doctor.catalog, "find", lambda _: tiny_model)
    monkeypatch.setattr(doctor, "TIMED_PHOTO", 64)
    monkeypatch.setattr(doctor, "TIMED_SECONDS", 0)


@pytest.fixture
def cards(monkeypatch):
    """Two Vulkan cards, examined in this process. The CPU paints for them; those in the returned set paint black."""
    create, broken = engines.create, set()

    def pretended(model, engine=None, device=doctor.CPU):
        paint = create(model)
        return lambda *arguments: (paint(*arguments)[0] * (device.index not in broken), {})

    monkeypatch.setattr(doctor, "_isolated", lambda _, examination, *arguments: examination(*arguments))
    monkeypatch.setattr(vulkan, "_all_gpus", lambda: CARDS)
    monkeypatch.setattr(engines, "create", pretended)
    return broken


def test_the_cpu_alone_is_measured_by_a_clock_that_ticks_seldom(monkeypatch):
    monkeypatch.setattr(doctor.time, "monotonic", lambda: 5.0)
    report = check_devices("cpu")
    assert report["ok"]
    assert report["photos_per_minute"]["CPU"] > 0
    assert np.show_config("dicts")["Build Dependencies"]["blas"]["name"] in report["checks"][1]["detail"]
    assert check_devices("cpu", measure=False)["photos_per_minute"] == {}
    with pytest.raises(StyleError, match="`device`: expected a GPU"):
        check_devices("first")


def test_every_device_is_listed_with_its_speed_and_the_fastest_is_named(cards, cli, monkeypatch):
    speeds = iter([100, 900, 300] * 2)
    monkeypatch.setattr(doctor, "_photos_a_minute", lambda _: next(speeds))
    assert "Radeon (-g 0 --engine vulkan): 900 photos a minute at 64 px, the fastest" in cli("doctor").out
    report = json.loads(cli("doctor", "--json").out)
    assert report["photos_per_minute"] == {"CPU": 100, "Vulkan GPU 0": 900, "Vulkan GPU 1": 300}
    assert report["devices"] == [
        {"index": -1, "engine": "ncnn", "name": "CPU", "photos_per_minute": 100, "fastest": False},
        {"index": 0, "engine": "vulkan", "name": "Radeon", "photos_per_minute": 900, "fastest": True},
        {"index": 1, "engine": "vulkan", "name": "Iris", "photos_per_minute": 300, "fastest": False},
    ]


def test_a_card_that_paints_wrongly_is_left_out_and_the_next_is_still_checked(cards, cli):
    cards.add(0)
    assert "FAILED Vulkan GPU 0 photo: it paints another picture than the CPU" in cli("doctor", status=1).out
    assert [each["name"] for each in check_devices(measure=False)["devices"]] == ["CPU", "Iris"]


@pytest.mark.parametrize("driver", [0, 13000])
def test_cuda_is_advised_only_beside_an_nvidia_driver(cards, monkeypatch, driver):
    monkeypatch.setattr(devices, "driver_version", lambda: driver)
    monkeypatch.setattr(vulkan, "_all_gpus", list)
    report = check_devices(measure=False)
    assert [each["kind"] for each in report["checks"] if not each["ok"]] == ["no_gpu"]
    assert any("cuda13" in each["command"] for each in report["checks"]) == bool(driver)


@pytest.mark.parametrize(
    ("fault", "patience", "finding"), [("os._exit(139)", 100, "crashed"), ("time.sleep(100)", 1, "stopped answering")]
)
def test_a_driver_that_crashes_or_hangs_is_a_failed_check(cli, monkeypatch, tmp_path, fault, patience, finding):
    (tmp_path / "driver").mkdir()
    (tmp_path / "driver" / "ncnn.py").write_text(f"import os, time\ndef get_gpu_count(): {fault}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "driver"), prepend=os.pathsep)
    monkeypatch.setattr(doctor, "PATIENCE_SECONDS", patience)
    printed = cli("doctor", status=1).out
    assert f"FAILED Vulkan: the driver {finding}. Install the newest driver" in printed
    assert "CPU (-g -1 --engine ncnn)" in printed
