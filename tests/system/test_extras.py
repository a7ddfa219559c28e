import importlib.util
import shlex
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from style.errors import StyleError
from style.options import command
from style.system import extras


@pytest.fixture(params=["pip", "uv"])
def commands(request, monkeypatch):
    """The words of each command in an extra's install line, in an environment with pip and in one that uv made."""
    for module in (command, extras):
        monkeypatch.setattr(module, "WINDOWS", False)
    monkeypatch.setenv("UV", "/not on path/uv")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name == request.param)
    start = [sys.executable, "-m", "pip", "install"]
    if request.param == "uv":
        start = ["/not on path/uv", "pip", "install", "--python", sys.executable]

    def split(extra):
        lines = [shlex.split(line) for line in extras.install_line(extra).split(" && ")]
        assert all(words[: len(start)] == start for words in lines)
        return [words[len(start) :] for words in lines]

    return split


@pytest.mark.parametrize("extra", ["train", "cuda12", "cuda13"])
def test_chainer_is_built_with_a_setuptools_that_it_can_import_from(commands, extra):
    flag, constraint, *packages = commands(extra)[-1]
    setuptools = Requirement(Path(constraint).read_text(encoding="utf-8").strip())
    assert (flag, setuptools.name) == ("--build-constraint", "setuptools")
    assert "81" in setuptools.specifier and "82" not in setuptools.specifier
    assert "chainer" in [Requirement(each).name for each in packages]


def test_the_line_names_this_systems_one_range_and_never_this_project(commands):
    ((package,),) = commands("video")
    assert Requirement(package).name == "av" and not Requirement(package).marker


def test_an_extra_with_no_build_for_this_system_gives_no_line(monkeypatch):
    monkeypatch.setattr("packaging.markers.Marker.evaluate", lambda _: False)
    with pytest.raises(StyleError, match="no build for this system"):
        extras.require("no_such_module", "raw", "this")
