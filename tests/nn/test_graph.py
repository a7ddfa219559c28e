"""Streams, graphs and their matrix products, on a real or simulated GPU."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from simulator.probes import card

from style.nn import graph
from style.nn.blas import matmul
from style.nn.graph import Stream

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def no_earlier_failure(monkeypatch):
    monkeypatch.setattr(graph, "_failures", [])


def squared(x):
    return [matmul(x, x.T) + 1]


def numbers(*shape, seed=0, dtype="f"):
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


@pytest.mark.parametrize("seed", range(20))
def test_products_of_any_layout(seed):
    random = np.random.default_rng(seed)
    stack, (m, k, n) = [2] * (seed % 2), random.integers(1, 4, 3).tolist()

    def operand(rows, columns):
        """An array, and a way to view it as (rows, columns): turned or not, with gaps or not."""
        turned, step = random.random() < 0.5, int(random.choice([1, 1, 2]))
        rows, columns = (columns, rows) if turned else (rows, columns)
        whole = numbers(*stack, rows + 1, step * columns + seed % 3, seed=seed + rows, dtype="fe"[seed % 4 // 2])
        return whole, lambda x: x[..., 1:, : step * columns : step].swapaxes(-1, -1 - turned)

    (a, left), (b, right) = operand(m, k), operand(k, n)
    (found,) = Stream(0).run("", lambda a, b: [matmul(left(a), right(b))], [a, b])
    np.testing.assert_array_equal(found, left(a) @ right(b))


def test_a_shape_is_captured_when_it_comes_again_and_replays_see_new_input():
    stream, calls = Stream(0), []

    def work(x):
        calls.append(x.shape[0])
        return squared(x)

    for seed, rows in enumerate((2, 3, 2, 4, 2, 3, 2, 3)):
        x = numbers(rows, 5, seed=seed)
        np.testing.assert_array_equal(stream.run("", work, [x])[0], x @ x.T + 1)
    assert (calls, stream.replays) == ([2, 3, 2, 4, 3], 5)


def test_clearing_gives_the_memory_back_to_the_device():
    stream = Stream(0)
    with card() as device:
        for _ in range(3):
            stream.run("", squared, [numbers(100, 2)])
            assert device.held() > 80_000
            stream.clear()
            assert (device.held(), device.pinned()) == (0, 0)


def test_memory_and_graphs_are_bounded(monkeypatch):
    stream = Stream(0, memory_limit=20_000)
    with card() as device:
        for rows in (60, *range(8, 64, 4)):
            for _ in range(2):
                stream.run("", squared, [numbers(rows, 2)])
                assert device.held() <= 20_000
    monkeypatch.setattr(graph, "MOST_KEYS", 2)
    stream = Stream(0)
    for key in "abcabc":
        stream.run(key, squared, [numbers(2, 2)])
    assert stream.replays == 0


def test_running_out_of_memory_frees_other_shapes_and_leaves_no_graph_dangling():
    stream = Stream(0)
    with card() as device:
        device.leave_free(16_000)
        for rows in (30, 30, 40, 30, 30) * 3:
            x = numbers(rows, 2)
            np.testing.assert_array_equal(stream.run("", squared, [x])[0], x @ x.T + 1)
        with pytest.raises(MemoryError):
            stream.run("", squared, [numbers(50, 2)])
        assert device.held() == 0
        np.testing.assert_array_equal(stream.run("", squared, [x])[0], x @ x.T + 1)
    assert graph.failure() is None


def test_cudas_own_lack_of_memory_is_a_memory_error():
    import cupy

    def work(_):
        raise cupy.cuda.runtime.CUDARuntimeError(2)  # cudaErrorMemoryAllocation, as from a launch

    with pytest.raises(MemoryError):
        Stream(0).run("", work, [numbers(2, 2)])
    assert graph.failure() is None


def test_a_variable_turns_graphs_off(monkeypatch, caplog):
    monkeypatch.setenv("CHAINER_STYLE_CUDA_GRAPHS", "0")
    stream, x = Stream(0), numbers(2, 3)
    for _ in range(3):
        np.testing.assert_array_equal(stream.run("", squared, [x])[0], x @ x.T + 1)
    assert (stream.replays, caplog.messages) == (0, [])


@pytest.mark.parametrize("cause", ["no nvmath", "CuPy refuses", "CUDA refuses", "a launch fails"])
def test_without_graphs_work_goes_on_after_one_note(cause, monkeypatch, caplog):
    import cupy

    def work(x):
        if cause == "CuPy refuses":
            x.get()
        elif cause == "CUDA refuses":
            cupy.cuda.get_current_stream().synchronize()
        return squared(x)

    def failing_launch(_):
        raise cupy.cuda.runtime.CUDARuntimeError(910)  # cudaErrorGraphExecUpdateFailure

    if cause == "no nvmath":
        monkeypatch.setitem(sys.modules, "nvmath.bindings", None)
    elif cause == "a launch fails":
        monkeypatch.setattr(Stream, "_capture", lambda *_: SimpleNamespace(launch=failing_launch))
    for stream in (Stream(0), Stream(0)):
        for seed in range(3):
            x = numbers(2, 3, seed=seed)
            np.testing.assert_array_equal(stream.run("", work, [x])[0], x @ x.T + 1)
        assert stream.replays == 0
    (note,) = caplog.messages
    assert "without CUDA graphs" in note
