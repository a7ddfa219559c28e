"""Painting in the style of any picture: from a cold process, and warm in each medium."""

import argparse
import functools
import tempfile
from pathlib import Path

from PIL import Image

import style
from benchmarks.common import best_of, generate, make_photos, print_table
from style.options.model import MEDIA
from style.weights import catalog

PAINTING = catalog.photos().with_name("paintings") / "night-cafe.jpg"


def _warm(photo: Image.Image) -> None:
    """The styles take turns, so that a busy moment of the machine falls on all alike."""
    painters = {medium: style.from_painting(PAINTING, medium=medium) for medium in MEDIA}
    painters["the default style"] = style.load()
    rounds = [[best_of(1, functools.partial(paint, photo)) for paint in painters.values()] for _ in range(20)]
    best = dict(zip(painters, map(min, zip(*rounds, strict=True)), strict=True))
    rows = [(name, seconds, seconds / best["brush"]) for name, seconds in best.items()]
    print_table(("painting it again, best of 20", "seconds", "against brush"), rows)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        photo, out = make_photos(Path(scratch, "in"), 1) / "0000.jpg", Path(scratch, "out.jpg")
        _warm(Image.open(photo).copy())
        rows = []
        for name, flags in {"-s PAINTING": ("-s", PAINTING), "a bundled style": ()}.items():
            runs = [generate(photo, *flags, "-o", out) for _ in range(5)]  # the first may download, and compiles
            best = min(runs, key=lambda run: run.seconds)
            rows.append((name, best.seconds, round(best.peak)))
    print_table(("one photo of 1024x768, best of five", "seconds", "peak MB"), rows)


if __name__ == "__main__":
    main()
