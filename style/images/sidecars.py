"""The files beside a photo in which other programs keep its rights, keywords or date."""

import os
from pathlib import Path

from style.system.files import long_path


def sidecars_of(photo: Path) -> list[Path]:
    """Those that exist, the most trusted first: XMP from an editor, and JSON from Google Takeout."""
    choices = (
        (f"{photo.name}.xmp", f"{photo.name}.XMP"),
        (f"{photo.stem}.xmp", f"{photo.stem}.XMP"),
        (f"{photo.name}.supplemental-metadata"[:46] + ".json", f"{photo.name}.json"),  # Takeout cuts long names
    )
    folder = os.fspath(long_path(photo).parent)
    found = (next((name for name in names if os.path.isfile(os.path.join(folder, name))), None) for names in choices)
    return [photo.with_name(name) for name in found if name]
