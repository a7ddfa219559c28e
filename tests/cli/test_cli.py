import re
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from helpers import ROOT, finish, load, scene, start

from style.cli import COMMANDS, command_parser, console, main
from style.options import ModelOptions, OutputOptions, StyleOptions
from style.options.command import long_flag
from style.options.model import DEFAULT_STYLE
from style.progress import Reporter


@pytest.fixture(autouse=True)
def photo(isolated):
    scene(80, 53).save("a.jpg")


def test_the_script_paints_with_no_flags():
    printed = subprocess.run(
        [sys.executable, ROOT / "generate.py", "a.jpg"], capture_output=True, text=True, check=True
    )
    assert printed.stdout.startswith(f"CPU, ncnn engine, style {DEFAULT_STYLE}")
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
        ("-s seurat", 1, "is a style, not a painting. Give a picture, or paint in that style with -m."),
        ("-o a.txt", 1, "End the name in"),
        ("-o b.jpg --format png", 1, "does not agree"),
        ("--size 99999 -o b.png", 1, "megapixels"),
        ("--strenght 1", 2, "Did you mean --strength?"),
        ("--style udnie", 2, "Name a style with -m"),
        ("--keep_gps --metadata none", 1, "does not go with"),
        ("--watch", 1, "needs folders"),
        ("--watch --json", 2, "never ends"),
        ("-o - --json", 2, "share standard output"),
        ("-", 2, "one file from standard input"),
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


def test_help_has_every_option_with_the_common_ones_first_and_the_rare_ones_last():
    listed = re.findall(r"^  (?:-\w(?: \S+)?, )?(--\w+)", command_parser("generate").format_help(), re.MULTILINE)
    assert listed[2:6] == ["--out", "--model", "--style_image", "--strength"]
    assert listed[-4:] == ["--padding", "--median_filter", "--arch", "--engine"]
    declared = {
        long_flag(name) for group in (ModelOptions, StyleOptions, OutputOptions) for name in group.declarations()
    }
    assert declared <= set(listed)


def test_piped_progress_is_plain_lines(capsys, monkeypatch):
    with monkeypatch.context() as patch, console.Display() as display:
        reporter = Reporter(display)
        for now, done in ((0, 0), (1, 1), (30, 25)):
            patch.setattr(console.time, "monotonic", lambda now=now: now)
            reporter.advance(done, 100, "photos")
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


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-m udnie -m seurat", "seurat is used and udnie is not"),
        ("--fps 30", "--fps has no effect"),
        ("--start 2", "--start has no effect"),
        ("--quality 50 -o b.png", "it is for JPEG, WebP"),
        ("--keep_gps -o b.bmp", "other than GIF and BMP"),
        ("--keep_colors --photo_colors 0.5 --strength 1", "keeps all of the colour"),
        ("--seed 3", "--strength 0 paints nothing"),
        ("--no_steady -o b.png", "it is for clips"),
        ("--clips", "it is for folders"),
        ("--format mp4 -o out/", "--format has no effect"),
    ],
)
def test_a_flag_that_cannot_apply_is_noted(cli, flags, words):
    (note,) = cli("generate", "a.jpg", "--strength", 0, *flags.split()).err.splitlines()
    assert note.startswith("note: ") and words in note


def test_quiet_prints_only_errors(cli):
    Path("b.jpg").write_text("no picture")
    assert tuple(cli("generate", "a.jpg", "--strength", 0, "--fps", 9, "--quiet")) == ("", "")
    out, err = cli("generate", "*.jpg", "--strength", 0, "--quiet", status=1)
    assert (out, err.count("\n"), err.startswith("error: b.jpg")) == ("", 1, True)


def test_a_photo_in_place_of_a_command_gets_the_line_to_run(refused):
    Path("my photo.jpg").touch()
    assert shlex.split(refused("my photo.jpg", status=2).split("run: ")[1])[1:] == ["generate", "my photo.jpg"]


@pytest.mark.parametrize("several", [False, True])
def test_no_memory_for_a_thread(refused, monkeypatch, photos, several):
    def start(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", start)
    monkeypatch.setattr("style.jobs.memory.usable_cores", lambda: 2)
    assert "out of memory" in refused("generate", photos if several else "a.jpg", "--size", 600)


def test_a_flag_that_is_unlike_all_others_gets_no_guess(refused):
    assert refused("library", "--overwrite", "list", status=2).endswith("See chainer-style library --help.")


def test_control_characters_in_a_name_do_not_reach_the_terminal(refused):
    assert "a\\x1b[2J\\n.jpg" in refused("generate", "a\x1b[2J\n.jpg")


@pytest.mark.parametrize("command", ["generate", "styles"])
@pytest.mark.parametrize("flag", ["-s", "--mask", "--detail"])
def test_the_painting_and_the_mask_are_never_overwritten(cli, resnet, command, flag):
    scene(200, 200).save("b.jpg")
    before = Path("b.jpg").read_bytes()
    assert "is an original" in cli(command, "a.jpg", flag, "b.jpg", "-o", "b.jpg", "--overwrite", status=1).err
    assert Path("b.jpg").read_bytes() == before


def test_the_line_that_undoes_a_removal_can_be_pasted(cli, tiny_model):
    cli("library", "import", tiny_model, "my blue (2)")
    cli(*shlex.split(cli("library", "remove", "my blue (2)").out.split("run: ")[1])[1:])
    assert cli("library").out == "my blue (2)\n"
