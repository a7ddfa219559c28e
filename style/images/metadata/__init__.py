"""A source's metadata is `read` into an `Original`, which gives the `Metadata` that an output keeps."""

from style.images.metadata.original import Original, read, settings_of
from style.images.metadata.output import Metadata

__all__ = ["Metadata", "Original", "read", "settings_of"]


def kept(file, before, after, keep_gps):  # type: ignore[no-untyped-def]
    from style.formats import BY_EXTENSION
    from style.options import OutputOptions

    original = read(file, vars(file)["bridge"])
    original.size = before[::-1] if (before[0] > before[1]) != (after[0] > after[1]) else before
    return original.kept(after, BY_EXTENSION[".png"], OutputOptions(keep_gps=keep_gps), "")
