"""How many cores this process may really use."""

import math
import os
from pathlib import Path


def _container_quota(root: Path = Path("/sys/fs/cgroup")) -> float:
    """The cgroup's CPU limit in cores, or infinity."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((root / name).read_text() for name in files).split())
        except (OSError, ValueError):  # no such cgroup version, or "max"
            continue
        if quota > 0:
            return quota / period
    return math.inf


def usable_cores() -> int:
    """Cores left after affinity and container limits, divided among the MPI ranks of this machine."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ranks = int(os.environ.get("MPI_LOCALNRANKS") or os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE") or 1)
    return max(1, min(cores, math.ceil(min(os.cpu_count() or cores, _container_quota()) / ranks)))
