"""The manual agrees with the program: its links lead somewhere, its flags exist, and its commands run."""

import argparse
import io
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from helpers import ROOT, scene

import style
from style import formats
from style.cli import COMMANDS, command_parser, main
from style.weights import catalog

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), ROOT / "models/README.md"]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OURS = re.compile(r"(?:\bchainer-style |-m style )(\w+)(.*)|\b(generate|train)\.py(.*)")
FILE_ARGUMENTS = "style_image", "painting", "mask", "detail"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def links(page):
    """Each local link's file and anchor."""
    found = (link.partition("#") for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link)
    return [((page.parent / unquote(name)).resolve() if name else page, anchor) for name, _, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def command_lines(page):
    """Each of our commands in the page's shell blocks: the command, its words, and whether another program runs it."""
    blocks = (block for language, block in FENCED.findall(page.read_text("utf-8")) if language in ("", "sh"))
    for line in "".join(blocks).replace("\\\n", "").splitlines():
        if found := OURS.search(line.partition(" #")[0]):
            yield found[1] or found[3], shlex.split(found[2] or found[4] or ""), "mpiexec" in line or "|" in line


def flags_of(command):
    actions = list(command_parser(command)._actions)
    subcommands = [
        parser for action in actions if action.nargs == argparse.PARSER for parser in action.choices.values()
    ]
    actions += [action for parser in subcommands for action in parser._actions]
    return [action.option_strings for action in actions if action.option_strings and action.help != argparse.SUPPRESS]


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_every_page_and_picture_is_linked():
    linked = {target for page in PAGES for target, _ in links(page)}
    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/images/*.*")} - linked == set()


@each_page
def test_flags_and_scripts_exist(page):
    text = page.read_text("utf-8")
    scripts = [
        ROOT / f"{name.replace('.', '/')}.py" for name in re.findall(r"-m ((?:benchmarks|docs|models)\.\w+)", text)
    ]
    known = {name for command in COMMANDS for names in flags_of(command) for name in names}
    known |= {name for script in scripts for name in re.findall(r'"(--[\w-]+)"', script.read_text("utf-8"))}
    named = re.findall(r"(?<!\S)\(?`(--[\w-]+)", prose(page))
    assert [flag for flag in named if not {flag, f"--{flag[2:].replace('-', '_')}"} & known] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_manual(command):
    words = set(re.findall(r"--?\w+", " ".join(page.read_text("utf-8") for page in PAGES)))
    assert [names[-1] for names in flags_of(command) if not words & {*names}] == []


@each_page
def test_commands_run(page, capsysbinary, resnet, tiny_model, monkeypatch):
    """Those that need a GPU, a browser, a download, minutes of training or no end are only parsed."""
    monkeypatch.setitem(vars(style), "styles", lambda real=style.styles: real()[:2])  # a sheet of all is slow
    shutil.copytree(catalog.photos(), "sample_images/photos")
    for command, words, launched in command_lines(page):
        piped = {sign: words.pop(words.index(sign) + 1) for sign in "<>" if sign in words}
        words = [word for word in words[: words.index("|") if "|" in words else None] if word not in piped]
        parser = command_parser(command)
        args = vars(parser.parse_args(words) if command == "library" else parser.parse_intermixed_args(words))
        if command == "train":
            Path("models").mkdir(exist_ok=True)
            shutil.copy(tiny_model, f"models/{Path(args['output'] or args['style_image']).stem}.model")
        if launched or command in ("train", "studio", "doctor") or any(map(args.get, ("device", "watch", "faces"))):
            continue
        inputs = [*args.get("input", ()), *args.get("photo", ()), *map(args.get, FILE_ARGUMENTS)]
        for name in filter(None, [*inputs, piped.get("<")]):
            make_input(Path(name))
        if (model := args.get("model") or "").endswith(".model") and not os.path.exists(model):
            Path(model).parent.mkdir(exist_ok=True)
            shutil.copy(tiny_model, model)
        if "<" in piped:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(piped["<"]).read_bytes())))
        assert main([command, *words]) == 0, capsysbinary.readouterr().err
        assert args.get("out") in (None, "-") or os.path.exists(args["out"])


def make_input(path):
    """A small photo, folder, animation or clip of two minutes, whichever the name stands for."""
    if path.exists() or path.name == "-":
        return
    path = Path(str(path).replace("*", "1")) if path.suffix else path / "1.jpg"
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *rest = (scene(64, 48, seed) for seed in range(12))
    if formats.is_video(path):
        first.save("animation.gif", append_images=rest, duration=10_000)
        style.paint_files("animation.gif", "made.mkv", strength=0)
        os.rename("made.mkv", path)
    elif path.suffix == ".gif":
        first.save(path, append_images=rest[:2], duration=100)
    else:
        first.save(path, "PNG" if path.suffix == ".png" else "JPEG")  # pictures are read by their content
