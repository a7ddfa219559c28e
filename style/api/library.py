"""Lists styles, and keeps the user's own under names."""

import contextlib
import io
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from PIL import Image

from style.api.painter import Painter
from style.errors import StyleError, named
from style.images import decode
from style.images.scan import same_file
from style.model import file as modelfile
from style.options import fields
from style.system.files import WriteError, atomic_write
from style.weights import catalog, library

PathLike = str | os.PathLike[str]
_PAINTING_SIDE = 1600


@dataclass(frozen=True)
class StyleInfo:
    """One style that `model=name` finds."""

    name: str
    title: str  # the artist and the work, where the file says
    credit: str
    kind: Literal["bundled", "library", "local"]  # local: trained into ./models
    path: Path
    painting: Path | None = None  # what a library style was made from


def _info(name: str, path: Path) -> StyleInfo:
    try:
        credit = str(modelfile.read_about(path).get("credit", ""))
    except StyleError:  # loading it says what is wrong
        credit = ""
    title, painting = credit.partition(";")[0], path.with_suffix(".jpg")
    if path.parent == library.folder():
        return StyleInfo(name, title, credit, "library", path, painting if painting.is_file() else None)
    return StyleInfo(name, title, credit, "bundled" if path == catalog.path_of(name) else "local", path)


def styles() -> list[StyleInfo]:
    """The bundled styles, then the library's, then those in ./models."""
    return [_info(name, path) for name, path in catalog.styles().items()]


def sample_photos() -> list[Path]:
    """The bundled photos to try styles on."""
    return sorted(catalog.photos().glob("*.jpg"))


def _saved(name: str, place: Path | None = None) -> Path:
    """The file of a library style."""
    if path := library.lookup(str(name), library.in_folder(place or library.folder())):
        return path
    where = "among the removed styles" if place else "in your library"
    raise StyleError(f"there is no style named {name} {where}. See `chainer-style library`.", "name")


def _place_for(name: str, own: Path | None = None, overwrite: bool = False) -> Path:
    """Where a library style of this name goes. `own` is the style that is being renamed."""
    name = library.checked_name(name)
    if library.folded(name) in catalog.NAMES:
        raise StyleError(f"{name} is a bundled style. Choose another name.", "name")
    taken = library.lookup(name, library.in_folder(library.folder()))
    if taken and taken != own and not overwrite:
        raise StyleError(f"your library already has a style named {taken.stem}. Choose another name.", "name")
    return taken if taken and overwrite else library.folder() / f"{name}.model"


def _move(source: Path, target: Path) -> None:
    """Moves a model with its painting."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(source, target)
        if source.with_suffix(".jpg").exists():
            os.replace(source.with_suffix(".jpg"), target.with_suffix(".jpg"))
        else:
            target.with_suffix(".jpg").unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(target, error) from error


def _jpeg(painting: object) -> bytes:
    picture, file = decode.flattened(decode.read_any(painting)).copy(), io.BytesIO()
    picture.thumbnail((_PAINTING_SIDE, _PAINTING_SIDE), Image.Resampling.LANCZOS)
    picture.save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def save_style(source: Painter | PathLike, name: str, overwrite: bool = False, *, painting: object = None) -> StyleInfo:
    """Keeps a painter's style, or a copy of a model file or named style, in the library.

    `painting` is kept beside it, for refining; a painter from `from_painting` brings its own. With `overwrite`, the
    style that had the name can be had back through `restore_style`.
    """
    path = _place_for(name, overwrite=overwrite)
    if isinstance(source, Painter):
        model, painting = source._model, source._painting if painting is None else painting
    else:
        model = modelfile.read(catalog.find(source))
    jpeg = None if painting is None else _jpeg(painting)
    staged = library.folder() / f".{os.urandom(8).hex()}.model"  # the old style stays until the new one is whole
    try:
        modelfile.write(replace(model, name=path.stem), staged)
        if jpeg:
            with atomic_write(staged.with_suffix(".jpg")) as temp_path:
                temp_path.write_bytes(jpeg)
        if path.exists():
            remove_style(path.stem)
        _move(staged, path)
    finally:
        for leftover in (staged, staged.with_suffix(".jpg")):
            with contextlib.suppress(OSError):
                leftover.unlink()
    return _info(path.stem, path)


def rename_style(name: str, new_name: str) -> StyleInfo:
    """Gives a library style another name."""
    path = _saved(name)
    target = _place_for(new_name, own=path)
    _move(path, target)
    return _info(target.stem, target)


def remove_style(name: str) -> None:
    """Takes a style out of the library. `restore_style` undoes it, until another of that name is removed."""
    path = _saved(name)
    _move(
        path,
        library.lookup(path.stem, library.in_folder(library.removed_folder())) or library.removed_folder() / path.name,
    )


def restore_style(name: str) -> StyleInfo:
    """Puts a removed style back."""
    path = _saved(name, library.removed_folder())
    target = _place_for(path.stem)
    _move(path, target)
    return _info(target.stem, target)


def export_style(name: str, path: PathLike) -> Path:
    """Copies any style to a .model file, which `save_style` imports and `load` opens."""
    source, target = catalog.find(name), fields.path(path)
    target = target / source.name if target.is_dir() else target
    if target.suffix.lower() != ".model" or same_file(source, target):
        raise StyleError(f"cannot export to {target}. Give {named('output')} a new name that ends in .model.", "output")
    with atomic_write(target) as temp_path:
        temp_path.write_bytes(source.read_bytes())
    return target
