import importlib.metadata
import shlex
import subprocess
import sys
import venv
from pathlib import Path

from style.system import extras, files, shell


def test_the_install_line_works_round_chainers_build(monkeypatch):
    monkeypatch.setattr(files, "WINDOWS", False)
    words = shlex.split(extras.install_line("train"))
    constraint = words[words.index("--build-constraint") + 1]
    assert Path(constraint).read_text(encoding="utf-8").strip() == "setuptools<82"
    assert "--build-constraint" not in extras.install_line("video")


def test_the_install_line_holds_only_what_this_system_needs(monkeypatch):
    declared = ["numpy", 'a; python_version > "3"', 'b>1; extra == "x"', 'c; extra == "y"']
    declared += ['d; sys_platform == "none" and extra == "x"']
    monkeypatch.setattr(importlib.metadata, "requires", lambda _: declared)
    assert extras._requirements("x") == ["b>1"]


def test_a_windows_line_suits_powershell(monkeypatch):
    monkeypatch.setattr(files, "WINDOWS", True)
    line = shell.command_line(r"C:\Program Files\py\python.exe", "av>=18,<19", r"D:\trip [2024]", "$5.jpg", "a.jpg")
    assert line == r"""& "C:\Program Files\py\python.exe" "av>=18,<19" "D:\trip [2024]" '$5.jpg' a.jpg"""
    assert shell.quoted("Anna\u2019s \u201cblue\u201d") == "'Anna\u2019\u2019s \u201cblue\u201d'"


def test_a_line_runs_in_this_systems_shell():
    venv.create("my python (2)", symlinks=sys.platform != "win32")
    python = Path("my python (2)", "Scripts/python.exe" if sys.platform == "win32" else "bin/python").absolute()
    Path("show.py").write_text("import sys; print(sys.argv[1:])")
    words = ["trip [2024]", "av>=18,<19", "it's a & b", "*.py"]
    line = shell.command_line(python, "show.py", *words).removeprefix("& ")  # Python's shell on Windows is cmd
    printed = subprocess.check_output(line, shell=True, text=True)
    assert printed.strip() == str(words)
