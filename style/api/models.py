"""Turns the options that choose a style into a model."""

from style.model import catalog
from style.model import file as modelfile
from style.model.file import Model
from style.options import ModelOptions
from style.progress import Reporter


def resolve_model(options: ModelOptions, reporter: Reporter) -> Model:
    """Reads the model that the options name."""
    return modelfile.read(catalog.find(options.model or catalog.DEFAULT), options.arch)
