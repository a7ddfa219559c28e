"""Fast neural style transfer. The names in `__all__` are the public API; submodules are private."""

from typing import TYPE_CHECKING, Any

from style.errors import Cancelled, StyleError
from style.version import __version__

if TYPE_CHECKING:
    from style.api import Painter, load, paint_files
    from style.progress import Progress

__all__ = ["Cancelled", "Painter", "Progress", "StyleError", "__version__", "load", "paint_files"]


def __getattr__(name: str) -> Any:
    """Imports the API on first use, so that `import style` and --help need not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'style' has no attribute {name!r}")
    from style import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
