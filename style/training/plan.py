"""Everything that the user decides about a training run, and where its files go."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Length:
    """Training stops at the first limit reached."""

    epochs: float | None = None
    steps: int | None = None
    minutes: float | None = None

    def progress(self, epochs: float, steps: int, seconds: float) -> float:
        pairs = (epochs, self.epochs), (steps, self.steps), (seconds / 60, self.minutes)
        return min(1.0, max(done / limit for done, limit in pairs if limit))


@dataclass(frozen=True)
class Plan:
    painting: Path
    photos: Path
    model: Path
    length: Length
    gpus: tuple[int, ...]  # empty for the CPU
    batch: int  # for each device
    image_size: int
    style_size: int
    learning_rate: float
    content_weight: float
    style_weight: float
    variation_weight: float
    seed: int
    loss_network: str
    vgg: Path | None
    architecture: str | None
    initial: str | None
    from_scratch: bool
    resume: Path | None
    checkpoint: int
    overwrite: bool
    credit: str
    command: str  # without local paths

    @property
    def folder(self) -> Path:
        """Holds the snapshot, the log and the previews."""
        return self.model.with_suffix(".training")

    @property
    def snapshot(self) -> Path:
        return self.folder / "snapshot.npz"
