"""What is asked of a source or an output before any work."""

from pathlib import Path

from style import formats
from style.errors import StyleError, named
from style.images import decode
from style.images.scan import check_not_original
from style.options import OutputOptions
from style.system.files import check_name, check_writable
from style.system.mpi import rank_and_count


def is_animation(path: Path) -> bool:
    known = formats.of_content(path)
    if not known or not known.animated:
        return False
    with decode.opened(path) as file, decode.reading(path):
        return decode.is_animation(file)


def check_one_rank() -> None:
    """Refuses mpiexec for work that ranks cannot share."""
    if rank_and_count()[1] > 1:
        raise StyleError("ranks can share only a folder of pictures. Run this without mpiexec.")


def check_single(sources: list[Path], out: Path, output: OutputOptions) -> None:
    """Refuses, before any work, a single output file that cannot or must not be written."""
    ending, wanted = out.suffix.lower(), f".{output.format}"
    if output.format and formats.BY_EXTENSION.get(ending, ending) != formats.BY_EXTENSION.get(wanted, wanted):
        raise StyleError(f"{named('format')} {output.format} does not agree with {out.name}. Leave out one of them.")
    check_not_original(out, sources)
    check_one_rank()
    check_name(out)
    check_writable(out.parent)
