import threading

import numpy as np
import pytest

from style.system import threads


@pytest.mark.parametrize(("text", "expected"), [("150000 100000\n", 1.5), ("max 100000\n", np.inf)])
def test_container_quota(tmp_path, text, expected):
    (tmp_path / "cpu.max").write_text(text)
    assert threads._container_quota(tmp_path) == expected


def test_work_keeps_its_order_and_leaves_the_thread_only_in_a_pool():
    def work(item):
        return item, threading.current_thread() is threading.main_thread()

    with threads.thread_pool(3):
        assert threads.parallel_map(work, range(7)) == [(item, False) for item in range(7)]
        with threads.thread_pool(1):
            assert threads.parallel_map(work, range(2)) == [(0, True), (1, True)]
        assert threads.cores() == 3
    assert threads.cores() == 1
