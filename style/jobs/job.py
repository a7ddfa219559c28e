"""One call of `paint_files`: its target, its options, and what came of it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from style.errors import shown
from style.jobs.likeness import Likeness
from style.jobs.memory import MemoryLimiter
from style.jobs.target import Target
from style.jobs.unused import overridden_options
from style.model.file import Model
from style.options import ModelOptions, OutputOptions, StyleOptions
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter


@dataclass(frozen=True)
class Worker:
    """What one file is painted with."""

    stylizer: Stylizer
    limiter: MemoryLimiter
    reporter: Reporter
    as_frame: Callable[[Image.Image], Image.Image] | None = None  # paints a photo that is one of a sequence


@dataclass(frozen=True)
class FileResult:
    """What painting one source gave."""

    damage: str | None = None  # the source ends early: the output holds what was there, and the run fails
    likeness: Likeness | None = None  # of a photo


@dataclass(frozen=True)
class Failure:
    source: Path
    message: str
    partial: bool = False  # what there is of the source was painted

    def as_record(self) -> dict[str, Any]:
        return {"file": shown(self.source), "error": self.message} | ({"partial": True} if self.partial else {})


@dataclass
class Summary:
    painted: int = 0
    already_finished: int = 0
    skipped: int = 0
    failed: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class Forecast:
    """How many files a call would paint and leave, and how many more it would paint over others with `overwrite`."""

    new: int = 0
    finished: int = 0
    replaced: int = 0
    must_replace: bool = False  # it cannot paint at all without replacing


@dataclass
class Job:
    target: Target
    style: ModelOptions
    picture: StyleOptions
    output: OutputOptions
    reporter: Reporter
    load_model: Callable[[], Model]
    device: str = ""  # what ran the network, once it is loaded

    @property
    def masks(self) -> list[Path]:
        """The files and folders that were given as masks."""
        return [path for name in masks.OPTIONS if isinstance(path := getattr(self.picture, name), Path)]

    @functools.cached_property
    def mask_folders(self) -> list[str]:
        """The options that name a folder, which holds a mask for each photo."""
        return [name for name in masks.OPTIONS if masks.is_folder(getattr(self.picture, name))]

    @property
    def references(self) -> list[Path]:
        """The files and folders that are read, other than those that are painted."""
        return [*self.masks, self.style.style_image] if isinstance(self.style.style_image, Path) else self.masks

    def stylizers(self) -> list[Stylizer]:
        """Loads the style on each device that can be used, and says so. None has a mask from a folder of them."""
        devices = (
            self.style.device if self.target.kind == "folder" and not self.output.frames else self.style.device[:1]
        )
        model, options = self.load_model(), masks.for_photo(self.picture, None)
        stylizers = [Stylizer(model, options, device, self.style.engine) for device in devices]
        self.device = "; ".join(stylizer.engine.description for stylizer in stylizers)
        nature = f"{model.architecture.name} network" if self.style.style_image is None else f"medium {model.medium}"
        self.reporter.info(f"{self.device}, style {model.name} ({nature})")
        for note in overridden_options(self.picture, stylizers[0]):
            self.reporter.note(note)
        if len(devices) < len(self.style.device):
            self.reporter.note(f"only {devices[0]} is used: several GPUs can share only a folder of photos.")
        return stylizers

    def with_masks(self, stylizer: Stylizer, source: Path, place: Path) -> Stylizer:
        """`stylizer` with this source's masks from any folders of them. `place` is its path in the input folder."""
        if not self.mask_folders:
            return stylizer
        options = masks.for_photo(self.picture, place)
        if self.picture.mask is not None and options.mask is None:
            self.reporter.note(f"{shown(source)} has no mask in {shown(self.picture.mask)}, so all of it is painted.")
        return stylizer.with_options(options)

    def lone_stylizer(self) -> Stylizer:
        """The stylizer for a target with one source."""
        return self.with_masks(self.stylizers()[0], self.target.source, Path(self.target.source.name))
