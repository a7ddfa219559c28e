"""The main path in Firefox and WebKit, through WebDriver. WebKit needs a display, such as xvfb-run's."""

import base64
import contextlib
import io
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request

import pytest
from PIL import Image

from style.images.metrics import psnr

DRIVERS = {
    "geckodriver": {"moz:firefoxOptions": {"args": ["-headless"]}},
    "WebKitWebDriver": {},
}
SETTLED = "#frame.painted[aria-busy=false]"


class Browser:
    def __init__(self, port):
        self._root, self._opener = (
            f"http://127.0.0.1:{port}",
            urllib.request.build_opener(urllib.request.ProxyHandler({})),
        )

    def __call__(self, path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self._root + path, data, {"Content-Type": "application/json"}, method=method)
        with self._opener.open(request, timeout=120) as reply:
            return json.load(reply)["value"]

    def begin(self, capabilities):
        deadline = time.monotonic() + 60
        while True:
            with contextlib.suppress(OSError):
                self("/status")
                break
            assert time.monotonic() < deadline
            time.sleep(0.1)
        self._root += "/session/" + self("/session", {"capabilities": {"alwaysMatch": capabilities}})["sessionId"]
        self("/timeouts", {"implicit": 60_000})
        self("/window/rect", {"width": 1280, "height": 900})

    def find(self, selector):
        """Waits for an element."""
        return self("/element", {"using": "css selector", "value": selector})

    def on(self, selector, action, body=None):
        (id,) = self.find(selector).values()
        return self(f"/element/{id}/{action}", body)

    def mouse(self, selector, *steps):
        """Goes to the middle of an element. Each step is "Down", "Up", or pixels to the right."""
        move = {"type": "pointerMove", "origin": self.find(selector), "x": 0, "y": 0}
        actions = [{"type": f"pointer{s}", "button": 0} if isinstance(s, str) else move | {"x": s} for s in steps]
        self("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": [move, *actions]}]})

    def click(self, selector):
        self.mouse(selector, "Down", "Up")


@pytest.fixture(params=DRIVERS)
def other(request, tmp_path):
    if not shutil.which(request.param) or (request.param == "WebKitWebDriver" and "DISPLAY" not in os.environ):
        pytest.skip(f"{request.param} is not on PATH, or has no display")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([request.param, f"--port={port}"], env=os.environ | {"HOME": str(tmp_path)}) as driver:
        try:
            browser = Browser(port)
            browser.begin(DRIVERS[request.param])
            yield browser
            browser("", method="DELETE")
        finally:
            driver.terminate()


def test_a_photo_is_styled_brushed_and_saved_as_it_is_shown(studio, other, photo):
    source = studio.upload(photo)
    other("/url", {"url": studio.address})
    other.find(SETTLED)
    other.click(".tile[title=Udnie]")
    other.mouse("#shuffle", "Down", "Up", "Down", "Up")
    other.on("#strength", "value", {"text": "\ue012" * 10})  # the left arrow
    other.click("#brush")
    other.find("#frame.brushing")
    other.mouse("#frame", "Down", 60, 120, "Up")
    other.click("#brush-done")
    other.find(SETTLED)
    other("/execute/sync", {"script": "document.getElementById('toast').replaceChildren()", "args": []})
    shot = Image.open(io.BytesIO(base64.b64decode(other.on("#frame", "screenshot"))))
    other.click("#save-open")
    other.find("#command span")
    command = other.on("#command", "property/textContent")
    assert all(part in command for part in ("-m udnie", "--strength 0.9", "--seed 1", "--mask")), command
    other.click("#save-submit")
    assert "photo-udnie.jpg is in your downloads" in other.on("body:not(:has(dialog[open])) #toast:not(:empty)", "text")
    options = {"model": "udnie", "strength": 0.9, "seed": 1, "format": "png"}
    saved = studio("POST", f"{source}/save", {"options": options}).image
    assert psnr(shot.convert("RGB").resize(saved.size, Image.Resampling.BOX), saved) > 27

    studio.raw("POST", f"/api/tab?token={studio.token}", b"{}", {"X-Tab": "another"})
    other.click("#elsewhere[open] #use-here")
    other.find(f"body:not(:has(dialog[open])) {SETTLED} #protected:not([hidden])")
