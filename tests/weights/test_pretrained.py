import hashlib
import http.server
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import chainer.functions as F
import huggingface_hub
import numpy as np
import pytest

from style.errors import StyleError
from style.progress import Reporter
from style.training.losses.networks import Vgg16
from style.weights import pretrained


@pytest.fixture
def hub(vgg, monkeypatch):
    """A server on loopback in the hub's place, which holds the stand-in VGG."""
    data = vgg.read_bytes()
    state = SimpleNamespace(data=data, requests=[], cut=None, status=None, ranges=True)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * state.ranges
            state.requests.append((self.path, start))
            self.send_response(state.status or (206 if start else 200))
            self.send_header("Content-Length", 0 if state.status else len(state.data) - start)
            self.end_headers()
            self.wfile.write(b"" if state.status else state.data[start : state.cut])

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda name, _, revision: f"{address}/{name}/{revision}")
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        pinned = replace(pretrained.HUB["vgg16"], size=len(data), sha256=hashlib.sha256(data).hexdigest())
        monkeypatch.setitem(pretrained.HUB, "vgg16", pinned)
        yield state
        server.shutdown()


def kept():
    return [path.name for path in pretrained.cache_folder().iterdir() if path.suffix != ".lock"]


def test_the_pinned_revision_is_fetched_once_and_only_the_needed_layers_stay(hub, vgg):
    events = []
    first, second = pretrained.from_hub("vgg16", Reporter(events.append)), pretrained.from_hub("vgg16")
    assert hub.requests == [("/timm/vgg16.tv_in1k/b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", 0)]
    assert (events[-1].unit, events[-1].share, kept()) == ("MB", 1, ["vgg16-1.npz"])
    assert np.array_equal(first["conv4_3/W"], second["conv4_3/W"])
    np.testing.assert_allclose(first["conv2_1/W"], pretrained.vgg_from_file(vgg)["conv2_1/W"], atol=1e-3)


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_names_the_other_ways_and_carries_on(hub, ranges):
    hub.cut, hub.ranges = 5_500_000, ranges
    with pytest.raises(StyleError, match=r"Check the connection.*vgg.*resnet50"):
        pretrained.from_hub("vgg16")
    hub.cut = None
    assert "conv4_3/W" in pretrained.from_hub("vgg16")
    assert hub.requests[-1][1] == 5_000_000 * ranges


def test_other_weights_are_refused(hub):
    hub.data = hub.data[:-1] + bytes([hub.data[-1] ^ 1])
    with pytest.raises(StyleError, match="wrong SHA-256"):
        pretrained.from_hub("vgg16")
    assert kept() == []


def test_advice_follows_the_cause(hub, monkeypatch):
    hub.status = 404
    with pytest.raises(StyleError, match="answered 404"):
        pretrained.from_hub("vgg16")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(StyleError, match="HF_HUB_OFFLINE"):
        pretrained.from_hub("vgg16")
    Path("file").touch()
    monkeypatch.setenv("CHAINER_STYLE_CACHE", "file/cache")
    with pytest.raises(StyleError, match="Set CHAINER_STYLE_CACHE"):
        pretrained.from_hub("vgg16")


def test_upstreams_vgg_gets_upstreams_preprocessing(vgg):
    stored = pretrained.vgg_from_file(vgg)
    with open("vgg16.model", "wb") as file:
        np.savez(file, **stored)
    pixels = np.random.default_rng(0).integers(0, 256, (1, 6, 6, 3)).astype(np.float32)
    expected = F.relu(F.convolution_2d(pixels.transpose(0, 3, 1, 2) - 120, stored["conv1_1/W"], stored["conv1_1/b"]))
    network = Vgg16(pretrained.vgg_from_file(Path("vgg16.model")), np)
    found = network((pixels - pretrained.MEAN) / pretrained.DEVIATION, ["conv1_1"])["conv1_1"].array
    np.testing.assert_allclose(found[:, 1:-1, 1:-1], expected.array.transpose(0, 2, 3, 1), atol=0.01)
