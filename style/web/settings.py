"""Turns a request's options into the API's."""

from dataclasses import dataclass
from typing import Any

from starlette.datastructures import QueryParams

from style.options import CPU, ModelOptions, OutputOptions, StyleOptions, fields, split
from style.web.sources import Source, Sources

GROUPS = ModelOptions, StyleOptions, OutputOptions
_SWITCHES = {"true": True, "1": True, "": True, "false": False, "0": False}


@dataclass(frozen=True)
class Settings:
    """The options of `paint_files`, checked."""

    values: dict[str, Any]  # those that differ from their defaults, as they came
    model: ModelOptions
    picture: StyleOptions
    output: OutputOptions
    painting: Source | None

    @classmethod
    def parse(cls, given: dict[str, Any], sources: Sources) -> "Settings":
        """Takes options by name. `painting`, the id of an uploaded painting, stands in for `style_image`."""
        values = {name: value for name, value in given.items() if value is not None}
        painting = sources[values.pop("painting")] if "painting" in values else None
        if painting:
            values = {"style_image": str(painting.path), **values}
        groups = split(values, *GROUPS)
        changed = {name for group in groups for name in group.changed()}
        values = {name: value for name, value in values.items() if name in changed}
        return cls(values, groups[0], groups[1], groups[2], painting)

    @property
    def stroke(self) -> float | str:
        """The stroke option, by default "auto", which gives the preview and the saved picture one look."""
        return self.picture.stroke or "auto"

    def arguments(self, source: Source) -> dict[str, Any]:
        """The keyword arguments of `paint_files` that give the picture of the preview, fit for JSON."""
        return {**self.values, "stroke": self.stroke, **{option: str(path) for option, path in source.masks.items()}}


def uses_gpu(options: ModelOptions) -> bool:
    """Whether the options may load a graphics driver."""
    return options.device != (CPU,) or options.engine is not None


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
