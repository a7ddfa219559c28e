import io
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import load, scene

import style
from style.jobs.folder import watch


@pytest.fixture
def watching(monkeypatch, tiny_model):
    """Watches the empty folder `in`. Gives a function that waits for the next painted picture or error."""
    monkeypatch.setattr(watch, "POLL_SECONDS", 0.02)
    Path("in").mkdir()
    events, cancel = queue.Queue(), threading.Event()

    def progress(event):
        if event.picture or event.kind == "error" or (event.kind == "advance" and event.done):
            events.put(event)

    def begin(tries):
        monkeypatch.setattr(watch, "TRIES_AT_SECONDS", tries)
        runs.append(
            pool.submit(style.paint_files, "in", "in/out", tiny_model, watch=True, progress=progress, cancel=cancel)
        )
        return lambda: events.get(timeout=60)

    with ThreadPoolExecutor(1) as pool:
        runs = []
        yield begin
        cancel.set()
        assert isinstance(runs[0].exception(60), style.Cancelled)


def test_a_photo_that_arrives_slowly_is_painted_once_it_is_whole(watching):
    next_event, data = watching((0.05, 60)), io.BytesIO()
    scene(90, 60).save(data, "JPEG")
    Path("in/a.jpg").write_bytes(data.getvalue()[:-400])
    tried = next_event()
    assert (tried.kind, tried.picture, Path("in/out/a.jpg").exists()) == ("advance", None, False)
    Path("in/a.jpg").write_bytes(data.getvalue())
    assert load(next_event().picture).size == (90, 60)
    scene(9, 9).save("in/b.png")
    assert next_event().picture == Path("in/out/b.png")


def test_a_file_that_stays_damaged_is_reported_once(watching):
    next_event = watching((0.05, 0.1))
    Path("in/a.jpg").write_text("no picture")
    assert [next_event().kind for _ in range(3)] == ["advance", "advance", "error"]
    scene(9, 9).save("in/b.png")
    assert next_event().picture == Path("in/out/b.png")
