"""The ranks of an mpiexec job, through ChainerMN. Without mpiexec it is a cluster of one."""

from typing import Any, TypeVar

import chainer

from style.model.lowering import Array
from style.system.mpi import rank_and_count

Value = TypeVar("Value")


class Cluster:
    def __init__(self) -> None:
        self.rank, self.size = rank_and_count()
        self._communicator: Any = None
        if self.size > 1:
            import chainermn

            self._communicator = chainermn.create_communicator("naive")

    def mean(self, vector: Array) -> Array:
        """It travels through the host, which works with every MPI build; a whole gradient is a few megabytes."""
        if self.size == 1:
            return vector
        total = self._communicator.allreduce(chainer.cuda.to_cpu(vector))
        return chainer.backend.get_array_module(vector).asarray(total / self.size)

    def broadcast(self, value: Value) -> Value:
        """Rank 0's value, on every rank."""
        return value if self.size == 1 else self._communicator.mpi_comm.bcast(value)
