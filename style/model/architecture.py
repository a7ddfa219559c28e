"""Each network as immutable layer records. Weight shapes, size multiple, halo and cost derive from them.

The array convention: pictures are uint8 (height, width, channels), RGB first; inside a network they are
float (photos, height, width, channels). A network ends in tanh, and its picture is (tanh + 1) * 127.5, truncated.
"""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

EPSILON = 2e-5

Border = Literal["zero", "edge"]
PatternKind = Literal["noise", "swirls", "quilt", "flow"]


@dataclass(frozen=True)
class Conv:
    """Enlarge by `upsample` (nearest), then convolve. The size shrinks by exactly `stride`."""

    name: str
    inputs: int
    outputs: int
    size: int
    stride: int = 1
    upsample: int = 1
    border: Border = "zero"


@dataclass(frozen=True)
class Deconv:
    """A transposed convolution. The size grows by exactly `upsample`."""

    name: str
    inputs: int
    outputs: int
    size: int
    upsample: int = 1
    stride = 1
    border = "zero"


@dataclass(frozen=True)
class Norm:
    """Batch normalisation, by the model's stored statistics or else by each photo's own."""

    name: str
    channels: int


@dataclass(frozen=True)
class Activation:
    kind: Literal["elu", "relu"]


@dataclass(frozen=True)
class Residual:
    """Adds its input to the output of `body`."""

    body: tuple["Layer", ...]


@dataclass(frozen=True)
class Gate:
    """Lays a quilt on the picture: colour + gain · its brightness + tint · its colour.

    Its input has 7 channels: 3 colours, 3 gains and the tint. The quilt is the last 4 channels of the network's input.
    """


Layer = Conv | Deconv | Norm | Activation | Residual | Gate
ELU, RELU = Activation("elu"), Activation("relu")


def flatten(layers: tuple[Layer, ...]) -> Iterator[Conv | Deconv | Norm | Activation | Gate]:
    for layer in layers:
        if isinstance(layer, Residual):
            yield from flatten(layer.body)
        else:
            yield layer


def _check_order(layers: tuple[Layer, ...], outermost: bool = True) -> None:
    """Refuses layers that an engine would skip. Engines fuse each activation with the norm beside it."""
    letters = {Conv: "C", Deconv: "C", Norm: "N", Residual: "R", Gate: "G"}
    order = "".join(layer.kind[0] if isinstance(layer, Activation) else letters[type(layer)] for layer in layers)
    norm = "[er]N|Nr?|Ne(?=C)"  # after an activation, alone, before a ReLU, or before an ELU within a block
    ending = "(?<=C)G?" if outermost else ""  # a bare convolution, perhaps with a gate
    if not re.fullmatch(f"(C({norm})?|R)+{ending}", order):
        raise ValueError("impossible order of layers: an activation needs a norm beside it, after a convolution")
    for layer in layers:
        if isinstance(layer, Residual):
            _check_order(layer.body, outermost=False)


@dataclass(frozen=True)
class Architecture:
    """A network's layers, and what the code around an engine needs to know of it."""

    name: str
    layers: tuple[Layer, ...]
    parameters: dict[str, int] = field(default_factory=dict)
    input_offset: float = 0.0  # the network sees (pixels - input_offset) * input_scale
    input_scale: float = 1.0
    pattern: PatternKind | None = None  # what the input carries after RGB; see style.model.patterns
    padding: int = 50  # default of --padding
    median_filter: int = 3  # default of --median_filter
    scale_strokes: bool = False  # by default, strokes grow with a large photo
    repaint_tiles: bool = False  # correcting the tiles' statistics and painting again settles the picture
    upstream_layout: bool = True  # its files must open in upstream's program
    low_precision: bool = False  # bfloat16 in some layers leaves its picture as it is

    def __post_init__(self) -> None:
        _check_order(self.layers)

    @property
    def gated(self) -> bool:
        return isinstance(self.layers[-1], Gate)

    @property
    def steered(self) -> bool:
        """Its quilt is turned to follow the photo; see style.model.steering."""
        return self.pattern == "flow"

    @property
    def inputs(self) -> int:
        """The channels that the first layer reads."""
        return 4 if self.pattern else 3

    @property
    def channels(self) -> int:
        """The channels that an engine is given: `inputs`, and for a gate the quilt's colour."""
        return self.inputs + 3 * self.gated

    @property
    def norms(self) -> list[Norm]:
        return [layer for layer in flatten(self.layers) if isinstance(layer, Norm)]

    def convolutions(self) -> Iterator[tuple[Conv | Deconv, int]]:
        """Each convolution, with the number of photo pixels between two of its input positions."""
        spacing = 1
        for layer in flatten(self.layers):
            if isinstance(layer, Conv | Deconv):
                yield layer, spacing
                spacing = spacing * layer.stride // layer.upsample

    @functools.cached_property
    def multiple(self) -> int:
        """Both sides of the input must be a multiple of this."""
        return max(spacing for _, spacing in self.convolutions())

    @functools.cached_property
    def halo(self) -> int:
        """How far an output pixel can see when statistics are fixed, rounded up to `multiple`."""
        reach = 0
        for layer, spacing in self.convolutions():
            margin = (layer.size - layer.stride * (layer.upsample if isinstance(layer, Deconv) else 1)) // 2
            reach += math.ceil(margin / layer.upsample) * spacing
        return math.ceil(reach / self.multiple) * self.multiple

    @property
    def multiply_adds(self) -> int:
        """The cost of direct convolution for each pixel of the photo."""
        total = Fraction()
        for layer, spacing in self.convolutions():
            positions = Fraction(layer.upsample if isinstance(layer, Conv) else 1, spacing * layer.stride) ** 2
            total += positions * layer.inputs * layer.outputs * layer.size**2
        return round(total)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of every weight, under Chainer's key."""
        shapes: dict[str, tuple[int, ...]] = {}
        for layer, _ in self.convolutions():
            pair = (layer.outputs, layer.inputs) if isinstance(layer, Conv) else (layer.inputs, layer.outputs)
            shapes[f"{layer.name}/W"] = (*pair, layer.size, layer.size)
            shapes[f"{layer.name}/b"] = (layer.outputs,)
        for norm in self.norms:
            shapes[f"{norm.name}/gamma"] = shapes[f"{norm.name}/beta"] = (norm.channels,)
        return shapes


def _block(name: str, channels: int, activation: Activation, border: Border) -> Residual:
    first, second = (Conv(f"{name}/c{i}", channels, channels, 3, border=border) for i in (1, 2))
    return Residual((first, Norm(f"{name}/b1", channels), activation, second, Norm(f"{name}/b2", channels)))


def _upstream(name: str) -> Architecture:
    def outer(layer: Conv | Deconv, number: int) -> tuple[Layer, ...]:
        norm = Norm(f"b{number}", layer.outputs)
        if name == "upstream-resize":
            return layer, norm, RELU
        return layer, RELU if name == "upstream-early" else ELU, norm

    decoder: tuple[Conv | Deconv, ...]
    if name == "upstream-resize":
        decoder = Conv("d1", 128, 64, 3, upsample=2), Conv("d2", 64, 32, 3, upsample=2), Conv("d3", 32, 3, 9)
    else:
        decoder = Deconv("d1", 128, 64, 4, upsample=2), Deconv("d2", 64, 32, 4, upsample=2), Deconv("d3", 32, 3, 9)
    layers = (
        *outer(Conv("c1", 3, 32, 9), 1),
        *outer(Conv("c2", 32, 64, 4, stride=2), 2),
        *outer(Conv("c3", 64, 128, 4, stride=2), 3),
        *(_block(f"r{i}", 128, RELU, "zero") for i in range(1, 6)),
        *outer(decoder[0], 4),
        *outer(decoder[1], 5),
        decoder[2],
    )
    return Architecture(name, layers, input_offset=120.0 if name == "upstream-early" else 0.0)


def _brush(name: str, width: int, coarse_blocks: int, fine_blocks: int) -> Architecture:
    """Our network.

    Nothing runs at full resolution. The blocks at an eighth of it see far enough to lay long strokes. Every
    enlargement is nearest-neighbour, so flat input cannot turn into a checkerboard, and borders repeat the edge,
    so the network cannot tell where the frame is.
    """

    def stage(name: str, inputs: int, outputs: int, size: int, stride: int = 1, upsample: int = 1) -> tuple[Layer, ...]:
        return Conv(name, inputs, outputs, size, stride, upsample, "edge"), ELU, Norm(f"{name}n", outputs)

    pattern = BRUSHES[name]
    gated = pattern in ("quilt", "flow")
    coarse = (
        *stage("c3", width, 2 * width, 4, stride=2),
        *(_block(f"q{i + 1}", 2 * width, ELU, "edge") for i in range(coarse_blocks)),
        *stage("d1", 2 * width, width, 3, upsample=2),
    )
    layers = (
        *stage("c1", 4, 24, 6, stride=2),
        *stage("c2", 24, width, 4, stride=2),
        Residual(coarse),
        *(_block(f"r{i + 1}", width, ELU, "edge") for i in range(fine_blocks)),
        *stage("d2", width, 32, 3, upsample=2),
        Conv("d3", 32, 7 if gated else 3, 5, upsample=2, border="edge"),
        *([Gate()] if gated else []),
    )
    parameters = {"width": width, "coarse_blocks": coarse_blocks, "fine_blocks": fine_blocks}
    return Architecture(
        name,
        layers,
        parameters,
        127.5,
        1 / 64,
        pattern,
        padding=16,
        median_filter=0,
        scale_strokes=True,
        repaint_tiles=True,
        upstream_layout=False,
        low_precision=True,
    )


BRUSHES: dict[str, PatternKind] = {
    "brush": "noise",
    "brush-swirl": "swirls",
    "brush-quilt": "quilt",
    "brush-flow": "flow",
}
NAMES = (*BRUSHES, "upstream", "upstream-early", "upstream-resize")
_BRUSH = {"width": 48, "coarse_blocks": 2, "fine_blocks": 2}
_BRUSH_LIMITS = {"width": 256, "coarse_blocks": 8, "fine_blocks": 8}


def build(name: str, parameters: dict[str, int] | None = None) -> Architecture:
    """The architecture of this name, which never changes meaning. Raises ValueError for an unknown or absurd one."""
    if name not in NAMES:
        raise ValueError(f"unknown architecture {name!r}")
    limits = _BRUSH_LIMITS if name in BRUSHES else {}
    for key, value in (parameters or {}).items():
        if key not in limits or type(value) is not int or not 1 <= value <= limits[key]:
            raise ValueError(f"impossible size {key}={value!r}")
    return _brush(name, **{**_BRUSH, **(parameters or {})}) if name in BRUSHES else _upstream(name)
