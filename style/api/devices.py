"""Finds out which devices work, and how fast they are."""

from collections.abc import Callable, Sequence
from typing import Any

from style.errors import StyleError, named
from style.options.device import devices
from style.progress import Progress, Reporter


def check_devices(
    device: int | str | Sequence[int] | None = None,
    *,
    measure: bool = True,
    progress: Callable[[Progress], object] | None = None,
) -> dict[str, Any]:
    """Checks the CPU and then the GPUs that `device` names, by default all of them, up to the first failure.

    Returns the record that `doctor --json` prints: "ok", "checks", "devices" (the "index" and "name" of each that
    works; the CPU is -1) and "photos_per_minute", which is empty without `measure`. A failed check raises nothing.
    """
    try:
        chosen = None if device is None else devices(device)
    except ValueError as error:
        raise StyleError(f"{named('device')} must be {error}, not {device!r}.", "device") from None
    from style.doctor import Doctor  # slow to import, and painting does not need it

    return Doctor(Reporter(progress)).examine(chosen, measure)
