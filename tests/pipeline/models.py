"""A bundled style with stored statistics and without, and stylizers that share its engine."""

import functools
from dataclasses import replace

from helpers import sample

from style import engines
from style.model import file as modelfile
from style.options import StyleOptions
from style.pipeline import own_statistics
from style.pipeline.canvas import Canvas
from style.pipeline.stylizer import Stylizer
from style.weights import catalog


@functools.cache
def measuring(name="starry-night"):
    return replace(modelfile.read(catalog.path_of(name)), statistics=None, palette=None)


@functools.cache
def stored(name="starry-night"):
    model = measuring(name)
    _, statistics = own_statistics.paint(engines.create(model), Canvas(sample("stream", 300), None, 0, model))
    return replace(model, statistics=statistics)


@functools.cache
def bundled():
    return modelfile.read(catalog.path_of("starry-night"))


_plain_stylizer = functools.lru_cache(4)(Stylizer)


def stylizer(model=None, **look):
    return _plain_stylizer(model or bundled()).with_options(StyleOptions(**look))
