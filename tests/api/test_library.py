import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import FIXTURES, ROOT, load, scene

import style
from style.weights import library


def own():
    return [each.name for each in style.styles() if each.kind == "library"]


def painting_widths():
    """Of the library's styles, by name. Tests tell styles apart by these."""
    return {each.name: each.painting and load(each.painting).width for each in style.styles() if each.kind == "library"}


def test_a_saved_style_is_found_from_any_folder(cli, tiny_model, monkeypatch):
    cli("library", "import", tiny_model, "Mein Cafe\u0301 2")
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    assert cli("library").out == "Mein Café 2\n"
    assert style.load("mein café 2")(scene(20, 20)) == style.load(tiny_model)(scene(20, 20))


def test_rename_export_remove_and_restore(cli, tiny_model):
    style.save_style(tiny_model, "a", painting=scene(30, 20))
    cli("library", "rename", "a", "B")
    cli("library", "export", "B")
    cli("library", "remove", "B")
    assert own() == []
    cli("library", "restore", "b")
    cli("library", "import", "B.model", "c")
    assert own() == ["B", "c"]
    assert load(next(each.painting for each in style.styles() if each.name == "B")).size == (30, 20)


@pytest.mark.skipif("WINEPREFIX" in os.environ, reason="Wine ignores a change of case in a file's name")
def test_a_rename_may_change_only_the_case(tiny_model):
    style.save_style(tiny_model, "a", painting=scene(30, 20))
    style.rename_style("a", "A")
    assert painting_widths() == {"A": 30}


@pytest.mark.parametrize(
    "name", ["", " ", "../a", "a/b", "a\\b", "C:a", ".a", "a.model", "-m", "NUL", "nul.a", "a@1", "a\n b", "a" * 65]
)
def test_a_name_is_never_a_path(name, tiny_model, tmp_path):
    with pytest.raises(style.StyleError, match="name"):
        style.save_style(tiny_model, name)
    with pytest.raises(style.StyleError, match="no style"):
        style.remove_style(name)
    assert not list(tmp_path.rglob("*.model"))


def test_a_name_may_be_written_as_a_title_is(tiny_model):
    name = "St. Anne\u2019s no. 2"
    style.save_style(tiny_model, name, painting=scene(30, 20))
    style.restore_style(style.remove_style(name).id)
    assert painting_widths() == {name: 30} and style.load(name)(scene(9, 9)) == style.load(tiny_model)(scene(9, 9))


def test_no_style_is_hidden_or_replaced_silently(cli, refused, tiny_model):
    assert "already a bundled style" in refused("library", "import", tiny_model, "Seurat")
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


def test_a_style_keeps_a_name_that_a_later_version_bundles(tiny_model):
    library.folder().mkdir(parents=True)
    shutil.copy(tiny_model, library.folder() / "seurat.model")
    assert style.save_style(tiny_model, "seurat", overwrite=True).kind == "library"
    style.remove_style("seurat")
    assert style.restore_style("seurat").name == "seurat-2"


@pytest.mark.parametrize("words", ["save a", "rename a", "remove", "list a", "remove a --amount 1", "burn"])
def test_wrong_usage_is_refused(refused, words):
    assert "chainer-style library" in refused("library", *words.split(), status=2)


def test_every_removed_or_replaced_style_is_kept_until_they_are_emptied(cli, tiny_model):
    for width in (31, 32, 33):
        style.save_style(tiny_model, "a", overwrite=True, painting=scene(width, 20))
    assert "a@3" in cli("library", "remove", "A").out
    assert [line.split()[-1] for line in cli("library", "removed").out.splitlines()] == ["a@3", "a@2", "a@1"]
    cli("library", "restore", "a@1")
    assert "a-2 is in your library" in cli("library", "restore", "a").out
    assert painting_widths() == {"a": 31, "a-2": 33}
    assert "for good: 1." in cli("library", "empty").out
    assert sorted(path.name for path in library.folder().rglob("[!.]*")) == ["a-2.jpg", "a-2.model", "a.jpg", "a.model"]


def test_of_simultaneous_saves_under_one_name_one_wins(tiny_model):
    together = threading.Barrier(4)

    def save(width):
        together.wait()
        try:
            return style.save_style(tiny_model, "a", painting=scene(width, 20)) and width
        except style.StyleError as error:
            assert "already has" in str(error)

    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(save, range(31, 35)))
    assert painting_widths() == {"a": winner} and style.removed_styles() == []


def kill_at(step, monkeypatch):
    """Lets `step` renames and deletions happen, and fails all the rest, so that no clean-up runs either."""
    left = [None] * step

    def counted(real):
        def call(*arguments, **options):
            if not left:
                raise KeyboardInterrupt
            left.pop()
            return real(*arguments, **options)

        return call

    monkeypatch.setattr(os, "replace", counted(os.replace))
    monkeypatch.setattr(library, "delete", counted(library.delete))


@pytest.mark.parametrize("step", range(6))
def test_a_killed_save_parts_no_style_from_its_painting_and_leaves_no_litter(tiny_model, monkeypatch, step):
    style.save_style(FIXTURES / "model-1.model", "b", painting=scene(32, 20))
    old = style.save_style(tiny_model, "a", painting=scene(31, 20)).path.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        kill_at(step, patch)
        style.save_style("b", "a", overwrite=True)
    kept = [each for each in style.styles() if each.kind == "library"] + style.removed_styles()
    widths = [(each.path.read_bytes() == old, load(each.painting).width) for each in kept]
    assert set(widths) == {(True, 31), (False, 32)}
    style.save_style(tiny_model, "c")
    if "a" in own():
        style.remove_style("a")
    style.rename_style("c", "a")
    assert painting_widths() == {"a": None, "b": 32}
    assert {path.name for path in library.folder().glob(".*")} <= {".lock"}


def test_an_export_says_that_it_lacks_the_painting_which_can_be_attached_again(cli, refused, tiny_model):
    scene(31, 20).save("painting.png")
    style.save_style(tiny_model, "a", painting="painting.png")
    assert "The painting is left out" in cli("library", "export", "a").err
    cli("library", "import", "a.model", "b")
    assert "cannot read" in refused("library", "attach", "b", "missing.png")
    assert painting_widths() == {"a": 31, "b": None}
    cli("library", "attach", "b", "painting.png")
    style.attach_painting("a", scene(32, 20))
    assert painting_widths() == {"a": 32, "b": 31}
    assert [(each.id, load(each.painting).width) for each in style.removed_styles()] == [("a@1", 31)]


def test_a_folder_of_works_stays_with_its_style(cli, refused):
    os.mkdir("works")
    for seed in range(2):
        scene(64 + seed, 48, seed).save(f"works/{seed}.png")
    cli("library", "save", "a", "-s", "works", "--medium", "line")
    cli("library", "rename", "a", "b")
    kept = style.restore_style(style.remove_style("b").id).painting
    assert [load(path).width for path in sorted(kept.iterdir())] == [64, 65]
    cli("library", "import", "b", "c")
    cli("library", "attach", "b", "works/0.png")
    assert load(library.painting_of(library.folder() / "b.model")).width == 64
    assert len(list(style.removed_styles()[0].painting.iterdir())) == 2
    os.mkdir("none")
    assert "holds 0 pictures" in refused("library", "attach", "c", "none")


def test_an_export_replaces_only_our_own_file(cli, refused, tiny_model):
    saved = style.save_style(tiny_model, "mine").path
    for name in ("photo.jpg", "mine.model"):
        Path(name).write_text("precious")
    assert ".model" in refused("library", "export", "mine", "photo.jpg", "--overwrite")
    assert "the argument FILE, or pass --overwrite" in refused("library", "export", "mine")
    assert "never overwritten" in refused("library", "export", "seurat", saved, "--overwrite")
    assert Path("photo.jpg").read_text() == Path("mine.model").read_text() == "precious"
    cli("library", "export", "seurat", "mine.model", "--overwrite")
    assert "is kept as mine.replaced-1.model" in cli("library", "export", "mine").err
    assert Path("mine.model").read_bytes() == saved.read_bytes()
