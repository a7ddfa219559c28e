"""The training step on a real or simulated GPU, so tensors stay tiny."""

import gc
from pathlib import Path

import chainer
import numpy as np
import pytest
from helpers import load, narrow_weights, scene
from simulator.probes import card, cuda_calls

from style.images.metrics import psnr
from style.model import architecture
from style.model.file import Model
from style.nn import graph
from style.nn.network import random_weights
from style.nn.pooling import MaxPool
from style.system import devices
from style.training.chain import TrainChain
from style.training.data import JITTER
from style.training.distributed import Cluster
from style.training.losses.objective import LossScales, Objective
from style.training.losses.weights import tuning
from style.training.statistics import measure_statistics
from style.training.updater import StyleUpdater

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def no_earlier_failure(monkeypatch):
    monkeypatch.setattr(graph, "_failures", [])


@pytest.fixture
def last_gpu():
    return f"@cupy:{devices.device_count() - 1}"


def updater_on(
    device,
    name="brush-flow",
    loss_network="vgg16",
    muon=True,
    scales=None,
    cluster=None,
    batch=1,
    stored=False,
    **parts,
):
    device, tiny = (
        chainer.get_device(device),
        architecture.build(name, {"width": 8, "coarse_blocks": 1, "fine_blocks": 1}),
    )
    with chainer.using_device(device):
        painting = device.send(np.asarray(scene(32, 32)))
        objective = Objective(
            tuning(loss_network, tiny.gated), narrow_weights(loss_network), painting, scales or LossScales()
        )
    statistics = (
        {norm: np.full((2, size), [[0.1], [1.5]], "f") for norm, size in tiny.norms.items()} if stored else None
    )
    model, guide = (Model(tiny, random_weights(tiny, seed), statistics=statistics, **parts) for seed in (0, 1))
    chain = TrainChain(model, objective, guide if tiny.gated else None)
    updater = StyleUpdater([chain], cluster or Cluster(), 0.01, 0, muon)
    crops = np.random.default_rng(0).integers(0, 256, (8, 32 + JITTER, 32 + JITTER, tiny.channels), np.uint8)
    updater.begin(chainer.iterators.SerialIterator(list(crops), batch, shuffle=False), lambda _: 0)
    return updater


def trained(updater, steps):
    """The snapshot's arrays after these steps, in which the rate, the averaging share and the offset all change."""
    for _ in range(steps):
        updater.update()
        gc.collect()  # a graph must not depend on garbage
    serializer = chainer.serializers.DictionarySerializer()
    serializer.save(updater)
    return {
        key: np.array(value) for key, value in serializer.target.items() if key != "seconds" and value.dtype != object
    }


def distance(found, expected, start, end=""):
    """Relative, over all arrays whose keys start and end so."""
    keys = [key for key in expected if key.startswith(start) and key.endswith(end)]
    ours, theirs = (np.concatenate([state[key].ravel() for key in keys]) for state in (found, expected))
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def test_replayed_steps_equal_plain_steps(last_gpu):
    states, replays = [], []
    for updater in [updater_on(last_gpu) for _ in range(2)]:
        updater.copying_steps = 2
        states.append(trained(updater, 5))
        replays.append(updater.replicas[0].stream.replays)
        graph._failures.append("switched off")
    assert replays == [6, 0]
    np.testing.assert_equal(*states)


def test_training_leaves_nothing_on_the_device():
    with card(arithmetic=False) as device:
        held = []
        for _ in range(2):  # the first also makes tables that all runs share
            updater = updater_on("@cupy:0")
            updater.copying_steps = 1
            trained(updater, 3)
            updater.finalize()
            del updater
            gc.collect()
            graph.free_idle_memory(0)
            held.append(device.held())
    assert held[1] == held[0] < 1 << 20


def test_a_step_takes_few_calls_from_python():
    updater = updater_on("@cupy:0")
    trained(updater, 2)
    replayed = cuda_calls(updater.update)
    assert replayed["replay"] == 2
    assert replayed.total() <= 14  # docs/gpu.md


@pytest.mark.parametrize(
    "options",
    [{"name": "brush-swirl", "loss_network": "resnet50"}, {"muon": False, "batch": 2, "stored": True}],
    ids=["muon", "adam"],
)
def test_steps_match_the_cpu(options, last_gpu):
    start = trained(updater_on("@numpy", **options), 0)
    on_cpu, on_gpu = (trained(updater_on(device, **options), 2) for device in ("@numpy", last_gpu))
    assert on_gpu.keys() == on_cpu.keys()
    assert all(on_gpu[key] == count for key, count in on_cpu.items() if key.endswith("/t"))
    for part in (("optimizer/", "/m"), ("optimizer/", "/v"), ("student/objective",)):
        assert distance(on_gpu, on_cpu, *part) < 0.05  # float16 and TF32 keep 10 bits
    moved = [
        {key: state[key] - start[key] for key in start if key.endswith(("/W", "/gamma"))} for state in (on_gpu, on_cpu)
    ]
    for part in (("student/", "/W"), ("student/", "/gamma"), ("student/", "d3/W"), ("average/",)):
        assert distance(*moved, *part) < 0.2  # both rules magnify the weakest parts of a gradient


def test_a_step_that_overflows_float16_is_taken_again_in_float32(last_gpu):
    with np.errstate(all="ignore"):
        on_cpu, on_gpu = (trained(updater_on(each, scales=LossScales(content=1e9)), 1) for each in ("@numpy", last_gpu))
    assert distance(on_gpu, on_cpu, "optimizer/", "/m") < 0.05


def test_ranks_step_by_their_mean_gradient(last_gpu):
    class Opposed(Cluster):
        """The other rank's gradient is -3 times ours."""

        def __init__(self):
            self.rank, self.size, self.broadcast = 0, 2, lambda find: find()

        def mean(self, vector):
            return -vector

    alone, opposed = trained(updater_on("@numpy"), 1), trained(updater_on(last_gpu, cluster=Opposed()), 1)
    assert distance({key: -value for key, value in opposed.items()}, alone, "optimizer/", "/m") < 0.05


@pytest.mark.parametrize("shape", [(2, 5, 4, 3), (1, 1, 7, 2)])
def test_max_pool_matches_the_cpu(shape):
    x, results = np.random.default_rng(0).integers(0, 6, shape).astype("f"), []
    for device in map(chainer.get_device, ("@numpy", "@cupy:0")):
        variable = chainer.Variable(device.send(x))
        y = MaxPool()(variable)
        y.grad = y.array + 1
        y.backward()
        results.append([chainer.cuda.to_cpu(array) for array in (y.array, variable.grad)])
    np.testing.assert_equal(*results)


def test_two_devices_equal_one_with_the_doubled_batch_and_resume(cli, training, monkeypatch):
    if devices.device_count() < 2:
        pytest.skip("needs two GPUs")
    monkeypatch.setattr("style.training.run.Run.held_out_loss", lambda *_: 1.0)
    cli(*training, "--steps", 2, "-b", 2, "-o", "one")
    cli(*training, "--steps", 2, "-b", 1, "-g", "0,1", "-o", "two", "-c", 1)
    cli(*training, "--steps", 2, "-b", 1, "-g", "1,0", "-o", "resumed", "-r", "models/two.training/step-1.state")
    one, two, resumed = (np.load(f"models/{name}.training/snapshot.npz") for name in ("one", "two", "resumed"))
    for found in (two, resumed):
        for key in ("optimizer/network/c2/W/m", "student/objective/palette"):
            assert distance(found, one, f"updater/{key}") < 0.05
    assert graph.failure() is None


def test_training_and_its_preview_on_the_second_device(cli, training, monkeypatch, real):
    real("preview")
    if devices.device_count() < 2:
        pytest.skip("needs two GPUs")
    monkeypatch.setattr("style.training.monitor.PREVIEW_SIDE", 16)
    scene(16, 16).save("preview.png")
    cli(*training, "--steps", 1, "-b", 1, "-g", 1, "-o", "second", "--preview", "preview.png")
    cli("generate", "preview.png", "-m", "models/second.model", "-o", "cpu.jpg")
    (preview,) = Path("models/second.training/previews").iterdir()
    assert psnr(load(preview), load("cpu.jpg")) > 30


def test_a_print_with_its_table_stores_statistics_in_mid_run_as_on_the_cpu():
    random, states = np.random.default_rng(0), []
    table = random.integers(0, 256, (2, 2, 2, 3), np.uint8)
    crops = list(random.integers(0, 256, (1, 32, 32, 7), np.uint8))
    for device in ("@numpy", "@cupy:0"):
        updater = updater_on(device, palette=table, medium="flat")
        trained(updater, 1)
        updater.network.store_statistics(measure_statistics(updater.network, crops))
        states.append(trained(updater, 2))
    on_cpu, on_gpu = states
    assert updater.replicas[0].stream.replays
    assert all(on_gpu[key] == count for key, count in on_cpu.items() if key.endswith("/t"))
    for part in (("student/", "/moments"), ("optimizer/", "/m")):
        assert distance(on_gpu, on_cpu, *part) < 0.05
