"""What a second run into the same folder keeps, repaints and refuses."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, largest_difference, load, scene
from PIL import Image

import style
from style.jobs import settings
from style.model import file as modelfile
from style.options import OutputOptions, StyleOptions
from style.options.output import NOT_STORED
from style.pipeline.stylizer import Stylizer
from style.weights import catalog

OTHER_MODEL = FIXTURES / "model-1.model"


@pytest.fixture
def paint(tiny_model):
    """Returns the numbers painted, already finished and failed. `paint.said` holds the last run's messages."""

    def run(inputs="photos", output="out", model=tiny_model, **options):
        events = []
        record = style.paint_files(inputs, output, model, progress=events.append, **options)
        run.said = " ".join(event.message for event in events if event.kind in ("note", "warning", "error"))
        return record["painted"], record["already_finished"], len(record["failed"])

    return run


def shoot(folder, seed, count=3):
    """Photos whose names, sizes and dates are the same for every seed."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        scene(24, 16, seed + number).save(f"{folder}/{number}.bmp")
        os.utime(f"{folder}/{number}.bmp", (10**9, 10**9))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.*") if path.is_file()}


def test_another_folders_pictures_are_not_replaced_or_called_finished(paint):
    shoot("a", 0)
    shoot("b", 10, 4)
    paint("a")
    before = contents("out")
    assert paint("b") == (1, 0, 3)
    assert "painted from another file" in paint.said
    assert before.items() <= contents("out").items()
    assert paint("b", overwrite=True) == (3, 1, 0)
    assert paint("a") == (0, 0, 3)


def test_a_source_of_another_name_does_not_take_over_an_output(paint):
    scene(9, 9).save("a.jpg")
    scene(9, 9, 1).save("a.tif")
    assert [paint(name, "out/", format="png") for name in ("a.jpg", "a.tif")] == [(1, 0, 0), (0, 0, 1)]


def test_twins_may_come_and_go(paint):
    Path("photos").mkdir()
    scene(9, 9).save("photos/a.tif")
    assert paint(format="png") == (1, 0, 0)
    scene(8, 8).save("photos/A.PNG")  # it takes the plain name, which Windows and macOS already have
    assert paint(format="png") == (2, 0, 0)
    assert (load("out/A.PNG").size, load("out/a.tif.png").size) == ((8, 8), (9, 9))
    Path("photos/A.PNG").unlink()
    assert paint(format="png") == (0, 1, 0)


def test_a_moved_or_copied_source_folder_is_not_repainted(paint):
    shoot("a", 0)
    paint("a")
    os.rename("a", "b")
    assert paint("b") == (0, 3, 0)
    scene(9, 9).save("b/0.bmp")
    assert paint("b") == (1, 2, 0)
    shutil.copytree("b", "c", copy_function=shutil.copy)  # with new dates
    scene(8, 8).save("c/1.bmp")
    assert paint("c") == (1, 2, 0)
    assert os.getcwd().replace("\\", "\\\\") not in Path("out/.chainer-style/progress-0.jsonl").read_text()


def test_an_original_in_the_output_folder_is_never_replaced(paint):
    shoot("p", 0)
    shoot("p/sub", 10)
    before = contents("p/sub")
    with pytest.raises(style.StyleError, match="one of the originals"):
        paint("p", "p/sub", overwrite=True)
    assert contents("p/sub") == before


def test_an_edited_output_among_the_originals_is_kept_and_the_rest_go_on(paint):
    shoot("p", 0)
    paint("p", "p/sub")
    scene(9, 9).save("p/sub/0.bmp")
    assert paint("p", "p/sub", overwrite=True, strength=0.5) == (2, 0, 1)
    assert (load("p/sub/0.bmp").size, Path("p/sub/sub").exists()) == ((9, 9), False)


def test_only_our_own_files_are_passed_over(paint):
    shoot("lib/2025", 0)
    scene(9, 9).save("new.jpg")
    paint("new.jpg", "lib/2025")
    assert paint("lib") == (3, 0, 0)
    assert sorted(contents("out/2025")) == ["0.bmp", "1.bmp", "2.bmp"]


def test_every_option_is_stored_or_known_not_to_matter():
    known = [*settings.STORED_NAMES, *settings.STORED_FOR_CLIPS, *NOT_STORED]
    assert sorted(known) == sorted([*StyleOptions.declarations(), *OutputOptions.declarations()])


def test_every_stored_option_changes_the_digest():
    values = {"blend": {OTHER_MODEL: 0.5}, "dpi": 300, "fit": "9x9", "mask": scene(4, 4), "codec": "h264", "stroke": 1}
    values |= dict.fromkeys(["frames", "keep_colors", "keep_gps", "keep_skin", "no_steady"], True)
    values |= dict.fromkeys(["median_filter", "padding", "quality", "seed", "size", "start", "end", "fps"], 3)
    values |= {"photo_colors": 0.5, "strength": 0.5, "metadata": "none"}
    assert set(values) == {*settings.STORED_NAMES, *settings.STORED_FOR_CLIPS}
    plain = Stylizer(modelfile.read(catalog.path_of(catalog.DEFAULT)))
    cases = [{}, {"mask": scene(4, 4, 1)}, {"blend": {OTHER_MODEL: 0.4}}, {"blend": {"seurat": 0.5}}]
    cases += [{name: value} for name, value in values.items()]
    split = (style.options.split(case, StyleOptions, OutputOptions) for case in cases)
    assert len({settings.settings_digest(plain.with_options(look), output) for look, output in split}) == len(cases)


def test_only_the_photo_whose_mask_changed_is_repainted(paint):
    shoot("photos/day", 0)
    Path("photos/masks/day").mkdir(parents=True)
    for number in (0, 1):
        Image.new("L", (4, 4)).save(f"photos/masks/day/{number}.png")
    assert paint(mask="photos/masks") == (3, 0, 0)
    assert "2.bmp has no mask" in paint.said
    assert largest_difference(load("out/day/1.bmp"), load("photos/day/1.bmp")) == 0
    Image.new("L", (4, 4), 255).save("photos/masks/day/1.png")
    assert paint(mask="photos/masks") == (1, 2, 0)
    assert largest_difference(load("out/day/1.bmp"), load("photos/day/1.bmp")) > 0


@pytest.fixture
def released_folder():
    """A folder of one photo that release 0.1.0 painted in great-wave, at size 32."""
    Path("photos").mkdir()
    os.utime(shutil.copy(FIXTURES / "photo.png", "photos"), (10**9, 10**9))
    shutil.copytree(FIXTURES / "release-0.1.0" / "folder-bundled", "out")


def test_a_folder_that_the_release_began_keeps_its_stroke(paint, released_folder, monkeypatch):
    monkeypatch.setattr("style.options.strokes.UNSCALED_PIXELS", 200)
    monkeypatch.setattr("style.options.strokes.AUTO_PIXELS", 100)
    scene(32, 32).save("photos/new.png")
    assert paint(model="great-wave", size=32) == (1, 1, 0)
    assert "carries on with `stroke` 1" in paint.said
    fixed, scaled = (style.load("great-wave", stroke=stroke)("photos/new.png") for stroke in (1, None))
    assert largest_difference(load("out/new.png"), fixed) == 0 < largest_difference(fixed, scaled)
    Path("out/photo.png").unlink()
    assert paint(model="great-wave", size=32) == (1, 1, 0)
    assert paint(model="great-wave", size=32, stroke=1) == (0, 2, 0)
    for path in Path("out").glob("*.png"):
        path.unlink()
    paint(model="great-wave", size=32)
    assert largest_difference(load("out/new.png"), scaled) == 0


def as_format_1(model, **stored):
    """Rewrites the progress of `out` as release 0.1.0 would have written it."""
    path, digest = Path("out/.chainer-style/progress-0.jsonl"), modelfile.read(model).digest
    keys, old = (
        ("output", "source", "written", "crc32"),
        {"format": 1, "settings": settings._digest({"model": digest, **stored})},
    )
    records = [{key: json.loads(line)[key] for key in keys} | old for line in path.read_text().split("\n")[1:]]
    path.write_text("\n".join(map(json.dumps, records)))


def test_a_folder_that_the_release_painted_is_safe_from_another_shoot(paint, photos, tiny_model):
    paint()
    as_format_1(tiny_model)
    os.rename("photos", "moved")
    scene(9, 9).save("moved/0.jpg")
    assert paint("moved") == (1, 5, 0)
    before = contents("out")
    Path("other").mkdir()
    for number in (1, 2):
        scene(9, 9).save(f"other/{number}.jpg")
    assert (paint("other"), contents("out")) == ((0, 0, 2), before)


def test_enlarged_strokes_of_the_release_are_not_mixed_with_ours_silently(paint, photos, tiny_model):
    paint(stroke=2)
    as_format_1(tiny_model, stroke=2.0)
    scene(9, 9).save("photos/new.jpg")
    assert paint(stroke=2) == (1, 6, 0)
    assert "version 0.1.0 painted 6 " in paint.said and "the rest will look different" in paint.said


def test_a_retrained_style_repaints_nothing_and_says_so(paint, released_folder, tiny_model, monkeypatch):
    bundled = Path("package/great-wave.model")
    bundled.parent.mkdir()
    monkeypatch.setattr(catalog, "path_of", lambda name: bundled.with_stem(name))
    for finished, version in enumerate([tiny_model, OTHER_MODEL], 1):
        shutil.copy(version, bundled)
        assert paint(model=bundled, size=32) == (0, finished, 0)
        scene(9, 9).save(f"photos/{finished}.png")
        assert paint(model=bundled, size=32) == (1, finished, 0)
        assert f"an earlier version of great-wave painted {finished} " in paint.said
        assert "the rest will look different" in paint.said
    assert paint(model=shutil.copy(tiny_model, "great-wave.model"), size=32) == (2, 1, 0)  # not the bundled one


def test_two_looks_are_not_mixed_silently_even_when_nobody_listens(cli, released_folder, tiny_model, monkeypatch):
    Path("package").mkdir()
    bundled = Path(shutil.copy(tiny_model, "package/great-wave.model"))
    monkeypatch.setattr(catalog, "path_of", lambda name: bundled.with_stem(name))
    command = "generate", "photos", "-m", bundled, "--size", 32, "--quiet"
    assert cli(*command).err == ""
    scene(9, 9).save("photos/a.png")
    assert cli(*command).err.startswith("warning: an earlier version of great-wave painted 1 ")
    scene(9, 9).save("photos/b.png")
    with pytest.warns(UserWarning, match="the rest will look different"):
        style.paint_files("photos", "out", bundled, size=32)


@pytest.mark.parametrize(("option", "role"), [("mask", "mask"), ("style_image", "painting")])
def test_an_output_that_serves_as_mask_or_painting_is_not_replaced(paint, resnet, option, role):
    Path("photos").mkdir()
    scene(200, 200).save("photos/a.png")
    paint(strength=0)
    before = contents("out")
    with pytest.raises(style.StyleError, match=f"is the {role}, and would be replaced"):
        paint(model=None, overwrite=True, **{option: "out/a.png"})
    assert contents("out") == before


def test_progress_format_2_is_understood(paint):
    shutil.copytree(FIXTURES / "progress-2", "out")
    shutil.copy(FIXTURES / "photo.png", ".")
    options = {"blend": {"seurat": 0.25}, "seed": 1, "photo_colors": 0.5, "keep_skin": True, "fit": "16x16", "dpi": 300}
    assert paint("photo.png", "out", OTHER_MODEL, mask=np.eye(4, dtype=np.uint8), **options) == (0, 1, 0)


@pytest.mark.parametrize("seed", range(2))
def test_damaged_progress_never_crashes_or_costs_a_picture(paint, seed):
    shoot("photos", 0, 2)
    paint(strength=0)
    path, before, random = Path("out/.chainer-style/progress-0.jsonl"), contents("out"), np.random.default_rng(seed)
    good = path.read_bytes()
    odd = [None, True, -1, 1.5, "", "x", [], [[]], {}, [1, 2], ["a", "b", []], [{}, {}], [None], 10**30]
    for trial in range(30):
        if trial % 2:
            damaged = bytearray(good)
            for place in random.integers(0, len(good), 3):
                damaged[place] ^= 1 << random.integers(8)
        else:
            records = [json.loads(line) for line in good.split(b"\n")[1:]]
            for record in records:
                record[random.choice(list(record))] = odd[random.integers(len(odd))]
            damaged = "\n".join(map(json.dumps, records)).encode()
        path.write_bytes(damaged)
        try:
            assert sum(paint(strength=0)) == 2
        except style.StyleError as error:
            assert "newer" in str(error)
        assert contents("out") == before


@pytest.mark.parametrize("line", ["[" * 100_000, '{"a":' * 100_000, "9" * 100_000, "\0" * 10**6], ids=len)
def test_a_line_of_rubbish_is_skipped(paint, line):
    shoot("photos", 0)
    paint()
    path = Path("out/.chainer-style/progress-0.jsonl")
    path.write_text(line + path.read_text())
    assert paint() == (0, 3, 0)
