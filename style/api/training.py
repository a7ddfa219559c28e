"""Trains a style."""

import threading
from typing import Any

from style.errors import PathLike
from style.options import split
from style.options.train import TrainOptions
from style.progress import OnProgress, Reporter
from style.system import devices, mpi
from style.system.extras import require


def train(
    painting: PathLike,
    output: PathLike | None = None,
    *,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Does all that `train` does, and returns the `model` that it wrote, with its `steps` and `minutes`.

    `options` have their flags' names, and -g is `device`. Setting `cancel` writes a snapshot and raises Cancelled;
    the same call carries on.
    """
    (checked,) = split({**options, "style_image": painting, "output": output}, TrainOptions)
    reporter, (rank, ranks) = Reporter(progress, cancel), mpi.rank_and_count()
    if ranks > 1:  # join the job first, so that any failure from here on can end it
        require("mpi4py", "mpi", "training under mpiexec")
        import mpi4py.MPI  # noqa: F401
    names = []
    for device in checked.device:
        if device.is_gpu:
            devices.check_device(device.index)
        names.append(f"{device} ({devices.device_name(device.index)})" if device.is_gpu else str(device))
    from style.training import run

    if rank == 0:
        where = ", ".join(names) + (f" on each of {ranks} ranks" if ranks > 1 else "")
        reporter.info(f"{where}, Chainer, {checked.loss_network} losses")
    return run.train(checked, reporter)
