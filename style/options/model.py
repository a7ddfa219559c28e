"""Options that choose the style and what runs it."""

from dataclasses import dataclass
from typing import Any

from style.errors import StyleError, named
from style.options.device import CPU, ENGINES, Device, devices
from style.options.fields import Options, choice, name_or_path, number, option, picture

DEFAULT_STYLE = "starry-night"
USUAL_STYLE_SIZE, STYLE_SIZES = 650, (200, 1200)
MEDIA = ("brush", "flat", "line", "wash")


@dataclass(frozen=True)
class ModelOptions(Options):
    model: str | None = option(
        None, name_or_path, f"a name from `chainer-style styles`, or a .model file (default: {DEFAULT_STYLE})", "NAME"
    )
    style_image: Any = option(None, picture, "take the style from a painting or a folder of works", "PAINTING")
    medium: str | None = option(
        None, choice(*MEDIA), "with -s: oil, print, drawing or watercolour (default: by the painting)", "|".join(MEDIA)
    )
    style_size: int | None = option(
        None, number(int, *STYLE_SIZES), "with -s: larger gives larger strokes (default: by the painting)", "200..1200"
    )
    amount: float | None = option(None, number(float, 0.5, 3), "with -s: how much painting (default: 1)", "0.5..3")
    device: tuple[Device, ...] = option((CPU,), devices, "the GPU or GPUs to use (default: -1, the CPU)", "N[,N]")
    engine: str | None = option(
        None,
        choice(*ENGINES),
        "default: ncnn on the CPU; on a GPU chainer if CuPy is installed, else vulkan",
        "|".join(ENGINES),
    )
    arch: str | None = option(
        None,
        choice("upstream", "upstream-early", "upstream-resize"),
        "which generation an upstream .model file is: upstream, upstream-early or upstream-resize (default: detected)",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        predicted = self.style_image is not None
        for name in ("model", "arch") if predicted else ("medium", "style_size", "amount"):
            if getattr(self, name) is not None:
                how = "does not go with" if predicted else "applies only to a painting given with"
                raise StyleError(f"{named(name)} {how} {named('style_image')}. Leave it out.", name)
