import errno
import json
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

from style.web import server
from style.web.routes import PUBLIC_ROUTES
from style.web.wording import FIXES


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


def test_the_command_opens_its_address_and_no_other_user_sees_the_token(launch, tmp_path):
    opened, patch = (
        tmp_path / "opened",
        "import pathlib, webbrowser\nwebbrowser.open = pathlib.Path('opened').write_text",
    )
    studio = launch("--port", 0, before=patch, HOME=str(tmp_path))
    wait_for(lambda: opened.exists() and opened.read_text(), studio.process)
    if sys.platform in ("win32", "darwin"):  # the system is asked to open it, and no program is given it
        assert opened.read_text() == studio.address
    else:
        (redirect,) = tmp_path.glob("*.html")
        assert opened.read_text() == redirect.as_uri() and redirect.stat().st_mode & 0o077 == 0
        assert f'url={studio.address}"' in redirect.read_text()
    assert studio("GET", "/job").json is None
    if sys.platform != "win32":  # there, only a console can send Ctrl-C
        studio.process.send_signal(signal.SIGINT)
        status, text = finish(studio.process)
        assert status == 0 and "has stopped" in text and not list(tmp_path.glob("*.html"))


def test_a_home_without_locks_still_runs_jobs(serve, photos, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    studio = serve()
    studio("POST", f"{studio.open(photos)}/job", {"output": "painted", "options": {"stroke": 1}})
    assert studio.job_when()["done"] == 6


def test_only_the_last_tab_is_served_even_by_another_studio(serve, photo):
    def ask(studio, tab, method, route):
        return studio.raw(method, f"/api{route}?token={studio.token}", b"{}" * (method != "GET"), {"X-Tab": tab})

    first, second = serve(), serve()
    ask(first, "a", "POST", "/tab")
    source = first.upload(photo)
    assert len(ask(second, "b", "POST", "/tab").json["sources"]) == 1
    for method, route in (("PUT", "/settings"), ("PUT", f"{source}/mask"), ("DELETE", source), ("GET", "/pulse")):
        assert ask(first, "a", method, route).status == 409
    assert ask(second, "b", "DELETE", source).status == 200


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


def test_the_state_of_release_0_2_opens_and_its_job_carries_on(serve, resnet, tmp_path):
    home = shutil.copytree(FIXTURES / "release-0.2.0" / "home", tmp_path / "home")
    for path in home.rglob("*.json"):
        path.write_text(path.read_text().replace("WORK", tmp_path.as_posix()))
    (tmp_path / "photos").mkdir()
    shutil.copy(FIXTURES / "photo.png", tmp_path / "photos")
    studio = serve()
    state = studio("POST", "/tab").json
    sources = {each["name"]: (each["kind"], each["masked"]) for each in state["sources"]}
    assert sources == {"Lake.png": ("photo", True), "Harbour.png": ("painting", False), "photos": ("folder", False)}
    assert (state["settings"]["model"], state["job"]["state"], state["notices"]) == ("harbour", "paused", [])
    studio("POST", "/job/resume")
    assert studio.job_when()["state"] == "finished" and (tmp_path / "painted" / "photo.png").exists()


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda record: "", "damaged"),
        (lambda record: "[]", "damaged"),
        (lambda record: json.dumps(record | {"version": 2}), "newer"),
        (lambda record: json.dumps(record | {"share": float("nan")}), "damaged"),
    ],
)
def test_damaged_and_newer_records_are_set_aside_whole(serve, tmp_path, damage, why):
    folder = shutil.copytree(FIXTURES / "studio-1", tmp_path / "home" / "studio")
    (folder / "job" / "snapshot.npz").write_text("hours of training")
    for path in folder.rglob("*.json"):
        path.write_text(damage(json.loads(path.read_text())))
    before = sorted((path.name, path.read_bytes()) for path in folder.rglob("*.*"))
    state = serve()("POST", "/tab").json
    assert (state["sources"], state["settings"], state["job"]) == ([], {}, None)
    assert [why in notice for notice in state["notices"]] == [True] * 3
    assert sorted((path.name, path.read_bytes()) for path in (folder / "set-aside").rglob("*.*")) == before


@pytest.mark.parametrize("change", [{"nmae": "x"}, {"opened": None, "arguments": {}}, {"name": 3}, {"kind": "new"}])
def test_a_record_of_the_wrong_shape_is_set_aside(serve, tmp_path, change):
    folder = shutil.copytree(FIXTURES / "studio-1", tmp_path / "home" / "studio")
    for path in folder.glob("*/**/*.json"):
        record = json.loads(path.read_text())
        path.write_text(json.dumps(record | {key: change[key] for key in change.keys() & {*record, "nmae"}}))
    state = serve()("POST", "/tab").json
    assert (state["sources"], state["job"], len(state["notices"])) == ([], None, 2)


def test_browsing_lists_folders_clips_and_photos(studio, photos):
    for name in ("b folder", "A folder", ".hidden", "@eaDir"):
        (photos / name).mkdir()
    for name in ("walk.MOV", "notes.txt", "._0.jpg"):
        (photos / name).touch()
    found = studio("GET", "/folders", path=photos).json
    assert [link["name"] for link in found["folders"] + found["clips"]] == ["A folder", "b folder", "walk.MOV"]
    assert found["photos"] == 6 and found["trail"][-2]["path"] == str(photos.parent)
    assert studio("GET", "/folders/example", path=found["examples"][0]["path"]).image.size == (200, 150)
    assert "cannot open" in studio("GET", "/folders", path=photos / "gone", status=400).error
    assert "no photos" in studio("POST", "/sources", {"path": str(photos / "A folder")}, status=400).error


def test_every_kind_of_error_has_the_pages_own_fix():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "style").rglob("*.py"))
    assert set(re.findall(r'kind="(\w+)"', source)) <= FIXES.keys()


def test_the_manual_lists_every_route():
    rows = re.findall(r"`([A-Z]+) (/[^`?]*)", (ROOT / "docs" / "studio.md").read_text(encoding="utf-8"))
    routes = {(min(route.methods), route.path.removeprefix("/api")) for route in PUBLIC_ROUTES}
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
