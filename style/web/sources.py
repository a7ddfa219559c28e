"""What is open in the studio: photos, paintings, clips and folders. Each has a folder that outlives the program."""

import contextlib
import dataclasses
import functools
import io
import os
import re
import secrets
import shutil
import threading
import time
import weakref
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import platformdirs
from PIL import Image

import style
from style import formats
from style.errors import StyleError, shown
from style.web import browse, store

MAX_MASK_PIXELS = 16_000_000
_PREVIEWED_PHOTOS = 60  # of a folder
_ABANDONED_SECONDS = 24 * 3600
MASKS = ("mask", "detail")  # the options that a photo has its own picture for
_known: weakref.WeakValueDictionary[int, "Source"] = weakref.WeakValueDictionary()


def own_names() -> dict[Path, str]:
    """What the user calls each source, also one that is still being opened."""
    sources = [reference() for reference in _known.valuerefs()]  # safe while another thread adds one
    return {source.path: source.name for source in sources if source}


class NotFound(StyleError):
    """What a request names is not there."""


@dataclass
class Source:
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
        _known[id(self)] = self

    @classmethod
    def for_upload(cls, folder: Path, name: str, painting: bool = False) -> "Source":
        """A source whose `path` is yet to be written. The user's name is only shown, and never part of a path."""
        ending = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
        kind: Any = "painting" if painting else "clip" if formats.is_video(Path(name)) else "photo"
        return cls(folder, kind, name, f"{kind}{ending[0] if ending else ''}")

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
        return self.kind == "clip" or (self.kind == "folder" and formats.is_video(self.file_at(0)))

    @property
    def masks(self) -> dict[str, Path]:
        """The masks that the photo has, by the option that takes each."""
        return {option: path for option in MASKS if (path := self.folder / f"{option}.png").exists()}

    def file_at(self, at: float) -> Path:
        """The file that a preview shows. `at` counts a folder's photos."""
        return Path(self.photos[min(int(at), len(self.photos) - 1)]) if self.kind == "folder" else self.path

    def set_mask(self, option: str, png: bytes) -> None:
        """Stores one of the MASKS. No bytes remove it."""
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

    def described(self) -> dict[str, Any]:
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
    """The open sources. A closed one can be restored until the next start, which deletes it unless it is `in_use`."""

    def __init__(self, records: store.Store, in_use: Path | None = None) -> None:
        self._store, self._folder, self._lock = records, records.folder / "sources", threading.Lock()
        self._open: dict[str, Source] = {}
        self._closed: dict[str, Source] = {}
        for each in self._folder.glob("*"):
            if _is_abandoned(each) and not (in_use and in_use.is_relative_to(each)):
                shutil.rmtree(each, ignore_errors=True)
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
            raise NotFound("that photo is no longer open.", fix="Open it again.")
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
        raise NotFound(f"there is no sample {name}.", fix="Choose one that /state lists.")

    def add(self, source: Source) -> None:
        record = {name: value for name, value in dataclasses.asdict(source).items() if name != "folder"}
        store.write_record(source.folder / "source.json", record)
        with self._lock:
            self._open[source.id] = source

    def close(self, id: str) -> None:
        source = self[id]
        os.replace(source.folder / "source.json", source.folder / "closed.json")
        with self._lock:
            self._closed[id] = self._open.pop(id, source)

    def restore(self, id: str) -> Source:
        with self._lock:
            source = self._closed.pop(id, None)
        if source is None:
            raise NotFound("that photo cannot be restored.", fix="Open it again.")
        self.add(source)
        (source.folder / "closed.json").unlink(missing_ok=True)
        return source


def _is_abandoned(folder: Path) -> bool:
    """Whether a folder with no record was closed, or is too old to be another studio's upload in progress."""
    with contextlib.suppress(OSError):  # that studio may have just removed it
        old = folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS
        return not (folder / "source.json").exists() and (old or (folder / "closed.json").exists())
    return False
