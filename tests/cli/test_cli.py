import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, finish, load, scene, start

from style.cli import COMMANDS, console, main
from style.model import catalog
from style.progress import Reporter
from style.system import extras


@pytest.fixture(autouse=True)
def photo(isolated):
    scene(80, 53).save("a.jpg")


def test_the_script_paints_with_no_flags():
    printed = subprocess.run(
        [sys.executable, ROOT / "generate.py", "a.jpg"], capture_output=True, text=True, check=True
    )
    assert printed.stdout.startswith(f"CPU, ncnn engine, style {catalog.DEFAULT}")
    assert load("out.jpg").size == (80, 53)


def test_size_format_and_quality(cli):
    cli("generate", "a.jpg", "--size", 40, "--format", "PNG", "--keep-colors")
    assert (load("out.png").format, load("out.png").size) == ("PNG", (40, 26))
    for quality in (20, 95):
        cli("generate", "a.jpg", "--quality", quality, "-o", f"new/{quality}.jpg")
    assert Path("new/20.jpg").stat().st_size < Path("new/95.jpg").stat().st_size / 2


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("b.jpg", 1, "no file or folder b.jpg"),
        ("-m stary-night", 1, "Did you mean starry-night?"),
        ("-m a.jpg", 1, "is a picture"),
        ("-o a.txt", 1, "End the name in"),
        ("-o b.jpg --format png", 1, "does not agree"),
        ("--size 99999 -o b.png", 1, "megapixels"),
        ("--strenght 1", 2, "Did you mean --strength?"),
        ("--strength 2", 2, "from 0 to 1"),
        ("--strength nan", 2, "from 0 to 1"),
        ("--median_filter 4", 2, "odd"),
        ("--padding -1", 2, "from 0"),
        ("--stroke big", 2, "auto"),
        ("-g one", 2, "-1 for the CPU"),
        ("-g 0 --engine ncnn", 1, "only on the CPU"),
    ],
)
def test_mistakes_get_one_line(refused, flags, status, words):
    assert words in refused("generate", "a.jpg", *flags.split(), status=status)


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: chainer-style {command}" in capsys.readouterr().out


def test_styles_lists_and_makes_a_sheet(cli):
    assert [line.split()[0] for line in cli("styles").out.splitlines()] == list(catalog.NAMES)
    cli("styles", "a.jpg")
    assert load("styles.jpg").width > 2 * 900


def test_piped_progress_is_plain_lines(capsys, monkeypatch):
    clock = iter([0, 1, 30])
    with monkeypatch.context() as patch, console.Display() as display:
        patch.setattr(console.time, "monotonic", lambda: next(clock))
        for done in (0, 1, 25):
            Reporter(display).advance(done, 100, "photos")
    assert capsys.readouterr().err == " 25% 25/100 photos, 50 a minute, 2 min left\n"


def test_names_that_the_console_cannot_show():
    assert finish(start("generate", "a.jpg", "-o", "日本.jpg", PYTHONIOENCODING="ascii"))[0] == 0


@pytest.mark.parametrize(
    ("module", "command"),
    [
        ("chainer", "train -s a.jpg"),
        ("chainer", "generate a.jpg --engine chainer"),
        ("av", "generate a.mp4"),
        ("onnx", "export udnie"),
    ],
)
def test_a_missing_extra_gives_the_line_to_run(module, command):
    Path("a.mp4").touch()
    status, printed = finish(start(*command.split(), before=f"sys.modules[{module!r}] = None"))
    assert status == 1
    assert f"needs {module}, which is not installed. Run: " in printed


def test_the_install_line_works_round_chainers_build():
    constraint = extras.install_line("train").split("--build-constraint ")[1].split('"')[1]
    assert Path(constraint).read_text().strip() == "setuptools<82"
