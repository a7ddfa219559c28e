"""The styles that come with the program, and finding a model by name or path."""

import difflib
import os
from pathlib import Path

from style.errors import StyleError
from style.options.model import DEFAULT_STYLE

NAMES = ("starry-night", "great-wave", "seurat", "mondrian", "scream", "udnie")
DEFAULT = DEFAULT_STYLE
_PACKAGE = Path(__file__).resolve().parents[1]


def _data_folder(name: str) -> Path:
    """`models` or `sample_images`: inside the package when installed, beside it in a checkout."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name


def path_of(name: str) -> Path:
    return _data_folder("models") / f"{name}.model"


def photos() -> Path:
    return _data_folder("sample_images") / "photos"


def styles() -> dict[str, Path]:
    """The bundled styles, then those trained into ./models, which win where a name is shared."""
    own = {path.stem: path for path in sorted(Path("models").glob("[!.]*.model"))}
    return {**{name: path_of(name) for name in NAMES}, **own}


def find(model: str | os.PathLike[str]) -> Path:
    """A file, or else a style of that name."""
    name, known = os.fspath(model), styles()
    for path in (Path(os.path.expanduser(name)), known.get(name), known.get(name.lower())):
        if path and os.path.isfile(path):
            return path
    close = difflib.get_close_matches(Path(name).stem.lower(), known, 1)
    fix = f"Did you mean {close[0]}?" if close else f"Give a .model file or one of: {', '.join(known)}."
    raise StyleError(f"there is no model file or style named {name}. {fix}")
