import functools
import http.client
import io
import json
import multiprocessing
import os
import re
import shutil
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import anyio
import numpy as np
import pytest
import web_job
from helpers import ROOT, narrow_weights, sample, start
from PIL import Image

from style.web import worker
from style.web.server import Server
from style.weights import catalog

# pytest parses anyio's modules as they are imported, and early Python 3.11 cannot parse in two threads at once.
anyio.run(anyio.Path(__file__).read_bytes)

BROWSERS = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"  # the first is the quickest


class Reply:
    def __init__(self, response):
        self.status, self.headers, self.body = response.status, response.headers, response.read()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def image(self):
        return Image.open(io.BytesIO(self.body))

    @property
    def error(self):
        message = self.json["error"]
        assert "\n" not in message and message.endswith(".")
        return message


class Client:
    """Calls one studio's routes."""

    def __init__(self, address):
        self.address, self.port, self.token = address, urlsplit(address).port, address.split("token=")[1]

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def raw(self, method, target, body=None, headers=()):
        connection = self.connect()
        try:
            connection.request(method, target, body, dict(headers))
            return Reply(connection.getresponse())
        finally:
            connection.close()

    def __call__(self, method, route, body=None, /, status=200, **query):
        body = json.dumps(body) if isinstance(body, dict) else body.read_bytes() if isinstance(body, Path) else body
        target = f"/api{route}?{urlencode(query, doseq=True)}"
        reply = self.raw(method, target, body, {"Authorization": f"Bearer {self.token}"})
        assert reply.status == status, reply.body[:500]
        return reply

    def upload(self, path, name=None):
        """Returns the route of the new source."""
        return f"/sources/{self('POST', '/uploads', path, name=name or path.name).json['id']}"

    def open(self, path):
        return f"/sources/{self('POST', '/sources', {'path': str(path)}).json['id']}"

    def job_when(self, condition=lambda job: job["state"] not in ("running", "pausing")):
        deadline = time.monotonic() + 120
        while not condition(job := self("GET", "/job").json):
            assert time.monotonic() < deadline and job["state"] in ("running", "pausing"), job
            time.sleep(0.05)
        return job


@pytest.fixture
def forked_workers(isolated, monkeypatch):
    """On Linux, the studio's processes are forked from one that is ready to paint. `launch` starts real ones."""
    if sys.platform == "linux":
        processes = multiprocessing.get_context("forkserver")
        processes.set_forkserver_preload(["web_forked"])
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "tests")]))  # where that one finds it
        monkeypatch.setattr(worker, "_PROCESSES", processes)
        monkeypatch.setattr(worker, "_serve", functools.partial(web_job.serve, dict(os.environ)))


@pytest.fixture
def serve(monkeypatch, hold, forked_workers):
    """Starts a studio in a thread of this process. To save time, it has three styles and paints small."""
    web_job.make_models_once(monkeypatch.setattr)
    monkeypatch.setattr("style.web.routes.pictures.THUMBNAIL_WIDTH", 64)
    monkeypatch.setattr(catalog, "NAMES", ("starry-night", "seurat", "udnie"))
    monkeypatch.setattr("style.options.strokes.AUTO_PIXELS", web_job.AUTO_PIXELS)
    stops = []

    def started():
        server = Server(0)
        thread = threading.Thread(target=server.run)
        thread.start()
        client = Client(server.address)
        client.stop = lambda: (server.stop(), thread.join())
        stops.append(client.stop)
        client("GET", "/job")
        return client

    yield started
    for stop in reversed(stops):
        stop()


@pytest.fixture
def studio(serve):
    return serve()


@pytest.fixture
def launch():
    """Starts the command as a process of its own."""
    processes = []

    def started(*flags, **how):
        processes.append(process := start("studio", *flags, **how))
        client = Client(process.stdout.readline().split()[-1])
        client.process = process
        return client

    yield started
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def photo(tmp_path):
    """A small one, with an author and a location."""
    exif = Image.Exif()
    exif[315], exif[34853] = "A. Painter", {1: "N", 2: (43.0, 11.0, 0.0)}
    sample("mountains", 96).save(tmp_path / "photo.jpg", quality=95, exif=exif)
    return tmp_path / "photo.jpg"


@pytest.fixture
def painting(resnet, tmp_path):
    sample("stream", 96).save(tmp_path / "My painting.png")
    return tmp_path / "My painting.png"


@pytest.fixture
def loss_network(tmp_path):
    """Puts a narrow stand-in for VGG16 in the cache."""
    (tmp_path / "cache").mkdir(exist_ok=True)
    np.savez(tmp_path / "cache" / "vgg16-1.npz", **narrow_weights("vgg16"))


@pytest.fixture
def clip(tmp_path):
    """Two seconds: the first is red, and the second blue."""
    import av

    with av.open(str(tmp_path / "walk.mp4"), "w") as file:
        stream = file.add_stream("libx264", 5)
        stream.width, stream.height = 96, 64
        for index in range(10):
            tint = Image.new("RGB", (96, 64), "red" if index < 5 else "blue")
            picture = Image.blend(sample("mountains", 200).crop((index, 0, 96 + index, 64)), tint, 0.6)
            file.mux(stream.encode(av.VideoFrame.from_image(picture)))
        file.mux(stream.encode())
    return tmp_path / "walk.mp4"


@pytest.fixture
def hold(monkeypatch):
    """`hold(count)` makes the next job wait after so many photos or frames, until it is paused."""
    counts = []
    monkeypatch.setattr(worker, "run_job", web_job.holding(worker.run_job, counts))
    monkeypatch.setattr(worker, "_lower_priority", os.getpid)  # on a busy machine it would hardly run
    return counts.append


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("there is no Chromium or Chrome on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def context(browser):
    """One window for all tests, as opening one is slow. Each studio has a port of its own, so they share nothing."""
    context = browser.new_context(viewport={"width": 1200, "height": 720}, reduced_motion="reduce")
    context.set_default_timeout(60_000)
    context.new_page()  # keeps it open
    return context


@pytest.fixture
def page(context):
    """A tab, which must raise no exception, break no content policy and ask for nothing beyond this computer."""
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on(
        "request", lambda request: re.match("(blob:)?http://127.0.0.1:|data:", request.url) or faults.append(request)
    )
    yield page
    for tab in context.pages[1:]:
        tab.close()
    assert not faults


@pytest.fixture
def opened(page, studio, photo):
    studio.upload(photo)
    page.goto(studio.address)
    page.locator("#frame.painted[aria-busy=false]").wait_for()
    return page


@pytest.fixture
def pictures_folder(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_pictures_path", lambda: tmp_path)
