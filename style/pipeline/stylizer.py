"""One picture, from decoded to painted: reduce, stylize, enlarge, mix."""

import copy
import functools
import hashlib
from pathlib import Path

from PIL import Image

from style.engines import Engine
from style.errors import StyleError, named
from style.images.decode import check_size
from style.model import file as modelfile
from style.model.file import Model
from style.model.statistics import Statistics
from style.options import CPU, Device, StyleOptions
from style.options.strokes import Size, stroke_scale, working_size
from style.pipeline import faces, masks, mixing, panorama, postprocess
from style.pipeline.light import Light, measure
from style.pipeline.runner import ModelRunner
from style.system.threads import all_cores
from style.weights import catalog

_CACHED_BLENDS = 4
_SPARSEST = 3  # the box around a scattered cut-out counts as at most this many times its visible pixels


class Stylizer:
    """Paints decoded pictures in one style or blend, on one device. Threads may share one.

    Pictures are RGB or RGBA. A call reduces one, runs the networks, enlarges their picture and mixes it with the photo.
    """

    def __init__(
        self, model: Model, options: StyleOptions | None = None, device: Device = CPU, engine: str | None = None
    ) -> None:
        @functools.lru_cache(_CACHED_BLENDS)
        def blended(path: Path, _modified: int) -> ModelRunner:
            return ModelRunner(modelfile.read(path), device, engine)

        self.model, self.device, self._blended = model, device, blended
        self._runners = [(ModelRunner(model, device, engine), 1.0)]  # its own and the blend's, with their weights
        self.engine: Engine = self._runners[0][0].engine
        self.options = StyleOptions()
        self.mask: Image.Image | None = None  # mode L, at its own size
        self.detail: Image.Image | None = None  # likewise
        self._set_options(options or StyleOptions())

    @property
    def blend(self) -> list[tuple[Model, float]]:
        """The models of the `blend` option, with their weights."""
        return [(runner.model, weight) for runner, weight in self._runners[1:]]

    @property
    def keeps_light(self) -> bool:
        """Whether a model in use has stored statistics. Only those take the tone curve."""
        return any(runner.model.statistics and weight > 0 for runner, weight in self._runners)

    def with_options(self, options: StyleOptions) -> "Stylizer":
        """A stylizer with other options, on the same engines."""
        other = copy.copy(self)
        other._set_options(options)
        return other

    def _set_options(self, options: StyleOptions) -> None:
        if options.blend != self.options.blend:
            paths = [(catalog.find(name).resolve(), weight) for name, weight in options.blend]
            others = [(self._blended(path, path.stat().st_mtime_ns), weight) for path, weight in paths]
            self._runners = [(self._runners[0][0], round(1 - sum(weight for _, weight in others), 6)), *others]
        for name in masks.OPTIONS:
            given, before = getattr(options, name), getattr(self.options, name)
            if given is None:
                setattr(self, name, None)
            elif not (isinstance(given, Path | bytes) and type(given) is type(before) and given == before):
                setattr(self, name, masks.read(given, name))
        if options.faces and not self.options.faces:
            faces.weights()  # a failed download must stop a folder before its first photo
        if options.seed and all(runner.model.pattern is None for runner, _ in self._runners):
            cause = f"{named('seed')} cannot move the strokes of upstream's networks, which have no pattern."
            raise StyleError(cause, "seed", fix="Leave it out.")
        self.options = options

    def __call__(self, photo: Image.Image, size: Size | None = None, wraps: bool = False) -> Image.Image:
        """Paints a still picture.

        `size` is its true size, if it was decoded smaller: see `least_size`. A 360° photo `wraps` round, so that
        its left and right edges must join.
        """
        size = size or photo.size
        output = self.output_size(size)
        if self.options.strength == 0:
            return photo.resize(output, Image.Resampling.LANCZOS)
        with all_cores():
            small = self.reduce(photo, self.working_size(size, self._stroke_of_visible(photo)))
            light = measure(small)
            painted, measured = self.stylize(panorama.extend(small) if wraps else small, light)
            painted = panorama.join(painted) if wraps else painted
            found = faces.find(photo) if self.options.faces else None
            if found or self.detail or not painted.size == size == output:
                from style.pipeline import enlarging, finer  # these import OpenCV, which a small photo may not need

                def paint_part(part: Image.Image, origin: tuple[int, int]) -> Image.Image:
                    return self.stylize(part, light, origin, measured)[0]

                main, _ = max(self._runners, key=lambda pair: pair[1])
                finish, scale = enlarging.finish_of(main.model, painted), max(painted.size) / max(size)
                painted = enlarging.enlarge_for_print(painted, size, output, finish, wraps)
                finer.lay_on(painted, photo, found or [], self.detail, scale, paint_part, finish)
            return mixing.mix(painted, photo, self.options, self.mask, found)

    def least_size(self, size: Size) -> Size:
        """The smallest at which a photo of this size may be decoded."""
        if not self.keeps_light or self.options.faces or self.detail is not None:
            return size
        needed = self.working_size(size)
        if mixing.reads_photo(self.options):
            needed = max(needed, self.output_size(size))
        return min(size, needed)

    def working_size(self, size: Size, stroke: float | None = None, is_clip: bool = False) -> Size:
        """The size at which the network sees a picture of this size. `stroke` stands in for the option."""
        scaled = self.model.architecture.scale_strokes
        working = working_size(size, stroke or self.options.stroke, scaled=scaled, is_clip=is_clip)
        check_size(working, f"with this {named('stroke')}, the picture")
        return working

    def output_size(self, size: Size) -> Size:
        """The size of the finished picture, which only `fit` changes."""
        box = self.options.fit or size
        scale = min(1, box[0] / size[0], box[1] / size[1])
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

    def reduce(self, image: Image.Image, size: Size) -> Image.Image:
        """Scales a picture to its working size. May return `image` itself."""
        if size == image.size:
            return image
        # Another filter moves some strokes, and a model without statistics must paint as it always did.
        return postprocess.reduced(image, size) if self.keeps_light else image.resize(size, Image.Resampling.LANCZOS)

    def stylize(
        self, image: Image.Image, light: Light, origin: tuple[int, int] = (0, 0), statistics: Statistics | None = None
    ) -> tuple[Image.Image, Statistics]:
        """Runs the networks on a picture at the size that it has, with its (top, left) at `origin` in the pattern.

        Returns RGB, and what the models without statistics measured. Those use no `light`. To paint a part of the
        picture again in the same colours, pass the same `light`, and those `statistics`.
        """
        alpha = image.getchannel("A") if image.mode == "RGBA" else None
        photo = image if alpha is None else postprocess.fill_hidden(image)
        down, right = seed_offset(self.options.seed)
        origin = origin[0] + down, origin[1] + right
        result, total = photo, 0.0
        all_measured: Statistics = {}
        for index, (runner, weight) in enumerate(self._runners):
            if weight <= 0:
                continue
            prefix = f"{index}:" if self.options.blend else ""  # the networks of a blend name their layers alike
            given = {
                key.removeprefix(prefix): value for key, value in (statistics or {}).items() if key.startswith(prefix)
            }
            with all_cores():
                painted, measured = runner(photo, alpha, self.options, light, origin, given)
            result = Image.blend(result, painted, weight / (total + weight)) if total else painted
            total += weight
            all_measured |= {prefix + key: value for key, value in measured.items()}
        return result, all_measured

    def _stroke_of_visible(self, photo: Image.Image) -> float | None:
        """A cut-out's default stroke, which goes by what is visible and not by an empty canvas around it."""
        if photo.mode != "RGBA" or self.options.stroke is not None:
            return None
        alpha = photo.getchannel("A")
        left, top, right, bottom = alpha.getbbox() or (0, 0, 0, 0)
        pixels = min((right - left) * (bottom - top), _SPARSEST * sum(alpha.histogram()[1:]))
        return stroke_scale(pixels, None, scaled=self.model.architecture.scale_strokes)


def seed_offset(seed: int) -> tuple[int, int]:
    """How far a seed moves the pattern, down and right. Users keep their seeds, so this must never change."""
    if seed == 0:
        return 0, 0
    digest = hashlib.sha256(str(seed).encode()).digest()
    return int.from_bytes(digest[:2]), int.from_bytes(digest[2:4])
