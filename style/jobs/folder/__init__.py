"""Paints a folder: lists it, plans against its journal, and paints what is left on all cores."""
