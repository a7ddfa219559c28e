import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tomllib

import pytest
from helpers import FIXTURES, ROOT, finish, wait_for

from style import formats
from style.web import browse, server
from style.web.routes import ROUTES


@pytest.fixture
def busy_port():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        yield busy.getsockname()[1]


def test_a_busy_port_moves_to_the_next_on_loopback(busy_port, monkeypatch):
    monkeypatch.setattr(server, "DEFAULT_PORT", busy_port)
    with server._listen(None) as listener:
        host, port = listener.getsockname()
    assert host == "127.0.0.1" and busy_port < port < busy_port + 100


def test_a_named_port_does_not_move(busy_port, refused):
    assert f"port {busy_port} is in use. Give --port another" in refused("studio", "--port", busy_port, "--no_browser")


def test_the_command_opens_the_address_that_it_prints(launch, tmp_path):
    opened = tmp_path / "opened"
    studio = launch(
        "--port", 0, before="import pathlib, webbrowser\nwebbrowser.open = pathlib.Path('opened').write_text"
    )
    wait_for(lambda: opened.exists() and opened.read_text(), studio.process)
    assert opened.read_text() == studio.address
    assert studio("GET", "/job").json is None
    if sys.platform != "win32":  # there, only a console can send Ctrl-C
        studio.process.send_signal(signal.SIGINT)
        status, text = finish(studio.process)
        assert status == 0 and "has stopped" in text


def test_photos_masks_and_settings_outlive_the_program(serve, photo, tmp_path):
    first = serve()
    kept, closed = first.upload(photo), first.upload(photo, "closed.jpg")
    first("PUT", f"{kept}/mask", first("POST", f"{kept}/save", {"options": {"format": "png"}}).body)
    first("DELETE", closed)
    first("PUT", "/settings", {"strength": 0.25})
    first.stop()
    state = serve()("GET", "/state").json
    assert [(source["name"], source["masked"]) for source in state["sources"]] == [("photo.jpg", True)]
    assert state["settings"] == {"strength": 0.25}
    assert not (tmp_path / "home" / "studio" / closed[1:]).exists()


def test_version_1_of_the_stored_state_opens(serve, photos, tmp_path):
    shutil.copytree(FIXTURES / "studio-1", tmp_path / "home" / "studio")
    studio = serve()
    state = studio("GET", "/state").json
    (source,) = state["sources"]
    assert (source["name"], source["masked"], state["settings"]["model"]) == ("Lake.png", True, "seurat")
    assert studio("GET", f"/sources/{source['id']}/photo").image.size == (16, 12)
    assert state["job"]["state"] == "interrupted"
    studio("POST", "/job/resume")
    assert studio.job_when()["done"] == 6 == len(list((tmp_path / "painted").glob("*.png")))


def test_damaged_records_do_not_stop_the_start(serve, tmp_path):
    folder = shutil.copytree(FIXTURES / "studio-1", tmp_path / "home" / "studio")
    for path, text in zip(folder.rglob("*.json"), ("", "[]", '{"version": 99}'), strict=True):
        path.write_text(text)
    state = serve()("GET", "/state").json
    assert (state["sources"], state["settings"], state["job"]) == ([], {}, None)
    assert list(folder.rglob("photo.png")), "a later version may still want it"


def test_browsing_lists_folders_clips_and_photos(studio, photos):
    for name in ("b folder", "A folder", ".hidden"):
        (photos / name).mkdir()
    for name in ("walk.MOV", "notes.txt", "._0.jpg"):
        (photos / name).touch()
    found = studio("GET", "/folders", path=photos).json
    assert [link["name"] for link in found["folders"] + found["clips"]] == ["A folder", "b folder", "walk.MOV"]
    assert found["photos"] == 6 and found["trail"][-2]["path"] == str(photos.parent)
    assert studio("GET", "/folders/example", path=found["examples"][0]["path"]).image.size == (200, 150)
    assert "cannot open" in studio("GET", "/folders", path=photos / "gone", status=400).error
    assert "no photos" in studio("POST", "/sources", {"path": str(photos / "A folder")}, status=400).error


def test_browsing_knows_every_kind_of_file():
    assert {*formats.BY_EXTENSION, *formats.READ_ONLY_EXTENSIONS} == browse.PHOTO_ENDINGS
    assert formats.VIDEO_EXTENSIONS == browse.CLIP_ENDINGS


def test_the_manual_lists_every_route():
    rows = re.findall(r"`([A-Z]+) (/[^`?]*)", (ROOT / "docs" / "studio.md").read_text(encoding="utf-8"))
    routes = {(min(route.methods), route.path.removeprefix("/api")) for route in ROUTES}
    assert set(rows) == routes


def test_the_launchers_ask_for_extras_that_exist():
    known = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    windows, mac = (
        re.findall(r"--extra (\w+)", (ROOT / name).read_text()) for name in ("Studio.bat", "Studio.command")
    )
    assert windows == mac and {"studio", "video", "train"} <= set(mac) <= set(known)


@pytest.mark.parametrize("status", [0, 1])
def test_the_launcher_runs_in_its_folder_and_explains_a_failure(tmp_path, status):
    (folder := tmp_path / "my checkout").mkdir()
    launcher = shutil.copy(ROOT / ("Studio.bat" if sys.platform == "win32" else "Studio.command"), folder)
    (tmp_path / "uv.bat").write_text(f'@echo off\nif "%1"=="--version" exit /b 0\necho %CD% %*\nexit /b {status}\n')
    (tmp_path / "uv").write_text(f'#!/bin/sh\necho "$PWD $*"\nexit {status}\n')
    (tmp_path / "uv").chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run([launcher], env=environment, input="\n", capture_output=True, text=True)
    assert re.match(r".*my checkout run .* chainer-style studio *\n", run.stdout)
    assert (run.returncode, "could not start" in run.stdout) == (status, bool(status))
