"""Each platform gets one range of each package, and Windows a NumPy that works. .ci/platforms checks the wheels."""

import sys
import tomllib

import numpy as np
import pytest
from helpers import ROOT
from packaging.requirements import Requirement

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
MACHINES = {
    "windows": ("win32", "AMD64", "11"),
    "linux": ("linux", "x86_64", "6.1.0-22.2-amd64"),
    "intel, macOS 13": ("darwin", "x86_64", "22.6.0"),
    "arm, macOS 13.0": ("darwin", "arm64", "22.1.0"),
    "arm, macOS 13.7": ("darwin", "arm64", "22.6.0"),
    "arm, macOS 14": ("darwin", "arm64", "23.0.0"),
    "arm, macOS 26": ("darwin", "arm64", "25.1.0"),
}


def ranges(machine):
    """The version range of each package that the plain install and the video and raw extras give this machine."""
    names = "sys_platform", "platform_machine", "platform_release"
    environment = dict(zip(names, MACHINES[machine], strict=True), python_version="3.13")
    extras = PROJECT["optional-dependencies"]
    declared = map(Requirement, [*PROJECT["dependencies"], *extras["video"], *extras["raw"]])
    chosen = [each for each in declared if not each.marker or each.marker.evaluate(environment)]
    assert len({each.name for each in chosen}) == len(chosen)
    return {each.name: each.specifier for each in chosen}


@pytest.mark.parametrize("machine", MACHINES)
def test_markers_leave_no_machine_out_and_hold_back_only_where_needed(machine):
    chosen = ranges(machine)
    assert {"numpy", "av", "opencv-python-headless", "rawpy"} <= chosen.keys()
    assert ("18.1" not in chosen["av"]) == machine.startswith("arm, macOS 13")
    assert ("2.5.1" not in chosen["numpy"]) == (machine == "windows")


@pytest.mark.skipif(sys.platform != "win32", reason="the crash is seen only on Windows")
def test_windows_has_a_numpy_whose_float64_products_survive_zen_4():
    assert np.__version__ in ranges("windows")["numpy"], 'Run: pip install "numpy<2.5"'
    assert (np.ones((55, 600)) @ np.ones((600, 55)) == 600).all()
