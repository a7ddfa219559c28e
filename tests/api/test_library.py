import os
import shutil
from pathlib import Path

import pytest
from helpers import FIXTURES, ROOT, load, scene

import style
from style.weights import library


def own():
    return [each.name for each in style.styles() if each.kind == "library"]


def test_a_saved_style_is_found_from_any_folder(cli, tiny_model, monkeypatch):
    cli("library", "import", tiny_model, "Mein Cafe\u0301 2")
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    assert cli("library").out == "Mein Café 2\n"
    assert style.load("mein café 2")(scene(20, 20)) == style.load(tiny_model)(scene(20, 20))


def test_rename_export_remove_and_restore(cli, tiny_model):
    style.save_style(tiny_model, "a", painting=scene(30, 20))
    cli("library", "rename", "a", "b")
    cli("library", "rename", "b", "B")
    cli("library", "export", "B")
    cli("library", "remove", "B")
    assert own() == []
    cli("library", "restore", "b")
    cli("library", "import", "B.model", "c")
    assert own() == ["B", "c"]
    assert load(next(each.painting for each in style.styles() if each.name == "B")).size == (30, 20)


@pytest.mark.parametrize(
    "name", ["", " ", "../a", "a/b", "a\\b", "C:a", ".a", "a.model", "-m", "NUL", "a\n b", "a" * 65]
)
def test_a_name_is_never_a_path(name, tiny_model, tmp_path):
    with pytest.raises(style.StyleError, match="name"):
        style.save_style(tiny_model, name)
    with pytest.raises(style.StyleError, match="no style"):
        style.remove_style(name)
    assert not list(tmp_path.rglob("*.model"))


def test_no_style_is_hidden_or_replaced_silently(cli, refused, tiny_model):
    assert "is a bundled style" in refused("library", "import", tiny_model, "Seurat")
    cli("library", "import", tiny_model, "a")
    assert "already has" in refused("library", "import", "seurat", "A")
    cli("library", "import", "seurat", "a", "--overwrite")
    style.rename_style("a", "b")
    assert style.load(style.restore_style("a").name)(scene(9, 9)) == style.load(tiny_model)(scene(9, 9))
    os.mkdir("models")
    scene(9, 9).save("a.png")
    for name in ("seurat", "b"):
        shutil.copy(tiny_model, f"models/{name}.model")
        assert "hides another style" in cli("generate", "a.png", "-m", name).err


def test_a_checkouts_own_models_are_bundled(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert style.styles()[0].kind == "bundled"


def test_a_folder_of_model_files_is_a_library():
    library.folder().mkdir(parents=True)
    shutil.copy(FIXTURES / "model-1.model", library.folder())
    (library.folder() / "broken.model").write_text("no")
    assert own() == ["broken", "model-1"]


@pytest.mark.parametrize("words", ["save a", "rename a", "remove", "list a", "remove a --amount 1"])
def test_wrong_usage_shows_the_right_one(refused, words):
    assert f"Write: chainer-style library {words.split()[0]}" in refused("library", *words.split(), status=2)


def test_export_replaces_only_model_files(refused):
    Path("photo.jpg").write_text("mine")
    assert ".model" in refused("library", "export", "seurat", "photo.jpg")
    assert Path("photo.jpg").read_text() == "mine"
