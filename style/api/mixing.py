"""BRIDGE"""

from style.api.painter import mix

__all__ = ["mix"]
