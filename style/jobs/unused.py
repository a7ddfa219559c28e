"""Finds the options that can have no effect on a run's outputs."""

from pathlib import Path

from style import formats
from style.errors import StyleError, named
from style.jobs.checks import is_animation
from style.options import OutputOptions, StyleOptions
from style.options.output import CLIP_FORMATS

_WITHOUT_QUALITY = ("PNG", "TIFF", "BMP", "GIF")
_WITHOUT_METADATA = ("BMP", "GIF")


def unused_options(output: OutputOptions, files: list[tuple[Path, Path]], in_folder: bool) -> list[str]:
    """A note for each option that was given but changes nothing. `files` pairs each source with its output's name."""
    names = [name for _, name in files]
    clips = any(map(formats.is_video, names))
    pictures = {known for name in names if (known := formats.BY_EXTENSION.get(name.suffix.lower()))}
    kinds = " or ".join(sorted(known.name for known in pictures)) or "a clip"
    reasons: dict[str, str] = {}
    if not in_folder:
        reasons |= dict.fromkeys(["clips", "frames", "overwrite"], "it is for folders")
    if not clips:
        reasons |= dict.fromkeys(["codec", "start", "end"], "there is no clip to paint")
        if all(known.name in _WITHOUT_QUALITY for known in pictures):
            reasons["quality"] = f"{kinds} has no such setting"
        if all(known.name in _WITHOUT_METADATA for known in pictures):
            reasons["keep_gps"] = f"no location is written to {kinds}"
        if output.no_steady and not (in_folder and output.frames) and not any(_moves(*pair) for pair in files):
            reasons["no_steady"] = "there is no clip to paint"
    if not (clips if output.format in CLIP_FORMATS else pictures):
        reasons["format"] = f"{output.format} is for {'clips' if pictures else 'pictures'}, and there are none"
    if all(known.name == "GIF" for known in pictures):
        reasons["dpi"] = f"no resolution is written to {kinds}"
    reasons["fps"] = "it is for frames that become one clip"
    return as_notes(reasons, output)


def as_notes(reasons: dict[str, str], output: OutputOptions) -> list[str]:
    """A note for each option that was given, and has a reason for having no effect."""
    return [f"{named(name)} has no effect here: {reasons[name]}." for name in output.changed() if name in reasons]


def _moves(source: Path, name: Path) -> bool:
    """Whether an animation stays one."""
    try:
        return formats.of_output(name).animated and is_animation(source)
    except StyleError:  # painting it will say what is wrong
        return False


def overridden_options(options: StyleOptions) -> list[str]:
    """A note for each option that another one makes pointless."""
    if options.keep_colors and options.photo_colors:
        return [f"{named('photo_colors')} has no effect here: {named('keep_colors')} keeps all of the colour."]
    unused = options.changed().keys() - {"strength", "size", "fit"} if options.strength == 0 else ()
    return [f"{named(name)} has no effect here: {named('strength')} 0 paints nothing." for name in sorted(unused)]
