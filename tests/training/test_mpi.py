"""Commands under mpiexec."""

import re
from pathlib import Path

import numpy as np
from helpers import two_ranks
from training.quick import IN_A_PROCESS

from style.training import snapshot


def state(name):
    return snapshot.read(Path(f"models/{name}.training/snapshot.npz")).arrays


def test_two_ranks_equal_one_with_the_doubled_batch_and_resume(cli, training):
    status, printed = two_ranks(*training, "--steps", 4, "-c", 2, "-o", "first", before=IN_A_PROCESS)
    assert (status, printed.count("Paint with")) == (0, 1)
    resume = "-r", "models/first.training/step-2.state"
    assert "Resuming at step 2" in two_ranks(*training, "--steps", 4, "-o", "two", *resume, before=IN_A_PROCESS)[1]
    cli(*training, "--steps", 4, "-b", 2, "-o", "one")
    for key in (
        "optimizer/network/c2/W/m",
        "optimizer/network/d3/W/v",
        "student/objective/palette",
        "samples",
        "student/network/d2n/moments",
    ):
        one, two = (state(name)[f"updater/{key}"] for name in ("one", "two"))
        assert np.linalg.norm(one - two) < 0.01 * np.linalg.norm(one)


def test_a_failing_rank_ends_the_job(training):
    sabotage = """
import os, style.nn, style.training.losses.objective
def fail(x): raise MemoryError
if os.environ["PMI_RANK"] == "1": style.training.losses.objective.variation_loss = fail
"""
    status, printed = two_ranks(*training, "--steps", 999, before=IN_A_PROCESS + sabotage)
    assert status != 0
    assert "out of memory" in printed
    assert not Path("models/painting.model").exists()


def test_a_rank_without_its_gpu_ends_the_job(training):
    status, printed = two_ranks(*training, before="import os; sys.argv += ['-g', '99'] * int(os.environ['PMI_RANK'])")
    assert status != 0
    assert re.search("error: .*(GPU|NVIDIA|CUDA)", printed)
