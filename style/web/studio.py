"""Everything that one running studio holds."""

from pathlib import Path

from style.web.job import Jobs
from style.web.previews import Previews
from style.web.queues import Queue
from style.web.sources import Sources

# How many requests of each kind may work at once. A slow kind does not hold up a quick one.
_WORKERS = {"open": 1, "painting": 1, "preview": 1, "thumbnail": 2, "full size": 1}


class Studio:
    def __init__(self, folder: Path) -> None:
        self.folder, self.previews, self.jobs = folder, Previews(), Jobs(folder)
        self.sources = Sources(folder / "sources", in_use=self.jobs.input)
        self.style_files: list[tuple] = []  # as last listed, to notice a change
        self.queues = {kind: Queue(kind, count) for kind, count in _WORKERS.items()}

    def close(self) -> None:
        """Pauses the job, and ends the threads."""
        self.previews.closing.set()
        self.jobs.close()
        for queue in self.queues.values():
            queue.close()
