from dataclasses import replace

import ncnn
import numpy as np
import pytest
from helpers import largest_difference, load, random_model, sample
from stock_network import StockNetwork

from style import engines
from style.engines import feature_maps, ncnn_engine
from style.engines.window import Window
from style.images.metrics import psnr
from style.model import architecture
from style.model import file as modelfile
from style.model.patterns import with_pattern
from style.model.statistics import Region
from style.nn.network import random_weights
from style.system.threads import thread_pool
from style.weights import catalog

# An engine is given the pattern as pixels, so it cannot tell apart networks that differ only in that.
NETWORKS = list({architecture.build(name).layers: name for name in architecture.NAMES}.values())


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(ncnn_engine, "FAST_BFLOAT16", False)
    monkeypatch.setenv("CHAINER_STYLE_INT8", "0")


def pixels_for(model, rows, columns, seed=0):
    described = model.architecture
    shape = rows * described.multiple, columns * described.multiple, described.channels
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("generation", [name for name in architecture.NAMES if name not in architecture.BRUSHES])
def test_upstream_networks_match_stock_links(engine, generation):
    model = random_model(generation)
    pixels = pixels_for(model, 7, 9)
    expected = StockNetwork(generation, model.weights)(pixels.transpose(2, 0, 1)[None].astype(np.float32)).array
    assert expected.std() > 20
    assert (
        largest_difference(engines.create(model, engine)(pixels)[0], expected[0].transpose(1, 2, 0).astype("u1")) <= 1
    )


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize(
    ("engine", "seed"), [("ncnn", 0), ("ncnn", 1), ("ncnn", 2), ("vulkan", 0)], indirect=["engine"]
)
def test_each_photos_own_statistics_match_chainer(engine, name, seed, monkeypatch):
    random, model = np.random.default_rng(seed), random_model(name, seed)
    monkeypatch.setattr(ncnn_engine, "BAND_ELEMENTS", int(10 ** random.uniform(3, 6)))
    rows, columns = random.integers(4, 30), random.integers(4, 9)
    pixels, counted = pixels_for(model, rows, columns, seed), random.random((rows, columns)) < 0.7
    reference, other_engine = engines.create(model, "chainer"), engines.create(model, engine)
    other = reference(pixels_for(model, 8, 8, 99))[1]
    bias = {key: random.uniform(-0.02, 0.1, each.shape).astype("f") for key, each in other.items()}
    for options in ((None, None), (other, None), (None, Region(counted)), (None, Region(counted, 0.9, bias))):
        with thread_pool(1 + seed):
            (expected, expected_statistics), (found, statistics) = (
                reference(pixels, *options),
                other_engine(pixels, *options),
            )
        assert largest_difference(found, expected) <= 1
        assert statistics.keys() == expected_statistics.keys()
        for key, moments in statistics.items():
            np.testing.assert_allclose(moments, expected_statistics[key], rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("name", NETWORKS)
def test_stored_statistics_paint_as_given_ones_and_nothing_is_measured(engine, name):
    plain = random_model(name)
    reference, pixels = engines.create(plain, "chainer"), pixels_for(plain, 5, 7)
    stored = reference(pixels_for(plain, 8, 8, 99))[1]
    with thread_pool(2):
        painted, measured = engines.create(replace(plain, statistics=stored), engine)(pixels)
    assert measured == {}
    in_float16 = engine == "vulkan" and plain.architecture.low_precision
    assert largest_difference(painted, reference(pixels, stored)[0]) <= (3 if in_float16 else 1)


@pytest.mark.parametrize("width", [1, 2, 5, 12, 20])
@pytest.mark.parametrize("stored", [False, True])
def test_networks_of_any_width_paint(width, stored):
    described = architecture.build("brush", {"width": width, "coarse_blocks": 1 + width % 2, "fine_blocks": 1})
    model = modelfile.Model(described, random_weights(described, 0))
    pixels = pixels_for(model, 4, 5)
    expected, statistics = engines.create(model, "chainer")(pixels)
    painted = engines.create(replace(model, statistics=statistics if stored else None))(pixels)[0]
    assert largest_difference(painted, expected) <= 1


def test_a_picture_that_does_not_fit_is_a_memory_error_and_the_next_one_paints(monkeypatch):
    model = random_model("brush")
    run, pixels = engines.create(model), pixels_for(model, 2, 2)
    expected = run(pixels)[0]
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(ncnn.Extractor, "extract", lambda *_: -100)
        run(pixels)
    assert largest_difference(run(pixels)[0], expected) == 0


@pytest.mark.parametrize("name", catalog.NAMES)
def test_bfloat16_leaves_each_bundled_style_as_it_is(name, monkeypatch):
    model = modelfile.read(catalog.path_of(name))
    pixels = with_pattern(np.asarray(sample("dogs", 160).resize((152, 104))), model.pattern)
    expected = engines.create(model)(pixels)[0]
    monkeypatch.setattr(ncnn_engine, "FAST_BFLOAT16", True)
    monkeypatch.setattr(ncnn_engine, "BAND_ELEMENTS", 20_000)
    assert 50 < psnr(engines.create(model)(pixels)[0], expected) < 90


def test_upstreams_networks_stay_in_float32(monkeypatch):
    model = random_model("upstream")
    pixels = pixels_for(model, 6, 6)
    expected = engines.create(model)(pixels)
    monkeypatch.setattr(ncnn_engine, "FAST_BFLOAT16", True)
    np.testing.assert_equal(engines.create(model)(pixels), expected)


@pytest.mark.parametrize("pack", [1, 4])
def test_narrower_simd_layouts_give_the_same_picture(pack, monkeypatch):
    model = random_model("brush")
    pixels = pixels_for(model, 5, 6)
    expected = engines.create(model)(pixels)[0]
    monkeypatch.setattr(feature_maps, "_widest_pack", lambda: pack)
    assert largest_difference(engines.create(model)(pixels)[0], expected) <= 1


def test_a_window_stands_for_its_pixels(engine):
    model, random = random_model("brush-quilt"), np.random.default_rng(0)
    photo, rows, columns = random.integers(0, 256, (9, 14, 3), np.uint8), random.integers(0, 9, 16), np.arange(24) % 14
    run, pixels = engines.create(model, engine), with_pattern(photo[rows][:, columns], model.pattern, -5, 77)
    found = run(Window(photo, rows, columns, (-5, 77), np.s_[3:12, 4:]))[0]
    assert largest_difference(found, run(pixels)[0][3:12, 4:]) == 0


def test_flat_input_gives_no_checkerboard_or_border():
    model = random_model("brush")
    engine = engines.create(model)
    painted = engine(np.full((64, 64, 4), 90, np.uint8), engine(pixels_for(model, 8, 8))[1])[0]
    assert np.ptp(painted.reshape(-1, 3), axis=0).max() <= 1


@pytest.mark.parametrize(
    ("picture", "flags"),
    [
        ("defaults", ""),
        ("raw", "--padding 0 --median_filter 0"),
        ("keep-colors", "--keep_colors"),
        ("early", "--arch upstream-early --padding 0 --median_filter 0"),
    ],
)
def test_upstreams_own_pictures(cli, reference, engine, picture, flags):
    if engine == "vulkan" and picture != "raw":
        pytest.skip("slow on a software device, and what differs from the raw picture is not the engine's work")
    folder = reference / "upstream-reference"
    model = folder / "composition.model"
    cli("generate", folder / "input.png", "-m", model, "-o", "o.png", "--engine", engine, *flags.split())
    assert psnr(load("o.png"), load(folder / f"expected-{picture}.png")) >= 45


def test_channels_silent_in_the_counted_part_do_not_blow_up(engine):
    model = random_model("upstream-early")
    pixels, counted = pixels_for(model, 24, 24), np.zeros((24, 24), bool)
    pixels[:64, :64], counted[4:12, 4:12] = 120, True
    run = engines.create(model, engine)
    whole, part = run(pixels)[1], run(pixels, None, Region(counted))[1]
    assert (part["b1"][1] >= 0.99 * Region.floor * whole["b1"][1]).all()
    assert all(part[name][1].mean() < 100 * whole[name][1].mean() for name in whole)
