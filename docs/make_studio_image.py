"""Takes the picture of the studio that the README opens with: python -m docs.make_studio_image

It needs Chromium on PATH.
"""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from benchmarks.studio import PAINTED, browser_tab, call, studio

SAMPLES = ("dandelions", "dogs", "stream", "room", "mountains")  # the last is shown
SIZE = 1920, 1200

with (
    tempfile.TemporaryDirectory() as home,
    studio(Path(home)) as (address, _),
    browser_tab(device_scale_factor=2, color_scheme="dark", reduced_motion="reduce") as page,
):
    for sample in SAMPLES:
        call(address, "/sources", {"sample": sample})
    page.goto(address)
    page.locator(PAINTED).wait_for()
    expect(page.locator(".tile.waiting")).to_have_count(0, timeout=120_000)
    page.click("#compare")
    for _ in range(4):
        page.press("#wipe", "ArrowLeft")
    page.locator("#wipe").blur()
    page.mouse.move(0, 0)
    shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB").resize(SIZE, Image.Resampling.LANCZOS)
shot.save(Path(__file__).parent / "images" / "studio.jpg", quality=86, subsampling=0)
