"""Options that change the picture."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from style.options.fields import Options, name_or_path, number, option, picture, switch

STROKE_RANGE = 0.25, 64
_share = number(float, 0, 1)


def _stroke(value: Any) -> float | str:
    """Parses K, "auto" or "auto:K"."""
    factor = number(float, *STROKE_RANGE)
    try:
        if not isinstance(value, str) or value.partition(":")[0] != "auto":
            return float(factor(value))
        times = 1 if value == "auto" else factor(value.removeprefix("auto:"))
    except ValueError as error:
        raise ValueError(f"K, auto or auto:K, where K is {error}") from None
    return "auto" if times == 1 else f"auto:{times:g}"


def _median(value: Any) -> int:
    size = int(number(int, 0, 31)(value))
    if size and size % 2 == 0:
        raise ValueError(f"0 or an odd number such as {size + 1}")
    return size


def _box(value: Any) -> tuple[int, int]:
    try:
        width, height = map(number(int, 1, 100_000), re.split("[xX×]", value) if isinstance(value, str) else value)  # noqa: RUF001
    except (ValueError, TypeError):
        raise ValueError("a width and a height such as 2048x1365") from None
    return width, height


def _blends(value: Any) -> tuple[tuple[str, float], ...]:
    """Parses {name: weight}, "name:weight", or a list of such texts or pairs."""
    items = value.items() if isinstance(value, Mapping) else [value] if isinstance(value, str) else value
    try:
        pairs = [item.rsplit(":", 1) if isinstance(item, str) else item for item in items]
        blends = tuple((name_or_path(name), _share(weight)) for name, weight in pairs)
    except (ValueError, TypeError):
        raise ValueError("a style and its weight from 0 to 1, such as seurat:0.3") from None
    if sum(weight for _, weight in blends) > 1 + 1e-9:
        raise ValueError("weights that add up to 1 at most")
    return blends


@dataclass(frozen=True)
class StyleOptions(Options):
    """Options that change the picture.

    For `stroke`, `padding` and `median_filter`, None stands for the architecture's default.
    """

    strength: float = option(1.0, _share, "0 is the photo, 1 the full style", "0..1", after_network=True)
    stroke: float | str | None = option(
        None, _stroke, "strokes K times larger; auto gives one look at any size (default: by the photo)", "K|auto[:K]"
    )
    blend: tuple[tuple[str, float], ...] = option(
        (), _blends, "mix in another style; may be repeated", "NAME:WEIGHT", repeatable=True, separator=":"
    )
    seed: int = option(0, number(int, 0, 2**63), "another number moves the strokes", "N")
    photo_light: float = option(0.6, _share, "1 keeps the photo's light as it is, 0 evens it out", "0..1")
    faces: bool = option(False, switch, "find faces and paint them with finer strokes")
    detail: Any = option(None, picture, "finer strokes where this mask is white; a folder matches by name", "FILE")
    photo_colors: float = option(0.0, _share, "how much of the photo's own colour to keep", "0..1", after_network=True)
    keep_colors: bool = option(False, switch, "keep all of the photo's colour", after_network=True)
    keep_skin: bool = option(False, switch, "keep the hue of skin-coloured areas", after_network=True)
    mask: Any = option(
        None, picture, "white is painted, black keeps the photo; a folder matches by name", "FILE", after_network=True
    )
    size: int | None = option(None, number(int, 1, 100_000), "scale the longest side to N pixels, then paint", "N")
    fit: tuple[int, int] | None = option(
        None, _box, "shrink the painted picture into this box; never enlarges", "WxH", separator="x"
    )
    padding: int | None = option(None, number(int, 0, 1000), "mirrored margin (default: 16; upstream's: 50)", "N")
    median_filter: int | None = option(None, _median, "odd size, or 0 for none (default: 0; upstream's: 3)", "N")


AFTER_NETWORK = [name for name, declared in StyleOptions.declarations().items() if declared.after_network]
