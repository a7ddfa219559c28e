"""Each network as a tuple of immutable layer records. Weight shapes, size multiple and halo derive from them.

The array convention: pictures are uint8 (height, width, channels), RGB first; inside a network they are
float (photos, height, width, channels). A network ends in tanh, and its picture is (tanh + 1) * 127.5, truncated.
"""

import functools
import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

EPSILON = 2e-5

Activation = Literal["elu", "relu"]
Border = Literal["zero", "edge"]
PatternKind = Literal["noise", "swirls", "quilt", "flow"]


@dataclass(frozen=True)
class Layer:
    """A convolution and all that follows it up to the next one: an activation, a norm, an activation and a sum."""

    name: str
    inputs: int
    outputs: int
    size: int
    stride: int = 1  # the picture shrinks by exactly this
    upsample: int = 1  # or grows by this: nearest-neighbour before the convolution, unless that is `transposed`
    transposed: bool = False
    border: Border = "zero"
    before: Activation | None = None
    norm: str | None = None  # by the model's stored statistics, or else each photo's own; only the last layer has none
    after: Activation | None = None
    # Residual blocks, which nest: the input of the layer that opens one is added to the output of the one that ends it.
    opens_block: bool = False
    ends_block: bool = False

    @property
    def pad(self) -> int:
        """On each side of the convolution's input, or cut from the output of a transposed one."""
        return (self.size - (self.upsample if self.transposed else self.stride)) // 2

    @property
    def kernel_shape(self) -> tuple[int, ...]:
        """As in Chainer's links."""
        channels = (self.inputs, self.outputs) if self.transposed else (self.outputs, self.inputs)
        return *channels, self.size, self.size


@dataclass(frozen=True)
class Architecture:
    """A network's layers, and what the code around an engine needs to know of it."""

    name: str
    layers: tuple[Layer, ...]
    parameters: dict[str, int] = field(default_factory=dict)
    input_offset: float = 0.0  # see `write_input`
    input_scale: float = 1.0
    pattern: PatternKind | None = None  # what the input carries after RGB; see style.model.patterns
    # A gate lays a quilt on the picture: colour + gain · its brightness + tint · its colour. The last layer then gives
    # 3 colours, 3 gains and the tint, and the quilt is the last 4 channels of the network's input.
    gated: bool = False
    padding: int = 50  # default of --padding
    median_filter: int = 3  # default of --median_filter
    scale_strokes: bool = False  # by default, strokes grow with a large photo
    repaint_tiles: bool = False  # correcting the tiles' statistics and painting again settles the picture
    upstream_layout: bool = True  # its files must open in upstream's program
    low_precision: bool = False  # bfloat16 in some layers leaves its picture as it is

    @property
    def steered(self) -> bool:
        """Its quilt is turned to follow the photo; see style.model.steering."""
        return self.pattern == "flow"

    @property
    def inputs(self) -> int:
        """The channels that the first layer reads."""
        return self.layers[0].inputs

    @property
    def channels(self) -> int:
        """The channels that an engine is given: `inputs`, and for a gate the quilt's colour."""
        return self.inputs + 3 * self.gated

    @property
    def norms(self) -> dict[str, int]:
        """The channels of each norm, by its name."""
        return {layer.norm: layer.outputs for layer in self.layers if layer.norm}

    @functools.cached_property
    def spacings(self) -> dict[Layer, int]:
        """For each layer, the number of photo pixels between two of its input positions."""
        spacings, spacing = {}, 1
        for layer in self.layers:
            spacings[layer] = spacing
            spacing = spacing * layer.stride // layer.upsample
        return spacings

    @functools.cached_property
    def multiple(self) -> int:
        """Both sides of the input must be a multiple of this."""
        return max(self.spacings.values())

    @functools.cached_property
    def halo(self) -> int:
        """How far an output pixel can see when statistics are fixed, rounded up to `multiple`."""
        reach = sum(math.ceil(layer.pad / layer.upsample) * spacing for layer, spacing in self.spacings.items())
        return reach + -reach % self.multiple

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of every weight, under Chainer's key."""
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in self.layers:
            shapes |= {f"{layer.name}/W": layer.kernel_shape, f"{layer.name}/b": (layer.outputs,)}
        for norm, channels in self.norms.items():
            shapes[f"{norm}/gamma"] = shapes[f"{norm}/beta"] = (channels,)
        return shapes

    def write_input(self, pixels: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Fills `out` with uint8 pixels as the network reads them, and returns it. Both may be CuPy's."""
        out[...] = pixels
        out -= self.input_offset
        out *= self.input_scale
        return out


def _blocks(prefix: str, count: int, channels: int, activation: Activation, border: Border) -> list[Layer]:
    """Residual blocks of two layers, numbered from 1."""
    plain, layers = functools.partial(Layer, inputs=channels, outputs=channels, size=3, border=border), []
    for name in (f"{prefix}{number + 1}" for number in range(count)):
        layers.append(plain(f"{name}/c1", norm=f"{name}/b1", after=activation, opens_block=True))
        layers.append(plain(f"{name}/c2", norm=f"{name}/b2", ends_block=True))
    return layers


def _upstream(name: str) -> Architecture:
    """One of the three generations of upstream's network."""
    early, transposed = name == "upstream-early", name != "upstream-resize"
    outer = functools.partial(Layer, before="relu" if early else "elu")
    if not transposed:
        outer = functools.partial(Layer, after="relu")
    enlarging = functools.partial(outer, size=4 if transposed else 3, upsample=2, transposed=transposed)
    layers = (
        outer("c1", 3, 32, 9, norm="b1"),
        outer("c2", 32, 64, 4, stride=2, norm="b2"),
        outer("c3", 64, 128, 4, stride=2, norm="b3"),
        *_blocks("r", 5, 128, "relu", "zero"),
        enlarging("d1", 128, 64, norm="b4"),
        enlarging("d2", 64, 32, norm="b5"),
        Layer("d3", 32, 3, 9, transposed=transposed),
    )
    return Architecture(name, layers, input_offset=120.0 if early else 0.0)


def _brush(name: str, width: int, coarse_blocks: int, fine_blocks: int) -> Architecture:
    """Our network.

    Nothing runs at full resolution. The blocks at an eighth of it see far enough to lay long strokes. Every
    enlargement is nearest-neighbour, so flat input cannot turn into a checkerboard, and borders repeat the edge,
    so the network cannot tell where the frame is.
    """
    outer, gated = functools.partial(Layer, border="edge", before="elu"), BRUSHES[name] in ("quilt", "flow")
    layers = (
        outer("c1", 4, 24, 6, stride=2, norm="c1n"),
        outer("c2", 24, width, 4, stride=2, norm="c2n"),
        outer("c3", width, 2 * width, 4, stride=2, norm="c3n", opens_block=True),
        *_blocks("q", coarse_blocks, 2 * width, "elu", "edge"),
        outer("d1", 2 * width, width, 3, upsample=2, norm="d1n", ends_block=True),
        *_blocks("r", fine_blocks, width, "elu", "edge"),
        outer("d2", width, 32, 3, upsample=2, norm="d2n"),
        Layer("d3", 32, 7 if gated else 3, 5, upsample=2, border="edge"),
    )
    return Architecture(
        name,
        layers,
        {"width": width, "coarse_blocks": coarse_blocks, "fine_blocks": fine_blocks},
        input_offset=127.5,
        input_scale=1 / 64,
        pattern=BRUSHES[name],
        gated=gated,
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
