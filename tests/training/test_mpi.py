"""Commands under mpiexec."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    finish,
    start,
)

from style.training import snapshot

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent)


def state(name):
    return snapshot.read(Path(f"models/{name}.training/snapshot.npz")).arrays


def two_ranks(*arguments, before=""):
    if not MPIEXEC:
        pytest.skip("needs mpi4py and mpich: uv run --group ci pytest")
    launcher = MPIEXEC, "-launcher", "fork", "-iface", "lo", "-n", "2"
    return finish(
        start(*arguments, launcher=launcher, before=before, UCX_TLS="self,sm", FI_PROVIDER="tcp", FI_TCP_IFACE="lo")
    )


def test_two_ranks_equal_one_with_the_doubled_batch_and_resume(cli, training):
    status, printed = two_ranks(*training, "--steps", 4, "-c", 2, "-o", "first")
    assert (status, printed.count("Paint with")) == (0, 1)
    assert (
        "Resuming at step 2"
        in two_ranks(*training, "--steps", 4, "-o", "two", "-r", "models/first.training/step-2.state")[1]
    )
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
import os, style.nn, style.training.losses.perceptual
def fail(x): raise MemoryError
if os.environ["PMI_RANK"] == "1": style.training.losses.perceptual.variation = fail
"""
    status, printed = two_ranks(*training, "--steps", 999, before=sabotage)
    assert status != 0
    assert "out of memory" in printed
    assert not Path("models/painting.model").exists()


def test_a_rank_without_its_gpu_ends_the_job(training):
    status, printed = two_ranks(*training, before="import os; sys.argv += ['-g', '99'] * int(os.environ['PMI_RANK'])")
    assert status != 0
    assert re.search("error: .*(GPU|NVIDIA|CUDA)", printed)


def test_two_ranks_share_a_folder(photos):
    status, printed = two_ranks("generate", photos)
    assert (status, printed.count("Painted 3"), len(list(Path("out").glob("*.jpg")))) == (0, 2, 6)
