"""A source's metadata is `read` into an `Original`, which gives the `Metadata` that an output keeps."""

from style.images.metadata.original import Original, read, settings_of
from style.images.metadata.output import Metadata

__all__ = ["Metadata", "Original", "read", "settings_of"]
