"""Gives every source its own output name, also on disks that ignore case."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from style import formats
from style.options import OutputOptions
from style.system.files import folded


def _preferred_name(source: Path, place: Path, output: OutputOptions) -> Path:
    """The output's name, if no other output wants it."""
    own, asked = place.suffix.lower(), f".{output.format}"
    if formats.is_video(place):
        ending = asked if asked in formats.CONTAINERS else _clip_ending(own, output)
        return place if own == ending else place.with_suffix(ending)
    known, wanted = formats.BY_EXTENSION.get(own), formats.BY_EXTENSION.get(asked)
    if known and wanted in (None, known):
        return place
    ending = asked if wanted else _picture_ending(source, own)
    is_ending = own in formats.PICTURE_EXTENSIONS or own == ".mpo"  # and not a part of the name, as in scan.001
    return place.with_suffix(ending) if is_ending else place.with_name(place.name + ending)


def _clip_ending(own: str, output: OutputOptions) -> str:
    return ".mov" if output.is_prores else own if own in (".mp4", ".mov", ".mkv") else ".mp4"


def _picture_ending(source: Path, own: str) -> str:
    """For a source whose `own` ending is not one that is written."""
    if own in formats.READ_ONLY_EXTENSIONS:
        return ".jpg" if own in formats.RAW_EXTENSIONS else ".png"
    content = formats.of_content(source)
    return content.extensions[0] if content and content in formats.FORMATS else ".jpg"


def with_both_endings(place: Path, name: Path) -> Path:
    """The name that a converted source gets when another source takes its plain one."""
    return place.with_name(place.name + name.suffix)


def _other_names(place: Path, wanted: Path) -> Iterator[Path]:
    if wanted != place:
        yield with_both_endings(place, wanted)
    for number in itertools.count(2):
        yield wanted.with_stem(f"{wanted.stem} ({number})")


def output_names(pictures: list[tuple[Path, Path]], output: OutputOptions) -> list[Path]:
    """Names within the output folder, for sources and their places in the input folder.

    Where two want one name, an unchanged name wins and a RAW file yields: a.CR2 and a.jpg give a.CR2.jpg and a.jpg.
    """
    places = [place for _, place in pictures]
    names = [_preferred_name(source, place, output) for source, place in pictures]
    reserved, taken = set(map(folded, names)), {folded(folder) for name in names for folder in name.parents}

    def rank(index: int) -> tuple[bool, bool]:
        return names[index] != places[index], places[index].suffix.lower() in formats.READ_ONLY_EXTENSIONS

    for index in sorted(range(len(names)), key=rank):
        if folded(names[index]) in taken:
            others = _other_names(places[index], names[index])
            names[index] = next(name for name in others if folded(name) not in taken and folded(name) not in reserved)
        taken.add(folded(names[index]))
    return names
