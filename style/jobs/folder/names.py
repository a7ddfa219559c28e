"""Gives every source its own output name, also on disks that ignore case."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from style import formats
from style.options.output import CLIP_FORMATS, PICTURE_FORMATS, OutputOptions
from style.system.files import folded


def _key(path: Path) -> str:
    return folded(path.as_posix())


def _wanted(source: Path, place: Path, output: OutputOptions) -> Path:
    """The output's name, if no other output wants it."""
    suffix, extension = place.suffix.lower(), f".{output.format}" if output.format in PICTURE_FORMATS else None
    if formats.is_video(place):
        ending = _clip_ending(suffix, output)
        return place if suffix == ending else place.with_suffix(ending)
    known = formats.BY_EXTENSION.get(suffix)
    if known:
        same = extension is None or formats.BY_EXTENSION[extension] is known
        return place if same else place.with_suffix(extension or "")
    if _is_only_read(place):
        return place.with_suffix(extension or (".jpg" if suffix in formats.RAW_EXTENSIONS else ".png"))
    content = formats.of_content(source)
    extension = extension or (content.extensions[0] if content and content in formats.FORMATS else ".jpg")
    return place.with_suffix(extension) if suffix == ".mpo" else place.with_name(place.name + extension)


def _clip_ending(suffix: str, output: OutputOptions) -> str:
    if output.format in CLIP_FORMATS:
        return f".{output.format}"
    if output.is_prores:
        return ".mov"
    return suffix if suffix in (".mp4", ".mov", ".mkv") else ".mp4"


def _is_only_read(place: Path) -> bool:
    return place.suffix.lower() in formats.READ_ONLY_EXTENSIONS


def with_both_endings(place: Path, name: Path) -> Path:
    """The name that a converted source gets when another source takes its plain one."""
    return place.with_name(place.name + name.suffix)


def _candidates(place: Path, wanted: Path) -> Iterator[Path]:
    yield wanted
    if wanted != place:
        yield with_both_endings(place, wanted)
    for number in itertools.count(2):
        yield wanted.with_stem(f"{wanted.stem} ({number})")


def output_names(pictures: list[tuple[Path, Path]], output: OutputOptions) -> list[Path]:
    """Names within the output folder, for sources and their places in the input folder.

    Where two want one name, an unchanged name wins and a RAW file yields: a.CR2 and a.jpg give a.CR2.jpg and a.jpg.
    """
    wanted = [_wanted(source, place, output) for source, place in pictures]
    reserved = {_key(name) for name in wanted}
    taken = {_key(folder) for name in wanted for folder in name.parents}
    names = list(wanted)
    for index in sorted(
        range(len(pictures)), key=lambda i: (wanted[i] != pictures[i][1], _is_only_read(pictures[i][1]))
    ):
        for name in _candidates(pictures[index][1], wanted[index]):
            if _key(name) not in taken and (name == wanted[index] or _key(name) not in reserved):
                break
        names[index] = name
        taken.add(_key(name))
    return names
