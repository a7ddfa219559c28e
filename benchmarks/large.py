"""Time and peak memory for one large photo, and how near tiles come to one pass."""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import generate, make_photos, print_table, samples
from style import engines
from style.images.metrics import psnr
from style.model import file as modelfile
from style.options.model import DEFAULT_STYLE
from style.pipeline import own_statistics, tiling
from style.pipeline.canvas import Canvas
from style.system.threads import thread_pool, usable_cores
from style.weights import catalog

_AGREEMENT_PIXELS = 6e6


def _times(megapixels: list[float], model: str, variants: list[str]) -> None:
    rows = []
    for count in megapixels:
        with tempfile.TemporaryDirectory() as scratch:
            width = round(math.sqrt(count * 1e6 * 4 / 3))
            photo = make_photos(Path(scratch, "in"), 1, (width, width * 3 // 4)) / "0000.jpg"
            for flags in variants:
                run = generate(photo, "-m", model, "-o", Path(scratch, "out.jpg"), *flags.split())
                rows.append((count, flags, run.seconds, round(run.peak)))
    print_table(("megapixels", "flags", "seconds", "peak MB"), rows)


def _agreement(name: str) -> None:
    model = modelfile.read(catalog.find(name))
    engine, photos = engines.create(model), {path.stem: Image.open(path) for path in samples()}
    half = photos["half flat sky"] = photos["mountains"].copy()
    half.paste((120, 170, 230), (0, 0, half.width, half.height // 2))
    rows, passes = [], []

    def counting(pixels: np.ndarray, *options: object) -> tuple:
        passes.append(math.prod(pixels.shape[:2]))
        return engine(pixels, *options)

    def paint(run: engines.Engine, canvas: Canvas, limit: int) -> Image.Image:
        if model.statistics:
            return tiling.paint(run, canvas, model.statistics, limit)
        return own_statistics.paint(run, canvas, limit)[0]

    for title, photo in photos.items():
        scale = math.sqrt(_AGREEMENT_PIXELS / (photo.width * photo.height))
        large = photo.resize((round(photo.width * scale), round(photo.height * scale)))
        canvas = Canvas(large, None, model.architecture.padding, model)
        passes.clear()
        with thread_pool(usable_cores()):
            agreement = psnr(paint(counting, canvas, tiling.MAX_PASS_PIXELS), paint(engine, canvas, 10**9))
        rows.append((title, agreement, sum(passes) / math.prod(canvas.shape)))
    print_table(("sample photo at 6 megapixels", "tiled against one pass, dB", "times the pixels painted"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=float, nargs="*", default=[1.2, 12, 24, 48, 200])
    parser.add_argument("--model", default=DEFAULT_STYLE)
    parser.add_argument("--flags", action="append", help='a row of its own; may be repeated: --flags="--stroke 1"')
    parser.add_argument("--tiles", action="store_true", help="compare tiles with one pass instead")
    flags = parser.parse_args()
    if flags.tiles:
        _agreement(flags.model)
    else:
        _times(flags.megapixels, flags.model, flags.flags or [""])


if __name__ == "__main__":
    main()
