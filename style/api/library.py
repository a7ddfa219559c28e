"""Lists styles, and keeps the user's own under names."""

import itertools
import os
import shutil
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from PIL import Image

from style.api.painter import Painter
from style.errors import PathLike, StyleError, shown
from style.images import decode
from style.model import file as modelfile
from style.options import fields
from style.progress import OnProgress, Reporter
from style.system.files import atomic_write, folded, open_output
from style.system.replacing import replacing
from style.weights import catalog, library

_PAINTING_SIDE = 1600


@dataclass(frozen=True)
class StyleInfo:
    """One style that `model=name` finds."""

    name: str
    title: str  # the artist and the work, where the file says
    credit: str
    kind: Literal["bundled", "library", "local"]  # local: trained into ./models
    path: Path
    painting: Path | None = None  # the picture, or folder of pictures, that a library style was made from


@dataclass(frozen=True)
class RemovedStyle:
    """A style that was removed from the library, or replaced in it."""

    id: str  # NAME@NUMBER, for `restore_style`
    name: str
    removed: datetime
    path: Path
    painting: Path | None


def _info(name: str, path: Path) -> StyleInfo:
    try:
        credit = str(modelfile.read_about(path).get("credit", ""))
    except StyleError:  # loading it says what is wrong
        credit = ""
    title = credit.partition(";")[0]
    if path.parent == library.folder():
        return StyleInfo(name, title, credit, "library", path, library.painting_of(path))
    return StyleInfo(name, title, credit, "bundled" if path == catalog.path_of(name) else "local", path)


def _removed(path: Path) -> RemovedStyle:
    name, number = library.name_and_number(path)
    when = datetime.fromtimestamp(path.stat().st_mtime).astimezone()
    return RemovedStyle(f"{name}@{number}", name, when, path, library.painting_of(path))


def styles() -> list[StyleInfo]:
    """The bundled styles, then the library's, then those in ./models."""
    return [_info(name, path) for name, path in catalog.styles().items()]


def removed_styles() -> list[RemovedStyle]:
    """Every style that was removed or replaced since `empty_removed_styles`, the latest first."""
    found = map(_removed, library.in_folder(library.removed_folder()).values())
    return sorted(found, key=lambda each: (each.removed, library.name_and_number(each.path)), reverse=True)


def sample_photos() -> list[Path]:
    """The bundled photos to try styles on."""
    return sorted(catalog.photos().glob("*.jpg"))


def _saved(name: str) -> Path | None:
    return library.lookup(str(name), library.in_folder(library.folder()))


def _existing(name: str) -> Path:
    """The file of a library style."""
    if path := _saved(name):
        return path
    cause = f"there is no style named {name} in your library."
    raise StyleError(cause, "name", fix="See `chainer-style library`.", kind="no_library_style")


def _free_place(name: str) -> Path:
    """Where a new library style of this name goes."""
    if taken := _saved(name):
        raise StyleError(f"your library already has a style named {taken.stem}.", "name", fix="Choose another name.")
    if folded(name) in catalog.NAMES:
        raise StyleError(f"there is already a bundled style named {name}.", "name", fix="Choose another name.")
    place = library.folder() / f"{name}.model"
    library.set_aside(place)  # a killed move may have left a painting there
    return place


def free_name(name: str) -> str:
    """`name` if no style has it, and otherwise the first free one of NAME-2, NAME-3 and so on."""
    numbered = (f"{name[: library.LONGEST_NAME - len(str(n)) - 1]}-{n}" for n in itertools.count(2))
    taken = set(map(folded, catalog.styles()))
    return next(each for each in itertools.chain([name], numbered) if folded(each) not in taken)


def _write_paintings(painting: object, model: Path) -> None:
    """Writes a reduced copy of a painting, or of each in a folder, beside `model`."""
    from style.predictor.painting import works_of

    works = works_of(fields.path(painting) if isinstance(painting, str | os.PathLike) else painting)
    targets = [model.with_suffix(library.SEVERAL_PAINTINGS) / f"{n + 1}.jpg" for n in range(len(works))]
    for work, target in zip(works, targets if works[1:] else [model.with_suffix(library.ONE_PAINTING)], strict=True):
        picture = decode.flattened(decode.read_any(work)).copy()
        picture.thumbnail((_PAINTING_SIDE, _PAINTING_SIDE), Image.Resampling.LANCZOS)
        with atomic_write(target) as temp_path, open_output(temp_path) as file:
            picture.save(file, "JPEG", quality=95, subsampling=0)


def save_style(source: Painter | PathLike, name: str, overwrite: bool = False, *, painting: object = None) -> StyleInfo:
    """Keeps a painter's style, or a copy of a model file or named style, in the library.

    `painting` is kept beside it, for refining. A painter from `from_painting` and a library style bring their own.
    With `overwrite`, the style that had the name joins the removed ones.
    """
    name = library.checked_name(name)
    if isinstance(source, Painter):
        model, own_painting = source.model, source._painting
    else:
        found = catalog.find(source)
        model, own_painting = modelfile.read(found), _info(found.stem, found).painting
    painting = own_painting if painting is None else painting
    with library.changing() as staged:
        path = (_saved(name) if overwrite else None) or _free_place(name)
        modelfile.write(replace(model, name=path.stem), staged)
        if painting is not None:
            _write_paintings(painting, staged)
        library.set_aside(path)
        library.move(staged, path)
    return _info(path.stem, path)


def attach_painting(name: str, painting: object) -> StyleInfo:
    """Gives a library style the painting to refine it on. If it had one, it joins the removed styles as it was."""
    with library.changing() as staged:
        path = _existing(name)
        _write_paintings(painting, staged)
        if library.painting_of(path):
            shutil.copyfile(path, staged)
            library.set_aside(path)
        library.move(staged, path)
    return _info(path.stem, path)


def rename_style(name: str, new_name: str) -> StyleInfo:
    """Gives a library style another name."""
    with library.changing():
        path, new_name = _existing(name), library.checked_name(new_name)
        target = path.with_stem(new_name) if _saved(new_name) == path else _free_place(new_name)
        library.move(path, target)
    return _info(target.stem, target)


def remove_style(name: str) -> RemovedStyle:
    """Moves a library style, with its painting, among the removed ones."""
    with library.changing():
        return _removed(library.set_aside(_existing(name)))


def restore_style(name: str) -> StyleInfo:
    """Puts back the removed style of this `id`, or the last of this name. If the name is taken it gets a free one."""
    with library.changing():
        matches = [each for each in removed_styles() if folded(str(name)) in (folded(each.id), folded(each.name))]
        if not matches:
            cause = f"there is no style named {name} among the removed ones."
            raise StyleError(cause, "name", fix="See `chainer-style library removed`.", kind="no_removed_style")
        last = max(matches, key=lambda each: library.name_and_number(each.path)[1])
        target = _free_place(free_name(last.name))
        library.move(last.path, target)
    return _info(target.stem, target)


def empty_removed_styles() -> int:
    """Deletes the removed styles and their paintings for good, and returns how many there were."""
    with library.changing():
        count = len(removed_styles())
        if library.removed_folder().exists():
            library.delete(library.removed_folder())
    return count


def export_style(name: str, path: PathLike, overwrite: bool = False, *, progress: OnProgress | None = None) -> Path:
    """Copies any style to a .model file, which `save_style` imports and `load` opens. Its painting is left out."""
    source, chosen, reporter = catalog.find(name), fields.path(path), Reporter(progress)
    target = chosen / source.name if chosen.is_dir() else chosen
    if target.suffix.lower() != ".model":
        raise StyleError(f"cannot export to {shown(target)}.", "output", fix="Give a name that ends in .model.")
    inputs = source, library.folder()
    with replacing(target, overwrite, inputs, keep_earlier=target != chosen, tell=reporter.note) as temp_path:
        shutil.copyfile(source, temp_path)
    if _info(source.stem, source).painting:
        reporter.note("The painting is left out. To refine the style elsewhere, attach the painting there.")
    return target
