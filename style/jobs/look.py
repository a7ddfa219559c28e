"""Everything that decides how an output looks, so that a later run can tell whether it is still right."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from style.errors import StyleError, named, shown
from style.jobs.job import Job
from style.options import ModelOptions, OutputOptions, StyleOptions
from style.options.command import value_texts
from style.options.output import NOT_STORED
from style.pipeline import masks, record
from style.pipeline.stylizer import Stylizer
from style.progress import Reporter
from style.system.journal import FORMAT, Record, checksum
from style.system.scan import scan
from style.video.resume import Checkpoint

Differences = dict[str, str]  # by option, words that follow "painted with"

FOR_CLIPS = {"codec", "end", "fps", "start"}
_DIALS = ("medium", "style_size", "amount")
_PAINTING = "painting:"  # begins the name of a style that is predicted from one
_UNKNOWN = "settings"  # differs, where an old record's digest does not tell which option
# Format 1 did not name its style. These are the `Model.digest` values of the styles that came with it.
_RELEASED_DIGESTS = {
    "starry-night": "68fddd57c0f9beba26c1c965dd95d4b9360ca091296558d78fd4a19f45754084",
    "great-wave": "d9e1747036f15a6f1728fed8562d2a8af5fd64e28ce8d8691ef27e16e6c6c42f",
    "seurat": "b1906a842c5c22c05e726feab8e3a287cc944ac7f6d11d1173c9f0f40d692e16",
    "mondrian": "dcae3b29f89afefdda2a5db5d2cd17933032a7a2e08cb381fbb62344f5ffe1ac",
    "scream": "3976947bfc2b8d5bc103ff644c3b6382d0b1259cf79ba90c56faaf2b68e9602a",
    "udnie": "7fbba403a943422e50cf0ee70cc952f0b93b3600e0912980829cf1c2fc9eb292",
}
# A stopped clip is found by its models' identities. These are those of the styles that came with 0.2.0.
_EARLIER_IDENTITIES = dict(
    pair.split(":")
    for pair in """
    starry-night:68fddd57c0f9beba great-wave:d2b7680e342a0163 seurat:b1906a842c5c22c0 mondrian:7ecdae0d98971f90
    scream:3976947bfc2b8d5b udnie:7fbba403a943422e pencil:0876c399cb831912 pen-and-ink:a1ba548897a39bf5
    engraving:a5330e35fe60ac8f ink-wash:d13c93b725072a92 watercolour:3d797b9a715162de pastel:1d5bbc37a6c15340
    impressionist:12085df9b6bc4a91 fauve:9b59bf2f3c120727 cubist:befc10d7bd223529 mosaic:1f10514057fc2f87
    stained-glass:ba9f129721882d74 embroidery:12c127422d7863fc gauguin:6fbdd60a9346ac53 cezanne:f50f77aea9923d58
    palette-knife:f6cec93bd630be9b delaunay:09836befb81930fc art-nouveau:e377c20b0d9f0918
    expressionist:199955e2fd49786c""".split()
)


class Look:
    """The models and options of a run. Defaults are left out, so that a new option changes no old record's meaning.

    `models` are the very networks. `styles` are what the user asked for, and stay when an update retrains them.
    """

    def __init__(self, stylizer: Stylizer, style: ModelOptions, picture: StyleOptions, output: OutputOptions) -> None:
        self._model, models = stylizer.model, [stylizer.model, *(model for model, _ in stylizer.blend)]
        self.models = [model.identity for model in models]
        self.styles = [record.bundled_name(model) for model in models]
        if style.style_image is not None:
            self.styles[0] = _PAINTING + _painting_digest(style.style_image)
        self._dials = {name: value for name, value in style.changed().items() if name in _DIALS}
        options = picture.changed() | {name: each for name, each in output.changed().items() if name not in NOT_STORED}
        if stylizer.blend:
            options["blend"] = [weight for _, weight in stylizer.blend]
        for name in options.keys() & masks.OPTIONS:
            mask = getattr(stylizer, name)
            options[name] = [*mask.size, hashlib.sha256(mask.tobytes()).hexdigest()] if mask else "folder"
        self._clip_options = json.loads(json.dumps(options))  # as a record gives them back
        self._picture_options = {name: each for name, each in self._clip_options.items() if name not in FOR_CLIPS}
        self._from_painting: dict[str, bool] = {}  # by the identity of an earlier version's model

    def facts(self, is_clip: bool) -> Record:
        """Its part of a progress record."""
        options = self._clip_options if is_clip else self._picture_options
        return {"options": options, "dials": self._dials, "models": self.models, "styles": self.styles}

    def differences(self, earlier: Record, is_clip: bool) -> Differences:
        """What a record was asked for with and this look is not."""
        found, then, now = {}, earlier["options"], self.facts(is_clip)["options"]
        pairs = zip(self.models, self.styles, earlier["models"], earlier["styles"], strict=False)
        is_same_style, *same_blends = (new == old or (name and name == old_name) for new, name, old, old_name in pairs)
        if not is_same_style:
            is_bundled = (was := earlier["styles"][0]) and _PAINTING not in str(was)
            found["model"] = f"another style ({was})" if is_bundled else "another style"
        elif earlier["models"][0] != self.models[0]:  # an update changed its model, unless the dials did
            then, now = then | earlier["dials"], now | self._dials
        if not all(same_blends):
            found["blend"] = f"another {named('blend')}"
        for name in sorted(then.keys() | now.keys()) if _UNKNOWN not in then else [_UNKNOWN]:
            if then.get(name) != now.get(name):
                found[name] = _option_words(name, then.get(name))
        return found

    def earlier_version(self, finished: Record) -> str | None:
        """Names what gave a finished record another look than it would get now, if anything did."""
        if "version" in finished:
            return f"version {finished['version']}"
        if finished["models"] == self.models:
            return None
        is_retrained = finished["models"][0] != self.models[0] and self.styles[0] == self._model.name
        return f"an earlier version of {self._model.name if is_retrained else 'this program'}"

    def digest(self, is_clip: bool, **more: object) -> str:
        """A digest of the options as progress formats 1 and 2 spelt them. `more` add to them, or with None remove."""
        values = dict(self.facts(is_clip)["options"])
        if values.pop("no_steady", None):
            values["steady"] = False
        if "stroke" not in values and self._model.architecture.scale_strokes:
            values["stroke"] = "scaled"
        implied = {"stroke": 1, "mask": "folder", "metadata": "all"}  # what those versions did with no such option
        values = {name: each for name, each in values.items() if each != implied.get(name)} | more
        return _digest({name: each for name, each in values.items() if each is not None})

    def upgraded(self, old: Record, output: Path, is_clip: bool, mask: int | None = None) -> Record:
        """A record in the present format. `output` is its file, and `mask` the checksum of that file's own mask.

        Formats 1 and 2 hold only a digest of their options, so these are either this look's or unknown.
        """
        if old["format"] == FORMAT:
            return old
        now = self.facts(is_clip)
        spelling: dict[str, Any] = {} if mask is None else {"mask": mask}
        if "stroke" not in now["options"] and (old["format"] == 1 or old.get("fixed_strokes")):
            spelling["stroke"] = None  # 0.1.0's default was 1, which has no entry
        if old["format"] == 1:  # its digest covers the model too
            models = self._model.digest, _RELEASED_DIGESTS.get(self.styles[0] or "")
            digests = [self.digest(is_clip, **spelling, model=model) for model in models]
            now |= {"origin": ["", "", None], "version": "0.1.0"}
            now["models"] = self.models if old["settings"] != digests[1] else [str(models[1])[:16]]
        else:
            digests = [self.digest(is_clip, **spelling)]
            now |= {key: old[key] for key in ("origin", "models", "styles")}
            if old["styles"][0] is None and self._is_from_painting(old["models"][0], output):
                now["styles"] = [self.styles[0], *old["styles"][1:]]
        if old["settings"] not in digests:
            now["options"] = {_UNKNOWN: True}
        kept: Record = {key: old[key] for key in ("output", "source", "written", "crc32", "damaged") if key in old}
        return {"format": FORMAT, **kept, **now}

    def _is_from_painting(self, identity: str, output: Path) -> bool:
        """Whether an earlier version predicted this output's style from a painting of this name, with these dials."""
        if not str(self.styles[0]).startswith(_PAINTING):
            return False
        if identity not in self._from_painting:
            try:
                found = record.read(output)
            except StyleError:
                found = None
            if found is None:  # BMP holds no record, and in doubt a picture stays finished
                return output.suffix.lower() == ".bmp"
            dials = found.get("prediction") if found["style"] == self._model.name else None
            self._from_painting[identity] = bool(dials and self._dials.items() <= dials.items())
        return self._from_painting[identity]


def find_checkpoint(job: Job, stylizer: Stylizer, path: Path, *key: object) -> Checkpoint:
    """Where work on the clip `path` is stored for this look and `key`, which may be where 0.2.0 began it."""
    look = Look(stylizer, ModelOptions(), stylizer.options, job.output)
    released = [_EARLIER_IDENTITIES.get(name or "", own) for name, own in zip(look.styles, look.models, strict=True)]
    present, earlier = (
        Checkpoint(path, [_digest([look.digest(True), each]), *key]) for each in (look.models, released)
    )
    if present.exists() or not earlier.exists() or job.output.overwrite:
        return present
    job.reporter.warning(
        "an earlier version of the style began this clip. Its frames are kept, and the rest will look different. "
        f"To start again in the present look, pass {named('overwrite')}."
    )
    return earlier


def painted_with(differences: list[Differences]) -> str:
    """Counts finished pictures in other looks, and says how they differ."""
    words = {option: each[option] for each in differences for option in each}
    pictures = "a finished picture" if len(differences) == 1 else f"{len(differences)} finished pictures"
    return f"{pictures} painted with {' and '.join(words.values())}"


def other_look(folder: Path, differences: list[Differences], others: int = 0, stay: bool = False) -> StyleError:
    """The refusal to paint over finished pictures with these `differences`, or beside them if they would `stay`.

    `others` counts the further files that `overwrite` would replace.
    """
    cause = f"{shown(folder)} holds {painted_with(differences)}."
    if others:
        cause += f" Painting there anyway also replaces {others} that you edited, or that came from elsewhere."
    overwrite = named("overwrite") + (" to paint beside them" if stay else "")
    fix = f"Use the same settings, choose another folder with {named('output')}, or pass {overwrite}."
    return StyleError(cause, "output", fix=fix, kind="other_look", file=folder)


def kept_file(path: Path, why: str) -> StyleError:
    """The refusal to replace one file of a folder."""
    fix = f"Choose another folder with {named('output')}, or pass {named('overwrite')}."
    return StyleError(f"{shown(path)} {why}, so it is kept.", "output", fix=fix, kind="taken", file=path)


def report_earlier_version(reporter: Reporter, version: str, count: int, folder: Path, will_paint: bool) -> None:
    """Says that a folder's finished files stay as they are, with a warning if others are about to join them."""
    rest = ", and the rest will look different" if will_paint else ""
    (reporter.warning if will_paint else reporter.note)(
        f"{version} painted {count} of the files in {shown(folder)}. "
        f"They are kept{rest}. To have the present look throughout, paint into a new folder."
    )


def _option_words(option: str, value: object) -> str:
    if option == _UNKNOWN:
        return "other settings"
    if value is None or value is True:
        return named(option) if value else f"no {named(option)}"
    if option in ("blend", *masks.OPTIONS):
        return f"another {named(option)}"
    return f"{named(option)} {value_texts(option, value)[0]}"


def _painting_digest(painting: Any) -> str:
    if isinstance(painting, Path):
        return _digest([checksum(path) for path, _ in scan([painting]).pictures])
    return hashlib.sha256(painting if isinstance(painting, bytes) else np.asarray(painting).tobytes()).hexdigest()[:16]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
