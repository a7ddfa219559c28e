import shlex
import subprocess
import sys
import venv
from pathlib import Path

from style.cli import command_parser, flags
from style.options import ModelOptions, OutputOptions, StyleOptions, command, split


def test_options_in_any_form_come_back_from_their_arguments():
    groups = ModelOptions, StyleOptions, OutputOptions
    options = {"model": "-odd name", "device": [1, 0], "blend": {"seurat": 0.3, "a:b": 0.1}, "fit": (20, 10)}
    options |= {"start": 3599.1234567, "stroke": 2.0, "keep_skin": True, "faces": False, "size": None}
    args = command_parser("generate").parse_intermixed_args(
        ["a.jpg", *command.as_arguments(options | {"output": "-x.png"})]
    )
    assert args.out == "-x.png"
    assert split(flags.given(args, *groups), *groups) == split(options, *groups)
    assert shlex.join(command.as_arguments({"device": "cpu", "stroke": 2.0})) == "-g=-1 --stroke 2"


def test_a_windows_line_suits_powershell(monkeypatch):
    monkeypatch.setattr(command, "WINDOWS", True)
    line = command.command_line(r"C:\Program Files\py\python.exe", "av>=18,<19", r"D:\trip [2024]", "$5.jpg", "a.jpg")
    assert line == r"""& "C:\Program Files\py\python.exe" "av>=18,<19" "D:\trip [2024]" '$5.jpg' a.jpg"""
    assert command.quoted("Anna\u2019s \u201cblue\u201d") == "'Anna\u2019\u2019s \u201cblue\u201d'"


def test_a_line_runs_in_this_systems_shell():
    venv.create("my python (2)", symlinks=sys.platform != "win32")
    python = Path("my python (2)", "Scripts/python.exe" if sys.platform == "win32" else "bin/python").absolute()
    Path("show.py").write_text("import sys; print(sys.argv[1:])")
    words = ["trip [2024]", "av>=18,<19", "it's a & b", "*.py"]
    line = command.command_line(python, "show.py", *words).removeprefix("& ")  # Python's shell on Windows is cmd
    assert subprocess.check_output(line, shell=True, text=True).strip() == str(words)
