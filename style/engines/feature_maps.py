"""The CPU engine's feature maps, in ncnn's packed layout and in memory that is reused.

That layout is float32 (channels / pack, height, width, pack), where a pack fills one SIMD register.
"""

import contextlib
import functools
import weakref
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import ncnn
import numpy as np

from style.engines.ncnn_graph import Graph, Net, allocated

# What a band needs is reused at once, so it stays in the cache. Destroying a pool before one of its arrays would
# crash, so these last as long as the process.
_POOLS = BANDS, _SCRATCH = ncnn.PoolAllocator(), ncnn.PoolAllocator()
_ALIGNMENT = 16  # floats


class Layout(NamedTuple):
    """A feature map's size, and its place in a pass."""

    channels: int
    height: int
    width: int
    border: int
    repeat_edge: bool  # or the border is zero
    last_reader: int  # the last layer that reads it; map n is written by layer n - 1

    @property
    def floats(self) -> int:
        count = self.channels * (self.height + 2 * self.border) * (self.width + 2 * self.border)
        return count + -count % _ALIGNMENT


class Workspace:
    """The memory that all engines reuse, since the system must clear fresh memory. It is freed with the last engine."""

    _shared: ClassVar["weakref.WeakValueDictionary[None, Workspace]"] = weakref.WeakValueDictionary()

    def __init__(self) -> None:
        self._pools = _POOLS
        self._idle: list[ncnn.Mat] = []

    @classmethod
    def shared(cls) -> "Workspace":
        return cls._shared.get(None) or cls._shared.setdefault(None, cls())

    @contextlib.contextmanager
    def maps(self, layouts: list[Layout]) -> Iterator[list["FeatureMap"]]:
        """Lends the maps of one pass. Those that are not needed at the same time share memory."""
        offsets = _offsets(layouts)
        size = max(offset + layout.floats for offset, layout in zip(offsets, layouts, strict=True))
        block = ncnn.Mat()
        with contextlib.suppress(IndexError):
            block = self._idle.pop()
        try:
            if block.w < size:
                block.create(size)
            allocated(block)
            yield [FeatureMap(block, offset, layout) for offset, layout in zip(offsets, layouts, strict=True)]
        except MemoryError:
            self.clear()
            raise
        self._idle.append(block)

    def clear(self) -> None:
        """Frees what is not in use."""
        self._idle.clear()
        for pool in self._pools:
            pool.clear()

    __del__ = clear


def _offsets(layouts: list[Layout]) -> list[int]:
    """Places each map, the largest first, in the first gap among those that are needed together with it."""
    placed: dict[int, int] = {}
    for index in sorted(range(len(layouts)), key=lambda index: -layouts[index].floats):
        offset, layout = 0, layouts[index]
        for other, start in sorted(placed.items(), key=lambda item: item[1]):
            together = other - 1 <= layout.last_reader and index - 1 <= layouts[other].last_reader
            if together and start < offset + layout.floats:
                offset = max(offset, start + layouts[other].floats)
        placed[index] = offset
    return [placed[index] for index in range(len(layouts))]


def load_for_bands(graph: Graph, bfloat16: bool = False) -> Net:
    """Loads a graph to run on one thread, since it is the bands that go to threads."""
    return Net(
        graph,
        num_threads=1,
        blob_allocator=BANDS,
        workspace_allocator=_SCRATCH,
        use_bf16_storage=bfloat16,
        use_winograd63_convolution=False,
    )


@functools.cache
def _widest_pack() -> int:
    graph = Graph()
    result = graph.activate(graph.input("x"), "relu")
    return int(load_for_bands(graph).start({"x": ncnn.Mat(1, 1, 16)}).packed(result).elempack)


def _view(mat: ncnn.Mat) -> np.ndarray:
    """A packed Mat's memory. ncnn exports only unpacked Mats, so a second handle is relabelled as one."""
    pack, flat = mat.elempack, ncnn.Mat(mat)
    flat.w, flat.cstep, flat.elemsize, flat.elempack = mat.w * pack, mat.cstep * pack, 4, 1
    return np.asarray(flat).reshape(mat.c, mat.h, mat.w, pack)


class FeatureMap:
    """One layer's input, inside the border that the layer reads. Threads may write different rows at once."""

    def __init__(self, block: ncnn.Mat, offset: int, layout: Layout) -> None:
        channels, self.height, self.width, border, self._repeat_edge, _ = layout
        self._block, self._offset, self._border = block, offset, border
        self._pack = next(pack for pack in (16, 8, 4, 1) if pack <= _widest_pack() and channels % pack == 0)
        self._shape = channels // self._pack, self.height + 2 * border, self.width + 2 * border
        self._padded = _view(self.band(slice(0, self.height)))
        self.values = self._padded[:, border:-border, border:-border]

    def band(self, rows: slice) -> ncnn.Mat:
        """These rows with the border's width all round, in the map's own memory. No layer may work on it in place."""
        (groups, height, width), pack = self._shape, self._pack
        band = self._block.range(self._offset + rows.start * width * pack, 1)
        band.dims, band.c, band.h, band.w = 3, groups, rows.stop - rows.start + 2 * self._border, width
        band.cstep, band.elemsize, band.elempack = height * width, 4 * pack, pack
        return band

    def unpadded(self, rows: slice) -> ncnn.Mat:
        """A copy of these rows."""
        groups, height, width, pack = self.values[:, rows].shape
        band = allocated(ncnn.Mat(width, height, groups, elemsize=4 * pack, elempack=pack, allocator=BANDS))
        _view(band)[...] = self.values[:, rows]
        return band

    def write(self, rows: slice, band: ncnn.Mat, net: Net, skip: "FeatureMap | None" = None) -> ncnn.Mat:
        """Stores a result of `net`, plus the same rows of `skip`. Returns that result in float32."""
        if band.elembits() == 16:
            band = allocated(ncnn.cast_bfloat16_to_float32(band, net.options))
        if band.elempack != self._pack:
            band = allocated(ncnn.convert_packing(band, self._pack, net.options))
        if skip:
            np.add(_view(band), skip.values[:, rows], out=self.values[:, rows])
        else:
            self.values[:, rows] = _view(band)
        return band

    def fill_border(self) -> None:
        """Call it once all rows are written."""
        padded, border = self._padded, self._border
        for lines in (padded.swapaxes(1, 2), padded):
            lines[:, :border] = lines[:, border, None] if self._repeat_edge else 0
            lines[:, -border:] = lines[:, -border - 1, None] if self._repeat_edge else 0
