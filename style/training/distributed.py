"""The ranks of an mpiexec job, through ChainerMN. Without mpiexec it is a cluster of one."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from style.system.mpi import rank_and_count

Value = TypeVar("Value")


class Cluster:
    def __init__(self) -> None:
        self.rank, self.size = rank_and_count()
        self._communicator: Any = None
        if self.size > 1:
            import chainermn

            self._communicator = chainermn.create_communicator("naive")

    def mean(self, vector: np.ndarray) -> np.ndarray:
        """The mean over the ranks. It is on the host, which suits every MPI build: a gradient is a few megabytes."""
        return vector if self.size == 1 else self._communicator.allreduce(vector) / self.size

    def broadcast(self, find: Callable[[], Value]) -> Value:
        """Calls `find` on rank 0, and returns its result on every rank."""
        value = find() if self.rank == 0 else None
        return cast(Value, value if self.size == 1 else self._communicator.mpi_comm.bcast(value))
