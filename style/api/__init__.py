"""The public API. The command line and the studio paint and train only through it."""

from style.api.files import paint_files
from style.api.painter import Painter, load
from style.progress import Progress

__all__ = ["Painter", "Progress", "load", "paint_files"]
