"""Fast neural style transfer. The names in `__all__` are the public API; submodules are private."""

import importlib
from typing import TYPE_CHECKING, Any

from style.errors import Cancelled, StyleError
from style.progress import Progress
from style.version import __version__

# ruff: noqa: F403, F405
if TYPE_CHECKING:
    from style.api.devices import *
    from style.api.export import *
    from style.api.files import *
    from style.api.library import *
    from style.api.painter import *
    from style.api.training import *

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
    if name in __all__:
        for each in ("painter", "files", "library", "devices", "training", "export"):
            if hasattr(module := importlib.import_module(f"style.api.{each}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'style' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
