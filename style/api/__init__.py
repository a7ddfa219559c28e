"""The public API. The command line and the studio paint and train only through it."""

from style.api.clips import read_frame
from style.api.devices import check_devices
from style.api.files import paint_files
from style.api.library import (
    StyleInfo,
    export_style,
    remove_style,
    rename_style,
    restore_style,
    sample_photos,
    save_style,
    styles,
)
from style.api.mixing import mix
from style.api.painter import Painter, from_painting, load
from style.api.settings import read_settings
from style.api.training import train
from style.progress import Progress

__all__ = [
    "Painter",
    "Progress",
    "StyleInfo",
    "check_devices",
    "export_style",
    "from_painting",
    "load",
    "mix",
    "paint_files",
    "read_frame",
    "read_settings",
    "remove_style",
    "rename_style",
    "restore_style",
    "sample_photos",
    "save_style",
    "styles",
    "train",
]
