"""What the readers share."""

from PIL import Image


class NotRead(Exception):
    """An intact file of a kind that is not read. The first argument names the kind, and a second may give the fix."""


class LibraryImage(Image.Image):
    """The size and metadata of a file whose pixels another library than Pillow decodes.

    `info` has Pillow's keys, and "iptc".
    """

    upright = False  # whether `decoded` has applied the orientation

    def __init__(self, format: str, size: tuple[int, int]) -> None:
        super().__init__()
        self.format, self._size = format, size

    def decoded(self, longest: int | None) -> Image.Image:
        """The pixels in sRGB, as RGB or RGBA. They may be scaled down, but not below `longest`."""
        raise NotImplementedError
