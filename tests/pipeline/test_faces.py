"""Faces and the detail mask."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import largest_difference, load, sample, scene
from PIL import Image, ImageDraw
from pipeline.models import measuring, stored, stylizer

import style
from style.images.metrics import psnr
from style.pipeline import faces
from style.pipeline.faces import Face
from style.system.folders import cache_folder
from style.video.temporal import TemporalStylizer

CHILDREN, BABY_AND_TEDDY, PORTRAIT = "coco_000000006954", "coco_000000012448", "coco_000000008532"


@pytest.fixture
def people(reference):
    """Puts the detector in the cache, and returns a function that reads a photo."""
    cache_folder().mkdir(exist_ok=True)
    shutil.copy(reference / "face-detector" / "face_detection_yunet_2023mar.onnx", cache_folder())
    return lambda name: load(reference / "training-photos" / "train" / f"{name}.jpg")


@pytest.fixture
def found(monkeypatch):
    """A list of the faces that a stand-in for the detector finds."""
    listed = []
    monkeypatch.setattr(faces, "weights", lambda: None)
    monkeypatch.setattr(faces, "find", lambda _: listed)
    return listed


def likeness(painted, photo):
    """The correlation of their lights."""
    return np.corrcoef(*(np.ravel(each.convert("L")) for each in (painted, photo)))[0, 1]


def test_small_and_large_faces_are_found_once_and_in_silence(people, capfd):
    group = Image.new("RGB", (2400, 1800))
    group.paste(people(CHILDREN).resize((800, 600)), (300, 300))
    assert len(faces.find(group)) == 5
    (face,) = faces.find(people(PORTRAIT).resize((3000, 2000)))
    assert face[:2] == pytest.approx((0.7, 0.47), abs=0.05)
    assert faces.find(sample()) == faces.find(scene(1, 1)) == faces.find(scene(3000, 2)) == []
    assert capfd.readouterr() == ("", "")


def test_skin_is_kept_on_people_and_not_on_a_teddy_bear(people):
    photo = people(BABY_AND_TEDDY)
    blue = Image.new("RGB", photo.size, (60, 110, 190))
    cheek, bear = ((int(x * photo.width), int(y * photo.height)) for x, y in ((0.9, 0.5), (0.15, 0.3)))
    by_colour, by_face = (style.mix(photo, blue, keep_skin=True, faces=each) for each in (False, True))
    assert by_face.getpixel(cheek)[0] > by_face.getpixel(cheek)[2]
    assert by_face.getpixel(bear) == blue.getpixel(bear) != by_colour.getpixel(bear)
    assert style.mix(photo, style.load(faces=True)(photo), keep_skin=True, faces=True) == style.load(
        faces=True, keep_skin=True
    )(photo)


def test_without_the_detector_nothing_is_painted(refused, photos):
    assert "face_detection_yunet_2023mar.onnx" in refused("generate", photos, "-o", "out", "--faces")
    assert not list(Path().glob("out/*.jpg"))


@pytest.mark.parametrize("model", [stored, measuring])
def test_a_small_face_is_clearer_in_the_same_colours_and_the_rest_stays(found, model):
    photo, box = sample("dogs").resize((800, 600)), (380, 170, 470, 270)
    found.append(Face(425 / 800, 220 / 600, 90 / 800, 100 / 600))
    plain, clear = (stylizer(model(), stroke=4, faces=each)(photo) for each in (False, True))
    assert likeness(clear.crop(box), photo.crop(box)) > likeness(plain.crop(box), photo.crop(box)) + 0.05
    assert largest_difference(*(np.mean(each.crop(box), (0, 1)) for each in (plain, clear))) < 15
    assert clear.crop((0, 0, 330, 600)) == plain.crop((0, 0, 330, 600))
    small = stylizer(model(), stroke=4, faces=True, fit="400x400")(photo)
    assert psnr(small, clear.resize(small.size, Image.Resampling.LANCZOS)) > 33


def test_a_large_face_has_calmer_strokes(found):
    found.append(Face(0.5, 0.5, 0.7, 0.7))
    photo = Image.new("RGB", (280, 280), (200, 150, 130))
    plain, calm = (
        stylizer(stored(), faces=each)(photo).convert("L").crop((90, 90, 190, 190)) for each in (False, True)
    )
    assert 0.3 * np.std(plain) < np.std(calm) < 0.7 * np.std(plain)


def test_detail_is_finer_where_the_mask_is_white():
    photo, mask = sample("dogs").resize((600, 450)), Image.new("L", (300, 225))
    boxes = [(280, 120, 360, 200), (20, 380, 100, 440)]
    for box in boxes:
        ImageDraw.Draw(mask).rectangle([edge // 2 for edge in box], 255)
    plain, finer = stylizer(stored(), stroke=4)(photo), stylizer(stored(), stroke=4, detail=mask)(photo)
    for box in boxes:
        assert likeness(finer.crop(box), photo.crop(box)) > likeness(plain.crop(box), photo.crop(box)) + 0.03
    changed = (np.asarray(finer) != np.asarray(plain)).any(2)
    assert not changed[np.asarray(mask.resize(photo.size, Image.Resampling.BILINEAR)) == 0].any()
    assert stylizer(stored(), stroke=4, detail=Image.new("L", (9, 9)))(photo) == plain


def test_a_folder_of_detail_masks_matches_by_name(tiny_model):
    Path("masks").mkdir()
    Image.new("L", (4, 3), 255).save("masks/a.png")
    for name in "ab":
        scene(40, 30).save(f"{name}.png")
    paint, plain = style.load(tiny_model, detail="masks"), style.load(tiny_model)
    assert paint("a.png") == plain("a.png", detail="masks/a.png") != plain("a.png") == paint("b.png")
    with pytest.raises(style.StyleError, match="`detail` one picture"):
        paint(scene(40, 30))


@pytest.mark.parametrize("seed", range(10))
def test_any_size_and_any_place(found, seed):
    random = np.random.default_rng(seed)
    width, height, *sides = random.integers(1, 3 + 15 * seed, 6).tolist()
    found += [Face(*random.uniform(-0.2, 1.2, 2), *random.uniform(0.01, 1, 2)) for _ in range(3)]
    photo, mask = (
        scene(width, height).convert("RGBA" if seed % 2 else "RGB"),
        random.random(sides[:2]) > 0.99 - seed / 20,
    )
    paint = stylizer(stored(), faces=True, keep_skin=True, detail=mask, fit=sides[2:], stroke=0.5 + seed % 4)
    painted = paint(photo, wraps=seed > 6)
    assert (painted.size, painted.mode) == (paint.output_size(photo.size), photo.mode)


@pytest.mark.parametrize("option", [{"faces": True}, {"detail": np.ones((2, 2))}])
def test_a_clip_refuses_finer_strokes(found, option):
    with pytest.raises(style.StyleError, match="would flicker"):
        TemporalStylizer(stylizer(stored(), **option))


def test_a_clip_refuses_faces_before_the_detector_is_fetched():
    scene(16, 16).save("a.gif", append_images=[scene(16, 16, 1)])
    with pytest.raises(style.StyleError, match="would flicker"):
        style.paint_files("a.gif", faces=True)
