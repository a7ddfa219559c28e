"""The page's main paths in real Chromium, against the real server and engine."""

import contextlib
import functools
import http.server
import queue
import re
import shlex
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import web_job
from helpers import ROOT, largest_difference, load, sample, scene
from PIL import Image
from video.footage import make_clip
from web.browsing import (
    Held,
    bring,
    choose_style,
    double_click,
    downloaded,
    drag,
    expect,
    in_dialog,
    on_screen,
    press,
    screenshot,
    settled,
)

import style
from style.cli.studio import _open_in_browser
from style.images.metrics import psnr

MARKUP = "<img src=x onerror=alert(1)>'$(x)"


def test_a_sample_shows_every_style_as_a_thumbnail(page, studio):
    page.goto(studio.address)
    expect(page.locator("#welcome-painted")).to_be_visible()
    press(page, "Sample: mountains")
    painted = page.locator(".tile:not(.waiting, .failed) img[src^='blob:']")  # no tile waits before the photo is open
    expect(painted).to_have_count(3)
    painted.evaluate_all("pictures => Promise.all(pictures.map(picture => picture.decode()))")
    assert len({screenshot(tile).tobytes() for tile in page.locator(".tile .image").all()}) == 3
    assert psnr(on_screen(page), sample("mountains", 96)) < 20


def test_photos_are_dropped_pasted_and_picked_and_a_bad_one_costs_nothing(opened, tmp_path):
    import pillow_heif

    page, strip = opened, opened.locator("#filmstrip .show")
    page.get_by_label("Strength").fill("0")
    pillow_heif.from_pillow(scene(48, 64, 1)).save("phone.heic", quality=90)
    bring(page, "drop", tmp_path / "phone.heic")
    expect(strip.last).to_have_accessible_name("phone.heic")
    assert psnr(on_screen(page, (48, 64)), scene(48, 64, 1)) > 27
    scene(40, 30).save("pasted.png")
    bring(page, "paste", tmp_path / "pasted.png")
    expect(strip).to_have_count(3)
    files = {f"{MARKUP}.jpg": b"words", f"{MARKUP}.png": Path("pasted.png").read_bytes()}
    with page.expect_file_chooser() as chooser:
        press(page, "Open photos")
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])
    expect(page.locator("#open-error")).to_contain_text(f"“{MARKUP}.jpg” is")
    expect(strip.last).to_have_accessible_name(f"{MARKUP}.png")
    assert page.locator("img[src=x]").count() == 0

    press(page, "Close all 4")
    expect(page.locator("#welcome")).to_be_visible()
    press(page, "Undo")
    expect(strip).to_have_count(4)
    press(page, "photo.jpg")
    expect(page.get_by_label("Strength")).to_have_value("0")
    assert psnr(on_screen(page), load("photo.jpg")) > 27


def test_what_is_on_screen_is_saved_and_the_copied_command_makes_it_too(opened, cli):
    page, seen = opened, [on_screen(opened)]
    steps = (
        lambda: choose_style(page, "Seurat"),
        lambda: page.get_by_label("Stroke size").fill("1.4"),
        lambda: press(page, "Shuffle"),
        lambda: page.get_by_label("Blend with").select_option("Udnie"),
        lambda: page.get_by_label("Share of Udnie").fill("0.3"),
        lambda: page.get_by_label("Keep skin tones").check(),
        lambda: page.get_by_label("own colours").fill("0.4"),
        lambda: page.get_by_label("Strength").fill("0.8"),
        lambda: (press(page, "Brush"), drag(page, (0.2, 0.3), (0.8, 0.6)), press(page, "Done")),
    )
    for index, step in enumerate(steps):
        step()
        seen.append(on_screen(page))
        assert largest_difference(*seen[-2:]) > 5, index
    page.reload()
    expect(page.locator("#protected")).to_be_visible()
    shown = on_screen(page)
    assert largest_difference(shown, seen[-1]) <= 3

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Save")
    page.get_by_label("Format").select_option("PNG")
    expect(page.locator("#command")).to_contain_text(".png")
    press(page, "Copy")
    command = page.evaluate("navigator.clipboard.readText()")
    download = downloaded(page, "Save")
    saved = load(download.path())
    assert download.suggested_filename == "photo-seurat.png"
    assert psnr(shown, saved) > max(27, *(psnr(each, saved) for each in seen[:-1]))
    cli("generate", *shlex.split(command.partition(" generate ")[2]))
    assert largest_difference(saved, load("photo-seurat.png")) == 0


def test_brush_strokes_and_clearing_are_undone(opened, studio):
    page = opened
    press(page, "Brush")
    drag(page, (0.2, 0.2), (0.8, 0.2))
    drag(page, (0.8, 0.8), (0.2, 0.8))
    press(page, "Clear")
    expect(page.locator("#protected")).to_be_hidden()
    press(page, "Undo")
    page.keyboard.press("Control+z")
    expect(page.locator("#protected")).to_be_visible()
    page.keyboard.press("Control+s")
    expect(page.locator("#command")).to_contain_text("--mask")  # by now the server has the last one
    mask = studio("GET", f"/sources/{studio('GET', '/state').json['sources'][0]['id']}/mask").image.convert("L")
    assert mask.getpixel((48, 14)) < 128 and mask.getpixel((48, 58)) == 255


def test_sliders_ask_for_nothing_and_only_the_newest_style_is_painted(opened):
    page, waiting = opened, []
    expect(page.locator("#coloured")).to_have_attribute("src", re.compile("blob"))
    page.route(re.compile(r"/preview\?"), lambda route: waiting.append(route))
    before = on_screen(page)
    page.get_by_label("own colours").fill("0.9")
    page.get_by_label("Strength").fill("0.5")
    assert psnr(on_screen(page), before) < 25 and not waiting
    page.get_by_label("own colours").fill("0")
    for _ in range(5):
        press(page, "Shuffle")
    with page.expect_request(re.compile(r"/preview\?")) as following:
        (first,) = waiting
        first.continue_()
    assert "seed=1" in first.request.url and "seed=5" in following.value.url
    page.unroute_all(behavior="ignoreErrors")


def test_the_wipe_and_the_zoom_show_the_photo_beside_the_full_size_picture(page, studio, tmp_path):
    photo = sample("mountains").crop((0, 300, 1200, 600))
    photo.save("wide.png")
    source = studio.upload(tmp_path / "wide.png")
    page.goto(studio.address)
    settled(page)
    press(page, "Compare")
    press(page, "100%")
    drag(page, (0.5, 0.5), (0.25, 0.5))
    expect(page.get_by_role("slider", name="Line between")).to_have_attribute("aria-valuenow", "25")
    with page.expect_response(re.compile(r"detail\?.*strength=0.*box=0%2C")):
        drag(page, (0.4, 0.5), (0.99, 0.5))
    expect(page.locator("#before-detail")).to_have_css("left", "0px")
    shown = screenshot(page.locator("#frame"))
    saved = studio("POST", f"{source}/save", {"options": {"format": "png"}}).image
    left, right = (0, 0, 100, 300), (300, 0, 600, 300)
    assert psnr(shown.crop(left), photo.crop(left)) > 33
    assert psnr(shown.crop(right), saved.crop(right)) > 33


def test_every_open_photo_is_saved_in_the_chosen_size(opened, studio, tmp_path):
    page, files = opened, []
    scene(30, 60).save("tall.png")
    bring(page, "drop", tmp_path / "tall.png")
    expect(page.locator("#filmstrip li")).to_have_count(2)
    page.on("download", lambda download: files.append(download))
    press(page, "Save")
    page.get_by_label("Format").select_option("WebP")
    page.locator("#fit").select_option("custom")
    page.get_by_label("Width").fill("48")
    page.get_by_label("Height").fill("40")
    with page.expect_download(lambda download: download.suggested_filename.startswith("tall")):
        press(page, "Save all 2")
    found = {file.suggested_filename: load(file.path()).size for file in files}
    assert found == {"photo-starry-night.webp": (48, 36), "tall-starry-night.webp": (20, 40)}


def test_a_painting_is_kept_renamed_deleted_exported_and_imported(opened, painting, tmp_path):
    page, before, title = opened, on_screen(opened), opened.locator("#style-title")
    Held(page, "thumbnail.*medium=")  # each would be predicted again for the other amount
    Image.new("RGB", (64, 64)).save("flat.png")
    bring(page, "drop", tmp_path / "flat.png", "#drop-painting")
    expect(page.locator("#styles-error")).to_contain_text("“flat.png” is one flat colour")
    bring(page, "drop", painting, "#drop-painting")
    expect(title).to_have_text("Your painting")
    predicted = on_screen(page)
    page.get_by_label("Amount of paint").fill("3")
    dialled = on_screen(page)
    assert psnr(before, predicted) < 25 and largest_difference(predicted, dialled) > 5

    page.get_by_label("Name of the style").fill("a/b")
    press(page, "Keep")
    expect(page.locator("#style-error")).to_contain_text("cannot be a style's name")
    page.get_by_label("Name of the style").fill("Mine")
    press(page, "Keep")
    press(page, "Rename")
    page.keyboard.type("Tom & Ann's\n")
    expect(title).to_have_text("Tom & Ann's")
    download = downloaded(page, "Export")
    download.save_as("shared.model")
    assert download.suggested_filename == "Tom & Ann's.model"
    press(page, "Delete")
    expect(title).to_have_text("Starry night")
    press(page, "Undo")
    expect(title).to_have_text("Tom & Ann's")
    bring(page, "drop", tmp_path / "shared.model")
    expect(title).to_have_text("shared")
    assert psnr(on_screen(page), dialled) > 40
    assert {info.name for info in style.styles() if info.kind == "library"} == {"Tom & Ann's", "shared"}


def test_refining_is_paused_carried_on_and_kept(page, studio, photo, painting, tiny_model, loss_network):
    style.save_style(tiny_model, "mine", painting=painting)
    studio.upload(photo)
    page.goto(studio.address)
    choose_style(page, "mine")
    press(page, "Refine this style")
    press(page, "Start")
    steps = []
    for _ in range(2):
        expect(page.locator("#job-status")).to_contain_text("left")
        press(page, "Pause")
        expect(page.locator("#job-title")).to_have_text("mine-refined is paused")
        steps.append(studio("GET", "/job").json["done"])
        if len(steps) == 1:
            double_click(page, page.locator("#job-discard"))  # only asks
            page.keyboard.press("Enter")
            press(page, "Carry on")
    assert 0 < steps[0] < steps[1]
    expect(page.get_by_alt_text("The latest picture")).to_be_visible()
    press(page, "Keep as it is")
    expect(page.locator("#style-title")).to_have_text("mine-refined")
    expect(page.locator("#job-bar")).to_be_hidden()


def test_a_folder_is_browsed_to_and_painted_through_a_reload(pictures_folder, opened, photos, hold):
    page = opened
    (photos / "0 cut.jpg").write_bytes((photos / "0.jpg").read_bytes()[:700])
    Path("Results").mkdir()
    hold(3)
    press(page, "Folder or clip")
    press(page, "photos")
    expect(in_dialog(page)).to_contain_text("7 photos here")
    press(page, "Choose this folder")
    press(page, "Paint folder")
    page.locator("#destination-open").click()
    press(page, "Results")
    expect(page.locator("#trail")).to_contain_text("Results")
    press(page, "Choose this folder")
    page.get_by_label("Name of the new folder").fill("done")
    press(page, "Paint folder")
    expect(page.locator("#job-status")).to_have_text(re.compile(r"3 of 7 photos .*· 1 failed"))
    expect(page.get_by_alt_text("The latest picture")).to_be_visible()

    page.reload()
    before = on_screen(page)
    choose_style(page, "Udnie")
    assert psnr(before, on_screen(page)) < 25
    press(page, "Pause")
    press(page, "Carry on")
    press(page, "Show")
    expect(in_dialog(page)).to_contain_text("6 of 7 photos")
    expect(page.locator("#job-failures li")).to_have_text(re.compile("^“0 cut.jpg” is damaged"))
    assert psnr(load("Results/done/5.jpg"), style.load(stroke="auto")(photos / "5.jpg")) > 25, "the job kept its style"
    press(page, "Done")
    expect(page.locator("#job-bar")).to_be_hidden()


def test_a_killed_studio_is_shown_as_stopped_and_the_next_offers_to_carry_on(page, launch, serve, photos):
    waiting = "import web_job\nfrom style.web import worker\nworker.run_job = web_job.holding(worker.run_job, [2])"
    first = launch(
        "--port", 0, "--no_browser", before=f"import sys\nsys.path.append({str(ROOT / 'tests')!r})\n{waiting}"
    )
    first("POST", f"{first.open(photos)}/job", {"output": "painted"})
    page.goto(first.address)
    page.locator("#job-open").click()
    expect(page.locator("#job-status")).to_contain_text("2 of 6")
    first.process.kill()
    expect(in_dialog(page)).to_contain_text(re.compile("photos was interrupted.*The studio has stopped", re.DOTALL))
    expect(page.locator("#job-action")).to_be_hidden()
    page.goto(serve().address)
    expect(page.locator("#job-bar")).to_contain_text("photos was interrupted")
    press(page, "Carry on")
    expect(page.locator("#job-bar")).to_contain_text("photos is ready")
    assert len(list(Path("painted").glob("*.jpg"))) == 6


def test_a_clip_is_scrubbed_painted_and_played(pictures_folder, opened, clip):
    page = opened
    press(page, "Folder or clip")
    press(page, "walk.mp4")
    page.get_by_label("own colours").fill("1")
    for seconds, channel in (("0.2", 0), ("1.6", 2)):
        page.get_by_label("Frame").fill(seconds)
        assert np.asarray(on_screen(page)).mean((0, 1)).argmax() == channel
    press(page, "Paint clip")
    expect(page.locator("#command")).to_contain_text("--stroke 1 ")
    in_dialog(page).get_by_label("From").fill("soon")
    expect(page.locator("#save-error")).to_contain_text("expected a time")
    expect(page.locator("#save-command")).to_be_hidden()
    in_dialog(page).get_by_label("From").fill("0:30")
    expect(page.locator("#save-error")).to_contain_text("no frame from 30 s")
    in_dialog(page).get_by_label("From").fill("0:00")
    press(page, "Paint clip")
    video = page.locator("video")
    expect(video).to_be_visible()
    played = video.evaluate("async (video) => { await video.play(); return [video.videoWidth, video.duration]; }")
    assert played == [96, pytest.approx(2, abs=0.21)] and Path("walk-starry-night.mp4").exists()


@pytest.mark.parametrize(("format", "word"), [("MP4", r"silently.*\(AC3\)"), ("ProRes 422", "cannot play")])
def test_a_result_that_the_browser_cannot_play_says_so(page, studio, tmp_path, format, word):
    make_clip("talk.mp4", [scene(64, 48)] * 2, sounds=[("ac3" if format == "MP4" else "aac", "stereo")], beep=0)
    studio.open(tmp_path / "talk.mp4")
    page.goto(studio.address)
    press(page, "Paint clip")
    page.get_by_label("Format").select_option(format)
    press(page, "Paint clip")
    expect(page.locator("#job-playback")).to_contain_text(re.compile(word))


def test_the_first_downloads_show_their_progress_or_say_what_to_bring(opened, painting, monkeypatch):
    page, original, seen = opened, style.from_painting, threading.Event()

    def downloading(*arguments, progress, **options):
        progress(style.Progress("advance", done=2, total=6, unit="MB"))
        seen.wait(60)
        return original(*arguments, **options)

    monkeypatch.setattr(style, "from_painting", downloading)
    bring(page, "drop", painting, "#drop-painting")
    expect(page.locator("#busy")).to_contain_text("2 of 6 MB")
    seen.set()
    expect(page.locator("#style-title")).to_have_text("Your painting")
    page.get_by_label("Clear faces").check()  # the hub is offline in tests
    expect(page.locator("#picture-error")).to_contain_text("face_detection_yunet_2023mar.onnx")
    page.get_by_label("Clear faces").uncheck()
    settled(page)


def test_the_device_dialog_names_the_fastest_and_a_failing_gpu_can_be_left(opened, monkeypatch):
    page = opened
    monkeypatch.setattr(style, "check_devices", web_job.devices)
    press(page, "Device: CPU")
    expect(page.locator("#devices label")).to_have_text(
        [re.compile("CPU.*r60 photos"), re.compile("Fastest900 photos")]
    )
    expect(page.locator("#device-advice")).to_have_text("GPU 100: the driver is old. Update it.")
    expect(page.locator("#device-command")).to_have_text("update")
    page.get_by_label("Test card").check()
    expect(page.locator("#device-name")).to_have_text("GPU 99")
    expect(page.locator("#picture-error")).to_contain_text("GPU")
    in_dialog(page).get_by_label("CPU").check()
    expect(page.locator("#picture-error")).to_be_hidden()


def test_finer_strokes_are_brushed_while_zoomed_and_saved_as_they_are_shown(page, studio, tmp_path):
    sample("dogs").resize((1200, 900)).save("dogs.jpg")
    source = studio.upload(tmp_path / "dogs.jpg")
    page.goto(studio.address)
    before = on_screen(page, (200, 150))
    for button in ("100%", "Brush", "Finer strokes"):
        press(page, button)
    settled(page)
    view = page.locator("#frame").bounding_box()
    drag(page, (0.1, 0.5), (0.3, 0.5))
    settled(page)
    left, _, right, _ = studio("GET", f"{source}/detail-mask").image.convert("L").getbbox()
    assert (left + right) / 2 / 200 == pytest.approx(0.5 - 0.3 * view["width"] / 1200, abs=0.02)
    for button in ("100%", "Done"):
        press(page, button)
    shown = on_screen(page, (200, 150))
    saved = studio("POST", f"{source}/save", {"options": {"format": "png"}}).image.reduce(6)
    part = (left, 65, right, 85)
    assert psnr(shown.crop(part), saved.crop(part)) > max(24, psnr(before.crop(part), saved.crop(part)) + 3)


def test_a_painting_offers_its_media_and_is_not_lost_to_the_next(opened, painting, tmp_path):
    page, detected = opened, style.from_painting(painting).model.medium
    bring(page, "drop", painting, "#drop-painting")
    expect(page.locator("#media .detected:has(:checked)")).to_have_text(detected.title())
    expect(page.locator("#media .tile:not(.waiting, .failed)")).to_have_count(4)
    other = "line" if detected != "line" else "wash"
    choose_style(page, other.title())
    assert psnr(on_screen(page), style.from_painting(painting, medium=other)("photo.jpg", stroke="auto")) > 25
    bring(page, "drop", Path(shutil.copy(painting, "second.png")), "#drop-painting")
    expect(page.locator("#media .detected:has(:checked)")).to_have_count(1)
    press(page, "Close this painting")
    press(page, "Undo")
    expect(page.get_by_label("Name of the style")).to_have_value("second")
    choose_style(page, "My painting")
    expect(page.locator("#media .tile:has(:checked)")).to_have_text(other.title())


def test_the_keyboard_reaches_everything_and_everything_has_a_name(opened):
    page, keys, reached = opened, opened.keyboard, []

    def tab_to(id):
        for _ in range(40):
            keys.press("Tab")
            reached.append(page.evaluate("document.activeElement.id || document.activeElement.name"))
            if reached[-1] == id:
                return
        raise AssertionError(reached)

    tab_to("brush")
    for key in ("Enter", "ArrowLeft", "Space", "Escape"):
        keys.press(key)
    expect(page.locator("#protected")).to_be_visible()
    expect(page.locator("#brush")).to_be_focused()
    tab_to("tiles")
    keys.press("ArrowRight")
    tab_to("strength")
    keys.press("PageDown")
    tab_to("save-open")
    keys.press("Enter")
    expect(page.locator("#command")).to_have_text(re.compile("-m seurat .*--strength 0.9 .*--mask"))
    tab_to("save-submit")
    with page.expect_download():
        keys.press("Enter")
    expect(page.locator("#save-open")).to_be_focused()

    page.evaluate("for (const each of document.querySelectorAll('main, dialog, main *, dialog *')) each.hidden = false")
    page.evaluate("for (const each of document.querySelectorAll('dialog')) each.show()")
    nameless = re.findall(
        r"- (?:slider|radio|switch|combobox|textbox|spinbutton)\b(?! \").*", page.locator("body").aria_snapshot()
    )
    assert not nameless


def test_everything_fits_a_narrow_screen_in_the_dark(page, studio, photo):
    studio.upload(photo, "long " * 40 + ".jpg")
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.goto(studio.address)
    settled(page)
    assert np.asarray(screenshot(page.locator("header")).convert("L")).mean() < 80
    page.get_by_label("Blend with").scroll_into_view_if_needed()
    expect(page.locator("#frame")).to_be_in_viewport(ratio=0.99)
    outside = """() => [...document.querySelectorAll("button, select, input, code")].filter((each) => {
        const { left, right, width } = each.getBoundingClientRect();
        return width && !each.closest("#tiles") && (left < 0 || right > 390);
    }).map((each) => each.id)"""
    for button in ("Brush", "Save", "Folder or clip", "Device: CPU"):
        press(page, button)
        assert page.evaluate(outside) == [] and page.evaluate("document.documentElement.scrollWidth") == 390
        page.keyboard.press("Escape")


@pytest.mark.skipif(sys.platform in ("win32", "darwin"), reason="there the browser is given the address itself")
def test_the_private_file_leads_a_browser_to_the_page(page, studio, monkeypatch, tmp_path):
    given = queue.SimpleQueue()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", given.put)
    with contextlib.ExitStack() as stack:
        _open_in_browser(studio.address, stack)
        tab = page.context.new_page()
        tab.goto(given.get(timeout=60))
        expect(tab.locator("#welcome")).to_be_visible()


def test_the_page_says_when_its_address_is_old(page, studio):
    page.goto(studio.address + "x")
    expect(page.locator("#contact-error")).to_contain_text("out of date")


def test_a_page_of_another_site_can_neither_change_nor_see_anything(browser, studio, photo, tmp_path):
    source = studio.upload(photo)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, browser.new_context() as context:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        seen = page.evaluate(
            """async ([api, source, query]) => {
                const blind = { method: "POST", mode: "no-cors", body: '{"sample": "dogs"}' };
                await fetch(`${api}/sources${query}`, blind).catch(() => {});
                const picture = Object.assign(new Image(), { src: `${api}${source}/photo${query}` });
                const tries = await Promise.allSettled([fetch(`${api}/state${query}`), picture.decode()]);
                return tries.map((each) => each.status);
            }""",
            [f"http://127.0.0.1:{studio.port}/api", source, f"?token={studio.token}"],
        )
        site.shutdown()
    assert seen == ["rejected", "rejected"] and len(studio("GET", "/state").json["sources"]) == 1
