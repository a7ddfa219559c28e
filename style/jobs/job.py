"""One call of `paint_files`: its target, its options, and what came of it."""

import functools
from dataclasses import dataclass, field
from pathlib import Path

from style.errors import StyleError, reason, shown
from style.jobs.memory import MemoryLimiter
from style.jobs.target import Target
from style.jobs.unused import overridden_options, unused_options
from style.loading import load_model
from style.options import ModelOptions, OutputOptions, StyleOptions
from style.pipeline import masks
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.files import ReadError


@dataclass(frozen=True)
class Failure:
    source: Path
    message: str
    partial: bool = False  # the source ends early, and what there is of it was painted

    @classmethod
    def of(cls, source: Path, error: Exception) -> "Failure":
        """The failure of one source among many, with a message that names a file."""
        if isinstance(error, OSError):
            error = ReadError(Path(error.filename or source), error)
        if not isinstance(error, StyleError):
            return cls(source, f"{shown(source)} failed ({type(error).__name__}: {reason(error)}). Please report this.")
        return cls(source, str(error) if error.file else f"{shown(source)}: {error}")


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
    must_replace: bool = False  # it cannot paint at all without `overwrite`


@dataclass
class Job:
    """What to paint, and how. A folder's job hands each of its files a copy, with that file as its target."""

    target: Target
    style: ModelOptions
    picture: StyleOptions
    output: OutputOptions
    reporter: Reporter
    limiter: MemoryLimiter = field(default_factory=MemoryLimiter)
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

    def load_stylizers(self) -> list[Stylizer]:
        """Loads the style on each device that can be used, and says so. None has a mask from a folder of them."""
        is_shared = self.target.kind == "folder" and not self.output.frames
        devices = self.style.device if is_shared else self.style.device[:1]
        model, options = load_model(self.style, self.reporter), masks.for_photo(self.picture, None)
        stylizers = [Stylizer(model, options, device, self.style.engine) for device in devices]
        self.device = "; ".join(stylizer.engine.description for stylizer in stylizers)
        nature = f"{model.architecture.name} network" if self.style.style_image is None else f"medium {model.medium}"
        self.reporter.info(f"{self.device}, style {model.name} ({nature})")
        self.reporter.note(*overridden_options(self.picture, stylizers[0]))
        if len(devices) < len(self.style.device):
            self.reporter.note(f"only {devices[0]} is used: several GPUs can share only a folder of photos.")
        return stylizers

    def load_stylizer(self) -> Stylizer:
        """Loads the style for a target with one source, and says which options it has no use for."""
        stylizer = self.with_masks(self.load_stylizers()[0], Path(self.target.source.name))
        self.reporter.note(*unused_options(self.target, self.output))
        return stylizer

    def with_masks(self, stylizer: Stylizer, place: Path) -> Stylizer:
        """`stylizer` with the source's masks from any folders of them. `place` is its path in the input folder."""
        if not self.mask_folders:
            return stylizer
        options, source = masks.for_photo(self.picture, place), self.target.source
        if self.picture.mask is not None and options.mask is None:
            self.reporter.note(f"{shown(source)} has no mask in {shown(self.picture.mask)}, so all of it is painted.")
        return stylizer.with_options(options)
