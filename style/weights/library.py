"""The user's own styles: NAME.model files in one folder, each perhaps beside its painting, NAME.jpg."""

import os
import re
import unicodedata
from pathlib import Path

from style.errors import StyleError
from style.system.files import folded

LONGEST_NAME = 64
_DEVICE_NAMES = re.compile(r"con|prn|aux|nul|(com|lpt)\d")  # Windows takes these for devices


def folder() -> Path:
    import platformdirs

    home = os.environ.get("CHAINER_STYLE_HOME") or platformdirs.user_data_dir("chainer-style", appauthor=False)
    return Path(home, "styles")


def removed_folder() -> Path:
    """Holds the last removed or replaced style of each name."""
    return folder() / "removed"


def in_folder(place: Path) -> dict[str, Path]:
    """The model files of a folder, by name."""
    return {unicodedata.normalize("NFC", path.stem): path for path in sorted(place.glob("[!.]*.model"))}


def lookup(name: str, known: dict[str, Path]) -> Path | None:
    return known.get(name) or next((path for each, path in known.items() if folded(each) == folded(name)), None)


def checked_name(name: object) -> str:
    """The name as it is stored. It is never a path, and is a valid file name on every system."""
    text = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    plain = all(unicodedata.category(letter)[0] in "LMN" or letter in " -_'(),&+" for letter in text)
    short = 0 < len(text) <= LONGEST_NAME and len(text.encode(errors="replace")) <= 200
    if not (plain and short and text[0].isalnum()):
        raise StyleError(
            f"{str(name)[:80]!r} cannot be a style's name. Use up to {LONGEST_NAME} letters, digits, spaces and "
            "hyphens, beginning with a letter or digit.",
            "name",
        )
    if _DEVICE_NAMES.fullmatch(text.lower()):
        raise StyleError(f"Windows allows no file named {text}. Choose another name.", "name")
    return text
