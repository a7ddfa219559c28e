"""The time that --faces adds to a photo of people, scaled to 12 megapixels."""

import argparse
import math
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.common import generate, print_table
from style.images import decode
from style.options.model import DEFAULT_STYLE
from style.pipeline import faces

_PIXELS = 12e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="the figure in the docs is for one of six people")
    parser.add_argument("--model", default=DEFAULT_STYLE)
    parser.add_argument("--turns", type=int, default=5, help="how often each run is made; the best counts")
    flags = parser.parse_args()
    photo = decode.read_rgb(flags.photo)
    scale = math.sqrt(_PIXELS / (photo.width * photo.height))
    photo = photo.resize((round(photo.width * scale), round(photo.height * scale)), Image.Resampling.LANCZOS)
    count = len(faces.find(photo))  # and the detector is downloaded before anything is timed
    runs: dict[str, list] = {"": [], "--faces": [], "--faces --keep_skin": []}
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "in.jpg"), Path(scratch, "out.jpg")
        photo.save(source, quality=90)
        for _ in range(flags.turns):
            for extra, made in runs.items():
                made.append(generate(source, "-m", flags.model, "-o", out, *extra.split()))
    best = {extra: min(made, key=lambda run: run.seconds) for extra, made in runs.items()}
    rows = [
        (extra or "none", run.seconds, run.seconds - best[""].seconds, run.processor_seconds, round(run.peak))
        for extra, run in best.items()
    ]
    print_table((f"flags, with {count} faces", "seconds", "seconds added", "processor seconds", "peak MB"), rows)


if __name__ == "__main__":
    main()
