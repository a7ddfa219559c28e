"""Finds the options that can have no effect on a run's outputs."""

from collections.abc import Iterable
from pathlib import Path

from style import formats
from style.errors import named
from style.jobs.target import Kind, Target
from style.options import OutputOptions, StyleOptions
from style.options.fields import Scope
from style.pipeline.stylizer import Stylizer

_OF_KIND = {
    "photo": {Scope.RESOLUTION, Scope.LOCATION},
    "still": {Scope.RESOLUTION, Scope.LOCATION, Scope.CLIPS},
    "animation": {Scope.LOCATION, Scope.CLIPS, Scope.CLIP_PARTS, Scope.MOTION},
    "video": {Scope.LOCATION, Scope.CLIPS, Scope.CLIP_PARTS, Scope.MOTION, Scope.VIDEO},
    "numbered": {Scope.RESOLUTION, Scope.LOCATION, Scope.CLIPS, Scope.CLIP_PARTS, Scope.MOTION},
}


def unused_options(target: Target, output: OutputOptions, names: Iterable[Path] = ()) -> list[str]:
    """A note for each option that was given, and applies to nothing that is made. A folder's files have `names`."""
    if target.kind == "folder":
        scopes = {Scope.FOLDERS, Scope.FRAMES, *([Scope.MOTION] if output.frames else [])}
        for ending in {name.suffix.lower() for name in names}:
            scopes |= _scopes("video" if ending in formats.CONTAINERS else "photo", ending, output)
    else:
        scopes = _scopes(target.kind, f".{output.format}" if output.format else target.path.suffix.lower(), output)
        scopes |= {Scope.FRAMES, Scope.JOINED_FRAMES} if target.content == "frames" else set()
        scopes |= {Scope.FRAMES} if target.kind == "numbered" else set()
    needed = {name: output.declarations()[name].applies_to for name in output.changed()}
    return [_note(name, f"it is for {scope.value}") for name, scope in needed.items() if scope and scope not in scopes]


def _scopes(kind: Kind, ending: str, output: OutputOptions) -> set[Scope]:
    """The scopes that one file falls in."""
    known, scopes = formats.BY_EXTENSION.get(ending), set(_OF_KIND[kind])
    if known.lossy if known else not output.is_prores:
        scopes.add(Scope.LOSSY)
    if known is formats.BY_EXTENSION.get(f".{output.format}"):  # both are None for videos
        scopes.add(Scope.CONVERTED)
    if known and not known.tags:
        scopes -= {Scope.LOCATION, Scope.RESOLUTION} if known.name == "GIF" else {Scope.LOCATION}
    return scopes


def overridden_options(options: StyleOptions, stylizer: Stylizer) -> list[str]:
    """A note for each option that another one, or the style, makes pointless."""
    reasons: dict[str, str] = {}
    if options.strength == 0:
        rest = options.changed().keys() - {"strength", "size", "fit"}
        reasons |= dict.fromkeys(rest, f"{named('strength')} 0 paints nothing")
    if options.keep_colors:
        reasons["photo_colors"] = f"{named('keep_colors')} keeps all of the colour"
    if not stylizer.keeps_light:
        reasons["photo_light"] = "this style was made by an earlier version or by upstream"
    return [_note(name, reasons[name]) for name in options.changed() if name in reasons]


def _note(option: str, why: str) -> str:
    return f"{named(option)} has no effect here: {why}."
