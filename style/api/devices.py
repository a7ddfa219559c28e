"""Finds out which devices work, and how fast they are."""

from collections.abc import Sequence
from typing import Any

from style.options import ModelOptions, split
from style.progress import OnProgress, Reporter


def check_devices(
    device: int | str | Sequence[int] | None = None,
    *,
    engine: str | None = None,
    measure: bool = True,
    progress: OnProgress | None = None,
) -> dict[str, Any]:
    """Checks the CPU and then the GPUs that `device` and `engine` name, by default all. A failed check raises nothing.

    Returns the record that `doctor --json` prints:

    - "ok": whether every check passed.
    - "checks": each with "check", "ok" and "detail". Its "fix" is a sentence and its "command" a line to run; either
      may be empty. "kind" is as in StyleError.
    - "devices": each that works, with the "index" and "engine" that choose it (the CPU is -1), its "name", its
      "photos_per_minute" (None without `measure`) and whether it is the "fastest".
    - "photos_per_minute": the same speeds, by device.
    """
    (options,) = split({"device": device, "engine": engine}, ModelOptions)
    from style.doctor import examine  # slow to import, and painting does not need it

    return examine(None if device is None else options.device, options.engine, measure, Reporter(progress))
