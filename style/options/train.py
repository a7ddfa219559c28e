"""Options of a training run, and where its files go."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from style.errors import StyleError, named
from style.options.device import CPU, Device, devices
from style.options.fields import Options, choice, name_or_path, number, option, path, switch, text
from style.options.model import MEDIA, STYLE_SIZES, ModelOptions

# Upstream's defaults, which stand for our tuned balance.
LAMBDA_FEAT, LAMBDA_STYLE, LAMBDA_TV = 1.0, 5.0, 1e-6
REFINING_MINUTES, FULL_MINUTES = 3, 20

_weight = number(float, 0, 1e6)


@dataclass(frozen=True)
class TrainOptions(Options):
    """A run stops at the first of `minutes`, `steps` and `epoch` that it reaches."""

    style_image: Any = option(None, path, "the painting to learn from, or a folder of one artist's works", "PAINTING")
    dataset: Path | None = option(None, path, "a few hundred photos (default: the bundled ones)", "FOLDER")
    output: str | None = option(
        None, name_or_path, "writes models/NAME.model, or a path (default: the painting's name)", "NAME"
    )
    preview: Path | None = option(None, path, "the photo that previews show (default: a held-out one)", "PHOTO")
    device: tuple[Device, ...] = option((CPU,), devices, "the GPU or GPUs to use (default: -1, the CPU)", "N[,N]")
    minutes: float | None = option(
        None,
        number(float, 0.001),
        f"length of the run (default: {REFINING_MINUTES} from the prediction, otherwise {FULL_MINUTES})",
    )
    steps: int | None = option(None, number(int, 1), "length in steps")
    epoch: float | None = option(None, number(float, 0.001), "length in passes over the photos")
    medium: str | None = option(
        None, choice(*MEDIA), "oil, print, drawing or watercolour (default: by the painting)", "|".join(MEDIA)
    )
    style_size: int | None = option(
        None,
        number(int, 48, 2048),
        "scale the painting to the area of an N-pixel square; larger gives larger strokes (default: by the painting)",
        "N",
    )
    amount: float | None = option(None, number(float, 0.5, 3), "how much painting to predict (default: 1)", "0.5..3")
    lambda_style: float = option(LAMBDA_STYLE, _weight, "weight of the style: useful from 2 to 15 (default: 5)", "W")
    lambda_feat: float = option(LAMBDA_FEAT, _weight, "weight of the content: useful from 0.3 to 3 (default: 1)", "W")
    lambda_tv: float = option(LAMBDA_TV, _weight, "weight of smoothness: useful from 0 to 1e-5 (default: 1e-6)", "W")
    image_size: int | None = option(None, number(int, 32, 2048), "side of the crops (default: 192; on a GPU 256)", "N")
    batchsize: int | None = option(None, number(int, 1, 1024), "crops a device (default: 1; on a GPU 4)", "N")
    lr: float = option(2e-3, number(float, 1e-9, 1), "peak learning rate (default: 0.002)")
    initmodel: str | None = option(
        None, name_or_path, "start from this style (default: the one predicted from the painting)", "MODEL"
    )
    from_scratch: bool = option(False, switch, "start from random weights")
    arch: str | None = option(
        None,
        choice("brush-flow", "brush-quilt", "brush", "brush-swirl", "upstream"),
        "brush-flow turns the painting's own brushwork to follow the photo, brush-quilt lays it on as it is, brush has "
        "none of it, brush-swirl bends strokes into swirls, and upstream is upstream's network "
        "(default: by the painting)",
    )
    resume: Path | None = option(None, path, "carry on from this snapshot or upstream .state file", "STATE")
    checkpoint: int = option(0, number(int, 0), "also keep a model every N steps", "N")
    loss_network: str = option(
        "vgg16",
        choice("vgg16", "resnet50"),
        "the downloaded network that judges style and content (default: vgg16)",
        "vgg16|resnet50",
    )
    vgg: Path | None = option(None, path, "a local VGG16 file instead of the download", "PATH")
    seed: int = option(0, number(int, 0, 2**63), "with --steps or --epoch, a seed repeats a run")
    credit: str = option("", text, "credit and licence to store in the model", "TEXT")
    overwrite: bool = option(False, switch, "replace another run or model; the old one is kept beside the new")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.style_image is None:
            fix = f"Give one as {named('style_image')}."
            raise StyleError("there is no painting to learn from.", "style_image", fix=fix)
        if self.crop % 8:
            fix = f"Use {self.crop + -self.crop % 8}."
            raise StyleError(f"{named('image_size')} must be a multiple of 8.", "image_size", fix=fix)
        conflicts = {
            ("vgg", "loss_network"): self.loss_network != "vgg16",
            ("initmodel", "from_scratch"): self.from_scratch,
            ("medium", "initmodel"): self.initmodel,
            ("medium", "from_scratch"): self.from_scratch,
            ("medium", "arch"): self.arch and self.medium != "brush",
            ("amount", "initmodel"): self.initmodel,
            ("amount", "from_scratch"): self.from_scratch,
            ("amount", "arch"): self.arch not in (None, "brush-flow", "brush-quilt"),
        }
        for (name, other), conflicting in conflicts.items():
            if getattr(self, name) and conflicting:
                raise StyleError(f"{named(name)} does not go with {named(other)}.", name, fix="Leave out one of them.")

    @property
    def prediction(self) -> ModelOptions:
        """The options of the style that the run starts from by default."""
        smallest, largest = STYLE_SIZES
        return ModelOptions(
            style_image=self.style_image,
            medium="brush" if self.arch else self.medium,
            style_size=self.style_size and min(max(self.style_size, smallest), largest),
            amount=self.amount,
        )

    @property
    def crop(self) -> int:
        return self.image_size or (256 if self.device[0].is_gpu else 192)

    @property
    def batch(self) -> int:
        """Crops in a step on each device."""
        return self.batchsize or (4 if self.device[0].is_gpu else 1)

    @property
    def model_path(self) -> Path:
        own_name = Path(os.path.abspath(self.style_image)).stem
        name = self.output or own_name
        if name.endswith(("/", os.sep)):
            name += own_name
        file = path(name if name.endswith(".model") else f"{name}.model")
        return file if name.endswith(".model") or os.path.dirname(name) else "models" / file

    @property
    def inputs(self) -> list[Path]:
        """The files that the model must not replace. Upstream's VGG16 also ends in .model."""
        return [Path(each) for each in (self.initmodel, self.vgg, self.resume) if each]

    @property
    def folder(self) -> Path:
        """Holds the snapshot, the log and the previews."""
        return self.model_path.with_suffix(".training")

    @property
    def snapshot(self) -> Path:
        return self.folder / "snapshot.npz"

    def share_done(self, epochs: float, steps: int, seconds: float, default_minutes: float) -> float:
        """How far a run is, from 0 to 1, by the limit that is nearest."""
        minutes = self.minutes if self.epoch or self.steps or self.minutes else default_minutes
        pairs = (epochs, self.epoch), (steps, self.steps), (seconds / 60, minutes)
        return min(1.0, max(done / limit for done, limit in pairs if limit))
