"""Fast neural style transfer. The names in `__all__` are the public API; submodules are private."""

import importlib
from typing import TYPE_CHECKING, Any

from style.errors import Cancelled, StyleError
from style.progress import Progress
from style.version import __version__

if TYPE_CHECKING:
    from style.api.clips import read_frame
    from style.api.devices import check_devices
    from style.api.export import export_onnx
    from style.api.files import paint_files
    from style.api.library import (
        RemovedStyle,
        StyleInfo,
        attach_painting,
        empty_removed_styles,
        export_style,
        remove_style,
        removed_styles,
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

_API_MODULES = ("files", "painter", "library", "mixing", "settings", "clips", "devices", "training", "export")

__all__ = [
    "Cancelled",
    "Painter",
    "Progress",
    "RemovedStyle",
    "StyleError",
    "StyleInfo",
    "__version__",
    "attach_painting",
    "check_devices",
    "empty_removed_styles",
    "export_onnx",
    "export_style",
    "from_painting",
    "load",
    "mix",
    "paint_files",
    "read_frame",
    "read_settings",
    "remove_style",
    "removed_styles",
    "rename_style",
    "restore_style",
    "sample_photos",
    "save_style",
    "styles",
    "train",
]


def __getattr__(name: str) -> Any:
    """Imports the API on first use, so that `import style` and --help need not wait for NumPy."""
    for module in (importlib.import_module(f"style.api.{each}") for each in _API_MODULES if name in __all__):
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module 'style' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
