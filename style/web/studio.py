"""Everything that one running studio holds."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from style.errors import StyleError
from style.web import store
from style.web.background import Jobs
from style.web.previews import Previews
from style.web.sources import Sources
from style.web.wording import Refusal

# How many requests of each kind may work at once. A slow kind does not hold up a quick one.
_WORKERS = {"open": 1, "painting": 1, "preview": 1, "thumbnail": 2, "full size": 1, "devices": 1}


class Studio:
    """Opens the state that is stored in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.store, self.previews = folder, store.Store(folder), Previews()
        self.jobs, self.sources = Jobs(self.store), Sources(self.store)
        with contextlib.suppress(StyleError), self.jobs.owning_folder() as job:  # not beside another studio's job
            self.sources.sweep(in_use=Path(job.arguments.get("inputs", "") if job else ""))
        self.pools = {kind: ThreadPoolExecutor(count, kind) for kind, count in _WORKERS.items()}
        self.turns = {kind: asyncio.Semaphore(count) for kind, count in _WORKERS.items()}
        self._settings_file = folder / "settings.json"
        self.settings()  # sets them aside, if need be, before anything can replace them

    def settings(self) -> dict[str, Any]:
        with contextlib.suppress(StyleError):
            return self.store.read(self._settings_file, dict, self._settings_file, "your settings") or {}
        return {}

    def store_settings(self, settings: dict[str, Any]) -> None:
        store.write_record(self._settings_file, settings)

    def claim(self, tab: str) -> None:
        """Makes `tab` the only one that is served. It is noted on disk, so that holds for a second studio too."""
        store.write_bytes(self.folder / "tab", tab.encode())
        self.sources.read()

    def check_tab(self, tab: str | None) -> None:
        """Refuses a tab whose page may be out of date. A program that calls the routes is no tab."""
        with contextlib.suppress(OSError):
            if tab and tab.encode() != (self.folder / "tab").read_bytes():
                raise Refusal(409, "the studio is open in another tab.", "Go on there, or reload this one.")

    def close(self) -> None:
        """Pauses the job, and ends the threads."""
        self.previews.close()
        self.jobs.close()
        for pool in self.pools.values():
            pool.shutdown(wait=False, cancel_futures=True)
