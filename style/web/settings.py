"""Turns a request's options into the API's."""

import math
from dataclasses import dataclass
from typing import Any

from starlette.datastructures import QueryParams

from style.errors import StyleError, named
from style.options import ModelOptions, OutputOptions, StyleOptions, fields, split
from style.web.sources import Source, Sources

AUTO_PIXELS = 1_000_000  # stroke "auto" paints every photo at this size
GROUPS = ModelOptions, StyleOptions, OutputOptions
_STROKE_SCALE = fields.Declaration(fields.number(float, 0.5, 4), "times the strokes of auto")
_SWITCHES = {"true": True, "1": True, "": True, "false": False, "0": False}


@dataclass(frozen=True)
class Settings:
    """The options of `paint_files`, checked, and the page's own `stroke_scale`."""

    values: dict[str, Any]  # those that differ from their defaults, as they came
    model: ModelOptions
    picture: StyleOptions
    stroke_scale: float
    painting: Source | None

    @classmethod
    def parse(cls, given: object, sources: Sources) -> "Settings":
        """Takes options by name. `painting`, the id of an uploaded painting, stands in for `style_image`."""
        if not isinstance(given, dict):
            raise StyleError("expected the options as a JSON object.", "options")
        values = {name: value for name, value in given.items() if value is not None}
        painting = sources[values.pop("painting")] if "painting" in values else None
        if painting:
            values = {"style_image": str(painting.path), **values}
        try:
            scale = _STROKE_SCALE.checked(values.pop("stroke_scale", 1))
        except ValueError as error:
            raise StyleError(f"{named('stroke_scale')}: {error}.", "stroke_scale") from None
        groups = split(values, *GROUPS)
        changed = {name for group in groups for name in group.changed()}
        values = {name: value for name, value in values.items() if name in changed}
        return cls(values, groups[0], groups[1], scale, painting)

    def stroke(self, size: tuple[int, int], is_clip: bool = False) -> float | str:
        """The `stroke` option for a picture of this size. A small clip is not enlarged, which would take long."""
        if self.picture.stroke is not None:
            return self.picture.stroke
        auto = math.sqrt(size[0] * size[1] / AUTO_PIXELS)
        if is_clip and auto < 1:
            return self.stroke_scale
        return "auto" if self.stroke_scale == 1 else min(64.0, max(0.25, round(self.stroke_scale * auto, 3)))

    def arguments(self, source: Source, size: tuple[int, int]) -> dict[str, Any]:
        """The keyword arguments of `paint_files` for a source of this size, fit for JSON."""
        mask = {"mask": str(source.mask)} if source.mask else {}
        return {**self.values, "stroke": self.stroke(size, source.kind == "clip"), **mask}


def from_query(query: QueryParams, *others: str) -> dict[str, Any]:
    """The options in an address, without the token and the parameters in `others`."""
    declared = {name: each for group in GROUPS for name, each in group.declarations().items()}
    values: dict[str, Any] = {name: text for name, text in query.items() if name not in ("token", *others)}
    for name in values.keys() & declared.keys():
        if declared[name].repeatable:
            values[name] = query.getlist(name)
        elif declared[name].parse is fields.switch:
            values[name] = _SWITCHES.get(values[name].lower(), values[name])
    return values
