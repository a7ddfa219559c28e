"""Lists this computer's folders, for choosing one without typing its path."""

import itertools
import os
import stat
import string
import sys
from pathlib import Path
from typing import Any

import platformdirs

from style.errors import StyleError

PHOTO_ENDINGS = frozenset(
    ".jpg .jpeg .jpe .jfif .png .apng .webp .tif .tiff .bmp .gif .avif .heic .heif .hif .jxl .psd .psb "
    ".3fr .arw .cr2 .cr3 .crw .dng .erf .iiq .mrw .nef .nrw .orf .pef .raf .raw .rw2 .rwl .sr2 .srw .x3f".split()
)
CLIP_ENDINGS = frozenset(
    ".264 .3g2 .3gp .asf .avi .divx .dv .f4v .flv .h264 .h265 .hevc .insv .ivf .lrv .m1v .m2t .m2ts .m2v .m4v .mjpeg "
    ".mkv .mod .mov .mp4 .mpe .mpeg .mpg .mts .mxf .nut .ogv .qt .rm .rmvb .tod .ts .vob .webm .wmv .wtv .y4m".split()
)
_MOST_FOLDERS_SEARCHED = 200
_EXAMPLES = 6


def is_clip(name: str | Path) -> bool:
    return Path(name).suffix.lower() in CLIP_ENDINGS


def listing(folder: Path) -> dict[str, Any]:
    """What `folder` holds (subfolders, clips, a count of photos and a few of them), its path, and the usual places."""
    folder = Path(os.path.abspath(folder))
    folders, files = _entries(folder)
    photos = [each for each in files if each.suffix.lower() in PHOTO_ENDINGS]
    return {
        "path": str(folder),
        "trail": [_link(each) for each in (*reversed(folder.parents), folder)],
        "places": [_link(each) for each in _places()],
        "folders": [_link(each) for each in folders],
        "clips": [_link(each) for each in files if is_clip(each)],
        "photos": len(photos),
        "examples": [_link(each) for each in _spread(photos, _EXAMPLES)],
    }


def some_photos(folder: Path, most: int) -> list[Path]:
    """Up to `most` photos, spread evenly over `folder` and its nearest subfolders."""
    queue, found = [folder], []
    for each in itertools.islice(queue, _MOST_FOLDERS_SEARCHED):  # the list grows as it is read
        try:
            folders, files = _entries(each)
        except StyleError:
            if each == folder:
                raise
            continue
        found += [file for file in files if file.suffix.lower() in PHOTO_ENDINGS]
        queue += folders
    return _spread(found, most)


def _spread(paths: list[Path], most: int) -> list[Path]:
    count = min(most, len(paths))
    return [paths[index * len(paths) // count] for index in range(count)]


def _entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """The visible folders and files, by name."""
    try:
        with os.scandir(folder) as scan:
            entries = sorted((entry for entry in scan if not _hidden(entry)), key=lambda entry: entry.name.casefold())
    except OSError as error:
        raise StyleError(f"cannot open {folder}: {error.strerror}. Choose another folder.", "path") from None
    kinds = [(Path(entry), os.path.isdir(entry)) for entry in entries]
    return [path for path, is_folder in kinds if is_folder], [path for path, is_folder in kinds if not is_folder]


def _hidden(entry: os.DirEntry) -> bool:
    if sys.platform == "win32" and entry.stat(follow_symlinks=False).st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN:
        return True
    return entry.name.startswith(".")


def _places() -> list[Path]:
    own = [Path.home(), platformdirs.user_pictures_path(), platformdirs.user_videos_path()]
    own += [platformdirs.user_desktop_path(), platformdirs.user_downloads_path()]
    drives = [f"{letter}:\\" for letter in string.ascii_uppercase[2:]] if sys.platform == "win32" else []
    return [path for path in dict.fromkeys([*own, *map(Path, [*drives, "/Volumes", "/media"])]) if os.path.isdir(path)]


def _link(path: Path) -> dict[str, str]:
    return {"name": path.name or str(path), "path": str(path)}
