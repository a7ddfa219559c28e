"""Fast neural style transfer. The names in `__all__` are the public API; submodules are private."""

from typing import TYPE_CHECKING, Any

from style.errors import Cancelled, StyleError
from style.version import __version__

if TYPE_CHECKING:
    from style.api import (
        Painter,
        Progress,
        StyleInfo,
        check_devices,
        export_style,
        from_painting,
        load,
        mix,
        paint_files,
        read_frame,
        read_settings,
        remove_style,
        rename_style,
        restore_style,
        sample_photos,
        save_style,
        styles,
        train,
    )

__all__ = [
    "Cancelled",
    "Painter",
    "Progress",
    "StyleError",
    "StyleInfo",
    "__version__",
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


def __getattr__(name: str) -> Any:
    """Imports the API on first use, so that `import style` and --help need not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'style' has no attribute {name!r}")
    from style import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
