import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from style.model import architecture
from style.model import file as modelfile
from style.options import StyleOptions
from style.options.model import DEFAULT_STYLE
from style.pipeline.stylizer import Stylizer
from style.weights import catalog
from style.weights.pretrained import RESNET_BLOCKS, VGG_LAYERS

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"


def scene(width, height, seed=0):
    """A smooth, colourful picture."""
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def sample(name="mountains", longest=None):
    with Image.open(ROOT / "sample_images" / "photos" / f"{name}.jpg") as photo:
        photo.thumbnail((longest, longest) if longest else photo.size)
        return photo.copy()


def load(path):
    with Image.open(path) as image:
        image.load()
        return image


def largest_difference(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).max()


def random_model(name, seed=0):
    """Every weight matters in it, biases and shifts too."""
    described, random = architecture.build(name), np.random.default_rng(seed)
    weights = {}
    for key, shape in described.shapes.items():
        scale = np.prod(shape[1:]) ** -0.5 if key.endswith("/W") else 0.2
        scale *= 0.2 if key == "d3/W" else 1
        weights[key] = (random.standard_normal(shape) * scale + key.endswith("/gamma")).astype(np.float32)
    quilt = random.integers(0, 256, (40, 40, 4), np.uint8) if described.gated else None
    return modelfile.Model(described, weights, quilt=quilt)


def stylizer(model=None, **look):
    model = model or modelfile.read(catalog.path_of(DEFAULT_STYLE))
    return Stylizer(model, StyleOptions(**look))


def stand_in_vgg(path):
    """Random weights under torchvision's keys."""
    from safetensors.numpy import save_file

    random, tensors = np.random.default_rng(0), {}
    for index, inputs, outputs in VGG_LAYERS.values():
        kernel = random.standard_normal((outputs, inputs, 3, 3), np.float32)
        tensors[f"features.{index}.weight"] = kernel * (2 / 9 / inputs) ** 0.5
        tensors[f"features.{index}.bias"] = random.standard_normal(outputs, np.float32) / 10
    save_file(tensors, path)
    return path


def stand_in_resnet(path):
    """Random weights as the cache holds them. Only the features that the predictor reads have their real width."""
    random, weights = np.random.default_rng(0), narrow_weights("resnet50")
    shapes, inputs = {"stem": (64, 3, 7)}, 64
    for stage, width in ((1, 64), (2, 128)):
        for block in range(1, RESNET_BLOCKS[stage] + 1):
            parts = {"reduce": (4, inputs, 1), "middle": (width, 4, 3), "expand": (4, width, 1)}
            shapes |= {f"{stage}.{block}.{part}": shape for part, shape in parts.items()}
            shapes[f"{stage}.{block}.shortcut"], inputs = (4, inputs, 1), 4
    for name, (outputs, inputs, size) in shapes.items():
        weights[f"{name}/W"] = random.standard_normal((outputs, inputs, size, size), np.float32) / size / inputs**0.5
        weights[f"{name}/b"] = np.full(outputs, 0.5, np.float32)
    np.savez(path, **weights)
    return path


def flipped_bits(data, seed, count=60):
    """Copies of a file with one bit flipped or its end cut off, mostly in the headers of an archive."""
    random = np.random.default_rng(seed)
    marks = [found.start() for found in re.finditer(rb"PK[\x01-\x05]|\x93NUMPY|\{\"format", data)] or [0]
    for _ in range(count):
        place, changed = min(len(data) - 1, random.choice(marks) + random.integers(120)), bytearray(data)
        changed[place] ^= 1 << random.integers(8)
        yield bytes(changed if random.random() < 0.9 else data[:place])


def narrow_weights(name):
    """A loss network of the right layout with 4 channels throughout."""
    sizes = dict.fromkeys(VGG_LAYERS, 3) if name == "vgg16" else {"stem": 7}
    for stage, blocks in RESNET_BLOCKS.items() if name == "resnet50" else ():
        for block in range(1, blocks + 1):
            sizes |= {f"{stage}.{block}.{part}": 1 for part in ("reduce", "expand", "shortcut")}
            sizes[f"{stage}.{block}.middle"] = 3
    random, weights = np.random.default_rng(0), {}
    for index, (layer, size) in enumerate(sizes.items()):
        weights[f"{layer}/W"] = random.standard_normal((4, 4 if index else 3, size, size), np.float32) / size / 2
        weights[f"{layer}/b"] = np.full(4, 0.5, np.float32)
    return weights


def start(*arguments, launcher=(), before="", **environment):
    """The program as a process of its own. `before` is Python to run first."""
    interruptible = "signal.signal(signal.SIGINT, signal.default_int_handler)"  # background shells ignore it
    code = f"import signal, sys\n{interruptible}\n{before}\nfrom style.cli import main\nsys.exit(main())"
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [*launcher, sys.executable, "-c", code, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": paths, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def finish(process):
    """Its exit status and all that it printed."""
    try:
        text = process.communicate(timeout=120)[0]
    finally:
        process.kill()
    assert "Traceback" not in text, text
    return process.returncode, text


def two_ranks(*arguments, before=""):
    """Runs a command under mpiexec, on loopback. Returns as `finish` does."""
    if not (mpiexec := shutil.which("mpiexec", path=Path(sys.executable).parent)):
        pytest.skip("needs mpi4py and mpich: uv run --group ci pytest")
    launcher = mpiexec, "-launcher", "fork", "-iface", "lo", "-n", "2"
    transports = {"UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
    return finish(start(*arguments, launcher=launcher, before=before, **transports))


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.005)


def stripes(width, height, degrees):
    """Grey lines that run at this angle, clockwise from level."""
    down, across = np.mgrid[:height, :width]
    phase = down * np.cos(np.radians(degrees)) - across * np.sin(np.radians(degrees))
    return Image.fromarray((128 + 90 * np.sin(phase * np.pi / 12)).astype(np.uint8)).convert("RGB")


def direction_of(plane):
    """That of its lines, in degrees clockwise from level: from -90 to 90."""
    down, across = np.gradient(np.asarray(plane, float))
    return np.degrees(np.angle(((down - 1j * across) ** 2).sum())) / 2
