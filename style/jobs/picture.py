"""One still picture, from its opened file to its output file."""

from pathlib import Path

from PIL import Image

from style.formats import Format
from style.images import decode, encode, metadata
from style.options import OutputOptions
from style.pipeline import masks, record
from style.pipeline.stylizer import Stylizer
from style.progress import FileResult


def paint_picture(
    stylizer: Stylizer, file: Image.Image, source: Path, temp_path: Path, target: Format, output: OutputOptions
) -> FileResult:
    """Paints `file`, which was opened from `source`, and writes it to `temp_path` with its metadata."""
    encode.check_fits(stylizer.output_size(decode.fitted(file.size, stylizer.options.size)), target, source)
    notes = []
    if masks.is_folder(folder := stylizer.options.mask):
        stylizer = stylizer.for_photo(Path(source.name))
        if stylizer.mask is None:
            notes.append(f"{source} has no mask in {folder}, so all of it was painted.")
    with decode.reading(source):
        if (frames := decode.frame_count(file)) > 1:
            kind = "frames" if decode.is_animation(file) else "pages"
            notes.append(f"{source} holds {frames} {kind}; only one was painted.")
    stored_size = file.size
    photo = decode.decode(file, source, stylizer.options.size)
    kept = metadata.kept(file, stored_size, stylizer.output_size(photo.size), output.keep_gps)
    kept.settings = record.settings_text(stylizer, output)
    kept.dpi = (output.dpi, output.dpi) if output.dpi else kept.dpi
    kept.trim_for(target)
    notes += [f"{source} {loss}" for loss in kept.losses]
    if photo is not file:
        file.close()  # frees its pixels
    if stylizer.mask and masks.is_other_shape(stylizer.mask, photo.size):
        notes.append(f"the mask has another shape than {source}, so it was stretched. Check that it is the right one.")
    if photo.mode == "RGBA" and not target.alpha:
        notes.append(f"{source} is on white, as {target.name} has no transparency. PNG would keep it.")
    encode.encode(stylizer(photo), temp_path, target, output.quality, kept)
    return FileResult(notes)
