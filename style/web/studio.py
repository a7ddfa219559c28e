"""Everything that one running studio holds."""

from pathlib import Path

import anyio

from style.web.job import Jobs
from style.web.previews import Previews
from style.web.sources import Sources


class Studio:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sources, self.previews, self.jobs = Sources(folder / "sources"), Previews(), Jobs(folder)
        self.style_files: list[tuple] = []  # as last listed, to notice a change
        # How many requests of each kind may work at once. A slow kind does not hold up a quick one.
        counts = {"open": 1, "preview": 1, "thumbnail": 2, "full size": 1}
        self.limits = {kind: anyio.Semaphore(count) for kind, count in counts.items()}
