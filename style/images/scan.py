"""Moved to style.system.scan."""

from style.system.scan import scan

__all__ = ["scan"]
