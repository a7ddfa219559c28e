import contextlib
import re

import pytest
from helpers import ROOT

from style.web.routes import ROUTES
from style.web.routes.requests import MAX_JSON_BYTES, MAX_UPLOAD_BYTES


def test_every_route_needs_the_token(studio):
    for route in ROUTES:
        path, method = re.sub(r"\{\w+\}", "x", route.path), min(route.methods)
        for query in ("", "?token=", "?token=wrong", "?token=%C3%A9", f"?token={studio.token[:-1]}"):
            reply = studio.raw(method, path + query)
            assert reply.status == 401 and "printed" in reply.error, route
    assert studio.raw("GET", f"/api/styles?token={studio.token}").status == 200


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Host", ["site.example", "site.example:{port}", "127.0.0.1.site.example:{port}", "127.0.0.1:1", ""]),
        ("Origin", ["http://site.example", "null", "http://127.0.0.1:1", "https://127.0.0.1:{port}"]),
    ],
)
def test_another_site_is_refused_even_with_the_token(studio, header, values):
    for value in values:
        for method, path in (("PUT", "/api/settings"), ("GET", "/")):
            headers = {header: value.format(port=studio.port)}
            assert studio.raw(method, f"{path}?token={studio.token}", b'{"a": 1}', headers).status == 403
    assert studio("GET", "/state").json["settings"] == {}


def test_localhost_is_the_same_site(studio):
    headers = {"Host": f"localhost:{studio.port}", "Origin": f"http://localhost:{studio.port}"}
    assert studio.raw("GET", f"/api/job?token={studio.token}", headers=headers).status == 200


def test_each_start_has_its_own_token(serve):
    first, second = serve(), serve()
    assert len(first.token) >= 32
    assert second.raw("GET", f"/api/job?token={first.token}").status == 401


def test_the_page_is_served_without_a_token_and_nothing_beside_it(studio):
    page = ROOT / "style" / "web" / "page"
    kinds = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
    for path in page.rglob("*.*"):
        reply = studio.raw("GET", f"/{path.relative_to(page).as_posix()}")
        assert reply.body == path.read_bytes()
        assert reply.headers["Content-Type"].startswith(kinds.get(path.suffix, ""))
        assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
        assert "Access-Control-Allow-Origin" not in reply.headers
    for path in ("/../guard.py", "/%2e%2e/guard.py", "/..%5cguard.py", "//api/state"):
        assert studio.raw("GET", path).status == 404


def test_too_large_an_upload_is_refused_before_it_is_sent(studio):
    for route in ("uploads", "paintings", "paint"):
        with contextlib.closing(studio.connect()) as connection:
            connection.putrequest("POST", f"/api/{route}?token={studio.token}")
            connection.putheader("Content-Length", str(MAX_UPLOAD_BYTES + 1))
            connection.endheaders()
            response = connection.getresponse()
            assert response.status == 413 and b"4 GB" in response.read()


def test_a_body_without_a_length_has_the_same_limit(studio):
    assert "larger than" in studio("PUT", "/settings", iter([b" " * (MAX_JSON_BYTES + 1)]), status=413).error


def test_a_body_that_is_no_json_object_is_refused(studio):
    for body in (b"[]", b"{", b"\xff\xfe\xfd", b"[" * 50_000, b'{"strength": NaN}'):
        assert "JSON object" in studio("PUT", "/settings", body, status=400).error


def test_a_name_is_never_a_path(studio, photo, tiny_model, tmp_path):
    for name in ("../../../out.jpg", "..\\..\\..\\out.jpg", "nul.jpg", "a:b?.jpg", "x" * 400):
        assert studio("POST", "/uploads", photo, name=name).json["name"] == name
    assert "cannot be a style's name" in studio("POST", "/styles/import", tiny_model, name="../out", status=400).error
    assert not list(tmp_path.rglob("out*"))
