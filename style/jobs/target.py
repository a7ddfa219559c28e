"""Decides once what a call makes, and where."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from style import formats
from style.errors import StyleError, named, shown
from style.images import decode
from style.options import OutputOptions, fields
from style.options.output import CLIP_FORMATS, PICTURE_FORMATS
from style.system.extras import require
from style.system.files import check_name, long_path, real_path
from style.system.mpi import rank_and_count
from style.system.scan import expand
from style.video.frames import Sequence, find_sequence

Content = Literal["photo", "animation", "clip", "frames", "several"]
Kind = Literal["photo", "still", "animation", "video", "numbered", "folder"]

_NUMBER_PATTERN = re.compile(r"%0\d+d")


@dataclass(frozen=True)
class Target:
    """What is made from what. A still is one frame of a clip, and "numbered" a folder with a picture for each."""

    kind: Kind
    path: Path
    content: Content
    inputs: list[Path]
    is_named: bool = True  # by the user, and not by default
    sequence: Sequence | None = None  # of frames that become one clip

    @property
    def source(self) -> Path:
        return self.inputs[0]


def resolve(inputs: Any, output: Any, options: OutputOptions) -> Target:
    """The target for the arguments of `paint_files`. Refuses what cannot be made, and writes nothing."""
    listed = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes) else [inputs]
    sources = expand([fields.checked("inputs", each, fields.path) for each in listed])
    if not sources:
        raise StyleError(f"{named('inputs')} is empty.", "inputs", fix="Pass a photo, a folder or a clip.")
    if options.watch:
        _check_watchable(sources, options)
    path = fields.checked("output", output, fields.path) if output else None
    if path and ".." in path.parts and not os.path.exists(long_path(path)):
        path = Path(real_path(path))  # new/.. leads nowhere yet, so no check would see the files that are there
    content = "several" if len(sources) > 1 or sources[0].is_dir() else content_of(sources[0])
    if path and (os.path.isdir(long_path(path)) or fields.name_or_path(output).endswith(("/", os.sep))):
        moves = content == "clip" or (content == "animation" and options.frames)
        target = Target("numbered" if moves and options.format in PICTURE_FORMATS else "folder", path, content, sources)
    elif content == "several":
        target = _of_several(sources, path, options)
    else:
        file = _file_name(path, options, _default_ending(sources[0], content, options))
        if formats.is_video(file) and not formats.of_content(sources[0]):
            content = "clip"  # whatever its ending, FFmpeg may know it
        target = Target(file_kind(content, file, options), file, content, sources, path is not None)
    check_name(target.path)
    if target.kind not in ("folder", "numbered"):
        _check_file(target, options)
    if target.kind != "folder" and rank_and_count()[1] > 1:
        raise StyleError("ranks can share only a folder of pictures.", fix="Run this without mpiexec.")
    return target


def content_of(source: Path) -> Content:
    """What a file holds. A picture is known by its bytes, whatever its name."""
    known = formats.of_content(source)
    if not known:
        return "clip" if formats.is_video(source) else "photo"
    if not known.animated:
        return "photo"
    with decode.opened(source) as file, decode.reading(source):
        return "animation" if decode.is_animation(file) else "photo"


def file_kind(content: Content, path: Path, options: OutputOptions) -> Kind:
    """What the file `path` becomes when it is made from `content`."""
    if content == "photo":
        formats.of_output(path)
        return "photo"
    if path.suffix.lower() not in formats.BY_EXTENSION:
        return "video"
    if content != "animation":
        return "animation" if path.suffix.lower() in formats.ANIMATION_EXTENSIONS else "still"
    if formats.of_output(path).animated:
        return "animation"
    return "photo" if options.start is None and options.end is None else "still"


def _of_several(sources: list[Path], path: Path | None, options: OutputOptions) -> Target:
    """A folder, or one clip for numbered frames whose output is named as one."""
    file = _file_name(path, options, "")
    is_clip = formats.is_video(file) or (path and file.suffix.lower() in formats.ANIMATION_EXTENSIONS)
    if options.frames and is_clip:
        kind = file_kind("frames", file, options)
        return Target(kind, file, "frames", sources, path is not None, find_sequence(sources))
    if path and (path.suffix.lower() in formats.BY_EXTENSION or formats.is_video(path)):
        other = f", or add {named('frames')} to make one clip" if is_clip else ""
        cause = f"several inputs need a folder, and {shown(path)} names a file."
        raise StyleError(cause, "output", fix=f"Pass a folder to {named('output')}{other}.")
    return Target("folder", path or Path("out"), "several", sources, path is not None)


def _file_name(path: Path | None, options: OutputOptions, default_ending: str) -> Path:
    if path and (path.suffix or not options.format):
        return path
    return (path or Path("out")).with_suffix(f".{options.format}" if options.format else default_ending)


def _default_ending(source: Path, content: Content, options: OutputOptions) -> str:
    if content == "photo":
        return ".jpg"
    if options.is_prores:
        return ".mov"
    known = formats.of_content(source)
    return known.extensions[0] if known else ".mp4"


def _check_file(target: Target, options: OutputOptions) -> None:
    name, ending = target.path.name, target.path.suffix.lower()
    if target.kind == "video":
        _check_video_name(target.path, options.codec)
        require("av", "video", "video")
    elif target.content != "photo" and _NUMBER_PATTERN.search(name):
        how = f"give {named('output')} a folder such as frames/, and {named('format')} {ending[1:]}"
        raise StyleError(f"{shown(target.path)} would be one picture.", "output", fix=f"For numbered frames, {how}.")
    known = formats.CONTAINERS | formats.BY_EXTENSION
    if options.format and known[ending] != known[f".{options.format}"]:
        cause = f"{named('format')} {options.format} does not agree with {name}."
        raise StyleError(cause, "format", fix="Leave out one of them.")


def _check_video_name(path: Path, codec: str | None) -> None:
    ending = path.suffix.lower()
    if ending not in formats.CONTAINERS:
        fix = f"End the name in one of .{', .'.join(CLIP_FORMATS)}, .gif or .webp."
        raise StyleError(f"cannot write a video as {path.name}.", "output", fix=fix)
    if codec and ending not in formats.CODEC_ENDINGS[codec]:
        fix = f"End the name in {formats.CODEC_ENDINGS[codec][0]}."
        raise StyleError(f"a {ending} file cannot hold {named('codec')} {codec}.", "codec", fix=fix)


def _check_watchable(sources: list[Path], options: OutputOptions) -> None:
    if file := next((source for source in sources if not source.is_dir()), None):
        cause = f"{named('watch')} needs folders, and {shown(file)} is a file."
        raise StyleError(cause, "watch", fix="Pass its folder.")
    if options.frames or rank_and_count()[1] > 1:
        other = named("frames") if options.frames else "mpiexec"
        raise StyleError(f"{named('watch')} does not go with {other}.", "watch", fix="Leave out one of them.")
