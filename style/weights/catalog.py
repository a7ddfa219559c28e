"""The styles that come with the program, and finding a model by name or path."""

import difflib
import os
from pathlib import Path

from style.errors import StyleError, shown
from style.progress import Reporter
from style.system.folders import shipped
from style.weights import library

NAMES = (
    "starry-night",
    "great-wave",
    "seurat",
    "mondrian",
    "scream",
    "udnie",
    "pencil",
    "pen-and-ink",
    "engraving",
    "ink-wash",
    "watercolour",
    "pastel",
    "impressionist",
    "fauve",
    "cubist",
    "mosaic",
    "stained-glass",
    "embroidery",
    "gauguin",
    "cezanne",
    "palette-knife",
    "delaunay",
    "art-nouveau",
    "expressionist",
    "cartoon",
    "oil-portrait",
)


def path_of(name: str) -> Path:
    return shipped("models") / f"{name}.model"


def photos() -> Path:
    return shipped("sample_images") / "photos"


def training_photos() -> Path:
    return shipped("sample_images") / "training"


def media_folder() -> Path:
    """Holds the base network of each medium, and what reads a painting's medium."""
    return shipped("models") / "media"


def styles() -> dict[str, Path]:
    """The bundled styles, the library's, and those trained into ./models. A later one wins a shared name."""
    bundled = {name: path_of(name) for name in NAMES}
    local = library.in_folder(Path("models"))
    own = {name: path for name, path in local.items() if path.resolve() != bundled.get(name)}  # in a checkout
    return bundled | library.in_folder(library.folder()) | own


def find(model: str | os.PathLike[str], reporter: Reporter | None = None) -> Path:
    """A file, or else a style of that name. `reporter` is told when that hides another style."""
    name = os.fspath(model)
    path: Path | None = Path(os.path.expanduser(name))
    if path and os.path.isfile(path) and path.suffix:
        return path
    known = styles()
    path = path if path and os.path.isfile(path) else library.lookup(name, known)
    if path and os.path.isfile(path):
        hidden = [library.lookup(name, library.in_folder(place)) for place in (shipped("models"), library.folder())]
        if reporter and any(other and other.resolve() != path.resolve() for other in hidden):
            reporter.note(f"{name} is {shown(path)}, which hides another style. Rename it to use the other.")
        return path
    close = difflib.get_close_matches(Path(name).stem.lower(), known, 1)
    fix = f"Did you mean {close[0]}?" if close else "Give a .model file, or a name from `chainer-style styles`."
    kind = None if close else "no_style"
    raise StyleError(f"there is no model file or style named {name}.", "model", fix=fix, kind=kind)
