"""Each way that a GPU set-up fails, on a pretended machine."""

import contextlib
import importlib.util
import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from style import doctor, engines
from style.api.devices import check_devices
from style.errors import StyleError
from style.system import devices


class OnDevice(np.ndarray):
    def get(self):
        return np.asarray(self)


class Device(contextlib.nullcontext):
    compute_capability = "86"


def failing(text):
    def fail(*_, **__):
        raise RuntimeError(text)

    return fail


@pytest.fixture
def machine(monkeypatch):
    """Healthy until a test breaks it."""
    runtime = SimpleNamespace(getDeviceCount=lambda: 1)
    cupy = SimpleNamespace(
        __version__="14.2.0",
        cuda=SimpleNamespace(runtime=runtime, Device=Device),
        arange=lambda *a, **k: np.arange(*a, **k).view(OnDevice),
        ones=lambda *a: np.ones(*a).view(OnDevice),
    )
    state = SimpleNamespace(
        cupy=cupy, runtime=runtime, installed={"cupy-cuda13x": "14.2.0"}, missing=(), patch=monkeypatch
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(devices, "installed_cupys", lambda: state.installed)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name in state.missing else object())
    monkeypatch.setattr(devices, "driver_version", lambda: 13000)
    monkeypatch.setattr(doctor, "TIMED_PHOTO", 64)
    monkeypatch.setattr(doctor, "TIMED_SECONDS", 0)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    devices.check_device.cache_clear()
    devices.check_device.__wrapped__(0)
    return state


def driver(version):
    def install(machine):
        machine.patch.setattr(devices, "driver_version", lambda: version)
        machine.runtime.getDeviceCount = failing("cudaErrorInsufficientDriver")

    return install


def hide_devices(machine):
    machine.patch.setenv("CUDA_VISIBLE_DEVICES", "7")
    machine.runtime.getDeviceCount = failing("cudaErrorNoDevice")


def old_card(machine):
    machine.patch.setattr(Device, "compute_capability", "61")
    machine.cupy.arange = failing("invalid value for --gpu-architecture")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda m: setattr(m, "missing", ["cupy"]), "needs cupy.*Run: .*cuda13"),
        (lambda m: (setattr(m, "missing", ["chainer", "cupy"]), driver(12040)(m)), "chainer and cupy.*Run: .*cuda12"),
        (lambda m: m.patch.setattr(sys, "platform", "darwin"), "macOS has no CUDA"),
        (driver(0), "no NVIDIA driver.*nvidia.com"),
        (driver(11080), "only CUDA 11.8.*Update"),
        (driver(12040), "needs a CUDA 13 driver.*Uninstall cupy-cuda13x.*cuda12"),
        (lambda m: m.installed.update(cupy="14.0.0"), "several CuPy.*Uninstall cupy-cuda13x and cupy"),
        (lambda m: setattr(m, "installed", {"cupy-cuda12x": "13.6.0"}), "too old.*Uninstall cupy-cuda12x"),
        (hide_devices, "finds no GPU.*CUDA_VISIBLE_DEVICES='7'"),
        (lambda m: setattr(m.runtime, "getDeviceCount", lambda: 0), "finds no GPU.*nvidia-smi"),
        (
            lambda m: setattr(m.cupy, "arange", failing("no nvrtc\nmore")),
            "cannot compile.*no nvrtc more.*Run: .*cuda13",
        ),
        (old_card, "dropped this card.*cuda12"),
        (lambda m: setattr(m.cupy, "arange", failing("cudaErrorMemoryAllocation")), "memory is full"),
        (lambda m: setattr(m.cupy, "ones", failing("no libcublas")), "cuBLAS fails.*Run: "),
    ],
)
def test_each_failure_names_its_fix(machine, fault, message):
    fault(machine)
    with pytest.raises(StyleError, match=message):
        devices.check_device(0)


def test_cupy_that_does_not_import(machine):
    machine.patch.setitem(sys.modules, "cupy", None)
    with pytest.raises(StyleError, match=r"does not import.*Uninstall"):
        devices.check_device(0)


def test_both_scripts_check_before_any_work(machine, refused, photos, training, tmp_path):
    for command in (("generate", photos), training):
        assert "there is no GPU 1: CUDA sees 1. Use -g 0." in refused(*command, "-g", 1)
    assert {path.name for path in tmp_path.iterdir()} == {"photos", "painting.png"}


def test_doctor_stops_at_the_first_failure_and_still_measures_the_cpu(machine, cli):
    driver(0)(machine)
    report = json.loads(cli("doctor", "--json", status=1).out)
    assert [(each["check"], each["ok"]) for each in report["checks"]] == [
        ("CPU", True),
        ("BLAS", True),
        ("packages", True),
        ("cupy", True),
        ("driver", False),
    ]
    assert report["photos_per_minute"]["CPU"] > 0
    assert report["devices"] == [{"index": -1, "name": "CPU"}]


def test_the_cpu_alone_is_measured_by_a_clock_that_ticks_seldom(machine):
    machine.patch.setattr(doctor.time, "monotonic", lambda: 5.0)
    driver(0)(machine)
    report = check_devices("cpu")
    assert report["ok"]
    assert report["photos_per_minute"]["CPU"] > 0
    assert np.show_config("dicts")["Build Dependencies"]["blas"]["name"] in report["checks"][1]["detail"]
    assert check_devices("cpu", measure=False)["photos_per_minute"] == {}
    with pytest.raises(StyleError, match="`device` must be"):
        check_devices("first")


def test_doctor_notices_a_gpu_that_paints_wrongly(machine, cli):
    create = engines.create
    broken = lambda window, *_: (window.pixels(None)[window.keep], {})  # noqa: E731
    machine.patch.setattr(engines, "create", lambda model, _, device: broken if device.is_gpu else create(model))
    assert "FAILED GPU 0 photo: GPU 0 paints another picture" in cli("doctor", status=1).out
