"""The styles that come with the program, and finding a model by name or path."""

import difflib
import os
from pathlib import Path

from style.errors import StyleError

DEFAULT = "starry-night"
_PACKAGE = Path(__file__).resolve().parent


def data_folder(name: str) -> Path:
    """`models` or `sample_images`: inside the package when installed, beside it in a checkout."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name


def styles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(data_folder("models").glob("*.model")) if path.name[0] != "."}


def find(model: str | os.PathLike[str]) -> Path:
    """A file, else a style trained into ./models, else a bundled one."""
    name, known = os.fspath(model), styles()
    for path in (Path(name).expanduser(), Path("models", f"{name}.model"), known.get(name.lower())):
        if path and os.path.isfile(path):
            return path
    close = difflib.get_close_matches(Path(name).stem.lower(), known, 1)
    fix = f"Did you mean {close[0]}?" if close else f"Give a .model file or one of: {', '.join(known)}."
    raise StyleError(f"there is no model file or style named {name}. {fix}")
