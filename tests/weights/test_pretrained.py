import hashlib
import http.server
import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import chainer.functions as F
import huggingface_hub.constants
import numpy as np
import pytest
from safetensors.numpy import save

from style.errors import StyleError
from style.progress import Reporter
from style.system.folders import cache_folder
from style.training.losses.networks import Vgg16
from style.weights import pretrained

HAND = r"download https://huggingface.co/timm/vgg16.tv_in1k/resolve/\w+/model.safetensors .* as .*vgg16.safetensors"


def narrow_vgg():
    """A safetensors file with an unused tensor in its middle, the spans around that, and the weights."""
    random, tensors, weights = np.random.default_rng(0), {"features.24.weight": np.zeros(200_000, np.float32)}, {}
    for layer, (index, _, _) in pretrained.VGG_LAYERS.items():
        for ours, theirs, shape in (("W", "weight", (48, 48, 3, 3)), ("b", "bias", 48)):
            values = random.standard_normal(shape).astype(np.float16).astype(np.float32)
            weights[f"{layer}/{ours}"] = tensors[f"features.{index}.{theirs}"] = values
    data = save(tensors)
    header_end = 8 + int.from_bytes(data[:8], "little")
    start, end = (header_end + each for each in json.loads(data[8:header_end])["features.24.weight"]["data_offsets"])
    return data, ((0, start), (end, len(data))), weights


def pin(monkeypatch, name, data, spans):
    digest = hashlib.sha256(b"".join(data[start:end] for start, end in spans)).hexdigest()
    monkeypatch.setitem(pretrained.HUB, name, replace(pretrained.HUB[name], spans=spans, sha256=digest))


@pytest.fixture
def hub(monkeypatch):
    """A server on loopback in the hub's place. It is also a SOCKS proxy that leads only to itself."""
    data, spans, weights = narrow_vgg()
    state = SimpleNamespace(data=data, spans=spans, weights=weights, requests=[], cut=None, status=None, ranges=True)
    state.proxied = 0

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            if self.rfile.peek(1)[:1] == b"\5":
                self.rfile.read(3)
                self.wfile.write(b"\5\0")
                self.wfile.write(b"\5\0" + self.rfile.read(10)[2:])
                state.proxied += 1
            super().handle()

        def do_GET(self):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            state.requests.append((first, last + 1))
            state.path, state.headers = self.path, self.headers
            body = b"" if state.status else state.data[first : last + 1] if state.ranges else state.data
            self.send_response(state.status or (206 if state.ranges else 200))
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body[: state.cut])

        def log_message(self, *_):
            pass

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.place = f"127.0.0.1:{server.server_port}"
        template = f"http://{state.place}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", "hf_example")  # so that a developer's own is not read
        pin(monkeypatch, "vgg16", data, spans)
        huggingface_hub.close_session()  # it reads the proxies when it is made
        yield state
        huggingface_hub.close_session()
        server.shutdown()


def kept():
    return sorted(path.name for path in cache_folder().iterdir() if path.suffix != ".lock")


def check_weights(hub, reporter=None):
    found = pretrained.from_hub("vgg16", reporter)
    assert found.keys() == hub.weights.keys()
    assert all(np.array_equal(found[key], hub.weights[key]) for key in found)


def test_only_the_pinned_bytes_are_fetched_once_even_by_simultaneous_runs(hub):
    events = []
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check_weights, [hub] * 2, [Reporter(events.append)] * 2))
    check_weights(hub)
    assert tuple(hub.requests) == hub.spans
    assert hub.path == "/timm/vgg16.tv_in1k/resolve/b8d8aa2dd860af9233c8c67385a8097fd6c35d3f/model.safetensors"
    assert (hub.headers["Authorization"], hub.headers["Accept-Encoding"]) == ("Bearer hf_example", "identity")
    assert (events[-1].unit, events[-1].share, kept()) == ("MB", 1, ["vgg16-1.npz"])


@pytest.mark.parametrize(("ranges", "requests"), [(True, 3), (False, 2)])
def test_a_broken_download_carries_on_even_if_a_proxy_ignores_ranges(hub, ranges, requests):
    hub.cut, hub.ranges = 300_000, ranges
    with pytest.raises(StyleError, match=f"the connection failed.*{HAND}"):
        pretrained.from_hub("vgg16")
    hub.cut = None
    check_weights(hub)
    assert 0 < hub.requests[1][0] <= 300_000 and len(hub.requests) == requests


@pytest.mark.parametrize(("ranges", "spoil"), [(True, lambda data: data[:-1] + b"!"), (False, lambda _: b"Sign in")])
def test_other_bytes_are_refused_and_do_not_spoil_the_next_try(hub, ranges, spoil):
    good, hub.data, hub.ranges = hub.data, spoil(hub.data), ranges
    with pytest.raises(StyleError, match=f"proxy.*{HAND}"):
        pretrained.from_hub("vgg16")
    hub.data = good
    check_weights(hub)


def test_advice_follows_the_cause(hub, monkeypatch):
    for hub.status, advice in ((404, "Try again later"), (401, "Check .*HF_TOKEN")):
        with pytest.raises(StyleError, match=f"answered {hub.status}. {advice}.*{HAND}"):
            pretrained.from_hub("vgg16")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(StyleError, match=f"HF_HUB_OFFLINE.*{HAND}"):
        pretrained.from_hub("vgg16")
    Path("file").touch()
    monkeypatch.setenv("CHAINER_STYLE_CACHE", "file/cache")
    with pytest.raises(StyleError, match="Set CHAINER_STYLE_CACHE"):
        pretrained.from_hub("vgg16")


def test_a_socks_proxy_is_used_and_the_advice_for_an_unknown_kind_works(hub, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks://me:secret@{hub.place}")
    with pytest.raises(StyleError, match=f"ALL_PROXY.*socks5://.*{HAND}") as caught:
        pretrained.from_hub("vgg16")
    assert "secret" not in str(caught.value)
    monkeypatch.setenv("ALL_PROXY", f"socks5://{hub.place}")
    check_weights(hub)
    assert hub.proxied == len(hub.spans)


def test_a_file_that_is_brought_by_hand_is_checked_used_and_left_alone(hub):
    copy = cache_folder() / "vgg16.safetensors"
    copy.parent.mkdir()
    copy.write_bytes(hub.data[:-9])
    with pytest.raises(StyleError, match=f"is cut off.*{HAND}"):
        pretrained.from_hub("vgg16")
    copy.write_bytes(hub.data)
    check_weights(hub)
    assert (hub.requests, copy.read_bytes()) == ([], hub.data)


def test_a_prediction_uses_the_whole_resnet_that_an_earlier_version_cached(resnet):
    assert pretrained.from_hub("resnet50-shallow").keys() == pretrained.from_hub("resnet50").keys()


def test_the_face_detector_is_fetched_once_and_kept_under_its_own_name(hub, monkeypatch):
    pin(monkeypatch, "yunet", hub.data, ((0, len(hub.data)),))
    assert pretrained.face_detector() == pretrained.face_detector() == hub.data
    assert (len(hub.requests), kept()) == (1, ["face_detection_yunet_2023mar.onnx"])


def test_the_makers_face_detector_has_the_pinned_digest(reference):
    with pytest.raises(StyleError, match=r"save it as .*face_detection_yunet_2023mar\.onnx"):
        pretrained.face_detector()
    copy = shutil.copy(reference / "face-detector" / "face_detection_yunet_2023mar.onnx", cache_folder())
    assert pretrained.face_detector() == Path(copy).read_bytes()


def test_a_file_that_is_not_a_whole_vgg_is_named(vgg, tiny_model):
    Path("cut.safetensors").write_bytes(vgg.read_bytes()[:5000])
    Path("narrow.safetensors").write_bytes(narrow_vgg()[0])
    causes = {
        "gone": "cannot read",
        "cut.safetensors": "cut off",
        tiny_model: "not hold",
        "narrow.safetensors": "wrong",
    }
    for name, cause in causes.items():
        with pytest.raises(StyleError, match=cause):
            pretrained.vgg_from_file(Path(name))


def test_upstreams_vgg_gets_upstreams_preprocessing(vgg):
    stored = pretrained.vgg_from_file(vgg)
    with open("vgg16.model", "wb") as file:
        np.savez(file, **stored)
    pixels = np.random.default_rng(0).integers(0, 256, (1, 6, 6, 3)).astype(np.float32)
    expected = F.relu(F.convolution_2d(pixels.transpose(0, 3, 1, 2) - 120, stored["conv1_1/W"], stored["conv1_1/b"]))
    network = Vgg16(pretrained.vgg_from_file(Path("vgg16.model")), np)
    found = network((pixels - pretrained.MEAN) / pretrained.DEVIATION, ["conv1_1"])["conv1_1"].array
    np.testing.assert_allclose(found[:, 1:-1, 1:-1], expected.array.transpose(0, 2, 3, 1), atol=0.01)
