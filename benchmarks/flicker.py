"""Steadied video against painting frame by frame, on scenes with known motion and sensor noise.

Flicker is the mean change, in levels, of a point of the scene from one frame to the next. Contrast is the mean
difference between neighbouring pixels. The ghost is the share of the subject that still shows in its trail.
Contrast and time are ratios to painting frame by frame.
"""

import argparse
import itertools
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

from benchmarks.common import generate, print_table, samples
from style.images.contact_sheet import contact_sheet
from style.model import file as modelfile
from style.options.model import DEFAULT_STYLE
from style.pipeline.stylizer import Stylizer
from style.video.flow import warp_by_flow
from style.video.temporal import TemporalStylizer
from style.weights import catalog

NOISE = 3.0


@dataclass(frozen=True)
class Scene:
    camera: Callable[[int], tuple[float, float, float, float]]  # for a frame: x, y, degrees and zoom
    target: float
    subject_speed: float = 0  # pixels a frame


def _shake(n: int) -> tuple[float, float, float, float]:
    x, y = 7 * math.sin(n * 0.5) + 3 * math.sin(n * 1.3), 5 * math.sin(n * 0.7 + 1) + 2 * math.sin(n * 1.7)
    return x, y, 1.2 * math.sin(n * 0.35) + 0.3 * math.sin(n * 1.1), 1


SCENES = {
    "still": Scene(lambda n: (0, 0, 0, 1), 0.1),
    "pan with zoom": Scene(lambda n: (2.3 * n, 0.4 * n, 0, 1.006**n), 0.25),  # long enough for a new canvas
    "shake with rotation": Scene(_shake, 0.3),
    "subject crossing a pan": Scene(lambda n: (1.7 * n, 0, 0, 1), 0.4, 5.4),
}


class Shot:
    """Films a scene. The subject is a disc cut from another photo."""

    def __init__(self, scene: Scene, size: tuple[int, int], noise: float = NOISE) -> None:
        photos = {path.stem: path for path in samples()}
        self.scene, self.size, self._noise = scene, size, noise
        width = size[0] * 5 // 4
        self._world = np.asarray(Image.open(photos["mountains"]).resize((width, width * 3 // 4)))
        self._side = size[1] // 3
        self._subject = np.asarray(Image.open(photos["dogs"]).crop((220, 280, 460, 520)).resize((self._side,) * 2))

    def to_world(self, n: int) -> np.ndarray:
        x, y, degrees, zoom = self.scene.camera(n)
        matrix = cv2.getRotationMatrix2D((self.size[0] / 2, self.size[1] / 2), degrees, 1 / zoom)
        return np.vstack([np.add(matrix, [[0, 0, x + 20], [0, 0, y + self.size[1] // 3]]), [0, 0, 1]])

    def _to_subject(self, n: int) -> np.ndarray:
        return np.array(
            [[1, 0, -self.size[0] / 8 - self.scene.subject_speed * n], [0, 1, -self.size[1] / 3], [0, 0, 1]]
        )

    def _sampled(self, array: np.ndarray, matrix: np.ndarray, border: int = cv2.BORDER_REFLECT) -> np.ndarray:
        flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(array, matrix[:2], self.size, flags=flags, borderMode=border)

    def subject_mask(self, n: int) -> np.ndarray:
        ys, xs = np.ogrid[: self.size[1], : self.size[0]]
        x, y = self._side / 2 - self._to_subject(n)[:2, 2]
        return (np.hypot(xs - x, ys - y) < self._side / 2) & bool(self.scene.subject_speed)

    def frames(self, count: int) -> Iterator[Image.Image]:
        random = np.random.default_rng(0)
        for n in range(count):
            frame = self._sampled(self._world, self.to_world(n))
            if self.scene.subject_speed:
                frame = np.where(
                    self.subject_mask(n)[..., None], self._sampled(self._subject, self._to_subject(n)), frame
                )
            noisy = frame + random.standard_normal(frame.shape, np.float32) * self._noise
            yield Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8))

    def flicker(self, painted: list[np.ndarray]) -> float:
        return float(np.mean(self.changes(painted)))

    def changes(self, painted: list[np.ndarray]) -> list[float]:
        """Each frame's flicker. Leaves out only what was hidden or outside the frame a frame earlier."""
        changes = []
        for n in range(1, len(painted)):
            back = np.linalg.inv(self.to_world(n - 1)) @ self.to_world(n)
            expected, subject = self._sampled(painted[n - 1], back), self.subject_mask(n)
            open_view = 255 * (~self.subject_mask(n - 1)).astype(np.uint8)
            known = (self._sampled(open_view, back, cv2.BORDER_CONSTANT) > 250) | subject
            if subject.any():
                carried = self._sampled(painted[n - 1], np.linalg.inv(self._to_subject(n - 1)) @ self._to_subject(n))
                expected = np.where(subject[..., None], carried, expected)
            changes.append(cv2.absdiff(painted[n], expected)[known].mean())
        return changes

    def ghost(self, painted: list[np.ndarray], plain: list[np.ndarray]) -> float:
        """How much of the subject shows where it was four frames before: 0 is none, 1 all of it.

        It is the part of the difference from frame by frame that looks like that earlier frame.
        """
        along = total = 0.0
        for n in range(4, len(painted)):
            back = np.linalg.inv(self.to_world(n - 4)) @ self.to_world(n)
            trail = (self._sampled(255 * self.subject_mask(n - 4).astype(np.uint8), back) > 127) & ~self.subject_mask(n)
            now, earlier, steadied = (
                cv2.GaussianBlur(picture, (0, 0), 3)[trail].astype(float)
                for picture in (plain[n], self._sampled(plain[n - 4], back), painted[n])
            )
            along, total = along + ((steadied - now) * (earlier - now)).sum(), total + ((earlier - now) ** 2).sum()
        return along / total


def contrast(painted: list[np.ndarray]) -> float:
    pairs = [pair for frame in painted for pair in ((frame[1:], frame[:-1]), (frame[:, 1:], frame[:, :-1]))]
    return float(np.mean([cv2.absdiff(*pair).mean() for pair in pairs]))


def _both_ways(stylizer: Stylizer, frames: list[Image.Image], rounds: int = 1) -> tuple[list, list, float]:
    """Frame by frame, steadied, and the ratio of their best times."""
    painted, seconds = {}, {False: math.inf, True: math.inf}
    for steady in (False, True) * rounds:
        start = time.perf_counter()
        painted[steady] = list(map(np.asarray, TemporalStylizer(stylizer, steady).each(iter(frames))))
        seconds[steady] = min(seconds[steady], time.perf_counter() - start)
    return painted[False], painted[True], seconds[True] / seconds[False]


def _save_side_by_side(path: Path, plain: list, steady: list) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *rest = (
        contact_sheet({"--no_steady": Image.fromarray(left), "default": Image.fromarray(right)}, 2)
        for left, right in zip(plain, steady, strict=True)
    )
    first.save(path, append_images=rest, duration=80, loop=0, compress_level=1, quality=60)


def _scenes(stylizer: Stylizer, flags: argparse.Namespace) -> None:
    rows = []
    for name in flags.scene or SCENES:
        shot = Shot(SCENES[name], (flags.width, flags.width * 9 // 16))
        plain, steady, cost = _both_ways(stylizer, list(shot.frames(flags.frames)), flags.rounds)
        before, after = shot.flicker(plain), shot.flicker(steady)
        ghost = shot.ghost(steady, plain) if shot.scene.subject_speed else ""
        rows.append(
            (name, before, after, after / before, shot.scene.target, contrast(steady) / contrast(plain), ghost, cost)
        )
        if flags.keep:
            _save_side_by_side(flags.keep / f"{name}.png", plain, steady)
    print_table(("scene", "frame by frame", "steadied", "ratio", "target", "contrast", "ghost", "time"), rows)


def _long_pan(stylizer: Stylizer, _: argparse.Namespace) -> None:
    """The view changes along the pan, so each frame's contrast is held against that frame painted on its own."""
    painter, rows = TemporalStylizer(stylizer), []
    for n, frame in enumerate(Shot(Scene(lambda n: (1.37 * n, 0, 0, 1), 0), (320, 180)).frames(300), 1):
        painted = painter(frame)
        if n == 1 or n % 60 == 0:
            rows.append((n, contrast([np.asarray(painted)]) / contrast([np.asarray(stylizer(frame))])))
    print_table(("frame", "contrast"), rows)


def _filmed(stylizer: Stylizer, flags: argparse.Namespace) -> None:
    """A real clip. Its motion is estimated, which adds flicker of its own, and counts only where it fits the source."""
    with av.open(flags.clip) as clip:
        frames = [frame.to_image() for frame in itertools.islice(clip.decode(video=0), flags.frames)]
    plain, steady, _ = _both_ways(stylizer, frames)
    greys, changes = [np.asarray(frame.convert("L")) for frame in frames], np.zeros(2)
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    for n in range(1, len(frames)):
        motion = search.calc(greys[n], greys[n - 1], None)
        fits = cv2.blur(cv2.absdiff(greys[n], warp_by_flow(greys[n - 1], motion)), (5, 5)) < 2 * NOISE
        changes += [
            cv2.absdiff(each[n], warp_by_flow(each[n - 1], motion, sharp=True))[fits].sum() for each in (plain, steady)
        ]
    print_table(("ratio", "contrast"), [(changes[1] / changes[0], contrast(steady) / contrast(plain))])


def _animation(stylizer: Stylizer, _: argparse.Namespace) -> None:
    """Redraws the one in docs/video.md."""
    scene = Scene(lambda n: (2.1 * n + _shake(n)[0] / 4, _shake(n)[1] / 4 - 40, _shake(n)[2] / 3, 1.004**n), 0)
    plain, steady, _ = _both_ways(stylizer, list(Shot(scene, (448, 252)).frames(30)))
    _save_side_by_side(Path(__file__).parents[1] / "docs/images/steady.webp", plain, steady)


def _speed(_: Stylizer, flags: argparse.Namespace) -> None:
    """The whole command on a hand-held 1080p clip. The time of a one-frame run is taken off, as start-up."""
    with tempfile.TemporaryDirectory() as folder:
        source, rows = Path(folder, "clip.mp4"), []
        with av.open(str(source), "w") as clip:
            stream = clip.add_stream("libx264", 25, {"preset": "ultrafast"}, width=1920, height=1080)
            for frame in Shot(Scene(_shake, 0, 8), (1920, 1080), 1).frames(flags.frames + 1):
                clip.mux(stream.encode(av.VideoFrame.from_image(frame)))
            clip.mux(stream.encode(None))
        command = source, "-m", flags.model, "-o", Path(folder, "out.mp4")
        start_up = generate(*command, "--end", 0.02).seconds
        for name, extra in (("steadied", ()), ("frame by frame", ("--no_steady",))):
            run = generate(*command, *extra)
            rows.append((name, flags.frames / (run.seconds - start_up), run.peak))
    print_table(("1080p", "frames a second", "peak MB"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    runs = {"scenes": _scenes, "long": _long_pan, "filmed": _filmed, "speed": _speed, "animation": _animation}
    parser.add_argument("what", nargs="?", choices=runs, default="scenes")
    parser.add_argument("clip", nargs="?", help="for filmed")
    parser.add_argument("--rounds", type=int, default=2, help="of timing")
    parser.add_argument("--model", default=DEFAULT_STYLE)
    parser.add_argument("--scene", action="append", choices=SCENES)
    parser.add_argument("--width", type=int, default=640)
    parser.add_argument("--frames", type=int, default=24)
    parser.add_argument("--keep", type=Path, help="a folder for each scene as an animation, before and after")
    flags = parser.parse_args()
    if (flags.what == "filmed") != bool(flags.clip):
        parser.error("filmed takes a clip, and the others take none")
    runs[flags.what](Stylizer(modelfile.read(catalog.find(flags.model))), flags)


if __name__ == "__main__":
    main()
