"""This process's place in an MPI job, read from the launcher's environment."""

import contextlib
import os
import sys


def rank_and_count() -> tuple[int, int]:
    """(0, 1) outside mpiexec."""
    for rank, count in (("PMI_RANK", "PMI_SIZE"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")):
        if rank in os.environ and count in os.environ:
            return int(os.environ[rank]), int(os.environ[count])
    return 0, 1


def abort(status: int) -> None:
    """Ends the other ranks of a job that this process has joined, which would wait for it for ever."""
    if mpi := sys.modules.get("mpi4py.MPI"):
        with contextlib.suppress(Exception):
            mpi.COMM_WORLD.Abort(status)
