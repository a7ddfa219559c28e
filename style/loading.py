"""Turns the options that choose a style into a model."""

from dataclasses import replace
from pathlib import Path

from style.errors import StyleError, named, shown
from style.model import file as modelfile
from style.model.file import Model
from style.options import ModelOptions
from style.options.model import DEFAULT_STYLE
from style.progress import Reporter
from style.weights import catalog


def load_model(options: ModelOptions, reporter: Reporter) -> Model:
    """Reads the model that the options name, or predicts one from their painting."""
    source = options.style_image
    if source is None:
        return modelfile.read(catalog.find(options.model or DEFAULT_STYLE, reporter), options.arch)
    if isinstance(source, Path) and not source.exists() and str(source) in catalog.styles():
        fix = f"Give a picture, or paint in that style with {named('model')}."
        raise StyleError(f"{shown(source)} is a style, not a painting.", "style_image", fix=fix)
    from style.predictor import painting, predict

    model = predict(painting.read(source, options.style_size), options.medium, options.amount, reporter)
    return replace(model, name=source.stem if isinstance(source, Path) else "painting")
