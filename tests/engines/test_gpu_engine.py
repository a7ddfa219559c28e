"""Runs on a real GPU, or on a simulated one, so tensors stay tiny. Tests that need more skip with a reason."""

import contextlib
import gc
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import chainer
import numpy as np
import pytest
from helpers import largest_difference, load, random_model, sample, scene
from simulator.probes import card, cuda_calls

from style import doctor, engines
from style.api.devices import check_devices
from style.engines import gpu_engine
from style.engines.gpu_engine import borrowed_stream
from style.engines.window import Window
from style.images.metrics import psnr
from style.model import architecture
from style.model import file as modelfile
from style.model.statistics import Region
from style.model.steering import TURNS
from style.nn import filters, graph, kernels, windows
from style.nn.network import random_weights
from style.nn.normalization import normalize
from style.options import Device, StyleOptions
from style.pipeline.stylizer import Stylizer
from style.system import devices

pytestmark = pytest.mark.gpu
PLAIN = architecture.Layer("x", 3, 3, 1)  # has no activation


@pytest.fixture
def cupy():
    import cupy

    return cupy


@pytest.fixture
def real_gpu(cupy):
    if cupy.cuda.runtime.memGetInfo()[0] < 12 * 2**30:
        pytest.skip("needs a real GPU with 12 GB free")


@pytest.fixture
def two_gpus():
    if devices.device_count() < 2:
        pytest.skip("needs two GPUs")


def with_statistics(model):
    pixels = np.random.default_rng(1).integers(0, 256, (32, 32, model.architecture.channels), np.uint8)
    return replace(model, statistics=engines.create(replace(model, statistics=None))(pixels)[1])


def narrow_model(name):
    tiny = architecture.build(name, {"width": 8, "coarse_blocks": 1, "fine_blocks": 1})
    random = np.random.default_rng(0)
    weights = {
        key: each + random.normal(0, 0.02, each.shape).astype("f") for key, each in random_weights(tiny, 0).items()
    }
    return modelfile.Model(tiny, weights, quilt=random.integers(0, 256, (10, 10, 4), np.uint8) if tiny.gated else None)


@pytest.mark.parametrize("name", ["brush", "upstream"])
def test_engine_matches_the_cpu(name, monkeypatch):
    monkeypatch.setattr(filters, "GPU_WORKSPACE", 20_000)
    model = narrow_model(name) if name == "brush" else random_model(name)
    shape = 16, 16, model.architecture.channels
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    counted = np.ones(np.array(shape[:2]) // model.architecture.multiple, bool)
    counted[0] = False
    on_cpu, on_gpu = engines.create(model, "chainer"), engines.create(model, device=Device(0))
    other = on_cpu(pixels[::-1].copy())[1]
    bias = {key: np.full_like(moments, 0.1) for key, moments in other.items()}
    for options in ((None, None), (None, Region(counted, bias=bias)))[: 1 + (name == "brush")]:
        assert psnr(on_gpu(pixels, *options)[0], on_cpu(pixels, *options)[0]) > 40


@pytest.mark.parametrize(("name", "index"), [("brush-flow", 1), ("brush", 0)])
def test_replays_equal_the_plain_run(name, index, request):
    if index:
        request.getfixturevalue("two_gpus")
    model, random = narrow_model(name), np.random.default_rng(0)
    reference, engine = engines.create(model, "chainer"), engines.create(model, device=Device(index))

    def arguments():
        """The same shapes each time, and other values in every array."""
        photo, origin = random.integers(0, 256, (9, 14, 4), np.uint8), tuple(random.integers(-999, 999, 2).tolist())
        photo[..., 3] %= TURNS
        window = Window(photo, random.integers(0, 9, 16), random.integers(0, 14, 24), origin, np.s_[3:12, 4:])
        given = reference(replace(window, photo=photo[::-1]))[1]
        bias = {key: random.random(moments.shape) / 9 for key, moments in given.items()}
        return window, given, Region(random.permutation(6).reshape(2, 3) < random.integers(3, 6), bias=bias)

    with borrowed_stream(index) as stream:
        before = stream.replays
    first = arguments()
    plain = engine(*first)
    for each in (arguments(), arguments()):
        (painted, measured), (expected, statistics) = engine(*each), reference(*each)
        assert psnr(painted, expected) > 40
        for key, moments in statistics.items():
            np.testing.assert_allclose(measured[key], moments, 0.03, 0.03)
    gc.collect()  # a graph must not depend on garbage
    np.testing.assert_equal(engine(*first), plain)
    assert stream.replays == before + 3


def test_stored_statistics_match_the_cpu_in_replays_too():
    model = with_statistics(narrow_model("brush-quilt"))
    reference, engine = engines.create(model, "chainer"), engines.create(model, device=Device(0))
    with borrowed_stream(0) as stream:
        before = stream.replays
    for pixels in np.random.default_rng(0).integers(0, 256, (3, 16, 24, 7), np.uint8):
        painted, measured = engine(pixels)
        assert psnr(painted, reference(pixels)[0]) > 45
        assert measured == {}
    assert stream.replays == before + 2


def test_many_chunks_are_summed_in_two_stages(cupy):
    x = np.random.default_rng(0).normal(3, 2, (2, 48, 48, 3)).astype("f")
    moments = normalize(chainer.Variable(cupy.asarray(x)), cupy.ones(3, "f"), cupy.zeros(3, "f"), PLAIN)[1].get()
    np.testing.assert_allclose(moments, [x.mean((1, 2)), x.var((1, 2))], 1e-4)


def test_a_photo_takes_few_calls_from_python():
    paint, photo = Stylizer(narrow_model("brush-flow"), StyleOptions(padding=4), Device(0)), scene(16, 8)
    first, _, replayed = (cuda_calls(lambda: paint(photo)) for _ in range(3))
    assert first.total() > 50
    assert replayed.total() <= 7  # docs/gpu.md


def test_threads_share_an_engine():
    engine = engines.create(narrow_model("brush"), device=Device(0))
    pictures = list(np.random.default_rng(0).integers(0, 256, (3, 16, 16, 4), np.uint8))
    expected = [engine(pixels)[0] for pixels in pictures]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal([painted for painted, _ in pool.map(engine, pictures * 4)], expected * 4)


def test_commands_paint_on_the_second_device(two_gpus, cli, photos, tiny_model):
    flags = "-m", tiny_model, "--size", 16, "--padding", 4
    frames = [scene(16, 16, seed) for seed in range(3)]
    frames[0].save("clip.png", save_all=True, append_images=frames[1:])
    with borrowed_stream(1) as stream:
        before = stream.replays
    for device, name in ((1, "gpu"), (-1, "cpu")):
        cli("generate", photos / "0.jpg", "-o", f"{name}.png", "-g", device, *flags)
        cli("generate", "clip.png", "-o", f"{name}-clip.png", "-g", device, *flags)
        cli("generate", photos, "-o", name, "-g", device, *flags)
        cli("styles", photos / "0.jpg", "--grid", "--strokes", 1, "-o", f"{name}-grid.png", "-g", device, *flags)
    for output in (".png", "-clip.png", "/5.jpg", "-grid.png"):
        assert psnr(load(f"gpu{output}").convert("RGB"), load(f"cpu{output}").convert("RGB")) > 35
    assert stream.replays > before


@pytest.mark.parametrize("stored", [False, True])
def test_features_too_large_for_float16_still_paint(stored):
    model = narrow_model("brush")
    model.weights["c2/W"] *= 1e5
    model = with_statistics(model) if stored else model
    pixels = np.random.default_rng(0).integers(0, 256, (24, 32, 4), np.uint8)
    assert psnr(engines.create(model, device=Device(0))(pixels)[0], engines.create(model, "chainer")(pixels)[0]) > 40


def test_a_folder_is_shared_between_devices(two_gpus, cli, photos, tiny_model):
    first_line = cli(
        "generate", photos, "-g", "0,1", "-m", tiny_model, "--size", 16, "--padding", 4, "-o", "gpu"
    ).out.splitlines()[0]
    assert "GPU 0" in first_line
    assert "GPU 1" in first_line
    cli("generate", photos, "-m", tiny_model, "--size", 16, "--padding", 4, "-o", "cpu", "--engine", "chainer")
    assert all(psnr(load(f"gpu/{path.name}"), load(f"cpu/{path.name}")) > 35 for path in photos.iterdir())


def test_a_missing_device_is_no_fallback(refused, photos):
    assert "there is no GPU 99" in refused("generate", photos, "-g", 99)
    assert not Path("out").exists()


@pytest.fixture
def quick_doctor(monkeypatch, tiny_model):
    """It works in this process, where the simulator is."""
    for name, value in {"SMALL_PHOTO": 8, "TIMED_PHOTO": 8, "TIMED_SECONDS": 0}.items():
        monkeypatch.setattr(doctor, name, value)
    monkeypatch.setattr(doctor, "_isolated", lambda _, examination, *arguments: examination(*arguments))
    monkeypatch.setattr("style.weights.catalog.find", lambda _: tiny_model)
    monkeypatch.setattr(graph, "_failures", [])


def test_doctor(quick_doctor, cli):
    index = devices.device_count() - 1
    report = json.loads(cli("doctor", "--json", "-g", index).out)
    steps = "photo", "steered photo", "replay", "training", "graphs"
    assert [check["check"] for check in report["checks"]][-5:] == [f"GPU {index} {step}" for step in steps]
    assert list(report["photos_per_minute"]) == ["CPU", f"GPU {index}"]


@pytest.mark.parametrize(
    ("graph_of_task", "finding", "working"),
    [(SimpleNamespace(launch=lambda stream: None), "CHAINER_STYLE_CUDA_GRAPHS=0", [-1]), (None, "slower", [-1, 0])],
)
def test_doctor_notices_a_graph_that_fails(quick_doctor, monkeypatch, graph_of_task, finding, working):
    monkeypatch.setattr(graph.Stream, "_capture", lambda *_: graph_of_task)
    report = check_devices(0, measure=False)
    assert not report["ok"]
    assert finding in report["checks"][-1]["detail"] + report["checks"][-1]["fix"]
    assert [device["index"] for device in report["devices"]] == working


@pytest.fixture
def new_streams():
    """Streams measure the free memory when they are made."""
    gpu_engine._idle_streams.cache_clear()
    yield
    gpu_engine.clear_idle_streams(0)
    gpu_engine._idle_streams.cache_clear()


@pytest.mark.parametrize(("name", "mebibytes"), [("upstream", 3500), ("brush", 1700)])
def test_a_small_card_paints_a_folder_of_mixed_sizes(new_streams, name, mebibytes):
    model = random_model(name)
    with card(arithmetic=False) as device:
        device.leave_free(mebibytes << 20)
        engine = engines.create(model, device=Device(0))
        for turn, size in enumerate([(768, 1024), (1080, 1920), (960, 1280), (1200, 1600)] * 3):
            with contextlib.ExitStack() as busy:  # so that the streams take turns
                for _ in range(turn % gpu_engine.STREAMS):
                    busy.enter_context(borrowed_stream(0))
                engine(np.zeros((*size, model.architecture.channels), np.uint8))
            assert device.held() < 0.6 * (mebibytes << 20)


def test_a_stream_that_runs_out_of_memory_takes_what_the_idle_ones_keep(new_streams):
    engine, pixels = engines.create(narrow_model("brush"), device=Device(0)), np.zeros((256, 256, 4), np.uint8)
    with card(arithmetic=False) as device:
        with borrowed_stream(0):
            engine(pixels)
        device.leave_free(1 << 20)
        assert engine(pixels)[0].shape == (256, 256, 3)


def test_patches_are_read_past_two_to_the_31(cupy):
    """Only the end of the array is touched, so a simulator can run this too."""
    height, width = 2**16 + 2, 2**15
    x = cupy.empty((1, height, width, 1), np.uint8)
    corner = np.arange(9, dtype=np.uint8).reshape(3, 3)
    for row in range(3):
        x[0, height - 3 + row, -3:, 0] = cupy.asarray(corner[row])
    found = windows.patches(x, height - 3, width - 3, 1, 1, 3, 1, False).get()
    assert largest_difference(found, corner.reshape(1, 9)) == 0


def test_a_whole_layer_past_two_to_the_31(real_gpu, cupy):
    rows = cupy.asarray(np.random.default_rng(0).standard_normal((2, 1024, 32)), np.float16)
    x = cupy.tile(rows, (2**15 + 8, 1, 1))[None]
    weights = cupy.asarray(np.random.default_rng(1).standard_normal((3, 3, 32, 32)) / 17, np.float16)
    with chainer.no_backprop_mode():
        x = filters.Filter(weights, 1, 1, True)(x, cupy.ones(32, np.float16))
        y = normalize(chainer.Variable(x), cupy.ones(32, "f"), cupy.zeros(32, "f"), PLAIN)[0].array
    assert y.size > 2**31
    early, late = y[0, 2:4].get().astype(float), y[0, -4:-2].get().astype(float)
    assert largest_difference(early, late) < 0.01
    assert late.std() == pytest.approx(1, abs=0.01)


def test_whole_photos_match_the_cpu(real_gpu, cli):
    sample().resize((2400, 1800)).save("tiled.png")
    for flags in (("-g", 0, "-o", "devices.png"), ("--engine", "chainer", "-o", "cpu.png")):
        cli("generate", "tiled.png", *flags)
    assert psnr(load("devices.png"), load("cpu.png")) > 40


def test_upstreams_picture(real_gpu, cli, reference):
    folder = reference / "upstream-reference"
    cli("generate", folder / "input.png", "-m", folder / "composition.model", "-g", 0, "-o", "o.png")
    assert psnr(load("o.png"), load(folder / "expected-defaults.png")) > 40


def test_every_kernel_compiles_for_the_oldest_and_newest_cards(cupy, monkeypatch):
    from cupy_backends.cuda.libs import nvrtc

    class Generated(Exception):
        pass

    def generated(source, options=(), *_, **__):
        raise Generated(source, options)

    monkeypatch.setattr(cupy.cuda.compiler, "_compile_module_with_cache", generated)
    monkeypatch.setattr(kernels, "_PREAMBLE", kernels._PREAMBLE + "// not compiled before\n")
    for name in kernels.SOURCES:
        kernel = kernels.kernel.__wrapped__(name)
        with pytest.raises(Generated) as caught:
            kernel(*(cupy.empty(1, each.dtype or np.float16) for each in kernel.in_params + kernel.out_params))
        source, options = caught.value.args
        for generation in (75, 120):
            program = nvrtc.createProgram(source, "kernel.cu", [], [])
            nvrtc.compileProgram(program, [*options, f"-arch=sm_{generation}"])
            assert nvrtc.getCUBIN(program)
            nvrtc.destroyProgram(program)
