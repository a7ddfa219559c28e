"""Digests everything that decides how an output looks, so that a later run can tell whether it is still right."""

import copy
import functools
import hashlib
import json
from pathlib import Path
from typing import Any

from style.errors import StyleError
from style.model import file as modelfile
from style.model.file import Model
from style.options import OutputOptions
from style.pipeline.stylizer import Stylizer
from style.system.journal import Record, checksum
from style.weights import catalog

# Progress files hold digests of the stored names, so these stay whatever the options are called. Option: stored name.
STORED_NAMES = {
    "blend": "blend",
    "dpi": "dpi",
    "fit": "fit",
    "frames": "frames",
    "keep_colors": "keep_colors",
    "keep_gps": "keep_gps",
    "keep_skin": "keep_skin",
    "mask": "mask",
    "median_filter": "median_filter",
    "metadata": "metadata",
    "no_steady": "steady",
    "padding": "padding",
    "photo_colors": "photo_colors",
    "quality": "quality",
    "seed": "seed",
    "size": "size",
    "strength": "strength",
    "stroke": "stroke",
}
STORED_FOR_CLIPS = {"codec": "codec", "end": "end", "fps": "fps", "start": "start"}

# Format 1 did not name its style. These are the `Model.digest` values of the styles that came with it.
_RELEASED_DIGESTS = {
    "starry-night": "68fddd57c0f9beba26c1c965dd95d4b9360ca091296558d78fd4a19f45754084",
    "great-wave": "d9e1747036f15a6f1728fed8562d2a8af5fd64e28ce8d8691ef27e16e6c6c42f",
    "seurat": "b1906a842c5c22c05e726feab8e3a287cc944ac7f6d11d1173c9f0f40d692e16",
    "mondrian": "dcae3b29f89afefdda2a5db5d2cd17933032a7a2e08cb381fbb62344f5ffe1ac",
    "scream": "3976947bfc2b8d5bc103ff644c3b6382d0b1259cf79ba90c56faaf2b68e9602a",
    "udnie": "7fbba403a943422e50cf0ee70cc952f0b93b3600e0912980829cf1c2fc9eb292",
}


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _bundled_name(model: Model) -> str | None:
    """The model's name if it is that bundled style, and not another file of the same name."""
    try:
        same = model.name in catalog.NAMES and modelfile.read(catalog.path_of(model.name)).digest == model.digest
    except StyleError:
        return None
    return model.name if same else None


class Settings:
    """The models and options of one output. Defaults are left out, so a new option does not change old digests."""

    def __init__(self, stylizer: Stylizer, output: OutputOptions) -> None:
        self._models = [stylizer.model, *(model for model, _ in stylizer.blend)]
        self.models = [model.identity for model in self._models]
        self.styles = [_bundled_name(model) for model in self._models]
        changed = stylizer.options.changed() | output.changed()
        if stylizer.blend:
            changed["blend"] = [weight for _, weight in stylizer.blend]
        if changed.pop("mask", None) is not None and (mask := stylizer.mask):
            changed["mask"] = [*mask.size, hashlib.sha256(mask.tobytes()).hexdigest()]
        if output.no_steady:
            changed["no_steady"] = False  # stored the other way round
        if stylizer.options.stroke == 1:
            del changed["stroke"]  # the default of format 1
        elif stylizer.options.stroke is None and stylizer.model.architecture.scale_strokes:
            changed["stroke"] = "scaled"
        self._changed_since_format_1 = output.frames or "stroke" in changed  # steadying and enlarging
        self._values = {stored: changed[name] for name, stored in STORED_NAMES.items() if name in changed}
        self._clip_values = {stored: changed[name] for name, stored in STORED_FOR_CLIPS.items() if name in changed}

    def for_file(self, clip: bool, mask: Path | None = None) -> "Settings":
        """The settings of a clip or a picture, which may have a `mask` of its own."""
        extra = (self._clip_values if clip else {}) | ({"mask": checksum(mask)} if mask else {})
        if not extra:
            return self
        other = copy.copy(self)
        other._values = self._values | extra
        vars(other).pop("digest", None)
        return other

    @functools.cached_property
    def digest(self) -> str:
        return _digest(self._values)

    def facts(self) -> Record:
        """Their part of a record."""
        return {"settings": self.digest, "models": self.models, "styles": self.styles}

    def _is_exactly(self, record: Record) -> bool:
        """Whether `record` was painted with these options and these very models."""
        if record["format"] == 1:
            return self._is_format_1(record, self._models[0].digest)
        return bool(record["settings"] == self.digest and record["models"] == self.models)

    def accepts(self, record: Record) -> bool:
        """Whether `record` was painted with these options and models. Any version of a bundled style will do."""
        if record["format"] == 1:
            released = _RELEASED_DIGESTS.get(self.styles[0] or "")
            return self._is_exactly(record) or bool(released and self._is_format_1(record, released))
        if record["settings"] != self.digest or not len(self.models) == len(record["models"]) == len(record["styles"]):
            return False
        pairs = zip(self.models, self.styles, record["models"], record["styles"], strict=True)
        return all(model == old_model or (name and name == old_name) for model, name, old_model, old_name in pairs)

    def earlier_version(self, record: Record) -> str | None:
        """Names what gave an accepted `record` another look than it would get now, if anything did."""
        if not self._is_exactly(record):
            return f"an earlier version of {' or '.join(filter(None, self.styles))}"
        return "version 0.1.0" if record["format"] == 1 and self._changed_since_format_1 else None

    def _is_format_1(self, record: Record, model_digest: str) -> bool:
        return bool(record["settings"] == _digest(self._values | {"model": model_digest}))


def settings_digest(stylizer: Stylizer, output: OutputOptions) -> str:
    """One digest of the models and of every option that changes a clip."""
    settings = Settings(stylizer, output).for_file(clip=True)
    return _digest([settings.digest, settings.models])
