"""Reads single frames of clips."""

from PIL import Image

from style.errors import PathLike
from style.options import OutputOptions, StyleOptions, fields
from style.system.extras import require
from style.system.scan import check_exists


def read_frame(clip: PathLike, seconds: float | str = 0, size: int | None = None) -> Image.Image:
    """Returns the frame that shows at `seconds`, as it would be painted: upright, deinterlaced and tone-mapped.

    `size` scales its longest side. `info["clip_seconds"]` is the clip's length. A later time gives the last frame.
    """
    path = fields.checked_path(clip, "clip")
    start, longest = OutputOptions(start=seconds).start, StyleOptions(size=size).size  # type: ignore[arg-type]
    check_exists(path)
    require("av", "video", "video")
    from style.video.reader import Clip

    source = Clip(path, longest, OutputOptions())
    image = source.still(start or 0)[0]
    image.info["clip_seconds"] = source.length
    return image
