"""The loss log, its plot and the preview picture."""

import csv
from pathlib import Path

from PIL import Image

from style.images import decode, encode
from style.model.file import Model
from style.options import Device
from style.pipeline.stylizer import Stylizer
from style.system.files import atomic_write, open_output

PREVIEW_SIDE = 768
COLUMNS = ("step", "minutes", "style", "content", "smoothness", "held_out")


def write_log(path: Path, log: list[dict[str, float]]) -> None:
    with atomic_write(path) as temp_path, open(temp_path, "w", newline="", encoding="ascii") as file:
        writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(log)


def write_plot(path: Path, log: list[dict[str, float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="tight")
    axes = figure.subplots()
    for column in COLUMNS[2:]:
        rows = [row for row in log if row.get(column, 0) > 0]
        axes.plot([row["step"] for row in rows], [row[column] for row in rows], ".-", label=column.replace("_", " "))
    axes.set(xlabel="step", ylabel="loss", yscale="log")
    axes.legend()
    with atomic_write(path) as temp_path, open_output(temp_path) as file:
        figure.savefig(file, format="png")


def write_preview(path: Path, model: Model, photo: Image.Image, device: Device) -> None:
    photo = photo.resize(decode.fitted(photo.size, PREVIEW_SIDE), Image.Resampling.LANCZOS)
    encode.save(Stylizer(model, device=device)(photo), path)
