"""Options for the files that are written, as opposed to the picture in them."""

from dataclasses import dataclass
from typing import Any

from style.errors import StyleError, named
from style.options.fields import Options, choice, number, option, switch

PICTURE_FORMATS = ("jpg", "jpeg", "png", "webp", "tif", "tiff", "bmp", "gif", "avif", "heic", "heif")
CLIP_FORMATS = ("mp4", "mov", "mkv", "webm")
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
        None, _format, "jpg, png, webp, tif, bmp, gif, avif or heic; for a clip also mp4, mov, mkv or webm"
    )
    quality: int | None = option(None, number(int, 1, 100), "of lossy formats and video (default: 92)", "1..100")
    dpi: float | None = option(None, number(float, 1, 65_535), "the resolution tag (default: the photo's)", "N")
    keep_gps: bool = option(False, switch, "keep the location, which is otherwise dropped")
    overwrite: bool = option(False, switch, "in an output folder, also replace files made or edited elsewhere")
    watch: bool = option(False, switch, "keep a folder run going, and paint new photos as they arrive")
    clips: bool = option(False, switch, "in a folder, paint the clips too")
    frames: bool = option(False, switch, "treat a folder of numbered frames as one clip")
    fps: float | None = option(None, number(float, 0.1, 1000), "when frames become a clip (default: 25)", "N")
    start: float | None = option(None, _seconds, "where in a clip to begin, or which frame to take as a still", "TIME")
    end: float | None = option(None, _seconds, "where in a clip to stop", "TIME")
    codec: str | None = option(
        None, choice("h264", "prores422", "prores4444"), "h264, prores422 or prores4444 (default: by the ending)"
    )
    no_steady: bool = option(False, switch, "paint each frame of a clip on its own")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.end is not None and self.end <= (self.start or 0):
            raise StyleError(f"{named('end')} must come after {named('start')}. Give a later time.", "end")

    @property
    def is_prores(self) -> bool:
        return (self.codec or "").startswith("prores")
