"""Records that the code for pictures, animations and clips shares."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class OutputOptions:
    """Settings for the file, as opposed to the look."""

    size: int | None = None
    quality: int | None = None
    keep_gps: bool = False
    steady: bool = True
    frames: bool = False  # the pictures are the frames of one clip


@dataclass(frozen=True)
class FileResult:
    pixels: int  # in one frame
    notes: list[str]  # what the output leaves out


FrameProgress = Callable[[int, int | None], None]  # frames done, frames in all
