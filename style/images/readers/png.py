"""What Pillow leaves out of PNG: the cICP chunk, which names an HDR or wide colour space."""

from typing import BinaryIO

from PIL import Image, PngImagePlugin


def with_colour_space(image: Image.Image, file: BinaryIO) -> Image.Image:
    """`image`, with the chunk in its info as HEIF's "nclx_profile", which holds the same codes."""
    position, chunks = file.tell(), PngImagePlugin.ChunkStream(file)
    file.seek(8)  # past the signature
    while file.tell() < position:  # Pillow has stopped at the pixels
        kind, start, length = chunks.read()
        if kind == b"cICP" and length == 4:
            primaries, transfer = file.read(2)
            image.info["nclx_profile"] = {"color_primaries": primaries, "transfer_characteristics": transfer}
        file.seek(start + length + 4)  # past the checksum
    file.seek(position)
    return image
