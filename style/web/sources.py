"""What is open in the studio: photos, paintings, clips and folders. Each has a folder that outlives the program."""

import contextlib
import dataclasses
import io
import os
import re
import secrets
import shutil
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs
from PIL import Image

import style
from style.errors import StyleError
from style.web import browse, store

MAX_MASK_PIXELS = 16_000_000
_PREVIEWED_PHOTOS = 60  # of a folder
_ABANDONED_SECONDS = 24 * 3600


class NotFound(StyleError):
    """What a request names is not there."""


@dataclass
class Source:
    folder: Path  # holds the record, the mask, and the file itself if it was uploaded
    kind: str  # photo, painting, clip or folder
    name: str
    file: str  # an uploaded copy's name in `folder`, or the absolute path of the user's own file or folder
    opened: float = field(default_factory=time.time)
    seconds: float = 0.0  # a clip's length
    photos: list[str] = field(default_factory=list)  # some of a folder's photos, for previews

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
    def mask(self) -> Path | None:
        path = self.folder / "mask.png"
        return path if path.exists() else None

    def shown(self, at: float = 0) -> Path:
        """The file that a preview shows. `at` counts a folder's photos."""
        return Path(self.photos[min(int(at), len(self.photos) - 1)]) if self.kind == "folder" else self.path

    def set_mask(self, png: bytes) -> None:
        """Stores a mask, in which black keeps the photo. No bytes remove it."""
        if not png:
            (self.folder / "mask.png").unlink(missing_ok=True)
            return
        try:
            with Image.open(io.BytesIO(png), formats=["PNG"]) as image:
                if image.width * image.height > MAX_MASK_PIXELS:
                    raise ValueError
                image.load()
        except Exception:  # decoders fail with many types
            raise StyleError(f"a mask is a PNG of at most {MAX_MASK_PIXELS // 10**6} megapixels.", "mask") from None
        store.write_bytes(self.folder / "mask.png", png)

    @contextlib.contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Makes messages give the user's name for the file, not the path of our copy."""
        try:
            yield
        except StyleError as error:
            error.args = (self.with_own_name(str(error)),)
            raise

    def with_own_name(self, message: str) -> str:
        if self.kind == "folder":
            return message.replace(os.path.join(self.path, ""), "")
        return message.replace(str(self.path), self.name)

    def described(self) -> dict[str, Any]:
        """The record that the routes give. `last` is the largest `at`, and `beside` suggests where a result goes."""
        videos = platformdirs.user_videos_path()
        beside = self.path.parent if not self.uploaded else videos if os.path.isdir(videos) else Path.home()
        return {
            "id": self.id,
            "kind": self.kind,
            "name": self.name,
            "last": len(self.photos) - 1 if self.kind == "folder" else self.seconds,
            "masked": self.mask is not None,
            "beside": str(beside),
        }


class Sources:
    """The open sources. A closed one can be restored until the next start, which deletes it unless it is `in_use`."""

    def __init__(self, folder: Path, in_use: Path | None = None) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._open: dict[str, Source] = {}
        self._closed: dict[str, Source] = {}
        for each in folder.glob("*"):
            if record := store.read_record(each / "source.json"):
                with contextlib.suppress(TypeError):
                    self._open[each.name] = Source(each, **record)
            elif _is_abandoned(each) and not (in_use and in_use.is_relative_to(each)):
                shutil.rmtree(each, ignore_errors=True)

    def all(self) -> list[Source]:
        with self._lock:
            return sorted(self._open.values(), key=lambda source: source.opened)

    def __getitem__(self, id: object) -> Source:
        source = self._open.get(str(id))
        if source is None:
            raise NotFound("that photo is no longer open. Open it again.")
        return source

    def for_upload(self, name: str, painting: bool = False) -> Source:
        """A source whose `path` is ready to be written. The user's name is only shown, and never part of a path."""
        ending = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
        kind = "painting" if painting else "clip" if browse.is_clip(name) else "photo"
        source = Source(self._folder / secrets.token_hex(8), kind, name, f"{kind}{ending[0] if ending else ''}")
        source.folder.mkdir(parents=True)
        return source

    def for_path(self, path: Path) -> Source:
        """A source for a file or a folder of this computer, which stays where it is and is open only once."""
        path = Path(os.path.abspath(path))
        kind = "folder" if os.path.isdir(path) else "clip" if browse.is_clip(path) else "photo"
        known = [source for source in self.all() if source.file == str(path) and source.kind == kind]
        if known and kind == "photo":
            return known[0]  # with its mask
        place = known[0].folder if known else self._folder / secrets.token_hex(8)
        source = Source(place, kind, path.name or str(path), str(path))
        if kind == "folder":
            source.photos = [str(photo) for photo in browse.some_photos(path, _PREVIEWED_PHOTOS)]
            if not source.photos:
                raise StyleError(f"there are no photos in {source.name}. Choose another folder.", "path")
        return source

    def for_sample(self, name: str) -> Source:
        for path in style.sample_photos():
            if path.stem == name:
                return self.for_path(path)
        raise NotFound(f"there is no sample {name}.")

    def add(self, source: Source) -> None:
        record = {name: value for name, value in dataclasses.asdict(source).items() if name != "folder"}
        store.write_record(source.folder / "source.json", record)
        with self._lock:
            self._open[source.id] = source

    def close(self, id: str) -> None:
        source = self[id]
        os.replace(source.folder / "source.json", source.folder / "closed.json")
        with self._lock:
            self._closed[id] = self._open.pop(id)

    def restore(self, id: str) -> Source:
        with self._lock:
            source = self._closed.pop(id, None)
        if source is None:
            raise NotFound("that photo cannot be restored. Open it again.")
        self.add(source)
        (source.folder / "closed.json").unlink(missing_ok=True)
        return source


def _is_abandoned(folder: Path) -> bool:
    """Whether a folder with no record was closed, or is too old to be another studio's upload in progress."""
    with contextlib.suppress(OSError):  # that studio may have just removed it
        old = folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS
        return not (folder / "source.json").exists() and (old or (folder / "closed.json").exists())
    return False
