"""Generating and training on the CPU and on 1, 2 or 4 GPUs, beside stock Chainer and, if installed, PyTorch and Vulkan.

Memory is the most that the first GPU lost during a run, so close other programs that use it.
"""

import argparse
import importlib.util
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from benchmarks.common import SIZE, Run, make_photos, print_table
from style.errors import StyleError
from style.system import devices, vulkan

GPU_BATCH = 4
CAMERA_PHOTO, LARGE_PHOTO = (4000, 3000), (6000, 4000)
GENERATE = "-m", "style", "generate"

Entry = tuple[str, tuple, Path | None]  # who does the work, Python's arguments, and the checkout if it is another


def _gpu_sets() -> list[list[int]]:
    try:
        devices.check_device(0)
    except StyleError as error:
        print(f"No CUDA: {error}")
        return []
    print(devices.device_name(0))
    return [list(range(count)) for count in (1, 2, 4) if count <= devices.device_count()]


def _vulkan_rows(count: int) -> list[tuple]:
    """Folders of both sizes on the first Vulkan card."""
    try:
        name, rows = vulkan.find(0).name, []
    except StyleError as error:
        print(f"No Vulkan: {error}")
        return []
    for size, photos in ((SIZE, count), (CAMERA_PHOTO, max(1, count // 10))):
        with tempfile.TemporaryDirectory() as scratch:
            folder = make_photos(Path(scratch, "in"), photos, size)
            run = Run(*GENERATE, folder, "-o", Path(scratch, "out"), "--engine", "vulkan")
        rows.append((name, f"folder of {photos} at {size[0]}x{size[1]}", "ours, Vulkan", run.seconds, 1.0, ""))
    return rows


def _watched(arguments: tuple, folder: Path | None) -> tuple[Run, float]:
    """A run, and the gigabytes that it took of GPU 0."""
    import cupy

    free = [cupy.cuda.Device(0).mem_info[0]]
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(Run, *arguments, folder=folder)
        while wait([run], 0.05).not_done:
            free.append(cupy.cuda.Device(0).mem_info[0])
    return run.result(), (free[0] - min(free)) / 2**30


def _works(gpus: list[int], count: int, scratch: Path, other: Path | None) -> Iterator[tuple[str, list[Entry]]]:
    """Each kind of work, and all who do it, ours first."""
    photos, chosen = make_photos(scratch / "in", count), ("-g", ",".join(map(str, gpus or [-1])))
    checkouts = {"ours": None} | ({other.name: other} if other else {})
    torch = importlib.util.find_spec("torch") is not None and len(gpus) < 2
    for name, folder in checkouts.items():  # fills CuPy's kernel cache
        Run(*GENERATE, photos / "0000.jpg", "-o", scratch / f"{name}.jpg", *chosen, folder=folder)
    entries = [(name, (*GENERATE, photos, "-o", scratch / name, *chosen), path) for name, path in checkouts.items()]
    entries.append(("an idle engine", ("-m", "benchmarks.host", photos, "-o", scratch / "idle"), None))
    if torch:
        peer = "-m", "benchmarks.torch_peer", photos
        entries.append(("pytorch", (*peer, scratch / "torch", "cuda" if gpus else "cpu"), None))
        entries += [("pytorch_graphs", (*peer, scratch / "graphs", "cuda", "--graphs"), None)] * len(gpus)
    yield f"folder of {count}", entries
    if len(gpus) == 1:
        camera = make_photos(scratch / "camera", max(1, count // 10), CAMERA_PHOTO)
        ours = "ours", (*GENERATE, camera, "-o", scratch / "painted", *chosen), None
        idle = "an idle engine", ("-m", "benchmarks.host", camera, "-o", scratch / "unpainted"), None
        yield f"folder of {max(1, count // 10)} at 12 megapixels", [ours, idle]
        large = make_photos(scratch / "large", 1, LARGE_PHOTO)
        arguments = *GENERATE, large, "-o", scratch / "tiled", "--stroke", 1, *chosen
        yield "24 megapixels at full size", [("ours", arguments, None)]
    batch = GPU_BATCH if gpus else 1

    def step(kind: str) -> tuple:
        return "-m", "benchmarks.train_step", kind, *gpus, "--batch", batch

    crops = batch * max(1, len(gpus))
    yield f"default step of {crops}", [(name, step("default"), folder) for name, folder in checkouts.items()]
    if len(gpus) < 2:
        kinds = ["ours", "stock", *["pytorch", *["pytorch_graphs"] * len(gpus)] * torch]
        yield f"upstream's step of {crops}", [(kind, step(kind), None) for kind in kinds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no_cpu", action="store_true")
    parser.add_argument("--photos", type=int, default=1500, help="in a GPU's folder run; the CPU's has a thirtieth")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="also time another version")
    flags, rows = parser.parse_args(), []
    for gpus in [[]] * (not flags.no_cpu) + _gpu_sets():
        device, count = (f"{len(gpus)} GPU", flags.photos) if gpus else ("CPU", max(1, flags.photos // 30))
        with tempfile.TemporaryDirectory() as scratch:
            for work, entries in _works(gpus, count, Path(scratch), flags.against and flags.against.resolve()):
                times = []
                for name, arguments, folder in entries:
                    run, memory = _watched(arguments, folder) if gpus else (Run(*arguments, folder=folder), "")
                    times.append(run.reported if "benchmarks.train_step" in arguments else run.seconds)
                    rows.append((device, work, name, times[-1], times[-1] / times[0], memory))
    rows += _vulkan_rows(flags.photos)
    print_table(("device", "work", "by", "seconds", "times ours", "GB of the GPU"), rows)


if __name__ == "__main__":
    main()
