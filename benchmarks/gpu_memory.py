"""What painting and training hold of a CUDA card, counted in the simulator with the arithmetic skipped.

Run it as: python tests/simulator -m benchmarks.gpu_memory
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

from helpers import stand_in_vgg
from PIL import Image
from simulator import log
from simulator.probes import card

import style.nn
from benchmarks.common import SIZE, print_table, samples
from style.engines.gpu_engine import clear_idle_streams
from style.options.model import DEFAULT_STYLE
from style.system import devices
from style.weights import catalog


def _row(name: str, work: Callable[[], object]) -> tuple:
    with card(arithmetic=False) as device:
        before = len(log.replays)
        work()
        clear_idle_streams(0)
        return name, device.peak() >> 20, device.held() >> 20, max(log.replays[before:], default="")


def _paint(model: str, size: tuple[int, int], times: int, **options: object) -> None:
    painter, photo = style.load(model, device=0, **options), Image.open(samples()[0]).resize(size)
    for _ in range(times):
        painter(photo)


def _train(scratch: Path) -> None:
    vgg, painting = stand_in_vgg(scratch / "vgg.safetensors"), samples()[0]
    start = catalog.path_of(DEFAULT_STYLE)
    style.train(painting, initmodel=start, vgg=vgg, output=scratch / "style.model", device=0, steps=4)


def main() -> None:
    devices.check_device(0)
    _paint(DEFAULT_STYLE, (16, 16), 0)
    clear_idle_streams(0)  # makes them, with their cuBLAS workspaces
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            _row("a 1024x768 photo", lambda: _paint(DEFAULT_STYLE, SIZE, 2)),
            _row("the same, with a steered quilt", lambda: _paint("impressionist", SIZE, 2)),
            _row("24 megapixels at stroke 1, in tiles", lambda: _paint(DEFAULT_STYLE, (6000, 4000), 1, stroke=1)),
            _row("training: four crops of 256x256, and a preview", lambda: _train(Path(scratch))),
        ]
    print_table(("work", "most MiB", "MiB left after it", "launches in its largest graph"), rows)


if __name__ == "__main__":
    main()
