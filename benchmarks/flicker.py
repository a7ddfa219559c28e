"""Flicker of steadied video against frame-by-frame painting, on three scenes with sensor noise.

Flicker is the mean change, in levels, of the same point of the scene from one frame to the next.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import print_table, samples
from style.model import catalog
from style.model import file as modelfile
from style.options import StyleOptions
from style.pipeline.stylizer import Stylizer
from style.system.threads import thread_pool, usable_cores
from style.video.temporal import TemporalStylizer

WIDTH, HEIGHT, FRAMES, NOISE = 640, 360, 24, 3.0
THING, THING_TOP = 96, 200
SCENES = {"still": (0, 0), "slow pan": (1, 0), "moving object": (0, 6)}  # pixels a frame: camera, object


def _frames(pan: int, speed: int) -> list[Image.Image]:
    photos, random, frames = {path.stem: Image.open(path) for path in samples()}, np.random.default_rng(0), []
    background, thing = (
        photos["mountains"].resize((720, 540)),
        photos["dogs"].crop((220, 280, 460, 520)).resize((THING, THING)),
    )
    for index in range(FRAMES):
        frame = background.crop((pan * index, 0, pan * index + WIDTH, HEIGHT))
        if speed:
            frame.paste(thing, (100 + speed * index, THING_TOP))
        frames.append(
            Image.fromarray((frame + random.normal(0, NOISE, (HEIGHT, WIDTH, 3))).clip(0, 255).astype(np.uint8))
        )
    return frames


def _flicker(frames: list[Image.Image], pan: int, speed: int) -> float:
    changes = []
    for index in range(1, FRAMES):
        before, after = (np.asarray(frames[i], float) for i in (index - 1, index))
        expected = np.roll(before, -pan, 1)
        if speed:
            rows, left = slice(THING_TOP, THING_TOP + THING), 100 + speed * index
            expected[rows, left : left + THING] = before[rows, left - speed : left - speed + THING]
            expected[rows, left - speed : left] = np.nan  # newly uncovered
        changes.append(np.nanmean(np.abs(after - expected)[:, : WIDTH - pan]))
    return float(np.mean(changes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=catalog.DEFAULT)
    parser.add_argument("--keep", type=Path, help="a folder for each scene's last frames")
    flags = parser.parse_args()
    model, rows = modelfile.read(catalog.find(flags.model)), []
    stylizer = Stylizer(model, StyleOptions())
    for scene, motion in SCENES.items():
        frames, results = _frames(*motion), []
        for steady in (False, True):
            with thread_pool(usable_cores()):
                painted = list(map(TemporalStylizer(stylizer, steady), frames))
            results.append(_flicker(painted, *motion))
            if flags.keep:
                flags.keep.mkdir(parents=True, exist_ok=True)
                painted[-1].save(flags.keep / f"{scene}, {'steady' if steady else 'plain'}.png")
        rows.append((scene, *results, results[1] / results[0]))
    print_table(("scene", "frame by frame", "steadied", "ratio"), rows)


if __name__ == "__main__":
    main()
