"""Where the program's own files lie, and the two folders that it keeps for its user."""

import os
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def shipped(name: str) -> Path:
    """A file or folder at the top of a checkout. setup.py copies those that are needed into an installed package."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parent / name


def data_folder() -> Path:
    """Holds the library and the studio's state."""
    import platformdirs

    return _chosen("CHAINER_STYLE_HOME") or platformdirs.user_data_path("chainer-style", appauthor=False)


def cache_folder() -> Path:
    """Holds downloads. platformdirs would give other folders on Windows and macOS than those that users have filled."""
    system = _chosen("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME") or Path.home() / ".cache"
    return _chosen("CHAINER_STYLE_CACHE") or system / "chainer-style"


def _chosen(variable: str) -> Path | None:
    """The folder that an environment variable names. A launcher or a quoted value leaves `~` unexpanded."""
    text = os.environ.get(variable)
    return Path(os.path.expanduser(text)).absolute() if text else None
