"""What the browser tests do to the page. They wait for conditions, never for a time."""

import base64
import io
import re
import time

import pytest
from PIL import Image

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


def settled(page):
    expect(page.locator("#frame.painted[aria-busy=false]")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def in_dialog(page):
    return page.locator("dialog[open]").last


def screenshot(locator):
    """Of an element in view. Playwright's own takes three times as long."""
    session = locator.page.context.new_cdp_session(locator.page)
    clip = locator.bounding_box() | {"scale": 1}
    shot = session.send("Page.captureScreenshot", {"clip": clip, "optimizeForSpeed": True})
    session.detach()
    return Image.open(io.BytesIO(base64.b64decode(shot["data"]))).convert("RGB")


def on_screen(page, size=(96, 72)):
    """The picture as the user sees it."""
    settled(page)
    page.locator("#toast").evaluate("(toast) => toast.replaceChildren()")
    return screenshot(page.locator("#frame")).resize(size, Image.Resampling.BOX)


def choose_style(page, name):
    page.locator(".tile", has_text=re.compile(f"^{name}$")).click()


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value


def bring(page, how, path, target="body"):
    """Drops or pastes a file."""
    page.locator(target).evaluate(
        """(target, [how, name, data]) => {
            const files = new DataTransfer();
            files.items.add(new File([Uint8Array.from(atob(data), (letter) => letter.charCodeAt())], name));
            const init = { bubbles: true, cancelable: true, dataTransfer: files, clipboardData: files };
            if (how === "paste") target.dispatchEvent(new ClipboardEvent(how, init));
            else for (const type of ["dragover", how]) target.dispatchEvent(new DragEvent(type, init));
        }""",
        [how, path.name, base64.b64encode(path.read_bytes()).decode()],
    )


def drag(page, start, end):
    """Between two points, given as shares of the picture."""
    box = page.locator("#frame").bounding_box()
    (x0, y0), (x1, y1) = ((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end))
    page.mouse.move(x0, y0)
    page.mouse.down()
    page.mouse.move(x1, y1, steps=4)
    page.mouse.up()


def double_click(page, locator):
    """Two real presses on one spot, with time between them for the page to change."""
    locator.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        if count == 1:
            expect(page.locator("body:not(:has(#question[open])) button[aria-busy=true]")).to_have_count(0)


class Held:
    """Keeps back the page's requests to matching addresses, from the server, until `release`."""

    def __init__(self, page, pattern, method="GET"):
        self._page, self._method, self.routes = page, method, []
        page.route(re.compile(pattern), self._take)

    def _take(self, route):
        if route.request.method == self._method:
            self.routes.append(route)
        else:
            route.continue_()

    def wait(self):
        deadline = time.monotonic() + 60
        while not self.routes:
            assert time.monotonic() < deadline
            self._page.wait_for_timeout(10)  # lets Playwright call `_take`

    def release(self):
        self.wait()
        self._method = None
        for route in self.routes:
            route.continue_()
