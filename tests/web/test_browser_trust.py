"""The page under haste, slow replies and two tabs: nothing is lost, nothing acts twice, and nothing shown is untrue."""

import base64
import random
import re
import shutil
from pathlib import Path

import pytest
from helpers import largest_difference, load, scene
from web.browsing import Held, bring, choose_style, double_click, drag, expect, on_screen, press, settled

import style
from style.images.metrics import psnr

# While `window.flaky` is set, replies come late, and some requests or their replies are lost.
FLAKY = """(seed) => {
    const random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;
    const real = fetch;
    window.fetch = async (...given) => {
        if (!window.flaky) return real(...given);
        const [fate, delay] = [random(), 150 * random()];
        if (fate < 0.1) throw new TypeError("lost");
        const response = await real(...given);
        await new Promise((done) => setTimeout(done, delay));
        if (fate < 0.2) throw new TypeError("lost");
        return response;
    };
}"""
PIXELS = """async (picture) => {
    await picture.decode();
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [picture.naturalWidth, picture.naturalHeight];
    canvas.getContext("2d").drawImage(picture, 0, 0);
    return canvas.toDataURL().split(",")[1];
}"""


def stored(studio):
    return studio("GET", "/state").json


def caught_up(page):
    """Waits until the page has drawn a reading of the server's state that it took after all of its own changes."""
    page.evaluate(
        """async () => {
            const [{ catchUp }, { changes }] = await Promise.all([import("/contact.js"), import("/api.js")]);
            for (let ended = -1; ended !== changes.ended; ) {
                ended = changes.ended;
                await catchUp();
            }
        }"""
    )


def own_styles():
    return [info.name for info in style.styles() if info.kind == "library"]


def painted(name, **options):
    return style.load(name, stroke="auto", **options)("photo.jpg")


def test_a_second_tab_takes_over_and_the_first_changes_nothing(opened, studio):
    first, pulses = opened, Held(opened, "/pulse")  # as in a tab that the browser has put to sleep
    second = first.context.new_page()
    second.goto(studio.address)
    choose_style(second, "Udnie")
    press(second, "Brush")
    settled(second)
    with second.expect_response(re.compile("/mask")):
        drag(second, (0.2, 0.2), (0.8, 0.2))
    before, shown = stored(studio), on_screen(second)
    mask = studio("GET", route := f"/sources/{before['sources'][0]['id']}/mask").body

    first.bring_to_front()
    press(first, "Brush")
    with first.expect_response(re.compile("/mask")):
        drag(first, (0.2, 0.8), (0.8, 0.8))
    with first.expect_response(re.compile("/settings")):
        choose_style(first, "Seurat")
    pulses.release()
    expect(first.locator("#elsewhere")).to_be_visible()
    first.keyboard.press("Escape")
    expect(first.locator("#elsewhere")).to_be_visible()
    assert (stored(studio), studio("GET", route).body) == (before, mask)
    press(first, "Use here")
    expect(second.locator("#elsewhere")).to_be_visible()
    assert psnr(on_screen(first), shown) > 27


def test_a_double_click_acts_once_and_not_on_what_appears(pictures_folder, opened, studio, painting, tiny_model):
    page = opened
    style.save_style(tiny_model, "My-painting")
    style.remove_style("My-painting")
    double_click(page, page.locator("#brush"))
    expect(page.locator("#erase")).to_have_attribute("aria-pressed", "false")
    expect(page.locator("#brush-size")).to_have_value("10")
    drag(page, (0.2, 0.2), (0.8, 0.2))
    press(page, "Erase")
    double_click(page, page.locator("#brush-done"))
    double_click(page, page.locator("#shuffle"))
    double_click(page, page.locator("#brush"))
    expect(page.locator("#protected")).to_be_visible()
    expect(page.locator("#erase")).to_have_attribute("aria-pressed", "false")
    page.locator("#mask-undo").focus()
    page.keyboard.press("Escape")

    bring(page, "drop", painting, "#drop-painting")
    double_click(page, page.locator("#name-submit"))
    expect(page.locator("#style-title")).to_have_text("My-painting")
    assert (own_styles(), len(style.removed_styles())) == (["My-painting"], 1)

    Path("a/b").mkdir(parents=True)
    press(page, "Folder or clip")
    page.get_by_role("button", name="a", exact=True).hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("#entries")).to_have_text("b")
    press(page, "Choose this folder")
    expect(page.locator("#picker-error")).to_contain_text("no photos or clips in “a”")
    assert stored(studio)["settings"]["seed"] == 1 and not page.locator("#style-error").text_content()


def test_slow_work_shows_it_runs_once_and_keeps_what_it_began_with(opened, studio, painting, tmp_path):
    page = opened
    bring(page, "drop", painting, "#drop-painting")
    keeping = Held(page, r"/styles\?", "POST")
    for _ in range(2):
        press(page, "Keep")
    expect(page.locator("#name-submit")).to_have_attribute("aria-busy", "true")
    choose_style(page, "Udnie")
    keeping.release()
    expect(page.locator("#tiles .title")).to_have_text(["My-painting", "Starry night", "Seurat", "Udnie"])
    expect(page.locator("#style-title")).to_have_text("Udnie")
    assert len(keeping.routes) == 1

    bring(page, "drop", Path(shutil.copy("photo.jpg", "other.jpg")))
    expect(page.locator("#filmstrip li")).to_have_count(2)
    saving = Held(page, "/save", "POST")
    press(page, "Save")
    page.get_by_label("Details in the file").select_option("None")
    press(page, "Save all 2")
    saving.wait()
    page.keyboard.press("Escape")
    choose_style(page, "Seurat")
    with page.expect_download() as download:
        saving.release()
    expect(page.locator("#toast")).to_contain_text("1 of 2 pictures are in your downloads. Closing the dialog stopped")
    saved = load(download.value.path())
    assert download.value.suggested_filename == "photo-udnie.jpg" and psnr(saved, painted("udnie")) > 25
    assert b"A. Painter" not in Path(download.value.path()).read_bytes()


def test_the_brush_waits_for_its_photo(opened, studio, tmp_path):
    page, loading = opened, Held(opened, r"/photo\?")
    bring(page, "drop", Path(shutil.copy("photo.jpg", "other.jpg")))
    loading.wait()
    press(page, "Brush")
    drag(page, (0.2, 0.2), (0.8, 0.2))
    loading.release()
    settled(page)
    with page.expect_response(re.compile("/mask")):
        drag(page, (0.2, 0.8), (0.8, 0.8))
    assert [source["masked"] for source in stored(studio)["sources"]] == [False, True]


def test_the_picture_is_that_of_the_settings_or_says_why_not(opened, tiny_model):
    page, first, slow = opened, on_screen(opened), Held(opened, "preview.*udnie")
    choose_style(page, "Udnie")
    slow.wait()
    choose_style(page, "Starry night")
    settled(page)
    with page.expect_response(re.compile("preview.*udnie")):
        slow.release()
    assert largest_difference(on_screen(page), first) == 0

    page.route(re.compile("preview.*seurat"), lambda route: route.abort())
    choose_style(page, "Seurat")
    expect(page.locator("#picture-error")).to_be_visible()
    expect(page.locator("#frame.painted")).to_have_count(0)
    page.unroute_all()
    assert psnr(on_screen(page), painted("seurat")) > 25, "it tried again by itself"

    style.save_style(tiny_model, "mine")
    choose_style(page, "mine")
    settled(page)
    style.save_style("udnie", "mine", overwrite=True)
    caught_up(page)
    assert psnr(on_screen(page), painted("udnie")) > 25


@pytest.mark.parametrize("seed", [1])
def test_after_random_actions_and_lost_replies_all_agrees(page, studio, tmp_path, seed):
    for index in range(3):
        scene(96, 72, index).save(f"{index}.png")
        studio.upload(tmp_path / f"{index}.png")
    page.add_init_script(f"({FLAKY})({seed * 7919})")
    page.goto(studio.address)
    settled(page)
    page.evaluate("window.flaky = true")
    dice = random.Random(seed)

    def click(selector):
        script = "(all, share) => all.length && all[Math.floor(share * all.length)].click()"
        page.locator(selector).evaluate_all(script, dice.random())

    def brush():
        click("#brush")
        drag(page, (dice.random(), 0.1), (dice.random(), 0.3))
        click("#brush-done")

    actions = [
        *[lambda: click("#tiles input")] * 3,
        lambda: click("#filmstrip .show"),
        lambda: click("#filmstrip li + li .remove"),
        lambda: click("#toast button"),
        lambda: click("#shuffle, #reset, #keep_skin"),
        lambda: page.locator("#stroke_scale").fill(dice.choice(["1", "1.5"])),
        lambda: page.locator(dice.choice(["#strength", "#photo_colors"])).fill(dice.choice(["0.5", "1"])),
        lambda: page.locator("#photo_light").fill(dice.choice(["0", "1"])),
        brush,
    ]
    for _ in range(40):
        dice.choice(actions)()
    page.evaluate("window.flaky = false")
    caught_up(page)
    expect(page.locator(".tile:is(.waiting, .failed), #contact-error:visible, #picture-failure:visible")).to_have_count(
        0
    )
    shown, state = on_screen(page), stored(studio)

    settings, sources = state["settings"], state["sources"]
    source = next((each for each in sources if each["id"] == settings["source"]), sources[-1])
    names = page.locator("#filmstrip .show").evaluate_all("(all) => all.map((each) => each.title)")
    assert sorted(names) == sorted(each["name"] for each in sources)
    expect(page.locator("#filmstrip [aria-current=true]")).to_have_accessible_name(source["name"])
    expect(page.locator(".tile:has(:checked)")).to_have_text(settings["model"].replace("-", " "), ignore_case=True)
    options = {
        name: settings[name] for name in "model strength stroke_scale photo_light photo_colors keep_skin seed".split()
    }
    saved = studio("POST", f"/sources/{source['id']}/save", {"options": options | {"format": "png"}}).image
    assert psnr(shown, saved) > 28
    for each, tile in zip(state["styles"], page.locator(".tile img").all(), strict=True):
        Path("tile.png").write_bytes(base64.b64decode(tile.evaluate(PIXELS)))
        wanted = studio("GET", f"/sources/{source['id']}/thumbnail", model=each["name"]).image
        assert psnr(load("tile.png").convert("RGB"), wanted) > 40


def test_a_free_name_is_suggested_and_replacing_is_a_button_of_its_own(page, studio, photos, hold):
    style.paint_files(photos, "photos-starry-night", stroke="auto")
    Path("photos-starry-night/5.jpg").unlink()
    first = {path: path.read_bytes() for path in Path("photos-starry-night").glob("*.jpg")}
    studio.open(photos)
    page.goto(studio.address)
    name = page.get_by_label("Name of the new folder")
    press(page, "Paint folder")
    expect(name).to_have_value("photos-starry-night-2")
    for typed, error in ((" ", "Give it a name"), ("photos", "original")):
        name.fill(typed)
        expect(page.locator("#save-error")).to_contain_text(error)
    name.fill("photos-starry-night")
    expect(page.locator("#destination-taken")).to_have_text("This carries on: 5 finished, 1 to paint.")
    page.keyboard.press("Escape")

    page.get_by_label("Blend with").select_option("Udnie")
    press(page, "Paint folder")
    expect(page.locator("#save-error")).to_be_hidden()
    name.fill("photos-starry-night")
    name.press("Enter")
    expect(page.locator("#save-replace")).to_have_text("Replace 5 files")
    expect(page.locator("#save-actions[aria-busy]")).to_have_count(0)
    assert stored(studio)["job"] is None and first == {path: path.read_bytes() for path in first}
    hold(1)
    press(page, "Replace 5 files")
    expect(page.locator("#job-status")).to_contain_text("1 of 6")
    press(page, "Pause")
    expect(page.locator("#job-title")).to_have_text("photos is paused")
    press(page, "Carry on")
    page.locator("#question-yes", has_text=re.compile("Replace [1-4] file")).click()
    expect(page.locator("#job-title")).to_have_text("photos is ready")
    assert all(path.read_bytes() != data for path, data in first.items())


def test_deleted_styles_are_restored_and_an_import_asks_for_a_free_name(opened, tiny_model, painting):
    page, title = opened, opened.locator("#style-title")
    for model in (tiny_model, "udnie"):
        style.save_style(model, "mine", overwrite=True)
    bring(page, "drop", Path(shutil.copy(tiny_model, "MINE.MODEL")))
    expect(page.locator("#naming-error")).to_contain_text("already has")
    page.keyboard.type("Ann\u2019s\n")
    expect(title).to_have_text("Ann\u2019s")
    with page.expect_file_chooser() as chooser:
        press(page, "Add its painting to refine")
    chooser.value.set_files(painting)
    expect(page.locator("#refine-open")).to_be_visible()
    press(page, "Delete")
    page.reload()
    press(page, "Deleted")
    press(page, "Restore mine")
    expect(title).to_have_text("mine-2")
    press(page, "Deleted")
    double_click(page, page.locator("#deleted-empty"))
    assert [each.name for each in style.removed_styles()] == ["Ann\u2019s"]
    press(page, "Throw away 1 style")
    expect(page.locator("#deleted-open")).to_be_hidden()
    assert (own_styles(), style.removed_styles()) == (["mine-2", "mine"], [])


def test_the_first_picture_is_a_photo_wherever_it_is_dropped(page, studio, photo):
    page.goto(studio.address)
    expect(page.locator("#welcome")).to_be_visible()
    bring(page, "drop", photo, "#drop-painting")
    expect(page.locator("#filmstrip .show")).to_have_accessible_name("photo.jpg")
