"""Options for the files that are written, as opposed to the picture in them."""

from dataclasses import dataclass
from typing import Any

from style.errors import StyleError, named
from style.formats import BY_EXTENSION, CODEC_ENDINGS, CONTAINERS
from style.options.fields import Options, Scope, choice, number, option, switch

PICTURE_FORMATS = tuple(ending[1:] for ending in BY_EXTENSION)
CLIP_FORMATS = tuple(ending[1:] for ending in CONTAINERS)
NOT_STORED = ("clips", "format", "overwrite", "watch")  # they choose files and names, so no record holds them


def _format(value: Any) -> str:
    return str(choice(*PICTURE_FORMATS, *CLIP_FORMATS)(value.lstrip(".") if isinstance(value, str) else value))


def _seconds(value: Any) -> float:
    parts = value.split(":", 2) if isinstance(value, str) else [value]
    try:
        return float(sum(number(float, 0, 1e7)(part) * 60**place for place, part in enumerate(reversed(parts))))
    except ValueError:
        raise ValueError("a time in seconds such as 90.5, or one such as 1:30.5") from None


@dataclass(frozen=True)
class OutputOptions(Options):
    format: str | None = option(
        None,
        _format,
        "jpg, png, webp, tif, bmp, gif, avif or heic; for a clip also mp4, mov, mkv or webm",
        applies_to=Scope.CONVERTED,
    )
    quality: int | None = option(
        None, number(int, 1, 100), "of lossy formats and video (default: 92)", "1..100", applies_to=Scope.LOSSY
    )
    dpi: float | None = option(
        None, number(float, 1, 65_535), "the resolution tag (default: the photo's)", "N", applies_to=Scope.RESOLUTION
    )
    metadata: str = option(
        "default",
        choice("default", "all", "none"),
        "default keeps credits, captions, the date and the exposure; all adds serial numbers and the rest",
        "default|all|none",
    )
    keep_gps: bool = option(False, switch, "keep the location, which is otherwise dropped", applies_to=Scope.LOCATION)
    overwrite: bool = option(False, switch, "also replace files made or edited elsewhere, or a folder's other look")
    watch: bool = option(False, switch, "keep a folder run going, and paint new photos as they arrive")
    clips: bool = option(False, switch, "in a folder, paint the clips too", applies_to=Scope.FOLDERS)
    frames: bool = option(False, switch, "treat a folder of numbered frames as one clip", applies_to=Scope.FRAMES)
    fps: float | None = option(
        None, number(float, 0.1, 1000), "when frames become a clip (default: 25)", "N", applies_to=Scope.JOINED_FRAMES
    )
    start: float | None = option(
        None, _seconds, "where in a clip to begin, or which frame to take as a still", "TIME", applies_to=Scope.CLIPS
    )
    end: float | None = option(None, _seconds, "where in a clip to stop", "TIME", applies_to=Scope.CLIP_PARTS)
    codec: str | None = option(
        None, choice(*CODEC_ENDINGS), "h264, prores422 or prores4444 (default: by the ending)", applies_to=Scope.VIDEO
    )
    no_steady: bool = option(False, switch, "paint each frame of a clip on its own", applies_to=Scope.MOTION)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.end is not None and self.end <= (self.start or 0):
            raise StyleError(f"{named('end')} must come after {named('start')}.", "end", fix="Give a later time.")
        if self.keep_gps and self.metadata == "none":
            cause = f"{named('keep_gps')} does not go with {named('metadata')} none."
            raise StyleError(cause, "keep_gps", fix="Leave out one of them.")

    @property
    def is_prores(self) -> bool:
        return (self.codec or "").startswith("prores")
