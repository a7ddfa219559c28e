"""What lies among a person's photos and is none of them: hidden files, bins, snapshots and other programs' previews."""

import fnmatch
import os
import re
import stat
from pathlib import Path

from style.system.files import long_path

_NAMES = (
    # The systems' own
    *("._*", "__macosx", "icon\r", "thumbs.db", "ehthumbs.db", "desktop.ini"),
    *("lost+found", "system volume information"),
    # Bins
    *("$recycle.bin", "recycler", "#recycle", "@recycle", "@sharebin", "trashbox"),
    *("network trash folder", "network recycle bin*"),
    # Snapshots
    *("#snapshot", "~snapshot", "@sharesnap", "@recently-snapshot", "@gmt-*", "backups.backupdb"),
    # Previews
    *("@eadir", "@__thumb", "@transcode", "*.lrdata", "*.lrcat-data", "ipod photo cache", "thmbnl", "*.thm"),
    *("*.cop", "*.cot"),
)
_CLUTTER = re.compile("|".join(map(fnmatch.translate, _NAMES)), re.IGNORECASE)
# These hold originals too, but under the app's own names and without their edits.
_LIBRARY = re.compile(r"\.(photos|(migrated)?(photo|ap)|lr|imovie)library|\.cocatalog|\.fcpbundle", re.IGNORECASE)
_WINDOWS_NOT_DOWNLOADED, _MAC_NOT_DOWNLOADED = 0x400000, 0x40000000  # RECALL_ON_DATA_ACCESS and SF_DATALESS


def is_library(path: Path) -> bool:
    """Whether this is the folder in which an app such as Apple Photos keeps its pictures."""
    return bool(_LIBRARY.fullmatch(path.suffix))


def is_clutter(path: Path) -> bool:
    """Whether the name is that of a bin, a snapshot, an app's library or previews, or a system's own file."""
    return bool(_CLUTTER.match(path.name)) or is_library(path)


def is_passed_over(path: Path) -> bool:
    """Whether a list of a folder's photos leaves this file or folder out: clutter, and what a file manager hides."""
    if path.name.startswith(".") or is_clutter(path):
        return True
    return _has_attribute(path, stat.FILE_ATTRIBUTE_HIDDEN, stat.UF_HIDDEN)


def is_in_cloud(path: Path) -> bool:
    """Whether reading this file makes OneDrive, iCloud or their like download it first."""
    return _has_attribute(path, _WINDOWS_NOT_DOWNLOADED, _MAC_NOT_DOWNLOADED)


def _has_attribute(path: Path, windows: int, mac: int) -> bool:
    try:
        status = os.lstat(long_path(path))
    except OSError:
        return False
    return bool(getattr(status, "st_file_attributes", 0) & windows or getattr(status, "st_flags", 0) & mac)
