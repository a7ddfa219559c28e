"""Everything that one running studio holds."""

import contextlib
from pathlib import Path
from typing import Any

from style.errors import StyleError
from style.web import store
from style.web.background import Jobs
from style.web.previews import Previews
from style.web.queues import Queue
from style.web.sources import Sources

# How many requests of each kind may work at once. A slow kind does not hold up a quick one.
_WORKERS = {"open": 1, "painting": 1, "preview": 1, "thumbnail": 2, "full size": 1, "devices": 1}


class OtherTab(StyleError):
    """A request came from a tab that is no longer the one in use."""


class Studio:
    def __init__(self, folder: Path) -> None:
        self.folder, self.store, self.previews = folder, store.Store(folder), Previews()
        self.jobs = Jobs(self.store)
        self.sources = Sources(self.store, in_use=self.jobs.input)
        self.queues = {kind: Queue(kind, count) for kind, count in _WORKERS.items()}
        self.settings()  # sets them aside, if need be, before anything can replace them

    def settings(self) -> dict[str, Any]:
        path = self.folder / "settings.json"
        with contextlib.suppress(StyleError):
            return self.store.read(path, dict, path, "your settings") or {}
        return {}

    def claim(self, tab: str) -> None:
        """Makes `tab` the only one that is served. It is noted on disk, so that holds for a second studio too."""
        store.write_bytes(self.folder / "tab", tab.encode())
        self.sources.read()

    def check_tab(self, tab: str | None) -> None:
        """Refuses a tab whose page may be out of date. A program that calls the routes is no tab."""
        with contextlib.suppress(OSError):
            if tab and tab.encode() != (self.folder / "tab").read_bytes():
                raise OtherTab("the studio is open in another tab.", fix="Go on there, or reload this one.")

    def close(self) -> None:
        """Pauses the job, and ends the threads."""
        self.previews.close()
        self.jobs.close()
        for queue in self.queues.values():
            queue.close()
