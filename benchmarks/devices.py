"""Generating and training on the CPU and on 1, 2 or 4 GPUs, beside stock Chainer and, if installed, PyTorch."""

import argparse
import importlib.util
import tempfile
from pathlib import Path

from benchmarks.common import Run, generate, make_photos, print_table
from style.errors import StyleError
from style.system import devices

GPU_BATCH = 4


def _gpu_sets() -> list[list[int]]:
    try:
        devices.check_device(0)
    except StyleError as error:
        print(f"No GPU: {error}")
        return []
    print(devices.device_name(0))
    return [list(range(count)) for count in (1, 2, 4) if count <= devices.device_count()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no_cpu", action="store_true")
    parser.add_argument("--photos", type=int, default=1500, help="in a GPU's folder run; the CPU's has a thirtieth")
    flags = parser.parse_args()
    with_torch, rows = importlib.util.find_spec("torch") is not None, []
    for gpus in [[]] * (not flags.no_cpu) + _gpu_sets():
        device, count = (f"{len(gpus)} GPU", flags.photos) if gpus else ("CPU", max(1, flags.photos // 30))
        with tempfile.TemporaryDirectory() as scratch:
            photos, chosen = make_photos(Path(scratch, "in"), count), ",".join(map(str, gpus or [-1]))
            generate(photos / "0000.jpg", "-o", Path(scratch, "warm.jpg"), "-g", chosen)  # fills CuPy's kernel cache
            runs = {"ours": generate(photos, "-o", Path(scratch, "ours"), "-g", chosen)}
            if with_torch and len(gpus) == 1:
                runs["pytorch"] = Run("-m", "benchmarks.torch_peer", photos, Path(scratch, "torch"), "cuda:0")
        for kind, run in runs.items():
            rows.append((device, f"folder of {count}", kind, run.seconds, round(60 * count / run.seconds)))
        batch = GPU_BATCH if gpus else 1
        for kind in ["default"] + (["ours", "stock"] + ["pytorch"] * with_torch) * (len(gpus) < 2):
            seconds, crops = (
                Run("-m", "benchmarks.train_step", kind, *gpus, "--batch", batch).reported,
                batch * max(1, len(gpus)),
            )
            rows.append((device, f"training step of {crops}", kind, seconds, round(60 * crops / seconds)))
    print_table(("device", "work", "by", "seconds", "photos a minute"), rows)


if __name__ == "__main__":
    main()
