"""Each way that a CUDA set-up fails, on a pretended machine."""

import contextlib
import importlib.util
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from style import doctor
from style.api.devices import check_devices
from style.errors import StyleError
from style.system import devices


class OnDevice(np.ndarray):
    def get(self):
        return np.asarray(self)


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
        cuda=SimpleNamespace(runtime=runtime, Device=contextlib.nullcontext),
        arange=lambda *a, **k: np.arange(*a, **k).view(OnDevice),
        ones=lambda *a: np.ones(*a).view(OnDevice),
    )
    state = SimpleNamespace(
        cupy=cupy, runtime=runtime, installed={"cupy-cuda13x": "14.2.0"}, missing=(), patch=monkeypatch
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(devices, "installed", lambda names: {k: v for k, v in state.installed.items() if k in names})
    monkeypatch.setattr(devices, "capabilities", lambda: [(8, 6)])
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name in state.missing else object())
    monkeypatch.setattr(devices, "driver_version", lambda: 13000)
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
    machine.patch.setattr(devices, "capabilities", lambda: [(6, 1)])
    machine.installed["nvidia-cuda-nvrtc"] = "13.5"
    machine.cupy.arange = failing("invalid value for --gpu-architecture")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda m: setattr(m, "missing", ["cupy"]), "needs cupy.*Run: .*cuda13"),
        (lambda m: (setattr(m, "missing", ["chainer", "cupy"]), driver(12040)(m)), "chainer and cupy.*Run: .*cuda12"),
        (lambda m: m.patch.setattr(sys, "platform", "darwin"), "macOS has no CUDA"),
        (driver(0), "no NVIDIA driver.*nvidia.com"),
        (driver(11080), "only CUDA 11.8.*newest driver"),
        (driver(12040), "needs a CUDA 13 driver.*uninstall cupy-cuda13x.*cuda12"),
        (lambda m: m.installed.update(cupy="14.0.0"), "several CuPy.*uninstall cupy-cuda13x cupy"),
        (lambda m: setattr(m, "installed", {"cupy-cuda12x": "13.6.0"}), "too old.*uninstall cupy-cuda12x"),
        (hide_devices, "finds no GPU.*CUDA_VISIBLE_DEVICES='7'"),
        (lambda m: setattr(m.runtime, "getDeviceCount", lambda: 0), "finds no GPU.*nvidia-smi"),
        (
            lambda m: setattr(m.cupy, "arange", failing("no nvrtc\nmore")),
            "cannot compile.*no nvrtc more.*Run: .*cuda13",
        ),
        (old_card, "uninstall cupy-cuda13x nvidia-cuda-nvrtc. Run: .*cuda12"),
        (lambda m: (setattr(m, "missing", ["cupy"]), old_card(m)), "needs cupy.*Run: .*cuda12"),
        (lambda m: (setattr(m, "missing", ["cupy"]), driver(0)(m)), "needs an NVIDIA card(?!.*Run)"),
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
    with pytest.raises(StyleError, match=r"does not import.*uninstall"):
        devices.check_device(0)


def test_both_scripts_check_before_any_work(machine, refused, photos, training, tmp_path):
    for command in (("generate", photos), training):
        assert "there is no GPU 1: CUDA sees 1. Use -g 0." in refused(*command, "-g", 1)
    assert {path.name for path in tmp_path.iterdir()} == {"photos", "painting.png"}


def test_doctor_stops_at_the_first_failure_and_still_lists_the_cpu(machine):
    machine.patch.setattr(doctor, "_isolated", lambda _, examination, *arguments: examination(*arguments))
    driver(12040)(machine)
    report = check_devices(0, measure=False)
    assert [(each["check"], each["ok"]) for each in report["checks"]][2:] == [
        ("packages", True),
        ("cupy", True),
        ("driver", False),
    ]
    assert report["checks"][-1]["fix"] == "First uninstall cupy-cuda13x."
    assert "cuda12" in report["checks"][-1]["command"]
    assert [each["name"] for each in report["devices"]] == ["CPU"]


def test_a_compiler_left_from_cuda_13_is_noticed(machine):
    machine.installed = {"cupy-cuda12x": "14.2.0", "nvidia-cuda-nvrtc": "13.5"}
    machine.cupy.cuda.driver = SimpleNamespace(get_build_version=lambda: 12090)
    machine.cupy.cuda.nvrtc = SimpleNamespace(getVersion=lambda: (13, 5))
    with pytest.raises(StyleError, match=r"for CUDA 12, but loads CUDA 13.*uninstall cupy-cuda12x nvidia-cuda-nvrtc"):
        devices.check_compiler()
    machine.cupy.cuda.nvrtc.getVersion = lambda: (12, 9)
    assert devices.check_compiler() == "NVRTC 12.9"


def test_capabilities_come_from_the_driver(monkeypatch):
    def answer(place, value):
        place._obj.value = value
        return 0

    library = SimpleNamespace(
        cuInit=lambda _: 0,
        cuDeviceGetCount=lambda place: answer(place, 2),
        cuDeviceGet=answer,
        cuDeviceGetAttribute=lambda place, which, card: answer(place, [(8, 9), (6, 1)][card.value][which - 75]),
    )
    monkeypatch.setattr(devices, "_driver", lambda: library)
    assert devices.capabilities() == [(8, 9), (6, 1)]
    library.cuInit = lambda _: 100
    assert devices.capabilities() == []
