"""Gives every source its own output name, also on disks that ignore case."""

import itertools
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from style.images import formats


def _key(path: Path) -> str:
    return unicodedata.normalize("NFC", path.as_posix()).casefold()


def _wanted(source: Path, place: Path, extension: str | None) -> Path:
    suffix = place.suffix.lower()
    if formats.is_video(place):
        return place if suffix in (".mp4", ".mov", ".mkv") else place.with_suffix(".mp4")
    known = formats.BY_EXTENSION.get(suffix)
    if known:
        same = extension is None or formats.BY_EXTENSION[extension] is known
        return place if same else place.with_suffix(extension or "")
    extension = extension or (formats.of_content(source) or formats.FORMATS[0]).extensions[0]
    return place.with_suffix(extension) if suffix == ".mpo" else place.with_name(place.name + extension)


def _candidates(place: Path, wanted: Path) -> Iterator[Path]:
    yield wanted
    if wanted != place:
        yield place.with_name(place.name + wanted.suffix)
    for number in itertools.count(2):
        yield wanted.with_stem(f"{wanted.stem} ({number})")


def output_names(pictures: list[tuple[Path, Path]], extension: str | None) -> list[Path]:
    """Relative to the output folder. As PNG, a.jpg and a.png become a.jpg.png and a.png."""
    wanted = [_wanted(source, place, extension) for source, place in pictures]
    reserved = {_key(name) for name in wanted}
    taken = {_key(folder) for name in wanted for folder in name.parents}
    names = list(wanted)
    for index in sorted(range(len(pictures)), key=lambda i: wanted[i] != pictures[i][1]):  # unchanged names first
        for name in _candidates(pictures[index][1], wanted[index]):
            if _key(name) not in taken and (name == wanted[index] or _key(name) not in reserved):
                break
        names[index] = name
        taken.add(_key(name))
    return names
