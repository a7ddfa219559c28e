"""What a second run into the same folder keeps, repaints and refuses."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, largest_difference, load, sample, scene
from PIL import ExifTags, Image, ImageEnhance, ImageOps

import style
from style.jobs import look
from style.model import file as modelfile
from style.options import OutputOptions, StyleOptions
from style.options.output import NOT_STORED
from style.system import files, journal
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


def test_a_raw_file_that_the_last_release_took_for_a_tiff_stays_finished(paint):
    Path("photos").mkdir()
    scene(9, 9).save("photos/a.KDC", "PNG")
    paint(strength=0)
    path = Path("out/.chainer-style/progress-0.jsonl")
    path.write_text(path.read_text().replace("a.jpg", "a.KDC.tif"))
    os.rename("out/a.jpg", "out/a.KDC.tif")
    assert (paint(strength=0), list(contents("out"))) == ((0, 1, 0), ["a.KDC.tif"])


def test_a_moved_or_copied_source_folder_is_not_repainted(paint):
    shoot("a", 0)
    paint("a")
    os.rename("a", "b")
    assert paint("b") == (0, 3, 0)
    scene(19, 19).save("b/0.bmp")
    assert paint("b") == (1, 2, 0)
    shutil.copytree("b", "c", copy_function=shutil.copy)  # with new dates
    scene(18, 18, 1).save("c/1.bmp")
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


def camera_photo(path, picture, taken=None, **tags):
    exif = Image.Exif()
    exif.update({getattr(ExifTags.Base, name): value for name, value in tags.items()})
    if taken:
        exif[ExifTags.IFD.Exif] = dict(zip(SHOT_TAGS, taken, strict=False))
    Path(path).parent.mkdir(exist_ok=True)
    picture.save(path, exif=exif)
    os.utime(path, (10**9, 10**9))


SHOT_TAGS = ExifTags.Base.DateTimeOriginal, ExifTags.Base.ExposureTime, ExifTags.Base.SubsecTimeOriginal
MORNING, NOON, SCANNED = ("2024:05:01 09:00:00", 0.01), ("2024:05:01 12:00:00", 0.01), ("1984:05:01 00:00:00",)


@pytest.mark.parametrize(
    ("first_time", "change", "second_time", "repainted"),
    [
        (MORNING, lambda photo: photo.crop((0, 0, 40, 40)), MORNING, True),
        (MORNING, ImageOps.grayscale, None, True),
        (None, lambda photo: photo.rotate(90, expand=True), None, True),
        (None, lambda photo: ImageEnhance.Brightness(photo).enhance(0.7).reduce(2), None, True),
        (MORNING, lambda photo: photo, NOON, False),  # the next card of a time-lapse
        (None, lambda photo: scene(*photo.size), None, False),
        (SCANNED, lambda photo: scene(*photo.size), SCANNED, False),
        (SCANNED, lambda photo: ImageOps.crop(photo, 3), SCANNED, True),
        ((*NOON, "12"), lambda photo: photo, (*NOON, "37"), False),  # a burst, renumbered
        (None, lambda photo: Image.new("RGB", photo.size), None, False),
    ],
)
def test_an_edit_is_painted_again_and_a_second_card_is_not(paint, first_time, change, second_time, repainted):
    photo = sample(longest=128)
    camera_photo("photos/a.jpg", photo, first_time)
    paint(strength=0)
    before = contents("out")
    camera_photo("photos/a.jpg", change(photo), second_time)
    assert paint(strength=0) == ((1, 0, 0) if repainted else (0, 0, 1))
    assert (contents("out") != before, "painted from another file" in paint.said) == (repainted, not repainted)
    in_doubt = repainted and second_time != MORNING
    assert contents("out/.chainer-style/replaced") == ({"a.replaced-1.jpg": before["a.jpg"]} if in_doubt else {})
    assert ("Its earlier picture is kept as" in paint.said) == in_doubt


def test_with_no_metadata_the_journal_tells_nothing_of_the_photo(paint):
    camera_photo("photos/a.jpg", scene(24, 16), NOON)
    paint(strength=0, metadata="none")
    assert not json.loads(Path("out/.chainer-style/progress-0.jsonl").read_text()).keys() & {"taken", "thumbnail"}


def test_another_export_of_the_same_shots_does_not_replace_the_first(paint):
    camera_photo("colour/a.jpg", scene(24, 16), NOON)
    camera_photo("grey/a.jpg", scene(24, 16).convert("L"), NOON)
    assert [paint("colour"), paint("grey")] == [(1, 0, 0), (0, 0, 1)]


@pytest.mark.parametrize("windows", [False, True])
def test_an_edit_that_keeps_size_and_date_is_seen(paint, monkeypatch, windows):
    monkeypatch.setattr(files, "WINDOWS", windows or files.WINDOWS)
    camera_photo("photos/a.jpg", scene(24, 16), Orientation=1)
    paint(strength=0)
    before = journal.stamp(Path("photos/a.jpg"))
    camera_photo("photos/a.jpg", scene(24, 16), Orientation=6)
    assert journal.stamp(Path("photos/a.jpg")) == before
    assert (paint(strength=0), load("out/a.jpg").size) == ((1, 0, 0), (16, 24))


def test_a_sidecar_that_comes_changes_or_goes_is_seen(paint):
    shoot("photos", 0)
    sidecar = Path("photos/1.xmp")
    sidecar.write_text("<a/>")
    paint(strength=0)
    for change in (lambda: sidecar.write_text("<b/>"), sidecar.unlink, lambda: sidecar.write_text("<c/>")):
        change()
        assert [paint(strength=0), paint(strength=0)] == [(1, 2, 0), (0, 3, 0)]


def test_an_output_whose_edit_keeps_size_and_date_is_not_replaced(paint):
    shoot("photos", 0, 1)
    paint(strength=0)
    written = Path("out/0.bmp").stat()
    scene(24, 16, 7).save("out/0.bmp")
    os.utime("out/0.bmp", ns=(written.st_atime_ns, written.st_mtime_ns))
    before = contents("out")
    scene(48, 32).save("photos/0.bmp")
    assert (paint(strength=0), contents("out")) == ((0, 0, 1), before)


def test_a_finished_folder_is_checked_without_reading_its_pictures(paint, monkeypatch):
    shoot("a", 0)
    paint("a")
    shutil.copytree("a", "photos")
    assert paint() == (0, 3, 0)  # this run reads them, and remembers that they are the same
    checksum = journal.checksum
    for module in ("style.system.journal", "style.jobs.folder.plan"):  # Windows must read a header, and no more
        monkeypatch.setattr(f"{module}.checksum", lambda path, header_bytes: checksum(path, header_bytes))
    assert paint() == (0, 3, 0)


def test_a_forgotten_flag_stops_the_run_and_is_named(cli, refused):
    shoot("photos", 0)
    cli("generate", "photos", "-m", "gauguin", "--strength", 0.5, "--keep_skin")
    scene(9, 9).save("photos/new.png")
    before = contents("out")
    for more in ([], ["--watch"]):
        assert refused("generate", "photos", "--seed", 2, *more) == (
            "error: out holds 3 finished pictures painted with another style (gauguin) and --keep_skin and no --seed "
            "and --strength 0.5. Use the same settings, choose another folder with -o, or pass --overwrite."
        )
    assert contents("out") == before
    Path("out/0.bmp").write_text("retouched")
    assert "also replaces 1 that you edited" in refused("generate", "photos")
    assert "Painted 4 " in cli("generate", "photos", "--overwrite").out


def test_other_photos_join_a_folder_in_another_look_only_when_told_to(paint):
    shoot("photos", 0)
    paint(strength=0.5)
    scene(9, 9).save("new.png")
    before = contents("out")
    with pytest.raises(style.StyleError, match=r"holds 3 finished pictures painted with `strength` 0\.5\. Use"):
        paint("new.png", "out")
    scene(9, 9).save("taken.png")
    Path("out/taken.png").write_text("someone's photo")
    with pytest.raises(style.StyleError, match=r"also replaces 1 that you edited.* to paint beside them"):
        paint(["new.png", "taken.png"], "out")
    Path("out/taken.png").unlink()
    assert contents("out") == before
    assert paint("new.png", "out", overwrite=True) == (1, 0, 0)
    assert before.items() <= contents("out").items()
    assert "also holds 3 finished pictures painted with `strength` 0.5" in paint.said


def test_every_option_that_changes_a_file_tells_two_looks_apart(paint, monkeypatch):
    monkeypatch.setattr("style.pipeline.faces.weights", lambda: None)  # the run stops before it looks for any
    values = {"blend": {OTHER_MODEL: 0.5}, "dpi": 300, "fit": "9x9", "stroke": 2, "metadata": "none"}
    values |= dict.fromkeys(["mask", "detail"], scene(4, 4))
    values |= dict.fromkeys(["frames", "keep_colors", "keep_gps", "keep_skin", "no_steady", "faces"], True)
    values |= dict.fromkeys(["median_filter", "padding", "quality", "seed", "size"], 3)
    values |= dict.fromkeys(["photo_colors", "photo_light", "strength"], 0.123)
    assert {*values, *look.FOR_CLIPS, *NOT_STORED} == {*StyleOptions.declarations(), *OutputOptions.declarations()}
    shoot("photos", 0, 1)
    paint()
    for name, value in values.items():
        with pytest.raises(style.StyleError, match=f"painted with no `{name}`"):
            paint(**{name: value})
    chosen = {"blend": values["blend"], "mask": values["mask"]}
    paint(overwrite=True, **chosen)
    for name, value in (("blend", {OTHER_MODEL: 0.4}), ("blend", {"seurat": 0.5}), ("mask", scene(4, 4, 1))):
        with pytest.raises(style.StyleError, match=f"painted with another `{name}`"):
            paint(**chosen | {name: value})


def test_a_new_predictor_repaints_nothing_but_another_painting_stops_the_run(paint, tiny_model, monkeypatch):
    def predicted(identity, **options):
        model = replace(modelfile.read(tiny_model), about={"identity": identity})
        monkeypatch.setattr("style.jobs.job.load_model", lambda *_: model)
        return paint(model=None, style_image="painting.png", **options)

    shoot("photos", 0)
    scene(9, 9).save("painting.png")
    predicted("first", amount=2)
    scene(9, 9).save("photos/new.png")
    assert predicted("retrained", amount=2) == (1, 3, 0)
    assert "painted 3 of the files" in paint.said and "the rest will look different" in paint.said
    with pytest.raises(style.StyleError, match="with `amount` 2 and no `medium`"):
        predicted("flat", medium="flat")
    scene(9, 9, 1).save("painting.png")
    with pytest.raises(style.StyleError, match="another style"):
        predicted("other", amount=2)


def test_what_the_last_release_predicted_is_known_by_its_record(paint, tiny_model, monkeypatch):
    def predicted(name, **options):
        model = replace(modelfile.read(tiny_model), name=name)
        monkeypatch.setattr("style.jobs.job.load_model", lambda *_: model)
        return paint(model=None, style_image=shutil.copy(FIXTURES / "photo.png", f"{name}.png"), size=32, **options)

    Path("photos").mkdir()
    shutil.copy(FIXTURES / "photo.png", "photos")
    shutil.copytree(FIXTURES / "release-0.2.0" / "folder-painting", "out")
    for name, options in (("other", {}), ("painting", {"amount": 3}), ("painting", {"medium": "flat"})):
        with pytest.raises(style.StyleError, match="another style"):
            predicted(name, **options)
    assert [predicted("painting", amount=1.5), predicted("painting", amount=1.5)] == [(0, 1, 0)] * 2
    assert "an earlier version of this program painted 1 " in paint.said


def test_metadata_all_carries_on_a_folder_of_the_last_release(paint):
    Path("photos").mkdir()
    shutil.copy(FIXTURES / "photo.png", "photos")
    shutil.copytree(FIXTURES / "release-0.2.0" / "folder-default", "out")
    with pytest.raises(style.StyleError, match="painted with other settings"):
        paint(model=None, size=32, metadata="none")
    assert paint(model=None, size=32, metadata="all") == (0, 1, 0)


def test_a_folder_of_detail_masks_matches_by_name(paint):
    shoot("photos", 0)
    Path("photos/fine").mkdir()
    assert paint(detail="photos/fine", format="png") == (3, 0, 0)
    Image.new("L", (6, 4), 255).save("photos/fine/1.png")
    assert (paint(detail="photos/fine", format="png"), paint.said) == ((1, 2, 0), "")
    assert ["detail" in style.read_settings(f"out/{n}.png")["options"] for n in range(3)] == [False, True, False]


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


@pytest.mark.parametrize("began", [1, 2])
def test_what_had_the_first_releases_default_stroke_stays_finished(paint, released_folder, began):
    path = Path("out/.chainer-style/progress-0.jsonl")
    if began == 2:  # 0.2.0 carried such a folder on with that stroke
        record = json.loads(path.read_text()) | {
            "format": 2,
            "fixed_strokes": True,
            "settings": look._digest({"size": 32}),
        }
        origin = ["", "photo.png", journal.checksum(Path("photos/photo.png"))]
        path.write_text(json.dumps(record | {"origin": origin, "models": ["old"], "styles": ["great-wave"]}))
    scene(32, 32).save("photos/new.png")
    assert paint(model="great-wave", size=32) == (1, 1, 0)
    assert "the rest will look different" in paint.said
    assert paint(model="great-wave", size=32) == (0, 2, 0)


def as_format_1(model, **stored):
    """Rewrites the progress of `out` as release 0.1.0 would have written it."""
    path, digest = Path("out/.chainer-style/progress-0.jsonl"), modelfile.read(model).digest
    keys, old = (
        ("output", "source", "written", "crc32"),
        {"format": 1, "settings": look._digest({"model": digest, **stored})},
    )
    records = [{key: json.loads(line)[key] for key in keys} | old for line in path.read_text().split("\n")[1:]]
    path.write_text("\n".join(map(json.dumps, records)))


def test_a_folder_that_the_release_painted_is_safe_from_another_shoot(paint, photos, tiny_model):
    paint(strength=0.1)
    as_format_1(tiny_model, strength=0.1)
    os.rename("photos", "moved")
    scene(60, 45).save("moved/0.jpg")
    assert paint("moved", strength=0.1) == (1, 5, 0)
    before = contents("out")
    Path("other").mkdir()
    for number in (1, 2):
        scene(9, 9).save(f"other/{number}.jpg")
    assert (paint("other", strength=0.1), contents("out")) == ((0, 0, 2), before)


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
        assert "version 0.1.0 painted 1 " in paint.said
        assert ("an earlier version of great-wave painted 1 " in paint.said) == (finished == 2)
        assert "the rest will look different" in paint.said
    assert paint(model=shutil.copy(tiny_model, "great-wave.model"), size=32, overwrite=True)[0] == 2  # no bundled one


def test_two_looks_are_not_mixed_silently_even_when_nobody_listens(cli, released_folder, tiny_model, monkeypatch):
    Path("package").mkdir()
    bundled = Path(shutil.copy(tiny_model, "package/great-wave.model"))
    monkeypatch.setattr(catalog, "path_of", lambda name: bundled.with_stem(name))
    command = "generate", "photos", "-m", bundled, "--size", 32, "--quiet"
    assert cli(*command).err == ""
    scene(9, 9).save("photos/a.png")
    assert cli(*command).err.startswith("warning: version 0.1.0 painted 1 ")
    scene(9, 9).save("photos/b.png")
    with pytest.warns(UserWarning, match="the rest will look different"):
        style.paint_files("photos", "out", bundled, size=32)


@pytest.mark.parametrize("option", ["mask", "detail", "style_image"])
def test_an_output_that_serves_as_mask_or_painting_is_not_replaced(paint, resnet, option):
    Path("photos").mkdir()
    scene(200, 200).save("photos/a.png")
    paint(strength=0)
    before = contents("out")
    with pytest.raises(style.StyleError, match="is an original"):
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
            assert "newer" in str(error) or error.kind == "other_look"
        assert contents("out") == before


@pytest.mark.parametrize("line", ["[" * 100_000, '{"a":' * 100_000, "9" * 100_000, "\0" * 10**6], ids=len)
def test_a_line_of_rubbish_is_skipped(paint, line):
    shoot("photos", 0)
    paint()
    path = Path("out/.chainer-style/progress-0.jsonl")
    path.write_text(line + path.read_text())
    assert paint() == (0, 3, 0)
