"""How the library's messages name options and files in the page, and the fixes that the page can offer."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from style.errors import PathLike, spelling
from style.system.folders import data_folder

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

Names = Mapping[Path, str]


def in_page_words(names: Callable[[], Names]) -> AbstractContextManager[None]:
    """Words all messages for the page. `names` gives what the user calls each file and folder that is open."""

    def show(given: PathLike) -> str:
        path, known = Path(given), names()
        within = next((folder for folder in path.parents if folder in known), None)
        private = path.is_relative_to(data_folder() / "studio")
        return f"“{known.get(path) or (path.relative_to(within) if within else path.name if private else path)}”"

    return spelling(lambda option: _LABELS.get(option, option.replace("_", " ")), show, FIXES)
