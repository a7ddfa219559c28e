"""BRIDGE"""

from style.loading import load_model as resolve_model

__all__ = ["resolve_model"]
