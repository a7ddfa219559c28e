"""Times the studio in Chromium, and watches its memory: python -m benchmarks.studio [speed|memory]

The browser shares the cores with the server. A time ends when the page has drawn the result.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.common import make_photos, print_table

CAMERA = 4000, 3000
PAINTED = "#frame.painted[aria-busy=false]"
_CHROMIUM_FLAGS = """
    --headless --no-sandbox --disable-gpu --disable-background-networking --remote-debugging-port=0 --hide-scrollbars
    --blink-settings=primaryHoverType=2,availableHoverTypes=2
"""  # the last gives it a mouse

# `timed` does something, and gives the seconds until each selector matches and a frame has been drawn.
# `delays` gets the seconds from each input event to the frame that shows it.
_TIMERS = """() => {
    const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    window.timed = async (act, ...selectors) => {
        const [start, seconds] = [performance.now(), []];
        await act();
        for (const selector of selectors) {
            while (!document.querySelector(selector)) await new Promise((done) => setTimeout(done, 4));
            await drawn();
            seconds.push((performance.now() - start) / 1000);
        }
        return seconds;
    };
    window.delays = [];
    addEventListener("pointermove", async ({ buttons, timeStamp }) => {
        await drawn();
        if (buttons) delays.push((performance.now() - timeStamp) / 1000);
    });
    document.body.append(Object.assign(document.createElement("input"), { type: "file", id: "dropped", hidden: true }));
}"""
_DROP = """(selectors) => timed(() => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(dropped.files[0]);
    document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}, ...selectors)"""
_CLICK = """([indices, selector]) => timed(async () => {
    for (const [count, index] of indices.entries()) {
        if (count) await new Promise((done) => setTimeout(done, 60));
        document.querySelectorAll("#tiles .tile")[index].click();
    }
}, selector)"""


@contextlib.contextmanager
def studio(home: Path, **environment: str) -> Iterator[tuple[str, int]]:
    """Runs the command with `home` as its data folder, and gives its address and process id."""
    command = [sys.executable, "-m", "style", "studio", "--port", "0", "--no_browser"]
    environment = {**os.environ, "CHAINER_STYLE_HOME": str(home), **environment}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], process.pid
        finally:
            process.kill()


@contextlib.contextmanager
def browser_tab(**options: object) -> Iterator[Page]:
    """Playwright would give Chromium a session of its own, and Linux shares the cores by session before priority."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile, sync_playwright() as driver:
        command = ["chromium", *_CHROMIUM_FLAGS.split(), f"--user-data-dir={profile}", "about:blank"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                address = next(line.split()[-1] for line in process.stderr if "DevTools listening" in line)
                browser = driver.chromium.connect_over_cdp(address)
                yield browser.new_page(viewport={"width": 1440, "height": 900}, **options)
            finally:
                process.terminate()


def call(address: str, route: str, body: bytes | dict | None = None, query: str = "") -> bytes:
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(address.replace("/?", f"/api{route}?") + query, data) as reply:
        return reply.read()


def choose(page: Page, *indices: int) -> float:
    """Clicks styles in quick succession, after a moment's look at the last picture."""
    page.wait_for_timeout(300)
    return page.evaluate(_CLICK, [indices, PAINTED])[0]


def drag(page: Page, selector: str) -> list[float]:
    box = page.locator(selector).bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.2, box["y"] + box["height"] / 2)
    page.mouse.down()
    for step in range(3, 10):
        page.mouse.move(box["x"] + box["width"] * step / 10, box["y"] + box["height"] / 2)
        page.wait_for_timeout(80)
    page.mouse.up()
    return page.evaluate("delays.splice(0)")


def speed(folder: Path) -> None:
    photos, rows = make_photos(folder / "camera", 60, CAMERA), []

    def row(what: str, seconds: list[float], target: object = "") -> None:
        rows.append((what, statistics.median(seconds), max(seconds), target))

    with browser_tab() as page:
        start = time.perf_counter()
        with studio(folder / "speed") as (address, _):
            page.goto(address)
            page.locator("#welcome-open").wait_for()
            row("page usable, from the command", [time.perf_counter() - start], 3)
            page.locator("#samples button:last-child img[src]").wait_for()
            page.evaluate(_TIMERS)
            drops = []
            for count, path in enumerate(sorted(photos.iterdir())[:3], 1):
                page.set_input_files("#dropped", path)
                opened = f"body:has(#filmstrip li:nth-child({count})) "
                drops.append(page.evaluate(_DROP, [opened + PAINTED, "#tiles:not(:has(.waiting, .failed))"]))
            styles = page.locator(".tile").count()
            row("first preview of 12 megapixels, from the drop", [first for first, _ in drops], 1.5)
            row(f"all {styles} thumbnails, from the drop", [last for _, last in drops], 4)
            others = [1 + index * (styles - 1) // 5 for index in range(5)]
            row("another style", [choose(page, index) for index in others], 0.5)
            row("a style seen before", [choose(page, index) for index in others[:3]])
            row("strength", drag(page, "#strength"), 0.1)
            row("photo's own colours", drag(page, "#photo_colors"), 0.1)
            page.click("#brush")
            row("the brush", drag(page, "#frame"), 0.1)
            page.click("#brush-done")
            page.click("#reset")
            page.click("#shuffle")  # so that no style is cached
            page.locator(PAINTED).wait_for()
            row("the last of five styles clicked within 0.3 s", [choose(page, *others)])

            source = json.loads(call(address, "/sources", {"path": str(photos)}))["id"]
            call(address, f"/sources/{source}/job", {"output": str(folder / "painted")})
            page.click("#shuffle")
            page.locator(PAINTED).wait_for()
            row("another style, while a folder runs", [choose(page, index) for index in others[:4]])
            row("strength, while a folder runs", drag(page, "#strength"))
            if json.loads(call(address, "/job"))["state"] != "running":
                raise SystemExit("the folder ended too early to time anything beside it")
    print_table(("seconds until drawn", "median", "slowest", "target"), rows)


def memory(folder: Path) -> None:
    """Opens 200 photos and leaves them open. Each gets a preview and a thumbnail, in a style that keeps changing."""
    photos, rows = sorted(make_photos(folder / "few", 5, CAMERA).iterdir()), []
    with studio(folder / "memory") as (address, process):
        styles = [each["name"] for each in json.loads(call(address, "/styles"))]
        for count in range(1, 201):
            source = json.loads(call(address, "/uploads", photos[count % len(photos)].read_bytes()))["id"]
            for route in ("preview", "thumbnail"):
                call(address, f"/sources/{source}/{route}", query=f"&model={styles[count % len(styles)]}")
            if count in (25, 50, 100, 150, 200):
                pages = int(Path("/proc", str(process), "statm").read_text().split()[1])
                rows.append((count, pages * os.sysconf("SC_PAGE_SIZE") // 10**6))
    print_table(("12-megapixel photos opened", "the server's memory, MB"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("speed", "memory"), help="default: both")
    chosen = parser.parse_args().part
    with tempfile.TemporaryDirectory() as scratch:
        for part in (speed, memory):
            if chosen in (None, part.__name__):
                part(Path(scratch))
