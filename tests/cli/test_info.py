import io
import json
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import FIXTURES, largest_difference, load, scene

import style
from style import formats
from style.images import encode
from style.images.metadata import Metadata


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tif", "gif", "avif", "heic"])
def test_an_output_records_its_settings_and_no_name_of_the_users(cli, tiny_model, extension):
    folder = Path("confidential folder").absolute()
    folder.mkdir()
    model, mask = shutil.copy(tiny_model, folder / "confidential.model"), folder / "confidential.png"
    scene(24, 16).save(mask)
    flags = "--strength", 0.5, "--blend", f"{model}:0.25", "--blend", "seurat:0.25", "--mask", mask, "--detail", mask
    cli("generate", mask, "-m", model, *flags, "-o", f"b.{extension}")
    record = json.loads(cli("info", f"b.{extension}", "--json").out)
    assert record["style"] == "(own style)"
    blend, unnamed = [["(own style)", 0.25], ["seurat", 0.25]], "(a picture)"
    assert record["options"] == {"strength": 0.5, "blend": blend, "mask": unnamed, "detail": unnamed}
    data = Path(f"b.{extension}").read_bytes()
    assert style.read_settings(data) == style.read_settings(io.BytesIO(data)) == style.read_settings(f"b.{extension}")
    assert b"confidential" not in data


def test_a_style_in_the_library_gets_its_name_back_only_at_home(cli, tiny_model):
    scene(24, 16).save("a.png")
    style.save_style(tiny_model, "confidential")
    cli("generate", "a.png", "-m", "confidential")
    assert "style: confidential (model " in cli("info", "out.jpg").out
    assert b"confidential" not in Path("out.jpg").read_bytes()


def test_the_printed_settings_paint_the_same_picture(cli):
    scene(24, 16).save("a.png")
    flags = "--stroke", 2, "--seed", 2**62 + 1, "--keep_skin", "--blend", "seurat:0.3", "--fit", "20x20", "--dpi", 300
    cli("generate", "a.png", "-m", "udnie", *flags, "-o", "b.png")
    printed = dict(line.strip().split(": ") for line in cli("info", "b.png").out.splitlines()[1:])
    cli("generate", "a.png", "-m", printed["style"].split()[0], *shlex.split(printed["settings"]), "-o", "c.png")
    assert Path("c.png").read_bytes() == Path("b.png").read_bytes()
    cli("generate", "b.png", "--strength", 0, "-o", "d.png")
    assert style.read_settings("d.png")["options"] == {"strength": 0}
    assert largest_difference(load("d.png"), load("b.png")) == 0


def test_a_painting_is_recorded_only_by_its_dials(cli, tmp_path):
    scene(24, 16).save("a.png")
    scene(220, 200, 1).save("my sunflowers.png")
    flags = "-s", tmp_path / "my sunflowers.png", "--amount", 2, "--style_size", 200, "--medium", "line"
    assert "style my sunflowers (medium line)" in cli("generate", "a.png", *flags).out.splitlines()[0]
    assert b"sunflowers" not in Path("out.jpg").read_bytes()
    assert "--style_size 200 --amount 2 --medium line" in cli("info", "out.jpg").out


def test_format_1_is_read(cli):
    shutil.copy(FIXTURES / "settings-1.png", "a.png")
    assert style.read_settings("a.png")["options"] == {"strength": 0.8, "blend": [["seurat", 0.3]]}
    assert "settings: --strength 0.8 --blend seurat:0.3" in cli("info", "*.png").out


def test_other_files_are_named_and_their_text_stays_text(cli, refused):
    def save(name, text):
        encode.encode(scene(9, 9), Path(name), formats.of_output(Path(name)), metadata=Metadata(text))

    good = style.read_settings(FIXTURES / "settings-1.png")
    save("plain.jpg", "")
    save("deep.gif", "[" * 50_000)
    save("newer.png", json.dumps(good | {"format": 2}))
    save("broken.png", json.dumps(good | {"options": 3}))
    save("escape.png", json.dumps(good | {"style": "\x1b[2J"}))
    assert style.read_settings("plain.jpg") is None
    causes = {"plain.jpg": "no settings", "deep.gif": "no settings", "newer.png": "newer", "broken.png": "damaged"}
    for name, cause in (causes | {".": "is a folder", "none.jpg": "no file"}).items():
        assert cause in refused("info", name)
    assert "style: ?[2J" in cli("info", "plain.jpg", "escape.png", status=1).out
