"""Lists this computer's folders, for choosing one without typing its path."""

import itertools
import os
import string
import sys
from pathlib import Path
from typing import Any

import platformdirs

from style import formats
from style.errors import StyleError, reason, shown
from style.system.clutter import is_passed_over

_MOST_FOLDERS_SEARCHED = 200
_EXAMPLES = 6


def listing(folder: Path) -> dict[str, Any]:
    """What `folder` holds (subfolders, clips, a count of photos and a few of them), its path, and the usual places."""
    folder = Path(os.path.abspath(folder))
    folders, files = _entries(folder)
    photos = _photos(files)
    return {
        "path": str(folder),
        "trail": [_link(each) for each in (*reversed(folder.parents), folder)],
        "places": [_link(each) for each in _places()],
        "folders": [_link(each) for each in folders],
        "clips": [_link(each) for each in files if formats.is_video(each)],
        "photos": len(photos),
        "examples": [_link(each) for each in _spread(photos, _EXAMPLES)],
    }


def free_name(folder: Path, name: str, ending: str) -> str:
    """`name`, or else the first of NAME-2, NAME-3 and so on that nothing in `folder` has with `ending`."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(each for each in names if not os.path.lexists(folder / f"{each}{ending}"))


def some_photos(folder: Path, most: int) -> list[Path]:
    """Up to `most` photos, spread evenly over `folder` and its nearest subfolders, or clips if there are none."""
    queue, found = [folder], []
    for each in itertools.islice(queue, _MOST_FOLDERS_SEARCHED):  # the list grows as it is read
        try:
            folders, files = _entries(each)
        except StyleError:
            if each == folder:
                raise
            continue
        found += files
        queue += folders
    return _spread(_photos(found) or list(filter(formats.is_video, found)), most)


def _photos(files: list[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in formats.PICTURE_EXTENSIONS]


def _spread(paths: list[Path], most: int) -> list[Path]:
    count = min(most, len(paths))
    return [paths[index * len(paths) // count] for index in range(count)]


def _entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """The visible folders and files, by name."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name.casefold())
    except OSError as error:
        raise StyleError(
            f"cannot open {shown(folder)}: {reason(error)}.", "path", fix="Choose another folder."
        ) from None
    kinds = [(path, os.path.isdir(path)) for path in paths if not is_passed_over(path)]
    return [path for path, is_folder in kinds if is_folder], [path for path, is_folder in kinds if not is_folder]


def _places() -> list[Path]:
    own = [Path.home(), platformdirs.user_pictures_path(), platformdirs.user_videos_path()]
    own += [platformdirs.user_desktop_path(), platformdirs.user_downloads_path()]
    drives = [f"{letter}:\\" for letter in string.ascii_uppercase[2:]] if sys.platform == "win32" else []
    return [path for path in dict.fromkeys([*own, *map(Path, [*drives, "/Volumes", "/media"])]) if os.path.isdir(path)]


def _link(path: Path) -> dict[str, str]:
    return {"name": path.name or str(path), "path": str(path)}
