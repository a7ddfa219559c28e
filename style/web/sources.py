"""What is open in the studio: photos, paintings, clips and folders. Each has a folder that outlives the program."""

import contextlib
import dataclasses
import functools
import io
import os
import secrets
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import platformdirs
from PIL import Image

import style
from style import formats
from style.errors import StyleError, shown
from style.images.decode import read_any
from style.system.files import ReadError
from style.web import browse, store
from style.web.wording import Refusal, own_names

MAX_MASK_PIXELS = 16_000_000
_PREVIEWED_PHOTOS = 60  # of a folder
_ABANDONED_SECONDS = 24 * 3600
MASKS = ("mask", "detail")  # the options that a photo has its own picture for


class Still(NamedTuple):
    """A photo, or a moment of a clip."""

    path: Path
    seconds: float | None
    modified: int  # so that a file that was edited meanwhile is read again

    def read(self) -> Image.Image:
        return read_any(self.path) if self.seconds is None else style.read_frame(self.path, self.seconds)


@dataclass
class Source:
    """An open photo, painting, clip or folder."""

    folder: Path  # holds the record, the masks, and the file itself if it was uploaded
    kind: Literal["photo", "painting", "clip", "folder"]
    name: str
    file: str  # an uploaded copy's name in `folder`, or the absolute path of the user's own file or folder
    opened: float = field(default_factory=time.time)
    seconds: float = 0.0  # a clip's length
    photos: list[str] = field(default_factory=list)  # some of a folder's photos, for previews

    def __post_init__(self) -> None:
        store.check_types(self)
        if self.kind == "folder" and not self.photos:
            raise ValueError("a folder has photos")
        own_names[self.path] = self.name

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def path(self) -> Path:
        return self.folder / self.file

    @property
    def uploaded(self) -> bool:
        return not os.path.isabs(self.file)

    @property
    def is_moving(self) -> bool:
        """Whether this is a clip, or a folder that holds only clips."""
        return self.kind == "clip" or (self.kind == "folder" and formats.is_video(Path(self.photos[0])))

    @property
    def masks(self) -> dict[str, Path]:
        """The masks that the photo has, by the option that takes each."""
        return {option: path for option in MASKS if (path := self.folder / f"{option}.png").exists()}

    def frame(self, at: float = 0) -> Still:
        """What a preview shows. `at` counts a clip's seconds or a folder's photos."""
        path = Path(self.photos[min(int(at), len(self.photos) - 1)]) if self.kind == "folder" else self.path
        try:
            return Still(path, min(at, self.seconds) if self.is_moving else None, path.stat().st_mtime_ns)
        except OSError as error:
            raise ReadError(path, error) from None

    def set_mask(self, option: str, png: bytes) -> None:
        """Stores one of the MASKS. No bytes remove it."""
        if self.kind != "photo":
            raise StyleError("only a single photo can have a mask.", "mask", fix="Open one.")
        if not png:
            (self.folder / f"{option}.png").unlink(missing_ok=True)
            return
        try:
            with Image.open(io.BytesIO(png), formats=["PNG"]) as image:
                if image.width * image.height > MAX_MASK_PIXELS:
                    raise ValueError
                image.load()
        except Exception:  # decoders fail with many types
            fix = f"Send a PNG of at most {MAX_MASK_PIXELS // 10**6} megapixels."
            raise StyleError("that cannot be a mask.", "mask", fix=fix) from None
        store.write_bytes(self.folder / f"{option}.png", png)

    def describe(self) -> dict[str, Any]:
        """The record that the routes give. `last` is the largest `at`, and `beside` suggests where a result goes."""
        videos = platformdirs.user_videos_path()
        beside = self.path.parent if not self.uploaded else videos if os.path.isdir(videos) else Path.home()
        return {
            "id": self.id,
            "kind": self.kind,
            "name": self.name,
            "last": len(self.photos) - 1 if self.kind == "folder" else self.seconds,
            "masked": "mask" in self.masks,
            "detailed": "detail" in self.masks,
            "moving": self.is_moving,
            "beside": str(beside),
        }


class Sources:
    """The open sources. A closed one can be restored until the next start."""

    def __init__(self, records: store.Store) -> None:
        self._store, self._folder, self._lock = records, records.folder / "sources", threading.Lock()
        self._open: dict[str, Source] = {}
        self._closed: dict[str, Source] = {}
        self.read()

    def read(self) -> None:
        """Reads what is open from the disk, where another studio may have changed it."""
        with self._lock:
            found = {}
            for each in self._folder.glob("*"):
                with contextlib.suppress(StyleError):  # it stays where it is, unused
                    make = functools.partial(Source, each)
                    if source := self._store.read(each / "source.json", make, each, "an open photo"):
                        found[each.name] = source
            self._open = found

    def all(self) -> list[Source]:
        with self._lock:
            return sorted(self._open.values(), key=lambda source: source.opened)

    def __getitem__(self, id: object) -> Source:
        source = self._open.get(str(id))
        if source is None:
            raise Refusal(404, "that photo is no longer open.", "Open it again.")
        return source

    def new_folder(self) -> Path:
        return self._folder / secrets.token_hex(8)

    def for_path(self, path: Path) -> Source:
        """A source for a file or a folder of this computer, which stays where it is and is open only once."""
        path = Path(os.path.abspath(path))
        kind: Any = "folder" if os.path.isdir(path) else "clip" if formats.is_video(path) else "photo"
        known = [source for source in self.all() if source.file == str(path) and source.kind == kind]
        if known and kind == "photo":
            return known[0]  # with its mask
        place = known[0].folder if known else self.new_folder()
        photos = list(map(str, browse.some_photos(path, _PREVIEWED_PHOTOS))) if kind == "folder" else []
        if kind == "folder" and not photos:
            raise StyleError(f"there are no photos or clips in {shown(path.name)}.", "path", fix="Choose another.")
        return Source(place, kind, path.name or str(path), str(path), photos=photos)

    def for_sample(self, name: str) -> Source:
        for path in style.sample_photos():
            if path.stem == name:
                return self.for_path(path)
        raise Refusal(404, f"there is no sample {name}.", "Choose one that /state lists.")

    def add(self, source: Source) -> None:
        record = {name: value for name, value in dataclasses.asdict(source).items() if name != "folder"}
        store.write_record(source.folder / "source.json", record)
        with self._lock:
            self._open[source.id] = source

    def close(self, source: Source) -> None:
        os.replace(source.folder / "source.json", source.folder / "closed.json")
        with self._lock:
            self._closed[source.id] = self._open.pop(source.id, source)

    def restore(self, id: str) -> Source:
        with self._lock:
            source = self._closed.pop(id, None)
        if source is None:
            raise Refusal(404, "that photo cannot be restored.", "Open it again.")
        self.add(source)
        (source.folder / "closed.json").unlink(missing_ok=True)
        return source

    def tidy(self, folder: Path) -> None:
        """Deletes a `new_folder`, unless it has become a source."""
        if folder.name not in self._open:
            for file in folder.glob("*"):
                own_names.pop(file, None)
            shutil.rmtree(folder, ignore_errors=True)

    def sweep(self, in_use: Path) -> None:
        """Deletes the closed sources that do not hold `in_use`, and files too old to be another studio's upload."""
        for each in self._folder.glob("*"):
            with contextlib.suppress(OSError):  # that studio may have just removed it
                ended = (each / "closed.json").exists() or each.stat().st_mtime < time.time() - _ABANDONED_SECONDS
                if ended and not (each / "source.json").exists() and not in_use.is_relative_to(each):
                    shutil.rmtree(each)
