import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import largest_difference, load, random_model, sample, scene, stylizer
from PIL import Image

import style
from style import mix
from style.images.metrics import psnr
from style.model import file as modelfile
from style.options import StyleOptions
from style.options.strokes import stroke_scale
from style.pipeline import masks, postprocess
from style.pipeline.stylizer import seed_offset


@pytest.fixture(scope="module")
def paint(tiny_model):
    return style.load(tiny_model)


def test_default_strokes_grow_smoothly_to_the_gallerys():
    ours, theirs = stylizer(random_model("brush")), stylizer(random_model("upstream"))
    scales = [stroke_scale(pixels, None) for pixels in np.geomspace(1e4, 3e8, 1000)]
    assert all(1 <= after / before < 1.01 for before, after in itertools.pairwise(scales))
    assert ours.working_size((1920, 1080)) == (1920, 1080)
    assert ours.working_size((4000, 3000)) == (1155, 866)
    assert theirs.working_size((4000, 3000)) == (4000, 3000)
    assert ours.with_options(StyleOptions(stroke=1)).working_size((4000, 3000)) == (4000, 3000)


def test_seeds_move_the_strokes_and_are_repeatable(paint):
    photo = scene(40, 30)
    assert paint(photo, seed=0) == paint(photo) != paint(photo, seed=1) == paint(photo, seed=1) != paint(photo, seed=2)
    assert seed_offset(1) == (0x6B86, 0xB273)
    with pytest.raises(style.StyleError, match=r"`seed`.*upstream"):
        stylizer(random_model("upstream"), seed=1)


def test_blends_mix_the_pictures(paint):
    photo = scene(40, 30)
    for name, kind in (("a", "brush-quilt"), ("b", "upstream")):
        modelfile.write(random_model(kind), Path(f"{name}.model"))
    own, a, b = (np.asarray(each(photo)) for each in (paint, style.load("a.model"), style.load("b.model")))
    blended = paint(photo, blend={"a.model": 0.3, "b.model": 0.5})
    assert largest_difference(blended, 0.2 * own + 0.3 * a + 0.5 * b) <= 2
    assert largest_difference(paint(photo, blend="a.model:1"), a) == 0
    assert pickle.loads(pickle.dumps(style.load("a.model", blend="b.model:1")))(photo) == Image.fromarray(b)


def test_photo_colors_run_from_the_style_to_keep_colors(paint):
    photo = scene(40, 30)
    none, full = paint(photo), paint(photo, keep_colors=True)
    assert paint(photo, photo_colors=1) == full != none
    assert largest_difference(paint(photo, photo_colors=0.25), 0.75 * np.asarray(none) + 0.25 * np.asarray(full)) <= 1


@pytest.mark.parametrize("form", ["path", "bytes", "image", "array", "float", "black blot", "white blot"])
def test_masks_in_every_form_and_at_any_size(paint, form, monkeypatch):
    monkeypatch.setattr(postprocess, "_BAND_PIXELS", 500)
    photo, levels = scene(60, 64), np.array([[0] * 6] * 4 + [[255] * 6] * 4, np.uint8)
    Image.fromarray(levels).save("m.png")
    mask = {
        "path": "m.png",
        "bytes": Path("m.png").read_bytes(),
        "image": Image.fromarray(levels).convert("1"),
        "array": levels,
        "float": levels / 255,
        "black blot": np.dstack([0 * levels] * 3 + [255 - levels]),
        "white blot": np.dstack([0 * levels + 255] * 3 + [levels]),
    }[form]
    result = np.asarray(paint(photo, mask=mask))
    assert largest_difference(result[:27], np.asarray(photo)[:27]) == 0
    assert largest_difference(result[37:], np.asarray(paint(photo))[37:]) == 0


def test_a_grey_mask_mixes_and_a_bad_one_is_named(paint):
    photo = scene(40, 30)
    assert largest_difference(paint(photo, mask=Image.new("L", (1, 1), 64)), paint(photo, strength=0.25)) <= 2
    for bad in ("nothing.png", b"text", Path()):
        with pytest.raises(style.StyleError, match="`mask`"):
            paint(photo, mask=bad)


def test_a_folder_of_masks_matches_by_name():
    for name in ("A.png", "day/a.tif", "b.jpg", "b.png", "c.jpg.png", "c.png", "d.txt"):
        Path("m", name).parent.mkdir(exist_ok=True)
        Path("m", name).touch()
    found = {"a.jpg": "A.png", "day/a.jpg": "day/a.tif", "night/a.jpg": "A.png", "b.jpg": "b.jpg", "c.jpg": "c.jpg.png"}
    assert {photo: masks.find(Path("m"), Path(photo)).relative_to("m").as_posix() for photo in found} == found
    assert masks.find(Path("m"), Path("d.jpg")) is None
    with pytest.raises(style.StyleError, match=r"b\.jpg and b\.png"):
        masks.find(Path("m"), Path("b.heic"))


@pytest.mark.parametrize("seed", range(8))
def test_fit_shrinks_into_the_box_and_never_enlarges(paint, seed):
    width, height, *box = np.random.default_rng(seed).integers(1, 90, 4).tolist()
    photo = scene(width, height).convert("RGBA" if seed % 2 else "RGB")
    fitted = paint(photo, fit=box, keep_skin=True, strength=seed / 7, mask=scene(5, 5), stroke=1 + seed % 3)
    assert fitted.width <= min(width, box[0]) and fitted.height <= min(height, box[1])
    assert fitted.size == photo.size or fitted.width == box[0] or fitted.height == box[1]
    assert abs(fitted.width * height - fitted.height * width) <= max(width, height)


def test_a_fitted_copy_is_the_print_made_smaller():
    photo, paint = sample().resize((1200, 900)), style.load(stroke=4)
    assert psnr(paint(photo, fit="400x400"), paint(photo).resize((400, 300), Image.Resampling.LANCZOS)) > 33


def test_mix_equals_the_painter(paint):
    photo = scene(50, 40).convert("RGBA")
    photo.paste((0, 0, 0, 0), (0, 0, 9, 9))
    options = {"strength": 0.7, "photo_colors": 0.4, "keep_skin": True, "mask": scene(7, 9)}
    plain = paint(photo, stroke=2)
    before = plain.copy()
    assert mix(photo, plain, **options) == paint(photo, stroke=2, **options)
    assert plain == before
    assert mix(photo, np.asarray(plain)).shape == (40, 50, 4)
    with pytest.raises(style.StyleError, match="`seed` needs the network"):
        mix(photo, plain, seed=3)


def test_auto_strokes_take_a_factor():
    larger = stylizer(random_model("brush"), stroke="auto:2.0")
    assert larger.working_size((4000, 3000)) == larger.working_size((800, 600)) == (577, 433)
    assert (larger.options.stroke, StyleOptions(stroke="auto:1").stroke) == ("auto:2", "auto")
    for wrong in ("auto:", "auto:0", "auto:nan", "auto:1:2"):
        with pytest.raises(style.StyleError, match="`stroke`"):
            StyleOptions(stroke=wrong)


def test_a_mask_of_another_shape_is_noted(cli, tiny_model):
    scene(60, 40).save("a.png")
    for size, noted in ((31, 20), False), ((40, 60), True):
        scene(*size).save("m.png")
        assert ("stretched" in cli("generate", "a.png", "-m", tiny_model, "--mask", "m.png").err) == noted


def test_a_painting_takes_a_blend_and_a_seed(cli, resnet, tiny_model):
    scene(40, 32).save("a.png")
    scene(220, 200, 1).save("painting.png")
    cli("generate", "a.png", "-s", "painting.png", "--blend", f"{tiny_model}:0.25", "--seed", 5, "-o", "b.png")
    paint = style.from_painting("painting.png")
    own, other = np.asarray(paint("a.png", seed=5)), np.asarray(style.load(tiny_model, seed=5)("a.png"))
    assert largest_difference(load("b.png"), 0.75 * own + 0.25 * other) <= 1
    assert largest_difference(paint("a.png"), own) > 0


def test_blends_add_up(refused):
    scene(24, 16).save("a.png")
    assert "add up to 1" in refused("generate", "a.png", "--blend", "seurat:0.6", "--blend", "udnie:0.6")
    assert "seurat" in refused("generate", "a.png", "--blend", "seurta:0.5")


def test_no_result_carries_its_sources_metadata(paint):
    photo = scene(20, 16)
    photo.info = {"comment": b"at home"}
    assert paint(photo).info == paint(photo, strength=0).info == mix(photo, photo).info == {} != photo.info
