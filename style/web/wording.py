"""Puts errors in the page's words: its names for options and files, and the fixes that it can offer."""

import logging
from contextlib import AbstractContextManager
from pathlib import Path

from style.errors import PathLike, StyleError, reason, shown, spelling
from style.system.folders import data_folder

own_names: dict[Path, str] = {}  # what the user calls each file and folder that this process has opened
_LABELS = {
    "clips": "“Paint the clips in it too”",
    "detail": "“Finer strokes”",
    "device": "the GPU",
    "end": "“To”",
    "faces": "“Clear faces”",
    "fit": "the size",
    "keep_gps": "“Keep the location”",
    "metadata": "“Details in the file”",
    "model": "the style",
    "output": "the destination",
    "seed": "Shuffle",
    "start": "“From”",
    "stroke": "stroke size",
    "style_image": "your painting",
    "style_size": "pattern size",
}
# In place of each kind of fix that suits only a terminal.
FIXES: dict[str | None, str] = {
    "another_training": "Discard it, and refine again.",
    "cache_folder": "Check that the folder can be written, and that its disk has room.",
    "diverged": "Discard it, and refine again.",
    "gpu_driver": "Update the graphics driver, or choose the CPU at the top.",
    "gpu_index": "Choose another device at the top.",
    "gpu_install": "Press the device at the top to see what to install.",
    "gpu_memory": "Close other programs, or choose the CPU at the top.",
    "locked": "Wait for it, or choose another name.",
    "missing_extra": "Start the studio with Studio.bat or Studio.command, which install it.",
    "no_gpu": "Choose the CPU at the top.",
    "no_library_style": "Look under “Deleted”.",
    "no_removed_style": "It may have been restored already.",
    "no_style": "Choose another.",
    "no_such_file": "It may have been moved. Put it back, or open it again.",
    "not_a_model": "Choose a file that “Export” wrote.",
    "only_clips": "Turn on “Paint the clips in it too”.",
    "other_look": "Choose another name, or replace them.",
    "sequences": "Put each in a folder of its own.",
    "taken": "Move it, or start again and replace it.",
    "training_memory": "Close other programs, and carry on.",
}


class Refusal(StyleError):
    """A fault whose reply has another HTTP status than 400."""

    def __init__(self, status: int, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix=fix)
        self.status = status


def explain(error: Exception) -> StyleError:
    """Gives any exception a cause and a fix. One that nothing foresaw is logged too."""
    if isinstance(error, StyleError):
        return error
    if isinstance(error, OSError):
        file = shown(error.filename) if error.filename else "a file"
        return StyleError(f"{file}: {reason(error)}.", fix="Check the path and the disk.")
    if isinstance(error, MemoryError):
        return StyleError("out of memory.", fix="Close other programs, or use a smaller photo.")
    logging.getLogger(__name__).error("The studio met a fault of its own.", exc_info=error)
    return Refusal(500, f"that failed unexpectedly ({reason(error)[:200]}).", "The studio's terminal has more.")


def in_page_words() -> AbstractContextManager[None]:
    """Words all of this process's messages for the page."""
    return spelling(lambda option: _LABELS.get(option, option.replace("_", " ")), _show, FIXES)


def _show(given: PathLike) -> str:
    """A file by the user's own name for it, or by its place in an open folder. The studio's folder is never shown."""
    path = Path(given)
    within = next((folder for folder in path.parents if folder in own_names), None)
    private = path.is_relative_to(data_folder() / "studio")
    return f"“{own_names.get(path) or (path.relative_to(within) if within else path.name if private else path)}”"
